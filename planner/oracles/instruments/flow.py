"""A flow cytometer: compensated intensities, a row for each event."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from planner.arrays import Floats
from planner.oracles.instruments.antibodies import Antibodies
from planner.oracles.options import Range, checked, checked_range

_GAIN = (200.0, 5000.0)
_GLOW_SD = 0.4
_DEBRIS_SIZE = 0.03


@dataclass(frozen=True)
class Flow:
    """`autofluorescence` and `spread` are levels, one for each channel.

    Compensation removes the mean of the light that spills from the neighbouring channel but not its
    noise, so dim cells can read below zero. A share `strays` of the events are doublets, debris, or read
    0 in one channel.
    """

    antibodies: Antibodies
    size_sd: float
    autofluorescence: Floats
    spread: Floats
    strays: float
    cells_per_row: ClassVar[int] = 1

    def read(self, levels: Floats, drift: Floats, rng: np.random.Generator) -> Floats:
        cells, gain = len(levels), self.antibodies.gain
        glow = self.autofluorescence * rng.lognormal(0, _GLOW_SD, (cells, 1))
        light = self.antibodies.stain(levels, drift, rng) / gain + glow
        light *= rng.lognormal(0, self.size_sd, (cells, 1))

        doublet, debris, dropout = (rng.random(cells) < self.strays) & (
            rng.integers(3, size=cells) == np.arange(3)[:, None]
        )
        light[doublet] += light[rng.integers(cells, size=doublet.sum())]
        light[debris] *= _DEBRIS_SIZE
        light += self.spread * np.sqrt((1 + np.roll(light, 1, axis=1)) / 2) * rng.standard_normal(light.shape)
        light[dropout, rng.integers(len(gain), size=dropout.sum())] = 0
        return np.asarray(gain * light)


def flow(
    channels: int,
    rng: np.random.Generator,
    *,
    noise: Range = (0.08, 0.2),
    background: Range = (0.01, 0.05),
    loading_sd: float = 0.05,
    size_sd: float = 0.25,
    autofluorescence: Range = (0.02, 0.1),
    spread: Range = (0.03, 0.1),
    strays: float = 0.0,
) -> Flow:
    return Flow(
        Antibodies.draw(channels, rng, _GAIN, noise, background, loading_sd),
        checked("size_sd", size_sd),
        rng.uniform(*checked_range("autofluorescence", autofluorescence, most=10), channels),
        rng.uniform(*checked_range("spread", spread, most=10), channels),
        checked("strays", strays),
    )
