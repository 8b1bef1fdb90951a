"""A fitted structure as the verdicts and the planner see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from planner.arrays import Bools, Floats
from planner.models.discrete.cells import Cells, Regime
from planner.models.discrete.effects import numeric_values, total_variation, trend
from planner.models.discrete.model import Fitted
from planner.models.discrete.prediction import Predictor
from planner.models.discrete.readings import Readings
from planner.models.discrete.stored import restored_model, stored_model
from planner.models.discrete.tables import Tables, normalised
from planner.models.discrete.topology import Cuts
from planner.progress import track
from planner.records.condition import Condition
from planner.records.measurements import Measurements
from planner.records.network import Draws
from planner.records.panel import Panel
from planner.search.lineage import ancestors, mask_of
from planner.search.score import Discrimination, Doubts, Effects, Structure

_CELLS_SIMULATED = 300
_MOST_CELLS_DRAWN = 5000
_LEAST_LOG_RATIO = -4.0


class DiscreteFit(Fitted):
    @classmethod
    def restored(
        cls, measurements: Measurements, panel: Panel, structure: Structure, stored: Any
    ) -> DiscreteFit:
        return cls.of(restored_model(Readings.of(measurements, panel), stored), structure)

    def stored(self) -> Any:
        return stored_model(self.model)

    def nearby(self, structure: Structure) -> DiscreteFit:
        """Exact, since a loop left unfinished for one rival would be reused for the next."""
        return DiscreteFit.of(self.model, structure, self, exact=True)

    def diagnosis(self) -> None:
        return None

    @property
    def blocks(self) -> tuple[str, ...]:
        return ()

    def effects(self, block: int | None = None) -> Effects:
        return self._effects

    def discrimination(self, doubts: Doubts) -> Discrimination:
        def rates(conditions: Sequence[Condition]) -> Floats:
            gains = self.precision_gains(conditions)[:, doubts.sources, doubts.targets]
            return np.hstack([self.divergences(doubts.rivals, conditions).T, gains * doubts.squares / 2])

        return _Additive(rates, np.empty((0, len(doubts.rivals) + len(doubts.squares))))

    def divergences(self, rivals: Sequence[Structure], conditions: Sequence[Condition]) -> Floats:
        """By simulation, averaging log r + 1/r - 1 for the likelihood ratio r.

        That has the mean of log r, but is never negative and far less noisy between close rivals.
        """
        divergences = np.zeros((len(rivals), len(conditions)))
        if not divergences.size:
            return divergences
        rng, last = np.random.default_rng(0), self.model.readings.groups - 1
        wells = [self._blank_well(condition, _CELLS_SIMULATED, last, rng) for condition in conditions]
        predictor = self.model.predictor(Cells.stack([part for well in wells for part in well]))
        predictor.draw(self.components, rng)
        confounding = self._confounding(predictor.tables)
        weights = normalised(np.exp(confounding).reshape(len(conditions), -1))
        for k, rival in enumerate(map(self.nearby, track(rivals, "Comparing rival networks"))):
            ratios = confounding - rival._confounding(predictor.tables)
            ratios += predictor.log_probabilities(c for c in self.components if c not in rival.components)
            ratios -= predictor.log_probabilities(c for c in rival.components if c not in self.components)
            ratios = np.maximum(ratios, _LEAST_LOG_RATIO).reshape(weights.shape)
            divergences[k] = np.sum(weights * (ratios + np.expm1(-ratios)), axis=1)
        return divergences * self.model.readings.worth_of_well

    def precision_gains(self, conditions: Sequence[Condition]) -> Floats:
        """A cell that bears on an edge adds as much as those so far did, on average."""
        model, size = self.model, len(self.structure.parents)
        if not conditions:
            return np.zeros((0, size, size))
        so_far = np.tensordot(model.cells.totals, self._bearing(model.components.cuts), axes=1)
        per_cell = 1 / self._effects.error**2 / np.maximum(so_far, 1)
        known = per_cell > 0
        per_cell[~known] = np.median(per_cell[known]) if known.any() else 1.0
        blank = np.zeros((size, 1), np.uint8), np.ones(1)
        cells = Cells.stack([(Regime(tuple(sorted(condition)), 0), *blank) for condition in conditions])
        gains: Floats = self._bearing(model.predictor(cells).cuts) * per_cell * model.readings.worth_of_well
        return gains

    def hedged(self, draws: Draws, conditions: Sequence[Condition], block: str) -> Draws:
        return draws

    def draw(
        self,
        conditions: Sequence[Condition],
        times: Sequence[float],
        block: str | None,
        draws: int,
        rng: np.random.Generator,
    ) -> Draws:
        shares = np.stack([self.draw_readings(condition, draws, rng) for condition in conditions], axis=1)
        return Draws(shares, shares)

    def draw_readings(self, condition: Condition, draws: int, rng: np.random.Generator) -> Floats:
        def uncertain(posterior: Floats) -> Floats:
            return normalised(np.maximum(rng.standard_gamma(posterior), 1e-12))

        model, readings = self.model, self.model.readings
        starts = np.cumsum([0, *map(len, readings.labels)])
        count, shares = (
            min(max(round(readings.worth_of_well), 1), _MOST_CELLS_DRAWN),
            np.zeros((draws, starts[-1])),
        )
        for own in shares:
            cells = Cells.stack(self._blank_well(condition, count, int(rng.integers(readings.groups)), rng))
            tables = Tables(readings, cells, model.nuisances)
            Predictor(model.components, tables, uncertain).draw(self.components, rng)
            for start, positions, column in zip(starts, readings.positions, cells.values, strict=False):
                own[start + positions] = np.bincount(column, minlength=len(positions)) / count
        return shares

    def _blank_well(
        self, condition: Condition, count: int, group: int, rng: np.random.Generator
    ) -> list[tuple[Regime, np.ndarray, Floats]]:
        """Cells without readings yet, parted by the reagents that reach them."""
        parts: dict[tuple[str, ...], int] = {(): count}
        for name in sorted(condition):
            leak = self.model.nuisances.actions[name].leak
            missed = {own: int(rng.binomial(cells, leak)) for own, cells in parts.items()}
            parts = missed | {(*own, name): cells - missed[own] for own, cells in parts.items()}
            parts = {own: cells for own, cells in parts.items() if cells}
        size = len(self.structure.parents)
        return [(Regime(own, group), np.zeros((size, n), np.uint8), np.ones(n)) for own, n in parts.items()]

    def _confounding(self, tables: Tables) -> Floats:
        ratios = (cause.log_ratios(tables) for cause in self.causes.values())
        return sum(ratios, np.zeros(len(tables.cells.weights)))

    def _bearing(self, cuts: Cuts) -> Bools:
        """[regime, source, target]: whether dependence there would be the edge's doing.

        It is not if the target is clamped, or if it reaches a source that it has no edge from.
        """
        parents, size = self.structure.parents, len(self.structure.parents)
        by_cut = {}
        for silent, deaf in set(cuts.by_regime):
            reach = ancestors(parents, silent, deaf)
            own = np.array(
                [[not reach[a] >> b & 1 or silent >> a & 1 for b in range(size)] for a in range(size)]
            )
            own = own.astype(bool)
            for edge in self.structure.edges():
                own[edge] = True
            by_cut[silent, deaf] = own & ~np.eye(size, dtype=bool)
        bearing: Bools = np.array([by_cut[cut] for cut in cuts.by_regime]) & ~cuts.tables.clamped.T[:, None]
        return bearing

    @cached_property
    def _effects(self) -> Effects:
        model, parents = self.model, self.structure.parents
        readings, bearing = model.readings, self._bearing(model.components.cuts)
        size, error, sign = np.zeros((3, len(parents), len(parents)))
        error[:] = np.inf
        noise = model.cells.weights.sum() / max(readings.cells_measured, 1)
        values = list(map(numeric_values, readings.labels, readings.positions, strict=True))
        for a, b in np.argwhere(bearing.any(axis=0)).tolist():
            counts = self._counts_by_source(a, b, mask_of(np.flatnonzero(bearing[:, a, b]).tolist()))
            size[a, b], error[a, b] = total_variation(counts, noise)
            if a in parents[b] and (source := values[a]) is not None and (target := values[b]) is not None:
                sign[a, b] = trend(counts, source, target)
        return Effects(np.where(sign < 0, -size, size), error, sign)

    def _counts_by_source(self, source: int, target: int, regimes: int) -> Floats:
        """[other parents, source, target]. In a solved loop, the counts that the fitted table amounts to."""
        tables, parents = self.model.tables, self.structure.parents[target]
        if source in parents and any(target in loop for c in self.loops for loop in c.solved):
            counts = np.maximum(self.posteriors[target] - tables.priors[target], 0)
            counts = counts.reshape(-1, *tables.seen[[*parents]], tables.sizes[target])
            counts = np.moveaxis(counts, 1 + parents.index(source), -2)
        else:
            counts = tables.counts(target, (*(p for p in parents if p != source), source), regimes)
        return counts.reshape(-1, tables.seen[source], tables.sizes[target])


@dataclass
class _Additive:
    """Wells of discrete cells have no day effect, so each tells the same whatever else the batch holds."""

    rates_of: Callable[[Sequence[Condition]], Floats]
    rates: Floats

    def extend(self, conditions: Sequence[Condition], times: Sequence[float]) -> None:
        self.rates = np.vstack([self.rates, np.nan_to_num(self.rates_of(conditions), posinf=1e3)])

    def weigh(self, wells: Floats) -> tuple[Floats, Floats]:
        return wells @ self.rates, self.rates
