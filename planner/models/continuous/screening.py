"""What the data say of every possible link, one equation at a time.

Only the receiving node's other inputs are allowed for, which is quick at any size. It picks the links that
are worth weighing jointly, and gives the others their intervals.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.models.continuous.courses import CourseLikelihood
from planner.models.continuous.likelihood import Likelihood, Spread
from planner.models.continuous.priors import PRIORS
from planner.models.continuous.structural import Tangent


class Leverage(NamedTuple):
    """For each set of one layer, what goes into the information on the inputs of each node."""

    weights: Floats
    """[set, node]: the precision of a change in the sum that a node receives."""
    moments: Floats
    """[set, node, node]: the covariance of what the nodes send, as far as the readings show it."""
    echoes: Floats
    """[set, source, node]: the part of that which is the node's own noise, times the weight's root."""
    shares: Floats
    """[set, node]: the share of a node's own noise that the readings show, times the root of the freedom."""

    @classmethod
    def of(cls, tangent: Tangent, spread: Spread) -> Leverage:
        sets, roots = spread.layer.sets, np.sqrt(spread.layer.freedom)[:, None]
        push, receive = spread.paths @ spread.whitener.mT, roots * tangent.receive[sets]
        sent = spread.linked @ spread.whitener.mT * tangent.send[sets][:, :, None]
        precisions = (push**2).sum(axis=2)
        echoes = sent @ push.mT * receive[:, None, :]
        return cls(precisions * receive**2, sent @ sent.mT, echoes, roots * precisions * spread.variances)


def input_moments(likelihood: Likelihood) -> Iterator[tuple[list[int], Floats, Floats]]:
    """For each node: its inputs and a constant, every source's regression on those, and what that leaves."""
    tangent = likelihood.tangent
    size, sources = tangent.size, tangent.inputs.shape[1]
    leverages = [Leverage.of(tangent, spread) for spread in likelihood.noises]
    terms = (
        _course_terms(likelihood)
        if isinstance(likelihood, CourseLikelihood)
        else _terms(tangent, leverages[0])
    )
    grams = np.sum([own.weights.T @ own.moments.reshape(len(own.moments), -1) for own in leverages], axis=0)
    for node, (gram, (inputs, weighted)) in enumerate(
        zip(grams.reshape(size, size, size), terms, strict=True)
    ):
        given = [*np.flatnonzero(tangent.slopes[:, :, node].any(axis=0)).tolist(), sources]
        parents = [source for source in given if source < size]
        own, across = (weighted * inputs).sum(axis=0), weighted[:, given].T @ inputs
        own[:size] += np.diag(gram)
        across[: len(parents), :size] += gram[parents]
        regression = np.linalg.solve(across[:, given] + np.eye(len(given)), across)
        yield given, regression, (own - (across * regression).sum(axis=0))[:sources]


def _terms(tangent: Tangent, leverage: Leverage) -> Iterator[tuple[Floats, Floats]]:
    """For each node, [set, source or constant]: as it is, and times the precision of the node's sum."""
    inputs = np.hstack([tangent.inputs, np.ones((len(tangent.inputs), 1))])
    inputs[:, : tangent.size] += tangent.send * tangent.step
    return ((inputs, inputs * weights[:, None]) for weights in leverage.weights.T)


def _course_terms(likelihood: CourseLikelihood) -> Iterator[tuple[Floats, Floats]]:
    """The same by knot, less what a change of the node's delay would do as well."""
    kinetics, precisions = likelihood.kinetics, likelihood.smoother.push_precisions() * likelihood.worth
    knots, inputs = kinetics.knots, np.column_stack([kinetics.tangent.inputs, np.ones(len(kinetics.gap))])
    for node in range(likelihood.tangent.size):
        terms = np.column_stack([kinetics.pushes(node, inputs), kinetics.by_delay[:, node]])
        padded = np.zeros((len(precisions), len(knots.steps), terms.shape[1]))
        padded[knots.courses, knots.moments] = terms
        weighted = (precisions[:, node] @ padded)[knots.courses, knots.moments]
        delays = terms[:, -1] @ weighted / (terms[:, -1] @ weighted[:, -1] + PRIORS.delay.own**-2)
        yield terms[:, :-1], (weighted - np.outer(weighted[:, -1], delays))[:, :-1]


def link_information(likelihood: Likelihood) -> Floats:
    """For each possible link, its information given the others into the same node."""
    tangent, spreads = likelihood.tangent, likelihood.spreads
    slopes = np.column_stack([left for *_, left in input_moments(likelihood)])
    shares = np.concatenate([Leverage.of(tangent, spread).shares for spread in spreads])
    in_blocks = (share * slopes for share in tangent.exposure.blocks.mean(axis=0))
    return np.asarray(np.maximum(np.vstack([slopes, shares.T @ shares, *in_blocks]).ravel(), 0))
