"""The default strategy: probe, break and check the loops, and follow up on what is still open."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import ClassVar

import networkx as nx
import numpy as np
from threadpoolctl import threadpool_limits

from planner.design.advice import idle_reagents
from planner.design.allocation import allocate
from planner.design.confirming import LoopChecks, loop_share
from planner.design.first_batch import favoured, first_draft
from planner.design.fixed import fill_with_combinations, single_probes
from planner.design.limits import BASELINE, Allowance, Draft, proposal_of, smallest_batch
from planner.design.loops import loop_survives, plan_loops, plausible_graph, schedule_loops
from planner.design.menu import Menu
from planner.design.purchases import Stakes, Stock, stakes_of, stock, suspected_stakes
from planner.design.purposes import Explainer
from planner.design.questions import Questions
from planner.design.screen import propose_library
from planner.design.strategy import Proposal, Situation, Stop
from planner.design.timing import with_times
from planner.learners.joint.learn import learn_joint
from planner.records.batch import Request
from planner.records.condition import CONTROL, Condition, condition_order
from planner.records.network import Network
from planner.records.one_of import usable_reagents
from planner.records.panel import Panel
from planner.records.wording import listing
from planner.search.posterior import Posterior

_LEAST_BATCH = 4
_LEAST_BULK_BATCH = 12
"""Much of a smaller one would go to fixing that day's level."""
_MOST_SINGLES = 120
_EARLIER_CANDIDATES = 16
_SETTLED_STAKE = 0.2
_WORTHWHILE_GAIN, _WORTHWHILE_SHARE = 0.05, 0.1
_QUESTIONS_NAMED = 12


@dataclass(frozen=True)
class Adaptive:
    """Without `use_breakers`, no well is set aside to break or to check a loop."""

    use_breakers: bool = True
    method: str = "joint"
    _shows_singles: ClassVar[bool] = True

    def propose(self, situation: Situation) -> Proposal | Stop:
        network = situation.network if situation.measurements.wells else None
        if network is not None and network.method != "joint":
            network = learn_joint(situation.measurements, situation.panel)
        if situation.panel.is_screen:
            with threadpool_limits(1):
                return propose_library(situation, network)
        if network is None or not isinstance(network.model, Posterior):
            return self._probe(situation)
        # Sums would depend on the number of cores, and with them the plan.
        with threadpool_limits(1):
            return self._follow_up(situation, network, network.model)

    def _first_reagents(self, panel: Panel) -> list[str]:
        return usable_reagents(panel)

    def _stakes(self, panel: Panel, network: Network | None) -> Stakes:
        return (
            suspected_stakes(panel, panel.suspected_edges) if network is None else stakes_of(network, panel)
        )

    def _questions(self, network: Network, posterior: Posterior) -> Questions:
        return Questions(network, posterior)

    def _probe(self, situation: Situation) -> Proposal | Stop:
        panel = situation.panel
        shelf = _stock(situation, self._first_reagents(panel), self._stakes(panel, None))
        draft, notes = first_draft(
            situation, shelf.panel, *_even_share(situation, shelf), self._shows_singles
        )
        if self.use_breakers and (suspected := shelf.panel.suspected_edges):
            notes += schedule_loops(
                draft, plan_loops(nx.DiGraph(suspected), shelf.panel, draft.owned), (), draft.wells_left / 2
            )
        fill_with_combinations(draft, situation, shelf.panel, favoured(shelf.panel))
        return proposal_of(draft.requests(), (*_purchase_notes(situation, draft, shelf), *notes), situation)

    def _follow_up(self, situation: Situation, network: Network, posterior: Posterior) -> Proposal | Stop:
        panel, rng, measured = situation.panel, situation.generator(), set(situation.measurements.conditions)
        idle, graph = idle_reagents(situation, network), plausible_graph(network)
        stakes = self._stakes(panel, network)
        shelf = _stock(situation, [name for name in usable_reagents(panel) if name not in idle], stakes)
        draft = Draft(situation, *_even_share(situation, shelf))
        notes, standing = (
            [f"{name} did nothing, so the plan goes round it." for name in idle],
            draft.counts.total(),
        )

        # The rivals say what an untried reagent would do, unless its wells failed or its targets are unknown.
        singles, unseen = single_probes(shelf.panel), set(shelf.panel.reagents) - posterior.reagents_tried
        owed = {name for name in unseen if name in draft.owned or not panel.reagents[name].targets}
        for condition, purpose in singles.items():
            if condition & owed and draft.wells_left > draft.counts.total() and draft.add(condition, purpose):
                owed -= condition
        candidates = _best_singles(list(singles), panel, stakes)
        questions, checking = self._questions(network, posterior), Counter[Condition]()
        if self.use_breakers:
            loops = plan_loops(graph, shelf.panel, draft.owned)
            share = loop_share(questions)
            keep = draft.wells_left * (1 - share)
            checks = LoopChecks(situation, network, posterior, shelf.panel, loops.breakers.reagents)
            unchecked = draft.counts.copy()
            notes += checks.schedule(draft, share)
            checking = draft.counts - unchecked
            if loop_survives(graph, situation, idle) and not panel.design.focus:
                notes += schedule_loops(draft, loops, measured, keep)
            candidates += [*loops.breaking, *loops.leaving_out]
        earlier = sorted(
            (c for c in measured if c.issubset(shelf.panel.reagents) and panel.allows(c)), key=condition_order
        )
        candidates += [earlier[k] for k in rng.permutation(len(earlier))[:_EARLIER_CANDIDATES]]

        must_run = draft.counts.total() > standing or not measured.issuperset(panel.design.pin)
        must_run |= len(panel.times) > 1 and not posterior.is_timed
        menu = Menu(questions, shelf.panel, candidates)
        allocate(menu, draft, _well_price(situation, shelf), rng)
        if not must_run and (stop := _reason_to_stop(situation, menu, draft, shelf)):
            return stop
        before, after = menu.questions.stakes.sum(), menu.stakes_after(draft.counts).sum()
        notes.append(
            f"Wells go where they should remove most doubt: about {1 - after / max(before, 1e-9):.0%} of it."
        )
        requests = with_times(_with_purposes(draft, menu, Explainer(network, graph, panel)), menu, checking)
        return proposal_of(requests, (*_purchase_notes(situation, draft, shelf), *notes), situation)


def _stock(situation: Situation, reagents: list[str], stakes: Stakes) -> Stock:
    """Money is held back only if, once all is paid, the rest would run several batches."""
    at_once = stock(situation, reagents, stakes)
    return stock(situation, reagents, stakes, 1 / _batches_to_come(situation, at_once))


def _batches_to_come(situation: Situation, shelf: Stock) -> int:
    """As many as are allowed, unless each would be too small to be worth its controls."""
    panel, left = situation.panel, Allowance.of(situation)
    bulk = panel.assay is not None and panel.assay.cells_per_well == 1
    least = max(_LEAST_BULK_BATCH if bulk else _LEAST_BATCH, 2 * smallest_batch(situation))
    dearest = max(map(panel.cost, single_probes(shelf.panel)), default=0.0)
    wells = min(left.wells, (left.money - shelf.reserved) / dearest if dearest else math.inf)
    return max(1, min(left.batches, int(wells / least)))


def _even_share(situation: Situation, shelf: Stock) -> tuple[int, float]:
    """Of the wells, and of the money for running them."""
    left, shares = Allowance.of(situation), _batches_to_come(situation, shelf)
    return min(left.batch_wells, math.ceil(left.wells / shares)), (left.money - shelf.reserved) / shares


def _best_singles(singles: list[Condition], panel: Panel, stakes: Stakes) -> list[Condition]:
    totals = {node: sum(own.values()) for node, own in stakes.items()}

    def promise(condition: Condition) -> float:
        return sum(
            totals[node] for node in sorted(panel.targets(condition, "activity", "abundance", "mechanism"))
        )

    return sorted(singles, key=promise, reverse=True)[:_MOST_SINGLES]


def _purchase_notes(situation: Situation, draft: Draft, shelf: Stock) -> list[str]:
    prices = situation.panel.prices(draft.owned, Allowance.of(situation).owned)
    bought = [f"{compound} ({price:,g})" for compound, price in prices.items()]
    notes = [f"Buy for this batch: {listing(bought, len(bought))}."] if bought else []
    if shelf.waiting and _batches_to_come(situation, shelf) > 1:
        notes.append(
            f"Money is kept for {len(shelf.waiting)} more; {listing(shelf.waiting, 3)} would be next. "
            "Wait with them until this batch is read, since its results may change the choice."
        )
    return notes


def _well_price(situation: Situation, shelf: Stock) -> float | None:
    """What a well is worth in money; None where wells run out first, whatever is put in them."""
    panel, left = shelf.panel, Allowance.of(situation)
    largest = panel.assay.max_reagents_per_well if panel.assay else 1
    dearest = panel.cost(
        frozenset(sorted(panel.reagents, key=lambda name: -panel.reagents[name].cost)[:largest])
    )
    affordable = max(left.money - shelf.reserved, 0) / left.wells
    return None if affordable >= dearest else affordable**2 / (dearest - affordable) + 0.05 * dearest


def _reason_to_stop(situation: Situation, menu: Menu, draft: Draft, shelf: Stock) -> Stop | None:
    """Stop if the whole remaining budget, spent like this batch, would change next to nothing."""
    repeats = max(1, Allowance.of(situation).wells // max(1, draft.counts.total()))
    stakes = menu.questions.stakes
    left = menu.stakes_after(
        Counter({condition: wells * repeats for condition, wells in draft.counts.items()})
    )
    gain, doubt = (stakes - left).sum(), stakes.sum()
    if gain > _WORTHWHILE_GAIN or (doubt > _WORTHWHILE_GAIN and gain > _WORTHWHILE_SHARE * doubt):
        return None
    if doubt < _SETTLED_STAKE:
        return Stop("The network is settled: more wells are not expected to change any verdict.")
    return Stop(
        "Nothing more can be learned with these reagents in the wells that are left. "
        "`planner status` lists what is open and which target would settle it."
    )


def _with_purposes(draft: Draft, menu: Menu, explainer: Explainer) -> tuple[Request, ...]:
    """By the real questions that each condition does most for; one already named counts for less."""
    questions, requests = menu.questions, []
    stakes, rates = questions.stakes * questions.signed, menu.weigh(Counter())[1] * questions.decay
    for request in draft.requests():
        if request.condition == CONTROL or request.purpose:
            requests.append(replace(request, purpose=request.purpose or BASELINE))
            continue
        removed = stakes * -np.expm1(-rates[menu.conditions.index(request.condition)] * request.wells)
        numbers = np.argsort(-removed, kind="stable")[:_QUESTIONS_NAMED]
        numbers = numbers[removed[numbers] > 0.02 * removed.max(initial=0)]
        stakes[numbers[:1]] /= 2
        purpose = explainer.purpose(request.condition, list(map(questions.describe, numbers.tolist())))
        requests.append(replace(request, purpose=purpose))
    return tuple(requests)
