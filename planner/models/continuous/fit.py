"""A fitted continuous model, as verdicts, plans and predictions use it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.continuous.inference import Optimum
from planner.models.continuous.model import Model, Point, Variation
from planner.models.continuous.prospect import Prospect
from planner.models.continuous.scoring import Scored
from planner.models.continuous.screening import link_information
from planner.records.condition import CONTROL, Condition
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.search.score import Effects, Structure
from planner.search.stored import packed, unpacked

_CLEAR_SIGN = 1.645


class ContinuousFit:
    """`weighed` are the links that are weighed jointly: those held, and those that rivals would add."""

    def __init__(self, scored: Scored, weighed: Ints) -> None:
        self.scored, self.weighed, self.point = scored, weighed, scored.optimum.point
        self.links = self.point.model.links
        self.structure = self.links.structure(scored.held)

    def stored(self) -> Any:
        point, optimum = self.point, self.scored.optimum
        arrays = {
            "vector": point.vector,
            "departures": point.local.departures,
            "levels": point.tangent.levels,
            "weighed": self.weighed,
        }
        return {
            "variation": asdict(point.model.variation),
            "evidence": optimum.evidence,
            "converged": optimum.converged,
        } | {name: packed(array) for name, array in arrays.items()}

    @classmethod
    def restored(
        cls, measurements: Measurements, panel: Panel, structure: Structure, stored: Any
    ) -> ContinuousFit:
        model = Model.of(measurements, panel, Variation(**stored["variation"]))
        chosen = np.array(sorted(model.links.of(structure)), dtype=int)
        point = Point(model, chosen, *(unpacked(stored[name]) for name in ("vector", "departures", "levels")))
        optimum = Optimum(point, point.curvature(chosen), stored["evidence"], stored["converged"])
        return cls(Scored(optimum), unpacked(stored["weighed"]))

    def nearby(self, structure: Structure) -> ContinuousFit:
        fit = self.scored.changed(self.links.of(structure) ^ self.scored.held, self._expansion)
        return ContinuousFit(fit, fit.optimum.point.chosen) if fit else self

    def effects(self) -> Effects:
        point, quadratic, size = self.point, self._expansion.quadratic, self.links.nodes
        precisions = (
            link_information(point.tangent, point.likelihood.spreads) + point.model.layout.link_spreads**-2.0
        )
        slopes = point.link_gradient / precisions
        precisions[quadratic.links] = np.abs(np.diag(quadratic.swept))
        slopes[quadratic.links] = quadratic.pulls / precisions[quadratic.links]
        first = point.model.layout.size
        slopes[point.chosen], precisions[point.chosen] = (
            point.vector[first:],
            1 / np.diag(self._covariance)[first:],
        )
        slopes, errors = (self.links.tables(own)[0][:size] for own in (slopes, precisions**-0.5))
        signs = np.sign(slopes) * (np.abs(slopes) > _CLEAR_SIGN * errors)
        return Effects(slopes * self._to_control_units, errors * self._to_control_units, signs)

    def unexplained(self) -> Floats:
        spread, levels = self.point.likelihood.spreads[0], self.point.tangent.levels
        errors = (spread.driving["discrepancy"] + spread.driving["wobble"]).mean(axis=0)
        noise = np.zeros(len(errors))
        noise[: spread.root.shape[1]] = np.mean(np.sum(list(spread.reading.values()), axis=0), axis=0)
        return np.asarray(errors / (levels.var(axis=0) + noise + 1e-9))

    def divergences(self, rivals: Sequence[Structure], conditions: Sequence[Condition]) -> Floats:
        changes = [self.links.of(rival) ^ self.scored.held for rival in rivals]
        links = np.array(sorted(self.scored.held.union(*changes)), dtype=int)
        first, quadratic = self.point.model.layout.size, self._expansion.quadratic
        fitted = np.concatenate([np.arange(first), first + np.searchsorted(links, self.point.chosen)])
        steps = np.zeros((first + len(links), len(rivals)))
        for step, change in zip(steps.T, changes, strict=True):
            moved, added = self._expansion.displacement(change)
            step[first:] = added[quadratic.places(links)]
            step[fitted] = moved
        return Prospect(self.point, conditions).divergences(links, steps, fitted, self._covariance)

    def precision_gains(self, conditions: Sequence[Condition]) -> Floats:
        return np.nan_to_num(Prospect(self.point, conditions).slope_information() / self._to_control_units**2)

    def draw_readings(self, condition: Condition, draws: int, rng: np.random.Generator) -> Floats:
        mean, covariance = Prospect(self.point, [condition]).well(self._covariance)
        return self.point.model.data.readings(
            rng.multivariate_normal(mean, covariance, draws, check_valid="ignore")
        )

    @cached_property
    def _expansion(self):
        return self.scored.expand(self.weighed)

    @cached_property
    def _covariance(self) -> Floats:
        return self.scored.optimum.curvature.covariance

    @cached_property
    def _to_control_units(self) -> Floats:
        """NaN for an unmeasured node, which has no spread to compare with."""
        spreads = np.full(self.links.nodes, np.nan)
        measured = Prospect(self.point, [CONTROL]).row_spreads()[0]
        spreads[: len(measured)] = measured
        return np.asarray(spreads[:, None] / spreads)
