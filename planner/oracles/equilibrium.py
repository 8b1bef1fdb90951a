"""The exact distribution of a small discrete loop whose inputs are held.

Arrays have an axis for each input and then one for each member; a kernel has length 1 along the axes that
it ignores. There are three notions of equilibrium, which agree on a graph without loops:

- `sweep`: members redraw from their kernels in turn, and the cell is read after a full round;
- `random`: a member chosen at random redraws;
- `maxent`: of the distributions in which every member given its parents follows its kernel (Equation 1 of
  Itani et al., 2010), the one of most entropy. Each constraint is linear, so projecting onto them in turn
  from the uniform distribution converges to it whenever one exists (Csiszar, 1975).
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Literal

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError

Scheme = Literal["sweep", "random", "maxent"]
_TOLERANCE = 1e-11
_MOST_ROUNDS = 20_000
_TINY = 1e-100


class NoEquilibriumError(InputError):
    """The kernels of a loop define no distribution under the chosen scheme."""


def stationary(kernels: Sequence[Floats], in_turn: bool) -> Floats:
    """The members' distribution given the inputs; `kernels` are in the order of the last axes."""
    members = range(-len(kernels), 0)

    def redraw(joint: Floats, axis: int) -> Floats:
        return np.asarray(joint.sum(axis, keepdims=True) * kernels[axis])

    def step(joint: Floats) -> Floats:
        if in_turn:
            return reduce(redraw, members, joint)
        return np.asarray(np.mean([redraw(joint, axis) for axis in members], axis=0))

    return _fixed_point(step, _uniform(kernels))


def most_entropy(kernels: Sequence[Floats], inputs: Floats) -> Floats:
    """As `stationary`, for `maxent`. Here the answer depends on the joint distribution of the `inputs`."""
    members = tuple(range(-len(kernels), 0))
    chances = np.expand_dims(inputs, members) + _TINY

    def family(joint: Floats, axis: int) -> tuple[Floats, Floats]:
        """The distribution of a member with its parents, and that of the parents."""
        ignored = tuple(a for a, length in enumerate(kernels[axis].shape) if length == 1)
        seen = joint.sum(ignored, keepdims=True) + _TINY
        return seen, seen.sum(axis, keepdims=True)

    def project(joint: Floats, axis: int) -> Floats:
        seen, parents = family(joint, axis)
        log_ratio = np.log((kernels[axis] + _TINY) * parents / seen)
        return np.asarray(joint * np.exp(log_ratio - (kernels[axis] * log_ratio).sum(axis, keepdims=True)))

    def step(given: Floats) -> Floats:
        joint = reduce(project, members, given * chances)
        return np.asarray(joint / joint.sum(members, keepdims=True))

    # Without a solution the projections end in a cycle, whose last point breaks an earlier constraint.
    given = _fixed_point(step, _uniform(kernels))
    for axis in members:
        seen, parents = family(given * chances, axis)
        if np.abs(seen - parents * kernels[axis]).max() > 1e-6:
            raise NoEquilibriumError(
                "no distribution follows all of its kernels, as is usual for two variables and common for "
                "three; use the scheme 'sweep' or 'random', or milder kernels (a higher `concentration`)"
            )
    return given


def _uniform(kernels: Sequence[Floats]) -> Floats:
    shape = np.broadcast_shapes(*(kernel.shape for kernel in kernels))
    return np.full(shape, 1 / np.prod(shape[-len(kernels) :]))


def _fixed_point(step: Callable[[Floats], Floats], joint: Floats) -> Floats:
    for _ in range(_MOST_ROUNDS):
        joint, before = step(joint), joint
        if np.abs(joint - before).max() < _TOLERANCE:
            return joint
    raise NoEquilibriumError("it does not settle; use milder kernels (a higher `concentration`)")
