"""Methods, ready for a paper: what was planned, measured and set aside, and what was fitted to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from planner import __version__
from planner.campaign.campaign import Campaign
from planner.models.continuous.notes import transform_in
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.times import STEADY, is_time_course, times_text
from planner.records.wording import count, listing
from planner.search.verdicts import FALSE_SHARE, LEAST_CONFIDENCE, MOST_CONFIDENCE_IF_ABSENT

_MOST_NAMES = 12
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
_SCALES = {
    "log": "Readings were log-transformed.",
    "asinh": "Readings were transformed with the inverse hyperbolic sine.",
    "none": "Readings were not transformed.",
}
_SETTINGS = _SCALES | {
    "auto": "A variable was transformed with the logarithm, or with the inverse hyperbolic sine if it "
    "reached zero, where that made its scatter within conditions clearly more Gaussian.",
    "log": "Readings were log-transformed; a variable that reached zero took the inverse hyperbolic sine.",
}
_EQUATIONS = (
    "Each node was modelled{when} as a smooth function of a weighted sum of its parents, plus "
    "noise. The weights, the strength of each reagent, offsets between batches and the noise were estimated "
    "together, and networks were compared by their marginal likelihood in Laplace's approximation."
)
_DELAYS = (
    "After the stimulus at time 0, each node followed its equation with a fitted delay, starting from the "
    "steady state before it."
)
_GATES = "The states were read as gates on continuous readings."
_TABLES = (
    "Each variable was modelled by a table of the probabilities of its states given its parents' states, and "
    "networks were compared by their marginal likelihood under a Dirichlet prior."
)


def planning_methods(campaign: Campaign) -> str:
    budget, assay = campaign.panel.budget, campaign.panel.assay
    assert budget and assay, "a campaign's panel has both"
    arrived = sum(len(batch) - len(campaign.missing(batch)) for batch in campaign.batches)
    sentences = []
    if arrived:
        wells, most = (
            count(budget.wells, "well"),
            f"{count(assay.max_reagents_per_well, 'reagent')} in a well",
        )
        if campaign.panel.is_screen:
            wells += f" of {count(assay.cells_per_well, 'cell')}" if assay.cells_per_well else ""
            most = f"{count(assay.max_reagents_per_well, 'guide')} in a cell"
        sentences.append(
            f"Experiments were planned with planner {__version__} (seed {campaign.seed}) under the strategy "
            f"{_described(campaign.strategy_name, _STRATEGIES)}. The budget was "
            f"{wells} in at most {count(budget.batches, 'batch')}, with up to {most}."
        )
        sentences.append(f"Results came in for {arrived:,} of the planned wells.")
        if others := len(campaign.unplanned()):
            sentences.append(f"The data also held {count(others, 'well')} from outside the plan.")
    if failed := sum(len(campaign.missing(own)) for own in campaign.batches if own != campaign.pending):
        sentences.append(f"{count(failed, 'planned well')} gave no result.")
    rulings = {entry.sample: entry.action for entry in campaign.record() if entry.action != "correct"}
    by_hand = {
        "excluded": sum(action == "exclude" for action in rulings.values()),
        "restored": sum(action == "restore" for action in rulings.values()),
        "relabelled": len({entry.sample for entry in campaign.record() if entry.action == "correct"}),
    }
    if changes := [f"{verb} {count(number, 'well')}" for verb, number in by_hand.items() if number]:
        sentences.append(f"The experimenter {listing(changes)}.")
    return " ".join(sentences)


def learning_methods(
    network: Network, measurements: Measurements, panel: Panel, findings: Sequence[Finding]
) -> list[str]:
    """A paragraph each on the data, the fit and the verdicts."""
    if not measurements.wells:
        return []
    fit = _fit(network, panel, is_time_course(measurements.times))
    parts = _data(network, measurements, panel, findings), fit, _verdicts(network, panel)
    return [" ".join(sentences) for sentences in parts]


def _data(
    network: Network, measurements: Measurements, panel: Panel, findings: Sequence[Finding]
) -> Iterator[str]:
    yield set_aside_sentence(findings)
    used = sorted(frozenset[str]().union(*measurements.conditions))
    cells = round(measurements.row_weights().sum())
    wells = count(len(measurements), "well") + f" ({cells:,} cells)" * (cells > len(measurements))
    conditions = count(len(measurements.conditions), "condition") + f" of {_named(used, 'reagent')}" * bool(
        used
    )
    variables = count(len(network.variables), f"{panel.readout} variable")
    yield f"The analysis covers {variables} in {wells}, under {conditions}."
    if measurements.times != [STEADY]:
        yield f"Each well was read once; counted from the stimulus, at {times_text(measurements.times)}."
    if blocks := sorted({well.block for well in measurements.wells} - {""}):
        yield f"The wells were grouped by donor or cell line, into {_named(blocks, 'group')}."
    if network.unmeasured:
        yield f"The network also held {_named(network.unmeasured, 'node')}, which had no readings."
    if measurements.states is None:
        used_scale = transform_in(network.notes)
        mixed = f"Readings were transformed as follows: {used_scale}."
        yield _SCALES.get(used_scale, mixed) if used_scale else _SETTINGS[panel.transform]
    for note in network.notes:
        if note.startswith("Left out") and "stray" in note:
            yield note.replace("Left out", "The fit left out", 1)


def set_aside_sentence(findings: Sequence[Finding], noun: str = "variable") -> str:
    lost: dict[tuple[str, tuple[str, ...]], set[str]] = defaultdict(set)
    for finding in findings:
        if finding.set_aside:
            lost[finding.check, finding.variables].update(finding.samples)
    parts = [
        f"the readings of {_named(variables, noun)} in " * bool(variables)
        + f"{count(len(samples), 'well')} ({check.replace('-', ' ')})"
        for (check, variables), samples in lost.items()
    ]
    return f"Automatic quality checks set aside {listing(parts, len(parts)) or f'no well or {noun}'}."


def _fit(network: Network, panel: Panel, timed: bool) -> Iterator[str]:
    equations = _EQUATIONS.format(when="" if timed else " at steady state") + f" {_DELAYS}" * timed
    method = _described(network.method, _METHODS)
    yield f"The network was learned with planner {__version__} by the method {method}."
    if network.method == "single-perturbation" and panel.discretise and panel.readout != "discrete":
        yield f"Readings were first cut into {panel.discretise} levels."
    if network.method == "joint" and panel.readout != "discrete":
        yield equations
    elif network.method == "joint":
        is_gated = any("gates on continuous readings" in note for note in network.notes)
        yield f"{_GATES} {equations}" if is_gated else _TABLES
    elif timed:
        yield "Wells were compared within each time, and delays were not used."
    if network.compared_blocks:
        yield "The donors or cell lines shared one network, and differed where the data called for it."
    if network.dose_curves:
        yield "The doses of a compound lay on one Hill curve."
    yield from (note for note in network.notes if "reached its limit" in note)
    yield prior_sentence(panel)


def prior_sentence(panel: Panel) -> str:
    prior = panel.prior
    known = {"required": prior.required, "forbidden": prior.forbidden, "suspected": panel.suspected_edges}
    given = [count(len(arcs), f"{kind} edge") for kind, arcs in known.items() if arcs]
    if aims := len(prior.network) - len(panel.suspected_edges):
        given.append(count(aims, "suspected target"))
    return f"Prior knowledge was {listing(given)}." if given else "No edge was given in advance."


def _verdicts(network: Network, panel: Panel) -> Iterator[str]:
    floor = (
        f"a change of state in {100 * panel.effect_floor:g}% of cells"
        if panel.readout == "discrete"
        else f"{panel.effect_floor:g} control standard deviations of the target for one of the source"
    )
    yield f"The smallest effect of interest was {floor}."
    if network.method != "joint":
        yield "An edge's confidence is the method's score of its support, from 0 to 1, and not a probability."
        return
    yield (
        "An edge's confidence is its approximate posterior probability among the best network found by a "
        "local search and the rival networks that fitted almost as well, lowered where the fit was not "
        "trusted. Edges were called present in order of confidence, down to "
        f"{LEAST_CONFIDENCE:g} at the lowest, while the share of false calls expected under the model stayed "
        f"near {FALSE_SHARE:.1%}. An edge was called absent only if its confidence was under "
        f"{MOST_CONFIDENCE_IF_ABSENT:g} and its 90% interval lay within the smallest effect of interest. All "
        "others were left undecided."
    )


def _named(names: Sequence[str], noun: str) -> str:
    """All of them, or only how many: a paper cannot say "and 38 more"."""
    return listing(names, _MOST_NAMES) if len(names) <= _MOST_NAMES else count(len(names), noun)


def _described(name: str, descriptions: dict[str, str]) -> str:
    return f"“{name}”, which {descriptions[name]}" if name in descriptions else f"“{name}”"
