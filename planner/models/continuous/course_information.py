"""The information in time courses, as rows whose squares sum to it.

A parameter pushes the equations at each knot and shifts the readings of each set. Run through the filter,
those changes give its rows. For the variances that is the average information of Gilmour, Thompson and Cullis
(Biometrics 51:1440, 1995), in which a change of covariance acts on the residuals that were seen.
"""

from collections.abc import Callable, Iterator

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.continuous.courses import CourseLikelihood
from planner.models.continuous.derivatives import Derivatives, MeanDerivatives, Singles
from planner.models.continuous.information import Rows, covariance_changes, mean_changes
from planner.models.continuous.interventions import Shelf
from planner.models.continuous.kinetics import Kinetics
from planner.models.continuous.knots import Step
from planner.models.continuous.likelihood import Spread
from planner.models.continuous.parameters import Layout
from planner.models.continuous.structural import Tangent

type Pushes = Callable[[Step], Singles]
"""[knot, state, parameter]."""
type Shifts = Callable[[Ints], Singles]
"""[set, whitened variable, parameter]."""


class CourseChanges:
    """What the layout's parameters and `links` do to the means. `tangent` and `spread` are the sets'."""

    def __init__(
        self,
        kinetics: Kinetics,
        tangent: Tangent,
        spread: Spread,
        layout: Layout,
        shelf: Shelf,
        links: Ints,
        groups: dict[str, Floats],
    ) -> None:
        self.kinetics, self.whitener = kinetics, spread.whitener.astype(np.float32)
        (knots, size), (sets, measured) = kinetics.late.shape, spread.layer.seen.shape
        equations = np.broadcast_to(np.eye(size, dtype=np.float32), (knots, size, size))
        unread, unpushed = (
            np.zeros(own, np.float32) for own in ((knots, size, measured), (sets, measured, size))
        )
        columns, self._aims = mean_changes(
            MeanDerivatives(kinetics.tangent, layout, shelf, links, equations, unread),
            {kind: np.zeros((knots, own.shape[1])) for kind, own in groups.items()},
        )
        _, self._shifts = mean_changes(
            MeanDerivatives(tangent, layout, shelf, links, unpushed, self.whitener), groups
        )
        self.columns = np.r_[
            columns, layout.slices["delay"], layout.slices["turnover"], layout.slices["persistence"]
        ]
        self._last_aims = np.zeros((kinetics.knots.steps[0].knots.stop, size, len(columns)), np.float32)

    def pushes(self, step: Step) -> Singles:
        """For the steps in their order."""
        kinetics, aims = self.kinetics, self._aims(step.knots)
        early, late = (own[step.knots, :, None].astype(np.float32) for own in (kinetics.early, kinetics.late))
        (count, size, shared), nodes = aims.shape, np.arange(aims.shape[1])
        pushes = np.zeros((count, 2 * size, len(self.columns)), np.float32)
        pushes[:, :size, :shared], self._last_aims = early * self._last_aims[:count] + late * aims, aims
        pushes[:, nodes, shared + nodes] = kinetics.by_delay[step.knots]
        pushes[:, :size, -2], pushes[:, size:, -1] = (
            kinetics.by_turnover[step.knots],
            kinetics.by_persistence[step.knots],
        )
        return pushes

    def shifts(self, sets: Ints) -> Singles:
        return np.pad(self._shifts(sets), ((0, 0), (0, 0), (0, self.kinetics.tangent.size + 2)))

    def unread_rows(self) -> Singles:
        """[set, whitened variable, parameter], for wells that have not been run."""
        knots, (sets, measured, _) = self.kinetics.knots, self.whitener.shape
        rows, moved = np.empty((sets, measured, len(self.columns)), np.float32), None
        for step in knots.steps:
            moved = _advanced(self.kinetics, step, moved, self.pushes(step))
            if len(step.sets):
                read = moved[knots.courses[knots.of_sets[step.sets]], :measured]
                rows[step.sets] = self.whitener[step.sets] @ read + self.shifts(step.sets)
        return rows


def course_rows(likelihood: CourseLikelihood, layout: Layout, shelf: Shelf, links: Ints) -> Iterator[Rows]:
    tangent, spread = likelihood.tangent, likelihood.noises[0]
    means = CourseChanges(likelihood.kinetics, tangent, spread, layout, shelf, links, layout.groups)
    yield Rows(means.columns, _filtered(likelihood, means.pushes, means.shifts, likelihood.worth))

    residuals = (likelihood.surprise[:, None, :] @ spread.root).astype(np.float32)
    read, changes = covariance_changes(Derivatives(tangent, spread, layout, shelf, links), residuals)
    _, rows, targets = layout.links.cells(links)
    hidden = np.flatnonzero(rows >= layout.links.sources)
    low, high = rows[hidden] - layout.links.sources, targets[hidden]
    pushed = [np.r_[layout.slices[kind]] for kind in ("discrepancy", "persistence", "course_wobble")]
    pushed.append(layout.size + hidden)
    columns, strain, heard = (
        np.union1d(read, np.concatenate(pushed)),
        likelihood.smoother.strain[:, tangent.size :],
        likelihood.heard,
    )
    *of_kinds, of_hidden = (np.searchsorted(columns, own) for own in pushed)
    own_errors = likelihood.variance_changes() * likelihood.variances * strain

    def pushes(step: Step) -> Singles:
        own, nodes = step.knots, np.arange(tangent.size)
        whole = np.zeros((len(strain[own]), 2 * tangent.size, len(columns)), np.float32)
        table = whole[:, tangent.size :]
        for places, errors in zip(of_kinds, own_errors, strict=True):
            table[:, nodes, places] = errors[own]
        for node, other in ((low, high), (high, low)):
            table[:, node, of_hidden] = heard[own, node] * heard[own, other] * strain[own, other]
        return whole

    def shifts(sets: Ints) -> Singles:
        table = np.zeros((len(sets), spread.root.shape[1], len(columns)), np.float32)
        table[:, :, np.searchsorted(columns, read)] = changes(sets)
        return table

    yield Rows(columns, _filtered(likelihood, pushes, shifts, likelihood.worth / 2))


def _filtered(
    likelihood: CourseLikelihood, pushes: Pushes, shifts: Shifts, weight: float
) -> Iterator[Singles]:
    """What is left of each change in the readings, and what the levels had to move to take up the rest."""
    smoother, knots, moved = likelihood.smoother, likelihood.kinetics.knots, None
    scale, whiteners = np.float32(np.sqrt(weight)), likelihood.noises[0].whitener.astype(np.float32)
    measured = whiteners.shape[1]
    for step in knots.steps:
        moved = _advanced(likelihood.kinetics, step, moved, pushes(step))
        if not len(step.sets):
            continue
        courses, whitener = knots.courses[knots.of_sets[step.sets]], whiteners[step.sets]
        seen = whitener @ moved[courses, :measured] + shifts(step.sets)
        members = (np.arange(len(moved))[:, None] == courses).astype(np.float32)
        pulls = (members @ (whitener.mT @ seen).reshape(len(seen), -1)).reshape(len(moved), measured, -1)
        taken = smoother.left[step.knots, :, :measured].astype(np.float32) @ pulls
        moved -= taken
        yield scale * (seen - whitener @ taken[courses, :measured])
        read = np.unique(courses)
        shrinking = smoother.shrinking[step.knots, :measured][read]
        roots = _root(shrinking @ smoother.doubt[step.knots][read] @ shrinking.mT)
        yield (scale * roots.mT).astype(np.float32) @ pulls[read]


def _advanced(kinetics: Kinetics, step: Step, moved: Singles | None, pushes: Singles) -> Singles:
    """[knot, state, parameter]: the change of the states, from that at the step before."""
    fresh: Singles = kinetics.effects[step.knots].mT.astype(np.float32) @ pushes
    if moved is not None:
        fresh += kinetics.transition[step.knots].mT.astype(np.float32) @ moved[: len(fresh)]
    return fresh


def _root(covariances: Floats) -> Floats:
    return np.linalg.cholesky(covariances + 1e-10 * np.eye(covariances.shape[1]))
