"""Simulated wells without a campaign."""

from planner.records.batch import Batch, PlannedWell
from planner.records.measurements import Measurements, Well


def batch_of(panel, conditions, replicates=1, number=1):
    """A batch with `replicates` wells of each condition, written as `a+b` or as a set of names."""
    held = [panel.condition(condition) for condition in conditions for _ in range(replicates)]
    wells = (PlannedWell(f"b{number}_{k:03}", "p1", "", condition, "") for k, condition in enumerate(held))
    return Batch(number, tuple(wells))


def measure(world, conditions=None, replicates=1, number=1):
    """Measurements of `conditions`; by default the control and each reagent alone."""
    panel = world.panel
    batch = batch_of(panel, conditions or ["control", *panel.reagents], replicates, number)
    table = world.lab.run(batch)
    held = {well.sample: well.condition for well in batch.wells}
    names = list(panel.variables)
    wells = tuple(
        Well(
            sample,
            held[sample],
            rows[names].to_numpy(float),
            str(number),
            weights=rows["weight"].to_numpy() if "weight" in rows else None,
        )
        for sample, rows in table.groupby("sample", sort=False)
    )
    if panel.readout == "continuous":
        return Measurements(panel.variables, wells)
    labels = tuple(map(str, range(table[names].max().max() + 1)))
    return Measurements(panel.variables, wells, (labels,) * len(names))
