"""What the joint learner believes: the best fit, its rivals, and what they predict."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from planner.arrays import Floats
from planner.progress import track
from planner.quality.responses import SIGN_OF_LIFE, Responses, reagent_responses
from planner.records.condition import Condition
from planner.records.measurements import Measurements
from planner.records.network import Draws
from planner.records.packing import packed, unpacked
from planner.records.panel import Panel
from planner.records.times import STEADY
from planner.search.knowledge import Knowledge
from planner.search.moves import Move
from planner.search.rivals import Rival
from planner.search.score import Diagnosis, Effects, Fit, Structure
from planner.search.stored import StoredPosterior

_TRUST_IN_TIME = 0.5
_DRAWS, _FEWEST_DRAWS = 600, 2
_RIVALS_PREDICTING = 8

Restorer = Callable[[Measurements, Panel, Structure, Any], Fit]
"""Gives a fit back from what its `stored` gave, without a search."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Variables are numbered as in `measurements`; the gains are changes in log posterior from a toggle."""

    measurements: Measurements
    panel: Panel
    knowledge: Knowledge
    best: Fit
    rivals: list[Rival]
    edge_gains: Floats
    hidden_gains: Floats
    block: int | None = None
    """Set where this is one block's view, whose `structure` and rivals lack what only others have."""

    @classmethod
    def restored(
        cls, measurements: Measurements, panel: Panel, stored: StoredPosterior, restore: Restorer
    ) -> Posterior:
        nodes = measurements.variables + panel.unmeasured
        structure = stored.best.applied(Structure.empty(len(nodes)))
        with threadpool_limits(1):
            best = restore(measurements, panel, structure, stored.fit)
        return cls(
            measurements,
            panel,
            Knowledge.of(nodes, panel.prior),
            best,
            [Rival(move.applied(structure), move, margin) for move, margin in stored.rivals],
            unpacked(stored.edge_gains),
            unpacked(stored.hidden_gains),
        )

    def stored(self) -> StoredPosterior:
        structure = self.best.structure
        return StoredPosterior(
            Move.between(Structure.empty(len(structure.parents)), structure),
            tuple((rival.move, float(rival.margin)) for rival in self.rivals),
            packed(self.edge_gains),
            packed(self.hidden_gains),
            self.best.stored(),
        )

    def in_block(self, block: int) -> Posterior:
        own, rivals = self.structure.in_block(block), []
        for rival in self.rivals:
            structure = rival.structure.in_block(block)
            rivals.append(Rival(structure, Move.between(own, structure), rival.margin))
        view = replace(self, rivals=rivals, block=block)
        vars(view).update(responses=self.responses, diagnosis=self.diagnosis)
        return view

    @cached_property
    def structure(self) -> Structure:
        return self.best.structure if self.block is None else self.best.structure.in_block(self.block)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.measurements.variables

    @property
    def nodes(self) -> tuple[str, ...]:
        return self.measurements.variables + self.panel.unmeasured

    @cached_property
    def effects(self) -> Effects:
        return self.best.effects(self.block)

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        return self.best.diagnosis()

    @property
    def is_timed(self) -> bool:
        return self.diagnosis is not None and self.diagnosis.lagging is not None

    @property
    def trust(self) -> float:
        """What the margin of a rival that lacks a fitted link counts for.

        Delays let other parents mimic a link in more ways than a search can try.
        """
        return _TRUST_IN_TIME if self.is_timed else 1.0

    @cached_property
    def reagents_tried(self) -> frozenset[str]:
        return frozenset().union(*self.measurements.conditions)

    @cached_property
    def responses(self) -> Responses:
        return reagent_responses(self.measurements, self.panel)

    @cached_property
    def cut_nodes(self) -> list[int]:
        """The targets of the inhibitors and knock-downs that were seen to move something."""
        targets = self.panel.targets(self.responses.moving, "activity", "abundance")
        return [j for j, name in enumerate(self.nodes) if name in targets]

    def responds_first(self, target: int, first: int, second: int) -> bool:
        """Whether a reagent on `target` clearly moved the variable `first`, and more so than `second`."""
        return max(first, second) < len(self.variables) and any(
            self.nodes[target] in self.panel.reagents[name].targets
            and p[first] < min(p[second], SIGN_OF_LIFE)
            for name, p in zip(self.responses.reagents, self.responses.p_values, strict=True)
        )

    def reagents_orienting(self, source: int, target: int) -> tuple[str, ...]:
        """Those on the source that moved the target, and those on the target that moved only others."""
        orienting, measured = [], len(self.variables)
        for name, changed in zip(self.responses.reagents, self.responses.changed, strict=True):
            on_source, on_target = (
                self.nodes[end] in self.panel.reagents[name].targets for end in (source, target)
            )
            if on_source != on_target and (
                (changed[target] if target < measured else changed.any())
                if on_source
                else changed.any() and source < measured and not changed[source]
            ):
                orienting.append(name)
        return tuple(sorted(orienting))

    @cached_property
    def _predictors(self) -> list[tuple[Fit, int]]:
        """The best fit and its closest rivals, each with its share of the draws."""
        rivals = self.rivals[:_RIVALS_PREDICTING]
        weights = np.exp([0.0, *(-rival.margin for rival in rivals)])
        own, *shares = np.round(_DRAWS * weights / weights.sum()).astype(int).tolist()
        weighty = [
            (rival, share) for rival, share in zip(rivals, shares, strict=True) if share >= _FEWEST_DRAWS
        ]
        fits = [(self.best.nearby(rival.structure), share) for rival, share in track(weighty, "Predicting")]
        return [(self.best, own), *fits]

    def draw(
        self, conditions: Sequence[Condition], block: str | None = None, times: Sequence[float] | None = None
    ) -> Draws:
        """From the best fit and its rivals; without a `block`, from each in turn. In the panel's order."""
        blocks = [block] if block is not None else sorted({well.block for well in self.measurements.wells})
        parts, times = [], [STEADY] * len(conditions) if times is None else times
        # Sums would depend on the number of cores, and plans share these fits.
        with threadpool_limits(1):
            for name in blocks:
                each = (
                    fit.draw(
                        conditions,
                        times,
                        name,
                        2 * math.ceil(share / len(blocks) / 2),
                        np.random.default_rng(k),
                    )
                    for k, (fit, share) in enumerate(self._predictors)
                )
                parts.append(self.best.hedged(_joined(each), conditions, name))
        order = np.argsort([self.panel.variables.index(name) for name, _ in self._readouts], kind="stable")
        return Draws(*(own[..., order] for own in _joined(parts)))

    @property
    def _readouts(self) -> list[tuple[str, str | None]]:
        states = self.measurements.states or [(None,)] * len(self.variables)
        return [(name, state) for name, own in zip(self.variables, states, strict=True) for state in own]

    def predict(
        self, condition: str | Iterable[str], block: str | None = None, time: float = STEADY
    ) -> pd.DataFrame:
        """For a new well: each variable's typical reading, or the share of cells in each of its states."""
        reagents = self.panel.condition(condition, any_dose=self.diagnosis is not None)
        readings = self.draw([reagents], block, [time]).readings[:, 0]
        low, expected, high = np.quantile(readings, [0.05, 0.5, 0.95], axis=0)
        if self.measurements.states is not None:
            expected = readings.mean(axis=0)  # The median share of a well with one cell is 0 or 1.
        rows = sorted(self._readouts, key=lambda readout: self.panel.variables.index(readout[0]))
        table = pd.DataFrame(rows, columns=["variable", "state"]).dropna(axis=1)
        return table.assign(expected=expected, low=low, high=high)


def _joined(parts: Iterable[Draws]) -> Draws:
    return Draws(*map(np.concatenate, zip(*parts, strict=True)))
