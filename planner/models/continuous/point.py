"""The log posterior at one value of the parameters, with its gradient and curvature."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from planner.arrays import Floats, Ints
from planner.models.continuous.course_information import course_rows
from planner.models.continuous.courses import CourseLikelihood
from planner.models.continuous.derivatives import Derivatives
from planner.models.continuous.information import Absorption, Rows, covariance_rows, information, mean_rows
from planner.models.continuous.kinetics import Kinetics
from planner.models.continuous.likelihood import Likelihood
from planner.models.continuous.model import Model
from planner.models.continuous.structural import Instant, Tangent

_SINGLE_PRECISION = 4e-6
_FARTHEST_AIM = 50.0


class Point:
    """At `vector` and `departures`, for the `chosen` links, with the levels and loads held at `anchors`.

    Raises LinAlgError where a loop does not settle or the noise is impossible.
    """

    def __init__(
        self, model: Model, chosen: Ints, vector: Floats, departures: Floats, anchors: Floats
    ) -> None:
        self.anchors, (levels, loads, *aims) = anchors, anchors
        self.model, self.chosen, self.vector, layout = model, chosen, vector, model.layout
        self.local = model.no_departures(chosen)._replace(departures=departures)
        if aims and np.abs(aims).max() > _FARTHEST_AIM:
            raise np.linalg.LinAlgError("a course runs away")
        values = layout.unpack(vector, chosen)
        knots = model.knots
        self.tangent = (
            Instant(values, model.shelf, model.exposure, levels[knots.of_sets])
            if knots
            else Tangent(values, model.shelf, model.exposure, levels)
        )
        if not self.tangent.stable.all():
            raise np.linalg.LinAlgError("a loop does not settle")
        means = model.data.means - model.offsets(values.kinds)
        layers = [model.layers[0]._replace(loads=loads), *model.layers[1:]]
        seen = self.tangent, layers, means, self.local if departures.size else None
        self.likelihood = (
            CourseLikelihood(*seen, Kinetics(values, model.shelf, knots, model.logs, levels, *aims), loads)
            if knots
            else Likelihood(*seen)
        )
        shared, own = vector[: layout.size] - layout.centre, vector[layout.size :]
        pulls = (
            layout.precision @ shared,
            own / layout.link_spreads[chosen] ** 2,
            departures / self.local.spreads**2,
        )
        self._restoring = np.concatenate(pulls, axis=None)
        self.value = (
            self.likelihood.value
            - float(np.concatenate([shared, own, departures], axis=None) @ self._restoring) / 2
        )
        if not np.isfinite(self.value):
            raise np.linalg.LinAlgError("the likelihood has no value")

    @property
    def link_gradient(self) -> Floats:
        """Of the likelihood, by every possible link."""
        return self._gradients[1]

    @cached_property
    def gradient(self) -> Floats:
        """By `vector`, then by the departures."""
        shared, links, departures = self._gradients
        return np.asarray(np.concatenate([shared, links[self.chosen], departures]) - self._restoring)

    @cached_property
    def _gradients(self) -> tuple[Floats, Floats, Floats]:
        by, by_slopes, by_hidden, by_departures = self.likelihood.gradient(self.model.shelf)
        by_means = self.likelihood.surprise * self.model.layers[0].freedom[:, None]
        by["baseline"] = by_means.sum(axis=0)
        by |= {kind: (levels.T @ by_means).ravel() for kind, levels in self.model.layout.groups.items()}
        return (
            self.model.layout.pack(by),
            np.vstack([by_slopes[0], by_hidden, *by_slopes[1:]]).ravel(),
            by_departures.ravel(),
        )

    def curvature(self, links: Ints) -> Curvature:
        """The information and the prior's precision, for the layout's parameters and `links`."""
        layout = self.model.layout
        total, absorption = information(self._rows(links), layout.size + len(links))
        diagonal = np.einsum("ii->i", total)
        diagonal *= 1 + _SINGLE_PRECISION
        diagonal[layout.size :] += layout.link_spreads[links] ** -2.0
        total[: layout.size, : layout.size] += layout.precision
        return Curvature(total, absorption)

    def _rows(self, links: Ints) -> Iterator[Rows]:
        layout, shelf, (means, *scatters) = self.model.layout, self.model.shelf, self.likelihood.noises
        if isinstance(self.likelihood, CourseLikelihood):
            yield from course_rows(self.likelihood, layout, shelf, links)
        else:
            derivatives = Derivatives(self.tangent, means, layout, shelf, links)
            yield from (mean_rows(derivatives, layout.groups), covariance_rows(derivatives, layout.groups))
        for spread in scatters:
            yield covariance_rows(Derivatives(self.tangent, spread, layout, shelf, links), layout.groups)


@dataclass(frozen=True, eq=False)
class Curvature:
    """`matrix` is for the parameters, with each set's departures integrated out."""

    matrix: Floats
    absorption: Absorption | None = None

    @cached_property
    def root(self) -> Floats:
        return np.asarray(cho_factor(self.matrix, lower=True, check_finite=False)[0])

    def divide(self, right: Floats) -> Floats:
        return np.asarray(cho_solve((self.root, True), right, check_finite=False))

    @cached_property
    def covariance(self) -> Floats:
        return self.divide(np.eye(len(self.matrix)))

    def log_volume(self) -> float:
        local = np.linalg.slogdet(self.absorption.covariance)[1].sum() / 2 if self.absorption else 0.0
        return float(local - np.log(np.diag(self.root)).sum())

    def reduced(self, gradient: Floats) -> Floats:
        """The gradient by the parameters, once the departures have followed theirs."""
        shared, local = gradient[: len(self.matrix)].copy(), gradient[len(self.matrix) :]
        if self.absorption:
            following = self.absorption.following.reshape(len(local), -1)
            shared[self.absorption.columns] -= local.astype(np.float32) @ following
        return shared

    def newton_step(self, gradient: Floats) -> Floats:
        step = self.divide(self.reduced(gradient))
        if not self.absorption:
            return step
        columns, covariance, following = self.absorption
        alone = (covariance @ gradient[len(step) :].reshape(len(covariance), -1, 1))[:, :, 0]
        return np.concatenate([step, alone - following @ step[columns].astype(np.float32)], axis=None)
