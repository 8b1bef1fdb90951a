"""The cells of a well, each one a run of a kinetic model."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats
from planner.oracles.actions import Actions, Exposure, Logs, acted_on
from planner.oracles.sbml.kinetics import Kinetics, UnsettledError
from planner.records.panel_sections import Effect
from planner.records.times import STEADY

Handles = Mapping[Effect, tuple[str, ...]]
"""For each effect on one node, the species and parameters that it multiplies at time 0."""

_PATIENCE = 1000
"""Two inhibitors in a row can slow the approach to rest this many times."""
_BRIGHTEST = 1000.0


@dataclass(frozen=True)
class Cell:
    """A model with `handles` on its `nodes`, which are places among its states and their `rest`.

    If it is read at `times`, that is each state's peak up to the last of them.
    """

    kinetics: Kinetics
    nodes: Mapping[str, int]
    handles: Mapping[str, Handles]
    rest: Floats
    settling_time: float
    times: tuple[float, ...]

    def factors(self, logs: Mapping[tuple[str, Effect], float]) -> dict[str, float]:
        sums: dict[str, float] = defaultdict(float)
        for (node, effect), log in logs.items():
            for name in self.handles[node][effect]:
                sums[name] += log
        return {name: float(np.exp(log)) for name, log in sums.items()}

    def levels(self, logs: Mapping[tuple[str, Effect], float], time: float) -> dict[str, float]:
        """Each node relative to a control cell at rest, `time` after the changes in `logs`."""
        start, end = self.kinetics.run((0, time or self.times[-1]), self.factors(logs))
        amounts = end if time else start
        return {node: amounts[place] / self.rest[place] for node, place in self.nodes.items()}

    def steady_levels(self, logs: Mapping[tuple[str, Effect], float]) -> dict[str, float]:
        """A cell that reagents or chance set oscillating is caught when a control has settled."""
        try:
            return self.levels(logs, _PATIENCE * self.settling_time)
        except UnsettledError:
            return self.levels(logs, self.settling_time)


@dataclass(frozen=True)
class Culture:
    """The spreads are those of `sbml_lab`. A `lysed` well is one typical cell."""

    cell: Cell
    nodes: tuple[str, ...]
    total_sd: Floats
    enzyme_sd: float
    culture_sd: float
    lysed: bool

    def levels(self, actions: Actions, cells: int, rng: np.random.Generator) -> Floats:
        """A row for each cell of one well, with a column for each node."""
        return self.levels_at(Exposure(actions, (), STEADY), cells, rng)

    def levels_at(self, exposure: Exposure, cells: int, rng: np.random.Generator) -> Floats:
        """The file's initial state is that of time 0, however early the reagents came."""
        shape, spread = (1 if self.lysed else cells, len(self.nodes)), float(not self.lysed)
        totals = rng.normal(0, self.culture_sd, shape[1]) + rng.normal(0, spread * self.total_sd, shape)
        drawn: Logs = {
            "abundance": totals.T,
            "mechanism": rng.normal(0, spread * self.enzyme_sd, shape).T,
            "activity": np.zeros(shape).T,
        }
        logs, time = acted_on(drawn, exposure.before + exposure.added), exposure.time
        rows = []
        for row in range(shape[0]):
            own = {(n, effect): logs[effect][k, row] for effect in logs for k, n in enumerate(self.nodes)}
            levels = self.cell.steady_levels(own) if time == STEADY else self.cell.levels(own, time)
            rows.append([levels[node] for node in self.nodes])
        return np.clip(rows, 0, _BRIGHTEST)
