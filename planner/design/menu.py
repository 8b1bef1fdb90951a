"""The conditions under consideration, and what wells of them would tell on every open question."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from planner.arrays import Floats
from planner.design.questions import Questions
from planner.records.condition import CONTROL, Condition
from planner.records.panel import Panel

_REPEATS_BEFORE_HALF = 6


class Menu:
    """`shelf` is the panel with only the reagents that may be used.

    `times` are the panel's, or only its last while the fit knows nothing of time.
    """

    def __init__(self, questions: Questions, shelf: Panel, conditions: Iterable[Condition]) -> None:
        self.questions, self.shelf, self.panel = questions, shelf, questions.posterior.panel
        self.conditions: list[Condition] = []
        self.times = self.panel.times[0 if questions.posterior.is_timed else -1 :]
        self._discrimination = questions.posterior.best.discrimination(questions.doubts)
        self.extend([CONTROL, *conditions])

    def extend(self, conditions: Iterable[Condition]) -> None:
        known = set(self.conditions)
        if new := [condition for condition in dict.fromkeys(conditions) if condition not in known]:
            self.conditions += new
            self._discrimination.extend([own for own in new for _ in self.times], self.times * len(new))

    def wells(self, counts: Counter[Condition]) -> Floats:
        return np.array([counts[condition] for condition in self.conditions], dtype=float)

    def weigh(self, counts: Counter[Condition], size: int = 0) -> tuple[Floats, Floats]:
        """The nats from these wells of a batch of `size`; and [condition, question], from one well more.

        Wells are spread evenly over the times.
        """
        wells, times = effective(self.wells(counts), max(size, counts.total())), len(self.times)
        gained, rates = self.weigh_in_time(wells[:, None].repeat(times, axis=1) / times)
        return gained, rates.mean(axis=1)

    def weigh_in_time(self, wells: Floats) -> tuple[Floats, Floats]:
        """The same, from wells by [condition, time]."""
        gained, rates = self._discrimination.weigh(wells.ravel())
        compounds = [{self.panel.reagents[name].compound or name for name in own} for own in self.conditions]
        tried = membership(compounds, self.questions.compounds)
        rates = np.hstack([rates, tried.repeat(len(self.times), axis=0)])
        return np.concatenate([gained, wells.sum(axis=1) @ tried]), rates.reshape(*wells.shape, -1)

    def stakes_after(self, counts: Counter[Condition]) -> Floats:
        return np.asarray(self.questions.stakes * np.exp(-self.weigh(counts)[0] * self.questions.decay))


def effective(wells: Floats, size: int) -> Floats:
    """Replicates share the model's error in their condition, so they count for less and less."""
    return wells / (1 + np.maximum(wells - 1, 0) / max(_REPEATS_BEFORE_HALF, size / 4))


def membership(sets: Sequence[Iterable[str]], names: Sequence[str]) -> Floats:
    """[set, name]: 1 where the set holds the name."""
    place, table = {name: k for k, name in enumerate(names)}, np.zeros((len(sets), len(names)))
    for row, own in zip(table, sets, strict=True):
        row[[place[name] for name in own if name in place]] = 1
    return table
