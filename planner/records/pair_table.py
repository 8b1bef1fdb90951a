"""Verdicts on all ordered pairs as matrices, for networks with too many to keep a record of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from planner.arrays import Bools
from planner.records.packing import Packed

if TYPE_CHECKING:
    import pandas as pd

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

    def to_frame(self, nodes: Sequence[str], pairs: Bools) -> pd.DataFrame:
        """The rows of the edges table for these pairs."""
        import pandas as pd

        names, (sources, targets) = pd.array(nodes, dtype="str"), np.nonzero(pairs)
        size, spread = self.size[pairs].astype(float), Z_90 * self.error[pairs].astype(float)
        return pd.DataFrame(
            {
                "source": names[sources],
                "target": names[targets],
                "kind": "directed",
                "status": pd.array(["unknown", "absent"], dtype="str")[self.absent[pairs].astype(int)],
                "confidence": self.confidence[pairs].astype(float),
                "size": np.where(np.isfinite(spread), size, np.nan).round(4),
                "low": (size - spread).round(4),
                "high": (size + spread).round(4),
                "could_be_confounded": False,
                "oriented_by": "",
            }
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PairTable) and all(
            np.array_equal(own, getattr(other, name), equal_nan=True) for name, own in vars(self).items()
        )

    def __hash__(self) -> int:
        return len(self.absent)
