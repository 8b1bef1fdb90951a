"""The equations in time, straightened at given levels. Each node approaches what its equation gives:

    d exp(c x_j) / dt = (exp(c F_j(x)) - exp(c x_j)) / delay_j

`c` undoes the log of the readings, since it is amounts that turn over. Between two knots the aim `exp(c F)`
is taken as straight, and the lag is then integrated exactly. So a node with no delay is at its steady state.
"""

import numpy as np

from planner.arrays import Floats
from planner.models.continuous.interventions import Shelf
from planner.models.continuous.knots import Knots
from planner.models.continuous.parameters import Values
from planner.models.continuous.structural import Instant

_ENDLESS = 1e9
_WIDEST_GAP = 30.0


class Kinetics:
    """Arrays are by knot. With `d` for a departure from `levels`, and `e` for the equations' errors,

    d = (d[previous] @ carry + gap + e) @ effects
    """

    def __init__(self, values: Values, shelf: Shelf, knots: Knots, levels: Floats, logs: Floats) -> None:
        self.logs = logs = logs * np.exp(values.kinds["turnover"])
        self.knots, self.tangent = knots, Instant(values, shelf, knots.exposure, levels)
        lapses = np.minimum(knots.lapses[:, None] / np.exp(values.kinds["delay"]), _ENDLESS)
        kept, lost = np.exp(-lapses), -np.expm1(-lapses)
        gradual = ~knots.sudden[:, None]
        early = gradual * np.maximum(lost / lapses - kept, 0)
        fading = lapses * kept
        plain = np.stack([kept, early, lost - early])
        self._plain_by_delay = np.stack([fading, early - gradual * fading, ~gradual * -fading - early])

        aims = levels + self.tangent.pull
        gaps = np.stack([levels[knots.previous], aims[knots.previous], aims]) - aims
        self._exponents = (logs * gaps).clip(-_WIDEST_GAP, _WIDEST_GAP)
        tilts = np.exp(self._exponents)
        total = (plain * tilts).sum(axis=0)
        self._tilts = tilts / total
        self.weights = self.kept, self.early, self.late = plain * self._tilts
        """How a level follows its own last value, the last aim and the present aim."""
        self.gap = self.tangent.pull + np.log(total) / logs
        self.by_delay = (self._tilts * self._plain_by_delay).sum(axis=0) / logs
        self.by_turnover = ((self.weights * self._exponents).sum(axis=0) - np.log(total)) / logs
        """The changes of `gap` with the logs of the delay and of `c`."""
        self.renewal, self.renewal_by_delay = lost * (1 + kept), -2 * fading * kept
        """The share of an equation's error that is new since the last knot."""

        nodes, slopes = np.eye(levels.shape[1]), self.tangent.local_slopes
        self.carry = slopes[knots.previous] * self.early[:, None, :] + nodes * self.kept[:, None, :]
        self.effects = np.linalg.inv(nodes - slopes * self.late[:, None, :])
        self.transition = self.carry @ self.effects
        self.drive = (self.gap[:, None, :] @ self.effects)[:, 0]

    def unread_step(self) -> Floats:
        """From `levels` to the course that the straightened equations take by themselves."""
        step: Floats = np.zeros_like(self.drive)
        for knots, before, _ in self.knots.steps:
            step[knots] = (step[before, None, :] @ self.transition[knots])[:, 0] + self.drive[knots]
        return step

    def pushes(self, node: int, inputs: Floats) -> Floats:
        """[knot, input]: what each would add to the node's `gap`, at a slope of 1."""
        received = inputs * self.tangent.receive[:, node, None]
        return np.asarray(
            self.early[:, node, None] * received[self.knots.previous] + self.late[:, node, None] * received
        )

    def pulled_back(
        self, by_gap: Floats, by_carry: Floats, by_present: Floats
    ) -> tuple[Floats, Floats, dict[str, Floats]]:
        """A gradient by the tangent's `pull` and `local_slopes` and by the kinetics' own kinds.

        `by_present` is by the matrix whose complement `effects` inverts.
        """
        previous, slopes = self.knots.previous, self.tangent.local_slopes
        by_weights = np.stack(
            [
                np.einsum("kjj->kj", by_carry),
                np.einsum("kij,kij->kj", by_carry, slopes[previous]),
                np.einsum("kij,kij->kj", by_present, slopes),
            ]
        )
        by_weights -= (self.weights * by_weights).sum(axis=0)
        by_turnover = np.sum(by_weights * self.weights * self._exponents) + np.sum(by_gap * self.by_turnover)
        by_weights += by_gap / self.logs
        _, by_earlier, by_pull = self.logs * self.weights * by_weights
        by_local, by_earlier_local = by_present * self.late[:, None, :], by_carry * self.early[:, None, :]
        for knots, before, _ in self.knots.steps[1:]:
            by_pull[before] += by_earlier[knots]
            by_local[before] += by_earlier_local[knots]
        by_delay = (by_weights * self._tilts * self._plain_by_delay).sum(axis=(0, 1))
        return by_pull, by_local, {"delay": by_delay, "turnover": np.array([by_turnover])}


def solved_course(values: Values, shelf: Shelf, knots: Knots, logs: Floats, steps: int = 40) -> Kinetics:
    """At the levels that solve the equations, by damped Newton steps from the control's.

    A course that runs away stays at the control's levels.
    """
    levels = np.zeros((len(knots.courses), len(logs)))
    for _ in range(steps):
        kinetics = Kinetics(values, shelf, knots, levels, logs)
        step = np.nan_to_num(kinetics.unread_step())
        if np.abs(step).max() < 1e-3:
            break
        levels = levels + step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 1.5, 1)
    lost = np.isin(knots.courses, knots.courses[~kinetics.tangent.stable])
    if not lost.any():
        return kinetics
    return Kinetics(values, shelf, knots, np.where(lost[:, None], 0.0, kinetics.tangent.levels), logs)
