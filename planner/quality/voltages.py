"""A detector at another voltage reads on another scale, which would pass for a response to the reagents."""

from collections.abc import Iterator

import numpy as np

from planner.records.finding import Finding
from planner.records.measurements import Measurements, Well
from planner.records.wording import listing

_SAME_VOLTAGE = 0.005


def changed_voltages(measurements: Measurements) -> Iterator[Finding]:
    """Within a batch, block and plate, the readings taken at the commonest voltage are kept."""
    groups: dict[tuple[str, ...], list[Well]] = {}
    for well in measurements.wells:
        if well.provenance.voltages:
            groups.setdefault((*well.run, well.plate), []).append(well)
    for wells in groups.values():
        changed: dict[tuple[str, ...], list[str]] = {}
        stated = [dict(well.provenance.voltages) for well in wells]
        for variable in measurements.variables:
            volts = np.array([own.get(variable, np.nan) for own in stated])
            levels, uses = np.unique(volts[np.isfinite(volts)], return_counts=True)
            if len(levels) > 1:
                odd = np.abs(volts / levels[uses.argmax()] - 1) > _SAME_VOLTAGE
                samples = tuple(sorted(wells[at].sample for at in np.flatnonzero(odd)))
                changed.setdefault(samples, []).append(variable)
        for samples, variables in changed.items():
            if samples:
                yield Finding(
                    "changed-voltage",
                    f"{listing(variables)} in {listing(samples)}: read at another detector voltage than the "
                    "other wells. If they were run apart, with controls, give them their own `batch`.",
                    samples,
                    tuple(variables),
                    set_aside=True,
                )
