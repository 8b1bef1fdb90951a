"""An oracle that answers from recorded wells."""

from collections import Counter

import numpy as np
import pandas as pd

from planner.errors import InputError
from planner.oracles.lab import results_table
from planner.records.batch import Batch, PlannedWell
from planner.records.condition import Condition, condition_name
from planner.records.measurements import Measurements, Well
from planner.records.times import STEADY, time_name


class ReplayLab:
    """Hands out each recorded well at most once, since a copy would pass for a replicate.

    A well that the record cannot supply is an error, or with `strict=False` is lost.
    """

    def __init__(self, recorded: Measurements, seed: int = 0, strict: bool = True) -> None:
        self.recorded, self.strict = recorded, strict
        self._unused = [recorded.wells[k] for k in np.random.default_rng(seed).permutation(len(recorded))]
        self._served: dict[str, Well] = {}

    def run(self, batch: Batch) -> pd.DataFrame:
        new = [well for well in batch.wells if well.sample not in self._served]
        short = Counter(map(_kind, new)) - Counter(map(_kind, self._unused))
        if short and self.strict:
            lacking = ", ".join(
                f"{count} of {condition_name(held)}" + f" at time {time_name(time)}" * (time != STEADY)
                for (held, time), count in short.items()
            )
            raise InputError(
                f"The record lacks wells for batch {batch.number}: {lacking}. Limit the panel to what was "
                "recorded, or pass strict=False to count these wells as lost."
            )
        for well in new:
            if match := next((w for w in self._unused if _kind(w) == _kind(well)), None):
                self._unused.remove(match)
                self._served[well.sample] = match

        variables = self.recorded.variables
        nothing = Well("", frozenset(), np.empty((0, len(variables))))
        answer = self.recorded.with_wells(self._served.get(well.sample, nothing) for well in batch.wells)
        table = results_table(batch, [well.values for well in answer.wells], variables)
        for variable, labels in zip(variables, answer.states or (), strict=False):
            table[variable] = table[variable].map(dict(enumerate(labels)))
        weighted = any(well.weights is not None for well in answer.wells)
        return table.assign(weight=answer.row_weights()) if weighted else table


def _kind(well: Well | PlannedWell) -> tuple[Condition, float]:
    return well.condition, well.time
