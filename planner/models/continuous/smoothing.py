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

    `errors` is the covariance of the equations' errors. The readings add `d . pulls - d' precisions d / 2`
    to the log density of a departure `d`, and `value` is what integrating over all of those gives.
    """

    def __init__(self, kinetics: Kinetics, errors: Floats, precisions: Floats, pulls: Floats) -> None:
        self.kinetics, self._precisions, nodes = kinetics, precisions, np.eye(pulls.shape[1])
        transition, pulls = kinetics.transition, pulls[:, None, :]
        self.expected, self.doubt = (
            kinetics.drive[:, None, :].copy(),
            kinetics.effects.mT @ errors @ kinetics.effects,
        )
        """Given the earlier readings alone."""
        self.filtered, self._news = np.zeros((2, *pulls.shape))
        self.left, self.shrinking = np.zeros((2, *errors.shape))
        """The covariance once a knot's own readings are in, and that as a share of `doubt`."""
        self.value = 0.0
        for knots, before, sets in kinetics.knots.steps:
            mean, doubt, onward = self.expected[knots], self.doubt[knots], transition[knots]
            mean += self.filtered[before] @ onward
            doubt += onward.mT @ self.left[before] @ onward
            if not len(sets):
                self.filtered[knots], self.left[knots], self.shrinking[knots] = mean, doubt, nodes
                continue
            growth = nodes + doubt @ precisions[knots]
            signs, logs = np.linalg.slogdet(growth)
            if (signs <= 0).any():
                raise np.linalg.LinAlgError("the errors are impossible")
            self.shrinking[knots] = np.linalg.inv(growth)
            left = self.shrinking[knots] @ doubt
            self.left[knots] = (left + left.mT) / 2
            self._news[knots] = pulls[knots] - mean @ precisions[knots]
            self.filtered[knots] = mean + self._news[knots] @ self.left[knots]
            self.value -= float(logs.sum()) / 2
        self.value += float(np.sum(self.expected * pulls + self._news * self.filtered)) / 2

    @cached_property
    def surprise(self) -> Floats:
        """[knot, 1, node]: the gradient of the log density by `expected`."""
        surprise = self._news.copy()
        for knots, before, _ in reversed(self.kinetics.knots.steps):
            surprise[knots] = surprise[knots] @ self.shrinking[knots]
            if knots != before:
                surprise[before] += surprise[knots] @ self.kinetics.transition[knots].mT
        return np.asarray(surprise)

    @cached_property
    def sharpness(self) -> Floats:
        """The covariance of `surprise`."""
        sharpness = self._precisions @ self.shrinking
        for knots, before, _ in reversed(self.kinetics.knots.steps[1:]):
            back = self.shrinking[before].mT @ self.kinetics.transition[knots]
            sharpness[before] += back @ sharpness[knots] @ back.mT
        return np.asarray(sharpness)

    @cached_property
    def smoothed(self) -> Floats:
        """[knot, node], given all readings."""
        return np.asarray((self.expected + self.surprise @ self.doubt)[:, 0])

    @cached_property
    def smoothed_doubt(self) -> Floats:
        return np.asarray(self.doubt - self.doubt @ self.sharpness @ self.doubt)

    @cached_property
    def strain(self) -> Floats:
        """[knot, node]: the gradient of the log density by a push on each equation."""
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
        table = np.zeros((steps[0].knots.stop, self.doubt.shape[1], len(steps), len(steps)))
        back = self.shrinking[kinetics.knots.previous].mT @ kinetics.transition
        for late, (knots, *_) in enumerate(steps):
            across = self.sharpness[knots] @ kinetics.effects[knots].mT
            for early in range(late, -1, -1):
                own = slice(steps[early].knots.start, steps[early].knots.start + len(across))
                both = np.einsum("cji,cij->cj", kinetics.effects[own], across)
                table[: len(across), :, early, late] = table[: len(across), :, late, early] = both
                across = back[own] @ across
        return table
