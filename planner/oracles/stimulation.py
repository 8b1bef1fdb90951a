"""The cycles of a `Pathway` in time, from a starved state through a stimulus.

Before time 0 the kinases that the stimulus reaches have only their basal share of activity, and each cell
is at its steady state with that and the early reagents. From time 0 every protein follows its rate equation,
at its own speed, towards the steady state of the pathway.
"""

from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats
from planner.oracles.actions import Actions, Exposure, acted_on
from planner.oracles.enzymes import Pathway

_BASAL = (0.05, 0.2)
# By then about half the proteins of a random cascade have made half their change.
_RELAXATIONS_TO_TYPICAL_TIME = 6
_DESENSITISING_RELAXATIONS = 3
_STEP_GROWTH = 0.1


def time_scale_for(times: tuple[float, ...]) -> float:
    """The relaxation time of a typical protein, in a system that is worth reading at `times`."""
    after = [time for time in times if time > 0]
    return float(np.sqrt(min(after) * max(after)) / _RELAXATIONS_TO_TYPICAL_TIME)


@dataclass(frozen=True)
class StimulatedPathway:
    """`relaxation` is each node's time constant at rest, and `basal` its kinase's share when starved.

    The stimulus loses the share `desensitisation` of its first strength, with the time constant `fading`.
    It starts that much higher, so that it ends where the pathway rests.
    """

    pathway: Pathway
    relaxation: Floats
    basal: Floats
    desensitisation: float
    fading: float

    @classmethod
    def draw(
        cls,
        pathway: Pathway,
        reached: list[int],
        rng: np.random.Generator,
        time_scale: float,
        speed_spread: float,
        desensitisation: float,
    ) -> StimulatedPathway:
        nodes = len(pathway.weights)
        relaxation = time_scale * speed_spread ** rng.uniform(-0.5, 0.5, nodes)
        basal = np.where(np.isin(np.arange(nodes), reached), rng.uniform(*_BASAL, nodes), 1)
        return cls(pathway, relaxation, basal, desensitisation, _DESENSITISING_RELAXATIONS * time_scale)

    @property
    def phosphatases(self) -> Floats:
        """The capacities at rest that give each cycle its `relaxation`."""
        f, j = self.pathway.resting, self.pathway.michaelis
        return 1 / (self.relaxation * j * (self.pathway.resting_ratio / (j + 1 - f) ** 2 + 1 / (j + f) ** 2))

    def stimulus(self, time: float) -> Floats:
        """The factor on each kinase from time 0."""
        excess = self.desensitisation / (1 - self.desensitisation) * np.exp(-time / self.fading)
        return np.asarray(1 + (1 - self.basal) * excess)

    def levels(self, actions: Actions, cells: int, rng: np.random.Generator) -> Floats:
        return self.pathway.levels(actions, cells, rng)

    def levels_at(self, exposure: Exposure, cells: int, rng: np.random.Generator) -> Floats:
        """A row for each cell of one well, with a column for each node."""
        pathway = self.pathway
        before = acted_on(pathway.draw_cells(cells, rng), exposure.before)
        starved = pathway.settled(before | {"mechanism": before["mechanism"] + np.log(self.basal)[:, None]})
        shares = np.exp(starved - before["abundance"]) * pathway.resting[:, None]

        after = acted_on(before, exposure.added)
        when_full = after["abundance"] - np.log(pathway.resting)[:, None]
        sent_when_full, j = when_full + after["activity"], pathway.michaelis[:, None]
        phosphatases = self.phosphatases[:, None]
        kinases = phosphatases * pathway.resting_ratio[:, None] * np.exp(after["mechanism"])

        def advanced(start: Floats, f: Floats, time: float, step: float) -> Floats:
            """With the rates per molecule held at those of `f`, a cycle is linear and solved exactly."""
            on, off = pathway.drives(sent_when_full + np.log(f))
            on *= kinases * self.stimulus(time)[:, None] / (j + 1 - f)
            rate = on + off * phosphatases / (j + f)
            return np.asarray(start + (start - on / rate) * np.expm1(-step * rate))

        # An exponential midpoint rule: stable, and within 0 and 1, however far a ligand speeds a cycle up.
        times = self._steps_to(exposure.time)
        for time, step in zip(times, np.diff(times), strict=False):
            shares = advanced(shares, advanced(shares, shares, time, step / 2), time + step / 2, step)
        return np.asarray(np.exp(when_full) * shares).T

    def _steps_to(self, time: float) -> Floats:
        """They lengthen as the fast proteins settle."""
        lead = self.relaxation.min() / 2
        steps = int(np.ceil(np.log1p(time / lead) / _STEP_GROWTH))
        return np.asarray(np.geomspace(lead, lead + time, steps + 1) - lead)
