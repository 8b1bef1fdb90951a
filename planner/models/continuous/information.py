"""How the parameters move what is expected, in units of the noise: rows whose squares are the information.

Every parameter moves a mean along one direction and a covariance by `u v' + v u'`, for directions from a short
list. A change of covariance is measured on a few fixed probes. That errs by about a tenth, but never where two
changes cancel, which is where structures are equivalent.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Floats, Ints
from planner.models.continuous.interventions import Shelf
from planner.models.continuous.likelihood import Spread
from planner.models.continuous.parameters import Layout
from planner.models.continuous.structural import Tangent

Rows = NDArray[np.float32]
_PROBES = 160
_MOST_ENTRIES = 4_000_000


class Absorption(NamedTuple):
    """Each set's departures given the parameters: their covariance, and how they follow those in `columns`."""

    columns: Ints
    covariance: Floats
    following: Rows


class Changes(NamedTuple):
    """Changes of covariance `size * (u v' + v u')`, with the numbers of the directions `u` and `v`."""

    first: Ints
    second: Ints
    sizes: Rows


class Sensitivity:
    """For the parameters of `layout`, followed by the `chosen` links in ascending order."""

    def __init__(
        self, tangent: Tangent, layout: Layout, shelf: Shelf, chosen: Ints, least_probes: int = 1
    ) -> None:
        self.least_probes = least_probes
        self.tangent, self.layout, self.shelf = tangent, layout, shelf
        self.absorption: Absorption | None = None
        self.size = layout.size + len(chosen)
        self.rows, self.targets = np.divmod(chosen, layout.links.nodes)
        self.columns = {kind: np.arange(own.start, own.stop) for kind, own in layout.slices.items()}

    def information(self, spreads: list[Spread]) -> Floats:
        total = np.zeros((self.size, self.size))
        for spread in spreads:
            for columns, chunks in self.blocks(spread, self.layout.groups):
                flat = (rows.reshape(-1, len(columns)) for rows in chunks)
                total[np.ix_(columns, columns)] += sum(rows.T @ rows for rows in flat)
        return total

    def blocks(self, spread: Spread, groups: dict[str, Floats]) -> Iterator[tuple[Ints, Iterator[Rows]]]:
        """The parameters that move the layer's mean, then its covariance, with [set, row, parameter]."""
        directions, starts = self._directions(spread)
        if spread.layer.covariance is None:
            columns, along, sizes = self._on_means(starts, groups)
            sizes *= np.sqrt(spread.layer.freedom)[:, None]
            parts = _parts(len(sizes), directions.shape[1] * len(columns))
            yield columns, (directions[part].take(along, axis=2) * sizes[part, None, :] for part in parts)
        columns, changes = self._on_covariance(spread, starts)
        if not spread.local:
            yield columns, self._probed(spread, directions, columns, changes, None, None)
            return
        # Whatever moves a node's input along its bend also changes the slopes into it.
        t, nodes, sets = self.tangent, np.arange(self.layout.links.nodes), spread.layer.sets
        moving, along, sizes = self._on_means(starts, groups)
        into = np.zeros((len(nodes), directions.shape[2]), dtype=np.float32)
        into[:, starts["input"] + nodes], into[:, starts["children"] + nodes] = np.eye(len(nodes)), t.edges.T
        reach = into[:, along].any(axis=0)
        extra = np.setdiff1d(moving[reach], columns)
        columns, order = np.concatenate([columns, extra]), np.zeros(self.size, dtype=int)
        order[columns] = np.arange(len(columns))
        turning = np.zeros((len(directions), len(nodes), len(columns)), dtype=np.float32)
        turning[:, :, order[moving[reach]]] = into[:, along[reach]] * sizes[sets][:, None, reach]
        changes = Changes(
            np.concatenate([changes.first, 0 * extra, starts["parents"] + nodes]),
            np.concatenate([changes.second, 0 * extra, starts["push"] + nodes]),
            np.concatenate(
                [changes.sizes, np.zeros((len(directions), len(extra))), (t.hearing * t.received.turn)[sets]],
                axis=1,
                dtype=np.float32,
            ),
        )
        yield (
            columns,
            self._probed(spread, directions, columns, changes, self._on_departures(spread, starts), turning),
        )

    def _probed(
        self,
        spread: Spread,
        directions: Rows,
        columns: Ints,
        changes: Changes,
        local: Changes | None,
        turning: Rows | None,
    ) -> Iterator[Rows]:
        """Each change of covariance times each probe, less what the set's own departures would absorb of it."""
        sets, measured, _ = directions.shape
        probes = _probes(sets, measured, self.least_probes)
        roots = np.sqrt(spread.layer.freedom / 2, dtype=np.float32)[:, None, None]
        if local:
            count = len(local.first)
            self.absorption = Absorption(
                columns,
                np.empty((sets, count, count)),
                np.empty((sets, count, len(columns)), dtype=np.float32),
            )

        def vectors(of: Changes, part: slice) -> tuple[Rows, Rows, Rows]:
            own, weights = directions[part], of.sizes[part, None, :] * roots[part]
            u, v = own.take(of.first, axis=2) * weights, own.take(of.second, axis=2)
            rows = u[:, None] * (probes[part] @ v)[:, :, None, :]
            rows += v[:, None] * (probes[part] @ u)[:, :, None, :]
            return u, v, rows.reshape(len(own), -1, len(of.first))

        for part in _parts(sets, (probes.shape[1] + 4 * bool(local)) * measured * len(columns)):
            u, v, rows = vectors(changes, part)
            if local and spread.local and self.absorption:
                a, b, own_rows = vectors(local, part)
                among, overlap = (
                    2 * ((a.mT @ x) * (b.mT @ y) + (a.mT @ y) * (b.mT @ x))
                    for x, y, a, b in (
                        (a.astype(float), b.astype(float), a.astype(float), b.astype(float)),
                        (u, v, a, b),
                    )
                )
                rows, overlap = (
                    own[:, :, : len(columns)] + own[:, :, len(columns) :] @ turning[part]
                    for own in (rows, overlap)
                )
                self.absorption.covariance[part] = covariance = np.linalg.inv(
                    among + np.diag(spread.local.spreads**-2)
                )
                self.absorption.following[part] = following = covariance.astype(np.float32) @ overlap
                rows = np.concatenate(
                    [
                        rows - own_rows @ following,
                        following / spread.local.spreads[:, None].astype(np.float32),
                    ],
                    axis=1,
                )
            yield rows

    def _on_departures(self, spread: Spread, starts: dict[str, int]) -> Changes | None:
        if not spread.local:
            return None
        variables, nodes = np.arange(spread.root.shape[1]), np.arange(self.layout.links.nodes)
        (parents, children), reading = spread.local.edges, starts["reading"] + variables
        slopes = self.tangent.local_slopes[spread.layer.sets][:, parents, children]
        (low, high), roots = spread.local.hidden, np.sqrt(spread.variances)
        shared = roots[:, low] * roots[:, high] * self.tangent.values.hidden[low, high]
        return Changes(
            np.concatenate(
                [reading, reading, starts["noise"] + nodes, starts["level"] + parents, starts["push"] + low]
            ),
            np.concatenate(
                [
                    starts["whole"] + variables,
                    reading,
                    starts["push"] + nodes,
                    starts["push"] + children,
                    starts["push"] + high,
                ]
            ),
            np.concatenate(
                [spread.layer.seen, sum(spread.reading.values()) / 2, spread.variances / 2, slopes, shared],
                axis=1,
                dtype=np.float32,
            ),
        )

    def _directions(self, spread: Spread) -> tuple[Rows, dict[str, int]]:
        """[set, whitened variable, direction], and where each kind of direction starts."""
        t, sets, kinds = self.tangent, spread.layer.sets, self.tangent.values.kinds
        push, level = spread.whitener @ spread.paths.mT, spread.whitener @ spread.linked.mT
        directions = {
            "push": push,
            "input": push * t.receive[sets][:, None, :],
            "level": level,
            "children": (push * t.receive[sets][:, None, :]) @ (t.edges * spread.stretch).mT,
            "parents": (level * t.send[sets][:, None, :]) @ (t.edges * spread.stretch),
            "noise": spread.whitener @ spread.driven.mT / spread.variances[:, None, :],
            "reading": spread.whitener,
            "whole": spread.root.mT,
            **{response: (spread.whitener @ kinds[response])[:, :, None] for _, response in spread.factors},
        }
        starts = np.cumsum([0, *(own.shape[2] for own in directions.values())]).tolist()
        return np.concatenate(list(directions.values()), axis=2, dtype=np.float32), dict(
            zip(directions, starts, strict=False)
        )

    def _on_means(self, starts: dict[str, int], groups: dict[str, Floats]) -> tuple[Ints, Ints, Rows]:
        t, columns = self.tangent, self.columns
        variables, size = np.arange(len(columns["baseline"])), len(t.edges)
        nodes = np.arange(size)
        inhibited, knocked = self.shelf.activity.targets, self.shelf.abundance.targets
        inputs = t.inputs.copy()
        inputs[:, :size] += t.send * t.step
        moved = (t.send * t.step) @ t.edges
        slopes = np.flatnonzero(self.rows < self.layout.links.sources)
        sent, received = t.sent, t.received
        terms = [
            (columns["baseline"], "reading", variables, np.ones((len(inputs), len(variables)))),
            *(
                (columns[kind], "reading", np.tile(variables, levels.shape[1]), levels.repeat(len(variables), axis=1))
                for kind, levels in groups.items()
            ),
            (columns["lift"], "children", inhibited, t.exposure.activity),
            (columns["shift"], "push", knocked, t.exposure.abundance),
            (columns["sending"], "children", variables, (t.gate * (sent.value_by_curvature + sent.slope_by_curvature * t.step))[:, variables]),
            (columns["receiving"], "push", nodes, (t.hearing * (received.value_by_curvature + received.slope_by_curvature * moved))),
            (columns["saturation"], "push", nodes, (t.side * t.hearing * (received.value_by_curvature + received.slope_by_curvature * moved))),
            (columns["cut"], "children", inhibited, -t.exposure.activity * (sent.value + sent.slope * t.step)[:, inhibited]),
            (columns["deafness"], "push", knocked, -t.exposure.abundance * (received.value + received.slope * moved)[:, knocked]),
            (self.layout.size + slopes, "input", self.targets[slopes], inputs[:, self.rows[slopes]]),
        ]  # fmt: skip
        return (
            np.concatenate([own for own, *_ in terms]),
            np.concatenate([starts[kind] + nodes for _, kind, nodes, _ in terms]),
            np.concatenate([sizes for *_, sizes in terms], axis=1, dtype=np.float32),
        )

    def _on_covariance(self, spread: Spread, starts: dict[str, int]) -> tuple[Ints, Changes]:
        t, columns, sets, links = self.tangent, self.columns, spread.layer.sets, self.layout.links
        variables, nodes = np.arange(len(columns["baseline"])), np.arange(links.nodes)
        inhibited, knocked = self.shelf.activity.targets, self.shelf.abundance.targets
        edges, hidden = np.flatnonzero(self.rows < links.nodes), np.flatnonzero(self.rows >= links.sources)
        parents, children = self.rows[edges], self.targets[edges]
        low, high = self.rows[hidden] - links.sources, self.targets[hidden]
        roots = np.sqrt(spread.variances)
        noise = sum(part for kind, part in spread.driving.items() if kind.endswith("noise"))
        level, push, own_noise, reading = (starts[kind] for kind in ("level", "push", "noise", "reading"))
        sending, receiving = (level, starts["children"]), (starts["parents"], push)
        terms = [
            (columns["sending"], sending, variables, variables, (t.gate * t.sent.slope_by_curvature)[sets][:, variables]),
            (columns["receiving"], receiving, nodes, nodes, (t.hearing * t.received.slope_by_curvature)[sets]),
            (columns["saturation"], receiving, nodes, nodes, (t.side * t.hearing * t.received.slope_by_curvature)[sets]),
            (columns["cut"], sending, inhibited, inhibited, -(t.exposure.activity * t.sent.slope[:, inhibited])[sets]),
            (columns["deafness"], receiving, knocked, knocked, -(t.exposure.abundance * t.received.slope[:, knocked])[sets]),
            (columns["calming"], (own_noise, push), knocked, knocked, t.exposure.abundance[sets] * np.asarray(noise)[:, knocked] / 2),
            *((columns[kind], (own_noise, push), nodes, nodes, part / 2) for kind, part in spread.driving.items() if part.any()),
            *((columns[kind], (reading, reading), variables, variables, part / 2) for kind, part in spread.reading.items() if part.any()),
            (self.layout.size + edges, (level, push), parents, children, t.send[sets][:, parents] * t.receive[sets][:, children] * spread.stretch[:, parents, children]),
            (self.layout.size + hidden, (push, push), low, high, roots[:, low] * roots[:, high] * spread.closeness[:, low, high]),
        ]  # fmt: skip
        for (kind, response), variance in spread.factors.items():
            if variance.any():
                factor = starts[response]
                terms.append((columns[kind], (factor, factor), nodes[:1], nodes[:1], variance / 2))
                sizes = variance.repeat(len(variables), axis=1)
                terms.append((columns[response], (reading, factor), variables, 0 * variables, sizes))
        return np.concatenate([own for own, *_ in terms]), Changes(
            np.concatenate([kinds[0] + first for _, kinds, first, _, _ in terms]),
            np.concatenate([kinds[1] + second for _, kinds, _, second, _ in terms]),
            np.concatenate([sizes for *_, sizes in terms], axis=1, dtype=np.float32),
        )


@lru_cache(maxsize=16)
def _probes(sets: int, measured: int, least: int) -> Rows:
    """[set, probe, variable], whose outer products sum to the identity: on average, or if few, exactly."""
    count = max(least, -(-_PROBES // sets))
    if count >= measured:
        return np.broadcast_to(np.eye(measured, dtype=np.float32), (sets, measured, measured))
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (sets, count, measured))
    return np.asarray(signs / np.sqrt(count), dtype=np.float32)


def _parts(sets: int, entries_each: int) -> list[slice]:
    step = max(1, _MOST_ENTRIES // entries_each)
    return [slice(start, start + step) for start in range(0, sets, step)]
