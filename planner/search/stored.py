"""A posterior as plain data, which a campaign keeps so that it searches only once."""

import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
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


def packed(array: NDArray[Any]) -> str:
    """An array as text, exact to the bit, with its shape and type."""
    buffer = BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return b64encode(zlib.compress(buffer.getvalue(), 1)).decode()


def unpacked(text: str) -> NDArray[Any]:
    array: NDArray[Any] = np.load(BytesIO(zlib.decompress(b64decode(text))), allow_pickle=False)
    return array
