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
from typing import Literal

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError

Scheme = Literal["sweep", "random", "maxent"]
_TOLERANCE = 1e-11
_MOST_ROUNDS = 20_000
_TINY = 1e-300


class NoEquilibriumError(InputError):
    """The kernels of a loop define no distribution under the chosen scheme."""


def equilibrium(kernels: Sequence[Floats], scheme: Scheme) -> Floats:
    """The members' joint distribution given the inputs; `kernels` are in the order of the last axes."""
    axes = tuple(range(-len(kernels), 0))
    shape = np.broadcast_shapes(*(kernel.shape for kernel in kernels))
    joint = np.full(shape, 1 / np.prod(shape[axes[0] :]))

    def redraw(joint: Floats, axis: int) -> Floats:
        return np.asarray(joint.sum(axis, keepdims=True) * kernels[axis])

    def sweep(joint: Floats) -> Floats:
        for axis in axes:
            joint = redraw(joint, axis)
        return joint

    if scheme == "sweep":
        return _fixed_point(sweep, joint)
    if scheme == "random":
        return _fixed_point(lambda joint: np.mean([redraw(joint, axis) for axis in axes], axis=0), joint)
    return _most_entropy(kernels, joint, axes)


def _fixed_point(step: Callable[[Floats], Floats], joint: Floats) -> Floats:
    for _ in range(_MOST_ROUNDS):
        joint, before = step(joint), joint
        if np.abs(joint - before).max() < _TOLERANCE:
            return joint
    raise NoEquilibriumError("it does not settle; make its kernels less deterministic")


def _most_entropy(kernels: Sequence[Floats], joint: Floats, axes: tuple[int, ...]) -> Floats:
    def family(joint: Floats, axis: int) -> Floats:
        return np.asarray(joint.sum(tuple(a for a in axes if kernels[axis].shape[a] == 1), keepdims=True))

    def project(joint: Floats) -> Floats:
        for axis in axes:
            seen = family(joint, axis) + _TINY
            log_ratio = np.log(kernels[axis] + _TINY) - np.log(seen / seen.sum(axis, keepdims=True))
            joint = joint * np.exp(log_ratio - (kernels[axis] * log_ratio).sum(axis, keepdims=True))
            joint /= joint.sum(axes, keepdims=True)
        return joint

    # Without a solution the projections end in a cycle, whose last point breaks an earlier constraint.
    joint = _fixed_point(project, joint)
    for axis in axes:
        seen = family(joint, axis)
        if np.abs(seen - seen.sum(axis, keepdims=True) * kernels[axis]).max() > 1e-6:
            raise NoEquilibriumError(
                "no distribution follows all of its kernels, as is usual for two variables and common for "
                "three; use the scheme 'sweep' or 'random', or milder kernels (a higher `concentration`)"
            )
    return joint
