"""The likelihood of time courses.

The wells of a course share its equations' errors, which drift slowly and travel down the network. The rest of
the noise, and the scatter among wells and cells, is as at a steady state.
"""

from functools import cached_property

import numpy as np

from planner.arrays import Floats
from planner.models.continuous.interventions import Shelf
from planner.models.continuous.kinetics import Kinetics
from planner.models.continuous.likelihood import Gradient, Layer, Likelihood, Local, Spread, equation_errors
from planner.models.continuous.smoothing import Smoother
from planner.models.continuous.structural import Tangent, weighed

_LOUD_ECHO = 3.0


class CourseLikelihood(Likelihood):
    """`tangent` is at the sets' knots, and `loads` are by knot."""

    def __init__(
        self,
        tangent: Tangent,
        layers: list[Layer],
        means: Floats,
        local: Local | None,
        kinetics: Kinetics,
        loads: Floats,
    ) -> None:
        super().__init__(tangent, [layers[0]._replace(loads=None), *layers[1:]], means, local)
        self.kinetics, self._loads, self.worth = kinetics, loads, layers[0].freedom.item(0)
        knots, size, precision = kinetics.knots, tangent.size, self.noises[0].precision
        self.variances = equation_errors(tangent.values, loads) * kinetics.renewal + 1e-12
        """[knot, node]: of the errors that are new at each knot."""
        self.heard = np.sqrt(self.variances) * kinetics.tangent.hearing
        self._errors = tangent.values.hidden * self.heard[:, :, None] * self.heard[:, None, :]
        np.einsum("kjj->kj", self._errors)[...] = self.variances
        if tangent.values.hidden.any():
            np.linalg.cholesky(self._errors)
        fresh = np.zeros_like(kinetics.carry)
        fresh[:, size:, size:] = self._errors
        self.smoother = Smoother(kinetics, fresh, knots.totals(precision), knots.totals(self.surprise))
        self.value += self.worth * self.smoother.value
        self._loudness = np.log(np.maximum(np.einsum("cii->ci", tangent.effects) / _LOUD_ECHO, 1))
        """Time alone would let a slow loop come as close to running away as it likes."""
        self.value -= float(np.sum(self._loudness**2)) / 2
        explained = self.smoother.smoothed[knots.of_sets, : means.shape[1], None]
        self.surprise -= (precision @ explained)[:, :, 0]

    @cached_property
    def spreads(self) -> list[Spread]:
        layer = self.noises[0].layer._replace(loads=self._loads[self.kinetics.knots.of_sets])
        return [Spread(self.tangent, layer), *self.noises[1:]]

    def anchors(self) -> Floats:
        """With the aims last. Loads are as expected from earlier readings, so no outlier excuses itself."""
        tangent, (steps, errors) = self.kinetics.tangent, np.hsplit(self.smoother.smoothed, 2)
        aims = self.kinetics.aims + weighed(steps, tangent.local_slopes) + errors
        return np.stack(
            [tangent.levels + steps, tangent.loads(self.smoother.expected[:, 0, : tangent.size]), aims]
        )

    def gradient(self, shelf: Shelf) -> Gradient:
        by, by_slopes, by_hidden, by_departures = super().gradient(shelf)
        kinetics, values, worth = self.kinetics, self.tangent.values, self.worth
        excess, by_carry, by_present = self.smoother.gradient()
        by_pull, by_local, by_kinetics = kinetics.pulled_back(self.smoother.strain, by_carry, by_present)
        excess = excess[:, self.tangent.size :, self.tangent.size :]
        by_log_variance = np.einsum("kij,kij->kj", excess, self._errors) / 2
        by_heard = excess * self.heard[:, None, :]
        by_hearing = np.sqrt(self.variances) * np.einsum("kij,ij->ki", by_heard, values.hidden)
        own, by_own_slopes = kinetics.tangent.pulled_back(
            shelf, by_pull, by_local, 0 * by_pull, by_hearing, np.zeros(len(by_pull))
        )
        by_discrepancy, by_renewal, by_wobble = (by_log_variance * self.variance_changes()).sum(axis=1)
        own |= by_kinetics | {"discrepancy": by_discrepancy, "course_wobble": by_wobble.sum(keepdims=True)}
        own["persistence"] += by_renewal.sum()
        if self._loudness.any():
            effects, nothing = self.tangent.effects, np.zeros_like(self._loudness)
            by_echo = -self._loudness / np.einsum("cii->ci", effects)
            by_local = effects.mT * by_echo[:, None, :] @ effects.mT
            loud, by_loud = self.tangent.pulled_back(
                shelf, nothing, by_local, nothing, nothing, nothing[:, 0]
            )
            by, by_slopes = by | {kind: by[kind] + part for kind, part in loud.items()}, by_slopes + by_loud
        return (
            by | {kind: by[kind] + worth * part for kind, part in own.items()},
            by_slopes + worth * by_own_slopes,
            by_hidden + worth * np.einsum("ki,kij->ij", self.heard, by_heard),
            by_departures,
        )

    def variance_changes(self) -> Floats:
        """Of the log of `variances`: with each node's discrepancy, the persistence and the wobble."""
        kinetics, discrepancy = self.kinetics, np.exp(self.tangent.values.kinds["discrepancy"])
        share = discrepancy * kinetics.renewal / self.variances
        return np.stack(
            np.broadcast_arrays(share, kinetics.renewal_by_persistence / kinetics.renewal, 1 - share)
        )

    def _by_pull(self) -> Floats:
        return np.zeros_like(self.tangent.levels)

    def mean_precision(self) -> Floats:
        precision, measured = self.noises[0].precision, self.surprise.shape[1]
        doubt = self.smoother.smoothed_doubt[self.kinetics.knots.of_sets, :measured, :measured]
        return np.asarray(precision - precision @ doubt @ precision)
