"""What reagents really do, which may be less, and more, than the panel says."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planner.errors import InputError
from planner.records.panel import Effect, Panel

_OFF_TARGET_STRENGTH = 0.5


@dataclass(frozen=True, order=True)
class Action:
    """One effect on the variable at position `target`; `sign` is -1 for down, `strength` 1 for complete."""

    target: int
    effect: Effect
    sign: int = -1
    strength: float = 1.0


Actions = tuple[Action, ...]


def draw_actions(
    panel: Panel,
    variables: Sequence[str],
    rng: np.random.Generator,
    inhibition: float | Sequence[float],
    off_targets: float,
) -> dict[str, Actions]:
    """The actions of each reagent.

    `inhibition` is the strength of every reagent, or the range that each one's is drawn from. With
    probability `off_targets` a reagent also acts, at half strength, on a variable that the panel does not
    name. A reagent without stated targets gets one at random.
    """
    limits = np.atleast_1d(inhibition)
    if not all(0 <= share <= 1 for share in (*limits, off_targets)):
        raise InputError("`inhibition` and `off_targets` are shares: give values from 0 to 1.")
    actions = {}
    for name, reagent in sorted(panel.reagents.items()):
        strength = float(rng.uniform(limits.min(), limits.max()))
        sign = 1 if reagent.direction == "up" else -1
        shuffled = rng.permutation(len(variables)).tolist()
        targets = [variables.index(target) for target in reagent.targets] or shuffled[:1]
        others = [k for k in shuffled if k not in targets][: int(rng.random() < off_targets)]
        actions[name] = (
            *(Action(k, reagent.effect, sign, strength) for k in targets),
            *(Action(k, reagent.effect, sign, strength * _OFF_TARGET_STRENGTH) for k in others),
        )
    return actions
