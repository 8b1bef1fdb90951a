"""A model's Jacobian, projected onto the measured species (Kholodenko and others, PNAS 2002).

The local response r[i, j] is d log x_j / d log x_i at steady state, when all other measured species are
held still and the unmeasured ones follow.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import null_space

from planner.arrays import Floats

_RANK_TOLERANCE = 1e-8


def conserved_sums(net: Floats) -> Floats:
    """A row for each independent sum of species that no reaction changes; `net` is [species, reaction]."""
    return np.asarray(null_space(net.T).T if net.size else np.eye(len(net)))


def dependent_species(sums: Floats, order: Sequence[int]) -> list[int]:
    """The first species in `order` that the sums determine from the rest; too few if there are not enough."""
    chosen: list[int] = []
    for species in order:
        if len(chosen) < len(sums) and np.linalg.matrix_rank(
            sums[:, [*chosen, species]], tol=_RANK_TOLERANCE
        ) > len(chosen):
            chosen.append(species)
    return chosen


def unit_rows(matrix: Floats) -> Floats:
    sizes = np.abs(matrix).max(axis=1, keepdims=True, initial=0)
    return np.asarray(matrix / np.where(sizes > 0, sizes, 1))


def local_responses(
    jacobian: Floats, sums: Floats, dependent: Sequence[int], measured: Sequence[int]
) -> Floats:
    """[source, target]. The columns of `jacobian` and `sums` are for relative changes of each species."""
    balance = jacobian.copy()
    balance[list(dependent)] = sums
    balance = unit_rows(balance)
    hidden = [k for k in range(len(balance)) if k not in measured]
    following = np.linalg.lstsq(balance[np.ix_(hidden, hidden)], balance[np.ix_(hidden, measured)])[0]
    direct = balance[np.ix_(measured, measured)] - balance[np.ix_(measured, hidden)] @ following
    own = np.abs(np.diag(direct))
    responses = direct.T / np.where(own > 0, own, np.inf)
    np.fill_diagonal(responses, 0)
    return np.asarray(responses)
