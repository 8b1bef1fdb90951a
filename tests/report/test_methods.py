from dataclasses import replace

import numpy as np

from planner import Campaign
from planner.learners.joint import gated
from planner.learners.joint.learn import learn_joint
from planner.records.finding import Finding
from planner.records.network import Network
from planner.report.methods import learning_methods, planning_methods
from tests.support.campaigns import SixWells, results_of, small_panel
from tests.support.drawn_networks import ring
from tests.support.reports import noisy_wells, shelf_panel


def methods(network, findings=(), **sections):
    panel = shelf_panel(network, network.variables, **sections)
    return " ".join(learning_methods(network, noisy_wells(panel), panel, findings))


def test_the_scale_is_the_one_that_was_fitted_not_the_setting():
    panel = shelf_panel(ring("abc"), "a")
    wells = noisy_wells(panel, replicates=12)
    wells = wells.with_wells(replace(well, values=np.exp(well.values)) for well in wells.wells)
    text = " ".join(learning_methods(learn_joint(wells, panel), wells, panel, []))
    assert "Readings were log-transformed." in text and "auto" not in text
    assert "weighted sum of its parents" in text and "posterior probability" in text


def test_what_was_set_aside_is_counted_and_what_was_kept_is_not():
    findings = [
        Finding("failed-well", "", ("w1",), set_aside=True),
        Finding("failed-well", "", ("w2",), set_aside=True),
        Finding("copied-column", "", ("w3",), ("a", "b"), set_aside=True),
        Finding("no-effect", "", ("w4",)),
    ]
    assert methods(ring("abc"), findings).startswith(
        "Automatic quality checks set aside 2 wells (failed well) and the readings of a and b in 1 well "
        "(copied column)."
    )


def test_what_the_fit_left_out_or_left_unfinished_is_told():
    notes = "Left out 27 stray cells, far from all others.", "The search reached its limit of work."
    text = methods(replace(ring("abc"), notes=notes))
    assert "The fit left out 27 stray cells" in text and notes[1] in text


def test_many_reagents_are_counted_and_few_are_named():
    assert "of anti-a, anti-b and anti-c." in methods(ring("abc"))
    assert "under 51 conditions of 50 reagents." in methods(ring([f"v{k}" for k in range(50)]))


def test_each_model_and_method_is_described_as_itself():
    assert "Dirichlet" in methods(ring("abc"), readout="discrete")
    gates = methods(replace(ring("abc"), notes=(gated._NOTE,)), readout="discrete")
    assert "gates" in gates and "Dirichlet" not in gates
    other = methods(Network.from_edges("abc", [], "itani"))
    assert "not a probability" in other and "posterior" not in other


def test_a_campaign_counts_its_lost_and_excluded_wells():
    campaign = Campaign(small_panel(), SixWells())
    batch = campaign.ask()
    assert planning_methods(campaign) == ""
    lost, excluded = (well.sample for well in batch.wells[:2])
    campaign.tell(results_of(batch).query(f"sample != {lost!r}"), close=True)
    campaign.exclude(excluded, "A bubble.")
    assert planning_methods(campaign).endswith(
        "for 5 of the planned wells. 1 planned well gave no result. The experimenter excluded 1 well."
    )
