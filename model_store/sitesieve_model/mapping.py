"""Moving a model's files out of a process's own memory, into a mapped file."""

import mmap
import tempfile
from collections.abc import Mapping

# numpy aligns an array's data to this within its file.
_ALIGNMENT = 64


def mapped(files: Mapping[str, bytes]) -> Mapping[str, bytes | memoryview]:
    """The same contents, which take memory only as they are read, and which the kernel may evict.

    What is mapped is a temporary copy that has no name. Mapping the model's folder would let
    whoever overwrites it change weights that were checked, or end the process with SIGBUS.
    """
    starts = {}
    try:
        with tempfile.TemporaryFile(prefix="sitesieve-model-") as copy:
            for name, data in files.items():
                starts[name] = copy.tell()
                copy.write(data)
                copy.write(bytes(-len(data) % _ALIGNMENT))
            copy.flush()
            whole = memoryview(mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError:  # a full or read-only disk must not stop the filter
        return files
    return {name: whole[start : start + len(files[name])] for name, start in starts.items()}
