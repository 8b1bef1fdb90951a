"""The transcripts of single cells, given what their guides do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planner.arrays import Bools, Floats
from planner.oracles.actions import Actions
from planner.oracles.screen.regulation import Regulation

_SHOWN_IN_TRANSCRIPT = 0.15
_PASSED_TO_PROTEIN = 0.2
_STRESS_SHAPE = 0.5
_MOST_LOG = 20


@dataclass(frozen=True)
class Cells:
    """A value for each node. `loadings` are on the cosine and sine of the cell cycle, and on stress.

    `intrinsic_sd` is slow noise, which reaches a gene's targets. `burst_cv` is too fast to reach them.
    A gene that acts `by_protein` shows little of a guide's effect in its transcript, and passes on little of
    its own noise.
    """

    regulation: Regulation
    intrinsic_sd: Floats
    burst_cv: Floats
    by_protein: Bools
    loadings: Floats

    def transcripts(self, cells: Sequence[Actions], rng: np.random.Generator) -> Floats:
        """[cell, node], as multiples of the level at rest."""
        shape = len(self.intrinsic_sd), len(cells)
        noise = self.intrinsic_sd[:, None] * rng.standard_normal(shape)
        noise += self.loadings @ _states(len(cells), rng)
        transcript, activity = noise, noise * np.where(self.by_protein, _PASSED_TO_PROTEIN, 1)[:, None]
        for cell, actions in enumerate(cells):
            for action in actions:
                activity[action.target, cell] += action.log_fold
                if action.effect != "activity":
                    shown = _SHOWN_IN_TRANSCRIPT if self.by_protein[action.target] else 1
                    transcript[action.target, cell] += shown * action.log_fold
        levels = np.exp(np.clip(transcript + self.regulation.drive(activity), -_MOST_LOG, _MOST_LOG)).T
        if not self.burst_cv.any():
            return np.asarray(levels)
        bursts = np.maximum(self.burst_cv, 1e-6) ** -2
        return np.asarray(levels * rng.standard_gamma(bursts, levels.shape) / bursts)


def draw_loadings(
    nodes: int, rng: np.random.Generator, share: float, cycle_sd: float, stress_sd: float
) -> Floats:
    """Each programme moves a `share` of the genes, and each gene of the cycle peaks at a phase of its own."""
    cycle, stress = (rng.random((2, nodes)) < share) * rng.standard_normal((2, nodes))
    peak = rng.uniform(0, 2 * np.pi, nodes)
    return np.column_stack([*(cycle_sd * cycle * [np.cos(peak), np.sin(peak)]), stress_sd * stress])


def _states(cells: int, rng: np.random.Generator) -> Floats:
    """Each has mean 0 and variance 1. Most cells are hardly stressed, and a few very much."""
    phase = rng.uniform(0, 2 * np.pi, cells)
    stress = rng.beta(_STRESS_SHAPE, 2, cells)
    mean = _STRESS_SHAPE / (_STRESS_SHAPE + 2)
    sd = np.sqrt(mean * (1 - mean) / (_STRESS_SHAPE + 3))
    return np.array([np.sqrt(2) * np.cos(phase), np.sqrt(2) * np.sin(phase), (stress - mean) / sd])
