"""The limits of a panel, kept in one place so that no strategy can break them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from planner.design.layout import usable_wells
from planner.design.strategy import Proposal, Situation, Stop
from planner.errors import InputError, PlannerError
from planner.records.batch import Request
from planner.records.condition import CONTROL, Condition, condition_name, condition_order
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.one_of import plainest_wells, usable_reagents
from planner.records.panel import Panel
from planner.records.panel_sections import Assay
from planner.records.times import time_name
from planner.records.wording import listing

BASELINE = "The baseline that this batch's other wells are compared with."
NON_TARGETING = "Non-targeting guides: the baseline that this library's other cells are compared with."
_AMPLE_CONTROLS = 4
_NON_TARGETING_PERCENT = 5
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Allowance:
    """What is left to spend, the most wells that the next batch may hold, and the reagents paid for."""

    wells: int
    money: float
    batches: int
    batch_wells: int
    owned: frozenset[str]

    @classmethod
    def of(cls, situation: Situation) -> Allowance:
        panel, budget = situation.panel, situation.panel.budget
        if budget is None:
            raise InputError("The panel has no `budget`. Add one, such as `budget: {wells: 96, batches: 4}`.")
        planned = [well.condition for batch in situation.batches for well in batch.wells]
        wells = budget.wells - len(planned)
        money = (budget.money or math.inf) - panel.outlay(planned)
        batches = budget.batches - len(situation.batches)
        return cls(
            wells, money, batches, min(wells, budget.wells_per_batch or wells), CONTROL.union(*planned)
        )


class Draft:
    """A batch being filled. It starts with the controls, bridge and pins that the panel asks for.

    `money` limits the cost of its wells. Prices come on top of that, as far as the budget goes.
    """

    def __init__(self, situation: Situation, wells: int, money: float = math.inf) -> None:
        allowance = Allowance.of(situation)
        self.panel, self._least = situation.panel, least_wells(situation.panel)
        self.counts: Counter[Condition] = Counter()
        self.purposes: dict[Condition, str] = {}
        self.wells_left, self.money_left = allowance.batch_wells, allowance.money
        self._funds, self.owned = allowance.money, set(allowance.owned)
        self._unpaid = self.panel.prices(self.panel.reagents, allowance.owned)
        size = min(wells, allowance.batch_wells)
        for condition, count, purpose in _standing_orders(situation, size):
            if condition not in self.counts and self._fits(condition, count):
                self._take(condition, count, purpose)
        self.wells_left = max(0, size - self.counts.total())
        self.money_left = min(self.money_left, money - (allowance.money - self.money_left))

    def step(self, condition: Condition) -> int:
        """The wells that `add` would take: a new condition comes with its least replicates."""
        return 1 if condition in self.counts else self._least

    def can_add(self, condition: Condition) -> bool:
        return self.panel.allows(condition) and self._fits(condition, self.step(condition))

    def add(self, condition: Condition, purpose: str = "") -> bool:
        """Give `condition` more wells, if the limits allow."""
        if not self.can_add(condition):
            return False
        self._take(condition, self.step(condition), purpose)
        return True

    @property
    def has_ample_controls(self) -> bool:
        """Money that buys no further reagent is no reason to fill the plate with controls."""
        controls = self.counts[CONTROL]
        return bool(self.panel.reagents) and controls >= max(_AMPLE_CONTROLS, self.counts.total() - controls)

    def requests(self) -> tuple[Request, ...]:
        ordered = sorted(self.counts, key=condition_order)
        return tuple(Request(c, self.counts[c], self.purposes[c]) for c in ordered)

    def _fits(self, condition: Condition, count: int) -> bool:
        cost = count * self.panel.cost(condition) - _ROUNDING
        return count <= self.wells_left and cost <= min(self.money_left, self._funds - self._price(condition))

    def _price(self, condition: Condition) -> float:
        return _price(condition, self.panel, self._unpaid)

    def _take(self, condition: Condition, count: int, purpose: str) -> None:
        self.counts[condition] += count
        self.purposes[condition] = self.purposes.get(condition) or purpose
        self.wells_left -= count
        self.money_left -= count * self.panel.cost(condition)
        self._funds -= count * self.panel.cost(condition) + self._price(condition)
        self.owned |= condition
        for compound in _compounds(condition, self.panel):
            self._unpaid.pop(compound, None)


def _compounds(condition: Condition, panel: Panel) -> list[str]:
    return sorted({panel.reagents[name].compound or name for name in condition})


def _price(condition: Condition, panel: Panel, unpaid: Mapping[str, float]) -> float:
    return sum(unpaid.get(compound, 0.0) for compound in _compounds(condition, panel)) if unpaid else 0.0


def least_wells(panel: Panel) -> int:
    """The fewest wells of a condition in a batch: `min_replicates` in each block.

    A lab that asks for no replicates, and has too many donors to try each reagent in all of them, gets its
    conditions spread over the blocks.
    """
    replicates, blocks = panel.design.min_replicates, len(_blocks(panel))
    return replicates * blocks if replicates > 1 or _affords_every_reagent(panel, blocks) else 1


def share_wells(situation: Situation, purposes: Mapping[Condition, str], wells: int) -> tuple[Request, ...]:
    """At most `wells` in equal shares; where they run out, the earlier conditions come first."""
    draft, open_to = Draft(situation, wells), list(purposes)
    while open_to := [condition for condition in open_to if draft.can_add(condition)]:
        if draft.panel.is_screen and open_to == [CONTROL] and len(purposes) > 1:
            break
        fewest = min(draft.counts[condition] for condition in open_to)
        for condition in open_to:
            if draft.counts[condition] == fewest:
                draft.add(condition, purposes[condition])
    return draft.requests()


def proposal_of(requests: tuple[Request, ...], notes: Iterable[str], situation: Situation) -> Proposal | Stop:
    """A batch, unless the money reached no further than its controls."""
    lacks_money = situation.panel.reagents and math.isfinite(Allowance.of(situation).money)
    if not requests or (lacks_money and not any(request.condition for request in requests)):
        return Stop("The budget is spent: what is left pays for no reagent. Raise `budget.money` to go on.")
    return Proposal(requests, tuple(notes))


def smallest_batch(situation: Situation) -> int:
    """The wells of the standing orders and one more condition."""
    return Draft(situation, 1).counts.total() + least_wells(situation.panel)


def spent_reason(situation: Situation) -> str | None:
    """Why no useful batch fits in what is left, naming the limit to relax; None if one does."""
    panel, left = situation.panel, Allowance.of(situation)
    if left.wells <= 0:
        limits = "`budget.wells`" + " and `budget.batches`" * (left.batches <= 0)
        return f"The budget is spent: every well has been used. Raise {limits} to go on."
    if left.batches <= 0:
        return "The budget is spent: every batch has been run. Raise `budget.batches` to go on."
    if panel.reagents and not usable_reagents(panel):
        return "Every reagent is vetoed, so nothing can be planned. Shorten `design.veto`."
    return _shortfall(situation)


def unreplicable_reason(panel: Panel) -> str | None:
    """Why not even a first batch can keep the replicates that the panel asks of each block."""
    if not _replicates_in_blocks(panel):
        return None
    nothing = Measurements(panel.variables, ())
    return _shortfall(Situation(panel, nothing, (), 0, lambda *_: Network.from_edges((), (), "")))


def _shortfall(situation: Situation) -> str | None:
    panel, left = situation.panel, Allowance.of(situation)
    orders = {c: count for c, count, _ in reversed(_standing_orders(situation, left.batch_wells))}
    standing = list(Counter(orders).elements())
    further = [] if any(orders) else _probes(panel) or [CONTROL]
    least, unpaid = least_wells(panel), panel.prices(panel.reagents, left.owned)
    wells = len(standing) + least * bool(further)
    money = panel.outlay(standing, left.owned) + min(
        (least * panel.cost(probe) + _price(probe, panel, unpaid) for probe in further), default=0.0
    )
    opening = "The budget is spent" if situation.batches else "No useful batch fits the panel"
    if _replicates_in_blocks(panel):
        opening += f", with {_replicates_text(panel)}"
    relax = "or lower `design.min_replicates` or `design.controls_per_batch`"
    if wells > left.batch_wells:
        limit = "wells" if wells > left.wells else "wells_per_batch"
        return f"{opening}: a batch needs {wells} wells and may have {left.batch_wells}. " + (
            f"Raise `budget.{limit}`, {relax}."
        )
    if money > left.money + _ROUNDING:
        return (
            f"{opening}: a batch costs {money:g} and {left.money:g} is left. Raise `budget.money`, {relax}."
        )
    return None


def check_proposal(situation: Situation, proposal: Proposal) -> None:
    """Refuse a batch that breaks a limit, whichever strategy proposed it."""
    panel, left = situation.panel, Allowance.of(situation)
    for request in proposal.requests:
        if not panel.allows(panel.condition(request.condition)):
            raise PlannerError(
                f"The strategy asked for {condition_name(request.condition)}, which the panel bars."
            )
        if request.time is not None and request.time not in panel.times:
            raise PlannerError(
                f"The strategy asked for {condition_name(request.condition)} at time "
                f"{time_name(request.time)}, but wells may be read only at "
                f"{listing([time_name(time) for time in panel.times])}. Add that time to `assay.times`."
            )
    wells = sum(request.wells for request in proposal.requests)
    if not 0 < wells <= left.batch_wells:
        raise PlannerError(
            f"The strategy asked for {wells} wells, where 1 to {left.batch_wells} are allowed."
        )
    asked_for = [request.condition for request in proposal.requests for _ in range(request.wells)]
    money = panel.outlay(asked_for, left.owned)
    if money > left.money + 1e3 * _ROUNDING:
        raise PlannerError(f"The strategy asked for wells that cost {money:g}, where {left.money:g} is left.")
    for condition, asked in Counter(asked_for if _replicates_in_blocks(panel) else ()).items():
        if asked < least_wells(panel):
            raise PlannerError(
                f"The strategy asked for {condition_name(condition)} in {asked} of the {least_wells(panel)} "
                f"wells that {_replicates_text(panel)} need."
            )


def _standing_orders(situation: Situation, wells: int) -> list[tuple[Condition, int, str]]:
    panel, design, least = situation.panel, situation.panel.design, least_wells(situation.panel)
    orders = []
    if controls := _least_controls(panel, wells):
        orders.append((CONTROL, controls, NON_TARGETING if panel.is_screen else BASELINE))
    if design.bridge is not None:
        orders.append((design.bridge, least, "The bridge, repeated so that batches compare."))
    for pin in design.pin:
        measured = Counter(well.block for well in situation.measurements.wells if well.condition == pin)
        in_every_block = least > design.min_replicates
        fewest = min(measured[block] for block in _blocks(panel)) if in_every_block else measured.total()
        if fewest < design.min_replicates:
            orders.append((pin, least, "Pinned in the panel."))
    return orders


def _least_controls(panel: Panel, wells: int) -> int:
    """A control for each plate and block, or a share of a library, unless the panel asks for none."""
    if not panel.design.controls_per_batch:
        return 0
    assay = panel.assay or Assay()
    by_size = wells * _NON_TARGETING_PERCENT / 100 if panel.is_screen else wells / usable_wells(assay)
    return max(panel.design.controls_per_batch, least_wells(panel), math.ceil(by_size), len(assay.blocks))


def _blocks(panel: Panel) -> tuple[str, ...]:
    return (panel.assay.blocks if panel.assay else ()) or ("",)


def _probes(panel: Panel) -> list[Condition]:
    return list(plainest_wells(panel).values())


def _replicates_in_blocks(panel: Panel) -> bool:
    return panel.design.min_replicates > 1 and len(_blocks(panel)) > 1


def _replicates_text(panel: Panel) -> str:
    return f"{panel.design.min_replicates} replicates in each of {len(_blocks(panel))} blocks"


def _affords_every_reagent(panel: Panel, blocks: int) -> bool:
    """Whether one batch could hold the standing orders and each reagent alone, once in every block."""
    design, budget = panel.design, panel.budget
    if budget is None or blocks == 1:
        return True
    wells = [*_probes(panel), *design.pin, *filter(None, [design.bridge])] * blocks
    wells += [CONTROL] * max(blocks, design.controls_per_batch)
    room = min(budget.wells, budget.wells_per_batch or budget.wells)
    return len(wells) <= room and sum(map(panel.cost, wells)) <= (budget.money or math.inf)
