"""A mass cytometer: ion counts, a row for each cell."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from planner.arrays import Floats
from planner.oracles.instruments.antibodies import Antibodies
from planner.oracles.options import Range, checked, checked_range


@dataclass(frozen=True)
class Mass:
    """Counts are Poisson, so dim channels and inhibited cells often read 0."""

    antibodies: Antibodies
    size_sd: float
    cells_per_row: ClassVar[int] = 1

    def read(self, levels: Floats, drift: Floats, rng: np.random.Generator) -> Floats:
        size = rng.lognormal(0, self.size_sd, (len(levels), 1))
        return np.asarray(rng.poisson(size * self.antibodies.stain(levels, drift, rng)), dtype=float)


def mass(
    channels: int,
    rng: np.random.Generator,
    *,
    noise: Range = (0.08, 0.2),
    background: Range = (0.005, 0.03),
    loading_sd: float = 0.05,
    size_sd: float = 0.25,
    ions: Range = (4.0, 80.0),
) -> Mass:
    """`ions` is the mean count of a typical control cell."""
    gain = checked_range("ions", ions, least=0.01, most=1e6)
    antibodies = Antibodies.draw(channels, rng, gain, noise, background, loading_sd)
    return Mass(antibodies, checked("size_sd", size_sd))
