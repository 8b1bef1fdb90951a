"""A structure fitted to continuous readings, as the guided search sees it."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.errors import PlannerError
from planner.models.continuous.inference import Optimum, optimise
from planner.models.continuous.levels import equation_moments
from planner.models.continuous.model import Model, Stage
from planner.models.continuous.parameters import LARGE
from planner.models.continuous.point import Curvature
from planner.models.continuous.screening import link_information
from planner.models.continuous.variation import reestimated
from planner.search.equations import Moments
from planner.search.quadratic import Change, Quadratic

_ROUNDS, _ROUGH_ROUNDS = 10, 3
_FREEDOM = dict.fromkeys(
    ("cut", "sending", "receiving", "saturation", "deafness", "efficacy", "fading"), 0.05
)
_FREEDOM |= dict.fromkeys(("discrepancy", "well_noise"), 0.3)
"""How far an expansion lets these move. They act through edges, and their tangents would outlive those."""
_LIFT_FREEDOM = 0.06
_DEAREST_ROUND = 45.0


class Expansion(NamedTuple):
    """A fit to second order, with how its parameters follow each toggle: [parameter, link]."""

    at: Scored
    quadratic: Quadratic
    following: Floats

    def displacement(self, change: Collection[int]) -> tuple[Floats, Floats]:
        """Of the layout's parameters, and of every possible link."""
        quadratic, places, point = self.quadratic, self.quadratic.places(change), self.at.optimum.point
        forces = np.linalg.solve(quadratic.swept[np.ix_(places, places)], quadratic.pulls[places])
        shared, held = np.split(-self.following[:, places] @ forces, [point.model.layout.size])
        links = np.zeros(point.model.links.count)
        links[quadratic.links[places]] = forces
        links[point.chosen] = held
        return shared, links

    def starts(self, change: Change) -> list[Floats]:
        """Parameters with `change` toggled, on the way to where the expansion puts them."""
        point, model = self.at.optimum.point, self.at.optimum.point.model
        chosen, now = np.array(sorted(self.at.held ^ change), dtype=int), np.zeros(model.links.count)
        shared, now[point.chosen] = np.split(point.vector, [model.layout.size])
        moved, links = self.displacement(change)
        start, step = np.concatenate([shared, now[chosen]]), np.concatenate([moved, links[chosen]])
        return [start, start + step / 2, start + step]

    def changed(self, change: Change, least: float = -math.inf) -> Scored | None:
        """The fit with `change` toggled."""
        point, model = self.at.optimum.point, self.at.optimum.point.model
        chosen = np.array(sorted(self.at.held ^ change), dtype=int)
        departures = model.no_departures(chosen).departures
        first = 2 * len(model.data.variables) + model.links.nodes
        old, new = map(model.links.between_nodes, (point.chosen, chosen))
        departures[:, :first] = point.local.departures[:, :first]
        departures[:, first:][:, np.isin(new, old)] = point.local.departures[:, first:][:, np.isin(old, new)]
        optimum = optimise(
            model, chosen, self.starts(change), departures, point.anchors, _rounds(model), least
        )
        return Scored(optimum) if optimum else None


@dataclass(frozen=True, eq=False)
class Scored:
    optimum: Optimum

    @classmethod
    def first(cls, model: Model, held: Collection[int]) -> Scored:
        """From the prior, with weak links and all variation put down to the equations' errors."""
        chosen, layout = np.array(sorted(held), dtype=int), model.layout
        levels = (anchors := model.first_anchors())[0]
        start = np.concatenate([layout.centre, 0.1 * layout.link_spreads[chosen] / model.links.nodes])
        start[layout.slices["discrepancy"]] = -0.5
        given, shifts = model.exposure.abundance, start[layout.slices["shift"]]
        targets, read = model.shelf.abundance.targets, levels[model.knots.of_sets] if model.knots else levels
        observed = ((given * read[:, targets]).sum(axis=0) + 0.1 * shifts) / (given.sum(axis=0) + 0.1)
        shifts[:] = np.where(targets < len(model.data.variables), observed, shifts)
        optimum = optimise(
            model,
            chosen,
            [start],
            model.no_departures(chosen).departures,
            anchors,
            _rounds(model) if model.links.nodes > LARGE else 2 * _ROUGH_ROUNDS,
        )
        if optimum is None:
            raise PlannerError("The readings could not be fitted. Check them for values far out of range.")
        fit = cls(optimum)
        return fit.refined(grown=False) if model.knots and fit.dear else fit

    @cached_property
    def held(self) -> frozenset[int]:
        return frozenset(self.optimum.point.chosen.tolist())

    @property
    def evidence(self) -> float:
        return self.optimum.evidence

    @property
    def tested(self) -> bool:
        return self.optimum.point.model.tested

    @property
    def work(self) -> float:
        return self.optimum.rounds * self.round_work

    @property
    def round_work(self) -> float:
        """Roughly in milliseconds. A small time course counts for less, since it may take longer."""
        point, knots = self.optimum.point, self.optimum.point.model.knots
        sets, nodes = sum(len(layer.freedom) for layer in point.model.layers), point.model.links.nodes
        work = 7 + len(knots.courses) * (0.01 + nodes**4 / 6e6) if knots else 3 + sets * nodes**2 / 5000
        return work * (3 if point.local.departures.size else 1)

    @property
    def dear(self) -> bool:
        model = self.optimum.point.model
        return model.links.nodes > LARGE or bool(model.knots and self.round_work > _DEAREST_ROUND)

    def screened(self) -> Floats:
        """A rough gain in evidence from adding each possible link."""
        point, spreads = self.optimum.point, self.optimum.point.model.layout.link_spreads
        information = link_information(point.likelihood) + spreads**-2.0
        return np.asarray((point.link_gradient**2 / information - np.log(information * spreads**2)) / 2)

    def stiffened(self, links: Ints) -> Curvature:
        """The curvature for the layout's parameters and `links`, as far as an expansion may trust it."""
        point, model, layout = self.optimum.point, self.optimum.point.model, self.optimum.point.model.layout
        whole = point.curvature(links)
        unseen = np.flatnonzero(model.shelf.abundance.targets >= len(model.data.variables))
        lifts = np.r_[layout.slices["lift"], layout.slices["shift"].start + unseen]
        whole.matrix[lifts, lifts] += (_LIFT_FREEDOM * np.hypot(point.vector[lifts], 0.5)) ** -2
        for kind, freedom in _FREEDOM.items():
            np.einsum("ii->i", whole.matrix)[layout.slices[kind]] += freedom**-2
        return whole

    def expand(self, links: Ints) -> Expansion:
        """`links` ascend, and include those that are held."""
        point, layout = self.optimum.point, self.optimum.point.model.layout
        held, whole, size = np.isin(links, point.chosen), self.stiffened(links), len(point.vector)
        fitted = np.concatenate([np.ones(layout.size, dtype=bool), held])
        swept, following = sweep(whole.matrix, held)

        gradient = np.concatenate([np.zeros(layout.size), point.link_gradient[links], point.gradient[size:]])
        gradient[np.flatnonzero(fitted)] = point.gradient[:size]
        gradient = whole.reduced(gradient)
        pulls = gradient[layout.size :].copy()
        pulls[held] = point.vector[layout.size :]
        bonuses = np.log(layout.link_spreads[links]) * np.where(held, 1, -1)
        return Expansion(
            self, Quadratic(links, held, swept, pulls - gradient[fitted] @ following, bonuses), following
        )

    def refined(self, grown: bool = True) -> Scored:
        """After estimating again how much things vary. Its evidence is on a new scale."""
        stage = self.optimum.point.model.stage
        return self._refitted("surveying" if grown and stage == "growing" else stage)

    def moments(self) -> Moments:
        return equation_moments(self.optimum.point)

    def rewired(self, slopes: Mapping[int, float], grown: bool) -> Scored:
        point, chosen = self.optimum.point, np.array(sorted(slopes), dtype=int)
        model = replace(point.model, variation=reestimated(self.optimum))
        if grown:
            model = replace(model, stage="surveying")
        shared, own = point.vector[: model.layout.size], np.array([slopes[link] for link in chosen])
        starts = [np.concatenate([shared, share * own]) for share in (1.0, 0.5)]
        if model.knots and (change := self.held.symmetric_difference(slopes)):
            # The cheap score's slopes go with delays of its own.
            starts += self.expand(np.array(sorted(self.held | change), dtype=int)).starts(change)
        optimum = optimise(
            model, chosen, starts, model.no_departures(chosen).departures, point.anchors, _rounds(model)
        )
        return Scored(optimum) if optimum else self

    def sharpened(self) -> Scored | None:
        """With all that the cells count for, if that is more."""
        return self._refitted("final").refined() if self.optimum.point.model.shows_departures else None

    def _refitted(self, stage: Stage) -> Scored:
        point, variation = self.optimum.point, reestimated(self.optimum)
        entering = stage == "final" != point.model.stage
        model = replace(
            point.model, stage=stage, variation=replace(variation, misfit=0.0) if entering else variation
        )
        departures = model.no_departures(point.chosen).departures if entering else point.local.departures
        return self._on(model, departures)

    def on_scale_of(self, other: Scored) -> Scored:
        return self._on(other.optimum.point.model, self.optimum.point.local.departures)

    def _on(self, model: Model, departures: Floats) -> Scored:
        point = self.optimum.point
        optimum = optimise(model, point.chosen, [point.vector], departures, point.anchors, _rounds(model))
        return Scored(optimum) if optimum else self


def sweep(matrix: Floats, held: Bools) -> tuple[Floats, Floats]:
    """`Quadratic.swept` and `Expansion.following`, from a curvature whose last rows are those of links."""
    others = len(matrix) - len(held)
    fitted = np.concatenate([np.ones(others, dtype=bool), held])
    across = np.zeros((fitted.sum(), len(held)))
    across[:, ~held], across[others:, held] = matrix[np.ix_(fitted, ~fitted)], -np.eye(held.sum())
    following = Curvature(matrix[np.ix_(fitted, fitted)]).divide(across)
    swept = -across.T @ following
    swept[np.ix_(~held, ~held)] += matrix[np.ix_(~fitted, ~fitted)]
    return swept, following


def _rounds(model: Model) -> int:
    """A growing structure soon changes again, and a large one is too dear to polish."""
    if model.links.nodes > LARGE and model.knots:
        return _ROUGH_ROUNDS
    if model.links.nodes > LARGE:
        return 1 if model.stage == "growing" else 2
    return _ROUGH_ROUNDS if model.stage == "growing" else _ROUNDS
