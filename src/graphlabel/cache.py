"""A SQLite table of bytes by content hash, which holds LLM answers and text vectors."""

import errno
import hashlib
import json
import logging
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from graphlabel.errors import GraphlabelError, InputError, RunError, first_line

Value = TypeVar("Value")
Items = Iterable[tuple[bytes, bytes]]

FORMAT_VERSION = 2
_KEYS_PER_QUERY = 900
_PATIENCE = 60
"""A rival's lock is waited for this many seconds."""
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}
"""The last of these codes stands for a table or column that is gone."""
_SIDE_FILES = "-wal", "-shm", "-journal"

log = logging.getLogger(__name__)


def key(*parts: object) -> bytes:
    """Hash everything that a cached value depends on, as JSON, with SHA-256."""
    return hashlib.sha256(json.dumps(parts).encode()).digest()


class Cache:
    """A key-value store in SQLite that is safe across threads, processes and machines.

    Every `put` is committed before it returns. It uses a rollback journal, since a write-ahead log
    needs shared memory, which a network disk cannot give. A value that fails its checksum counts
    as missing, and a file that SQLite cannot read is replaced.
    """

    def __init__(self, path: Path | None, salvage: Callable[[bytes], Items] | None = None) -> None:
        """Open or create the cache. With no path, values last only as long as this object.

        `salvage` finds the items that are still whole in the bytes of a damaged file.
        """
        self.path, self._salvage = path, salvage
        self._lock, self._warned = threading.Lock(), False
        with explaining_failure(path, InputError):
            if path is None:
                self._db = _connect(":memory:")
                return
            self._open(path)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Give the stored values of those keys that are present."""
        found: dict[bytes, bytes] = {}
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            for name, value, checksum in self._rows(keys[start : start + _KEYS_PER_QUERY]):
                # The rows of version 1 have no checksum.
                if isinstance(value, bytes) and checksum in (None, zlib.crc32(value)):
                    found[name] = value
                else:
                    self.report_damage()
        return found

    def put(self, items: Items) -> None:
        """Store pairs of a key and a value."""
        rows = list(items)
        self._run(lambda db: _insert(db, rows))

    def report_damage(self) -> None:
        """Warn, once, that some value cannot be read."""
        if not self._warned:
            log.warning("Some entries of %s are damaged, so they are made again.", self.path)
        self._warned = True

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _rows(self, keys: Sequence[bytes]) -> list[tuple[bytes, object, object]]:
        query = f"SELECT key, value, checksum FROM items WHERE key IN ({','.join('?' * len(keys))})"
        return self._run(lambda db: db.execute(query, keys).fetchall())

    def _run(self, work: Callable[[sqlite3.Connection], Value]) -> Value:
        """Do some work on the database, and again on its replacement if it turns out damaged."""
        with self._lock, explaining_failure(self.path, RunError):
            try:
                return work(self._db)
            except sqlite3.Error as error:
                if not (self.path and (_is_damage(error) or self._replaced(self.path))):
                    raise
                self._db.close()
                self._open(self.path, error)
                return work(self._db)

    def _replaced(self, path: Path) -> bool:
        """Tell whether the file was deleted, or mended by another run, since it was opened."""
        return not path.exists() or path.stat().st_ino != self._inode

    def _open(self, path: Path, damage: sqlite3.Error | None = None) -> None:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):  # Only one run may create, migrate or mend the file.
            if damage and not self._replaced(path):
                self._mend(path, damage)
            try:
                self._db = _connect(path)
            except sqlite3.Error as error:
                if not _is_damage(error):
                    raise
                self._mend(path, error)
                self._db = _connect(path)
            self._inode: int = path.stat().st_ino

    def _mend(self, path: Path, damage: sqlite3.Error) -> None:
        """Replace a damaged file, in one step, by one that holds what can be salvaged from it."""
        draft = path.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        sides = [side for end in _SIDE_FILES if (side := Path(f"{path}{end}")).exists()]
        kept: dict[bytes, bytes] = {}
        if self._salvage:
            for file in (path, *sides):
                kept.update(self._salvage(file.read_bytes()))
        with closing(_connect(draft)) as db:
            _insert(db, kept.items())
        for side in sides:
            side.unlink()
        draft.replace(path)
        outcome = f"{len(kept):,} whole entries are kept" if self._salvage else "it starts afresh"
        log.warning("The cache %s was damaged (%s): %s.", path, first_line(damage), outcome)


def _connect(where: Path | str) -> sqlite3.Connection:
    """Open a database, and create its table or bring it up to this version."""
    db = sqlite3.connect(where, timeout=_PATIENCE, check_same_thread=False)
    try:
        db.text_factory = bytes
        version = _leave_write_ahead_log(db)
        if version > FORMAT_VERSION:
            raise InputError(f"{where} was written by a newer graphlabel: upgrade to use it.")
        db.executescript("PRAGMA page_size = 16384; PRAGMA synchronous = NORMAL;")
        if version < FORMAT_VERSION:
            db.executescript(
                "BEGIN;"
                "CREATE TABLE IF NOT EXISTS items (key BLOB PRIMARY KEY, value BLOB NOT NULL);"
                "ALTER TABLE items ADD COLUMN checksum INTEGER;"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )
    except BaseException:
        db.close()
        raise
    return db


def _leave_write_ahead_log(db: sqlite3.Connection) -> int:
    """Switch a file of version 1 to a rollback journal, and give the file's version.

    Under an exclusive lock SQLite reads the log without shared memory, so any disk will do.
    """
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version <= FORMAT_VERSION:
        db.execute("PRAGMA journal_mode = TRUNCATE").fetchall()
    db.execute("PRAGMA locking_mode = NORMAL").fetchall()
    db.execute("SELECT count(*) FROM sqlite_master").fetchall()  # This lets go of the lock.
    return version


def _insert(db: sqlite3.Connection, items: Items) -> None:
    with db:
        rows = ((name, value, zlib.crc32(value)) for name, value in items)
        db.executemany("INSERT OR REPLACE INTO items VALUES (?, ?, ?)", rows)


def _code(error: BaseException) -> int:
    """Give SQLite's primary code for an error, or 0 for any other error."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _is_damage(error: sqlite3.Error) -> bool:
    return _code(error) in _DAMAGE


@contextmanager
def explaining_failure(path: Path | None, kind: type[GraphlabelError]) -> Iterator[None]:
    """Turn a failure of the cache's disk into an error of this kind that names the cure."""
    try:
        yield
    except (OSError, sqlite3.Error, NotImplementedError) as error:
        no_space = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        cure = "check that you may write and lock files there"
        if no_space or _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            cure = "check that its disk works and has free space"
        elif _code(error) == sqlite3.SQLITE_BUSY:
            cure = "close the other program that holds it"
        raise kind(
            f"The cache {path} cannot be used ({first_line(error)}): {cure}, or name another "
            "folder with --cache-dir."
        ) from error
