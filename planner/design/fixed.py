"""Baselines that fix their design before any result is in, and are read by the default learner."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import batched, combinations, count, cycle

from planner.design.limits import BASELINE, Allowance, Draft, proposal_of, share_wells
from planner.design.purchases import stocked_at_random
from planner.design.purposes import background_purpose, combination_purpose, single_purpose
from planner.design.strategy import Proposal, Situation, Stop
from planner.records.condition import CONTROL, Condition
from planner.records.one_of import backgrounds, completions, free_reagents, lone_wells, usable_reagents
from planner.records.panel import Panel

_CONTROL_SHARE = 0.08
_SHARE_OF_WELLS = {"activity": 0.35, "mechanism": 0.35, "abundance": 0.17}
"""A reagent hides the edges that it cuts. An inhibitor's shift makes up for that; a knock-down's does not."""


class Singles:
    """Control and each reagent alone, in equal shares."""

    method = "joint"

    def propose(self, situation: Situation) -> Proposal | Stop:
        probes = single_probes(stocked_at_random(situation))
        each = "Each guide" if situation.panel.is_screen else "Control and each reagent"
        return _in_equal_shares(situation, probes, f"{each} alone, in equal shares.")


class Separating:
    """The fewest conditions in which each ordered pair of targets has one perturbed and the other not.

    Hyttinen, Eberhardt and Hoyer, "Experiment selection for causal discovery", JMLR 14 (2013).
    """

    method = "joint"

    def propose(self, situation: Situation) -> Proposal | Stop:
        panel = stocked_at_random(situation)
        purposes = {background: background_purpose(background) for background in backgrounds(panel)}
        alone = lone_wells(panel)
        for condition in separating_conditions(panel):
            for whole in alone[min(condition)] if len(condition) == 1 else completions(panel, condition):
                purposes[whole] = combination_purpose(whole, panel)
        return _in_equal_shares(situation, purposes, "A smallest separating system, in equal shares.")


class Random:
    """Controls and random combinations, with each reagent used about equally often."""

    method = "joint"

    def propose(self, situation: Situation) -> Proposal | Stop:
        wells = Allowance.of(situation).batch_wells
        draft = Draft(situation, wells)
        controls = 0 if situation.panel.is_screen else _CONTROL_SHARE * wells
        while draft.counts[CONTROL] < controls and draft.add(CONTROL, BASELINE):
            pass
        shelf = stocked_at_random(situation)
        for background in filter(None, backgrounds(shelf)):
            draft.add(background, background_purpose(background))
        (_fill_pool if shelf.is_screen else fill_with_combinations)(draft, situation, shelf)
        return proposal_of(draft.requests(), ["Controls and balanced random combinations."], situation)


def single_probes(panel: Panel) -> dict[Condition, str]:
    """Each background, then each other reagent on each. Every reagent has a turn before any has a second."""
    purposes = {background: background_purpose(background) for background in backgrounds(panel) if background}
    names = list(filter(set(free_reagents(panel)).__contains__, panel.reagents))
    if panel.is_screen:
        names = _gene_by_gene(names, panel)
    alone = lone_wells(panel)
    wells = [list(alone[name]) for name in names]
    for turn in range(max(map(len, wells), default=0)):
        for place, (name, own) in enumerate(zip(names, wells, strict=True)):
            if turn < len(own):
                condition = own[(place + turn) % len(own)]
                purposes[condition] = single_purpose(name, condition, panel)
    return purposes


def _gene_by_gene(guides: Iterable[str], panel: Panel) -> list[str]:
    """Every gene's first guide comes before any gene's second."""
    seen: Counter[tuple[str, ...]] = Counter()
    turns = {}
    for name in guides:
        targets = panel.reagents[name].targets or (name, "")
        turns[name] = seen[targets]
        seen[targets] += 1
    return sorted(turns, key=turns.__getitem__)


def _fill_pool(draft: Draft, situation: Situation, panel: Panel) -> None:
    """Deal the guides like cards, least used first, and shuffle them anew for each round."""
    rng, bases = situation.generator(), backgrounds(panel)
    names, turns = free_reagents(panel), cycle(bases)
    uses = Counter(name for batch in situation.batches for well in batch.wells for name in well.condition)
    size = max(1, _well_limit(panel) - len(panel.design.one_of))
    before = None
    while bases and draft.wells_left not in (0, before):
        before = draft.wells_left
        shuffled = _gene_by_gene((names[k] for k in rng.permutation(len(names))), panel)
        for hand in batched(sorted(shuffled, key=uses.__getitem__), size, strict=False):
            base = next(turns)
            for guides in (hand, hand[:1]):
                if draft.can_add(condition := base.union(guides)):
                    draft.add(condition, combination_purpose(condition, draft.panel))
                    uses.update(guides)
                    break


def fill_with_combinations(
    draft: Draft, situation: Situation, panel: Panel, favoured: Collection[str] = ()
) -> None:
    """Spend the rest of `draft` on the reagents of `panel`, in the combinations least used so far.

    Each well starts with one of the `favoured`.
    """
    rng, bases = situation.generator(), backgrounds(panel)
    names = free_reagents(panel)
    shares = {name: _SHARE_OF_WELLS[panel.reagents[name].effect] for name in names}
    uses: Counter[tuple[str, ...]] = Counter()
    for condition in (*(well.condition for well in situation.measurements.wells), *draft.counts.elements()):
        uses.update(_singles_and_pairs(condition))
    while draft.wells_left:
        affordable = filter(draft.can_add, bases)
        condition = min(affordable, key=lambda base: sum(uses[name,] for name in base), default=CONTROL)
        shuffled = [names[k] for k in rng.permutation(len(names))]
        size = min(
            _well_limit(panel) - len(condition), max(1, round(sum(shares.values()) + rng.uniform(-1, 1)))
        )
        for place in range(size):
            pool = [name for name in shuffled if name in favoured] if favoured and not place else shuffled
            others = (name for name in pool if name not in condition)
            for name in sorted(
                others,
                key=lambda n: (round((uses[n,] + 0.5) / shares[n], 6), sum(uses[n, c] for c in condition)),
            ):
                if draft.can_add(condition | {name}):
                    condition |= {name}
                    break
        if condition == CONTROL and panel.reagents:
            condition = min(
                (c for c in draft.counts if c and draft.can_add(c)),
                default=CONTROL,
                key=draft.counts.__getitem__,
            )
        if condition == CONTROL and draft.has_ample_controls:
            return
        if not draft.add(condition, combination_purpose(condition, draft.panel)):
            return
        uses.update(_singles_and_pairs(condition))


def separating_conditions(panel: Panel) -> list[Condition]:
    """Each reagent gets its own set of conditions, all sets of one size, so that none contains another.

    A screen's guides go in alone: with a few to a cell, combinations would save next to no conditions.
    """
    by_targets: dict[tuple[str, ...], str] = {}
    free = set(usable_reagents(panel)).intersection(free_reagents(panel))
    for name in sorted(free, key=lambda name: (panel.reagents[name].cost, name)):
        by_targets.setdefault(panel.reagents[name].targets or (name, ""), name)
    names = sorted(by_targets.values())
    for rows in count(1):
        if rows >= len(names) or panel.is_screen:
            return [frozenset([name]) for name in names]
        for weight in range(1, rows // 2 + 1):
            fits = math.comb(rows, weight) >= len(names) and weight * len(names) <= rows * _well_limit(panel)
            if fits and (conditions := _spread(panel, names, rows, weight)):
                return conditions
    raise AssertionError


def _spread(panel: Panel, names: list[str], rows: int, weight: int) -> list[Condition] | None:
    conditions = [CONTROL] * rows
    unused = list(combinations(range(rows), weight))
    for name in names:
        roomy = {row for row in range(rows) if any(completions(panel, conditions[row] | {name}))}
        open_rows = [choice for choice in unused if roomy.issuperset(choice)]
        if not open_rows:
            return None
        emptiest = min(open_rows, key=lambda choice: sum(len(conditions[row]) for row in choice))
        unused.remove(emptiest)
        for row in emptiest:
            conditions[row] |= {name}
    return conditions


def _in_equal_shares(situation: Situation, purposes: dict[Condition, str], note: str) -> Proposal | Stop:
    planned = Counter(well.condition for batch in situation.batches for well in batch.wells)
    least_run_first = dict(
        sorted((purposes | {CONTROL: BASELINE}).items(), key=lambda item: planned[item[0]])
    )
    requests = share_wells(situation, least_run_first, Allowance.of(situation).batch_wells)
    return proposal_of(requests, [note], situation)


def _singles_and_pairs(condition: Condition) -> list[tuple[str, ...]]:
    return [(a,) if a == b else (a, b) for a in condition for b in condition]


def _well_limit(panel: Panel) -> int:
    return panel.assay.max_reagents_per_well if panel.assay else len(panel.reagents)
