"""A SQLite table of bytes by content hash, which holds LLM answers and text vectors."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from graphlabel.errors import GraphlabelError, InputError, RunError, first_line

FORMAT_VERSION = 1
_KEYS_PER_QUERY = 900


def key(*parts: object) -> bytes:
    """Hash everything that a cached value depends on, as JSON, with SHA-256."""
    return hashlib.sha256(json.dumps(parts).encode()).digest()


class Cache:
    """A key-value store in SQLite that is safe across threads and processes.

    Every `put` is committed before it returns.
    """

    def __init__(self, path: Path | None) -> None:
        """Open or create the cache. With no path, values last only as long as this object."""
        self._path = path
        self._lock = threading.Lock()
        with self._guard(InputError):
            if path is None:
                self._open(":memory:")
                return
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(f"{path}.lock"):  # SQLite doesn't wait for a rival's switch to WAL.
                self._open(path)

    def _open(self, where: Path | str) -> None:
        self._db = sqlite3.connect(where, timeout=60, check_same_thread=False)
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            self._db.close()
            raise InputError(f"{where} was written by a newer graphlabel: upgrade to use it.")
        self._db.execute("PRAGMA synchronous = NORMAL")
        if not version:
            self._db.executescript(
                "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;"
                "CREATE TABLE IF NOT EXISTS items (key BLOB PRIMARY KEY, value BLOB NOT NULL);"
                f"PRAGMA user_version = {FORMAT_VERSION};"
            )

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Give the stored values of those keys that are present."""
        found: dict[bytes, bytes] = {}
        with self._guard(RunError):
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                chunk = keys[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(chunk))
                found.update(self._db.execute(f"SELECT * FROM items WHERE key IN ({marks})", chunk))
        return found

    def put(self, items: Iterable[tuple[bytes, bytes]]) -> None:
        """Store pairs of a key and a value. A key that is present keeps its first value."""
        with self._guard(RunError), self._db:
            self._db.executemany("INSERT OR IGNORE INTO items VALUES (?, ?)", items)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _guard(self, kind: type[GraphlabelError]) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (OSError, sqlite3.Error) as error:
            raise kind(
                f"The cache {self._path} cannot be used ({first_line(error)}): "
                "free some space or name another folder with --cache-dir."
            ) from error
