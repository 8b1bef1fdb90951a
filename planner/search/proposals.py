"""The changes that a fit's second-order expansion suggests."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.search.equations import Moments
from planner.search.kicks import exchanges, relinkings
from planner.search.link_prior import LinkPrior
from planner.search.quadratic import Change, Quadratic
from planner.search.settings import SETTINGS

_NEARBY_EDGE, _NEARBY_HIDDEN = 6.0, 8.0
"""Links near held ones get this head start as candidates, since they could replace those."""
_KEPT_SHARE = 0.6


class Expansion[Result](Protocol):
    @property
    def quadratic(self) -> Quadratic: ...

    def changed(self, change: Change, least: float) -> Result | None:
        """The exact fit after `change`, which may be left rough once its evidence cannot reach `least`."""


class Expandable(Protocol):
    """A fitted set of links."""

    @property
    def held(self) -> frozenset[int]: ...

    @property
    def evidence(self) -> float:
        """The log marginal likelihood, up to a constant."""

    @property
    def work(self) -> float:
        """What it took to fit."""

    @property
    def round_work(self) -> float:
        """What one round of that took."""

    @property
    def dear(self) -> bool:
        """Whether exact fits are too dear to grow a structure by, or to try each turn of an edge."""

    @property
    def tested(self) -> bool:
        """Whether the data could show the equations to be wrong."""

    def moments(self) -> Moments: ...

    def rewired(self, slopes: Mapping[int, float], grown: bool) -> Self:
        """The fit of these links from these slopes, with the model's variation estimated again."""

    def screened(self) -> Floats:
        """A rough gain in evidence from adding each possible link."""

    def expand(self, links: Ints) -> Expansion[Self]: ...

    def refined(self, grown: bool = True) -> Self:
        """With the model's variation estimated again. Evidence from before and after is never compared."""

    def on_scale_of(self, other: Self) -> Self:
        """Refitted with the variation of `other`, so that their evidence can be compared."""

    def sharpened(self) -> Self | None:
        """On a more exact and dearer model, if there is one."""


class Proposal(NamedTuple):
    gain: float
    change: Change


def unmoved(evidence: Floats, prior: LinkPrior) -> Bools:
    """[source, target]: no reagent on the source has a response left to explain in the target.

    Siblings pass for each other's cause, unless edges start where reagents show them.
    """
    responses = prior.links.tables(evidence)[0][prior.links.nodes :]
    return np.asarray(prior.aims.any(axis=0)[:, None] & ~(prior.aims.T @ (responses >= 0)))


class View[Fitted: Expandable]:
    """A fit's neighbourhood, with the prior on links. A `plain` one has no hidden causes or off-targets."""

    def __init__(self, fit: Fitted, prior: LinkPrior, plain: bool) -> None:
        self.fit, self.links, self.plain = fit, prior.links, plain
        odds = prior.odds_at(fit.held)
        self._screened = (evidence := fit.screened()) + odds
        promise, edges = self._screened.copy(), self.links.structure(fit.held).adjacency()
        near, (slopes, hidden) = (edges | edges.T).astype(float), self.links.tables(promise)
        slopes[: self.links.nodes] += 1e9 * edges.T + _NEARBY_EDGE * (near @ near > 0)
        hidden += _NEARBY_HIDDEN * near
        promise[prior.far_fetched & plain] = -np.inf
        if plain:
            slopes[: self.links.nodes][unmoved(evidence, prior) & ~edges.T] = -np.inf
        rows, targets = self.links.cells(np.array(sorted(fit.held), dtype=int))[1:]
        twins = rows[rows < self.links.sources], targets[rows < self.links.sources]
        slopes[twins] += 1e9
        self.links.by_block(promise)[:, *twins] += 1e9
        promise[sorted(fit.held)] = np.inf
        most = len(fit.held) * (1 + self.links.blocks) + max(
            SETTINGS.candidates, SETTINGS.candidates_per_node * self.links.nodes
        )
        order = np.argsort(-promise, kind="stable")[:most]
        chosen = np.sort(order[promise[order] > -np.inf])
        self.expansion = fit.expand(chosen)
        quadratic = self.expansion.quadratic
        self.quadratic = replace(
            quadratic, bonuses=quadratic.bonuses + np.where(quadratic.held, -1, 1) * odds[chosen]
        )

    def gains(self) -> Floats:
        """From toggling each possible link alone."""
        gains = self._screened.copy()
        gains[self.quadratic.links] = self.quadratic.gains()
        return gains

    def proposals(self, around: set[int] | None = None) -> list[Proposal]:
        """Kicks that touch `around`, with and without their repairs, best first."""
        quadratic, held = self.quadratic, self.fit.held
        gains, known = quadratic.gains(), set(quadratic.links.tolist())
        order = np.argsort(-gains, kind="stable")[: 4 * self.links.nodes]
        kicks = [
            frozenset([link]) for link in quadratic.links[order[gains[order] > -2 * SETTINGS.window]].tolist()
        ]
        by_length = defaultdict(list)
        for kick in dict.fromkeys([*kicks, *relinkings(self.links, held), *exchanges(self.links, held)]):
            if kick and kick <= known and (around is None or around & self.links.touched(kick)):
                by_length[len(kick)].append(sorted(kick, key=lambda link: (link in held, link)))
        found: dict[Change, float] = {}
        for alike in by_length.values():
            found |= quadratic.repaired(
                alike, self.links.ends(quadratic.links), SETTINGS.repair_steps[not self.plain]
            )
        return sorted((Proposal(gain, change) for change, gain in found.items()), key=lambda own: -own.gain)

    def compatible(self, proposals: Iterable[Proposal]) -> list[Change]:
        """Those that keep their worth beside the better ones, and add links to other equations."""
        taken, union, total, least = list[Change](), frozenset[int](), 0.0, 0.0
        targets, pairs = set[int](), set[frozenset[int]]()
        for gain, change in proposals:
            if change & union:
                continue
            if not change <= self.fit.held:
                own = {link % self.links.nodes for link in change}
                own_pairs = {frozenset(self.links.ends(link)) for link in change}
                if gain < least or own & targets or own_pairs & pairs:
                    continue
                targets, pairs, least = (
                    targets | own,
                    pairs | own_pairs,
                    max(least, SETTINGS.weakest_companion * gain),
                )
            if (joint := self.quadratic.gain(union | change)) > total + _KEPT_SHARE * gain:
                taken.append(change)
                union, total = union | change, joint
        return taken
