"""Checks on reagents and conditions. They only report: each has an innocent explanation too."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress

import networkx as nx
import numpy as np

from planner.arrays import Bools
from planner.quality.bulk import steps_of
from planner.quality.coupling import loosens_target
from planner.quality.responses import Responses
from planner.quality.scatter import Scatter
from planner.quality.times import spans
from planner.records.condition import CONTROL, condition_name
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.records.wording import listing
from planner.stats.well_means import WellMeans

# A working reagent is expected to move something by this much: standard deviations, or a state's share.
_CLEAR_EFFECT = {"continuous": 0.9, "discrete": 0.12}
# Without replicates the bound is the luckiest of many comparisons, so the estimate must be faint as well.
_FAINT_SHARE = 0.6
_SIGN_OF_LIFE = 0.03
_FEWEST_VARIABLES = 6
# In bulk, a clear effect is this share of the median working reagent's, and may be missed this often.
_SHARE_OF_THE_OTHERS, _MISSED = 0.5, 0.002
_SIGN_OF_LIFE_IN_BULK = 0.06


def inert_reagents(
    responses: Responses, scaled: Measurements, panel: Panel, bulk: WellMeans | None = None
) -> Iterator[Finding]:
    """Reagents that moved nothing, in data that would have shown a clear effect.

    No few `bulk` wells can rule out 0.9 of their own standard deviation. Given their means, a clear effect is
    also one that is comparable to those of the other reagents.
    """
    inert = set(_below_a_clear_effect(responses, scaled, panel))
    if bulk is not None and scaled.states is None:
        inert.update(_far_below_the_others(responses, bulk, scaled, panel))
    for row, name in enumerate(responses.reagents):
        if name in inert and inert.issuperset(_higher_doses(name, panel)):
            yield _no_effect(responses, row, panel)


def _higher_doses(name: str, panel: Panel) -> list[str]:
    """A low dose is meant to do little, so it is blamed only with those above it."""
    reagent = panel.reagents[name]
    same = (
        pair for pair in panel.reagents.items() if reagent.compound and pair[1].compound == reagent.compound
    )
    return [other for other, dosed in same if (dosed.dose or 0) > (reagent.dose or 0)]


def _shows_life(responses: Responses, row: int) -> bool:
    return bool(responses.p_values[row].min() * np.isfinite(responses.bound[row]).sum() < _SIGN_OF_LIFE)


def _aimed(responses: Responses, row: int, panel: Panel) -> Bools:
    """The measured variables that the reagent must move itself."""
    reagent = panel.reagents[responses.reagents[row]]
    own = np.isin(responses.variables, reagent.targets) & np.isfinite(responses.bound[row])
    return np.asarray(own & (reagent.effect == "abundance"))


def _below_a_clear_effect(responses: Responses, scaled: Measurements, panel: Panel) -> Iterator[str]:
    clear = _CLEAR_EFFECT[panel.readout]
    runs = Counter((well.condition, well.time) for well in scaled.wells)
    replicated = CONTROL.union(*(condition for (condition, _), wells in runs.items() if wells > 1))
    for row, name in enumerate(responses.reagents):
        bound, aimed = responses.bound[row], _aimed(responses, row, panel)
        telling = aimed if aimed.any() else np.isfinite(bound)
        if not telling.any() or _shows_life(responses, row) or bound[telling].max() >= clear:
            continue
        estimate = np.fmax.reduce(np.abs(responses.size[row, telling]), initial=0.0)
        if name not in replicated and estimate > _FAINT_SHARE * clear:
            continue
        if panel.reagents[name].effect != "activity" or not loosens_target(
            scaled, panel, name, _SIGN_OF_LIFE
        ):
            yield name


def _far_below_the_others(
    responses: Responses, wells: WellMeans, scaled: Measurements, panel: Panel
) -> Iterator[str]:
    """The plate's working reagents are its positive controls."""
    if (scatter := Scatter.of(wells)) is None:
        return
    strengths, silent = [], {}
    for row, name in enumerate(responses.reagents):
        steps = {step: scatter.distance(step.gap, step.variance) for step in steps_of(name, wells, scaled)}
        if not steps:
            continue
        furthest, aimed = max(steps, key=steps.__getitem__), _aimed(responses, row, panel)
        sharpest = min(scatter.sharpest_p_value(step.gap, step.variance) for step in steps)
        if min(scatter.p_value(steps[furthest]), sharpest) * len(steps) < _SIGN_OF_LIFE_IN_BULK:
            strengths.append(max(steps[furthest] - scatter.size, 0) * furthest.variance)
        elif not (
            _shows_life(responses, row)
            or (responses.p_values[row, aimed] < _SIGN_OF_LIFE_IN_BULK).any()
            or _acts_at_some_time(name, scatter, wells, scaled)
        ):
            silent[name] = steps, aimed.any()
    if not strengths:
        return
    clear = _SHARE_OF_THE_OTHERS**2 * float(np.median(strengths))
    for name, (steps, moves_its_target) in silent.items():
        cleared = [
            step.background
            for step, distance in steps.items()
            if spans(step.times, scaled.times)
            and scatter.chance_of_less(distance, clear / step.variance) < _MISSED
        ]
        # Another reagent may hide an inhibitor's effect, so none may be in every background.
        if cleared and (moves_its_target or not frozenset.intersection(*cleared)):
            yield name


def _acts_at_some_time(name: str, scatter: Scatter, wells: WellMeans, scaled: Measurements) -> bool:
    """A passing response is lost in the average over a time course."""
    if len(times := scaled.times) < 2:
        return False
    steps = [step for time in times for step in steps_of(name, wells, scaled, time)]
    chances = [scatter.p_value(scatter.distance(step.gap, step.variance)) for step in steps]
    return min(chances) * len(steps) < _SIGN_OF_LIFE_IN_BULK


def _no_effect(responses: Responses, row: int, panel: Panel) -> Finding:
    name, bound, aimed = responses.reagents[row], responses.bound[row], _aimed(responses, row, panel)
    unit = "standard deviations" if panel.readout == "continuous" else "in the share of a state"
    if aimed.any():
        targets = listing(list(compress(responses.variables, aimed)))
        seen = f"did not move its own target, {targets}, by more than {bound[aimed].max():.2f} {unit}"
        advice = "Check its stock and dose."
    else:
        bounds = bound[np.isfinite(bound)]
        seen = "moved no variable" + (f" by more than {bounds.max():.2f} {unit}" if len(bounds) else "")
        advice = "Either nothing measured lies downstream of it, or it failed: check its stock and dose."
    return Finding("no-effect", f"{name} {seen}. {advice}", reagents=(name,))


def sweeping_reagents(responses: Responses, measurements: Measurements, panel: Panel) -> Iterator[Finding]:
    """Reagents that moved nearly every variable one way, or all where the others move few, as toxins do.

    That is what the ligand of a time course is there for.
    """
    discrete, timed = measurements.states is not None, len(measurements.times) > 1
    counts = responses.changed.sum(axis=1)
    for row, (name, changed) in enumerate(zip(responses.reagents, responses.changed, strict=True)):
        measured, rising = np.isfinite(responses.size[row]).sum(), np.sum(responses.size[row][changed] > 0)
        one_way = not discrete and max(rising, changed.sum() - rising) >= 0.9 * measured
        alone = changed.sum() == measured and np.delete(counts, row).max(initial=0) < 0.8 * measured
        if (
            measured >= _FEWEST_VARIABLES
            and (one_way or alone)
            and not (timed and panel.reagents[name].is_ligand)
        ):
            yield Finding(
                "moves-everything",
                f"{name} moved {changed.sum()} of {measured} variables. Unless its target lies upstream of "
                "them all, it is toxic or unspecific: check viability, or try a lower dose.",
                variables=tuple(compress(responses.variables, changed)),
                reagents=(name,),
            )


def lone_times(measurements: Measurements) -> Iterator[Finding]:
    """Conditions that were read only when no other was."""
    read = {
        time: {well.condition for well in measurements.wells if well.time == time}
        for time in measurements.times
    }
    compared = {condition for own in read.values() if len(own) > 1 for condition in own}
    apart = [condition for condition in measurements.conditions if condition and condition not in compared]
    if apart and len(measurements.conditions) > 1:
        yield Finding(
            "confounded-with-time",
            f"Nothing else was read at the times of {listing([*map(condition_name, apart)])}, so only "
            "fitted curves tell a shift there from a change with time. Read controls at those times too.",
            samples=tuple(well.sample for well in measurements.wells if well.condition in apart),
            reagents=tuple(sorted(CONTROL.union(*apart))),
        )


def confounded_conditions(measurements: Measurements) -> Iterator[Finding]:
    """Conditions that no chain of shared batches and blocks links to the controls."""
    links = nx.Graph((well.condition, well.run) for well in measurements.wells)
    conditions = measurements.conditions
    anchor = CONTROL if CONTROL in links else conditions[0]
    linked = nx.node_connected_component(links, anchor)
    if apart := [condition for condition in conditions if condition not in linked]:
        yield Finding(
            "confounded-with-batch",
            f"No batch or block links {listing([*map(condition_name, apart)])} to {condition_name(anchor)}, "
            "so a shift there cannot be told from a difference between days or donors. "
            "Put controls in every batch and block.",
            samples=tuple(well.sample for well in measurements.wells if well.condition not in linked),
            reagents=tuple(sorted(CONTROL.union(*apart))),
        )
