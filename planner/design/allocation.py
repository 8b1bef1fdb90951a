"""Sharing a batch's wells out among conditions, by the errors that each is expected to remove."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from planner.arrays import Floats
from planner.design.limits import Draft
from planner.design.questions import Questions
from planner.progress import track
from planner.records.condition import CONTROL, Condition, condition_order
from planner.records.one_of import backgrounds, choices
from planner.records.panel import Assay, Panel

_ROUNDS = 6
"""After each, the rivals adapt to the wells chosen so far, and further conditions are tried out."""
_VARIED = 6
_NEW_PER_ROUND = 16
_REPEATS_BEFORE_HALF = 6
_WELLS_OF_A_REAGENT = 30
"""By then the error that the model makes in all wells of one reagent is as large as their mean's noise."""
_REAGENT_TOLL = 0.06
"""A reagent must add this share to a well's worth, so that idle ones stay on the shelf."""
_STACKED_SHARE = 0.12
"""Two inhibitors of one pathway push its readings towards the background, where the fit is least sure.

Once such wells are this share of a batch, a further one counts a quarter.
"""
_WORTH_A_WELL = 0.002
_REAL_SHARE = 0.1
"""While a well can remove that many errors from real questions, each must owe them this share of its worth."""


class Menu:
    """Conditions, and what wells of them would tell on every open question. `panel` has the usable reagents."""

    def __init__(self, questions: Questions, panel: Panel, conditions: Iterable[Condition]) -> None:
        self.questions, self.panel = questions, panel
        self._reagents = questions.posterior.panel.reagents
        self.conditions: list[Condition] = []
        self._discrimination = questions.posterior.best.discrimination(questions.doubts)
        self.extend([CONTROL, *conditions])

    def extend(self, conditions: Iterable[Condition]) -> None:
        known = set(self.conditions)
        if new := [condition for condition in dict.fromkeys(conditions) if condition not in known]:
            self.conditions += new
            self._discrimination.extend(new)

    def weigh(self, counts: Counter[Condition]) -> tuple[Floats, Floats]:
        """The nats that these wells give on each question, and [condition, question] those of one more."""
        return self._weigh(_effective(self._wells(counts), counts.total()))

    def stakes_after(self, counts: Counter[Condition]) -> Floats:
        return np.asarray(self.questions.stakes * np.exp(-self.weigh(counts)[0] * self.questions.decay))

    def fill(self, draft: Draft, well_price: float | None, rng: np.random.Generator) -> None:
        """Add wells greedily. With a `well_price`, a well costs that plus its reagents."""
        size, decay = draft.counts.total() + draft.wells_left, self.questions.decay
        self.extend(draft.counts)
        for rounds_left in track(range(_ROUNDS, 0, -1), "Choosing wells"):
            if not draft.wells_left:
                return
            for growing in (True, False):
                gained, rates = self._weigh(_effective(self._wells(draft.counts), size))
                exponent, rates = gained * decay, rates * decay
                if growing:
                    worth = -np.expm1(-rates) @ self._scaled_stakes(exponent)
                    self.extend(self._promising(worth / self._prices(well_price), rng))
            self._add(draft, math.ceil(draft.wells_left / rounds_left), exponent, rates, well_price)

    def _add(
        self, draft: Draft, count: int, exponent: Floats, rates: Floats, well_price: float | None
    ) -> None:
        size, keep = draft.counts.total() + draft.wells_left, draft.wells_left - count
        wells, prices, removed = self._wells(draft.counts), self._prices(well_price), -np.expm1(-rates)
        free = ~np.isin(sorted(self.panel.reagents), sorted(CONTROL.union(*choices(self.panel))))
        measured = [well.condition for well in self.questions.posterior.measurements.wells]
        holds, earlier = self._holds(self.conditions)[:, free], self._holds(measured).sum(axis=0)[free]
        stacked = np.array([self._is_stacked(condition) for condition in self.conditions], dtype=float)
        while draft.wells_left > keep:
            stakes, fresh = (
                self._scaled_stakes(exponent),
                _effective(wells + 1, size) - _effective(wells, size),
            )
            whole, real = (removed @ np.column_stack([stakes, stakes * self.questions.real])).T
            fresh *= _freshness(holds, earlier + wells @ holds)
            fresh /= (1 + stacked * (wells @ stacked) / (_STACKED_SHARE * size)) ** 2
            worth = (whole + 1e-12) * fresh / prices
            pressing = (real * fresh).max() * np.exp(-exponent.min(initial=np.inf)) > _WORTH_A_WELL
            order = np.lexsort((-worth, pressing & (real < _REAL_SHARE * whole)))
            chosen = next((k for k in order if draft.add(self.conditions[k])), None)
            if chosen is None:
                return
            before, wells[chosen] = wells[chosen], draft.counts[self.conditions[chosen]]
            exponent = exponent + (_effective(wells[chosen], size) - _effective(before, size)) * rates[chosen]

    def _weigh(self, wells: Floats) -> tuple[Floats, Floats]:
        gained, rates = self._discrimination.weigh(wells)
        held = [
            {self._reagents[name].compound or name for name in condition} for condition in self.conditions
        ]
        shown = 1.0 * np.array([[name in own for name in self.questions.compounds] for own in held])
        return np.concatenate([gained, wells @ shown]), np.hstack([rates, shown])

    def _wells(self, counts: Counter[Condition]) -> Floats:
        return np.array([counts[condition] for condition in self.conditions], dtype=float)

    def _holds(self, conditions: list[Condition]) -> Floats:
        names = sorted(self.panel.reagents)
        return np.array([[name in condition for name in names] for condition in conditions], dtype=float)

    def _scaled_stakes(self, exponent: Floats) -> Floats:
        """Only their proportions matter, so they are scaled up before they underflow."""
        return np.asarray(self.questions.stakes * np.exp(exponent.min(initial=np.inf) - exponent))

    def _prices(self, well_price: float | None) -> Floats:
        prices = np.array([1 + _REAGENT_TOLL * len(own) for own in self.conditions])
        if well_price is not None:
            prices *= [well_price + self.questions.posterior.panel.cost(own) for own in self.conditions]
        return prices

    def _is_stacked(self, condition: Condition) -> bool:
        """Whether two of its reagents lower one pathway."""
        lowering = frozenset(name for name in condition if self._reagents[name].direction == "down")
        targets = sorted(self.questions.posterior.panel.targets(lowering, "activity", "abundance"))
        pairs = combinations(targets, 2) if len(lowering) > 1 else ()
        return any(a in self.questions.close_below[b] or b in self.questions.close_below[a] for a, b in pairs)

    def _promising(self, worth: Floats, rng: np.random.Generator) -> list[Condition]:
        """Full wells of the reagents with most merit, and variations on the best conditions."""
        names, holds = sorted(self.panel.reagents), self._holds(self.conditions)
        holds -= holds.mean(axis=0)
        merits = np.linalg.solve(holds.T @ holds + np.eye(len(names)), holds.T @ worth)
        merit = dict(zip(names, merits, strict=True))
        leaders = [self.conditions[k] for k in np.argsort(-worth, kind="stable")[:_VARIED]]
        varied = {
            v for c in leaders for v in _variations(c, names) if v.issubset(merit) and self.panel.allows(v)
        }
        options = sorted(varied.difference(self.conditions), key=condition_order)
        promise = np.array([sum(merit[name] for name in sorted(option)) for option in options])
        promise += rng.gumbel(size=len(options)) * (promise.std() if options else 0.0)
        found = [options[k] for k in np.argsort(-promise, kind="stable")[:_NEW_PER_ROUND]]
        full: list[Condition] = []
        for _ in range(_NEW_PER_ROUND if names else 0):
            if len(full) < _NEW_PER_ROUND:
                shaken = merits + rng.gumbel(size=len(names)) * merits.std() / 2
                ranked = [names[k] for k in np.argsort(-shaken, kind="stable")]
                full += _dealt(ranked, self.panel, rng)[: _NEW_PER_ROUND // 2]
        return found + full[:_NEW_PER_ROUND]


def _effective(wells: Floats, size: int) -> Floats:
    """Replicates share the model's error in their condition, so they count for less and less."""
    return wells / (1 + np.maximum(wells - 1, 0) / max(_REPEATS_BEFORE_HALF, size / 4))


def _freshness(holds: Floats, uses: Floats) -> Floats:
    """What a further well adds, by its most used reagent; a well without any goes by the typical one."""
    most = np.where(
        holds.any(axis=1), (holds * uses).max(axis=1, initial=0), np.median(uses) if len(uses) else 0
    )
    return np.asarray((1 + most / _WELLS_OF_A_REAGENT) ** -2.0)


def _variations(condition: Condition, reagents: Iterable[str]) -> Iterator[Condition]:
    """One reagent dropped, added or exchanged."""
    for base in (condition, *(condition - {name} for name in condition)):
        yield base
        yield from (base | {name} for name in reagents)


def _dealt(ranked: list[str], panel: Panel, rng: np.random.Generator) -> list[Condition]:
    """The better half of `ranked`, in wells that are filled one after the other."""
    room, bases = (panel.assay or Assay()).max_reagents_per_well, backgrounds(panel)
    wells: list[Condition] = []
    for name in ranked[: max(room, len(ranked) // 2)] if bases else ():
        if wells and panel.allows(wells[-1] | {name}):
            wells[-1] |= {name}
        elif panel.allows(well := bases[rng.integers(len(bases))] | {name}):
            wells.append(well)
    return wells
