"""A causal Bayesian network from wells of one condition or several.

Under an activity reagent a target has two values: the one measured, which follows its parents, and the one
that its children see, which is pinned (the paper's sigma-mu characterisation). Rows in which a reagent acts
on a variable's own level or mechanism say nothing of its parents (Cooper and Yoo, 1999).
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.graphs.pattern import Arc, Pattern
from planner.learners.dag.families import Families, family_score
from planner.learners.dag.search import best_dag
from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel
from planner.records.panel_sections import Effect

# With this many cells, losing each well's mean costs less than keeping its drift.
_CELLS_TO_CENTRE_WELLS = 20


@dataclass(frozen=True)
class Link:
    """The `log_odds` of an edge against none, and its sign where it has one."""

    log_odds: float
    sign: int | None = None


class DagFit:
    """The scores of all families on `measurements`, with variables known by their position.

    `imagined_cells` chooses the BDeu prior for discrete data, in place of the uniform one.
    """

    def __init__(self, measurements: Measurements, panel: Panel, imagined_cells: float = 0.0) -> None:
        self._panel, self._variables = panel, measurements.variables
        read = np.isfinite(measurements.rows())
        self.unread = read.sum(axis=0) <= len(read) / 2
        wells = [kept for well in measurements.wells if len((kept := _complete(well, self.unread)).values)]
        complete = measurements.with_wells(wells)
        self.rows_dropped = len(read) - sum(len(well.values) for well in wells)

        inhibited, knocked = self._touched(wells, "activity"), self._touched(wells, "abundance")
        explained = ~self._touched(wells, "abundance", "mechanism")
        self._perturbed = np.asarray((inhibited | knocked).any(axis=0))
        self.allowed = np.outer(explained.any(axis=0) & ~self.unread, ~inhibited.all(axis=0) & ~self.unread)
        np.fill_diagonal(self.allowed, False)
        for source, target in panel.prior.forbidden:
            self.allowed[self._variables.index(target), self._variables.index(source)] = False

        sizes = [len(well.values) for well in wells]
        pinned, counted = inhibited.repeat(sizes, axis=0), explained.repeat(sizes, axis=0).T
        twice = np.flatnonzero(inhibited.any(axis=0))
        reading = np.arange(len(self._variables))
        reading[twice] = len(reading) + np.arange(len(twice))
        sparsity = math.log(len(self._variables))
        # With many cells any misfit, such as an inhibitor's leak, would become an edge.
        against_misfit = sum(sizes) * panel.effect_floor**2 / 8
        if measurements.states is None:
            rows, df = _centred(complete)
            table = np.hstack([np.where(pinned, 0.0, rows), rows[:, twice]])
            charge = max((math.log(max(1.0, df.sum())) + sparsity) / 2 + 1, against_misfit)
            self._families = Families.gaussian(table, reading, counted * df, charge)
        else:
            rows = complete.rows()
            seen = np.where(pinned, -1 - self._raised(wells).repeat(sizes, axis=0), rows)
            table = np.hstack([seen, rows[:, twice]])
            weights = counted * complete.row_weights()
            charge = max(sparsity, against_misfit)
            self._families = Families.discrete(table, reading, weights, charge, imagined_cells)

    def pattern(self) -> Pattern:
        """The best graph. A perturbation at either end of an edge, or a ban on its reverse, directs it."""
        arcs = [(a, b) for b, a in np.argwhere(best_dag(self._families, self.allowed)).tolist()]
        return Pattern(
            arcs, [(a, b) for a, b in arcs if self._perturbed[[a, b]].any() or not self.allowed[a, b]]
        )

    def link(self, arc: Arc, parents: list[int]) -> Link:
        """The support for `arc` beside the other `parents` of its child."""
        source, child = arc
        others = [parent for parent in parents if parent != source]
        gain = np.nan_to_num(self._score(child, [source, *others]) - self._score(child, others))
        if len(self._families.states):
            return Link(float(gain))
        return Link(float(gain), int(np.sign(self._families.slopes(child, [source, *others])[0])) or None)

    def best_parents(self, child: int, candidates: list[int]) -> list[int]:
        allowed = np.zeros_like(self.allowed)
        allowed[child, candidates] = self.allowed[child, candidates]
        return list(np.flatnonzero(best_dag(self._families, allowed, restarts=0)[child]).tolist())

    def _score(self, child: int, parents: list[int]) -> float:
        return family_score(self._families, child, np.isin(np.arange(len(self._variables)), parents))

    def _touched(self, wells: list[Well], *effects: Effect) -> Bools:
        """A table of wells by variables."""
        touched = [self._panel.targets(well.condition, *effects) for well in wells]
        table = [[name in targets for name in self._variables] for targets in touched]
        return np.array(table, dtype=bool).reshape(len(wells), len(self._variables))

    def _raised(self, wells: list[Well]) -> Ints:
        """Whether a variable is pinned by an activator, which gives it another state than an inhibitor."""
        up = {name for name, reagent in self._panel.reagents.items() if reagent.direction == "up"}
        return self._touched([Well("", w.condition & up, w.values) for w in wells], "activity").astype(int)


def _complete(well: Well, unread: Bools) -> Well:
    """The rows that have every reading but the `unread`, which become zero."""
    values = np.where(unread, 0.0, well.values)
    kept = np.isfinite(values).all(axis=1)
    weights = None if well.weights is None else well.weights[kept]
    return replace(well, values=values[kept], weights=weights)


def _centred(measurements: Measurements) -> tuple[Floats, Floats]:
    """Each row less the mean of its well or of its replicates, and the degrees of freedom that it keeps."""
    rows, wells = measurements.rows(), measurements.wells
    by_well = len(rows) >= _CELLS_TO_CENTRE_WELLS * len(wells)
    alike: defaultdict[object, list[int]] = defaultdict(list)
    start = 0
    for well in wells:
        alike[well if by_well else (well.condition, well.group)] += range(
            start, start := start + len(well.values)
        )
    df = np.empty(len(rows))
    for members in alike.values():
        varies = np.ptp(rows[members], axis=0) > 0
        rows[members] = (rows[members] - rows[members].mean(axis=0)) * varies
        df[members] = 1 - 1 / len(members)
    return rows, df
