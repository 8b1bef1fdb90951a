"""Baselines that fix their design before any result is in, and are read by the default learner."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, count

from planner.design.limits import BASELINE, Allowance, Draft, share_wells
from planner.design.strategy import Proposal, Situation, Stop
from planner.records.condition import CONTROL, Condition, condition_name
from planner.records.panel import Panel

_CONTROL_SHARE = 0.08
_SHARE_OF_WELLS = {"activity": 0.35, "mechanism": 0.35, "abundance": 0.17}
"""A reagent hides the edges that it cuts. An inhibitor's shift makes up for that; a knock-down's does not."""


class Singles:
    """Control and each reagent alone, in equal shares."""

    method = "joint"

    def propose(self, situation: Situation) -> Proposal | Stop:
        probes = {frozenset([name]): f"Shows what {name} changes." for name in situation.panel.reagents}
        return _in_equal_shares(situation, probes, "Control and each reagent alone, in equal shares.")


class Separating:
    """The fewest conditions in which each ordered pair of targets has one perturbed and the other not.

    Hyttinen, Eberhardt and Hoyer, "Experiment selection for causal discovery", JMLR 14 (2013).
    """

    method = "joint"

    def propose(self, situation: Situation) -> Proposal | Stop:
        purposes = {
            condition: f"Separates the targets of {condition_name(condition)} from all the others."
            for condition in separating_conditions(situation.panel)
        }
        return _in_equal_shares(situation, purposes, "A smallest separating system, in equal shares.")


class Random:
    """Controls and random combinations, with each reagent used about equally often."""

    method = "joint"

    def propose(self, situation: Situation) -> Proposal | Stop:
        wells = Allowance.of(situation).batch_wells
        draft = Draft(situation, wells)
        while draft.counts[CONTROL] < _CONTROL_SHARE * wells and draft.add(CONTROL, BASELINE):
            pass
        fill_with_combinations(draft, situation, "A random combination of reagents.")
        return Proposal(draft.requests(), ("Controls and balanced random combinations.",))


def fill_with_combinations(
    draft: Draft,
    situation: Situation,
    purpose: str,
    reagents: Sequence[str] | None = None,
    wells: int | None = None,
) -> None:
    """Spend `wells` of `draft`, or all, on combinations of the reagents and pairs least used so far."""
    panel, rng = situation.panel, situation.generator()
    names = sorted(panel.reagents if reagents is None else reagents)
    keep = 0 if wells is None else draft.wells_left - wells
    shares = {name: _SHARE_OF_WELLS[panel.reagents[name].effect] for name in names}
    uses: Counter[tuple[str, ...]] = Counter()
    for well in situation.measurements.wells:
        uses.update(_singles_and_pairs(well.condition))
    while draft.wells_left > keep:
        condition = CONTROL
        shuffled = [names[k] for k in rng.permutation(len(names))]
        size = min(_well_limit(panel), max(1, round(sum(shares.values()) + rng.uniform(-1, 1))))
        for _ in range(size):
            others = (name for name in shuffled if name not in condition)
            for name in sorted(
                others,
                key=lambda n: (round((uses[n,] + 0.5) / shares[n], 6), sum(uses[n, c] for c in condition)),
            ):
                if draft.can_add(condition | {name}):
                    condition |= {name}
                    break
        if condition == CONTROL and names:
            condition = min(
                (c for c in draft.counts if c and draft.can_add(c)),
                default=CONTROL,
                key=draft.counts.__getitem__,
            )
        if not draft.add(condition, purpose if condition else BASELINE):
            return
        uses.update(_singles_and_pairs(condition))


def separating_conditions(panel: Panel) -> list[Condition]:
    """Each reagent gets its own set of conditions, all sets of one size, so that none contains another."""
    by_targets: dict[tuple[str, ...], str] = {}
    for name in sorted(panel.reagents, key=lambda name: (panel.reagents[name].cost, name)):
        if panel.allows(frozenset([name])):
            by_targets.setdefault(panel.reagents[name].targets or (name, ""), name)
    names = sorted(by_targets.values())
    for rows in count(1):
        if rows >= len(names):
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
        roomy = {row for row in range(rows) if panel.allows(conditions[row] | {name})}
        choices = [choice for choice in unused if roomy.issuperset(choice)]
        if not choices:
            return None
        emptiest = min(choices, key=lambda choice: sum(len(conditions[row]) for row in choice))
        unused.remove(emptiest)
        for row in emptiest:
            conditions[row] |= {name}
    return conditions


def _in_equal_shares(situation: Situation, purposes: dict[Condition, str], note: str) -> Proposal:
    planned = Counter(well.condition for batch in situation.batches for well in batch.wells)
    least_run_first = dict(
        sorted((purposes | {CONTROL: BASELINE}).items(), key=lambda item: planned[item[0]])
    )
    return Proposal(share_wells(situation, least_run_first, Allowance.of(situation).batch_wells), (note,))


def _singles_and_pairs(condition: Condition) -> list[tuple[str, ...]]:
    return [(a,) if a == b else (a, b) for a in condition for b in condition]


def _well_limit(panel: Panel) -> int:
    return panel.assay.max_reagents_per_well if panel.assay else len(panel.reagents)
