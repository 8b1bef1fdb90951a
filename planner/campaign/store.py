"""A campaign's ledger on disk: one SQLite file of JSON and arrays of numbers. docs/files.md has the format.

SQLite's rollback journal makes each transaction atomic through a kill or a full disk, and leaves a single
file between commands, so that the folder can be copied (https://sqlite.org/atomiccommit.html).
"""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from planner.arrays import Floats
from planner.campaign.ledger import Amendment, Arrival, Ending, Entry, Pooling, Start
from planner.errors import InputError, PlannerError
from planner.records.batch import Batch
from planner.records.panel import Panel

FILE_NAME = "campaign.sqlite"
FORMAT_VERSION = 3
Readings = tuple[Floats, Floats | None, Floats | None, Floats | None]
"""A well's values, weights, bounds and library."""

_WAIT_SECONDS = 120.0
_KINDS: dict[str, type] = {
    "start": Start,
    "panel": Panel,
    "batch": Batch,
    "arrival": Arrival,
    "pooling": Pooling,
    "ending": Ending,
    "amendment": Amendment,
}
_SCHEMA = (
    "CREATE TABLE entries (number INTEGER PRIMARY KEY, kind TEXT NOT NULL, body TEXT NOT NULL,"
    " recorded TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP)",
    "CREATE TABLE readings (entry INTEGER PRIMARY KEY REFERENCES entries, cells BLOB NOT NULL, weights BLOB)",
    "CREATE TABLE derived (name TEXT PRIMARY KEY, state TEXT NOT NULL, body TEXT NOT NULL)",
)
_MIGRATIONS = {
    1: ["ALTER TABLE readings ADD COLUMN bounds BLOB"],
    2: [
        "ALTER TABLE readings ADD COLUMN library BLOB",
        "ALTER TABLE readings ADD COLUMN count_bytes INTEGER",
    ],
}
"""What takes each format to the next. `_SCHEMA` is format 1."""


@cache
def json_adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


class Transaction:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def entries(self, first: int) -> list[Entry]:
        rows = self._execute("SELECT kind, body FROM entries WHERE number >= ? ORDER BY number", (first,))
        return [json_adapter(_KINDS[kind]).validate_json(body) for kind, body in rows]

    def append(self, number: int, entry: Entry, readings: Readings | None) -> None:
        kind = next(name for name, kind in _KINDS.items() if isinstance(entry, kind))
        # JSON has no infinity, so a well at steady state is one without a `time`.
        timed = isinstance(entry, Batch | Arrival)
        body = json_adapter(_KINDS[kind]).dump_json(entry, exclude_defaults=timed).decode()
        self._execute("INSERT INTO entries (number, kind, body) VALUES (?, ?, ?)", (number, kind, body))
        if readings:
            values, *others = readings
            width = values.itemsize if values.dtype.kind == "u" else None
            cells = zlib.compress(values.astype(f"<u{width}").tobytes(), 1) if width else _blob(values)
            row = number, cells, *map(_blob, others), width
            self._execute("INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?)", row)

    def readings(self, number: int, variables: int) -> Readings:
        """An older store, which only a write migrates, lacks the last columns."""
        row = self._execute("SELECT * FROM readings WHERE entry = ?", (number,)).fetchone()
        _, cells, weights, *later = row
        bounds, library, width = [*later, None, None, None][:3]
        values = np.frombuffer(zlib.decompress(cells), f"<u{width}").copy() if width else _floats(cells)
        return (
            values.reshape(-1, variables),
            None if weights is None else _floats(weights),
            _floats(bounds).reshape(-1, variables, 2) if bounds else None,
            None if library is None else _floats(library),
        )


def _blob(array: Floats | None) -> bytes | None:
    return None if array is None else array.astype("<f8").tobytes()


def _floats(blob: bytes) -> Floats:
    return np.frombuffer(blob, "<f8").astype(float)


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    for older in range(version, FORMAT_VERSION):
        for statement in _MIGRATIONS[older]:
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {older + 1}")


class Store:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    @contextmanager
    def creating(self) -> Iterator[Transaction]:
        """The first transaction. Until it commits, the folder holds no campaign."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{self.path.parent}: cannot be made ({error.strerror}). Choose another."
            ) from None
        with self._connected(write=True) as connection:
            if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise InputError(f"{self.path.parent}: it holds a campaign already. Choose another folder.")
            for statement in _SCHEMA:
                connection.execute(statement)
            _migrate(connection, 1)
            yield Transaction(connection)

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[Transaction]:
        """All or nothing. Writers take turns."""
        absent = InputError(f"{self.path.parent}: there is no campaign here. Start one with `planner init`.")
        if not self.path.is_file():
            raise absent
        with self._connected(write) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version == 0:
                raise absent
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{self.path}: it has the newer format {version}. Upgrade planner to open it."
                )
            if write:
                _migrate(connection, version)
            try:
                yield Transaction(connection)
            except ValidationError, zlib.error:
                raise InputError(
                    f"{self.path}: an entry is damaged. Restore the folder from a copy."
                ) from None

    def recall(self, name: str, state: str) -> str | None:
        with self._connected(write=False) as connection:
            query = "SELECT body FROM derived WHERE name = ? AND state = ?"
            return next((str(body) for (body,) in connection.execute(query, (name, state)).fetchall()), None)

    def keep(self, name: str, state: str, body: str) -> None:
        """Save what could be worked out again, so a read-only or full disk is no error."""
        with suppress(PlannerError), self._connected(write=True) as connection:
            connection.execute("INSERT OR REPLACE INTO derived VALUES (?, ?, ?)", (name, state, body))

    @contextmanager
    def _connected(self, write: bool) -> Iterator[sqlite3.Connection]:
        # A plain path, since SQLite refuses the file: URI of a Windows share.
        try:
            with closing(
                sqlite3.connect(self.path.absolute(), timeout=_WAIT_SECONDS, isolation_level=None)
            ) as connection:
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
                connection.execute("COMMIT")
        except sqlite3.OperationalError as error:
            raise PlannerError(
                f"{self.path}: {error}. Nothing was changed. Check the free space and the permissions, let "
                "other commands on this campaign finish, and try again."
            ) from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path}: {error}. Restore the folder from a copy.") from None
