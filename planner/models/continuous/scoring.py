"""A structure fitted to continuous readings, as the guided search sees it."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from planner.arrays import Floats, Ints
from planner.models.continuous.inference import Optimum, optimise
from planner.models.continuous.model import Model
from planner.models.continuous.screening import link_information
from planner.models.continuous.variation import reestimated
from planner.search.quadratic import Change, Quadratic

_FIRST_ROUNDS = 25
_ROUNDS = 10
SHARPFROM = 2500
_LIFT_FREEDOM = 0.06


class Expansion(NamedTuple):
    """A quadratic, with how the fitted parameters follow its toggles: [parameter, link]."""

    quadratic: Quadratic
    following: Floats

    def displacement(self, change: Collection[int]) -> tuple[Floats, Floats]:
        """Of the fitted parameters, and of each link that is not held."""
        quadratic, places = self.quadratic, self.quadratic.places(change)
        forces = np.linalg.solve(quadratic.swept[np.ix_(places, places)], quadratic.pulls[places])
        added = np.zeros(len(quadratic.links))
        added[places] = np.where(quadratic.held[places], 0, forces)
        return -self.following[:, places] @ forces, added


@dataclass(frozen=True, eq=False)
class Scored:
    optimum: Optimum

    @classmethod
    def first(cls, model: Model, held: Collection[int]) -> Scored:
        chosen, data = np.array(sorted(held), dtype=int), model.data
        levels = np.zeros((len(data.means), model.links.nodes))
        levels[:, : len(data.variables)] = data.means
        start = np.concatenate(
            [model.layout.centre, 0.1 * model.layout.link_spreads[chosen] / model.links.nodes]
        )
        start[model.layout.slices["discrepancy"]] += 4
        optimum = optimise(
            model, chosen, [start], model.no_departures(chosen).departures, levels, _FIRST_ROUNDS
        )
        assert optimum, "weak links always have a likelihood"
        return cls(optimum)

    @cached_property
    def held(self) -> frozenset[int]:
        return frozenset(self.optimum.point.chosen.tolist())

    @property
    def evidence(self) -> float:
        return self.optimum.evidence

    @property
    def cost(self) -> float:
        """Of one fit, roughly in multiplications."""
        point = self.optimum.point
        return float((point.model.data.means.size + 160 * point.model.links.nodes) * len(point.vector) ** 2)

    def screened(self) -> Floats:
        """A rough gain in evidence from adding each possible link."""
        point = self.optimum.point
        spreads = point.model.layout.link_spreads
        information = link_information(point.tangent, point.likelihood.spreads) + spreads**-2.0
        return np.asarray((point.link_gradient**2 / information - np.log(information * spreads**2)) / 2)

    def expand(self, links: Ints) -> Expansion:
        """`links` ascend, and include those that are held."""
        point, layout = self.optimum.point, self.optimum.point.model.layout
        held, whole = np.isin(links, point.chosen), point.curvature(links)
        curvature, size = whole.matrix, len(point.vector)
        # A lift acts only through edges. Left free, its tangent would go on acting once they were dropped.
        unseen = np.flatnonzero(point.model.shelf.abundance.targets >= len(point.model.data.variables))
        lifts = np.r_[layout.slices["lift"], layout.slices["shift"].start + unseen]
        curvature[lifts, lifts] += (_LIFT_FREEDOM * np.hypot(point.vector[lifts], 0.5)) ** -2
        fitted = np.concatenate([np.ones(layout.size, dtype=bool), held])
        factor = cho_factor(curvature[np.ix_(fitted, fitted)], lower=True, check_finite=False)
        across = np.zeros((fitted.sum(), len(links)))
        across[:, ~held] = curvature[np.ix_(fitted, ~fitted)]
        across[layout.size :, held] = -np.eye(held.sum())
        following = cho_solve(factor, across, check_finite=False)
        swept = -across.T @ following
        swept[np.ix_(~held, ~held)] += curvature[np.ix_(~fitted, ~fitted)]
        gradient = np.concatenate([np.zeros(layout.size), point.link_gradient[links], point.gradient[size:]])
        gradient[np.flatnonzero(fitted)] = point.gradient[:size]
        gradient = whole.reduced(gradient)
        pulls = gradient[layout.size :].copy()
        pulls[held] = point.vector[layout.size :]
        pulls -= gradient[fitted] @ following
        bonuses = np.log(layout.link_spreads[links]) * np.where(held, 1, -1)
        return Expansion(Quadratic(links, held, swept, pulls, bonuses), following)

    def changed(
        self, change: Change, expansion: Expansion, least: float = -math.inf, rounds: int = _ROUNDS
    ) -> Scored | None:
        """The fit with `change` toggled, starting somewhere on the way to where `expansion` puts it."""
        point, size = self.optimum.point, self.optimum.point.model.layout.size
        chosen = np.array(sorted(self.held ^ change), dtype=int)
        now, steps = np.zeros((2, point.model.links.count))
        moved, steps[expansion.quadratic.links] = expansion.displacement(change)
        now[point.chosen], steps[point.chosen] = point.vector[size:], moved[size:]
        start, step = (
            np.concatenate([point.vector[:size], now[chosen]]),
            np.concatenate([moved[:size], steps[chosen]]),
        )
        starts = [start, start + step / 2, start + step]
        departures, links = point.model.no_departures(chosen).departures, point.model.links
        first = 2 * len(point.model.data.variables) + links.nodes
        old, new = (
            own[(own < links.nodes**2) | (own >= links.sources * links.nodes)]
            for own in (point.chosen, chosen)
        )
        departures[:, :first] = point.local.departures[:, :first]
        departures[:, first:][:, np.isin(new, old)] = point.local.departures[:, first:][:, np.isin(old, new)]
        optimum = optimise(point.model, chosen, starts, departures, point.tangent.levels, rounds, least)
        return Scored(optimum) if optimum else None

    def refined(self, growing=False) -> Scored:
        """The same structure, after estimating again how much things vary. Its evidence is on a new scale."""
        point = self.optimum.point
        model = replace(point.model, variation=replace(reestimated(self.optimum), growing=growing))
        optimum = optimise(
            model, point.chosen, [point.vector], point.local.departures, point.tangent.levels, _ROUNDS
        )
        return Scored(optimum) if optimum else self

    def sharpened(self) -> Scored | None:
        point = self.optimum.point
        if point.model.data.among_cells.freedom.sum() <= SHARPFROM:
            return None
        model = replace(
            point.model, variation=replace(point.model.variation, coarse=False, most_cells=3000.0)
        )
        optimum = optimise(
            model,
            point.chosen,
            [point.vector],
            model.no_departures(point.chosen).departures,
            point.tangent.levels,
            _ROUNDS,
        )
        return Scored(optimum).refined() if optimum else None
