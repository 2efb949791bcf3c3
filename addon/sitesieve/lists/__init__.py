"""Lists of sites beside the model.

Callers use `index` to look hosts up and `update` to refresh. Both leave the heavy work to a child
process, `worker`: `download` > `files` > `ut1` > `lines` and `adblock` > `build` > `table`.
"""
