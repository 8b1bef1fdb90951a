"""The likelihood of the observations under a tangent of the equations, and its gradient.

Noise enters at three stages: each cell, each well and each condition. It has a part that drives the equations
and so travels down the network, a factor common to all channels, and a part in the readings alone. A layer is
one kind of summary, with the share of each stage that is left in it.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.models.continuous.interventions import Shelf
from planner.models.continuous.parameters import Values
from planner.models.continuous.priors import PRIORS
from planner.models.continuous.structural import Tangent

_UNSEEN_VARIANCE = 1e8
_LEAST_VARIANCE = 1e-5
_LARGEST_EFFECT = 1e3

type Gradient = tuple[dict[str, Floats], Floats, Floats, Floats]


class Layer(NamedTuple):
    """Arrays have a row for each of `sets`. `covariance` is None for the sets' means."""

    sets: Ints | slice
    freedom: Floats
    covariance: Floats | None
    cell_share: Floats
    well_share: Floats
    seen: Bools
    floor_noise: Floats
    least_noise: Floats | float = 0.0
    artefacts: Floats | None = None
    """The covariance that they give the readings of a well."""
    loads: Floats | None = None
    """What each equation's error grows with, where the layer holds those errors."""


class Local(NamedTuple):
    """How the cells of each set depart from the network: [set, departure], with `spreads` as their prior.

    The departures are the logs of each channel's gain, of its noise and of each node's noise, and then the
    relative change in the strength of each of `edges` and `hidden`.
    """

    departures: Floats
    spreads: Floats
    edges: tuple[Ints, Ints]
    hidden: tuple[Ints, Ints]


def equation_errors(values: Values, loads: Floats) -> Floats:
    """The variance of each equation's own error."""
    kinds = values.kinds
    share = np.exp(kinds["course_wobble"]) if len(kinds["course_wobble"]) else PRIORS.wobble**2
    return np.asarray(np.exp(kinds["discrepancy"]) + share * loads)


class Spread:
    """The covariance that the model expects in one layer, by its parts, beside the `scatter` seen."""

    def __init__(self, tangent: Tangent, layer: Layer, local: Local | None = None) -> None:
        kinds, sets, measured, size = (
            tangent.values.kinds,
            layer.sets,
            layer.seen.shape[1],
            tangent.size,
        )
        self.layer, self.local, self._effects = layer, local, tangent.effects[sets]
        self.scatter = np.empty(0) if layer.covariance is None else layer.covariance
        self.stretch = self.closeness = np.ones((1, size, size))
        """[set, node, node]: each slope and each hidden cause in these cells, relative to the network's."""
        self.hearing = tangent.hearing[sets]
        """A hidden cause is a parent too, so a clamp shuts it out."""
        self.log_gains, haze, unrest = np.zeros(1), np.ones(1), tangent.unrest[sets]
        if local:
            ends = np.cumsum([measured, measured, size, len(local.edges[0])])
            self.log_gains, hazier, restless, steeper, closer = np.split(local.departures, ends, axis=1)
            self.stretch, self.closeness = np.ones((2, len(steeper), size, size))
            self.stretch[:, *local.edges] += steeper
            self.closeness[:, *local.hidden] = self.closeness[:, *local.hidden[::-1]] = 1 + closer
            self._effects = np.linalg.inv(np.eye(size) - tangent.local_slopes[sets] * self.stretch)
            if self.scatter.size and np.abs(self._effects).max() > _LARGEST_EFFECT:
                raise np.linalg.LinAlgError("a loop does not settle")
            haze, unrest = np.exp(hazier), unrest * np.exp(restless)
            if self.scatter.size:
                self.scatter = self.scatter * np.exp(-self.log_gains[:, :, None] - self.log_gains[:, None, :])

        cell, well, has_cells = (
            layer.cell_share[:, None],
            layer.well_share[:, None],
            len(kinds["cell_noise"]) > 0,
        )
        self.driving = {"well_noise": well * unrest * np.exp(kinds["well_noise"])}
        self.reading = {"well_reading": well * np.exp(kinds["well_reading"])}
        self.factors = {("well_loading", "loading_response"): well * np.exp(kinds["well_loading"])}
        if has_cells:
            self.driving["cell_noise"] = cell * unrest * np.exp(kinds["cell_noise"])
            self.reading["cell_reading"] = cell * haze * np.exp(kinds["cell_reading"])
            self.factors["cell_size", "size_response"] = cell * np.exp(kinds["cell_size"])
        if len(kinds["floor_reading"]):
            self.reading["floor_reading"] = (
                (cell * haze if has_cells else well) * layer.floor_noise * np.exp(kinds["floor_reading"])
            )
        self.own_noise: Floats = np.sum(list(self.driving.values()), axis=0)
        self.own_reading: Floats = np.sum(list(self.reading.values()), axis=0)
        self.errors = np.zeros_like(unrest)
        """The variance of each equation's own error in each condition."""
        if layer.loads is not None:
            self.driving["discrepancy"] = np.broadcast_to(np.exp(kinds["discrepancy"]), unrest.shape)
            self.errors = equation_errors(tangent.values, layer.loads)

        self.variances = self.own_noise + self.errors + 1e-12
        self.paths = self._effects[:, :, :measured]
        """[set, node, variable]: the readings' response to a push on each equation."""
        self.driven = self.variances[:, :, None] * self.paths
        """The covariance of each equation's noise with the readings."""
        if tangent.values.hidden.any():
            roots = (np.sqrt(self.variances) * self.hearing)[:, :, None]
            self.driven += roots * (tangent.values.hidden * self.closeness @ (roots * self.paths))
        covariance = self.paths.mT @ self.driven
        shapes = np.array(
            [np.outer(kinds[response], kinds[response]).ravel() for _, response in self.factors]
        )
        covariance += (np.hstack(list(self.factors.values())) @ shapes).reshape(covariance.shape)
        if layer.artefacts is not None:
            covariance += well[:, :, None] * layer.artefacts
        own = self.own_reading + _LEAST_VARIANCE * (cell + well) + well * layer.least_noise
        np.einsum("cii->ci", covariance)[...] += np.where(layer.seen, own, _UNSEEN_VARIANCE)
        self.root = np.linalg.cholesky(covariance)
        self.whitener = _invert_lower(self.root)
        self.precision = self.whitener.mT @ self.whitener

    @cached_property
    def linked(self) -> Floats:
        """The covariance of each node's level with the readings."""
        return np.asarray(self._effects.mT @ self.driven)

    def share_of(self, variances: Floats) -> float:
        """The part of the readings' noise that is due to these `variances` of the equations."""
        precisions = ((self.paths @ self.whitener.mT) ** 2).sum(axis=2)
        return float((precisions * variances).sum() / self.layer.seen.sum())


class Likelihood:
    """`means` are the sets' mean readings less their offsets. Raises LinAlgError if it has no value."""

    def __init__(self, tangent: Tangent, layers: list[Layer], means: Floats, local: Local | None) -> None:
        self.tangent = tangent
        self.noises = [Spread(tangent, layer, local if layer is layers[-1] else None) for layer in layers]
        """For each layer, what is independent between its sets."""
        residuals = np.where(layers[0].seen, means - tangent.readings(), 0.0)
        self.surprise = (self.noises[0].precision @ residuals[:, :, None])[:, :, 0]
        """The gradient of one set's log density by its expected readings."""
        misfits = [(residuals * self.surprise).sum(axis=1)]
        misfits += [np.einsum("cij,cij->c", own.precision, own.scatter) for own in self.noises[1:]]
        self.value = 0.0
        for spread, misfit in zip(self.noises, misfits, strict=True):
            logs = np.log(np.einsum("cii->ci", spread.root)) + spread.log_gains * spread.layer.seen
            self.value -= float(spread.layer.freedom @ (logs.sum(axis=1) + misfit / 2))

    @cached_property
    def spreads(self) -> list[Spread]:
        """The covariance of each set, taken on its own."""
        return self.noises

    def anchors(self) -> Floats:
        """Each node's most probable level in each set, given the readings; and its load."""
        explained = (self.noises[0].linked @ self.surprise[:, :, None])[:, :, 0]
        return np.stack(
            [self.tangent.levels + self.tangent.step + explained, self.tangent.loads(self.tangent.step)]
        )

    def gradient(self, shelf: Shelf) -> Gradient:
        """By each kind but the offsets, by every possible slope and hidden cause, and by the departures."""
        t, kinds, means = self.tangent, self.tangent.values.kinds, self.noises[0]
        by = {kind: np.zeros_like(own) for kind, own in kinds.items()}
        by_pull = self._by_pull() * means.layer.freedom[:, None]
        by_means = self.surprise * means.layer.freedom[:, None]
        by["loading_response"] += t.loading @ by_means
        by_loading = by_means @ kinds["loading_response"]
        by_local = t.step[:, :, None] * by_pull[:, None, :]
        by_unrest, by_hearing = np.zeros((2, *t.levels.shape))
        by_hidden, by_departures = np.zeros((t.size, t.size)), np.empty(0)
        for spread in self.noises:
            sets, precision, freedom = spread.layer.sets, spread.precision, spread.layer.freedom[:, None]
            if spread is means:
                excess = self.surprise[:, :, None] * self.surprise[:, None, :] - self.mean_precision()
            else:
                excess = precision @ spread.scatter @ precision - precision
            excess *= freedom[:, :, None]
            pushed, roots = spread.paths @ excess, np.sqrt(spread.variances)
            by_own, by_shared = spread.linked @ pushed.mT, pushed @ spread.paths.mT
            by_local[sets] += by_own * spread.stretch if spread.local else by_own
            heard = roots * spread.hearing
            by_heard = by_shared * spread.closeness if spread.local else by_shared
            by_heard = by_heard * heard[:, None, :]
            by_hidden += (heard.T[:, None, :] @ by_heard.swapaxes(0, 1))[:, 0]
            by_hearing[sets] += roots * np.einsum("cij,ij->ci", by_heard, t.values.hidden)
            by_variance = np.einsum("cjm,cjm->cj", pushed, spread.driven) / (2 * spread.variances)
            by_reading = np.einsum("cii->ci", excess) / 2
            by_unrest[sets] += by_variance * spread.own_noise
            for parts, by_part in ((spread.driving, by_variance), (spread.reading, by_reading)):
                for kind, part in parts.items():
                    by[kind] += (by_part * part).sum(axis=0)
            for (kind, response), variance in spread.factors.items():
                by[response] += (along := variance[:, 0] @ (excess @ kinds[response]))
                by[kind] += along @ kinds[response] / 2
            if local := spread.local:
                by_gain = freedom * ((precision * spread.scatter).sum(axis=2) - spread.layer.seen)
                by_noises = by_reading * spread.own_reading, by_variance * spread.variances
                by_links = (
                    (by_own * t.local_slopes[sets])[:, *local.edges],
                    (by_shared * t.values.hidden * heard[:, :, None] * heard[:, None, :])[:, *local.hidden],
                )
                by_departures = np.hstack([by_gain, *by_noises, *by_links])
        by_equations, by_slopes = t.pulled_back(shelf, by_pull, by_local, by_unrest, by_hearing, by_loading)
        return by | by_equations, by_slopes, by_hidden, by_departures

    def _by_pull(self) -> Floats:
        return np.asarray((self.noises[0].paths @ self.surprise[:, :, None])[:, :, 0])

    def mean_precision(self) -> Floats:
        """The covariance of `surprise`."""
        return np.asarray(self.noises[0].precision)


def _invert_lower(lower: Floats) -> Floats:
    """Forward substitution on a stack of matrices, which is three times as fast as numpy's `inv`."""
    inverse, reciprocals = np.zeros_like(lower), 1 / np.einsum("cii->ci", lower)
    for row in range(lower.shape[1]):
        known = lower[:, row : row + 1, :row] @ inverse[:, :row, :row]
        inverse[:, row, :row], inverse[:, row, row] = (
            -known[:, 0] * reciprocals[:, row, None],
            reciprocals[:, row],
        )
    return inverse
