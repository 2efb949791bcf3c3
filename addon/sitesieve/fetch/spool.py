"""A body as it arrives, still compressed: in memory while there is room, and then in a file."""

import os
import tempfile
from typing import IO, ClassVar

OWN_BYTES = 32 << 10
"""What any body may keep in memory."""
SHARED_BYTES = 16 << 20
"""Larger bodies go to files once all together hold this much. That changes no verdict."""


class Spool:
    _all_in_memory: ClassVar[int] = 0

    def __init__(self) -> None:
        self.size = 0
        self._buffer = bytearray()
        self._file: IO[bytes] | None = None

    def append(self, data: bytes) -> None:
        """After an OSError, what was appended before can still be read."""
        if self._file is None and self._has_room_for(len(data)):
            self._buffer += data
            Spool._all_in_memory += len(data)
        else:
            self._file = self._file or self._moved_to_file()
            _write_all(self._file, data)
        self.size += len(data)

    def read(self) -> bytes:
        if self._file is None:
            return bytes(self._buffer)
        return os.pread(self._file.fileno(), self.size, 0)

    def close(self) -> None:
        self._free_memory()
        if self._file:
            self._file.close()

    def _has_room_for(self, size: int) -> bool:
        return self.size + size <= OWN_BYTES or Spool._all_in_memory + size <= SHARED_BYTES

    def _moved_to_file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lives until `close`)
        try:
            _write_all(file, bytes(self._buffer))
        except OSError:
            file.close()
            raise
        self._free_memory()
        return file

    def _free_memory(self) -> None:
        Spool._all_in_memory -= len(self._buffer)
        self._buffer.clear()


def _write_all(file: IO[bytes], data: bytes) -> None:
    while data:
        data = data[file.write(data) :]
