"""How bulk replicates scatter, in all variables at once.

A bulk well has no cells to show which variables vary together, and much of its noise is loading, which moves
them all. Replicates are too few for a free covariance, so theirs is drawn towards one correlation for all
pairs (Ledoit and Wolf, J. Portf. Manag. 30:110, 2004). Distances then follow F, as Hotelling's do, roughly.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, ncfdtr, stdtr

from planner.arrays import Floats
from planner.stats.well_means import WellMeans

_FEWEST_DF = 6
_MOST_CORRELATION = 0.9
# The common correlation counts as this many wells for each variable.
_PRIOR_WELLS = 2.0


@dataclass(frozen=True, eq=False)
class Scatter:
    """`whitening` takes a gap between wells to independent parts of unit variance."""

    whitening: Floats
    df: float

    @classmethod
    def of(cls, wells: WellMeans) -> Scatter | None:
        """None unless the wells are bulk, with enough replicates."""
        sums, counts = wells.totals(wells.sets)
        residuals = np.nan_to_num(wells.means - sums / np.maximum(counts, 1))
        df = np.where(wells.seen, 1 - 1 / np.maximum(counts, 1), 0.0).sum(axis=0).round()
        spread = np.sqrt((residuals**2).sum(axis=0) / np.maximum(df, 1))
        kept = (df >= _FEWEST_DF) & (spread > 1e-9 * np.abs(sums).max(axis=0))
        if wells.cells.max() > 1 or not kept.any():
            return None
        scaled, size, usual = (
            (residuals / np.where(kept, spread, 1))[:, kept],
            kept.sum(),
            np.median(df[kept]),
        )
        scaled /= np.sqrt(df[kept])
        own = scaled.T @ scaled
        common = np.clip((own.sum() - size) / max(size * (size - 1), 1), 0, _MOST_CORRELATION)
        share = usual / (usual + _PRIOR_WELLS * size)
        correlation = share * own + (1 - share) * (common + (1 - common) * np.eye(size))
        whitening = np.zeros((len(kept), size))
        whitening[kept] = np.linalg.inv(np.linalg.cholesky(correlation)).T / spread[kept, None]
        return cls(whitening, float(usual))

    @property
    def size(self) -> int:
        return int(self.whitening.shape[1])

    def distance(self, gap: Floats, variance: float) -> float:
        """The squared length of a gap with `variance` times that of one well. Missing parts add nothing."""
        return float(np.sum((np.nan_to_num(gap) @ self.whitening) ** 2) / variance)

    def p_value(self, distance: float) -> float:
        return max(float(fdtrc(self.size, self._joint_df, self._ratio(distance))), 1e-300)

    def sharpest_p_value(self, gap: Floats, variance: float) -> float:
        """For the one variable that departs most from what the others predict, corrected for their number."""
        scales = np.linalg.norm(self.whitening, axis=1)
        scores = (self.whitening @ (np.nan_to_num(gap) @ self.whitening))[scales > 0] / scales[scales > 0]
        return float(2 * self.size * stdtr(self.df, -np.abs(scores).max() / np.sqrt(variance)))

    def chance_of_less(self, distance: float, true_distance: float) -> float:
        """How often a real gap of `true_distance` would measure no more than `distance`."""
        return float(np.nan_to_num(ncfdtr(self.size, self._joint_df, true_distance, self._ratio(distance))))

    @property
    def _joint_df(self) -> float:
        """The errors of the variances partly cancel. In simulations, twice `df` gives honest tails."""
        return 2 * self.df

    def _ratio(self, distance: float) -> float:
        """The mean inverse of an estimated variance is too large by df / (df - 2)."""
        return distance / self.size / (self.df / (self.df - 2))
