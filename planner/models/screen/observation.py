"""From a screen's cells to what the model reads: each guide's mean response, and one covariance of cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from planner.arrays import Bools, Floats, Ints
from planner.models.screen.knocks import Knocks
from planner.models.screen.priors import PRIORS
from planner.progress import track
from planner.quality.tallies import TYPICAL_VARIANCE, Tallies
from planner.records.measurements import Measurements
from planner.records.panel import Panel

_LEAST_COUNTS = 20
_SLACK = 3.0
_UNREAD = 1000.0
_LEAST_VARIANCE = 0.02
_SIGNS = {"down": -1.0, "up": 1.0}


@dataclass(frozen=True, eq=False)
class Observed:
    """The panel's nodes are `named`. If the library was counted, its rest is one more, without edges.

    `covariance` is within conditions. `counting` is the part of its diagonal that is reading noise, which is
    huge for a node that is not `read`. `aims` [node, condition] is -1 or 1 where a guide pushes its target
    down or up, and `should_show` says for each entry whether the transcript should follow.
    """

    tallies: Tallies
    named: int
    channels: Bools
    read: Bools
    covariance: Floats
    counting: Floats
    aims: sparse.csr_array
    should_show: Bools
    lone: Bools
    """The conditions with a guide whose target has no other."""
    untargeted: Bools
    """The conditions with a reagent whose targets are not known."""

    @classmethod
    def of(cls, measurements: Measurements, panel: Panel) -> Observed:
        tallies, named = Tallies(measurements), len(panel.nodes)
        size = named + tallies.counts.shape[1] - tallies.genes
        channels = ~np.isin(np.arange(size), range(tallies.genes, named))
        read, covariance, counting = channels.copy(), np.zeros((size, size)), np.zeros(size)
        read[channels] = tallies.counts.sum(axis=0) >= _LEAST_COUNTS
        covariance[np.ix_(channels, channels)], counting[channels] = _within_conditions(tallies)
        covariance *= np.outer(read, read)
        covariance[~read, ~read], counting[~read] = _UNREAD + TYPICAL_VARIANCE, _UNREAD

        places = {name: node for node, name in enumerate(panel.nodes)}
        signs, on_transcript = sparse.lil_array((size, len(tallies.conditions))), set[tuple[int, int]]()
        guides: dict[int, set[str]] = {}
        for row, condition in enumerate(tallies.conditions):
            for name in sorted(condition):
                reagent = panel.reagents[name]
                for node in (places[target] for target in reagent.targets):
                    signs[node, row] = _SIGNS[reagent.direction]
                    on_transcript.update([(node, row)] * (reagent.effect != "activity"))
                    guides.setdefault(node, set()).add(reagent.compound or name)
        aims = signs.tocsr()
        should_show = np.array(
            [entry in on_transcript for entry in zip(*aims.nonzero(), strict=True)], dtype=bool
        )
        alone = np.array([len(guides.get(node, ())) == 1 for node in range(size)], dtype=float)
        untargeted = [any(not panel.reagents[name].targets for name in own) for own in tallies.conditions]
        return cls(
            tallies,
            named,
            channels,
            read,
            covariance,
            counting,
            aims,
            should_show,
            alone @ abs(aims) > 0,
            np.array(untargeted),
        )

    @property
    def blur(self) -> Floats:
        """Noise added to the cells of abundant genes, so that no bend in a curve passes for an edge."""
        least = PRIORS.least_reading_noise * (np.arange(len(self.read)) < self.named)
        return np.asarray(np.hypot(self.counting, least) - self.counting)

    @cached_property
    def knocks(self) -> Knocks:
        nodes, rows = self.aims.nonzero()
        noise = self.covariance.diagonal()[nodes] / self.tallies.worth[rows]
        return Knocks.of(self.aims, self.plain_responses[nodes, rows], noise, self.should_show)

    def entries_of(self, node: int) -> slice:
        """Its entries in `aims`."""
        return slice(self.aims.indptr[node], self.aims.indptr[node + 1])

    def guides_of(self, node: int) -> Ints:
        """The conditions that aim at it."""
        return np.asarray(self.aims.indices[self.entries_of(node)])

    @cached_property
    def plain_responses(self) -> Floats:
        """[node, condition], against the baselines that take no model."""
        return self._responses(self.tallies.plain_changes)

    def shares(self, levels: Floats) -> Floats:
        """The baselines that `levels` imply, as far as those are borne out by what was seen."""
        tallies, seen = self.tallies, self.tallies.plain_changes
        errors = np.sqrt(self.covariance.diagonal()[self.channels] / tallies.worth[:, None])
        levels = levels[self.channels].T
        changes = np.clip(tallies.as_shares(levels), seen - _SLACK * errors, seen + _SLACK * errors)
        # A large response is fitted to whatever it is, so it says nothing of the baseline.
        return tallies.shares(
            changes, np.exp(-np.maximum(changes, 0)) / (1 + (PRIORS.discrepancy * levels / errors) ** 2)
        )

    def responses(self, levels: Floats) -> Floats:
        return self._responses(self.tallies.changes(self.shares(levels)))

    def _responses(self, changes: Floats) -> Floats:
        responses = np.zeros(self.aims.shape)
        responses[self.channels] = (changes - self.tallies.common_part(changes)).T
        responses[~self.read] = 0
        return responses


def _within_conditions(tallies: Tallies) -> tuple[Floats, Floats]:
    """The covariance of log expression plus counting noise, and that noise."""
    size, cells = tallies.counts.shape[1], tallies.cells.sum()
    products, counting, fourth = np.zeros((size, size)), np.zeros(size), np.zeros(size)
    for own in track(tallies.deviations(), "Comparing cells"):
        products += own.cells.T @ own.cells
        counting += own.counting
        fourth += np.square(np.square(own.cells), dtype=float).sum(axis=0)
    counting /= cells
    # Lognormal levels with a covariance `c` of their logs have a relative covariance of `exp(c) - 1`.
    levels = np.log1p(np.maximum(products / tallies.freedom - np.diag(counting), -0.5))
    variances, genes = levels.diagonal().copy(), slice(tallies.genes)
    doubts = np.maximum(fourth / cells - (products.diagonal() / cells) ** 2, 1e-12) / cells
    variances[genes] = _shrunk(variances[genes], doubts[genes])
    covariance = levels + np.diag(counting)
    noise = np.maximum(covariance.diagonal() - variances, counting / 2 + 1e-6)
    np.fill_diagonal(covariance, noise + np.maximum(variances, 0))
    return covariance, noise


def _shrunk(variances: Floats, doubts: Floats) -> Floats:
    """A rare gene's counts say little of how its level varies, so it borrows from the other genes."""
    clear = variances[doubts <= np.median(doubts)]
    typical = max(float(np.median(clear)), _LEAST_VARIANCE)
    spread = max(float(clear.std()), typical / 2)
    return np.maximum(typical + (variances - typical) * spread**2 / (spread**2 + doubts), _LEAST_VARIANCE)
