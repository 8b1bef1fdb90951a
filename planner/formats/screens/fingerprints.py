"""Short stand-ins for a well's counts, by which its cells are known if they come again."""

from functools import cache
from hashlib import blake2b, shake_128
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.records.provenance import Fingerprint

# With fewer counts than this, two cells or two wells may be alike by chance.
_TELLING_GENES, _TELLING_ENTRIES = 20, 30
_CELLS_AT_ONCE = 1000


def fingerprint(counts: NDArray[Any]) -> Fingerprint:
    """The landmark is the least hash of a cell, which wells share as often as they share a cell (MinHash)."""
    blocks = [counts[start : start + _CELLS_AT_ONCE] for start in range(0, len(counts), _CELLS_AT_ONCE)]
    hashes = np.concatenate([block.astype(np.uint64) @ _weights(counts.shape[1]) for block in blocks])
    detected = np.concatenate([np.count_nonzero(block, axis=1) for block in blocks])
    digest = blake2b(np.sort(hashes).astype("<u8").tobytes(), digest_size=8).hexdigest()
    if len(telling := hashes[detected >= _TELLING_GENES]):
        return Fingerprint(digest, f"{telling.min():x}")
    return Fingerprint(digest, digest if detected.sum() >= _TELLING_ENTRIES else "")


@cache
def _weights(genes: int) -> NDArray[np.uint64]:
    """Fingerprints are stored, so these come from a hash: a random generator may change with its version."""
    return np.frombuffer(shake_128(b"genes").digest(8 * genes), "<u8")
