"""The experiments of Itani et al. (2010): probe, then break the loops and leave one out."""

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from planner.design.limits import Allowance, Draft, least_wells
from planner.design.strategy import Proposal, Situation, Stop
from planner.errors import InputError
from planner.learners.breaking import Breaking, probes, split_at_probes
from planner.learners.itani import learn_itani
from planner.learners.methods import Learner
from planner.records.batch import Request
from planner.records.condition import CONTROL, Condition, condition_name
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.one_of import choices, plainest_background
from planner.records.panel import Panel

_PROBING_SHARE = 0.3


@dataclass(frozen=True)
class Itani:
    """`breakers` gives I_C in place of the probes.

    The paper measures every condition alike, which `wells_per_condition` does. Without it the whole budget is
    spent, and most of it on the cycle-breaking condition, since most edges are learned from that alone.
    """

    breakers: Sequence[str] | None = None
    wells_per_condition: int | None = None
    method = "itani"

    def __post_init__(self) -> None:
        if self.wells_per_condition is not None and self.wells_per_condition < 1:
            raise InputError(f"wells_per_condition is {self.wells_per_condition}. Give 1 or more.")

    @property
    def learner(self) -> Learner:
        """Reads whatever has been run, since a budget may end before the algorithm does."""
        return functools.partial(_learn, breakers=self.breakers)

    def propose(self, situation: Situation) -> Proposal | Stop:
        # A probe must show whether its own target moves, so only measured targets take part.
        measurements, panel = _on_background(situation.measurements, situation.panel.measured_view())
        left, background = Allowance.of(situation), plainest_background(situation.panel)
        # A probe that failed is tried once more, and only while that leaves a batch for the last step.
        tries = Counter(
            c - background for batch in situation.batches for c in {well.condition for well in batch.wells}
        )
        wanted = [c for c in probes(measurements, panel) if c not in measurements.conditions and tries[c] < 2]
        has_time = left.batches > 1 or (not situation.batches and self.breakers is None)
        if wanted and has_time and (requests := self._probe(situation, [c for c in wanted if c])):
            return Proposal(requests, ("Probes: each reagent alone, to find the targets on loops.",))

        early, later = split_at_probes(measurements, panel)
        if self.breakers is None:
            breaking = Breaking.from_probes(early, panel)
        else:
            breaking = Breaking.given(self.breakers, measurements, panel)
        if self.wells_per_condition and set(breaking.conditions) <= set(later.conditions):
            return Stop("Every condition of the paper's algorithm has been run.")
        if not (requests := self._break_loops(situation, breaking)):
            return Stop("The budget is spent: the cycle-breaking condition costs more than is left.")
        note = (
            f"I_C is perturbed by {condition_name(breaking.condition)}: all of it, then all but one."
            if breaking.condition
            else "No probe came back to its own target, so the network is learned from controls."
        )
        return Proposal(requests, (note, *breaking.notes))

    def _probe(self, situation: Situation, singles: list[Condition]) -> tuple[Request, ...]:
        left = Allowance.of(situation)
        purposes = {CONTROL: "The baseline that each probe is compared with."}
        purposes |= {c: f"Shows what descends from the target of {condition_name(c)}." for c in singles}
        # Every probe is compared with the same controls, for which the square root is the best ratio.
        shares = dict.fromkeys(purposes, 1.0) | {CONTROL: math.sqrt(max(1, len(singles)))}
        least = (len(singles) + 1) * least_wells(situation.panel)
        part = _PROBING_SHARE * (self.breakers is None) / (1 + len(situation.batches))
        if left.batches == 1:
            # No second batch will come, so the acyclic graph has to be learned from these controls.
            part, shares[CONTROL] = 1.0, max(1.0, len(singles))
        wells = max(least, round(part * left.wells))
        return self._share(situation, purposes, shares, wells, left.money * min(1.0, wells / left.wells))

    def _break_loops(self, situation: Situation, breaking: Breaking) -> tuple[Request, ...]:
        left, broken = Allowance.of(situation), breaking.condition
        purposes = {broken: "Breaks the loops that the probes found, to learn the acyclic part."}
        for name in sorted(broken):
            purposes[broken - {name}] = f"Leaves out {name}, to show the edges that it cuts."
        shares = dict.fromkeys(purposes, 1.0) | {broken: 2.0 * max(1, len(broken))}
        return self._share(situation, purposes, shares, left.wells, left.money)

    def _share(
        self,
        situation: Situation,
        purposes: Mapping[Condition, str],
        shares: Mapping[Condition, float],
        wells: int,
        money: float,
    ) -> tuple[Request, ...]:
        """Wells in proportion to `shares`, or none if no condition gets any."""
        most = self.wells_per_condition or math.inf
        if self.wells_per_condition:
            wells, money = Allowance.of(situation).wells, math.inf
        draft, background = Draft(situation, wells, money), plainest_background(situation.panel)
        purposes, shares = (
            {c | background: own for c, own in purposes.items()},
            {c | background: own for c, own in shares.items()},
        )
        while open_to := [c for c in purposes if draft.counts[c] < most and draft.can_add(c)]:
            neediest = min(open_to, key=lambda condition: draft.counts[condition] / shares[condition])
            draft.add(neediest, purposes[neediest])
        return draft.requests() if any(draft.counts[condition] for condition in purposes) else ()


def _learn(measurements: Measurements, panel: Panel, breakers: Sequence[str] | None) -> Network:
    return learn_itani(*_on_background(measurements, panel), breakers=breakers, partial=True)


def _on_background(measurements: Measurements, panel: Panel) -> tuple[Measurements, Panel]:
    """The paper knows one baseline, so with `design.one_of` one background stands for the control."""
    if not (background := plainest_background(panel)):
        return measurements, panel
    listed = CONTROL.union(*choices(panel))
    wells = (
        replace(well, condition=well.condition - background)
        for well in measurements.wells
        if well.condition & listed == background
    )
    names = background.union(panel.reagents[name].compound or name for name in background)
    rules = {
        "one_of": (),
        "never_together": tuple(clash - names for clash in panel.design.never_together),
        "veto": tuple(veto - names for veto in panel.design.veto if len(veto & names) == len(background)),
    }
    assay = panel.assay and panel.assay.model_copy(
        update={"max_reagents_per_well": panel.assay.max_reagents_per_well - len(background)}
    )
    shelf = panel.with_reagents(name for name in panel.reagents if name not in listed)
    return measurements.with_wells(wells), shelf.model_copy(
        update={"design": panel.design.model_copy(update=rules), "assay": assay}
    )
