"""An instrument, chosen by name, in front of a pathway."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError, suggest
from planner.oracles.actions import Actions, Exposure
from planner.oracles.instruments.bulk import bulk
from planner.oracles.instruments.flow import flow
from planner.oracles.instruments.mass import mass


class Instrument(Protocol):
    @property
    def cells_per_row(self) -> int: ...

    def read(self, levels: Floats, drift: Floats, rng: np.random.Generator) -> Floats:
        """The rows of one well, from the levels in its cells; `drift` is each channel's, in logs."""


class Biology(Protocol):
    def levels(self, actions: Actions, cells: int, rng: np.random.Generator) -> Floats:
        """A row for each cell of one well and a column for each node, near 1 in a control."""


@runtime_checkable
class TimedBiology(Protocol):
    def levels_at(self, exposure: Exposure, cells: int, rng: np.random.Generator) -> Floats:
        """As `Biology.levels`, some time after the stimulus."""


INSTRUMENTS: dict[str, Callable[..., Instrument]] = {"flow": flow, "mass": mass, "bulk": bulk}


def instrument_for(cells_per_well: int, name: str | None = None) -> str:
    """`name` if it suits such wells, and by default the usual instrument for them."""
    if name is None:
        return "bulk" if cells_per_well == 1 else "flow"
    if name not in INSTRUMENTS:
        raise InputError(f"There is no instrument {name!r}. {suggest(name, INSTRUMENTS)}")
    if (name == "bulk") != (cells_per_well == 1):
        raise InputError(
            f"The {name} instrument does not suit a `cells_per_well` of {cells_per_well}. "
            "Give 1 for bulk, and more for flow or mass."
        )
    return name


@dataclass(frozen=True)
class InstrumentedPathway:
    """The instrument reads the first `measured` nodes."""

    pathway: Biology
    instrument: Instrument
    measured: int

    def sample(self, actions: Actions, cells: int, rng: np.random.Generator) -> Floats:
        return self.pathway.levels(actions, cells * self.instrument.cells_per_row, rng)[:, : self.measured]

    def sample_at(self, exposure: Exposure, cells: int, rng: np.random.Generator) -> Floats:
        if not isinstance(self.pathway, TimedBiology):
            raise InputError("This lab was built for a steady state. Give its panel `assay.times`.")
        levels = self.pathway.levels_at(exposure, cells * self.instrument.cells_per_row, rng)
        return levels[:, : self.measured]

    def read(self, values: Floats, drift: Floats, rng: np.random.Generator) -> Floats:
        return self.instrument.read(values, drift, rng)
