"""The moments of each equation's terms, if readings were levels but for offsets and common factors."""

import numpy as np

from planner.arrays import Bools, Floats
from planner.models.continuous.courses import CourseLikelihood
from planner.models.continuous.likelihood import Spread
from planner.models.continuous.point import Point
from planner.models.continuous.priors import PRIORS
from planner.search.equations import Moments


def equation_moments(point: Point) -> Moments:
    t, likelihood, size = point.tangent, point.likelihood, point.model.links.nodes
    terms = point.model.links.sources + 1
    sums, counts = np.zeros((size, terms, terms)), np.zeros(len(t.levels))
    # Where a reagent sets a node's level, its equation shows more of the reagent than of the inputs.
    left_alone = t.undosed.abundance @ np.eye(size)[point.model.shelf.abundance.targets] == 0
    passed, spreads = t.receive * left_alone, likelihood.spreads
    if isinstance(likelihood, CourseLikelihood):
        sums, counts = _of_courses(likelihood, left_alone)
        passed, spreads = passed * likelihood.kinetics.late[likelihood.kinetics.knots.of_sets], spreads[1:]
    of_means = counts.copy()
    for spread in spreads:
        sets, freedom = spread.layer.sets, spread.layer.freedom
        noise, linked = _with_reading_noise(spread)
        # Weights are alike for all nodes, or an edge and its reverse would be scored on different data.
        typical = np.exp(np.log(spread.variances / t.unrest[sets] + noise).mean(axis=1))
        weights = (freedom / typical)[:, None] * left_alone[sets]
        gain = linked @ spread.precision
        doubts = t.effects[sets].mT * spread.variances[:, None, :] @ t.effects[sets] - gain @ linked.mT
        np.einsum("cii->ci", doubts)[...] += noise
        if spread.layer.covariance is None:
            offsets = t.step + (linked @ likelihood.surprise[:, :, None])[:, :, 0]
            sums += _of_means(point, offsets, weights)
        else:
            doubts += gain @ spread.scatter @ gain.mT
        send, receive, sent = t.send[sets], t.receive[sets], t.send[sets][:, :, None] * doubts
        among = (sent * send[:, None, :]).reshape(len(sent), -1)
        sums[:, :size, :size] += ((weights * receive**2).T @ among).reshape(size, size, size)
        across = np.einsum("cij,cj->ji", sent, weights * receive)
        sums[:, :size, -1] += across
        sums[:, -1, :size] += across
        sums[:, -1, -1] += np.einsum("cjj,cj->j", doubts, weights)
        counts[sets] += freedom
    sizes = point.model.links.tables(point.model.layout.link_spreads)[0]
    np.einsum("jii->ji", sums)[...] += np.vstack([sizes**-2.0, np.ones(size)]).T
    passing = (
        t.send.T
        @ (of_means[:, None] * passed + (counts - of_means)[:, None] * t.receive * left_alone)
        / counts.sum()
    )
    return Moments(sums, counts @ left_alone + 1, float(counts.sum()), passing)


def _with_reading_noise(spread: Spread) -> tuple[Floats, Floats]:
    """Each node's reading noise, and the covariance with the readings of its level plus that."""
    seen, linked = spread.layer.seen, spread.linked.copy()
    noise = np.zeros(linked.shape[:2])
    noise[:, : seen.shape[1]] = spread.own_reading * seen
    np.einsum("cii->ci", linked[:, : seen.shape[1]])[...] += noise[:, : seen.shape[1]]
    return noise, linked


def _of_means(point: Point, offsets: Floats, weights: Floats) -> Floats:
    """About their own mean, for levels that lie `offsets` from those of the tangent."""
    t, size = point.tangent, offsets.shape[1]
    inputs = t.inputs.copy()
    inputs[:, :size] += t.send * offsets
    own = offsets - t.pull + t.receive * t.sums
    sums = []
    for receive, level, weight in zip(t.receive.T, own.T, weights.T, strict=True):
        rows, constant = np.column_stack([inputs * receive[:, None], level]), receive * weight
        rows -= receive[:, None] * (constant @ rows) / (constant @ receive + 1e-9)
        sums.append(rows.T * weight @ rows)
    return np.array(sums)


def _of_courses(likelihood: CourseLikelihood, left_alone: Bools) -> tuple[Floats, Floats]:
    """From each reading of a course to its next, less what nuisances explain; and each set's count."""
    kinetics, spread, t = likelihood.kinetics, likelihood.spreads[0], likelihood.kinetics.tangent
    knots, (noise, _), (count, size) = kinetics.knots, _with_reading_noise(spread), left_alone.shape
    sets = knots.totals(np.ones(count))
    counts = likelihood.worth / sets[knots.of_sets]
    typical = np.exp(np.log(spread.variances / likelihood.tangent.unrest + noise).mean(axis=1))
    weights = knots.totals((counts / typical)[:, None] * left_alone)
    misread = knots.totals(
        noise * np.pad(likelihood.surprise, ((0, 0), (0, size - likelihood.surprise.shape[1])))
    )
    offsets = likelihood.smoother.smoothed[:, :size] + misread / np.maximum(sets, 1)[:, None]
    doubts = np.einsum("kjj->kj", likelihood.smoother.smoothed_doubt) * (knots.totals(noise) == 0)
    inputs = np.column_stack([t.inputs, np.ones(len(sets))])
    inputs[:, :size] += t.send * offsets
    rests = offsets - kinetics.gap[:, :size] - kinetics.kept * offsets[knots.previous]
    rests += kinetics.early * kinetics.errors[knots.previous] + kinetics.late * kinetics.errors
    sums, last = [], np.full(len(sets), -1)
    for own, before, _ in knots.steps[1:]:
        last[own] = np.where(sets[before] > 0, np.arange(before.start, before.stop), last[before])
    lasting = (
        (last >= 0)[:, None]
        * np.exp(-np.exp(-t.values.kinds["persistence"]))
        * spread.share_of(spread.errors)
    )
    for node, weight in enumerate(weights.T):
        pushes = kinetics.pushes(node, np.column_stack([t.sums[:, node], inputs]))
        nuisances = pushes[:, -1], kinetics.by_delay[:, node]
        rows = np.column_stack([pushes[:, 1:-1], rests[:, node] + pushes[:, 0], *nuisances])
        for own, before, _ in knots.steps[1:]:
            rows[own] += (kinetics.kept[own, node] * (sets[before] == 0))[:, None] * rows[before]
        rows -= lasting * rows[last]
        whole = rows.T * weight @ rows
        terms = inputs.shape[1]
        free = whole[terms:, terms:] + np.diag([1e-9, PRIORS.delay.own**-2])
        sums.append(
            whole[:terms, :terms] - whole[:terms, terms:] @ np.linalg.solve(free, whole[terms:, :terms])
        )
        squares = np.einsum("ii->i", sums[-1])
        squares[:size] += (weight * (kinetics.late * t.receive)[:, node] ** 2) @ (doubts * t.send**2)
        squares[-1] += weight @ doubts[:, node]
    return np.array(sums), counts
