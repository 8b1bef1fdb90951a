"""The rivals of the best structure, fitted closest first, and the further rivals that those lead to."""

import heapq
import math
from collections import Counter, defaultdict
from itertools import count
from typing import NamedTuple

from planner.search.proposals import Expandable, Proposal, View
from planner.search.quadratic import Change
from planner.search.rivals import unconfirmed
from planner.search.settings import SETTINGS
from planner.search.trials import Trials

Dropping = tuple[int, Change]
"""A link that a change drops, with those that it adds into the same node."""


class _Lead(NamedTuple):
    """A proposal from a view that lies `behind` the best structure, with the margin to `hope` for."""

    hope: float
    ticket: int
    behind: float
    view: int
    proposal: Proposal
    doubt: float = 0.0


class Survey[Fitted: Expandable]:
    """`misleading` counts how often each dropping cost far more than its quadratic said."""

    def __init__(self, trials: Trials[Fitted], misleading: Counter[Dropping]) -> None:
        self.trials, self.links, self.held, self.misleading = (
            trials,
            trials.links,
            trials.best.held,
            misleading,
        )
        self._views: list[View[Fitted]] = []
        self._leads: list[_Lead] = []
        self._tickets = count()
        self._closest = defaultdict[int, float](lambda: math.inf)
        """For each link, the margin of the closest rival that toggles it."""

    def margins(self, view: View[Fitted], proposals: list[Proposal]) -> dict[Change, float] | None:
        """Of each close rival, or None after moving to a better structure."""
        margins: dict[Change, float] = {}
        self._follow(view, proposals, 0.0)
        while self._leads:
            lead = heapq.heappop(self._leads)
            fit, promised = self._views[lead.view].fit, lead.behind - lead.proposal.gain
            whole = lead.proposal.change ^ fit.held ^ self.held
            if whole in margins or (promised > 0 and all(self._closest[link] < promised for link in whole)):
                continue
            dropped = self._droppings(fit, lead.proposal.change)
            doubt = SETTINGS.doubt * max((self.misleading[own] for own in dropped), default=0)
            if doubt > lead.doubt:
                heapq.heappush(self._leads, lead._replace(hope=lead.hope + doubt - lead.doubt, doubt=doubt))
                continue
            if (margin := self._weighed(lead, whole, dropped)) is None:
                return None
            margins[whole] = margin
            self._closest.update((link, min(self._closest[link], margin)) for link in whole)
        return {change: margin for change, margin in margins.items() if margin < 2 * SETTINGS.window}

    def _follow(self, view: View[Fitted], proposals: list[Proposal], behind: float) -> None:
        self._views.append(view)
        for proposal in proposals:
            turning = proposal.gain < 0 and self.links.turns(proposal.change, view.fit.held)
            hope = behind - proposal.gain * (SETTINGS.trust_in_turns if turning else 1)
            if view.fit is self.trials.best and self.links.opens_pair(proposal.change, self.held):
                # Half of a 2-cycle may only amplify noise, which the quadratic cannot hand back.
                hope = min(hope, SETTINGS.plateau)
            if hope < 2 * SETTINGS.window and not proposal.change & (view.fit.held ^ self.held):
                heapq.heappush(
                    self._leads, _Lead(hope, next(self._tickets), behind, len(self._views) - 1, proposal)
                )

    def _weighed(self, lead: _Lead, whole: Change, dropped: list[Dropping]) -> float | None:
        """The lead's margin: remembered, taken from the quadratic, or fitted. None if it proves better."""
        trials, view, change = self.trials, self._views[lead.view], lead.proposal.change
        promised, known = lead.behind - lead.proposal.gain, trials.known_gain(view.fit, change)
        worth_fitting = (
            trials.work < trials.limit
            and (lead.hope < SETTINGS.window or self._long_shot(view, change))
            and (promised < SETTINGS.plausible or bool(whole & self.held))
        )
        leads_on = worth_fitting and self.links.turns(change, view.fit.held)
        if known is not None and not (leads_on and lead.behind - known < SETTINGS.plateau):
            return max(lead.behind - known, -SETTINGS.improvement)
        if not worth_fitting:
            return unconfirmed(promised + lead.doubt)
        if trials.improves(fit := trials.fitted(view, change, SETTINGS.window)):
            return None
        margin = trials.value(trials.best) - trials.value(fit) if fit else math.inf
        self.misleading.update(dropped if margin > promised + SETTINGS.surprise else ())
        if fit and self._opens_new_ground(whole, margin):
            further = trials.view(fit)
            self._follow(further, further.proposals(self.links.touched(whole)), margin)
        return margin

    def _long_shot(self, view: View[Fitted], change: Change) -> bool:
        """Work to spare goes to the far changes that the quadratic judges worst."""
        spare = self.trials.work < SETTINGS.long_shots * self.trials.limit
        return (
            spare and view.fit is self.trials.best and len(change) > 2 and self.links.turns(change, self.held)
        )

    def _opens_new_ground(self, whole: Change, margin: float) -> bool:
        reach = SETTINGS.plateau * (3 if self.links.turns(whole, self.held) else 1)
        replaces = bool(whole & self.held and whole - self.held)
        return margin < reach and replaces and any(self._closest[link] > margin + 1 for link in whole)

    def _droppings(self, fit: Fitted, change: Change) -> list[Dropping]:
        size, added = self.links.nodes, change - fit.held
        return [(link, frozenset(k for k in added if k % size == link % size)) for link in change & fit.held]
