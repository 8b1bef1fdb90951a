"""Sharing a batch's wells out among conditions, by the errors that each is expected to remove."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from planner.arrays import Floats
from planner.design.limits import Draft
from planner.design.questions import Questions
from planner.records.condition import CONTROL, Condition, condition_order
from planner.records.panel import Panel

_GROWTH_ROUNDS = 3
_GROWN_FROM = 6
_NEW_PER_ROUND = 48
_REPEATS_BEFORE_HALF = 6
_REAGENT_TOLL = 0.01
"""A reagent must add this share to a well's worth, so that idle ones stay on the shelf."""


class Menu:
    """Conditions, each with the information that a well of it gives on every open question."""

    def __init__(self, questions: Questions, panel: Panel, conditions: Iterable[Condition]) -> None:
        self.questions, self.panel = questions, panel
        self.conditions: list[Condition] = []
        self.rates: Floats = np.empty((0, len(questions.stakes)))
        self.extend([CONTROL, *conditions])

    def extend(self, conditions: Iterable[Condition]) -> None:
        known = set(self.conditions)
        if new := [c for c in dict.fromkeys(conditions) if c not in known and self.panel.allows(c)]:
            self.conditions += new
            self.rates = np.vstack([self.rates, self.questions.information(new) * self.questions.decay])

    def stakes_after(self, counts: Counter[Condition]) -> Floats:
        """The stakes once these wells are in."""
        wells = np.array([counts[condition] for condition in self.conditions], dtype=float)
        return np.asarray(self.questions.stakes * np.exp(-_effective(wells, counts.total()) @ self.rates))

    def fill(self, draft: Draft, well_price: float | None) -> None:
        """Add wells greedily. With a `well_price`, a well costs that plus its reagents."""
        size = draft.counts.total() + draft.wells_left
        prices = np.array([1 + _REAGENT_TOLL * len(condition) for condition in self.conditions])
        if well_price is not None:
            prices *= [well_price + self.panel.cost(condition) for condition in self.conditions]
        wells = np.array([draft.counts[condition] for condition in self.conditions], dtype=float)
        removed, exponent = -np.expm1(-self.rates), _effective(wells, size) @ self.rates
        while True:
            # Only the order matters, so the stakes are scaled up before they underflow.
            stakes = self.questions.stakes * np.exp(exponent.min(initial=np.inf) - exponent)
            worth = (
                (removed @ stakes + 1e-12) * (_effective(wells + 1, size) - _effective(wells, size)) / prices
            )
            chosen = next(
                (k for k in np.argsort(-worth, kind="stable") if draft.add(self.conditions[k])), None
            )
            if chosen is None:
                return
            before, wells[chosen] = wells[chosen], draft.counts[self.conditions[chosen]]
            exponent += (_effective(wells[chosen], size) - _effective(before, size)) * self.rates[chosen]

    def grow(
        self, draft: Draft, reagents: Sequence[str], well_price: float | None, rng: np.random.Generator
    ) -> None:
        """Try out variations on the conditions that a trial filling of `draft` chooses."""
        for _ in range(_GROWTH_ROUNDS):
            trial = draft.copy()
            self.fill(trial, well_price)
            trial.counts.subtract(draft.counts)
            stakes = self.stakes_after(draft.counts + Counter({c: n // 2 for c, n in trial.counts.items()}))
            worth = -np.expm1(-self.rates) @ stakes
            holds = np.array(
                [[name in condition for name in reagents] for condition in self.conditions], dtype=float
            )
            holds -= holds.mean(axis=0)
            ridge = holds.T @ holds + np.eye(len(reagents))
            merit = dict(zip(reagents, np.linalg.solve(ridge, holds.T @ worth), strict=True))
            leaders = [c for c, _ in (+trial.counts).most_common(_GROWN_FROM)]
            options = sorted(
                {v for c in leaders for v in _variations(c, reagents) if self.panel.allows(v)}
                - set(self.conditions),
                key=condition_order,
            )
            promise = np.array([sum(merit.get(name, 0.0) for name in sorted(option)) for option in options])
            promise += rng.gumbel(size=len(options)) * (promise.std() if options else 0.0)
            self.extend(options[k] for k in np.argsort(-promise, kind="stable")[:_NEW_PER_ROUND])


def _effective(wells: Floats, size: int) -> Floats:
    """A rival can adapt to any one condition, so repeats count for less and less."""
    return wells / (1 + wells / max(_REPEATS_BEFORE_HALF, size / 2))


def _variations(condition: Condition, reagents: Sequence[str]) -> Iterable[Condition]:
    """One reagent dropped, added or exchanged."""
    for base in (condition, *(condition - {name} for name in condition)):
        yield base
        yield from (base | {name} for name in reagents)
