"""A bulk immunoassay, such as beads or a protein array: one lysate, and one row, for each well."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from planner.arrays import Floats
from planner.oracles.instruments.antibodies import Antibodies
from planner.oracles.options import Range, checked

_GAIN = (200.0, 5000.0)


@dataclass(frozen=True)
class Bulk:
    """Readings below `limit` are left empty."""

    antibodies: Antibodies
    limit: Floats
    # Enough that chance among the cells is small beside the noise of a reading.
    cells_per_row: ClassVar[int] = 1000

    def read(self, levels: Floats, drift: Floats, rng: np.random.Generator) -> Floats:
        readings = self.antibodies.stain(levels.mean(axis=0, keepdims=True), drift, rng)
        return np.where(readings < self.limit, np.nan, readings)


def bulk(
    channels: int,
    rng: np.random.Generator,
    *,
    noise: Range = (0.05, 0.2),
    background: Range = (0.02, 0.15),
    loading_sd: float = 0.15,
    detection_limit: float = 0.0,
) -> Bulk:
    """`detection_limit` is a share of the reading at level 1."""
    antibodies = Antibodies.draw(channels, rng, _GAIN, noise, background, loading_sd)
    share = checked("detection_limit", detection_limit, most=10)
    return Bulk(antibodies, share * antibodies.gain * (1 + antibodies.background))
