"""Integration of an SBML model, by libroadrunner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import roadrunner

from planner.arrays import Bools, Floats
from planner.errors import InputError
from planner.records.wording import listing

TIMES = (0.0, *10.0 ** np.arange(-3, 10))
"""Files do not say how long to wait, so a model is followed over all plausible times, in its own unit."""
_SHORTEST_WAIT = 1e3
_ENDLESS = "it keeps oscillating, or is too stiff to follow"
_SCHEDULE_POINTS = 1000
_SETTLED = 1e-3
_TRACE = 1e-6
_STEP = 1e-5
_MOMENTS_BETWEEN = 4
_MOST_MOMENTS = 40


class UnsettledError(InputError):
    """A model has no steady state to read."""


def moments(times: Sequence[float]) -> list[float]:
    """Time 0, then `times` with a few more between them."""
    ends = sorted({0.0, *times})
    between = max(1, min(_MOMENTS_BETWEEN, _MOST_MOMENTS // len(ends)))
    return [0.0, *(float(t) for pair in pairwise(ends) for t in np.linspace(*pair, between + 1)[1:])]


@dataclass(frozen=True)
class Course:
    """`amounts` is [time, state]. To judge settling, they are those at the first `TIMES`."""

    amounts: Floats

    @property
    def rest(self) -> Floats:
        return np.asarray(self.amounts[-1])

    @property
    def peak(self) -> Floats:
        return np.asarray(np.abs(self.amounts).max(axis=0))

    @property
    def trace(self) -> Floats:
        """For each state, an amount that is as good as none."""
        return _TRACE * self.peak

    @property
    def sizes(self) -> Floats:
        """The last amounts, but never 0."""
        return np.asarray(np.maximum(np.abs(self.rest), np.where(self.trace > 0, self.trace, 1.0)))

    @property
    def moving(self) -> Bools:
        """[time, state]: whether it is still away from where it ends."""
        return np.asarray(np.abs(self.amounts - self.rest) > _SETTLED * np.abs(self.rest) + self.trace)

    @property
    def settled(self) -> bool:
        return not self.moving[-2].any()

    @property
    def settling_time(self) -> float:
        return float(TIMES[1 + max(np.flatnonzero(self.moving.any(axis=1)), default=0)])


@dataclass(frozen=True)
class Kinetics:
    """The model in `text`, of which `states` are followed. The first `changing` have laws.

    One that is `timed` need not settle.
    """

    path: Path
    text: str
    states: tuple[str, ...]
    changing: int
    timed: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_runner"}

    @cached_property
    def _runner(self) -> Any:
        roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)
        try:
            runner = roadrunner.RoadRunner(self.text)
        except RuntimeError as error:
            # Its messages end with the C++ function that raised them.
            why = " ".join(str(error).split("; In ")[0].split(", at ")[0].split()).rstrip(".")
            raise InputError(
                f"{self.path}: libroadrunner cannot run it ({why}). Use another model."
            ) from None
        runner.timeCourseSelections = list(self.states)
        return runner

    def stoichiometry(self) -> pd.DataFrame:
        """[state, reaction]."""
        table = pd.DataFrame(dtype=float)
        if self._runner.model.getNumReactions():
            net = self._runner.getFullStoichiometryMatrix()
            floating = self._runner.model.getFloatingSpeciesIds()
            table = pd.DataFrame(np.array(net), net.rownames, net.colnames).loc[floating]
        return table.reindex(self.states, fill_value=0.0)

    def run(self, times: Sequence[float], factors: Mapping[str, float]) -> Floats:
        """[time, state] from time 0, when each species or parameter in `factors` is multiplied by its own."""
        runner = self._runner
        runner.resetAll()
        model = runner.model
        for name, factor in factors.items():
            model[name] *= factor
        try:
            amounts = np.array(runner.simulate(times=list(times)))
        except RuntimeError as error:
            endless = "CV_TOO_MUCH_WORK" in str(error)
            raise self._unsettled(_ENDLESS if endless else "the solver fails on its equations") from error
        if not np.isfinite(amounts).all():
            raise self._unsettled("its equations give values that are not finite")
        return amounts

    def follow(self, factors: Mapping[str, float]) -> Course:
        """As far as the solver gets: long after all has run out, its rounding can stop it."""
        count = len(TIMES)
        while True:
            try:
                return Course(self.run(TIMES[:count], factors))
            except UnsettledError as error:
                count -= 1
                if _ENDLESS in str(error) or TIMES[count] <= _SHORTEST_WAIT:
                    raise

    def schedule(self, selection: str) -> Floats:
        """The values of a function of time alone, on a grid fine enough to catch a pulse."""
        model, values = self._runner.model, []
        for time in (0.0, *np.geomspace(TIMES[1], TIMES[-1], _SCHEDULE_POINTS)):
            model.setTime(time)
            values.append(model[selection])
        return np.asarray(np.nan_to_num(values))

    def check_settled(self, course: Course) -> Course:
        if not course.settled:
            moving = listing(list(compress(self.states, course.moving[-2])))
            raise self._unsettled(
                f"there is still change in {moving} at time {TIMES[len(course.amounts) - 1]:g}"
            )
        return course

    def jacobian(self, sizes: Floats) -> Floats:
        """[rate, state] where the last run ended, for changes of each state in units of its `sizes`."""
        return self.slopes(dict(zip(self.states, sizes, strict=True)))

    def slopes(self, sizes: Mapping[str, float]) -> Floats:
        """As `jacobian`, with a column for each species or parameter in `sizes`."""
        model, rates = self._runner.model, self._runner.getRatesOfChangeNamedArray
        labels = rates().colnames
        rows = [labels.index(f"{name}'") for name in self.states[: self.changing]]
        jacobian = np.zeros((len(self.states), len(sizes)))
        for column, (name, size) in enumerate(sizes.items()):
            amount, step = model[name], _STEP * size
            ends = [amount - step * (amount > step), amount + step]
            sides = []
            for end in ends:
                model[name] = end
                sides.append(np.array(rates())[0, rows])
            model[name] = amount
            jacobian[: self.changing, column] = np.diff(sides, axis=0) * size / np.diff(ends)
        if not np.isfinite(jacobian).all():
            raise self._unsettled("its rates have no finite slope where it ends")
        return jacobian

    def _unsettled(self, why: str) -> UnsettledError:
        if self.timed:
            return UnsettledError(
                f"{self.path}: the model cannot be followed to the last time: {why}. Give earlier times, in "
                "the model's own unit."
            )
        return UnsettledError(
            f"{self.path}: the model does not settle: {why}. Give the times at which to read it, as "
            "`times=[0,5,20]` in a study or `assay.times` in a panel; or give a parameter a value at which "
            "it settles, under `fixed`."
        )
