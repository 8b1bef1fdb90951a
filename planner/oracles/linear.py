"""Linear feedback: x = x B + noise, at its fixed point x = noise (I - B)^-1.

A complete reagent moves its target two control standard deviations: as children see it (activity), in
place of its own equation (abundance) or on top of it (mechanism). A partial one mixes that with the
natural value in proportion to its strength.
"""

import numpy as np

from planner.arrays import Floats
from planner.oracles.actions import Actions

_PUSH = 2.0
_CLAMP_SCATTER = 0.25
_NUMBERS_IN_CACHE = 2**15


def standard_normal(count: int, rng: np.random.Generator) -> Floats:
    """Box and Muller's transform in single precision, which vectorises; tails reach 6.7 deviations."""
    bits = rng.bit_generator.random_raw((count + 1) // 2).view(np.uint32).astype(np.float32).reshape(2, -1)
    radius = np.sqrt(-2 * np.log((bits[0] + 0.5) * 2.0**-32))
    angle = bits[1] * (2 * np.pi * 2.0**-32)
    return np.concatenate([radius * np.cos(angle), radius * np.sin(angle)], dtype=float)[:count]


class LinearSystem:
    """`weights` is B, as [parent, child]. Nodes past the first `measured` are hidden."""

    def __init__(self, weights: Floats, noise_sd: Floats, measured: int) -> None:
        self.weights, self.noise_sd, self.measured = weights, noise_sd, measured
        total = np.linalg.inv(np.eye(len(weights)) - weights)
        self.control_sd = np.sqrt(noise_sd**2 @ total**2)
        self._solutions: dict[Actions, tuple[Floats, Floats]] = {}

    def sample(self, actions: Actions, cells: int, rng: np.random.Generator) -> Floats:
        if actions not in self._solutions:
            self._solutions[actions] = self._solve(actions)
        mean, loadings = self._solutions[actions]
        values = np.empty((cells, self.measured))
        step = 1 + _NUMBERS_IN_CACHE // len(loadings)
        for start in range(0, cells, step):
            block = values[start : start + step]
            noise = standard_normal(len(block) * len(loadings), rng).reshape(len(block), -1)
            np.matmul(noise, loadings, out=block)
            block += mean
        return values

    def read(self, values: Floats, drift: Floats, rng: np.random.Generator) -> Floats:
        return np.asarray(values + drift * self.control_sd[: self.measured])

    def _solve(self, actions: Actions) -> tuple[Floats, Floats]:
        """The mean, and how each node's standard noise loads on the variables."""
        weights, noise_sd = self.weights.copy(), self.noise_sd.copy()
        offset = np.zeros(len(weights))
        # A clamp comes last, since it overrides whatever else drives its target.
        for action in sorted(actions, key=lambda action: action.effect == "abundance"):
            target, left = action.target, 1 - action.strength
            push = action.sign * action.strength * _PUSH * self.control_sd[target]
            if action.effect == "activity":
                offset += push * weights[target]
                weights[target] *= left
            elif action.effect == "abundance":
                offset[target] = left * offset[target] + push
                weights[:, target] *= left
                scatter = action.strength * _CLAMP_SCATTER * self.control_sd[target]
                noise_sd[target] = np.hypot(left * noise_sd[target], scatter)
            else:
                offset[target] += push
        total = np.linalg.inv(np.eye(len(weights)) - weights)[:, : self.measured]
        return offset @ total, noise_sd[:, None] * total
