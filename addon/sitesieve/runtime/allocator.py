"""Having glibc's malloc give freed memory back to the system. With another C library, a no-op."""

import ctypes
import platform

# From malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# Nearly every page and network buffer is smaller, so those are reused without system calls.
_THRESHOLD_BYTES = 1 << 20

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def configure() -> None:
    """Call it before any thread starts. Forked processes keep the settings."""
    if _glibc:
        # Python's threads take turns, so an arena for each would only hold more free memory.
        _glibc.mallopt(_M_ARENA_MAX, 1)
        # Left alone, these rise to the size of the largest block that was ever freed.
        _glibc.mallopt(_M_MMAP_THRESHOLD, _THRESHOLD_BYTES)
        _glibc.mallopt(_M_TRIM_THRESHOLD, _THRESHOLD_BYTES)


def release_free_memory() -> None:
    """Give back the free pages between blocks in use, such as a burst of fetches leaves."""
    if _glibc:
        _glibc.malloc_trim(0)
