"""Exact fits of proposed changes, with the best structure so far and the work that it all took.

Work is counted, not timed, so the result does not depend on the machine.
"""

import math

from planner.search.link_prior import LinkPrior
from planner.search.proposals import Expandable, View
from planner.search.quadratic import Change
from planner.search.settings import SETTINGS


class Trials[Fitted: Expandable]:
    def __init__(self, start: Fitted, prior: LinkPrior, limit: float) -> None:
        self.best, self.prior, self.links = start, prior, prior.links
        self.work, self.limit = start.work, limit
        self._tried: dict[tuple[Change, frozenset[int]], float] = {}
        self._values: dict[frozenset[int], float] = {}

    def value(self, fit: Fitted) -> float:
        """The log posterior, up to a constant."""
        return fit.evidence + self.prior.log_prior(fit.held)

    def adopt(self, refitted: Fitted) -> None:
        """Move to a fit whose evidence is on a new scale."""
        self.best, self.work = refitted, self.work + refitted.work
        self._values.clear()

    def view(self, fit: Fitted, plain: bool = False) -> View[Fitted]:
        self.work += SETTINGS.view_rounds * fit.round_work
        return View(fit, self.prior, plain)

    def fitted(self, view: View[Fitted], change: Change, slack: float) -> Fitted | None:
        """The exact fit, abandoned once it cannot come within `slack` of the best."""
        least = self.value(self.best) - slack - self.prior.log_prior(view.fit.held ^ change)
        fit = view.expansion.changed(change, least)
        self.work += (fit or view.fit).work
        gain = self.value(fit) - self.value(view.fit) if fit else -math.inf
        self._tried[self._context(view.fit, change)] = gain
        self._values |= {own.held: self.value(own) for own in (view.fit, fit) if own}
        return fit

    def passed(self) -> dict[Change, float]:
        """The margins of the close structures that were fitted on the way to the best."""
        held, best = self.best.held, self.value(self.best)
        close = {own: value for own, value in self._values.items() if value > best - SETTINGS.window}
        return {own ^ held: max(best - value, 0.0) for own, value in close.items() if own != held}

    def improves(self, fit: Fitted | None) -> bool:
        """Move to `fit` if it is better."""
        if fit is None or self.value(fit) <= self.value(self.best) + SETTINGS.improvement:
            return False
        self.best = fit
        return True

    def known_gain(self, fit: Fitted, change: Change) -> float | None:
        """What `change` gained, if it was fitted where the links into its nodes were the same."""
        return self._tried.get(self._context(fit, change))

    def forget(self) -> None:
        self._tried.clear()

    def _context(self, fit: Fitted, change: Change) -> tuple[Change, frozenset[int]]:
        nodes = self.links.touched(change)
        return change, frozenset(link for link in fit.held if link % self.links.nodes in nodes)
