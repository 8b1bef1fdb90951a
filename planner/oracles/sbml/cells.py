"""The cells of a well, each one a run of a kinetic model."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats
from planner.oracles.actions import Actions
from planner.oracles.sbml.kinetics import Kinetics, UnsettledError
from planner.records.panel_sections import Effect

Handles = Mapping[Effect, tuple[str, ...]]
"""For each effect on one node, the species and parameters that it multiplies at time 0."""

_PATIENCE = 1000
"""Two inhibitors in a row can slow the approach to rest this many times."""
_BRIGHTEST = 1000.0


@dataclass(frozen=True)
class Cell:
    """A model with `handles` on its `nodes`, which are places among its states and their `rest`."""

    kinetics: Kinetics
    nodes: Mapping[str, int]
    handles: Mapping[str, Handles]
    rest: Floats
    settling_time: float

    def factors(self, logs: Mapping[tuple[str, Effect], float]) -> dict[str, float]:
        sums: dict[str, float] = defaultdict(float)
        for (node, effect), log in logs.items():
            for name in self.handles[node][effect]:
                sums[name] += log
        return {name: float(np.exp(log)) for name, log in sums.items()}

    def levels(self, logs: Mapping[tuple[str, Effect], float], time: float) -> dict[str, float]:
        """Each node relative to a control cell at rest, `time` after the changes in `logs`."""
        amounts = self.kinetics.run((0, time), self.factors(logs))[-1]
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
        shape, spread = (1 if self.lysed else cells, len(self.nodes)), float(not self.lysed)
        logs: dict[Effect, Floats] = {
            "abundance": rng.normal(0, self.culture_sd, shape[1])
            + rng.normal(0, spread * self.total_sd, shape),
            "mechanism": rng.normal(0, spread * self.enzyme_sd, shape),
            "activity": np.zeros(shape),
        }
        for action in actions:
            logs[action.effect][:, action.target] += action.log_fold
        rows = []
        for row in range(shape[0]):
            own = {(n, effect): logs[effect][row, k] for effect in logs for k, n in enumerate(self.nodes)}
            levels = self.cell.steady_levels(own)
            rows.append([levels[node] for node in self.nodes])
        return np.clip(rows, 0, _BRIGHTEST)
