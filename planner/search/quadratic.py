"""A fit's evidence to second order, on which thousands of changes of structure are weighed at once.

With all other parameters integrated out, choosing links is Bayesian variable selection in a linear model.
The matrix is swept on the links that are held, so adding and dropping one are the same Schur complement.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from planner.arrays import Bools, Floats, Ints

Change = frozenset[int]
"""Links to toggle."""

_RELATED = 0.5


@dataclass(frozen=True, eq=False)
class Quadratic:
    """For `links` in ascending order.

    Of a held link, `pulls` has the estimate and `swept` minus its variance; of another, the gradient and the
    information. `bonuses` are what a toggle gains whatever the data.
    """

    links: Ints
    held: Bools
    swept: Floats
    pulls: Floats
    bonuses: Floats

    def places(self, change: Collection[int]) -> Ints:
        return np.searchsorted(self.links, sorted(change))

    def gains(self) -> Floats:
        """From toggling each link alone."""
        return _gains(self.pulls, np.diag(self.swept), self.bonuses)

    def gain(self, change: Change) -> float:
        places = self.places(change)
        among, pulls = self.swept[np.ix_(places, places)], self.pulls[places]
        fit = pulls @ np.linalg.solve(among, pulls) - np.linalg.slogdet(among)[1]
        return float(fit / 2 + self.bonuses[places].sum())

    def repaired(
        self, kicks: Sequence[Sequence[int]], ends: tuple[Ints, Ints], steps: int
    ) -> dict[Change, float]:
        """Each kick with the toggles around it that make the most of it, and the gain of the whole.

        All kicks have one length. A toggle that loses may still be taken, since the next may repay it.
        """
        forced, rows = np.searchsorted(self.links, kicks), np.arange(len(kicks))
        pulls, pivots = (np.tile(own, (len(kicks), 1)) for own in (self.pulls, np.diag(self.swept)))
        alone, total = self.gains(), np.zeros(len(kicks))
        touched = np.zeros((len(kicks), max(map(np.max, ends)) + 1), dtype=bool)
        free = np.tile(np.isfinite(self.bonuses), (len(kicks), 1))
        taken, totals, updates = [], [], list[tuple[Floats, Floats]]()
        for step in range(forced.shape[1] + steps):
            gains = _gains(pulls, pivots, self.bonuses)
            if step < forced.shape[1]:
                chosen = forced[:, step]
            else:
                near = free & (touched[:, ends[0]] | touched[:, ends[1]]) & (gains > alone + _RELATED)
                gains = np.where(near, gains, -np.inf)
                chosen = gains.argmax(axis=1)
            total = total + gains[rows, chosen]
            column = self.swept[chosen] - sum(own * scaled[rows, chosen, None] for own, scaled in updates)
            scaled = column / np.where(np.isfinite(total), pivots[rows, chosen], np.inf)[:, None]
            pulls, pivots = pulls - scaled * pulls[rows, chosen, None], pivots - scaled * column
            free[rows, chosen], pivots[rows, chosen] = False, 1.0
            touched[rows, ends[0][chosen]] = touched[rows, ends[1][chosen]] = True
            updates.append((column, scaled))
            taken.append(self.links[chosen])
            totals.append(total if step >= forced.shape[1] - 1 else np.full(len(kicks), -np.inf))
        paths, values = np.transpose(taken).tolist(), np.transpose(totals)
        return {
            frozenset(path[: last + 1]): float(values[row, last])
            for row, path in enumerate(paths)
            for last in (forced.shape[1] - 1, int(values[row].argmax()))
        }


def _gains(pulls: Floats, pivots: Floats, bonuses: Floats) -> Floats:
    sizes = np.maximum(np.abs(pivots), 1e-30)
    return np.asarray((np.copysign(pulls**2 / sizes, pivots) - np.log(sizes)) / 2 + bonuses)
