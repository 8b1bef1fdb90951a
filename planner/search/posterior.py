"""What the joint learner believes: the best fit, its rivals, and what they predict."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.quality.responses import Responses, reagent_responses
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.search.knowledge import Knowledge
from planner.search.rivals import Rival
from planner.search.score import Effects, Fit

_DRAWS = 600
_RIVALS_PREDICTING = 8


@dataclass(frozen=True, eq=False)
class Posterior:
    """Variables are numbered as in `measurements`; the gains are changes in log posterior from a toggle."""

    measurements: Measurements
    panel: Panel
    knowledge: Knowledge
    best: Fit
    rivals: list[Rival]
    edge_gains: Floats
    hidden_gains: Floats

    @property
    def variables(self) -> tuple[str, ...]:
        return self.measurements.variables

    @cached_property
    def effects(self) -> Effects:
        return self.best.effects()

    @cached_property
    def reagents_tried(self) -> frozenset[str]:
        return frozenset().union(*self.measurements.conditions)

    @cached_property
    def responses(self) -> Responses:
        return reagent_responses(self.measurements, self.panel)

    def reagents_orienting(self, source: int, target: int) -> tuple[str, ...]:
        """Those on the source that moved the target, and those on the target that moved only others."""
        orienting = []
        for name, changed in zip(self.responses.reagents, self.responses.changed, strict=True):
            on_source, on_target = (
                self.variables[end] in self.panel.reagents[name].targets for end in (source, target)
            )
            if on_source != on_target and (
                changed[target] if on_source else changed.any() and not changed[source]
            ):
                orienting.append(name)
        return tuple(sorted(orienting))

    def predict(self, condition: str | Iterable[str]) -> pd.DataFrame:
        """For a new well: each variable's typical reading, or the share of cells in each of its states."""
        reagents, rng = self.panel.condition(condition), np.random.default_rng(0)
        rivals = self.rivals[:_RIVALS_PREDICTING]
        weights = np.exp([0.0, *(-rival.margin for rival in rivals)])
        shares = np.round(_DRAWS * weights / weights.sum()).astype(int)
        fits = [self.best, *(rival.fit for rival in rivals)]
        draws = [fit.draw_readings(reagents, int(n), rng) for fit, n in zip(fits, shares, strict=True) if n]
        low, expected, high = np.quantile(np.concatenate(draws), [0.05, 0.5, 0.95], axis=0)
        if (states := self.measurements.states) is None:
            labels = pd.DataFrame({"variable": self.variables})
        else:
            rows = [(name, state) for name, own in zip(self.variables, states, strict=True) for state in own]
            labels = pd.DataFrame(rows, columns=["variable", "state"])
        table = labels.assign(expected=expected, low=low, high=high)
        order = table["variable"].map(self.panel.variables.index)
        return table.loc[order.sort_values(kind="stable").index].reset_index(drop=True)
