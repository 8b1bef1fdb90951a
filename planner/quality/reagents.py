"""Checks on reagents and conditions. They only report: each has an innocent explanation too."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress

import networkx as nx
import numpy as np

from planner.quality.coupling import loosens_target
from planner.quality.responses import Responses
from planner.records.condition import CONTROL, condition_name
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.records.wording import listing

# A working reagent is expected to move something by this much: standard deviations, or a state's share.
_CLEAR_EFFECT = {"continuous": 0.9, "discrete": 0.12}
# Without replicates the bound is the luckiest of many comparisons, so the estimate must be faint as well.
_FAINT_SHARE = 0.6
_SIGN_OF_LIFE = 0.03
_FEWEST_VARIABLES = 6


def inert_reagents(responses: Responses, scaled: Measurements, panel: Panel) -> Iterator[Finding]:
    """Reagents that moved nothing, in data that would have shown a clear effect."""
    clear = _CLEAR_EFFECT[panel.readout]
    runs = Counter(well.condition for well in scaled.wells)
    replicated = CONTROL.union(*(condition for condition, wells in runs.items() if wells > 1))
    for row, name in enumerate(responses.reagents):
        reagent, bound = panel.reagents[name], responses.bound[row]
        measured = np.isfinite(bound)
        if not measured.any() or responses.p_values[row].min() * measured.sum() < _SIGN_OF_LIFE:
            continue
        aimed = np.isin(responses.variables, reagent.targets) & measured & (reagent.effect == "abundance")
        telling = aimed if aimed.any() else measured
        if (most := bound[telling].max()) >= clear:
            continue
        estimate = np.fmax.reduce(np.abs(responses.size[row, telling]), initial=0.0)
        if name not in replicated and estimate > _FAINT_SHARE * clear:
            continue
        if reagent.effect == "activity" and loosens_target(scaled, panel, name, _SIGN_OF_LIFE):
            continue
        unit = "standard deviations" if panel.readout == "continuous" else "in the share of a state"
        if aimed.any():
            targets = listing(list(compress(responses.variables, aimed)))
            seen = f"did not move its own target, {targets}, by more than {most:.2f} {unit}"
            advice = "Check its stock and dose."
        else:
            seen = f"moved no variable by more than {most:.2f} {unit}"
            advice = "Either nothing measured lies downstream of it, or it failed: check its stock and dose."
        yield Finding("no-effect", f"{name} {seen}. {advice}", reagents=(name,))


def sweeping_reagents(responses: Responses, discrete: bool) -> Iterator[Finding]:
    """Reagents that moved nearly every variable one way, or all where the others move few, as toxins do."""
    counts = responses.changed.sum(axis=1)
    for row, (name, changed) in enumerate(zip(responses.reagents, responses.changed, strict=True)):
        measured, rising = np.isfinite(responses.size[row]).sum(), np.sum(responses.size[row][changed] > 0)
        one_way = not discrete and max(rising, changed.sum() - rising) >= 0.9 * measured
        alone = changed.sum() == measured and np.delete(counts, row).max(initial=0) < 0.8 * measured
        if measured >= _FEWEST_VARIABLES and (one_way or alone):
            yield Finding(
                "moves-everything",
                f"{name} moved {changed.sum()} of {measured} variables. Unless its target lies upstream of "
                "them all, it is toxic or unspecific: check viability, or try a lower dose.",
                variables=tuple(compress(responses.variables, changed)),
                reagents=(name,),
            )


def confounded_conditions(measurements: Measurements) -> Iterator[Finding]:
    """Conditions that no chain of shared batches and blocks links to the controls."""
    links = nx.Graph((well.condition, well.group) for well in measurements.wells)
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
