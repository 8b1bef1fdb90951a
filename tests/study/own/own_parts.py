"""A user's own learner, oracle and strategy, outside the package."""

import os
import signal
from itertools import combinations

import numpy as np

from planner.design.fixed import Singles
from planner.oracles.simulators import linear_lab
from planner.records.network import Edge, Network


def correlations(measurements, panel, threshold):
    linked = np.abs(np.corrcoef(measurements.rows().T)) > threshold
    pairs = combinations(enumerate(panel.variables), 2)
    edges = [Edge(a, b, "unoriented", "present", 1.0) for (i, a), (j, b) in pairs if linked[i, j]]
    return Network.from_edges(panel.variables, edges, "correlations")


def unlucky_lab(truth, panel, seed):
    """Meets the mishap that the environment names for this seed, which is no part of the settings."""
    mishap = os.environ.get(f"MISHAP_{seed}")
    if mishap == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if mishap:
        raise RuntimeError(mishap)
    return linear_lab(truth, panel, seed)


class OwnSingles(Singles):
    pass
