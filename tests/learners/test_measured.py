"""Methods that cannot model unmeasured nodes, on the chain A -> B -> C with B unread."""

import numpy as np
import pandas as pd
import pytest

import planner
from planner.learners.bayesian_network import learn_bayesian_network
from tests.support.labs import batch_of

FIELDS = {
    "variables": ["A", "C", "D"],
    "unmeasured": ["B"],
    "reagents": {"iA": {"target": "A", "effect": "activity"}, "siB": {"target": "B", "effect": "abundance"}},
    "assay": {"cells_per_well": 200, "max_reagents_per_well": 2},
    "budget": {"wells": 24, "batches": 2},
    "prior": {"required": ["A -> B"], "forbidden": ["C -> B", "D -> A"], "network": ["siB -> C"]},
}


def run(batch, readout="continuous"):
    rng, tables = np.random.default_rng(batch.number), []
    for well in batch.wells:
        a, b, c, d = rng.normal(size=(4, 200))
        b += -2 if "siB" in well.condition else -1 if "iA" in well.condition else a
        table = pd.DataFrame({"A": a, "C": b + c, "D": d})
        tables.append((table if readout == "continuous" else (table > 0) * 1).assign(sample=well.sample))
    return pd.concat(tables).merge(batch.to_frame())


@pytest.mark.parametrize("readout", ["continuous", "discrete"])
@pytest.mark.parametrize("method", ["itani", "single-perturbation", "sat", learn_bayesian_network])
def test_the_edges_of_an_unmeasured_node_stay_unknown(method, readout):
    panel = planner.Panel.from_mapping(FIELDS | {"readout": readout})
    network = planner.learn(run(batch_of(panel, ["control", "iA", "siB"], 3), readout), panel, method)
    assert (network.variables, network.unmeasured) == (("A", "C", "D"), ("B",))
    assert len(network.to_frame(all=True).query("kind == 'directed'")) == 12
    assert [e.status for e in network.edges if "B" in (e.source, e.target)] == ["unknown"] * 6
    assert [(e.source, e.target) for e in network.select()] == [("A", "C")]
    assert network.edge("D", "A").status == "absent"
    assert "edges of B stay unknown" in network.notes[-1]
    assert "The targets of siB were taken as unknown." in network.notes[-1]


def test_the_papers_strategy_probes_only_measured_targets():
    campaign = planner.Campaign(planner.Panel.from_mapping(FIELDS), "itani")
    while batch := campaign.ask():
        campaign.tell(run(batch))
    assert set().union(*campaign.measurements().conditions) == {"iA"}
    assert campaign.network().edge("A", "B").status == "unknown"
    assert campaign.advice().descendants == {"A": ("C",), "B": ()}
