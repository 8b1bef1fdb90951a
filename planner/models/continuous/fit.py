"""A fitted continuous model, as verdicts, plans and predictions use it."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from planner.arrays import Bools, Floats, Ints
from planner.models.continuous.adding import added_up, blended
from planner.models.continuous.discrimination import JointDiscrimination
from planner.models.continuous.inference import Optimum
from planner.models.continuous.model import Model, Variation
from planner.models.continuous.observation import Observations
from planner.models.continuous.point import Point
from planner.models.continuous.priors import PRIORS
from planner.models.continuous.prospect import Prospect
from planner.models.continuous.scoring import Expansion, Scored
from planner.models.continuous.screening import link_information
from planner.records.condition import CONTROL, Condition
from planner.records.measurements import Measurements
from planner.records.network import Draws
from planner.records.packing import packed, unpacked
from planner.records.panel import Panel
from planner.search.score import EVERY_BLOCK, Diagnosis, Doubts, Effects, Structure
from planner.stats.transform import rescale

_CLEAR_SIGN = 1.645
_USUAL_DEPARTURE = 1.5
_FLOOR_DOUBT = 0.5
_VISIBLE_DELAY, _MEASURED_DELAY = 0.5, 0.6


class ContinuousFit:
    """`weighed` are the links that are weighed jointly: those held, and those that rivals would add."""

    def __init__(self, scored: Scored, weighed: Ints) -> None:
        self.scored, self.weighed, self.point = scored, weighed, scored.optimum.point
        self.links, self.blocks = self.point.model.links, self.point.model.shelf.blocks
        self.structure = self.links.structure(scored.held)

    def stored(self) -> Any:
        point, optimum = self.point, self.scored.optimum
        arrays = (point.vector, point.local.departures, point.anchors, self.weighed)
        return {
            "stage": point.model.stage,
            "variation": asdict(point.model.variation),
            "outcome": [optimum.evidence, bool(optimum.converged), optimum.rounds],
            "arrays": list(map(packed, arrays)),
        }

    @classmethod
    def restored(
        cls, measurements: Measurements, panel: Panel, structure: Structure, stored: Any
    ) -> ContinuousFit:
        model = replace(
            Model.of(measurements, panel), stage=stored["stage"], variation=Variation(**stored["variation"])
        )
        chosen = np.array(sorted(model.links.of(structure)), dtype=int)
        vector, departures, anchors, weighed = map(unpacked, stored["arrays"])
        point = Point(model, chosen, vector, departures, anchors)
        return cls(Scored(Optimum(point, point.curvature(chosen), *stored["outcome"])), weighed)

    def nearby(self, structure: Structure) -> ContinuousFit:
        fit = self._expansion.changed(self.links.of(structure) ^ self.scored.held)
        return ContinuousFit(fit, fit.optimum.point.chosen) if fit else self

    def effects(self, block: int | None = None) -> Effects:
        point, quadratic, size = self.point, self._expansion.quadratic, self.links.nodes
        precisions = link_information(point.likelihood) + point.model.layout.link_spreads**-2.0
        slopes = point.link_gradient / precisions
        precisions[quadratic.links] = np.abs(np.diag(quadratic.swept))
        slopes[quadratic.links] = quadratic.pulls / precisions[quadratic.links]
        first = point.model.layout.size
        slopes[point.chosen], precisions[point.chosen] = (
            point.vector[first:],
            1 / np.diag(self._covariance)[first:],
        )
        table, error_table = slopes, precisions**-0.5
        slopes, errors = (self.links.tables(own)[0][:size] for own in (table, error_table))
        for a, b in (pair for pair in self.structure.differing() if pair[0] < size):
            sizes, covariance = self.slopes_by_block(a, b)
            own = int(np.abs(sizes).argmax()) if block is None else block
            if covariance[own, own]:
                slopes[a, b], errors[a, b] = sizes[own], np.sqrt(covariance[own, own])
            else:
                slopes[a, b], errors[a, b] = (x[self.links.number(own, a, b)] for x in (table, error_table))
        signs = np.sign(slopes) * (np.abs(slopes) > _CLEAR_SIGN * errors)
        return Effects(slopes * self._to_control_units, errors * self._to_control_units, signs)

    def slopes_by_block(self, source: int, node: int) -> tuple[Floats, Floats]:
        """Their estimates, which are 0 in a block that lacks the link, and their covariance."""
        blocks, rows, targets = self.links.cells(self.point.chosen)
        own = np.flatnonzero((rows == source) & (targets == node))
        sums = (blocks[own] == np.arange(self.links.blocks)[:, None]) | (blocks[own] == EVERY_BLOCK)
        own += self.point.model.layout.size
        return sums @ self.point.vector[own], sums @ self._covariance[np.ix_(own, own)] @ sums.T

    def estimates(self, kind: str) -> tuple[Floats, Floats]:
        """The parameters of one kind, and their covariance."""
        own = self.point.model.layout.slices[kind]
        return self.point.vector[own], self._covariance[own, own]

    def diagnosis(self) -> Diagnosis:
        model, spread, levels = self.point.model, self.point.likelihood.spreads[0], self.point.tangent.levels
        unseen = (0, len(levels.T) - len(model.data.variables))
        noise = sum(own.own_noise.mean(axis=0) for own in self.point.likelihood.spreads)
        variances = levels.var(axis=0) + noise + np.pad(spread.own_reading.mean(axis=0), unseen)
        discrepancy = spread.driving["discrepancy"]
        misfit = spread.share_of(discrepancy)
        if model.data.has_cells:
            # The third departure is that of each node's own noise.
            among_cells = 1 - (_USUAL_DEPARTURE * PRIORS.departures[2] / model.variation.departures[2]) ** 2
            misfit = max(float(np.mean(discrepancy / variances)), among_cells)
        ranges = np.pad(np.maximum(model.data.spreads / self._control_spreads, 1), unseen, constant_values=1)
        actions = (model.shelf.activity, model.shelf.abundance)
        aims = [
            aim for own in actions for aim in zip(own.compounds.tolist(), own.targets.tolist(), strict=True)
        ]
        bypassed = frozenset(
            (target, node)
            for compound, node in self.structure.direct
            for aimed, target in aims
            if aimed == compound
        )
        unexplained = spread.errors.mean(axis=0) / variances
        return Diagnosis(unexplained, misfit, model.tested, ranges, bypassed, self._lagging())

    def _lagging(self) -> Bools | None:
        """A delay counts if the data fix it, and even at its shortest it shows at the first reading."""
        shelf = self.point.model.shelf
        if not shelf.times:
            return None
        logs, covariance = self.estimates("delay")
        errors = np.sqrt(np.diag(covariance))
        shortest, first = shelf.pace * np.exp(logs - _CLEAR_SIGN * errors), min(filter(None, shelf.times))
        return np.asarray((errors < _MEASURED_DELAY * PRIORS.delay.own) & (shortest > _VISIBLE_DELAY * first))

    def discrimination(self, doubts: Doubts) -> JointDiscrimination:
        units = self._to_control_units[doubts.sources, doubts.targets]
        return JointDiscrimination(self._expansion, doubts._replace(squares=doubts.squares / units**2))

    def draw(
        self,
        conditions: Sequence[Condition],
        times: Sequence[float],
        block: str | None,
        draws: int,
        rng: np.random.Generator,
    ) -> Draws:
        root = self.scored.optimum.curvature.root
        return self._on_scales(*Prospect(self.point, conditions, block, times).draw(root, draws, rng))

    def hedged(self, draws: Draws, conditions: Sequence[Condition], block: str) -> Draws:
        model = self.point.model
        # Adding up knows only the times that were read, and would put kinks in a course.
        if model.knots or (model.has_spare_combinations and self.diagnosis().fits):
            return draws
        data, shape = self.point.model.data, draws.levels.shape
        wells = rescale(draws.readings.reshape(-1, shape[2]), data.scales).reshape(shape)
        levels, wells = ((own - data.centres) / data.units for own in (draws.levels, wells))
        return self._on_scales(*blended(levels, wells, *added_up(self.point, conditions, block)))

    def _on_scales(self, levels: Floats, wells: Floats) -> Draws:
        data = self.point.model.data
        floors = _floors(data, len(wells))
        levels, wells = np.maximum(levels, floors), np.maximum(wells, floors)
        readings = data.readings(wells.reshape(-1, len(data.variables))).reshape(wells.shape)
        return Draws(levels * data.units + data.centres, readings)

    @cached_property
    def _expansion(self) -> Expansion:
        return self.scored.expand(self.weighed)

    @cached_property
    def _covariance(self) -> Floats:
        return self.scored.optimum.curvature.covariance

    @cached_property
    def _to_control_units(self) -> Floats:
        """NaN for an unmeasured node, which has no spread to compare with."""
        spreads = np.full(self.links.nodes, np.nan)
        spreads[: len(self._control_spreads)] = self._control_spreads
        return np.asarray(spreads[:, None] / spreads)

    @cached_property
    def _control_spreads(self) -> Floats:
        return np.asarray(Prospect(self.point, [CONTROL]).row_spreads()[0])


def _floors(data: Observations, draws: int) -> Floats:
    """[draw, 1, variable]: where a logged reading meets its background, which is known only roughly."""
    seen, doubt = np.where(data.seen, data.means, np.nan), _FLOOR_DOUBT / data.units
    lowest, highest = np.nanmin(seen, axis=0), np.nanmax(seen, axis=0)
    floors = np.minimum(lowest - doubt, highest - PRIORS.widest_range / data.units)
    floors[[scale.name == "none" for scale in data.scales]] = -np.inf
    return np.asarray(floors + doubt * ndtri((np.arange(draws) + 0.5) / draws)[:, None, None])
