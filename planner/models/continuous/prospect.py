"""Wells that have not been run: what they would read, and what they would tell."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.continuous.information import Sensitivity
from planner.models.continuous.likelihood import Layer, Spread
from planner.models.continuous.model import Point
from planner.models.continuous.screening import Leverage, input_moments
from planner.models.continuous.structural import steady_state
from planner.records.condition import Condition

_PROBES_EACH = 6


class Prospect:
    """One new well of each condition, in a typical block and batch."""

    def __init__(self, point: Point, conditions: Sequence[Condition]) -> None:
        self.point, model = point, point.model
        self.tangent = steady_state(point.tangent.values, model.shelf, model.shelf.exposure(conditions))
        ones, cells = np.ones(len(conditions)), model.cells_per_well
        seen = np.ones((len(conditions), len(model.data.variables)), dtype=bool)
        floor = model.data.floor_noise_at(
            self.tangent.levels[:, : seen.shape[1]] + point.tangent.values.kinds["baseline"]
        )
        layers = [Layer(slice(None), ones, None, ones / cells, ones, seen, floor)]
        if model.data.has_cells and cells > 1:
            layers.append(model.cell_layer(slice(None), ones * (cells - 1), np.empty(0), seen, floor))
        local = point.local._replace(departures=np.zeros((len(ones), len(point.local.spreads))))
        self.spreads = [
            Spread(self.tangent, layer, local if number and point.local.departures.size else None)
            for number, layer in enumerate(layers)
        ]
        self.groups = {
            kind: np.tile(levels.mean(axis=0), (len(ones), 1)) for kind, levels in model.layout.groups.items()
        }

    def row_spreads(self) -> Floats:
        """The standard deviation of each reading among cells, or for bulk among wells."""
        return np.asarray(np.linalg.norm(self.spreads[-1].root, axis=2))

    def well(self, covariance: Floats) -> tuple[Floats, Floats]:
        """The mean and covariance of the first well's readings, given that of the parameters."""
        model, kinds, spread = self.point.model, self.tangent.values.kinds, self.spreads[0]
        columns, parts = next(self._sensitivity(self.point.chosen).blocks(spread, self.groups))
        rows = spread.root[0] @ next(parts)[0]
        doubt = rows @ covariance[np.ix_(columns, columns)] @ rows.T + spread.root[0] @ spread.root[0].T
        offsets = model.offsets(kinds)
        return self.tangent.levels[0, : len(doubt)] + offsets.mean(axis=0), doubt + np.diag(
            offsets.var(axis=0)
        )

    def divergences(self, links: Ints, steps: Floats, fitted: Ints, covariance: Floats) -> Floats:
        """[step, condition]: the log-likelihood ratio to expect against parameters that differ by `steps`.

        A difference in the mean counts only as far as the `fitted` parameters could not adapt to it.
        """
        sensitivity, total = self._sensitivity(links), np.zeros((len(self.tangent.levels), steps.shape[1]))
        doubts = np.zeros((len(steps), len(steps)), dtype=np.float32)
        doubts[np.ix_(fitted, fitted)] = covariance
        for spread in self.spreads:
            for number, (columns, parts) in enumerate(sensitivity.blocks(spread, self.groups)):
                own, doubt = steps[columns].astype(np.float32), doubts[np.ix_(columns, columns)]
                squares = []
                for rows in parts:
                    flat = rows.reshape(-1, len(columns))
                    gaps = weighted = (flat @ own).reshape(len(rows), rows.shape[1], -1)
                    if spread is self.spreads[0] and number == 0:
                        slack = (flat @ doubt).reshape(rows.shape) @ rows.mT + np.eye(rows.shape[1])
                        weighted = np.linalg.solve(slack, gaps)
                    squares.append((gaps * weighted).sum(axis=1))
                total += np.concatenate(squares) / 2
        return total.T

    def slope_information(self) -> Floats:
        """[condition, source, target]: on each possible edge, given the other inputs of its target."""
        size, leverages = (
            len(self.tangent.edges),
            [Leverage.of(self.tangent, spread) for spread in self.spreads],
        )
        inputs = np.hstack([self.tangent.inputs, np.ones((len(self.tangent.inputs), 1))])
        information = np.zeros((len(inputs), size, size))
        for node, (given, regression, _) in enumerate(
            input_moments(self.point.tangent, self.point.likelihood.spreads)
        ):
            shifts = inputs[:, :size] - inputs[:, given] @ regression[:, :size]
            information[:, :, node] = leverages[0].weights[:, node, None] * shifts**2
            parents = [source for source in given if source < size]
            slopes = regression[: len(parents), :size]
            for leverage in leverages:
                across = leverage.moments[:, parents]
                left = np.einsum("cii->ci", leverage.moments) + (
                    slopes * (across[:, :, parents] @ slopes - 2 * across)
                ).sum(axis=1)
                # What the target itself puts into a source says nothing of the edge back.
                echo = leverage.echoes[:, :, node] - leverage.echoes[:, parents, node] @ slopes
                information[:, :, node] += np.maximum(leverage.weights[:, node, None] * left - echo**2, 0)
        return information

    def _sensitivity(self, links: Ints) -> Sensitivity:
        model = self.point.model
        return Sensitivity(self.tangent, model.layout, model.shelf, links, _PROBES_EACH)
