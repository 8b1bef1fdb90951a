"""The wells that it takes to get a share of the edges right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf, isfinite

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from planner.simulation.scoring import Score

_QUANTILES = (0.1, 0.5, 0.9)


@dataclass(frozen=True)
class WellsNeeded:
    """`typical` is the median over labs, and 8 labs in 10 need from `low` to `high`.

    None stands for more than the `tried` wells. `labs` has the figure of each.
    """

    goal: float
    typical: int | None
    low: int | None
    high: int | None
    tried: int
    labs: tuple[int | None, ...]

    @classmethod
    def over(cls, labs: Sequence[float], goal: float, tried: int) -> WellsNeeded:
        low, typical, high = map(_whole, np.quantile(labs, _QUANTILES, method="inverted_cdf"))
        return cls(goal, typical, low, high, tried, tuple(map(_whole, labs)))

    def __str__(self) -> str:
        aim, beyond = f"To get {self.goal:.0%} of the edges right", f"more than {self.tried:,}"
        if self.typical is None:
            return (
                f"{aim}, most labs need {beyond} wells: {sum(map(bool, self.labs))} of {len(self.labs)} got "
                "there. Try a larger budget, more reagents or a lower goal."
            )
        high = f"{self.high:,}" if self.high else beyond
        return f"{aim}, a typical lab needs {self.typical:,} wells; 8 labs in 10 need {self.low:,} to {high}."


def wells_needed(steps: Iterable[tuple[int, Score]], goal: float) -> float:
    """Where one lab's errors fall to 1 - `goal` of its edges, or infinity. It is at least the first batch.

    A lucky batch is not the goal reached, so the errors are first fitted by a curve that never rises.
    """
    shares = [(wells, score.errors / max(1, score.true_edges)) for wells, score in steps]
    if not shares:
        return inf
    by_wells = pd.DataFrame(shares, columns=["wells", "wrong"]).groupby("wells")["wrong"]
    means = by_wells.mean()
    wrong = isotonic_regression(means, weights=by_wells.size(), increasing=False).x.round(9)
    allowed = round(1 - goal, 9)
    if wrong[-1] > allowed:
        return inf
    first = int(np.argmax(wrong <= allowed))
    around = [first, max(0, first - 1)]
    return float(np.exp(np.interp(allowed, wrong[around], np.log(means.index[around]))))


def _whole(wells: float) -> int | None:
    return round(wells) if isfinite(wells) else None
