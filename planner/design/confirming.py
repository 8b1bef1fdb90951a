"""The wells that confirm a claimed loop: a probe with a breaker, and each of the two left out."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection

from planner.design.limits import Allowance, Draft
from planner.design.purposes import background_purpose
from planner.design.questions import Questions, focus_nodes
from planner.design.strategy import Situation
from planner.quality.round_trips import MOST_LOOPS, Estimate, Leg, RoundTrips, by_preference
from planner.records.condition import Condition, condition_name
from planner.records.network import Network
from planner.records.one_of import completions
from planner.records.panel import Panel
from planner.records.wording import loop_name

_LEAST_SHARE, _MOST_SHARE = 0.2, 0.8
"""Of a batch: the less else is open, the more."""
_USUAL_FADING = 0.6
_AIMED_SCORE = 3.2
_FIRST_TRY = 2.0
_BREAKER_PREFERENCE = 1.5

Wanted = dict[Condition, tuple[float, str]]


def schedule_checks(
    draft: Draft,
    situation: Situation,
    network: Network,
    questions: Questions,
    shelf: Panel,
    breakers: Collection[str],
) -> list[str]:
    """Add the wells that each unconfirmed loop needs, as far as a share of the batch goes. Gives notes."""
    posterior = questions.posterior
    preferred = by_preference(shelf, shelf.reagents, posterior.responses.moving)
    trips = RoundTrips(network, posterior.measurements, posterior.panel)
    share = _LEAST_SHARE + (_MOST_SHARE - _LEAST_SHARE) * math.exp(-questions.stakes[questions.real].sum())
    focus, most = focus_nodes(shelf), share * Allowance.of(situation).wells
    run = Counter(well.condition for well in posterior.measurements.wells)
    wanted, notes = Wanted(), []
    for loop in network.loops(MOST_LOOPS):
        if (not focus or focus.intersection(loop)) and not network.loop(*loop).confirmed:
            own = _wanted(loop, trips.legs(loop, preferred), shelf, breakers, most, run)
            notes += [f"Some wells check the loop {loop_name(loop)}."] * bool(own)
            for condition, (wells, purpose) in own.items():
                others, first_purpose = wanted.get(condition, (0.0, purpose))
                wanted[condition] = max(wells, others), first_purpose
    before = draft.wells_left
    while draft.wells_left > before * (1 - share):
        short = [c for c, (wells, _) in wanted.items() if draft.counts[c] < round(wells) and draft.can_add(c)]
        if not short:
            break
        neediest = min(short, key=lambda c: (draft.counts[c] / wanted[c][0], -len(c), wanted[c][0]))
        draft.add(neediest, wanted[neediest][1])
    return notes if draft.wells_left < before else []


def _wanted(
    loop: tuple[str, ...],
    legs: list[Leg],
    shelf: Panel,
    breakers: Collection[str],
    most: float,
    run: Counter[Condition],
) -> Wanted:
    """Nothing where the shelf allows no check, or where all the wells that are left could not complete it."""
    pairs = {
        leg: next(completions(shelf, frozenset([leg.probe, leg.cut])), None) for leg in legs if leg.witness
    }
    options = [leg for leg, pair in pairs.items() if pair and not leg.persists]
    if not options or not all(leg.reached for leg in legs):
        return {}
    opening, wanted = f"Checks the loop {loop_name(loop)}", Wanted()
    for leg in legs:
        if not leg.arrival.clear and (wells := _wells_for(leg.arrival, _hoped(leg.arrival))) <= most:
            alone = next(completions(shelf, frozenset([leg.probe])))
            purpose = (
                f"{opening}. Compare {leg.reached} with {condition_name(alone - {leg.probe})}: if it moves, "
                "a response gets that far round; if not, the loop is in doubt."
            )
            wanted[alone] = wells, purpose
    if any(leg.fades(len(legs)) for leg in legs):
        return wanted

    def needed(leg: Leg) -> float:
        return _wells_for(leg.fading._replace(noise=leg.response.noise), _USUAL_FADING * _hoped(leg.response))

    leg = min(
        options,
        key=lambda leg: (
            not leg.response.clear,
            needed(leg) / (_BREAKER_PREFERENCE if leg.cut in breakers else 1),
        ),
    )
    both, wells = pairs[leg], needed(leg)
    assert both
    if wells > most:
        if math.isfinite(leg.fading.error):
            return wanted
        wells = 1.0
    for condition, purpose in _four_conditions(opening, leg, both).items():
        # Other wells serve as the pair's references, whatever else they hold, and half as many will do.
        alike = sum(number for own, number in run.items() if own & both == condition)
        short = wells if condition == both else (run[both] + wells - alike) / 2
        if shelf.allows(condition):
            wanted[condition] = max(short, wanted.get(condition, (0.0,))[0]), purpose
    return wanted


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


def _wells_for(estimate: Estimate, size: float) -> float:
    """The further wells that would show a shift of `size` clearly, against as many others."""
    if not math.isfinite(size * estimate.noise):
        return _FIRST_TRY
    known = estimate.error**-2 if math.isfinite(estimate.error) else 0.0
    return max(1.0, 2 * estimate.noise**2 * (_AIMED_SCORE**2 / max(size**2, 1e-12) - known))


def _hoped(estimate: Estimate) -> float:
    """A shift that looks too small to show may have come out small by chance."""
    return abs(estimate.size) + estimate.error / 2
