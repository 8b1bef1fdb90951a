"""A study's folder holds one JSON file for each replicate, named by the hash of its settings.

Files appear whole or not at all, so a sweep can be killed at any moment, and jobs on several machines can
share the folder without a lock.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from planner.errors import InputError
from planner.formats.output import replacing

Record = dict[str, Any]
"""`settings`, and either `result` with the CPU `seconds` taken, or `error` with its `traceback`."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / "replicates"

    def succeeded(self, key: str) -> bool:
        path = self.folder / f"{key}.json"
        return path.exists() and "result" in _read(path)

    def save(self, key: str, record: Record) -> None:
        with replacing(self.folder / f"{key}.json") as scratch:
            scratch.write_text(json.dumps(record, indent=1), "utf-8")

    def __iter__(self) -> Iterator[Record]:
        return map(_read, sorted(self.folder.glob("*.json")))


def _read(path: Path) -> Record:
    try:
        record: Record = json.loads(path.read_bytes())
    except ValueError:
        raise InputError(f"{path} is damaged. Delete it and run the study again to replace it.") from None
    return record
