"""The default strategy: probe, break the loops, leave one out, and follow up on what is still open."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np

from planner.design.advice import idle_reagents
from planner.design.allocation import Menu
from planner.design.fixed import fill_with_combinations
from planner.design.limits import BASELINE, Allowance, Draft, smallest_batch
from planner.design.loops import LoopPlan, loop_survives, plan_loops, plausible_graph
from planner.design.questions import Questions
from planner.design.strategy import Proposal, Situation, Stop
from planner.learners.joint.learn import learn_joint
from planner.records.batch import Request
from planner.records.condition import CONTROL, Condition, condition_order
from planner.records.network import Network
from planner.records.wording import loop_name
from planner.search.posterior import Posterior

_LEAST_BATCH = 4
_ROWS_PER_VARIABLE = 3
"""A batch with fewer rows teaches too little to plan the next from, and its controls are wasted."""
_WELLS_FOR_TWO_CONTROLS = 8
_CONTROL_SHARE = 0.08
_EXPLORING_SHARE = 0.2
_LOOP_SHARE = 0.34
_RANDOM_CANDIDATES = 32
_EARLIER_CANDIDATES = 24
_SETTLED_STAKE = 0.05
_WORTHWHILE_GAIN = 0.01


@dataclass(frozen=True)
class Adaptive:
    """Without `use_breakers`, breakers and leave-one-outs run only if found as combinations."""

    use_breakers: bool = True
    method: str = "joint"

    def propose(self, situation: Situation) -> Proposal | Stop:
        network = situation.network if situation.measurements.wells else None
        if network is not None and network.method != "joint":
            network = learn_joint(situation.measurements, situation.panel)
        if network is None or not isinstance(network.model, Posterior):
            return self._probe(situation)
        return self._follow_up(situation, network, network.model)

    def _probe(self, situation: Situation) -> Proposal:
        draft, notes = (
            _open_draft(situation),
            ["Probing: reagents are tried in combinations that tell them apart."],
        )
        if self.use_breakers and situation.panel.prior.network:
            loops = plan_loops(nx.DiGraph(situation.panel.prior.network), situation.panel)
            notes += _schedule_loops(draft, loops, set())
        fill_with_combinations(
            draft, situation, "Probes what these reagents change, and through which variables."
        )
        return Proposal(draft.requests(), tuple(notes))

    def _follow_up(self, situation: Situation, network: Network, posterior: Posterior) -> Proposal | Stop:
        panel, rng = situation.panel, situation.generator()
        idle, questions = idle_reagents(situation, network), Questions(network, posterior)
        reagents = [
            name for name in sorted(panel.reagents) if name not in idle and panel.allows(frozenset([name]))
        ]
        measured = set(situation.measurements.conditions)
        draft, notes = (
            _open_draft(situation),
            [f"{name} did nothing, so the plan goes round it." for name in idle],
        )
        standing = draft.counts.total()
        pinned = any(pin not in measured for pin in panel.design.pin)

        # The rivals say what an untried reagent would do, unless its wells failed or its targets are unknown.
        planned = {name for batch in situation.batches for well in batch.wells for name in well.condition}
        untried = [name for name in reagents if name not in posterior.reagents_tried]
        untried = [name for name in untried if name in planned or not panel.reagents[name].targets]
        for name in untried[: max(1, draft.wells_left // 2)]:
            draft.add(frozenset([name]), f"Probes {name}, which has no usable well yet.")
        candidates = [frozenset([name]) for name in reagents]
        if self.use_breakers:
            graph = plausible_graph(network)
            loops = plan_loops(graph, panel, idle)
            if loop_survives(graph, situation, idle):
                notes += _schedule_loops(draft, loops, measured)
            candidates += [*loops.breaking, *loops.leaving_out]
        earlier = sorted((c for c in measured if c.isdisjoint(idle)), key=condition_order)
        candidates += [earlier[k] for k in rng.permutation(len(earlier))[:_EARLIER_CANDIDATES]]
        largest = min(len(reagents), panel.assay.max_reagents_per_well if panel.assay else 1)
        for _ in range(_RANDOM_CANDIDATES):
            candidates.append(frozenset(reagents[k] for k in rng.permutation(len(reagents))[:largest]))

        must_run = pinned or bool(untried) or draft.counts.total() > standing
        if not panel.design.focus and Allowance.of(situation).batches > 1:
            fill_with_combinations(
                draft,
                situation,
                "Looks for what no rival network has foreseen.",
                reagents,
                round(_EXPLORING_SHARE * draft.wells_left),
            )
        candidates += draft.counts
        menu, well_price = Menu(questions, panel, candidates), _well_price(situation)
        menu.grow(draft, reagents, well_price, rng)
        menu.fill(draft, well_price)
        if not must_run and (stop := _reason_to_stop(situation, menu, draft)):
            return stop
        before, after = questions.stakes.sum(), menu.stakes_after(draft.counts).sum()
        notes.append(
            f"Wells go where they should remove most doubt: about {1 - after / max(before, 1e-9):.0%} of it."
        )
        return Proposal(_with_purposes(draft, menu), tuple(notes))


def _open_draft(situation: Situation) -> Draft:
    """An even share of what is left for each batch that remains, starting with its controls."""
    left = Allowance.of(situation)
    cells = (situation.panel.assay.cells_per_well if situation.panel.assay else None) or math.inf
    informative = math.ceil(_ROWS_PER_VARIABLE * len(situation.panel.variables) / cells)
    least = max(_LEAST_BATCH, 2 * smallest_batch(situation), informative)
    shares = max(1, min(left.batches, left.wells // least))
    dearest = max((situation.panel.cost(frozenset([name])) for name in situation.panel.reagents), default=0.0)
    if dearest and math.isfinite(left.money):
        shares = max(1, min(shares, int(left.money / (least * dearest))))
    wells = min(left.batch_wells, math.ceil(left.wells / shares))
    draft = Draft(situation, wells, left.money / shares)
    if situation.panel.design.controls_per_batch and not situation.batches:
        wanted = max(_CONTROL_SHARE * wells, 2 if wells >= _WELLS_FOR_TWO_CONTROLS else 0)
        while draft.counts[CONTROL] < wanted and draft.add(CONTROL, BASELINE):
            pass
    return draft


def _schedule_loops(draft: Draft, loops: LoopPlan, measured: set[Condition]) -> list[str]:
    """Give the breakers and their leave-one-outs a first well each, in up to a third of the batch."""
    room = draft.wells_left * (1 - _LOOP_SHARE)
    for condition, purpose in (loops.breaking | loops.leaving_out).items():
        new = condition not in measured and condition not in draft.counts
        if new and draft.wells_left - draft.step(condition) >= room:
            draft.add(condition, purpose)
    notes = [
        f"No usable reagent cuts the plausible loop {loop_name(loop)}." for loop in loops.breakers.unbreakable
    ]
    if loops.breaking:
        notes.insert(
            0, f"The cheapest breakers of the plausible loops are {', '.join(loops.breakers.breakers)}."
        )
    return notes


def _well_price(situation: Situation) -> float | None:
    """What a well is worth in money; None where wells run out first, whatever is put in them."""
    panel, left = situation.panel, Allowance.of(situation)
    largest = panel.assay.max_reagents_per_well if panel.assay else 1
    dearest = panel.cost(
        frozenset(sorted(panel.reagents, key=lambda name: -panel.reagents[name].cost)[:largest])
    )
    affordable = left.money / left.wells
    return None if affordable >= dearest else affordable**2 / (dearest - affordable) + 0.05 * dearest


def _reason_to_stop(situation: Situation, menu: Menu, draft: Draft) -> Stop | None:
    """Stop if the whole remaining budget, spent like this batch, would change next to nothing."""
    repeats = max(1, Allowance.of(situation).wells // max(1, draft.counts.total()))
    stakes = menu.questions.stakes
    left = menu.stakes_after(
        Counter({condition: wells * repeats for condition, wells in draft.counts.items()})
    )
    if (stakes - left).sum() > _WORTHWHILE_GAIN:
        return None
    if stakes.sum() < _SETTLED_STAKE:
        return Stop("The network is settled: more wells are not expected to change any verdict.")
    return Stop(
        "Nothing more can be learned with these reagents in the wells that are left. "
        "`planner status` lists what is open and which target would settle it."
    )


def _with_purposes(draft: Draft, menu: Menu) -> tuple[Request, ...]:
    """Name the open question that each condition does most for; one already named counts for less."""
    requests, stakes = [], menu.questions.stakes.copy()
    for request in draft.requests():
        purpose = request.purpose or BASELINE
        if not request.purpose and len(stakes):
            exponent = menu.rates[menu.conditions.index(request.condition)] * request.wells
            number = int(np.argmax(stakes * -np.expm1(-exponent)))
            stakes[number] /= 2
            purpose = f"Helps to decide {menu.questions.describe(number).text}."
        requests.append(replace(request, purpose=purpose))
    return tuple(requests)
