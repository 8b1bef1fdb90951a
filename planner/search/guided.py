"""The search for models whose fits are dear: a quadratic proposes changes, and exact fits decide.

It grows a structure by many links at a time, then surveys its rivals, closest first, and moves on whenever
one proves better. All limits are counts, so the result does not depend on the machine.
"""

from __future__ import annotations

import heapq
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import count
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from planner.arrays import Floats, Ints
from planner.progress import track
from planner.search.kicks import exchanges, relinkings
from planner.search.link_prior import LinkPrior
from planner.search.quadratic import Change, Quadratic


@dataclass(frozen=True)
class Settings:
    improvement: float = 0.3
    window: float = 7.0
    repair_steps: int = 4
    most_fits: int = 120
    fewest_fits: int = 20
    work: float = 3e11
    candidates: int = 320
    candidates_per_node: int = 6
    plateau: float = 4.0
    distrust: float = 0.3
    log: bool = False


SETTINGS = Settings()


class Expansion(Protocol):
    """A fit to second order, from which changes can be fitted."""

    @property
    def quadratic(self) -> Quadratic: ...


class Expandable(Protocol):
    """A fitted set of links."""

    @property
    def held(self) -> frozenset[int]: ...

    @property
    def evidence(self) -> float: ...

    @property
    def cost(self) -> float: ...

    def screened(self) -> Floats: ...

    def expand(self, links: Ints) -> Expansion: ...

    def changed(self, change: Change, expansion, least: float = ..., rounds: int = ...) -> Self | None: ...

    def refined(self) -> Self: ...


Fitted = TypeVar("Fitted", bound=Expandable)


class Found(NamedTuple):
    best: Expandable
    margins: dict
    weighed: list
    gains: Floats
    finished: bool


class _View(NamedTuple):
    """A fit with its expansion, and that expansion's quadratic with the prior on links added."""

    fit: Expandable
    expansion: Expansion
    quadratic: Quadratic


class GuidedSearch(Generic[Fitted]):
    def __init__(self, start: Fitted, prior: LinkPrior) -> None:
        self.best, self.prior, self.links = start, prior, prior.links
        self.fits = 0
        self.misled = Counter()
        self.tried: dict[tuple[Change, frozenset[int]], float] = {}

    def value(self, fit: Fitted) -> float:
        return fit.evidence + self.prior.log_prior(fit.held)

    @property
    def budget(self) -> float:
        return np.clip(SETTINGS.work / self.best.cost, SETTINGS.fewest_fits, SETTINGS.most_fits)

    def run(self) -> dict[Change, float]:
        for steps in (0, SETTINGS.repair_steps):
            for _ in range(12):
                if not self._grow(steps):
                    break
                if not steps:
                    self.best = self.best.refined(True)
            self.best = self.best.refined()
        rivals = self._settle(self.budget)
        if (sharp := self.best.sharpened()) is not None:
            self.best = sharp
            self.say("sharpened")
            rivals = self._settle(self.fits + self.budget / 5)
        gains = self.best.screened() + self.prior.odds_at(self.best.held)
        gains[self.view.quadratic.links] = self.view.quadratic.gains()
        self.best.__dict__["search"] = self
        return Found(self.best, rivals, self.view.quadratic.links.tolist(), gains, self.fits < self.limit)

    def _settle(self, limit):
        self.tried.clear()
        self.limit, start = limit, self.value(self.best)
        while (rivals := self._survey()) is None:
            if self.value(self.best) > start + 15:
                self.best = self.best.refined()
                start = self.value(self.best)
        return rivals

    def say(self, *words) -> None:
        if SETTINGS.log:
            print(
                round(__import__("time").process_time(), 1),
                self.fits,
                f"{self.value(self.best):.1f}",
                len(self.best.held),
                *words,
            )

    def name(self, change) -> str:
        n = self.links.nodes
        return " ".join(
            ("-" if k in self.best.held else "+")
            + (
                f"{k // n}>{k % n}"
                if k // n < n
                else f"r{k // n - n}>{k % n}"
                if k // n < self.links.sources
                else f"{k // n - self.links.sources}~{k % n}"
            )
            for k in sorted(change)
        )

    def _view(self, fit: Fitted, hiding: bool = True) -> _View:
        links, odds = self.links, self.prior.odds_at(fit.held)
        held = np.array(sorted(fit.held), dtype=int)
        promise = fit.screened() + odds
        edges = links.tables(np.isin(np.arange(links.count), held).astype(float))[0][: links.nodes]
        near = edges + edges.T
        slopes, hidden = links.tables(promise)
        slopes[: links.nodes] += 1e6 * edges.T + 6.0 * (near @ near > 0)
        hidden += 8.0 * (near > 0) if hiding else -np.inf
        if not hiding and NODIRECT:
            promise[odds < self.prior.log_odds[1] - 3] = -np.inf
        promise[held] = np.inf
        most = len(held) + max(SETTINGS.candidates, SETTINGS.candidates_per_node * links.nodes)
        order = np.argsort(-promise, kind="stable")[:most]
        chosen = np.sort(order[promise[order] > -np.inf])
        expansion = fit.expand(chosen)
        quadratic = expansion.quadratic
        bonuses = quadratic.bonuses + np.where(quadratic.held, -odds[chosen], odds[chosen])
        return _View(fit, expansion, replace(quadratic, bonuses=bonuses))

    def _proposals(
        self, view: _View, steps: int, around: set[int] | None = None
    ) -> list[tuple[float, Change]]:
        quadratic, held = view.quadratic, view.fit.held
        gains, known = quadratic.gains(), set(quadratic.links.tolist())
        order = np.argsort(-gains, kind="stable")[: 4 * self.links.nodes]
        kicks = [
            frozenset([link]) for link in quadratic.links[order[gains[order] > -2 * SETTINGS.window]].tolist()
        ]
        kicks += relinkings(self.links, held)
        kicks += exchanges(self.links, held) if steps else ()
        by_length = defaultdict(list)
        for kick in dict.fromkeys(kicks):
            if kick and kick <= known and (around is None or around & self.links.touched(kick)):
                by_length[len(kick)].append(sorted(kick, key=lambda link: (link in held, link)))
        found: dict[Change, float] = {}
        for own in by_length.values():
            found |= quadratic.repaired(own, self.links.ends(quadratic.links), steps)
        return sorted(((gain, change) for change, gain in found.items()), key=lambda item: -item[0])

    def _key(self, fit: Fitted, change: Change) -> tuple[Change, frozenset[int]]:
        nodes = self.links.touched(change)
        return change, frozenset(link for link in fit.held if link % self.links.nodes in nodes)

    def _try(self, view: _View, change: Change, slack: float, rounds: int = 10) -> Fitted | None:
        self.fits, at = self.fits + 1, view.fit
        least = self.value(self.best) - slack - self.prior.log_prior(at.held ^ change)
        fit = at.changed(change, view.expansion, least, rounds)
        self.tried[self._key(at, change)] = self.value(fit) - self.value(at) if fit else -math.inf
        return fit

    def _together(self, view: _View, proposals: list[tuple[float, Change]]) -> list[Change]:
        """The good, untried proposals that keep their worth beside the better ones."""
        taken: list[Change] = []
        union, total, targets, pairs = frozenset[int](), 0.0, set[int](), set[frozenset[int]]()
        least = 1.0
        for gain, change in proposals:
            if gain < least:
                break
            own = {link % self.links.nodes for link in change}
            own_pairs = {frozenset(self.links.pair(link)) for link in change}
            if own & targets or own_pairs & pairs or self._key(view.fit, change) in self.tried:
                continue
            targets, pairs, least = targets | own, pairs | own_pairs, max(least, LEAST * gain)
            if (joint := view.quadratic.gain(union | change)) > total + 0.6 * gain:
                taken.append(change)
                union, total = union | change, joint
        return taken

    def _grow(self, steps: int) -> bool:
        view = self._view(self.best, hiding=steps > 0)
        taken = self._together(view, self._proposals(view, steps or FIRSTSTEPS))
        while taken and self.fits < self.budget:
            change = frozenset[int]().union(*taken)
            fit = self._try(view, change, 0.0, 4)
            self.say(
                "grow",
                self.name(change),
                f"{view.quadratic.gain(change):.1f}",
                fit and f"{self.value(fit) - self.value(self.best):.1f}",
            )
            if fit and self.value(fit) > self.value(self.best) + SETTINGS.improvement:
                self.best = fit
                return True
            taken = taken[: len(taken) // 2]
        return False

    def _survey(self) -> dict[Change, float] | None:
        """The margin of each close rival, or None after moving to a better structure."""
        best, margins, leaders = self.best, dict[Change, float](), defaultdict(lambda: math.inf)
        waiting, ticket = [], count()

        def offer(view: _View, behind: float) -> list[tuple[float, Change]]:
            moved = view.fit.held ^ best.held
            proposals = self._proposals(view, SETTINGS.repair_steps, self.links.touched(moved) or None)
            for gain, change in proposals:
                turns = self.links.turns(change, view.fit.held)
                hope = behind - (gain * SETTINGS.distrust if gain < 0 and turns else gain)
                if hope < 2 * SETTINGS.window and not (moved and change & moved):
                    heapq.heappush(waiting, (hope, next(ticket), behind, gain, view, change, 0.0))
            return proposals

        self.view = self._view(best)
        if len(taken := self._together(self.view, offer(self.view, 0.0))) > 1 and self.fits < self.limit:
            fit = self._try(self.view, frozenset[int]().union(*taken), 0.0)
            if fit and self.value(fit) > self.value(best) + SETTINGS.improvement:
                self.best = fit
                return None
        while waiting:
            hope, _, behind, gain, view, change, counted = heapq.heappop(waiting)
            whole, margin = change ^ view.fit.held ^ best.held, behind - gain
            if whole in margins or (margin > 0 and all(leaders[link] < margin for link in whole)):
                continue
            doubt = 3.0 * max((self.misled[link] for link in change & view.fit.held), default=0)
            if doubt > counted:
                heapq.heappush(
                    waiting, (hope + doubt - counted, next(ticket), behind, gain, view, change, doubt)
                )
                continue
            known = self.tried.get(self._key(view.fit, change))
            worth_fitting = (
                self.fits < self.limit and hope < SETTINGS.window and (margin < 1 or whole & best.held)
            )
            if known is not None and (
                not worth_fitting
                or behind - known > SETTINGS.plateau
                or not self.links.turns(change, view.fit.held)
            ):
                margin = max(behind - known, -SETTINGS.improvement)
            elif worth_fitting:
                fit = self._try(view, change, SETTINGS.window)
                self.say(
                    "try",
                    self.name(whole),
                    f"{-margin:.1f}",
                    fit and f"{self.value(fit) - self.value(best):.1f} {fit.optimum.converged}",
                )
                if fit is None:
                    continue
                margin = self.value(best) - self.value(fit)
                if margin > behind - gain + 40:
                    self.misled.update(change & view.fit.held)
                if margin < -SETTINGS.improvement:
                    self.best = fit
                    return None
                turns = self.links.turns(whole, best.held)
                if (
                    margin < SETTINGS.plateau * (3 if turns else 1)
                    and whole & best.held
                    and whole - best.held
                    and any(leaders[link] > margin + 1 for link in whole)
                ):
                    self.fits += 1
                    offer(self._view(fit), margin)
            else:
                margin = max(margin + doubt, 1.0 if whole & best.held else 2.0)
            margins[whole] = margin
            for link in whole:
                leaders[link] = min(leaders[link], margin)
        return {change: margin for change, margin in margins.items() if margin < 2 * SETTINGS.window}


LEAST = 0.1
NODIRECT = 1
FIRSTSTEPS = 2
