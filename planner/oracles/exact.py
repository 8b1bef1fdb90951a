"""A discrete lab without sampling noise."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from planner.errors import InputError
from planner.oracles.actions import Actions
from planner.oracles.discrete import DiscreteSystem
from planner.oracles.lab import combined, results_table
from planner.records.batch import Batch

MOST_ROWS = 20_000_000


@dataclass(frozen=True)
class ExactLab:
    """Each well lists every possible state once, with the expected number of cells in it as `weight`."""

    system: DiscreteSystem
    actions: Mapping[str, Actions]
    cells: int

    def run(self, batch: Batch) -> pd.DataFrame:
        system = self.system
        if (rows := len(batch) * system.states ** len(system.kernels)) > MOST_ROWS:
            raise InputError(
                f"Exact distributions for this batch have {rows:,} rows, and the limit is {MOST_ROWS:,}. "
                "Use fewer states, variables or wells."
            )
        shape = (system.states,) * len(system.variables)
        every_state = np.indices(shape, np.int8).reshape(len(shape), -1).T
        joints = [system.distribution(combined(self.actions, w.condition)).ravel() for w in batch.wells]
        table = results_table(batch, [every_state[joint > 0] for joint in joints], system.variables)
        return table.assign(weight=self.cells * np.concatenate([joint[joint > 0] for joint in joints]))
