"""A simulated lab: a system, the reagents that act on it, and the drift of wells and days."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable
from zlib import crc32

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from planner.arrays import Floats
from planner.errors import InputError
from planner.oracles.actions import Actions, Exposure
from planner.records.batch import Batch, PlannedWell
from planner.records.condition import Condition
from planner.records.panel import Panel
from planner.records.times import STEADY

_WELL_STREAM, _DAY_STREAM = 101, 102


class System(Protocol):
    """The biology and the instrument of a simulated lab."""

    def sample(self, actions: Actions, cells: int, rng: np.random.Generator) -> np.ndarray:
        """Independent cells at equilibrium: a row for each, with a column for each variable."""

    def read(self, values: np.ndarray, drift: Floats, rng: np.random.Generator) -> np.ndarray:
        """What the instrument reports for `values` when each channel is off by `drift`."""


@runtime_checkable
class TimedSystem(Protocol):
    def sample_at(self, exposure: Exposure, cells: int, rng: np.random.Generator) -> np.ndarray:
        """As `System.sample`, some time after the stimulus."""


def timed(system: System) -> TimedSystem:
    if not isinstance(system, TimedSystem):
        raise InputError(
            "This simulator has only a steady state, so it cannot read wells at stated times. Choose one "
            "that has time (flow, mass, bulk or sbml), or leave the times out."
        )
    return system


@dataclass(frozen=True)
class SimulatedLab:
    """Every well has a seed of its own, so results do not depend on `workers`.

    `well_sd` is the drift of each channel from well to well, and `batch_sd` that shared by the wells of
    one batch and block. `blocks` has the system and actions of those that have their own. In a time course
    the `ligands` come at time 0.
    """

    system: System
    variables: tuple[str, ...]
    actions: Mapping[str, Actions]
    cells: int
    seed: int = 0
    well_sd: float = 0.0
    batch_sd: float = 0.0
    workers: int = 1
    blocks: Mapping[str, tuple[System, Mapping[str, Actions]]] = field(default_factory=dict)
    ligands: frozenset[str] = frozenset()

    def run(self, batch: Batch) -> pd.DataFrame:
        wells = Parallel(self.workers)(
            delayed(self._measure)(batch.number, place, well) for place, well in enumerate(batch.wells)
        )
        return results_table(batch, wells, self.variables)

    def _measure(self, batch: int, place: int, well: PlannedWell) -> np.ndarray:
        rng = np.random.default_rng([self.seed, _WELL_STREAM, batch, place])
        day = np.random.default_rng([self.seed, _DAY_STREAM, batch, crc32(well.block.encode())])
        size = len(self.variables)
        drift = day.normal(0, self.batch_sd, size) + rng.normal(0, self.well_sd, size)
        system, actions = self.blocks.get(well.block, (self.system, self.actions))
        if well.time == STEADY:
            values = system.sample(combined(actions, well.condition), self.cells, rng)
        else:
            before = combined(actions, well.condition - self.ligands)
            added = combined(actions, well.condition & self.ligands) if well.time else ()
            values = timed(system).sample_at(Exposure(before, added, well.time), self.cells, rng)
        return system.read(values, drift, rng)


def cells_per_well(panel: Panel) -> int:
    if panel.assay is None or panel.assay.cells_per_well is None:
        raise InputError("A simulation needs `assay.cells_per_well` in the panel; give 1 for bulk readings.")
    return panel.assay.cells_per_well


def combined(actions: Mapping[str, Actions], condition: Condition) -> Actions:
    """The actions of all reagents in a well, in one fixed order."""
    return tuple(sorted(action for reagent in condition for action in actions[reagent]))


def results_table(batch: Batch, wells: list[np.ndarray], variables: Iterable[str]) -> pd.DataFrame:
    """Stack the rows of each well of `batch` under its `sample`."""
    table = pd.DataFrame(np.concatenate(wells), columns=list(variables))
    samples = np.array([well.sample for well in batch.wells], dtype=object)
    table.insert(0, "sample", samples.repeat([len(rows) for rows in wells]))
    return table
