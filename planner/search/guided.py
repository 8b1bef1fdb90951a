"""The search for models whose fits are dear: a quadratic proposes changes, and exact fits decide.

It grows a structure by many links at a time, then surveys its rivals, closest first, and moves on whenever
one proves better.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from planner.arrays import Bools, Floats
from planner.progress import track
from planner.search.kicks import tangled
from planner.search.link_prior import LinkPrior
from planner.search.proposals import Expandable, Proposal, View, unmoved
from planner.search.quadratic import Change
from planner.search.rewiring import Rewiring
from planner.search.settings import SETTINGS
from planner.search.survey import Dropping, Survey
from planner.search.trials import Trials


@dataclass(frozen=True, eq=False)
class Found[Fitted: Expandable]:
    """`margins` say how far each rival lies below `best`, and `gains` what each toggle alone would bring.

    `weighed` are the links that were weighed jointly. It `finished` if it ran out of rivals before work.
    """

    best: Fitted
    margins: dict[Change, float]
    gains: Floats
    weighed: list[int]
    finished: bool
    passed: dict[Change, float]
    """The margins of the close structures that were fitted on the way."""


class GuidedSearch[Fitted: Expandable](Trials[Fitted]):
    def __init__(self, start: Fitted, prior: LinkPrior) -> None:
        super().__init__(start, prior, SETTINGS.work(prior.links.nodes))
        self._large, self._misleading = start.dear, Counter[Dropping]()
        self._let_down = False

    def run(self) -> Found[Fitted]:
        if self._large:
            self._rewire()
        else:
            start = self.best
            self._grow_all(plain=True)
            self._grow_all(plain=False)
            if self._patched():
                self._start_again(start)
        found = self._settle()
        if sharp := self.best.sharpened():
            self.adopt(sharp)
            self.limit = self.work + SETTINGS.final_share * self.limit
            found = self._settle()
        return found

    def _patched(self) -> bool:
        """Whether growth shows the marks of a wrong turn: a clear gain that failed, or a far-fetched link."""
        far_fetched = self.prior.far_fetched[sorted(self.best.held)]
        return self.best.tested and bool(far_fetched.any() or self._let_down)

    def _start_again(self, start: Fitted) -> None:
        """Grow another way, which errs elsewhere, and keep the better."""
        first, self.best, before = self.best, start, self.work
        self._rewire()
        self._grow_all(plain=True)
        self._grow_all(plain=False)
        self.limit += self.work - before
        rival = first.on_scale_of(self.best)
        self.best = self.best if self.value(self.best) > self.value(rival) else first

    def _rewire(self) -> None:
        barred = unmoved(self.best.screened(), self.prior) & (not self.best.tested)
        for step in track(range(SETTINGS.rewirings), "Searching for the network"):
            # A node may pass for slow until all the ligands that reach it are tried together.
            rewiring = self._rewiring(barred, np.flatnonzero(self.prior.reach).tolist() * (step < 2))
            wiring = rewiring.untangled() if step else rewiring.settled()
            if step < 2 or wiring.value > rewiring.start.value + SETTINGS.worth_refining:
                self.adopt(self.best.rewired(wiring.slopes(), grown=step > 0))

    def _rewiring(self, barred: Bools | None = None, tried: Iterable[int] = ()) -> Rewiring:
        ordinary = self.prior.odds_at(self.best.held)
        odds = np.where(self.prior.far_fetched, -np.inf, ordinary)
        if barred is not None:
            self.links.tables(odds)[0][: self.links.nodes][barred] = -np.inf
        odds[sorted(self.best.held)] = ordinary[sorted(self.best.held)]
        held = [link for link in self.best.held.union(tried) if link < self.links.sources * self.links.nodes]
        return Rewiring(self.best.moments(), self.links.tables(odds)[0], held)

    def _grow_all(self, plain: bool) -> None:
        for _ in track(range(SETTINGS.growth_steps), "Searching for the network"):
            before = self.best.held
            if not self._grow(plain):
                break
            if plain and len(before ^ self.best.held) > len(before) / 2:
                self.adopt(self.best.refined(grown=False))
        if plain:
            self._regrow_tangles()
        self.adopt(self.best.refined())

    def _grow(self, plain: bool) -> bool:
        """Take the good proposals together, or as many of them as prove to be good."""
        view = self.view(self.best, plain)
        taken = self._compatible(view, view.proposals())
        grown = self._take(view, taken)
        if taken and not grown:
            self._let_down |= view.quadratic.gain(frozenset[int]().union(*taken)) > SETTINGS.worth_refining
        return grown

    def _take(self, view: View[Fitted], taken: list[Change]) -> bool:
        while taken and self._affords(view.quadratic.gain(whole := frozenset[int]().union(*taken))):
            if self.improves(self.fitted(view, whole, 0.0)):
                return True
            additions = [change for change in taken if not change & view.fit.held]
            taken = additions if 0 < len(additions) < len(taken) else taken[: len(taken) // 2]
        return False

    def _affords(self, gain: float) -> bool:
        """A clear gain is followed up for longer than close rivals are."""
        overtime = self._large and gain > SETTINGS.worth_refining
        return self.work < self.limit * (SETTINGS.overtime if overtime else 1)

    def _regrow_tangles(self) -> None:
        """An edge that was first drawn backwards gets patched with more. By now it would be drawn better."""
        before = self.best
        edges = self.links.structure(before.held).adjacency()
        tangles = frozenset(np.flatnonzero(edges & tangled(edges)).tolist()) & before.held
        if tangles and (bare := self.fitted(self.view(before, True), tangles, math.inf)):
            self.best = bare
            for _ in track(range(SETTINGS.regrowth_steps), "Searching for the network"):
                if not self._grow(plain=True):
                    break
            self.best = max(before, self.best, key=self.value)

    def _settle(self) -> Found[Fitted]:
        self.forget()
        start = self.value(self.best)
        for _ in track(count(), "Weighing rival networks"):
            view = self.view(self.best)
            if (margins := self._survey(view)) is not None:
                break
            if self.value(self.best) > start + SETTINGS.worth_refining and self.work < self.limit:
                self.adopt(self.best.refined())
                start = self.value(self.best)
        assert margins is not None
        if self._large:
            for change, margin in self._rewiring().turns().items():
                if self.known_gain(self.best, change) is None:
                    margins[change] = min(margin, margins.get(change, math.inf))
        return Found(
            self.best,
            margins,
            view.gains(),
            view.quadratic.links.tolist(),
            self.work < self.limit,
            self.passed(),
        )

    def _survey(self, view: View[Fitted]) -> dict[Change, float] | None:
        """The margin of each close rival of the best structure, or None after moving to a better one."""
        taken = self._compatible(view, proposals := view.proposals())
        if len(taken) > 1 and self._take(view, taken):
            return None
        return Survey(self, self._misleading).margins(view, proposals)

    def _compatible(self, view: View[Fitted], proposals: list[Proposal]) -> list[Change]:
        return view.compatible(
            own for own in proposals if own.gain > 1 and self.known_gain(view.fit, own.change) is None
        )
