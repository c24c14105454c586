"""Which questions each run that shares a cache is about to pay for, so that no other does."""

import threading
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

_KEY_BYTES = 32


class Claims:
    """One run's claims on cache keys, as a file in a folder that all the runs share.

    A run holds a lock beside its file for as long as it lives. The system frees that lock however
    the run ends, so the claims of a run that was killed lapse at once.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._mine = folder, set[bytes]()
        self._file = folder / f"{uuid.uuid4().hex}.keys"
        self._alive = FileLock(self._file.with_suffix(".lock"), thread_local=False)
        self._lock = threading.Lock()

    def take(self, keys: Collection[bytes]) -> set[bytes]:
        """Claim, all at once, those of these keys that no other run has claimed, and give them."""
        with self._lock, self._folder_lock():
            if not self._alive.is_locked:
                self._alive.acquire()
            taken = set(keys) - self._of_rivals()
            self._mine |= taken
            self._write()
        return taken

    def forget(self, keys: Iterable[bytes]) -> None:
        """Drop the claims on keys whose answers are stored. Rivals look for those first."""
        with self._lock:
            self._mine.difference_update(keys)

    def release(self, keys: Iterable[bytes]) -> None:
        """Let other runs claim these keys."""
        with self._lock:
            if held := self._mine.intersection(keys):
                self._mine -= held
                with self._folder_lock():
                    self._write()

    def close(self) -> None:
        if self._alive.is_locked:
            self._alive.release()
            with suppress(OSError), self._folder_lock():
                _remove(self._file)

    def _folder_lock(self) -> FileLock:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._folder / "folder.lock")

    def _write(self) -> None:
        self._file.write_bytes(b"".join(self._mine))

    def _of_rivals(self) -> set[bytes]:
        """Read the claims of the other runs that live, and clear away those of the dead."""
        claimed: set[bytes] = set()
        for file in set(self._folder.glob("*.keys")) - {self._file}:
            try:
                with FileLock(file.with_suffix(".lock"), blocking=False):
                    pass
            except Timeout:
                data = file.read_bytes()
                claimed.update(data[at : at + _KEY_BYTES] for at in range(0, len(data), _KEY_BYTES))
            else:
                _remove(file)
        return claimed


def _remove(file: Path) -> None:
    file.unlink(missing_ok=True)
    file.with_suffix(".lock").unlink(missing_ok=True)
