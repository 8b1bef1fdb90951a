"""The equations in time, straightened at given levels. Each node approaches its aim:

    d exp(c x_j) / dt = (exp(c aim_j) - exp(c x_j)) / delay_j,    aim_j = F_j(x) + e_j

`c` undoes the log of the readings, as far as it is amounts that turn over. The equation's error `e` drifts at
a pace of its own, or a lasting error would pass for a slow node. Between two knots `exp(c aim)` is taken as
straight, and the lag is then integrated exactly. So a node with no delay is at its steady state.
"""

import numpy as np
from scipy.special import expit

from planner.arrays import Floats
from planner.models.continuous.interventions import Shelf
from planner.models.continuous.knots import Knots
from planner.models.continuous.parameters import Values
from planner.models.continuous.structural import Instant

_ENDLESS = 1e9
_WIDEST_GAP = 30.0


class Kinetics:
    """Straightened at `levels` and `aims`, which without errors are those that the equations give.

    Arrays are by knot. A state is the levels and then the errors, and its departure `d` from that point is

        d = (d[previous] @ carry + gap + what is new in the errors) @ effects
    """

    def __init__(
        self,
        values: Values,
        shelf: Shelf,
        knots: Knots,
        logs: Floats,
        levels: Floats,
        aims: Floats | None = None,
    ) -> None:
        kinds, previous = values.kinds, knots.previous
        self.knots, self.tangent = knots, Instant(values, shelf, knots.exposure, levels)
        self.aims = aims = levels + self.tangent.pull if aims is None else aims
        self.errors = errors = aims - levels - self.tangent.pull
        self._logs = logs = logs * expit(kinds["turnover"])
        self._logs_by_turnover = expit(-kinds["turnover"])
        plain, self._plain_by_delay = _lag_weights(knots, kinds["delay"])
        gaps = np.stack([levels[previous], aims[previous], aims]) - aims
        self._exponents = (logs * gaps).clip(-_WIDEST_GAP, _WIDEST_GAP)
        tilts = np.exp(self._exponents)
        total = (plain * tilts).sum(axis=0)
        self._tilts = tilts / total
        self.weights = self.kept, self.early, self.late = plain * self._tilts
        """How a level follows its own last value, the last aim and the present aim."""
        spans = np.minimum(knots.spans[:, None] / np.exp(kinds["persistence"]), _ENDLESS)
        self._lasting = lasting = np.exp(-spans)
        self._lasting_by_persistence = lasting * spans
        self.renewal = -np.expm1(-2 * spans)
        """The share of an error's variance that is new since the last knot."""
        self.renewal_by_persistence = -2 * lasting * self._lasting_by_persistence
        self.gap = np.hstack([aims - levels + np.log(total) / logs, lasting * errors[previous] - errors])
        self.by_delay = (self._tilts * self._plain_by_delay).sum(axis=0) / logs
        tilted = ((self.weights * self._exponents).sum(axis=0) - np.log(total)) / logs
        self.by_turnover = tilted * self._logs_by_turnover
        self.by_persistence = self._lasting_by_persistence * errors[previous]
        """The changes of `gap`: the first two of the levels' part, and the last of the errors'."""

        size, slopes = self.tangent.size, self.tangent.local_slopes
        nodes = np.arange(size)
        self.carry, self.effects = np.zeros((2, len(levels), 2 * size, 2 * size))
        self.carry[:, :size, :size] = slopes[previous] * self.early[:, None, :]
        self.carry[:, nodes, nodes] += self.kept
        self.carry[:, size + nodes, nodes], self.carry[:, size + nodes, size + nodes] = self.early, lasting
        self.effects[:, :size, :size] = at_once = np.linalg.inv(np.eye(size) - slopes * self.late[:, None, :])
        self.effects[:, size:, :size] = self.late[:, :, None] * at_once
        self.effects[:, size + nodes, size + nodes] = 1
        self.transition = self.carry @ self.effects
        self.drive = (self.gap[:, None, :] @ self.effects)[:, 0]

    def unread_step(self) -> Floats:
        """From the levels to the course that the straightened equations take by themselves."""
        step: Floats = np.zeros_like(self.drive)
        for knots, before, _ in self.knots.steps:
            step[knots] = (step[before, None, :] @ self.transition[knots])[:, 0] + self.drive[knots]
        return step[:, : self.tangent.size]

    def pushes(self, node: int, inputs: Floats) -> Floats:
        """[knot, input]: what each would add to the node's `gap`, at a slope of 1."""
        received = inputs * self.tangent.receive[:, node, None]
        earlier = self.early[:, node, None] * received[self.knots.previous]
        return np.asarray(earlier + self.late[:, node, None] * received)

    def pulled_back(
        self, by_gap: Floats, by_carry: Floats, by_present: Floats
    ) -> tuple[Floats, Floats, dict[str, Floats]]:
        """A gradient by the tangent's `pull` and `local_slopes` and by the kinetics' own kinds.

        `by_present` is by the matrix whose complement `effects` inverts.
        """
        size, slopes, (by_gap, by_drift) = self.tangent.size, self.tangent.local_slopes, np.hsplit(by_gap, 2)
        by_kept, by_lasting = np.hsplit(np.einsum("kjj->kj", by_carry), 2)
        by_early, by_late = (
            np.einsum("kij,kij->kj", by[:, :size, :size], own) + np.einsum("kjj->kj", by[:, size:, :size])
            for by, own in ((by_carry, slopes[self.knots.previous]), (by_present, slopes))
        )
        by_weights = np.stack([by_kept, by_early, by_late])
        by_weights -= (self.weights * by_weights).sum(axis=0)
        by_tilts = np.sum(by_weights * self.weights * self._exponents) * self._logs_by_turnover
        by_weights += by_gap / self._logs
        by_pull = by_drift.copy()
        by_local = by_present[:, :size, :size] * self.late[:, None, :]
        by_earlier_local = by_carry[:, :size, :size] * self.early[:, None, :]
        for knots, before, _ in self.knots.steps[1:]:
            by_pull[before] -= self._lasting[knots] * by_drift[knots]
            by_local[before] += by_earlier_local[knots]
        by_persistence = by_drift * self.by_persistence + by_lasting * self._lasting_by_persistence
        by_kind = {
            "delay": (by_weights * self._tilts * self._plain_by_delay).sum(axis=(0, 1)),
            "turnover": by_tilts + np.sum(by_gap * self.by_turnover),
            "persistence": np.array([by_persistence.sum()]),
        }
        return by_pull, by_local, by_kind


def _lag_weights(knots: Knots, log_delays: Floats) -> tuple[Floats, Floats]:
    """[3, knot, node]: of the last amount, the last aim and the present aim; and their derivatives."""
    lapses, gradual = np.minimum(knots.lapses[:, None] / np.exp(log_delays), _ENDLESS), ~knots.sudden[:, None]
    kept, lost = np.exp(-lapses), -np.expm1(-lapses)
    early, decay = gradual * np.maximum(lost / lapses - kept, 0), lapses * kept
    by_early = early - gradual * decay
    return np.stack([kept, early, lost - early]), np.stack([decay, by_early, -decay - by_early])


def solved_course(values: Values, shelf: Shelf, knots: Knots, logs: Floats, steps: int = 40) -> Kinetics:
    """At the levels that solve the equations without error, by damped Newton steps from the control's.

    A course that runs away stays at the control's levels.
    """
    levels = np.zeros((len(knots.courses), len(logs)))
    for _ in range(steps):
        kinetics = Kinetics(values, shelf, knots, logs, levels)
        step = np.nan_to_num(kinetics.unread_step())
        if np.abs(step).max() < 1e-3:
            break
        levels = levels + step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 1.5, 1)
    lost = np.isin(knots.courses, knots.courses[~kinetics.tangent.stable])
    if not lost.any():
        return kinetics
    return Kinetics(values, shelf, knots, logs, np.where(lost[:, None], 0.0, kinetics.tangent.levels))
