"""The expected readings of named conditions, and where they rest on assumptions in place of wells."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product

import pandas as pd

from planner.errors import InputError
from planner.progress import track
from planner.records.condition import Condition, condition_name
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.wording import listing


def expected_readings(
    network: Network, conditions: Sequence[Condition], block: str | None, times: Sequence[float] = ()
) -> pd.DataFrame:
    """A row for each condition, time, block and variable, or each state of a discrete one."""
    tables, asked = [], list[float | None](times) or [None]
    for condition, time in track(list(product(conditions, asked)), "Predicting conditions"):
        tables.append(network.by_block(partial(network.predict, condition, time=time), block))
        tables[-1].insert(0, "reagents", condition_name(condition))
    return pd.concat(tables, ignore_index=True)


def asked_conditions(texts: Iterable[str], panel: Panel) -> list[Condition]:
    """Each once. Only the continuous model has dose curves."""
    conditions = [panel.condition(text, any_dose=panel.readout == "continuous") for text in texts]
    for condition in conditions:
        if len({_dosed(name, panel)[0] for name in condition}) < len(condition):
            raise InputError(f"{condition_name(condition)} has two doses of one compound. Give one.")
    return list(dict.fromkeys(conditions))


def cautions(
    conditions: Iterable[Condition], measurements: Measurements, panel: Panel, blocks: Iterable[str] = ()
) -> Iterator[str]:
    """The compounds that no well has held, or none in one of `blocks`, and the doses outside those tried."""
    tried: dict[str, list[float]] = {}
    for name in frozenset().union(*measurements.conditions):
        compound, dose = _dosed(name, panel)
        tried.setdefault(compound, []).append(dose)
    asked = {name: _dosed(name, panel) for name in sorted(frozenset().union(*conditions))}
    compounds = {compound for compound, _ in asked.values()}
    if untested := sorted(compounds - tried.keys()):
        yield f"No usable well has held {listing(untested)}, so the effect is assumed, not learned."
    for block in blocks:
        wells = (well for well in measurements.wells if well.block == block)
        held = {_dosed(name, panel)[0] for well in wells for name in well.condition}
        if borrowed := sorted(compounds.intersection(tried) - held):
            yield f"No well of {block} has held {listing(borrowed)}, so the effect is that of other blocks."
    if outside := [
        name
        for name, (compound, dose) in asked.items()
        if compound in tried and not min(tried[compound]) <= dose <= max(tried[compound])
    ]:
        yield f"Outside the doses that were tried, the curve is an assumption: {listing(outside)}."


def _dosed(name: str, panel: Panel) -> tuple[str, float]:
    if reagent := panel.reagents.get(name):
        return reagent.compound or name, reagent.dose or 0.0
    compound, _, dose = name.rpartition("@")
    return compound, float(dose)
