"""The lab that runs a guide library: lanes, cells that a guide misses, and doublets."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from zlib import crc32

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from planner.arrays import Floats
from planner.errors import InputError
from planner.oracles.actions import Actions, draw_actions
from planner.oracles.lab import cells_per_well, combined, results_table
from planner.oracles.options import Range, checked, checked_range
from planner.oracles.screen.cells import Cells, draw_loadings
from planner.oracles.screen.regulation import Regulation
from planner.oracles.screen.sequencing import Sequencer
from planner.oracles.truth import Truth
from planner.records.batch import Batch
from planner.records.condition import Condition
from planner.records.panel import Panel

_GENE_STREAM, _GUIDE_STREAM, _WELL_STREAM, _LANE_STREAM, _DAY_STREAM = 113, 114, 115, 116, 117


@dataclass(frozen=True)
class ScreenLab:
    """Every well has a seed of its own, so results do not depend on `workers`."""

    biology: Cells
    sequencer: Sequencer
    variables: tuple[str, ...]
    actions: Mapping[str, Actions]
    cells: int
    seed: int
    missed: float
    doublets: float
    lane_cells: int
    lane_sd: float
    batch_sd: float
    workers: int

    def run(self, batch: Batch) -> pd.DataFrame:
        """Wells are dealt in turn to as few lanes as hold their cells."""
        lanes = np.arange(len(batch)) % ceil(len(batch) * self.cells / self.lane_cells)
        wells = Parallel(self.workers)(
            delayed(self._sequence)(batch, place, lane) for place, lane in enumerate(lanes.tolist())
        )
        table = results_table(batch, [counts for counts, _ in wells], self.variables)
        names = np.array([f"lane{batch.number}-{lane + 1}" for lane in lanes], dtype=object)
        table.insert(1, "lane", names.repeat(self.cells))
        table.insert(2, "library", np.concatenate([library for _, library in wells]))
        return table

    def _sequence(self, batch: Batch, place: int, lane: int) -> tuple[np.ndarray, np.ndarray]:
        rng, well = np.random.default_rng([self.seed, _WELL_STREAM, batch.number, place]), batch.wells[place]
        doubled = np.flatnonzero(rng.random(self.cells) < self.doublets)
        strangers = [batch.wells[other].condition for other in rng.integers(len(batch), size=len(doubled))]
        cells = [self._working(guides, rng) for guides in [well.condition] * self.cells + strangers]
        transcripts = self.biology.transcripts(cells, rng)[:, : len(self.variables)]
        counts = self.sequencer.counts(transcripts * self._capture(batch.number, well.block, lane), rng)
        counts[doubled] += counts[self.cells :]
        genes = counts[: self.cells, :-1]
        return genes.astype(np.min_scalar_type(genes.max())), counts[: self.cells].sum(axis=1)

    def _working(self, guides: Condition, rng: np.random.Generator) -> Actions:
        return combined(self.actions, frozenset(g for g in sorted(guides) if rng.random() >= self.missed))

    def _capture(self, batch: int, block: str, lane: int) -> Floats:
        day = np.random.default_rng([self.seed, _DAY_STREAM, batch, crc32(block.encode())])
        own = np.random.default_rng([self.seed, _LANE_STREAM, batch, lane])
        size = len(self.variables)
        return np.asarray(day.lognormal(0, self.batch_sd, size) * own.lognormal(0, self.lane_sd, size))


def screen_lab(
    truth: Truth,
    panel: Panel,
    seed: int = 0,
    *,
    strength: Range = (0.5, 1.2),
    saturation: bool = True,
    intrinsic_sd: Range = (0.2, 0.4),
    burst_cv: Range = (0.2, 0.7),
    protein_share: float = 0.3,
    programme_share: float = 0.3,
    cycle_sd: float = 0.3,
    stress_sd: float = 0.3,
    median_count: float = 1.5,
    expression_sd: float = 1.4,
    library_sd: float = 0.35,
    unmodelled: float = 0.7,
    inhibition: Range = (0.6, 0.95),
    dead_guides: float = 0.1,
    missed: float = 0.15,
    off_targets: float = 0.02,
    doublets: float = 0.02,
    lane_cells: int = 10_000,
    lane_sd: float = 0.05,
    batch_sd: float = 0.15,
    workers: int = 1,
) -> ScreenLab:
    """Perturb-seq: counts of single cells under saturating regulation, with imperfect guides.

    docs/simulators.md explains each option.
    """
    truth.check_alike()
    if not isinstance(saturation, bool):
        raise InputError(f"`saturation` must be true or false, not {saturation!r}.")
    truth, rng = truth.seen_by(panel), np.random.default_rng([seed, _GENE_STREAM])
    weights = truth.draw_weights(rng, checked_range("strength", strength, most=3))
    nodes, genes = len(weights), len(truth.variables)
    biology = Cells(
        Regulation.draw(weights, rng, saturation),
        rng.uniform(*checked_range("intrinsic_sd", intrinsic_sd, most=2), nodes),
        rng.uniform(*checked_range("burst_cv", burst_cv, most=2), nodes),
        (rng.random(nodes) < checked("protein_share", protein_share)) & weights.any(axis=1),
        draw_loadings(
            nodes,
            rng,
            checked("programme_share", programme_share),
            checked("cycle_sd", cycle_sd),
            checked("stress_sd", stress_sd),
        ),
    )
    median, _ = checked_range("median_count", median_count, least=0.01, most=1e4)
    sequencer = Sequencer(
        median * rng.lognormal(0, checked("expression_sd", expression_sd, most=3), genes),
        checked("unmodelled", unmodelled, most=0.99),
        checked("library_sd", library_sd, most=2),
    )
    rng = np.random.default_rng([seed, _GUIDE_STREAM])
    actions = draw_actions(
        panel, truth.nodes, rng, checked_range("inhibition", inhibition), checked("off_targets", off_targets)
    )
    dead = rng.random(len(actions)) < checked("dead_guides", dead_guides)
    return ScreenLab(
        biology,
        sequencer,
        truth.variables,
        {name: () if idle else own for (name, own), idle in zip(actions.items(), dead, strict=True)},
        cells_per_well(panel),
        seed,
        checked("missed", missed),
        checked("doublets", doublets),
        round(checked_range("lane_cells", lane_cells, least=1, most=1e9)[0]),
        checked("lane_sd", lane_sd),
        checked("batch_sd", batch_sd),
        workers,
    )
