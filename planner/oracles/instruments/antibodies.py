"""What every instrument shares: an antibody for each variable."""

from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats
from planner.oracles.options import Range, checked, checked_range


@dataclass(frozen=True)
class Antibodies:
    """`gain` is the signal of level 1, and `background` the level that nothing at all reads as.

    On the log scale, `noise_sd` varies each reading and `loading_sd` all the readings of a well together.
    """

    gain: Floats
    noise_sd: Floats
    background: Floats
    loading_sd: float

    @classmethod
    def draw(
        cls,
        channels: int,
        rng: np.random.Generator,
        gain: tuple[float, float],
        noise: Range,
        background: Range,
        loading_sd: float,
    ) -> Antibodies:
        return cls(
            np.exp(rng.uniform(np.log(gain[0]), np.log(gain[1]), channels)),
            rng.uniform(*checked_range("noise", noise), channels),
            rng.uniform(*checked_range("background", background, most=10), channels),
            checked("loading_sd", loading_sd),
        )

    def stain(self, levels: Floats, drift: Floats, rng: np.random.Generator) -> Floats:
        """The signal of each row of one well."""
        logs = drift + rng.normal(0, self.loading_sd) + rng.standard_normal(levels.shape) * self.noise_sd
        return np.asarray(self.gain * (levels + self.background) * np.exp(logs))
