"""What reagents really do, which may be less, and more, than the panel says."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError, suggest
from planner.records.panel import Panel
from planner.records.panel_sections import Effect

_OFF_TARGET_STRENGTH = 0.5
_LEAST_LEFT = 0.01


@dataclass(frozen=True, order=True)
class Action:
    """One effect on the variable at position `target`; `sign` is -1 for down, `strength` 1 for complete."""

    target: int
    effect: Effect
    sign: int = -1
    strength: float = 1.0

    @property
    def log_fold(self) -> float:
        """In kinetics a reagent leaves 1 - strength of what it acts on; `up` multiplies by the inverse."""
        return -self.sign * float(np.log(max(1 - self.strength, _LEAST_LEFT)))


Actions = tuple[Action, ...]
Logs = dict[Effect, Floats]
"""For each effect, the log of the factor on each [node, cell]."""


@dataclass(frozen=True)
class Exposure:
    """A well had `before` long before time 0, got the stimulus and `added` then, and is read at `time`."""

    before: Actions
    added: Actions
    time: float


def acted_on(logs: Logs, actions: Actions) -> Logs:
    changed = {effect: own.copy() for effect, own in logs.items()}
    for action in actions:
        changed[action.effect][action.target] += action.log_fold
    return changed


def draw_actions(
    panel: Panel,
    nodes: Sequence[str],
    rng: np.random.Generator,
    inhibition: float | Sequence[float],
    off_targets: float,
    receptors: Collection[int] = (),
) -> dict[str, Actions]:
    """The actions of each reagent.

    `inhibition` is the strength of every reagent, or the range that each one's is drawn from. With
    probability `off_targets` a reagent also acts, at half strength, on a variable that the panel does not
    name. A reagent without stated targets gets one at random, from `receptors` if there are any.
    """
    limits = np.atleast_1d(inhibition)
    if not all(0 <= share <= 1 for share in (*limits, off_targets)):
        raise InputError("`inhibition` and `off_targets` are shares: give values from 0 to 1.")
    actions = {}
    for name, reagent in sorted(panel.reagents.items()):
        strength = float(rng.uniform(limits.min(), limits.max()))
        sign = 1 if reagent.direction == "up" else -1
        shuffled = rng.permutation(len(nodes)).tolist()
        unstated = next((k for k in shuffled if k in receptors), shuffled[0])
        targets = [nodes.index(target) for target in reagent.targets] or [unstated]
        others = [k for k in shuffled if k not in targets][: int(rng.random() < off_targets)]
        actions[name] = (
            *(Action(k, reagent.effect, sign, strength) for k in targets),
            *(Action(k, reagent.effect, sign, strength * _OFF_TARGET_STRENGTH) for k in others),
        )
    return actions


def titrated(actions: dict[str, Actions], panel: Panel) -> dict[str, Actions]:
    """A compound's highest dose keeps its actions, and the others follow its binding curve.

    That curve is strength = dose / (dose + IC50), so a complete reagent is complete at any dose.
    """
    dosed = [(r.dose, name, r.compound) for name, r in panel.reagents.items() if r.compound and r.dose]
    highest = {compound: (dose, name) for dose, name, compound in sorted(dosed)}
    diluted = dict(actions)
    for dose, name, compound in dosed:
        top_dose, top = highest[compound]
        diluted[name] = _diluted(actions[top], dose / top_dose)
    return diluted


def resisted(
    actions: Mapping[str, Actions], panel: Panel, compounds: Collection[str], fold: float
) -> dict[str, Actions]:
    """The actions in a line where the IC50 of `compounds` is `fold` times as high."""
    compound_of = {name: reagent.compound or name for name, reagent in panel.reagents.items()}
    for name in sorted(set(compounds) - set(compound_of.values())):
        raise InputError(
            f"A block resists {name!r}, which the panel lacks. {suggest(name, compound_of.values())}"
        )
    return {
        name: _diluted(own, 1 / fold) if compound_of[name] in compounds else own
        for name, own in actions.items()
    }


def _diluted(actions: Actions, share: float) -> Actions:
    return tuple(
        replace(a, strength=share * a.strength / (share * a.strength + (1 - a.strength))) for a in actions
    )
