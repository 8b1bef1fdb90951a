"""The wells that confirm a claimed loop: a probe with a breaker, and each of the two left out."""

import math
from collections import Counter
from collections.abc import Collection

import numpy as np

from planner.design.limits import Allowance, Draft
from planner.design.purposes import background_purpose
from planner.design.questions import Questions, focus_nodes
from planner.design.strategy import Situation
from planner.quality.round_trips import (
    LEAST_FADING,
    MOST_LOOPS,
    Estimate,
    Leg,
    RoundTrips,
    by_preference,
    progress,
)
from planner.records.condition import Condition, condition_name
from planner.records.network import Network
from planner.records.one_of import completions
from planner.records.panel import Panel
from planner.records.wording import loop_name
from planner.search.posterior import Posterior

_LEAST_SHARE, _MOST_SHARE = 0.05, 0.8
_ERRORS_OUTWEIGHING_LOOPS = 2.0
_USUAL_FADING = 0.6
_AIMED_SCORE = 3.2
_FIRST_TRY = 2.0
_BREAKER_PREFERENCE = 1.5

Wanted = dict[Condition, tuple[float, str]]
"""Further wells, and their purpose."""


def loop_share(questions: Questions) -> float:
    """The part of a batch that may go to loops: the less else is open, the more."""
    errors = questions.stakes[questions.real].sum()
    return max(_LEAST_SHARE, _MOST_SHARE * math.exp(-errors / _ERRORS_OUTWEIGHING_LOOPS))


class LoopChecks:
    """For the claimed loops that are not yet confirmed, with the reagents of `shelf`."""

    def __init__(
        self,
        situation: Situation,
        network: Network,
        posterior: Posterior,
        shelf: Panel,
        breakers: Collection[str],
    ) -> None:
        self._shelf, self._breakers, self._wells_left = shelf, breakers, Allowance.of(situation).wells
        self._trips = RoundTrips(network, posterior.measurements, posterior.panel)
        self._preferred = by_preference(shelf, shelf.reagents, posterior.responses.moving)
        self._run = Counter(well.condition for well in posterior.measurements.wells)
        focus = focus_nodes(shelf) or set(shelf.nodes)
        loops = (loop for loop in network.loops(MOST_LOOPS) if focus.intersection(loop))
        self._loops = [loop for loop in loops if not network.loop(*loop).confirmed]

    def schedule(self, draft: Draft, share: float) -> list[str]:
        """Add their wells, as far as `share` of the batch goes. Gives a note for each loop that got some."""
        each = {loop: self._wanted(loop, share * self._wells_left) for loop in self._loops}
        wanted, keep, given = Wanted(), draft.wells_left * (1 - share), set[Condition]()
        for own in each.values():
            _merge(wanted, own)
        while draft.wells_left > keep:
            short = [
                c for c, (wells, _) in wanted.items() if draft.counts[c] < round(wells) and draft.can_add(c)
            ]
            if not short:
                break
            neediest = min(short, key=lambda c: (draft.counts[c] / wanted[c][0], -len(c), wanted[c][0]))
            draft.add(neediest, wanted[neediest][1])
            given.add(neediest)
        return [
            f"Some wells check the loop {loop_name(loop)}." for loop in each if given.intersection(each[loop])
        ]

    def _wanted(self, loop: tuple[str, ...], most: float) -> Wanted:
        """Nothing where the shelf allows no check, or where `most` wells could not complete it."""
        at_hand = (own for own in self._trips.backgrounds if own <= self._shelf.reagents.keys())
        ways = {background: self._trips.legs(loop, self._preferred, background) for background in at_hand}
        background = max(ways, key=lambda own: (progress(ways[own]), bool(own)))
        legs, opening, wanted = ways[background], f"Checks the loop {loop_name(loop)}", Wanted()

        def well_of(*reagents: str) -> Condition | None:
            return next(completions(self._shelf, background.union(reagents)), None)

        pairs = {
            leg: both
            for leg in legs
            if leg.witness and not leg.persists and (both := well_of(leg.probe, leg.cut))
        }
        if not pairs or not all(leg.reached for leg in legs):
            return {}
        for leg in legs:
            wells = _wells_for(leg.arrival, _hoped(leg.arrival))
            if not leg.arrival.clear and wells <= most and (alone := well_of(leg.probe)):
                purpose = (
                    f"{opening}. Compare {leg.reached} with {condition_name(alone - {leg.probe})}: if it "
                    "moves, a response gets that far round; if not, the loop is in doubt."
                )
                wanted[alone] = wells, purpose
        if not any(leg.fades(len(legs)) for leg in legs):
            leg = min(pairs, key=self._drawbacks)
            _merge(wanted, self._for_fading(opening, leg, pairs[leg], most))
        return wanted

    def _drawbacks(self, leg: Leg) -> tuple[bool, float]:
        preference = _BREAKER_PREFERENCE if leg.cut in self._breakers else 1
        return not leg.response.clear, _wells_for_fading(leg) / preference

    def _for_fading(self, opening: str, leg: Leg, both: Condition, most: float) -> Wanted:
        if (wells := _wells_for_fading(leg)) > most:
            wells = 0.0 if math.isfinite(leg.fading.error) else 1.0
        wanted = Wanted()
        for condition, purpose in _four_conditions(opening, leg, both).items():
            # Other wells serve as the pair's references, whatever else they hold.
            alike = sum(number for own, number in self._run.items() if own & both == condition)
            if wells and self._shelf.allows(condition):
                short = wells if condition == both else self._run[both] + wells - alike
                wanted[condition] = short, purpose
        return wanted


def _merge(wanted: Wanted, more: Wanted) -> None:
    for condition, (wells, purpose) in more.items():
        if wells > wanted.get(condition, (0.0,))[0]:
            wanted[condition] = wells, purpose


def _four_conditions(opening: str, leg: Leg, both: Condition) -> dict[Condition, str]:
    probed, cut, neither = both - {leg.cut}, both - {leg.probe}, both - {leg.probe, leg.cut}
    return {
        both: f"{opening}, cut by {leg.cut}. Compare {leg.witness} with {condition_name(cut)}: if its "
        f"response to {leg.probe} fades, it came round the loop; if it persists, it took another route.",
        cut: f"{opening}. Leaves {leg.probe} out of {condition_name(both)}: if {leg.witness} reads alike in "
        "both, the cut stopped the response.",
        probed: f"{opening}. Leaves {leg.cut} out of {condition_name(both)}: with the loop intact, "
        f"{leg.witness} should differ from {condition_name(neither)}; if it does not, the loop is in doubt.",
        neither: background_purpose(neither),
    }


def _wells_for_fading(leg: Leg) -> float:
    """The wells so far may already show that it fades less than usual."""
    response = _hoped(leg.response)
    hoped = leg.faded_share * response + leg.fading.error / 2
    return _wells_for(
        leg.fading, float(np.fmax(np.fmin(hoped, _USUAL_FADING * response), LEAST_FADING * response))
    )


def _wells_for(estimate: Estimate, size: float) -> float:
    """The further wells that would show a shift of `size` clearly, against as many others."""
    if not math.isfinite(size * estimate.noise):
        return _FIRST_TRY
    known = estimate.error**-2 if math.isfinite(estimate.error) else 0.0
    return max(1.0, 2 * estimate.noise**2 * (_AIMED_SCORE**2 / max(size**2, 1e-12) - known))


def _hoped(estimate: Estimate) -> float:
    """A shift that looks too small to show may have come out small by chance."""
    return abs(estimate.size) + estimate.error / 2
