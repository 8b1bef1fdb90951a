"""The likelihood of the observations under a tangent of the equations, and its gradient.

Noise enters at three stages: each cell, each well and each condition. At each it has a part that drives the
equations and so travels down the network, a factor common to all channels, and a part in the readings alone.
A layer is one kind of summary, with the share of each stage that is left in it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.models.continuous.interventions import Shelf
from planner.models.continuous.structural import Tangent

_UNSEEN_VARIANCE = 1e8
_LEAST_VARIANCE = 1e-5


class Layer(NamedTuple):
    """Arrays have a row for each of `sets`. `covariance` is None for the sets' means."""

    sets: Ints | slice
    freedom: Floats
    covariance: Floats | None
    cell_share: Floats
    well_share: Floats
    seen: Bools
    floor_noise: Floats


class Local(NamedTuple):
    """How the cells of each set depart from the network: [set, departure], with `spreads` as their prior.

    The departures are the logs of each channel's gain, of its noise and of each node's noise, and then the
    relative change in the strength of each of `edges` and `hidden`.
    """

    departures: Floats
    spreads: Floats
    edges: tuple[Ints, Ints]
    hidden: tuple[Ints, Ints]

    def parts(self, measured: int, nodes: int) -> list[Floats]:
        return np.split(self.departures, np.cumsum([measured, measured, nodes, len(self.edges[0])]), axis=1)


class Spread:
    """The covariance that the model expects in one layer, by its parts."""

    def __init__(self, tangent: Tangent, layer: Layer, local: Local | None = None) -> None:
        kinds, sets, measured = tangent.values.kinds, layer.sets, layer.seen.shape[1]
        cell, well, unrest = layer.cell_share[:, None], layer.well_share[:, None], tangent.unrest[sets]
        has_cells = len(kinds["cell_noise"]) > 0
        self.layer, self.local, self.scatter = layer, local, layer.covariance
        self.stretch = np.ones((1, *tangent.edges.shape))
        """[set, parent, child]: each slope in these cells, relative to the network's."""
        self.closeness = self.stretch
        """The same for each hidden cause."""
        effects, haze = tangent.effects[sets], np.ones(1)
        if local:
            gains, haze, restless, steeper, closer = local.parts(measured, len(tangent.edges))
            self.stretch = self.stretch.repeat(len(gains), axis=0)
            self.closeness = self.stretch.copy()
            self.stretch[:, *local.edges] += steeper
            self.closeness[:, *local.hidden] = self.closeness[:, *local.hidden[::-1]] = 1 + closer
            effects = np.linalg.inv(np.eye(len(tangent.edges)) - tangent.local_slopes[sets] * self.stretch)
            if np.abs(effects).max() > 1e3:
                raise np.linalg.LinAlgError("a loop does not settle")
            unrest, haze = unrest * np.exp(restless), np.exp(haze)
            self.scatter = (
                layer.covariance * np.exp(-gains[:, :, None] - gains[:, None, :])
                if layer.covariance.size
                else None
            )
        self.driving = {"well_noise": well * unrest * np.exp(kinds["well_noise"])}
        self.reading = {"well_reading": well * np.exp(kinds["well_reading"])}
        self.factors = {("well_loading", "loading_response"): well * np.exp(kinds["well_loading"])}
        if has_cells:
            self.driving["cell_noise"] = cell * unrest * np.exp(kinds["cell_noise"])
            self.reading["cell_reading"] = cell * haze * np.exp(kinds["cell_reading"])
            self.factors["cell_size", "size_response"] = cell * np.exp(kinds["cell_size"])
        if len(kinds["floor_reading"]):
            share = cell * haze if has_cells else well
            self.reading["floor_reading"] = share * layer.floor_noise * np.exp(kinds["floor_reading"])
        if layer.covariance is None:
            self.driving["discrepancy"] = np.broadcast_to(np.exp(kinds["discrepancy"]), unrest.shape)
            self.driving["wobble"] = np.exp(kinds["wobble"]) * tangent.receive**2 * tangent.load

        self.variances: Floats = np.sum(list(self.driving.values()), axis=0) + 1e-12
        self.paths = effects[:, :, :measured]
        """[set, node, variable]: the readings' response to a push on each equation."""
        self.driven = self.variances[:, :, None] * self.paths
        """The covariance of each equation's noise with the readings."""
        if tangent.values.hidden.any():
            roots = np.sqrt(self.variances)[:, :, None]
            self.driven += roots * (tangent.values.hidden * self.closeness @ (roots * self.paths))
        covariance = self.paths.mT @ self.driven
        for (_, response), variance in self.factors.items():
            covariance += variance[:, :, None] * np.outer(kinds[response], kinds[response])
        own = np.sum(list(self.reading.values()), axis=0) + _LEAST_VARIANCE * (cell + well)
        np.einsum("cii->ci", covariance)[...] += np.where(layer.seen, own, _UNSEEN_VARIANCE)
        self.root = np.linalg.cholesky(covariance)
        self.whitener = _invert_lower(self.root)
        self.precision = self.whitener.mT @ self.whitener
        self.linked = effects.mT @ self.driven
        """The covariance of each node's level with the readings."""


class Likelihood:
    """`residuals` are the sets' mean readings less their offsets. Raises LinAlgError if it has no value."""

    def __init__(self, tangent: Tangent, layers: list[Layer], means: Floats, local: Local | None) -> None:
        self.tangent = tangent
        self.spreads = [Spread(tangent, layer, local if layer is layers[-1] else None) for layer in layers]
        expected = (tangent.levels + tangent.step)[:, : means.shape[1]]
        self.residuals = np.where(layers[0].seen, means - expected, 0.0)
        self.spreads[0].scatter = self.residuals[:, :, None] * self.residuals[:, None, :]
        self.value = 0.0
        for spread in self.spreads:
            logs = np.log(np.einsum("cii->ci", spread.root))
            if spread.local:
                logs += spread.local.departures[:, : logs.shape[1]] * spread.layer.seen
            misfits = np.einsum("cij,cij->c", spread.precision, spread.scatter)
            self.value -= float(spread.layer.freedom @ (logs.sum(axis=1) + misfits / 2))
        self.surprise = (self.spreads[0].precision @ self.residuals[:, :, None])[:, :, 0]
        """The gradient by the expected readings."""

    def likely_levels(self) -> Floats:
        """Each node's level in each set, given the readings."""
        explained = (self.spreads[0].linked @ self.surprise[:, :, None])[:, :, 0]
        return np.asarray(self.tangent.levels + self.tangent.step + explained)

    def gradient(self, shelf: Shelf) -> tuple[dict[str, Floats], Floats, Floats, Floats]:
        """By each kind of parameter but the offsets, every possible slope and hidden cause, and the departures."""
        t, kinds = self.tangent, self.tangent.values.kinds
        by = {kind: np.zeros_like(own) for kind, own in kinds.items()}
        by_pull = (self.spreads[0].paths @ self.surprise[:, :, None])[:, :, 0] * self.spreads[
            0
        ].layer.freedom[:, None]
        by_local = t.step[:, :, None] * by_pull[:, None, :]
        by_unrest, by_hidden = np.zeros_like(t.levels), np.zeros_like(t.edges)
        by_departures = np.empty((0, 0))
        for spread in self.spreads:
            sets, precision, scatter = spread.layer.sets, spread.precision, spread.scatter
            excess = spread.layer.freedom[:, None, None] * (precision @ scatter @ precision - precision)
            pushed = spread.paths @ excess
            by_own = spread.linked @ pushed.mT
            by_local[sets] += by_own * spread.stretch
            roots = np.sqrt(spread.variances)[:, :, None]
            by_shared = (roots * pushed) @ (roots * spread.paths).mT
            by_hidden += (by_shared * spread.closeness).sum(axis=0)
            by_variance = np.einsum("cjm,cjm->cj", pushed, spread.driven) / (2 * spread.variances)
            for kind, part in spread.driving.items():
                by[kind] += (by_variance * part).sum(axis=0)
                by_unrest[sets] += by_variance * part if kind.endswith("noise") else 0
            if spread is self.spreads[0]:
                by_wobble = by_variance * np.exp(kinds["wobble"])
            for kind, part in spread.reading.items():
                by[kind] += (np.einsum("cii->ci", excess) * part).sum(axis=0) / 2
            for (kind, response), variance in spread.factors.items():
                by[response] += (along := variance[:, 0] @ (excess @ kinds[response]))
                by[kind] += along @ kinds[response] / 2
            if spread.local:
                by_departures = np.hstack(
                    [
                        spread.layer.freedom[:, None]
                        * ((precision * scatter).sum(axis=2) - spread.layer.seen),
                        np.einsum("cii->ci", excess) * sum(spread.reading.values()) / 2,
                        by_variance * spread.variances,
                        (by_own * t.local_slopes[sets])[:, *spread.local.edges],
                        by_shared[:, *spread.local.hidden] * t.values.hidden[spread.local.hidden],
                    ]
                )

        by_edges = by_local * t.edges
        by_send = (by_edges @ t.receive[:, :, None])[:, :, 0]
        by_receive = (t.send[:, None, :] @ by_edges)[:, 0] + 2 * by_wobble * t.receive * t.load
        by_sum = by_pull * t.receive + by_receive * t.hearing * t.received.turn
        by_load = 2 * by_wobble * t.receive**2
        by_slopes = t.inputs.T @ by_sum + t.values.slopes * (t.inputs.T**2 @ by_load)
        size, measured = len(t.edges), len(kinds["sending"])
        by_slopes[:size] += np.einsum("ci,cij->ij", t.send, by_local * t.receive[:, None, :])
        by_seen = by_sum @ t.edges.T + t.inputs[:, :size] * (by_load @ t.edges.T**2)

        sending = t.gate * (by_seen * t.sent.value_by_curvature + by_send * t.sent.slope_by_curvature)
        receiving = by_pull * t.received.value_by_curvature + by_receive * t.received.slope_by_curvature
        by["sending"] = sending.sum(axis=0)[:measured]
        by["receiving"] = (t.hearing * receiving).sum(axis=0)
        by["saturation"] = (t.hearing * receiving * t.side).sum(axis=0)
        for kind, by_node in (("cut", -by_seen * t.sent.value - by_send * t.sent.slope), ("lift", by_seen)):
            by[kind] = (t.exposure.activity * by_node[:, shelf.activity.targets]).sum(axis=0)
        deafness = -by_pull * t.received.value - by_receive * t.received.slope
        for kind, by_node in (("deafness", deafness), ("shift", by_pull), ("calming", by_unrest)):
            by[kind] = (t.exposure.abundance * by_node[:, shelf.abundance.targets]).sum(axis=0)
        return by, by_slopes, by_hidden, by_departures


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
