"""Kalman's filter and smoother on the straightened equations: the levels that each course took.

The recursions are those of Durbin and Koopman (Time Series Analysis by State Space Methods, 2012, chapter 4),
with the readings given by their information, so that a knot may have any number of them.
"""

from functools import cached_property

import numpy as np

from planner.arrays import Floats
from planner.models.continuous.kinetics import Kinetics


class Smoother:
    """Arrays are by knot, and means are departures from the levels of `kinetics`.

    `errors` is the covariance of what is new in the states. For a departure `d` of the measured levels, the
    readings add `d . pulls - d' precisions d / 2` to the log density. `value` is what integrating that gives.
    """

    def __init__(self, kinetics: Kinetics, errors: Floats, precisions: Floats, pulls: Floats) -> None:
        self.kinetics, transition, read = kinetics, kinetics.transition, slice(pulls.shape[1])
        self.expected = kinetics.drive[:, None, :].copy()
        self.doubt = kinetics.effects.mT @ errors @ kinetics.effects
        """The mean and the covariance, given the earlier readings alone."""
        self.filtered, self._news = np.zeros((2, *self.expected.shape))
        self.left, self._own_sharpness, self.shrinking = np.zeros((3, *errors.shape))
        """The covariance once a knot's own readings are in, and that as a share of `doubt`."""
        np.einsum("kjj->kj", self.shrinking)[...] = 1
        self.value = 0.0
        for knots, before, sets in kinetics.knots.steps:
            mean, doubt, onward = self.expected[knots], self.doubt[knots], transition[knots]
            mean += self.filtered[before] @ onward
            doubt += onward.mT @ self.left[before] @ onward
            if not len(sets):
                self.filtered[knots], self.left[knots] = mean, doubt
                continue
            growth = np.eye(read.stop) + precisions[knots] @ doubt[:, read, read]
            self._own_sharpness[knots, read, read] = sharpness = np.linalg.solve(growth, precisions[knots])
            gain = doubt[:, :, read] @ sharpness
            self.shrinking[knots, :, read] -= gain
            left = doubt - gain @ doubt[:, read]
            self.left[knots] = (left + left.mT) / 2
            self._news[knots, :, read] = pulls[knots, None, :] - mean[:, :, read] @ precisions[knots]
            self.filtered[knots] = mean + self._news[knots] @ self.left[knots]
            self.value -= float(np.linalg.slogdet(growth)[1].sum()) / 2
        self.value += (
            float(np.sum(self.expected[:, 0, read] * pulls) + np.sum(self._news * self.filtered)) / 2
        )

    @cached_property
    def surprise(self) -> Floats:
        """[knot, 1, state]: the gradient of the log density by `expected`."""
        surprise = self._news.copy()
        for knots, before, _ in reversed(self.kinetics.knots.steps):
            surprise[knots] = surprise[knots] @ self.shrinking[knots]
            if knots != before:
                surprise[before] += surprise[knots] @ self.kinetics.transition[knots].mT
        return np.asarray(surprise)

    @cached_property
    def sharpness(self) -> Floats:
        """The covariance of `surprise`."""
        sharpness = self._own_sharpness.copy()
        for knots, before, _ in reversed(self.kinetics.knots.steps[1:]):
            back = self.shrinking[before].mT @ self.kinetics.transition[knots]
            sharpness[before] += back @ sharpness[knots] @ back.mT
        return np.asarray(sharpness)

    @cached_property
    def smoothed(self) -> Floats:
        """[knot, state], given all readings."""
        return np.asarray((self.expected + self.surprise @ self.doubt)[:, 0])

    @cached_property
    def smoothed_doubt(self) -> Floats:
        """Of the levels alone."""
        size = self.kinetics.tangent.size
        across = self.doubt[:, :size]
        return np.asarray(across[:, :, :size] - across @ self.sharpness @ across.mT)

    @cached_property
    def strain(self) -> Floats:
        """[knot, state]: the gradient of the log density by a push on each equation."""
        return np.asarray((self.surprise @ self.kinetics.effects.mT)[:, 0])

    def gradient(self) -> tuple[Floats, Floats, Floats]:
        """Twice that by `errors`; then those by `carry` and by the present slopes of the kinetics."""
        kinetics, strain = self.kinetics, self.strain[:, None, :]
        pushed = (self.surprise.mT * self.surprise - self.sharpness) @ kinetics.effects.mT
        excess, previous = kinetics.effects @ pushed, kinetics.knots.previous
        by_carry = self.filtered[previous].mT * strain + self.left[previous] @ kinetics.carry @ excess
        return excess, by_carry, self.expected.mT * strain + self.doubt @ pushed

    def push_precisions(self) -> Floats:
        """[course, node, moment, moment]: the information on pushes on one equation at any two moments."""
        kinetics, steps = self.kinetics, self.kinetics.knots.steps
        effects = kinetics.effects[:, : kinetics.tangent.size]
        table = np.zeros((steps[0].knots.stop, effects.shape[1], len(steps), len(steps)))
        back = self.shrinking[kinetics.knots.previous].mT @ kinetics.transition
        for late, (knots, *_) in enumerate(steps):
            across = self.sharpness[knots] @ effects[knots].mT
            for early in range(late, -1, -1):
                own = slice(steps[early].knots.start, steps[early].knots.start + len(across))
                both = np.einsum("cji,cij->cj", effects[own], across)
                table[: len(across), :, early, late] = table[: len(across), :, late, early] = both
                across = back[own] @ across
        return table
