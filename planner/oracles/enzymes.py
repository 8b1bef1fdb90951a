"""Modification cycles at steady state (Goldbeter and Koshland, 1981).

A share f of each protein is modified, by kinases and against phosphatases that both saturate:

    df/dt = kinase * (1 - f) / (J + 1 - f) - phosphatase * f / (J + f).

Its level is total * f, scaled to 1 in a typical control cell, and it sends level * activity. A parent
that sends s drives the child's kinase or, if it inhibits, the phosphatase by

    leak + (1 - leak) * (1 + m) * s^n / (m + s^n).

The drives of one enzyme multiply (AND) or are averaged (OR). Each n is set so that the child's log level
never follows the parent's more steeply than the edge's weight. Loops of such weights have a gain below 1,
so under any reagents the iteration is a contraction and the steady state is unique and stable.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.arrays import Bools, Floats
from planner.oracles.actions import Actions, Logs, acted_on
from planner.oracles.truth import ordered_components

# At rest most of a protein is unmodified, which leaves a stimulus room to raise it several fold.
_RESTING = (0.08, 0.25)
_MICHAELIS = (0.5, 3.0)
_LEAK = (0.03, 0.12)
_HALF_DRIVE = (1.5, 4.0)
TOTAL_SD = (0.25, 0.45)
ENZYME_SD = 0.15
_TOLERANCE = 1e-5


def modified_share(ratio: Floats, michaelis: float) -> Floats:
    """The steady f when the kinase has `ratio` times the phosphatase's capacity."""
    b = 1 - ratio + michaelis * (1 + ratio)
    product = ratio * michaelis
    return np.asarray(2 * product / (b + np.sqrt(b * b - 4 * (1 - ratio) * product)))


def _steepest_cycle(michaelis: Floats) -> Floats:
    """The largest d log f / d log ratio of each cycle."""
    f, j = np.linspace(0, 1, 200, endpoint=False)[:, None], michaelis
    return np.asarray(1 / (j / (j + f) + f * j / ((1 - f) * (j + 1 - f))).min(axis=0))


@dataclass(frozen=True)
class Pathway:
    """`weights`, `leak` and `half` (m) are [parent, child]; the other arrays have an entry for each node.

    `resting` is f in a typical control cell, and `needs_all` marks AND. On the log scale, `total_sd` and
    `enzyme_sd` vary protein totals and kinases between cells, and `culture_sd` totals between wells. A
    `severed` edge keeps its resting drive whatever the parent does, so the child's other edges are unchanged.
    """

    weights: Floats
    leak: Floats
    half: Floats
    resting: Floats
    michaelis: Floats
    needs_all: Bools
    total_sd: Floats
    enzyme_sd: float = ENZYME_SD
    culture_sd: float = 0.0
    severed: Bools | bool = False

    @classmethod
    def draw(cls, weights: Floats, rng: np.random.Generator, and_share: float, culture_sd: float) -> Pathway:
        nodes = len(weights)
        return cls(
            weights,
            leak=rng.uniform(*_LEAK, weights.shape),
            half=rng.uniform(*_HALF_DRIVE, weights.shape),
            resting=rng.uniform(*_RESTING, nodes),
            michaelis=rng.uniform(*_MICHAELIS, nodes),
            needs_all=rng.random(nodes) < and_share,
            total_sd=rng.uniform(*TOTAL_SD, nodes),
            culture_sd=culture_sd,
        )

    @cached_property
    def hill(self) -> Floats:
        """The exponent n of each edge."""
        span = 1 + (1 - self.leak) * (1 + self.half) / self.leak
        steepest_drive = np.tanh(np.log(span) / 4)
        return np.where(
            self.severed, 0, np.abs(self.weights) / steepest_drive / _steepest_cycle(self.michaelis)
        )

    @property
    def resting_ratio(self) -> Floats:
        """Each kinase's capacity over its phosphatase's, in a typical control cell."""
        f, j = self.resting, self.michaelis
        return f * (j + 1 - f) / ((1 - f) * (j + f))

    def levels(self, actions: Actions, cells: int, rng: np.random.Generator) -> Floats:
        """A row for each cell of one well, with a column for each node."""
        return np.exp(self.settled(acted_on(self.draw_cells(cells, rng), actions))).T

    def draw_cells(self, cells: int, rng: np.random.Generator) -> Logs:
        nodes = len(self.weights)
        return {
            "abundance": rng.standard_normal((nodes, cells)) * self.total_sd[:, None]
            + rng.normal(0, self.culture_sd, (nodes, 1)),
            "mechanism": rng.normal(0, self.enzyme_sd, (nodes, cells)),
            "activity": np.zeros((nodes, 1)),
        }

    def settled(self, logs: Logs) -> Floats:
        """The log level of each [node, cell] at steady state."""
        ratios = self.resting_ratio[:, None] * np.exp(logs["mechanism"])
        return self._steady_state(logs["abundance"], ratios, logs["activity"])

    def drives(self, sent: Floats) -> Floats:
        """[kinase or phosphatase, node, cell], from the logs of what each [node, cell] sends."""
        drives = np.empty((2, *sent.shape))
        for node, sides in enumerate(self._regulators):
            drives[0, node], drives[1, node] = (self._drive(node, side, sent) for side in sides)
        return drives

    @cached_property
    def _components(self) -> list[list[int]]:
        return ordered_components(self.weights)

    @cached_property
    def _regulators(self) -> list[tuple[list[int], list[int]]]:
        return [(np.flatnonzero(w > 0).tolist(), np.flatnonzero(w < 0).tolist()) for w in self.weights.T]

    def _steady_state(self, log_totals: Floats, ratios: Floats, log_activity: Floats) -> Floats:
        sent = log_totals + log_activity
        when_full = sent - np.log(self.resting)[:, None]
        for members in self._components:
            change = np.inf
            while change > _TOLERANCE:
                before = sent[members]
                for node in members:
                    kinase, phosphatase = (self._drive(node, side, sent) for side in self._regulators[node])
                    share = modified_share(ratios[node] * kinase / phosphatase, self.michaelis[node])
                    sent[node] = when_full[node] + np.log(share)
                change = np.abs(sent[members] - before).max() if len(members) > 1 else 0
        return sent - log_activity

    def _drive(self, child: int, parents: list[int], sent: Floats) -> Floats | float:
        drives = []
        for parent in parents:
            leak, half, hill = self.leak[parent, child], self.half[parent, child], self.hill[parent, child]
            drives.append(leak + (1 - leak) * (1 + half) / (1 + half * np.exp(-hill * sent[parent])))
        if len(drives) < 2:
            return drives[0] if drives else 1.0
        return np.asarray(np.prod(drives, axis=0) if self.needs_all[child] else np.mean(drives, axis=0))
