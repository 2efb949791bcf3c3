"""Which model an installation uses."""

from functools import lru_cache

from sitesieve.home import Home
from sitesieve.store import changes
from sitesieve.store.database import Store
from sitesieve_model.model import SHIPPED, Model


def model_in_use(home: Home, store: Store) -> Model:
    with store.read() as db:
        model_id = changes.setting(db, changes.MODEL)
    return _load(home.models / model_id if model_id else SHIPPED)


# Workers are forked after the first load, and so share its memory.
_load = lru_cache(maxsize=1)(Model.load)
