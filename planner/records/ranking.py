"""The combinations that a panel allows, ranked by how far a model expects each to move toward a goal."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from planner.arrays import Floats
from planner.errors import InputError
from planner.progress import track
from planner.records.condition import CONTROL, Condition, condition_name, condition_order
from planner.records.network import Model
from planner.records.panel import Panel
from planner.records.panel_sections import Assay
from planner.records.times import STEADY
from planner.records.wording import listing

MOST_OF_A_SIZE, MOST_OF_A_SIZE_IN_SCREENS = 1000, 200
RANKING_COLUMNS = (
    *("rank", "reagents", "change", "low", "high", "chance_best"),
    *("excess", "excess_low", "excess_high", "tried", "untested"),
)
_DRAWN_AT_ONCE, _DRAWN_AT_ONCE_IN_SCREENS = 250, 20
_MOST_NAMES = 100
_MIDDLE_AND_ENDS = (0.5, 0.05, 0.95)


@dataclass(frozen=True)
class Goal:
    """Its change is the mean over its variables. Beside `lowest` ones, the `highest` count negatively."""

    lowest: tuple[str, ...]
    highest: tuple[str, ...]

    @classmethod
    def of(cls, panel: Panel, lowest: str | Iterable[str], highest: str | Iterable[str]) -> Goal:
        if panel.readout == "discrete":
            raise InputError("Ranking needs continuous readings, as states have no order. Name conditions.")
        goal = cls(_variables(panel, lowest), _variables(panel, highest))
        if not goal.lowest + goal.highest:
            raise InputError("The goal names no variable. Say which should be lowest, or highest.")
        if both := [name for name in goal.lowest if name in goal.highest]:
            raise InputError(f"{listing(both)} cannot be both lowest and highest. Choose one.")
        return goal

    def __str__(self) -> str:
        parts = {"lowest": self.lowest, "highest": self.highest}
        return ", with the ".join(f"{way} {listing(names)}" for way, names in parts.items() if names)

    @property
    def way(self) -> int:
        """The sign of a change for the better."""
        return -1 if self.lowest else 1

    def weights(self, modelled: Sequence[str]) -> Floats:
        if lost := [name for name in self.lowest + self.highest if name not in modelled]:
            raise InputError(
                f"The model leaves out {listing(lost)}, and the network's notes say why. It predicts "
                f"{listing(modelled, _MOST_NAMES)}."
            )
        signs = np.array([(name in self.highest) - (name in self.lowest) for name in modelled])
        return np.asarray(self.way * signs / np.abs(signs).sum())


def rank(
    model: Model,
    goal: Goal,
    block: str | None,
    given: Condition = CONTROL,
    max_reagents: int | None = None,
    time: float = STEADY,
    shortlist: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Best first. Each combination is added to `given`, and compared with it.

    A `shortlist` has the only reagents to weigh, the likeliest first.
    """
    panel = _with_room(model.panel, max_reagents, given)
    weights = goal.weights(list(model.predict(given, block, time)["variable"]))
    change: dict[Condition, Floats] = {}
    excess: dict[Condition, Floats] = {}

    def shortfalls(added: Sequence[Condition]) -> list[float]:
        at_once = _DRAWN_AT_ONCE_IN_SCREENS if panel.is_screen else _DRAWN_AT_ONCE
        for start in track(range(0, len(added), at_once), "Ranking combinations"):
            some = added[start : start + at_once]
            # Only conditions of one call are drawn jointly, so each call has the parts of its own.
            parts = {own: [frozenset([name]) for name in sorted(own)] for own in some}
            needed = list(dict.fromkeys(chain([CONTROL], *parts.values(), some)))
            levels = model.draw([given | own for own in needed], block, [time] * len(needed)).levels @ weights
            drawn = dict(zip(needed, levels.T - levels[:, 0], strict=True))
            for own in some:
                change[own] = drawn[own]
                excess[own] = drawn[own] - sum(drawn[part] for part in parts[own])
        return [-goal.way * float(np.median(change[own])) for own in added]

    names = [name for name in shortlist or sorted(panel.reagents) if name not in given]
    found, complete = _best_first(panel, given, names, shortfalls)
    ranked = [own for own in found if own and panel.allows(given | own)]
    if not ranked:
        raise InputError("The panel allows no combination. Check its `max_reagents_per_well` and `design`.")
    changes = np.array([change[own] for own in ranked])
    excesses = np.where([[len(own) > 1] for own in ranked], [excess[own] for own in ranked], np.nan)
    winners = goal.way * changes == (goal.way * changes).max(axis=0)
    wells = model.measurements.wells
    tried = {well.condition for well in wells if block in (None, well.block) and well.time == time}
    untested = _untested_reagents(panel, (well.condition for well in wells))
    columns = (
        range(1, len(ranked) + 1),
        [condition_name(given | own) for own in ranked],
        *np.quantile(changes, _MIDDLE_AND_ENDS, axis=1),
        (winners / winners.sum(axis=0)).mean(axis=1),
        *np.quantile(excesses, _MIDDLE_AND_ENDS, axis=1),
        [given | own in tried for own in ranked],
        ["+".join(sorted(untested & (given | own))) for own in ranked],
    )
    table = pd.DataFrame(dict(zip(RANKING_COLUMNS, columns, strict=True)))
    table.attrs["complete"] = complete
    return table


def most_of_a_size(panel: Panel) -> int:
    return MOST_OF_A_SIZE_IN_SCREENS if panel.is_screen else MOST_OF_A_SIZE


def _untested_reagents(panel: Panel, conditions: Iterable[Condition]) -> frozenset[str]:
    """Those whose compound is in none of `conditions`, at any dose."""
    compounds = {name: reagent.compound or name for name, reagent in panel.reagents.items()}
    tested = {compounds[name] for name in frozenset().union(*conditions)}
    return frozenset(name for name, compound in compounds.items() if compound not in tested)


def _best_first(
    panel: Panel,
    given: Condition,
    names: Sequence[str],
    shortfalls: Callable[[Sequence[Condition]], list[float]],
) -> tuple[list[Condition], bool]:
    """Combinations, and whether they are all. Each size grows from the best of the size before.

    Those that a veto or `one_of` bars are among them, since neither bars all the larger ones.
    """
    unvetoed = panel.model_copy(update={"design": panel.design.model_copy(update={"veto": (), "one_of": ()})})
    scores = {CONTROL: 0.0}

    def standing(own: Condition) -> tuple[float, object]:
        return scores[own], condition_order(own)

    newest, complete = [CONTROL], True
    while newest and len(given | newest[0]) < (panel.assay or Assay()).max_reagents_per_well:
        grown = (own | {name} for own in sorted(newest, key=standing) for name in names if name not in own)
        larger: dict[Condition, None] = {}
        for own in (own for own in grown if own not in larger and unvetoed.allows(given | own)):
            if len(larger) == most_of_a_size(panel):
                complete = False
                break
            larger[own] = None
        newest = list(larger)
        scores.update(zip(newest, shortfalls(newest), strict=True))
    return sorted(scores, key=standing), complete


def _with_room(panel: Panel, max_reagents: int | None, given: Condition) -> Panel:
    """A panel without an assay sets no limit, so it gets room for pairs."""
    if max_reagents is None and panel.assay:
        return panel
    if max_reagents is not None and max_reagents < 1:
        raise InputError(f"A combination cannot have at most {max_reagents} reagents. Give 1 or more.")
    room = {"max_reagents_per_well": (max_reagents or 2) + len(given)}
    return panel.model_copy(update={"assay": (panel.assay or Assay()).model_copy(update=room)})


def _variables(panel: Panel, written: str | Iterable[str]) -> tuple[str, ...]:
    variables: list[str] = []
    for text in [written] if isinstance(written, str) else written:
        names = [text] if panel.columns([text]) else filter(None, map(str.strip, text.split(",")))
        for name in names:
            if not (found := panel.columns([name])):
                known = listing(panel.variables, _MOST_NAMES)
                raise InputError(f"{name!r} is not a measured variable. The variables are {known}.")
            variables += found
    return tuple(dict.fromkeys(variables))
