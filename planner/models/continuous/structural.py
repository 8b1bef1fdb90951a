"""The equations of the network, and their tangent at given levels.

    seen_i = gate_i bend(x_i) + lift_i
    x_j    = hearing_j bend(sum_i slope_ij seen_i + direct effects) + shift_j + noise_j

`x` is a node's level, 0 without reagents. Activity reagents set `gate` and `lift`; abundance reagents set
`hearing`, `shift` and the size of the noise.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats
from planner.models.continuous.interventions import Exposure, Shelf
from planner.models.continuous.parameters import Values

_LOUDEST_ECHO = 50.0


class Bend(NamedTuple):
    """A curve's value, its first two derivatives, and the derivatives of the first two by its curvature."""

    value: Floats
    slope: Floats
    turn: Floats
    value_by_curvature: Floats
    slope_by_curvature: Floats


def bend(x: Floats, curvature: Floats) -> Bend:
    """(exp(c x) - 1) / c on the side where it saturates; on the other, its cubic, which does not explode."""
    t = x * curvature
    saturating = t < -1e-3
    low = np.where(saturating, t, -1.0)
    decay = np.exp(low)
    ratio = np.where(saturating, (decay - 1) / low, 1 + t * (1 / 2 + t / 6))
    ratio_slope = np.where(saturating, (decay - ratio) / low, 1 / 2 + t / 3)
    growth = np.where(saturating, decay, 1 + t)
    slope = np.where(saturating, decay, 1 + t * (1 + t / 2))
    return Bend(x * ratio, slope, curvature * growth, x * x * ratio_slope, x * growth)


def weighed(rows: Floats, tables: Floats) -> Floats:
    """Each row times its own table, or times the only one."""
    return rows @ tables[0] if len(tables) == 1 else (rows[:, None, :] @ tables)[:, 0]


class Tangent:
    """The equations, straightened at `levels`. Arrays are [condition, node]."""

    def __init__(self, values: Values, shelf: Shelf, exposure: Exposure, levels: Floats) -> None:
        kinds, size = values.kinds, levels.shape[1]
        self.values, self.undosed, self.levels, self.size = values, exposure, levels, size
        self.exposure, self.dose_changes = exposure, _ = shelf.dosed(exposure, kinds)
        self.slopes = values.slopes[None]
        """[condition, source, node], or one table for all conditions."""
        if shelf.blocks:
            self.slopes = self.slopes + np.tensordot(exposure.blocks, values.by_block, 1)
        nodes = np.eye(size)
        inhibited, knocked = nodes[shelf.activity.targets], nodes[shelf.abundance.targets]
        self.gate = 1 - (exposure.activity * kinds["cut"]) @ inhibited
        self.hearing = 1 - (exposure.abundance * kinds["deafness"]) @ knocked
        self.unrest = np.exp((exposure.abundance * kinds["calming"]) @ knocked)

        self.sent = bend(levels, kinds["sending"])
        seen = self.gate * self.sent.value + (exposure.activity * kinds["lift"]) @ inhibited
        self.inputs = np.hstack([seen, exposure.compounds])
        self.sums = sums = weighed(self.inputs, self.slopes)
        self.side = -np.sign(sums)
        self.received = bend(sums, kinds["receiving"] + kinds["saturation"] * self.side)
        self.pull = (
            self.hearing * self.received.value + (exposure.abundance * kinds["shift"]) @ knocked - levels
        )

        self.loading = exposure.compounds[:, : len(kinds["toxicity"])] @ kinds["toxicity"]
        """What the compounds add to the log loading of each condition."""

        self.edges = self.slopes[:, :size]
        self.send, self.receive = self.gate * self.sent.slope, self.hearing * self.received.slope
        self.local_slopes = self.send[:, :, None] * self.edges * self.receive[:, None, :]

    @cached_property
    def effects(self) -> Floats:
        """[condition, pushed, moved]: how far a push on one equation moves each node."""
        return np.linalg.inv(np.eye(self.size) - self.local_slopes)

    @cached_property
    def step(self) -> Floats:
        """From `levels` to the steady state."""
        return np.asarray((self.pull[:, None, :] @ self.effects)[:, 0])

    @property
    def stable(self) -> Bools:
        """For each condition, whether no loop has a gain of 1 or more."""
        echoes = np.einsum("cii->ci", self.effects)
        return np.asarray((echoes.min(axis=1) > 0) & (echoes.max(axis=1) < _LOUDEST_ECHO))

    def readings(self) -> Floats:
        """At the steady state, without the offsets of the assay."""
        response = self.values.kinds["loading_response"]
        return np.asarray((self.levels + self.step)[:, : len(response)] + self.loading[:, None] * response)

    def loads(self, step: Floats) -> Floats:
        """The sum of the squared contributions to each node, a `step` from `levels`.

        At `levels` they would depend on the node's own reading, and a loop could excuse any outlier.
        """
        inputs, kinds = self.inputs.copy(), self.values.kinds
        inputs[:, : self.size] += self.send * step
        sums = weighed(inputs, self.slopes)
        slopes = self.hearing * bend(sums, kinds["receiving"] - kinds["saturation"] * np.sign(sums)).slope
        return np.asarray(np.minimum(slopes**2 * weighed(inputs**2, self.slopes**2), _LOUDEST_ECHO))

    def pulled_back(
        self,
        shelf: Shelf,
        by_pull: Floats,
        by_local: Floats,
        by_unrest: Floats,
        by_hearing: Floats,
        by_loading: Floats,
    ) -> tuple[dict[str, Floats], Floats]:
        """A gradient by the equations' parameters and by every possible slope, from one by their results.

        Those are `pull`, `local_slopes`, the log of `unrest`, `hearing` where it scales a hidden cause, and
        `loading`. The slopes are the shared ones, then each block's.
        """
        size, sent, received = self.size, self.sent, self.received
        by_edges = by_local * self.edges
        by_send = (by_edges @ self.receive[:, :, None])[:, :, 0]
        by_receive = (self.send[:, None, :] @ by_edges)[:, 0]
        by_sum = by_pull * self.receive + by_receive * self.hearing * received.turn
        by_local = (by_local * self.receive[:, None, :]).swapaxes(0, 1)
        members = np.vstack([np.ones(len(by_sum)), self.exposure.blocks.T])[:, None, :]
        by_slopes = (members * self.inputs.T) @ by_sum
        by_slopes[:, :size] += ((members * self.send.T)[:, :, None, :] @ by_local)[:, :, 0]
        by_seen, by_strength = np.split(weighed(by_sum, self.slopes.mT), [size], axis=1)

        sending = self.gate * (by_seen * sent.value_by_curvature + by_send * sent.slope_by_curvature)
        receiving = self.hearing * (
            by_pull * received.value_by_curvature + by_receive * received.slope_by_curvature
        )
        by = {
            "sending": sending.sum(axis=0),
            "receiving": receiving.sum(axis=0),
            "saturation": (receiving * self.side).sum(axis=0),
        }
        kinds, undosed, dosed = self.values.kinds, self.undosed, self.exposure
        by_strength[:, : len(kinds["toxicity"])] += by_loading[:, None] * kinds["toxicity"]
        by["toxicity"] = by_loading @ dosed.compounds[:, : len(kinds["toxicity"])]
        inhibition = shelf.activity, undosed.activity, dosed.activity
        knock_down = shelf.abundance, undosed.abundance, dosed.abundance
        for kind, by_node, (actions, shares, given) in (
            ("cut", -by_seen * sent.value - by_send * sent.slope, inhibition),
            ("lift", by_seen, inhibition),
            ("deafness", -by_pull * received.value - by_receive * received.slope - by_hearing, knock_down),
            ("shift", by_pull, knock_down),
            ("calming", by_unrest, knock_down),
        ):
            by[kind] = (given * by_node[:, actions.targets]).sum(axis=0)
            if self.dose_changes:
                np.add.at(
                    by_strength.T, actions.compounds, (shares * kinds[kind] * by_node[:, actions.targets]).T
                )
        for kind, (compounds, change) in self.dose_changes.items():
            by[kind] = (by_strength[:, compounds] * change).sum(axis=0)
        return by, by_slopes


class Instant(Tangent):
    """The tangent at a moment of a course, where the levels are not about to settle."""

    @cached_property
    def step(self) -> Floats:
        return np.zeros_like(self.levels)


def steady_state(values: Values, shelf: Shelf, exposure: Exposure, steps: int = 30) -> Tangent:
    """The tangent at the levels that solve the equations, by damped Newton steps from the control's.

    Where a loop runs away, it is the tangent at the control's levels.
    """
    tangent = Tangent(values, shelf, exposure, np.zeros((len(exposure.compounds), len(values.hidden))))
    for _ in range(steps):
        longest = np.abs(tangent.step).max(axis=1, keepdims=True)
        if longest.max() < 1e-3:
            break
        tangent = Tangent(
            values, shelf, exposure, tangent.levels + tangent.step / np.maximum(longest / 1.5, 1)
        )
    if tangent.stable.all():
        return tangent
    return Tangent(values, shelf, exposure, np.where(tangent.stable[:, None], tangent.levels, 0.0))
