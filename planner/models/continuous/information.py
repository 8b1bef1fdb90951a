"""The Fisher information, as rows whose squares sum to it.

A change of covariance is measured on a few fixed probes. That errs by about a tenth, but not where two
changes cancel, which is where structures are equivalent.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.continuous.derivatives import Derivatives, MeanDerivatives, Singles, Term

_PROBES = 90
_MOST_ENTRIES = 4_000_000
_CELLS_OUTWEIGHING_MEANS = 10

type Sets = slice | Ints
type Changes = tuple[Ints, Callable[[Sets], Singles]]
"""Some parameters, and [set, row, parameter] for any of the sets."""


class Absorption(NamedTuple):
    """Each set's departures given the parameters: their covariance, and how they follow `columns`."""

    columns: Ints
    covariance: Floats
    following: Singles


class Rows(NamedTuple):
    """[set, row, parameter] for the parameters in `columns`, a few sets at a time.

    `absorption` is filled in as they are read.
    """

    columns: Ints
    parts: Iterator[Singles]
    absorption: Absorption | None = None


def information(layers: Iterable[Rows], size: int) -> tuple[Floats, Absorption | None]:
    """The information on the parameters, with the departures integrated out, and how those follow."""
    total = np.zeros((size, size))
    for rows in layers:
        flat = (part.reshape(-1, len(rows.columns)) for part in rows.parts)
        total[np.ix_(rows.columns, rows.columns)] += sum(part.T @ part for part in flat)
    return total, rows.absorption


def mean_rows(derivatives: Derivatives, groups: dict[str, Floats]) -> Rows:
    columns, rows = mean_changes(derivatives, groups, np.sqrt(derivatives.spread.layer.freedom)[:, None])
    sets, measured, _ = derivatives.directions.shape
    return Rows(columns, map(rows, _parts(sets, measured * len(columns))))


def mean_changes(
    derivatives: MeanDerivatives, groups: dict[str, Floats], scales: Floats | float = 1.0
) -> Changes:
    terms = [term._replace(sizes=term.sizes * scales) for term in derivatives.of_means(groups)]
    free, tied = _by_tying(terms)

    def rows(part: Sets) -> Singles:
        own = derivatives.directions[part]
        sums = [own.take(term.first, axis=2) @ term.sizes[part, :, None].astype(np.float32) for term in tied]
        each: Singles = own.take(free.first, axis=2) * free.sizes[part, None, :].astype(np.float32)
        return np.concatenate([each, *sums], axis=2) if sums else each

    return np.concatenate([term.columns for term in (free, *tied)]), rows


def covariance_changes(derivatives: Derivatives, probes: Singles, scales: Floats | float = 1.0) -> Changes:
    """Each change of covariance times each of `probes`."""
    free, tied = _covariance_terms(derivatives, scales)

    def rows(part: Sets) -> Singles:
        directions, own = derivatives.directions[part], probes[part]
        each, pairs = (
            _probed(*_vectors(free, directions, part), own),
            (_vectors(term, directions, part) for term in tied),
        )
        sums = [(own @ v @ u.mT + own @ u @ v.mT).reshape(len(u), -1, 1) for u, v in pairs]
        return np.concatenate([each, *sums], axis=2) if sums else each

    return np.concatenate([term.columns for term in (free, *tied)]), rows


def _covariance_terms(derivatives: Derivatives, scales: Floats | float) -> tuple[Term, list[Term]]:
    layer, terms = derivatives.spread.layer, derivatives.of_well_noise()
    # Beside many cells, the scatter of the wells' means says next to nothing about the network.
    if (
        not layer.well_share.any()
        or layer.cell_share.mean() * _CELLS_OUTWEIGHING_MEANS > layer.well_share.mean()
    ):
        terms += derivatives.of_network()
    return _by_tying([term._replace(sizes=term.sizes * scales) for term in terms])


def _vectors(term: Term, directions: Singles, part: Sets) -> tuple[Singles, Singles]:
    sizes = term.sizes[part, None, :].astype(np.float32)
    return directions.take(term.first, axis=2) * sizes, directions.take(term.second, axis=2)


def _probed(u: Singles, v: Singles, probes: Singles) -> Singles:
    rows: Singles = u[:, None] * (probes @ v)[:, :, None, :]
    rows += v[:, None] * (probes @ u)[:, :, None, :]
    return rows.reshape(len(rows), -1, rows.shape[3])


def covariance_rows(derivatives: Derivatives, groups: dict[str, Floats], least_probes: int = 1) -> Rows:
    """Each change of covariance times each probe, less what the set's own departures would absorb of it."""
    spread, directions = derivatives.spread, derivatives.directions
    probes = _probes(len(directions), directions.shape[1], least_probes)
    roots = np.sqrt(spread.layer.freedom / 2)[:, None]
    if not spread.local:
        columns, rows = covariance_changes(derivatives, probes, roots)
        return Rows(columns, map(rows, _parts(len(directions), probes[0].size * len(columns))))

    free, _ = _covariance_terms(derivatives, roots)
    columns = free.columns
    departures, (turning, moving, moves) = derivatives.of_departures(), derivatives.of_turning(groups)
    departures, turning = (term._replace(sizes=term.sizes * roots) for term in (departures, turning))
    extra, stiffness = np.setdiff1d(moving, columns), 1 / spread.local.spreads
    idle = Term(extra, np.zeros((len(directions), len(extra))), 0 * extra, 0 * extra)
    changes, columns = Term.joined([free, idle, turning]), np.concatenate([columns, extra])
    places = np.argsort(columns)[np.searchsorted(np.sort(columns), moving)]
    shape = len(directions), len(stiffness)
    absorption = Absorption(
        columns, np.empty((*shape, len(stiffness))), np.empty((*shape, len(columns)), dtype=np.float32)
    )

    def turned(by_change: Singles, part: slice) -> Singles:
        by_change[:, :, places] += by_change[:, :, len(columns) :] @ moves[part].astype(np.float32)
        return by_change[:, :, : len(columns)]

    def absorbed(part: slice) -> Singles:
        (u, v), (a, b) = (_vectors(term, directions[part], part) for term in (changes, departures))
        among = _overlap(*(own.astype(float) for own in (a, b, a, b))) + np.diag(stiffness**2)
        absorption.covariance[part] = np.linalg.inv(among)
        following = absorption.covariance[part].astype(np.float32) @ turned(_overlap(a, b, u, v), part)
        absorption.following[part] = following
        rows = turned(_probed(u, v, probes[part]), part) - _probed(a, b, probes[part]) @ following
        return np.concatenate([rows, following * stiffness[:, None]], axis=1, dtype=np.float32)

    return Rows(
        columns, map(absorbed, _parts(shape[0], (probes[0].size + shape[1]) * len(columns))), absorption
    )


def _overlap(a: np.ndarray, b: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The inner products of the changes `a b' + b a'` with the changes `u v' + v u'`."""
    return np.asarray(2 * ((a.mT @ u) * (b.mT @ v) + (a.mT @ v) * (b.mT @ u)))


def _by_tying(terms: list[Term]) -> tuple[Term, list[Term]]:
    """The terms with a parameter for each change, joined; and those with one for all."""
    tied = [term for term in terms if len(term.columns) < len(term.first)]
    return Term.joined([term for term in terms if len(term.columns) == len(term.first)]), tied


@lru_cache(maxsize=16)
def _probes(sets: int, measured: int, least: int) -> Singles:
    """[set, probe, variable], whose outer products sum to the identity: on average, or if few, exactly."""
    count = max(least, -(-(_PROBES if measured > 40 else 2 * _PROBES) // sets))
    if count >= measured:
        return np.broadcast_to(np.eye(measured, dtype=np.float32), (sets, measured, measured))
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (sets, count, measured))
    return np.asarray(signs / np.sqrt(count), dtype=np.float32)


def _parts(sets: int, entries_each: int) -> list[slice]:
    step = max(1, _MOST_ENTRIES // entries_each)
    return [slice(start, start + step) for start in range(0, sets, step)]
