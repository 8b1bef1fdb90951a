"""A methods paragraph, ready for a paper: what was measured, how it was planned and how it was read."""

from planner import __version__
from planner.campaign.campaign import Campaign
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.wording import count, listing

_STRATEGIES = {
    "adaptive": "chooses each batch from the results so far",
    "itani": "probes, breaks the loops and leaves one breaker out, after Itani et al. (2010)",
    "singles": "gives the control and each reagent equal shares",
    "random": "runs controls and random combinations",
    "separating": "perturbs each target without each other one, after Hyttinen, Eberhardt and Hoyer (2013)",
}
_METHODS = {
    "joint": "fits one network with feedback loops to all conditions at once, with the well as the replicate",
    "itani": "is the algorithm of Itani et al. (2010)",
    "single-perturbation": "is the single-perturbation algorithm of Itani et al. (2010)",
    "sat": "deduces edges from tests of independence, after Hyttinen et al. (2013)",
}


def planning_methods(campaign: Campaign) -> str:
    budget, assay = campaign.panel.budget, campaign.panel.assay
    assert budget and assay, "a campaign's panel has both"
    return (
        f"Experiments were planned with planner {__version__} (seed {campaign.seed}) under the strategy "
        f"{_described(campaign.strategy_name, _STRATEGIES)}. The budget was {count(budget.wells, 'well')} "
        f"in at most {count(budget.batches, 'batch')}, with up to "
        f"{count(assay.max_reagents_per_well, 'reagent')} in a well."
    )


def learning_methods(network: Network, measurements: Measurements, panel: Panel) -> str:
    if not measurements.wells:
        return ""
    used = sorted({name for condition in measurements.conditions for name in condition})
    cells = round(measurements.row_weights().sum())
    wells = count(len(measurements), "well") + f" ({cells:,} cells)" * (cells > len(measurements))
    conditions = count(len(measurements.conditions), "condition") + f" of {listing(used, 12)}" * bool(used)
    floor = (
        f"a change of state in {100 * panel.effect_floor:g}% of cells"
        if panel.readout == "discrete"
        else f"{panel.effect_floor:g} control standard deviations of the target for one of the source"
    )
    variables = count(len(network.variables), f"{panel.readout} variable")
    method = _described(network.method, _METHODS)
    sentences = [
        f"The analysis covers {variables} in {wells}, under {conditions}.",
        f"The network was learned with planner {__version__} by the method {method}.",
        f"The smallest effect of interest was {floor}.",
    ]
    if network.unmeasured:
        sentences.append(f"The panel listed {listing(network.unmeasured, 12)} as unmeasured.")
    if panel.readout == "continuous":
        sentences.append(f"The transform setting was “{panel.transform}”.")
    prior = panel.prior
    known = {"required": prior.required, "forbidden": prior.forbidden, "suspected": panel.suspected_edges}
    given = [count(len(arcs), f"{kind} edge") for kind, arcs in known.items() if arcs]
    if aims := len(prior.network) - len(panel.suspected_edges):
        given.append(count(aims, "suspected target"))
    if given:
        sentences.append(f"Prior knowledge was {listing(given)}.")
    return " ".join(sentences)


def _described(name: str, descriptions: dict[str, str]) -> str:
    return f"“{name}”, which {descriptions[name]}" if name in descriptions else f"“{name}”"
