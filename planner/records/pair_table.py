"""Verdicts on all ordered pairs as matrices, for networks with too many to keep a record of each."""

from dataclasses import dataclass

import numpy as np

from planner.records.packing import Packed

Z_90 = 1.645


@dataclass(frozen=True, eq=False)
class PairTable:
    """[source, target]. A pair is `absent` or else unknown; `size` and its standard `error` may be NaN."""

    absent: Packed
    confidence: Packed
    size: Packed
    error: Packed

    @classmethod
    def blank(cls, nodes: int) -> PairTable:
        unknown = np.full((nodes, nodes), np.nan, dtype=np.float32)
        return cls(np.zeros(unknown.shape, dtype=bool), np.zeros_like(unknown), unknown, unknown)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PairTable) and all(
            np.array_equal(own, getattr(other, name), equal_nan=True) for name, own in vars(self).items()
        )

    def __hash__(self) -> int:
        return len(self.absent)
