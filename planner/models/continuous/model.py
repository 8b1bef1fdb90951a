"""Observations, reagents and priors, put together as the layers of a likelihood."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.models.continuous.interventions import Exposure, Shelf
from planner.models.continuous.knots import Knots
from planner.models.continuous.likelihood import Layer, Local
from planner.models.continuous.observation import Observations, observe
from planner.models.continuous.parameters import LARGE, Layout
from planner.models.continuous.priors import PRIORS
from planner.quality.reagents import inert_reagents
from planner.quality.responses import reagent_responses
from planner.quality.summary import rescaled
from planner.records.condition import Condition
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.search.links import Links

Stage = Literal["growing", "surveying", "final"]
"""Early in a search the cells count for less and loading is held, so that the reagents orient the edges."""

_CELLS_PER_NODE_WHILE_GROWING = 20
_DECIMALS = 6
_UNLOGGED = 1e-3
_SHARE_WHILE_SURVEYING = 0.4
_ENOUGH_FOR_DEPARTURES = 2500


@dataclass(frozen=True)
class Variation:
    """How much things of one kind differ from one another, as estimated from the data.

    `misfit` is the variance of a set's correlations about the model's, and `overcount` the number of
    conditions that count as one; a time course is `tempered` once that was estimated.
    `artefacts` are [pattern, variable]: ways in which many readings of one well go wrong together.
    """

    own_spreads: dict[str, float] = field(default_factory=dict)
    departures: list[float] = field(default_factory=lambda: list(PRIORS.departures))
    misfit: float = 0.0
    overcount: float = 1.0
    tempered: bool = False
    artefacts: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Model:
    """`cells_per_well` is for wells still to be run; `most_cells` is what all cells together count for."""

    data: Observations
    shelf: Shelf
    links: Links
    cells_per_well: float
    most_cells: float
    stage: Stage = "growing"
    variation: Variation = field(default_factory=Variation)

    @classmethod
    def of(cls, measurements: Measurements, panel: Panel) -> Model:
        data, nodes = (
            _rounded(observe(measurements, panel.transform)),
            measurements.variables + panel.unmeasured,
        )
        inert = inert_reagents(reagent_responses(measurements, panel), rescaled(measurements, panel), panel)
        blocks = {origin.block for origin in data.origins}
        shelf = Shelf.of(
            panel, nodes, [name for finding in inert for name in finding.reagents], blocks, set(data.times)
        )
        data = _with_shared_starts(data, shelf)
        cells = (panel.assay and panel.assay.cells_per_well) or float(np.median(1 / data.per_cell))
        most_cells = (PRIORS.resolution / panel.effect_floor) ** 2
        return cls(data, shelf, Links(len(nodes), len(shelf.compounds), len(shelf.blocks)), cells, most_cells)

    @property
    def shows_departures(self) -> bool:
        """Whether the cells are enough to show how each condition departs from the network."""
        enough = min(self.most_cells, _ENOUGH_FOR_DEPARTURES)
        return bool(self.data.among_cells.freedom.sum() > enough and self.links.nodes <= LARGE)

    @property
    def has_spare_conditions(self) -> bool:
        """Whether there are far more conditions than reagents, so that the means can show a misfit."""
        conditions = {(origin.condition, origin.time) for origin in self.data.origins}
        return bool(len(conditions) > 2 * (self.exposure.compounds.any(axis=0).sum() + 1))

    @property
    def has_spare_combinations(self) -> bool:
        """The same for combinations alone, which show whether the equations combine compounds rightly."""
        combinations = {origin.condition for origin in self.data.origins if len(origin.condition) > 1}
        return bool(len(combinations) > 2 * self.exposure.compounds.any(axis=0).sum())

    @property
    def tested(self) -> bool:
        """Whether the data could show the equations to be wrong."""
        return self.data.has_cells or self.has_spare_conditions

    @cached_property
    def layout(self) -> Layout:
        # Left free while edges are missing, each of these would explain away what the edges should.
        pinned = ["well_loading", "loading_response", "size_response", "fading"]
        if self.data.has_cells:
            pinned += ["toxicity"]
        if self.links.nodes > LARGE:
            pinned += ["sending", "receiving", "saturation"]
        elif not self.has_spare_conditions and np.median(self.data.wells) > 1:
            pinned += ["discrepancy"]
        pinned = pinned if self.stage == "growing" else []
        return Layout(self.data, self.shelf, self.links, self.variation.own_spreads, pinned)

    @cached_property
    def exposure(self) -> Exposure:
        return self.shelf.exposure(*self._wells)

    @cached_property
    def knots(self) -> Knots | None:
        """None unless wells were read at several times."""
        return Knots.of(self.shelf, *self._wells) if self.shelf.times else None

    @property
    def _wells(self) -> tuple[list[Condition], list[str], list[float]]:
        origins = self.data.origins
        return [own.condition for own in origins], [own.block for own in origins], self.data.times

    @cached_property
    def logs(self) -> Floats:
        """For the kinetics. While edges are missing, errors are too large to be straight as amounts."""
        return np.maximum(self.data.logs(self.links.nodes) * (self.stage != "growing"), _UNLOGGED)

    def first_anchors(self) -> Floats:
        """The readings as levels, in each set or at each knot, without loads; at a knot, as the aims too."""
        levels = np.pad(self.data.means, ((0, 0), (0, self.links.nodes - len(self.data.variables))))
        if not self.knots:
            return np.stack([levels, 0 * levels])
        levels = self.knots.totals(levels) / np.maximum(self.knots.totals(np.ones((len(levels), 1))), 1)
        return np.stack([levels, 0 * levels, levels])

    @property
    def least_noise(self) -> Floats:
        return self.data.tied * (PRIORS.tied_noise * self.data.spreads) ** 2

    @cached_property
    def artefacts(self) -> Floats | None:
        patterns = np.array(self.variation.artefacts)
        return patterns.T @ patterns if len(patterns) else None

    @cached_property
    def layers(self) -> list[Layer]:
        """The sets' means, then the scatter among wells and among cells, where there is any."""
        data, ones = self.data, np.ones(len(self.data.wells))
        floor, worth = data.floor_noise_at(data.means).round(_DECIMALS), ones / self.variation.overcount
        shares, least = (data.per_cell / data.wells, 1 / data.wells), (self.least_noise, self.artefacts)
        layers = [Layer(slice(None), worth, None, *shares, data.seen, floor, *least)]
        sets, freedom, covariance = data.among_wells
        if len(sets):
            shares = data.per_cell[sets], ones[sets]
            layers.append(Layer(sets, freedom, covariance, *shares, data.seen[sets], floor[sets], *least))
        sets, freedom, covariance = data.among_cells
        if len(sets):
            layers.append(self.cell_layer(sets, freedom, covariance, data.seen[sets], floor[sets]))
        return layers

    def cell_layer(
        self, sets: Ints | slice, freedom: Floats, covariance: Floats, seen: Bools, floor: Floats
    ) -> Layer:
        counted = self.most_cells
        if self.stage == "growing":
            counted = min(counted, _CELLS_PER_NODE_WHILE_GROWING * min(self.links.nodes, 30))
        elif self.stage == "surveying" and self.shows_departures:
            counted = _SHARE_WHILE_SURVEYING * min(counted, _ENOUGH_FOR_DEPARTURES)
        freedom, ones = (
            freedom * min(1.0, counted / self.data.among_cells.freedom.sum()),
            np.ones(len(freedom)),
        )
        return Layer(sets, 1 / (1 / freedom + self.variation.misfit), covariance, ones, 0 * ones, seen, floor)

    def no_departures(self, chosen: Ints) -> Local:
        """Zeros for each set that has cells in the final stage, and no rows otherwise."""
        measured, size = len(self.data.variables), self.links.nodes
        rows, targets = np.divmod(self.links.between_nodes(chosen), size)
        edges, hidden = rows < size, rows >= self.links.sources
        spreads = np.array(self.variation.departures).repeat(
            [measured, measured, size, int(np.sum(edges | hidden))]
        )
        sets = len(self.data.among_cells.sets) if self.stage == "final" else 0
        ends = (rows[edges], targets[edges]), (rows[hidden] - self.links.sources, targets[hidden])
        return Local(np.zeros((sets, len(spreads))), spreads, *ends)

    def offsets(self, kinds: dict[str, Floats]) -> Floats:
        """[set, variable]: the reading of a node at level 0."""
        size = len(self.data.variables)
        shifts = (levels @ kinds[kind].reshape(-1, size) for kind, levels in self.layout.groups.items())
        return np.asarray(sum(shifts, kinds["baseline"]))


def _rounded(data: Observations) -> Observations:
    """A search can turn on the last bit of a reading, which depends on the file format that it came in."""
    wells, cells = (
        own._replace(covariance=own.covariance.round(_DECIMALS))
        for own in (data.among_wells, data.among_cells)
    )
    means, spreads = data.means.round(_DECIMALS), data.spreads.round(_DECIMALS)
    return replace(data, means=means, spreads=spreads, among_wells=wells, among_cells=cells)


def _with_shared_starts(data: Observations, shelf: Shelf) -> Observations:
    """A ligand comes after time 0, so its course starts from what wells without it read then."""
    ligands = {name for name, (compound, _) in shelf.doses.items() if compound in shelf.ligands}
    starts = defaultdict(list)
    for row, own in enumerate(data.origins):
        if own.time == 0:
            starts[own.condition, own.block].append(row)
    copies = [
        (row, data.origins[row]._replace(condition=condition))
        for condition, block in dict.fromkeys((own.condition, own.block) for own in data.origins)
        if (condition, block) not in starts
        for row in starts.get((condition - ligands, block), [])[:1]
    ]
    rows = [*range(len(data.origins)), *(row for row, _ in copies)]
    return replace(
        data,
        origins=[*data.origins, *(origin for _, origin in copies)],
        means=data.means[rows],
        seen=data.seen[rows],
        wells=data.wells[rows],
        per_cell=data.per_cell[rows],
    )
