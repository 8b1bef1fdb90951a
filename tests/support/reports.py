"""Reports of networks written by hand, which take no learning."""

from dataclasses import replace

import numpy as np

from planner import Campaign
from planner.records.advice import Advice, OpenQuestion, Purchase
from planner.records.measurements import Measurements, Well
from planner.records.panel import Panel


def shelf_panel(network, targets, **sections):
    reagents = {f"anti-{name}": {"target": name, "effect": "activity"} for name in targets}
    return Panel(variables=network.variables, reagents=reagents, **sections)


def noisy_wells(panel, replicates=3):
    """Bulk wells in which each reagent lowers the variable that follows its target in the panel, by 20."""
    rng, wells = np.random.default_rng(0), []
    for name in ("control", *panel.reagents):
        for replicate in range(replicates):
            values = rng.normal(size=(1, len(panel.variables)))
            for target in panel.targets(panel.condition(name), "activity"):
                values[0, (panel.variables.index(target) + 1) % len(panel.variables)] -= 20
            wells.append(Well(f"{name} {replicate}", panel.condition(name), values))
    return Measurements(panel.variables, tuple(wells))


def advised_campaign(network, targets, questions=15):
    """`network` as if learned from `noisy_wells`, with a batch pending, open questions and a purchase."""
    assay = {"cells_per_well": 1, "max_reagents_per_well": 4}
    panel = shelf_panel(network, targets, assay=assay, budget={"wells": 48, "batches": 1}, transform="none")
    campaign, wells = Campaign(panel, "random"), noisy_wells(panel)
    campaign.ask()
    first, *others = network.variables
    asked = (
        OpenQuestion(first, name, f"whether {first} acts on {name}", experiment=f"Compare <i> with {name}.")
        for name in others[:questions]
    )
    advice = Advice({}, (targets[0],), (f"anti-{targets[0]}",), (), tuple(asked))
    advice = replace(advice, purchases=(Purchase("antibody", first, 1.0, "Get an antibody <b>against it."),))
    campaign.network, campaign.measurements, campaign.advice = lambda: network, lambda: wells, lambda: advice
    return campaign
