"""Nonlinear kinetics at steady state, read as raw intensities.

Each amount a follows da/dt = production - a, where production is a cell's own basal rate times a fold
change from each parent. In logs, x = log a, the steady state is

    x[child] = basal[child] + sum of weight[parent, child] * curve(x[parent] + log activity[parent]).

A reagent of strength q leaves 1 - q of its target's activity, or of its production; `up` multiplies by
the inverse. So a knock-down only shifts its target, and an inhibitor cuts edges only as far as it drives
them into saturation. No curve is steeper than 1, which makes the iteration a contraction.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError, suggest
from planner.oracles.actions import Actions
from planner.oracles.truth import ordered_components

CURVES: dict[str, Callable[[Floats], Floats]] = {
    "hill": lambda x: 2 / (1 + np.exp(-2 * x)) - 1,
    "switch": lambda x: 1 / (1 + np.exp(-4 * x)) - 0.5,
    "saturating": lambda x: np.log(2) - np.logaddexp(0, -x),
    "threshold": lambda x: (np.logaddexp(0, 3 * x) - np.log(2)) / 3,
    "power": lambda x: x,
}
_TOLERANCE = 1e-6
_LOG_RANGE = 50.0


@dataclass
class KineticSystem:
    """`tails` makes basal rates Student-t with so many degrees of freedom.

    `gain` is the intensity of each variable at x = 0; further nodes are hidden. `midpoint` is where each
    node's curve is centred, and `read_sd` the instrument's noise on the log scale.
    """

    weights: Floats
    noise_sd: Floats
    midpoint: Floats
    gain: Floats
    curve: str = "hill"
    tails: float | None = None
    read_sd: float = 0.03
    _components: list[list[int]] = field(init=False)

    def __post_init__(self) -> None:
        if self.curve not in CURVES:
            raise InputError(f"There is no curve {self.curve!r}. {suggest(self.curve, CURVES)}")
        if self.tails is not None and self.tails <= 2:
            raise InputError("`tails` must be above 2, or the noise has no variance.")
        self._components = ordered_components(self.weights)

    def sample(self, actions: Actions, cells: int, rng: np.random.Generator) -> Floats:
        shape = (len(self.weights), cells)
        if self.tails is None:
            noise = rng.standard_normal(shape)
        else:
            noise = rng.standard_t(self.tails, shape) * np.sqrt(1 - 2 / self.tails)
        basal, activity = noise * self.noise_sd[:, None], np.zeros(len(self.weights))
        for action in actions:
            moved = activity if action.effect == "activity" else basal
            moved[action.target] += action.log_fold
        return self._steady_state(basal, activity)[: len(self.gain)].T

    def read(self, values: Floats, drift: Floats, rng: np.random.Generator) -> Floats:
        logs = values + drift + rng.normal(0, self.read_sd, values.shape)
        return np.asarray(self.gain * np.exp(logs.clip(-_LOG_RANGE, _LOG_RANGE)))

    def _steady_state(self, basal: Floats, activity: Floats) -> Floats:
        curve, shift = CURVES[self.curve], (activity - self.midpoint)[:, None]
        levels, signals = basal.copy(), np.zeros_like(basal)
        for members in self._components:
            parents = np.flatnonzero(self.weights[:, members].any(axis=1))
            inputs = self.weights[parents][:, members].T
            change = np.inf
            while change > _TOLERANCE:
                levels[members] = basal[members] + inputs @ signals[parents]
                sent = curve((levels[members] + shift[members]).clip(-_LOG_RANGE, _LOG_RANGE))
                change = np.abs(sent - signals[members]).max() if len(members) > 1 else 0
                signals[members] = sent
        return levels
