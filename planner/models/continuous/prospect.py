"""Wells that have not been run: what they would read, and what they would tell."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.linalg import solve_triangular

from planner.arrays import Floats, Ints
from planner.models.continuous.course_information import CourseChanges
from planner.models.continuous.derivatives import Derivatives, Singles
from planner.models.continuous.information import Rows, covariance_rows, mean_rows
from planner.models.continuous.kinetics import solved_course
from planner.models.continuous.knots import Knots
from planner.models.continuous.likelihood import Layer, Spread
from planner.models.continuous.parameters import Values
from planner.models.continuous.point import Point
from planner.models.continuous.screening import Leverage, input_moments
from planner.models.continuous.structural import Instant, Tangent, steady_state
from planner.records.condition import Condition
from planner.records.times import STEADY

_PROBES_EACH = 4


class Prospect:
    """One new well of each condition, in a typical batch of `block`, or of a typical block."""

    def __init__(
        self,
        point: Point,
        conditions: Sequence[Condition],
        block: str | None = None,
        times: Sequence[float] | None = None,
    ) -> None:
        self.point, model, values = point, point.model, point.tangent.values
        wells = conditions, [block] * len(conditions), [STEADY] * len(conditions) if times is None else times
        exposure, self.kinetics = model.shelf.exposure(*wells), None
        if model.knots:
            self.kinetics = course = solved_course(
                values, model.shelf, Knots.of(model.shelf, *wells), model.logs
            )
            self.tangent: Tangent = Instant(
                values, model.shelf, exposure, course.tangent.levels[course.knots.of_sets]
            )
        else:
            self.tangent = steady_state(values, model.shelf, exposure)
        self.tangent.values = _with_possible_noise(self.tangent)
        alike = model.data.in_block(block)
        ones, cells = np.ones(len(conditions)), model.cells_per_well
        seen = np.ones((len(conditions), len(model.data.variables)), dtype=bool)
        self.offsets = model.offsets(point.tangent.values.kinds)[alike]
        # A new day lies further from the average of a few days than those days do.
        days = len({origin.batch for origin in compress(model.data.origins, alike)})
        self.drift = self.offsets.std(axis=0) * np.sqrt((days + 1) / (days - 1) if days > 1 else 1)
        self.means = self.tangent.readings() + self.offsets.mean(axis=0)
        floor, worth = model.data.floor_noise_at(self.means), ones / model.variation.overcount
        self.spreads = [
            Spread(
                self.tangent,
                Layer(
                    slice(None),
                    worth,
                    None,
                    ones / cells,
                    ones,
                    seen,
                    floor,
                    model.least_noise,
                    model.artefacts,
                    self.tangent.loads(self.tangent.step),
                ),
            )
        ]
        if model.data.has_cells and cells > 1:
            local = point.local._replace(departures=np.zeros((len(ones), len(point.local.spreads))))
            layer = model.cell_layer(slice(None), ones * (cells - 1), np.empty(0), seen, floor)
            self.spreads.append(Spread(self.tangent, layer, local if point.local.departures.size else None))
        self.groups = {
            kind: np.tile(own[alike].mean(axis=0), (len(ones), 1))
            for kind, own in model.layout.groups.items()
        }

    def row_spreads(self) -> Floats:
        """The standard deviation of each reading among cells, or for bulk among replicate wells."""
        spread = self.spreads[-1]
        variances = (spread.root**2).sum(axis=2) - (spread.paths**2 * spread.errors[:, :, None]).sum(axis=1)
        return np.asarray(np.sqrt(np.maximum(variances, spread.own_reading)))

    def draw(self, root: Floats, draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """[draw, condition, variable]: typical levels, and one well's readings.

        `root` is the lower Cholesky factor of the parameters' precision.
        """
        spread, measured = self.spreads[0], self.means.shape[1]
        columns, parts, _ = self.mean_rows(self.point.chosen)
        slips = solve_triangular(root, _balanced((len(root), draws), rng), trans="T", lower=True)[columns]
        whitened = np.concatenate([part @ slips.astype(np.float32) for part in parts])
        expected = self.means[:, :, None] + spread.root @ whitened / np.sqrt(spread.layer.freedom[0])
        # The same draws for each condition, so that its interval does not depend on its company.
        noise, days = _balanced((2, measured, draws), rng)
        well = expected + spread.root @ noise + self.drift[:, None] * days
        errors = np.sqrt(spread.errors)[:, :, None] * _balanced((*spread.errors.shape, draws), rng)
        return (expected + spread.paths.mT @ errors).transpose(2, 0, 1), well.transpose(2, 0, 1)

    def mean_rows(self, links: Ints) -> Rows:
        """How the layout's parameters and `links` move each well's means, in units of their noise."""
        spread, model = self.spreads[0], self.point.model
        if not self.kinetics:
            return mean_rows(self._derivatives(spread, links), self.groups)
        changes = CourseChanges(
            self.kinetics, self.tangent, spread, model.layout, model.shelf, links, self.groups
        )
        return Rows(
            changes.columns, iter([changes.unread_rows() * np.float32(np.sqrt(spread.layer.freedom[0]))])
        )

    def covariance_divergences(self, links: Ints, steps: Floats) -> Floats:
        """[condition, step]: the log-likelihood ratio to expect from how the readings vary together."""
        rows = covariance_rows(self._derivatives(self.spreads[-1], links), self.groups, _PROBES_EACH)
        own = steps[rows.columns].astype(np.float32)
        return np.concatenate([squared_gaps(part, own) for part in rows.parts]) / 2

    def slope_information(self) -> Floats:
        """[condition, source, target]: on each possible edge, given the other inputs of its target."""
        size, leverages = self.tangent.size, [Leverage.of(self.tangent, own) for own in self.spreads]
        inputs = np.hstack([self.tangent.inputs, np.ones((len(self.tangent.inputs), 1))])
        information = np.zeros((len(inputs), size, size))
        for node, (given, regression, _) in enumerate(input_moments(self.point.likelihood)):
            shifts = inputs[:, :size] - inputs[:, given] @ regression[:, :size]
            information[:, :, node] = leverages[0].weights[:, node, None] * shifts**2
            parents = [source for source in given if source < size]
            slopes = regression[: len(parents), :size]
            for own in leverages:
                across = own.moments[:, parents]
                left = np.einsum("cii->ci", own.moments) + (
                    slopes * (across[:, :, parents] @ slopes - 2 * across)
                ).sum(axis=1)
                # What the target itself puts into a source says nothing of the edge back.
                echo = own.echoes[:, :, node] - own.echoes[:, parents, node] @ slopes
                information[:, :, node] += np.maximum(own.weights[:, node, None] * left - echo**2, 0)
        return information

    def _derivatives(self, spread: Spread, links: Ints) -> Derivatives:
        return Derivatives(self.tangent, spread, self.point.model.layout, self.point.model.shelf, links)


def squared_gaps(rows: Singles, steps: Singles) -> Floats:
    """[condition, step], from [condition, row, parameter] and [parameter, step]."""
    gaps = (rows.reshape(-1, rows.shape[2]) @ steps).reshape(*rows.shape[:2], steps.shape[1])
    return np.asarray(np.einsum("crs,crs->cs", gaps, gaps), dtype=float)


def _with_possible_noise(tangent: Tangent) -> Values:
    """Hidden causes may be fitted to correlations that only the noise of the fitted wells made possible."""
    hidden = tangent.values.hidden
    excess = -np.linalg.eigvalsh(hidden)[0] * max(1.0, np.abs(tangent.hearing).max()) ** 2
    return tangent.values._replace(hidden=hidden / excess) if excess > 1 else tangent.values


def _balanced(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Standard normal draws in opposite pairs along the last axis, so that their median is exact."""
    half = rng.standard_normal((*shape[:-1], (shape[-1] + 1) // 2))
    return np.concatenate([half, -half], axis=-1)[..., : shape[-1]]
