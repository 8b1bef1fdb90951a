"""A posterior as plain data, which a campaign keeps so that it searches only once."""

from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, with_config

from planner.search.moves import Move


@with_config(ConfigDict(ser_json_inf_nan="constants"))
@dataclass(frozen=True)
class StoredPosterior:
    """`best` is a move from the empty structure, and each rival a move from `best` with its margin.

    `fit` is whatever `Fit.stored` gave; the gains are `packed`.
    """

    best: Move
    rivals: tuple[tuple[Move, float], ...]
    edge_gains: str
    hidden_gains: str
    fit: Any
