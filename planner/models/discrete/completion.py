"""Filling in what was not seen: missing readings, and which inhibitors reached each cell.

Each cell is replaced by all of its completions, weighted by their probability under the current fit.
Searching on those weights is structural expectation-maximisation (Friedman, UAI 1998): a structure that gains
on them gains at least as much on the cells as they were seen.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.discrete.cells import MISSING, Cells, Regime
from planner.models.discrete.readings import Readings

MOST_COMPLETIONS = 250
LEAST_WEIGHT = 0.5
_MOST_CELLS = 100_000
"""Completion is approximate, so beyond this more cells would turn its small errors into edges."""
_MOST_CANDIDATES = 1_500_000
_RAREST_PATTERN = 2e-3
_MOST_PATTERNS = 16


@dataclass(frozen=True, eq=False)
class Completions:
    """Row i of `candidates` is a completion of the cell `origins[i]`, and carries that cell's weight.

    `missed` names, for each regime of the candidates, the reagents that were given but did not arrive.
    """

    candidates: Cells
    origins: Ints
    missed: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, readings: Readings, leaks: Mapping[str, float], most_cells: float) -> Completions:
        sizes = np.array([len(shares) for shares in readings.shares])
        cells = readings.cells.where(completion_counts(readings) <= MOST_COMPLETIONS)
        generous = {name: max(leak, 0.1) for name, leak in leaks.items()}
        patterns = [list(_patterns(regime.reagents, generous)) for regime in cells.regimes]
        each = _ways(cells, sizes) * cells.by_row(np.array([len(own) for own in patterns]))
        most_cells = min(most_cells, _MOST_CELLS)
        if each.sum() > _MOST_CANDIDATES:
            most_cells = min(most_cells, LEAST_WEIGHT * _MOST_CANDIDATES / each.mean())
        # Readings that were filled in must not count as evidence.
        seen = 1 - (cells.values == MISSING).mean(axis=0) @ cells.weights / max(cells.weights.sum(), 1)
        cells = cells.at_most(min(most_cells, cells.weights.sum() * seen**2))
        if len(cells.weights) * LEAST_WEIGHT > most_cells:
            cells = cells.thinned(LEAST_WEIGHT)
        filled, origins = _filled(cells, sizes)
        parts, sources, missed = [], [], []
        for r, (regime, own) in enumerate(zip(cells.regimes, patterns, strict=True)):
            rows = slice(filled.starts[r], filled.starts[r + 1])
            for pattern in own:
                arrived = Regime(tuple(name for name in regime.reagents if name not in pattern), regime.group)
                parts.append((arrived, filled.values[:, rows], filled.weights[rows]))
                sources.append(origins[rows])
                missed.append(pattern)
        return cls(Cells.stack(parts), np.concatenate(sources), tuple(missed))

    def weighted(self, log_probabilities: Floats, leaks: Mapping[str, float]) -> Cells:
        """The candidates, each with its share of its cell."""
        odds, totals = self._odds(log_probabilities, leaks)
        return replace(self.candidates, weights=self.candidates.weights * odds / totals)

    def log_likelihood(self, log_probabilities: Floats, leaks: Mapping[str, float]) -> float:
        """Of the cells as they were seen."""
        odds, totals = self._odds(log_probabilities, leaks)
        return float((self.candidates.weights * odds / totals) @ np.log(totals))

    def _odds(self, log_probabilities: Floats, leaks: Mapping[str, float]) -> tuple[Floats, Floats]:
        """The probability of each candidate, and that of all the candidates of its cell."""
        regimes = zip(self.candidates.regimes, self.missed, strict=True)
        chances = [_chance(regime.reagents, missed, leaks) for regime, missed in regimes]
        odds = np.exp(np.maximum(log_probabilities, -600)) * np.repeat(
            chances, np.diff(self.candidates.starts)
        )
        return odds, np.bincount(self.origins, odds)[self.origins].astype(float, copy=False)

    def leaks(self, weighted: Cells, reagents: Sequence[str]) -> dict[str, float]:
        """The share of cells that each reagent missed, with half a cell added on either side."""
        leaks = {}
        for name in reagents:
            missed = weighted.totals @ [name in pattern for pattern in self.missed]
            reached = weighted.totals @ [name in regime.reagents for regime in weighted.regimes]
            leaks[name] = float((missed + 0.5) / (missed + reached + 1))
        return leaks


def has_gaps(readings: Readings) -> bool:
    return bool((readings.cells.values == MISSING).any())


def completion_counts(readings: Readings) -> Floats:
    return _ways(readings.cells, np.array([len(shares) for shares in readings.shares]))


def compacted(weighted: Cells) -> Cells:
    """Few enough rows to search on. Small data are thinned less, as thinning adds a little noise."""
    least = LEAST_WEIGHT * min(1.0, max(weighted.weights.sum(), 1) / _MOST_CELLS * 4)
    return weighted.thinned(least).merged()


def independent_guess(readings: Readings, most_cells: float) -> Cells:
    """Missing readings filled in from each variable's overall distribution."""
    completions = Completions.of(readings, {}, most_cells)
    columns = zip(readings.shares, completions.candidates.values, strict=True)
    logs = np.sum([np.log(shares)[column] for shares, column in columns], axis=0)
    return compacted(completions.weighted(logs, {}))


def _ways(cells: Cells, sizes: Ints) -> Floats:
    ways = np.ones(len(cells.weights))
    for column, size in zip(cells.values, sizes, strict=True):
        ways[column == MISSING] *= size
    return ways


def _filled(cells: Cells, sizes: Ints) -> tuple[Cells, Ints]:
    """Every completion of every row's missing readings, and the row that it came from."""
    ways = _ways(cells, sizes).astype(np.int64)
    origins, ends = np.repeat(np.arange(len(ways)), ways), np.append(0, np.cumsum(ways))
    values, number = cells.values.take(origins, axis=1), np.arange(len(origins)) - ends[origins]
    for column, size in zip(values, sizes, strict=True):
        gaps = column == MISSING
        number[gaps], column[gaps] = np.divmod(number[gaps], size)
    return Cells(values, cells.weights[origins], cells.regimes, ends[cells.starts]), origins


def _chance(arrived: Sequence[str], missed: Sequence[str], leaks: Mapping[str, float]) -> float:
    return math.prod(1 - leaks.get(name, 0.0) for name in arrived) * math.prod(leaks[name] for name in missed)


def _patterns(given: tuple[str, ...], leaks: Mapping[str, float]) -> Iterator[tuple[str, ...]]:
    """The likeliest sets of reagents to miss a cell."""
    leaky = [name for name in given if name in leaks]
    chances = {
        missed: _chance([name for name in leaky if name not in missed], missed, leaks)
        for count in range(min(len(leaky), 4) + 1)
        for missed in combinations(leaky, count)
    }
    for rank, missed in enumerate(sorted(chances, key=chances.__getitem__, reverse=True)[:_MOST_PATTERNS]):
        if rank == 0 or chances[missed] > _RAREST_PATTERN:
            yield missed
