"""Did the experiment work? Every check in order, each on what the earlier ones left."""

from collections.abc import Iterable

import numpy as np

from planner.quality.copies import copied_readings, redundant_columns
from planner.quality.failures import failed_wells
from planner.quality.guides import idle_guides
from planner.quality.outliers import discordant_wells
from planner.quality.readings import clipped_channels, thin_wells
from planner.quality.reagents import confounded_conditions, inert_reagents, lone_times, sweeping_reagents
from planner.quality.responses import responses_from
from planner.quality.summary import rescaled, thinned, well_means
from planner.quality.times import as_acting
from planner.quality.voltages import changed_voltages
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.records.panel import Panel


def check(measurements: Measurements, panel: Panel) -> tuple[Finding, ...]:
    """All that looks wrong. `usable` then removes what the findings set aside."""
    if panel.is_screen:
        return tuple(idle_guides(measurements, panel)) if measurements.wells else ()
    findings: list[Finding] = []
    for on_readings in (
        lambda left: thin_wells(left, panel),
        changed_voltages,
        lambda left: redundant_columns(thinned(left)),
        lambda left: copied_readings(as_acting(left, panel)),
        lambda left: clipped_channels(thinned(left), panel),
    ):
        if measurements.wells:
            findings += (found := list(on_readings(measurements)))
            measurements = usable(measurements, found)
    if not measurements.wells:
        return tuple(findings)

    measurements = rescaled(measurements, panel)
    wells = well_means(measurements)
    for on_means in (failed_wells, discordant_wells):
        findings += (found := list(on_means(wells, measurements)))
        if any(finding.set_aside for finding in found):
            measurements = usable(measurements, found)
            wells = well_means(measurements)
    acting = as_acting(measurements, panel)
    wells = wells if acting is measurements else well_means(acting)
    responses = responses_from(wells, acting, panel)
    return (
        *findings,
        *inert_reagents(responses, acting, panel, bulk=wells),
        *sweeping_reagents(responses, measurements, panel),
        *confounded_conditions(measurements),
        *lone_times(measurements),
    )


def usable(measurements: Measurements, findings: Iterable[Finding]) -> Measurements:
    """`measurements` without the wells that were set aside, and with NaN for the readings that were."""
    lost: dict[str, set[str]] = {}
    for finding in findings:
        for sample in finding.samples if finding.set_aside else ():
            lost.setdefault(sample, set()).update(finding.variables or measurements.variables)
    if not lost:
        return measurements
    wells = []
    for well in measurements.wells:
        if names := lost.get(well.sample):
            well = well.without([name in names for name in measurements.variables])
            if np.isnan(well.values).all():
                continue
        wells.append(well)
    return measurements.with_wells(wells)
