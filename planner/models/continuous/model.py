"""Observations with the model's priors: the log posterior of any parameters, and its derivatives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from planner.arrays import Bools, Floats, Ints
from planner.models.continuous.information import Absorption, Sensitivity
from planner.models.continuous.interventions import Exposure, Shelf
from planner.models.continuous.likelihood import Layer, Likelihood, Local
from planner.models.continuous.observation import Observations, observe
from planner.models.continuous.parameters import Layout
from planner.models.continuous.priors import PRIORS
from planner.models.continuous.structural import Tangent
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.search.links import Links

GROWCELLS = 20
COARSE = 1000
SHARP = 2500


@dataclass(frozen=True)
class Variation:
    """How much things of one kind differ from one another, as estimated from the data."""

    most_cells: float = PRIORS.most_cells
    departures: Sequence[float] = PRIORS.departures
    own_spreads: dict[str, float] = field(default_factory=dict)
    overcount: float = 1.0
    coarse: bool = True
    growing: bool = True


@dataclass(frozen=True, eq=False)
class Model:
    data: Observations
    shelf: Shelf
    links: Links
    cells_per_well: float
    """In wells that are still to be run."""
    variation: Variation

    @classmethod
    def of(cls, measurements: Measurements, panel: Panel, variation: Variation | None = None) -> Model:
        data, nodes = observe(measurements, panel.transform), measurements.variables + panel.unmeasured
        shelf = Shelf.of(panel, nodes)
        cells = (panel.assay and panel.assay.cells_per_well) or float(np.median(1 / data.per_cell))
        return cls(data, shelf, Links(len(nodes), len(shelf.compounds)), cells, variation or Variation())

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.data, self.shelf, self.links, self.variation.own_spreads, self.variation.growing)

    @cached_property
    def exposure(self) -> Exposure:
        return self.shelf.exposure([origin.condition for origin in self.data.origins])

    @cached_property
    def layers(self) -> list[Layer]:
        """The sets' means, then the scatter among wells and among cells, where there is any."""
        data, ones = self.data, np.ones(len(self.data.wells))
        floor = data.floor_noise_at(data.means)
        layers = [
            Layer(
                slice(None),
                ones / self.variation.overcount,
                None,
                data.per_cell / data.wells,
                1 / data.wells,
                data.seen,
                floor,
            )
        ]
        sets, freedom, covariance = data.among_wells
        if len(sets):
            layers.append(
                Layer(
                    sets, freedom, covariance, data.per_cell[sets], ones[sets], data.seen[sets], floor[sets]
                )
            )
        sets, freedom, covariance = data.among_cells
        if len(sets):
            layers.append(self.cell_layer(sets, freedom, covariance, data.seen[sets], floor[sets]))
        return layers

    def cell_layer(
        self, sets: Ints | slice, freedom: Floats, covariance: Floats, seen: Bools, floor: Floats
    ) -> Layer:
        ones = np.ones(len(freedom))
        share = min(
            1.0,
            (
                GROWCELLS * self.links.nodes
                if self.variation.growing
                else COARSE
                if self.variation.coarse and self.data.among_cells.freedom.sum() > SHARP
                else SHARP
            )
            / self.data.among_cells.freedom.sum(),
        )
        return Layer(
            sets,
            1 / (1 / (share * freedom) + 1 / self.variation.most_cells),
            covariance,
            ones,
            0 * ones,
            seen,
            floor,
        )

    def no_departures(self, chosen: Ints) -> Local:
        """For the sets that have cells, or for none if all the cells together are too few to show any."""
        measured, size, freedom = len(self.data.variables), self.links.nodes, self.data.among_cells.freedom
        rows, targets = np.divmod(chosen, size)
        edges, hidden = rows < size, rows >= self.links.sources
        spreads = np.repeat(self.variation.departures, [measured, measured, size, np.sum(edges | hidden)])
        departures = np.zeros((0 if self.variation.coarse else len(freedom), len(spreads)))
        return Local(
            departures,
            spreads,
            (rows[edges], targets[edges]),
            (rows[hidden] - self.links.sources, targets[hidden]),
        )

    def offsets(self, kinds: dict[str, Floats]) -> Floats:
        """[set, variable]: the reading of a node at level 0."""
        size = len(self.data.variables)
        shifts = (levels @ kinds[kind].reshape(-1, size) for kind, levels in self.layout.groups.items())
        return np.asarray(sum(shifts, kinds["baseline"]))


class Point:
    """The log posterior at `vector` and `departures`, with the equations straightened at `levels`.

    Raises LinAlgError where a loop does not settle or the noise is impossible.
    """

    def __init__(
        self, model: Model, chosen: Ints, vector: Floats, departures: Floats, levels: Floats
    ) -> None:
        self.model, self.chosen, self.vector, layout = model, chosen, vector, model.layout
        self.local = model.no_departures(chosen)._replace(departures=departures)
        values = layout.unpack(vector, chosen)
        self.tangent = Tangent(values, model.shelf, model.exposure, levels)
        if not self.tangent.stable:
            raise np.linalg.LinAlgError("a loop does not settle")
        means = model.data.means - model.offsets(values.kinds)
        self.likelihood = Likelihood(
            self.tangent, model.layers, means, self.local if departures.size else None
        )
        shared, own = vector[: layout.size] - layout.centre, vector[layout.size :]
        self._restoring = np.concatenate(
            [
                layout.precision @ shared,
                own / layout.link_spreads[chosen] ** 2,
                (departures / self.local.spreads**2).ravel(),
            ]
        )
        self.value = (
            self.likelihood.value
            - float(np.concatenate([shared, own, departures.ravel()]) @ self._restoring) / 2
        )
        if not np.isfinite(self.value):
            raise np.linalg.LinAlgError("the likelihood has no value")

    @property
    def link_gradient(self) -> Floats:
        """Of the likelihood, by every possible link."""
        return self._gradients[1]

    @cached_property
    def gradient(self) -> Floats:
        """By `vector`, then by the departures."""
        shared, links, departures = self._gradients
        return np.asarray(np.concatenate([shared, links[self.chosen], departures]) - self._restoring)

    @cached_property
    def _gradients(self) -> tuple[Floats, Floats, Floats]:
        by, by_slopes, by_hidden, by_departures = self.likelihood.gradient(self.model.shelf)
        surprise = self.likelihood.surprise * self.model.layers[0].freedom[:, None]
        by["baseline"] = surprise.sum(axis=0)
        for kind, levels in self.model.layout.groups.items():
            by[kind] = (levels.T @ surprise).ravel()
        return (
            np.concatenate(list(by.values())),
            np.vstack([by_slopes, by_hidden]).ravel(),
            by_departures.ravel(),
        )

    def curvature(self, links: Ints) -> Curvature:
        """The information and the prior's precision, for the layout's parameters and `links`."""
        layout = self.model.layout
        sensitivity = Sensitivity(self.tangent, layout, self.model.shelf, links)
        total = sensitivity.information(self.likelihood.spreads)
        diagonal = np.einsum("ii->i", total)
        # The information is summed in single precision.
        diagonal *= 1 + 2e-6
        diagonal[layout.size :] += layout.link_spreads[links] ** -2.0
        total[: layout.size, : layout.size] += layout.precision
        return Curvature(total, sensitivity.absorption)


@dataclass(frozen=True, eq=False)
class Curvature:
    """`matrix` is for the parameters, with each set's departures integrated out."""

    matrix: Floats
    absorption: Absorption | None

    @cached_property
    def root(self) -> Floats:
        return np.asarray(cho_factor(self.matrix, lower=True, check_finite=False)[0])

    def divide(self, right: Floats) -> Floats:
        return np.asarray(cho_solve((self.root, True), right, check_finite=False))

    @cached_property
    def covariance(self) -> Floats:
        return self.divide(np.eye(len(self.matrix)))

    def log_volume(self) -> float:
        local = (
            np.log(np.einsum("cii->ci", np.linalg.cholesky(self.absorption.covariance))).sum()
            if self.absorption
            else 0.0
        )
        return float(local - np.log(np.diag(self.root)).sum())

    def reduced(self, gradient: Floats) -> Floats:
        """The gradient by the parameters, once the departures have followed theirs."""
        shared, local = gradient[: len(self.matrix)].copy(), gradient[len(self.matrix) :]
        if self.absorption:
            shared[self.absorption.columns] -= local.astype(np.float32) @ self.absorption.following.reshape(
                len(local), -1
            )
        return shared

    def newton_step(self, gradient: Floats) -> Floats:
        step = self.divide(self.reduced(gradient))
        if not self.absorption:
            return step
        columns, covariance, following = self.absorption
        alone = (covariance @ gradient[len(step) :].reshape(len(covariance), -1, 1))[:, :, 0]
        return np.concatenate([step, (alone - following @ step[columns].astype(np.float32)).ravel()])
