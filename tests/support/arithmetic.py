"""A model whose answers can be worked out on paper."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtri

from planner.records.measurements import Measurements, Well
from planner.records.network import Draws, Network
from planner.records.panel import Panel
from planner.records.times import STEADY


@dataclass
class Arithmetic:
    """A level is the sum of the `terms` that a condition holds, a reagent or several joined with `+`.

    A term may also name a block, or a time as `at 5`.

    Draws scale all terms by a factor that is uniform from 0.5 to 1.5. A well's noise has a spread of 0.1.
    """

    panel: Panel
    terms: dict[str, list[float]]
    measurements: Measurements = field(default_factory=lambda: Measurements(()))

    def level(self, condition, block=None, time=STEADY):
        held = {*condition, block, f"at {time:g}"}
        parts = [sizes for names, sizes in self.terms.items() if set(names.split("+")) <= held]
        return sum(map(np.array, parts), np.zeros(len(self.panel.variables)))

    def predict(self, condition, block=None, time=STEADY):
        level, reach = self.level(self.panel.condition(condition), block, time), 0.1 * ndtri(0.95)
        columns = {"expected": level, "low": level - reach, "high": level + reach}
        return pd.DataFrame({"variable": self.panel.variables} | columns)

    def draw(self, conditions, block=None, times=None):
        wells = zip(conditions, times or [STEADY] * len(conditions), strict=True)
        levels = np.linspace(0.5, 1.5, 21)[:, None, None] * [
            self.level(own, block, time) for own, time in wells
        ]
        return Draws(levels + 7, levels)

    def network(self, *blocks):
        return Network(self.panel.variables, (), "own", model=self, blocks=dict.fromkeys(blocks, ()))


def shelf_panel(reagents, most=2, **sections):
    shelf = {name: {"effect": "mechanism"} for name in reagents}
    assay = {"cells_per_well": 1, "max_reagents_per_well": most}
    keys = {"variables": ["X", "Y"], "reagents": shelf, "assay": assay, "transform": "none"}
    return Panel.from_mapping(keys | sections)


def bulk_wells(rows, block="", batch="1"):
    """From each well's reagents and readings."""
    return tuple(
        Well(
            f"{block}{batch}_{k}",
            frozenset(filter(None, held.split("+"))),
            np.array([readings], float),
            batch,
            block,
        )
        for k, (held, *readings) in enumerate(rows)
    )
