import shutil

import numpy as np
import pandas as pd
import pytest

import planner
from planner import Campaign, InputError, PlannerError
from planner.campaign import campaign as module
from planner.campaign import journal
from planner.design.strategy import Proposal, Stop
from planner.records.batch import Request
from planner.records.network import Edge, Network
from tests.support.campaigns import SixWells, results_of, small_panel


class Counting:
    """A learner that finds one more edge with each six wells."""

    def __init__(self):
        self.calls = 0

    def __call__(self, measurements, panel):
        self.calls, self.measurements = self.calls + 1, measurements
        pairs = [("A", "B"), ("B", "C"), ("A", "C")][: len(measurements) // 6]
        edges = [Edge(a, b, "directed", "present", np.float64(0.9), 1) for a, b in pairs]
        return Network(
            panel.variables, Network.from_edges(panel.variables, edges, "").edges, "count", model=self
        )

    def predict(self, condition, block, time=None):
        return f"prediction for {condition}"


@pytest.fixture
def learner(monkeypatch):
    counting = Counting()
    monkeypatch.setattr(module, "learner_named", lambda method: counting)
    return counting


@pytest.fixture(params=["memory", "folder"])
def campaign(request, tmp_path, learner):
    if request.param == "memory":
        return Campaign(small_panel(), SixWells())
    return Campaign.create(tmp_path / "c", small_panel(), SixWells())


def samples(campaign):
    return [well.sample for well in campaign.measurements().wells]


def test_a_campaign_runs_to_its_budget_without_learning_on_the_way(campaign, learner):
    assert {edge.status for edge in campaign.network().edges} == {"unknown"}
    while batch := campaign.ask():
        assert campaign.ask() == campaign.pending == batch
        campaign.tell(results_of(batch))
    assert learner.calls == 0
    assert "budget is spent" in campaign.stop_reason
    assert [(m.wells, m.present, m.unknown) for m in campaign.history()] == [
        (6, 1, 5),
        (12, 2, 4),
        (18, 3, 3),
    ]
    assert campaign.network() == campaign.situation().network
    assert learner.calls == 3
    campaign.update_panel(small_panel(budget={"wells": 24}))
    assert campaign.stop_reason is None
    assert campaign.ask().number == 4


def test_results_count_once_and_change_only_on_request(campaign):
    results = results_of(campaign.ask())
    campaign.tell(results)
    before = campaign.arrivals()
    campaign.tell(results.sample(frac=1, random_state=0))
    changed = results.assign(A=results["A"].mask(results.index == 0, 0.5))
    with pytest.raises(InputError, match=r"in already for b1_001\. Nothing was added"):
        campaign.tell(changed)
    assert campaign.arrivals() == before
    campaign.tell(changed, replace=True)
    assert campaign.measurements().wells[0].values[0, 0] == 0.5


def test_one_bad_well_keeps_the_others_out(campaign):
    results = results_of(campaign.ask())
    with pytest.raises(InputError, match=r"'b1_06' is no planned well\. Did you mean 'b1_006'"):
        campaign.tell(results.replace("b1_006", "b1_06"))
    with pytest.raises(InputError, match="was planned with"):
        campaign.tell(results.assign(reagents="iA"))
    with pytest.raises(InputError, match="no reading"):
        campaign.tell(results.assign(A=None, B=None, C=None), close=True)
    assert campaign.arrivals() == {}
    assert campaign.pending
    campaign.tell(results[:0], close=True)
    assert not campaign.pending


def test_a_batch_waits_until_closed_and_failed_wells_are_spent(campaign):
    results = results_of(first := campaign.ask())
    results.loc[results["sample"] > "b1_004", ["A", "B", "C"]] = np.nan
    campaign.tell(results)
    assert [well.sample for well in campaign.missing(campaign.ask())] == ["b1_005", "b1_006"]
    campaign.tell(results, close=True)
    assert campaign.ask().number == 2
    campaign.tell(results, close=True)
    assert campaign.pending.number == 2
    assert campaign.history()[0].wells == 6
    campaign.tell(results_of(first))
    assert len(campaign.arrivals()) == 6


def by_position(batch):
    positions = {well.sample: well.position.lower().replace("0", "") for well in batch.wells}
    return results_of(batch).replace(positions).rename(columns={"sample": "Well"})[::-1]


@pytest.mark.parametrize("path", ["late/run_b1_p1.csv", "b1_p1/late.csv"])
def test_late_results_of_a_closed_batch_must_name_their_plate(campaign, tmp_path, path):
    first = campaign.ask()
    campaign.tell(None, close=True)
    second = campaign.ask()
    with pytest.raises(InputError, match=r"could be any of b2_\d+ .* and b1_"):
        campaign.tell(by_position(first))
    assert campaign.arrivals() == {}
    (tmp_path / path).parent.mkdir()
    by_position(first).to_csv(tmp_path / path, index=False)
    campaign.tell(tmp_path / path)
    assert (campaign.missing(first), len(campaign.missing(second))) == ([], 6)


def test_an_old_table_with_one_well_changed_is_no_new_batch(campaign):
    campaign.tell(table := by_position(first := campaign.ask()))
    position = min({w.position for w in first.wells} & {w.position for w in campaign.ask().wells})
    table.loc[table["Well"] == position.lower().replace("0", ""), "A"] += 1
    with pytest.raises(InputError, match="repeat the readings of batch 1"):
        campaign.tell(table)


def test_a_new_plan_avoids_the_ids_of_wells_that_are_left_out(campaign):
    earlier = Campaign(small_panel(), SixWells()).ask()
    campaign.tell(results_of(earlier).merge(earlier.to_frame()))
    campaign.exclude("b1_001", "a bubble")
    assert len(campaign.missing(campaign.ask())) == 6


def test_amendments_leave_with_a_withdrawn_batch(campaign):
    campaign.ask()
    campaign.correct("b1_001", "iA+siB", "wrong tube")
    campaign.exclude("b1_002", "a bubble")
    campaign.withdraw()
    campaign.tell(results_of(batch := campaign.ask()))
    planned = [(well.sample, well.condition) for well in batch.wells]
    assert [(well.sample, well.condition) for well in campaign.measurements().wells] == planned


def test_wells_are_matched_by_position_and_an_old_file_is_no_new_batch(campaign):
    campaign.tell(by_position(first := campaign.ask()))
    second = campaign.ask()
    assert {w.position for w in first.wells} & {w.position for w in second.wells}
    campaign.tell(by_position(first))
    with pytest.raises(InputError, match="could be any of"):
        campaign.tell(by_position(first).assign(A=0.5), replace=True)
    assert len(campaign.missing(second)) == 6
    campaign.tell(by_position(second))
    campaign.tell(pd.concat([results_of(first), results_of(second)]))
    assert len(campaign.arrivals()) == 12


@pytest.mark.parametrize("name", ["export_{w.sample}_live", "Specimen_001_{w.position}"])
def test_one_file_for_each_well_is_matched_by_its_name(campaign, tmp_path, name):
    results = results_of(batch := campaign.ask())
    for w in batch.wells:
        rows = results[results["sample"] == w.sample].drop(columns="sample")
        rows.to_csv(tmp_path / f"{name.format(w=w)}.csv", index=False)
    campaign.tell(sorted(tmp_path.glob("*.csv"), reverse=True))
    np.testing.assert_allclose(campaign.measurements().rows(), results[["A", "B", "C"]])


def test_unplanned_wells_join_the_batch_that_they_came_with(campaign):
    batch = campaign.ask()
    extra = results_of(batch, seed=1)[:40].assign(sample="mine", reagents="iA+siB")
    old = (
        results_of(batch, seed=2)[:80].replace({"b1_001": "007", "b1_002": "008"}).assign(reagents="control")
    )
    campaign.tell(old)
    campaign.tell(old[:40].assign(A=lambda rows: rows["A"] + 0.01), replace=True)
    campaign.tell(pd.concat([results_of(batch), extra]))
    for sample in campaign.arrivals():
        campaign.restore(sample, "to see them all")
    batches = {well.sample: well.batch for well in campaign.measurements().wells}
    assert batches["mine"] == batches["b1_001"] != batches["007"] == batches["008"]


def test_exclude_restore_and_correct_are_kept_on_record(campaign):
    results = results_of(batch := campaign.ask())
    findings = campaign.tell(results[38:])
    assert [f.samples for f in findings if f.set_aside] == [("b1_001",)]
    assert any(note.startswith("Set aside") for note in campaign.network().notes)
    campaign.exclude("B1_002", "a bubble")
    assert samples(campaign) == [well.sample for well in batch.wells[2:]]
    campaign.restore([well.sample for well in batch.wells], "they look fine")
    campaign.correct("b1_003", "sib + iA", "wrong tube")
    campaign.tell(results[38:])
    assert len(samples(campaign)) == 6
    assert campaign.measurements().wells[2].condition == {"iA", "siB"}
    assert [(a.action, a.reason) for a in campaign.record()[::7]] == [
        ("exclude", "a bubble"),
        ("correct", "wrong tube"),
    ]
    for sample, reason, message in (("b9", "why", "no well 'b9'"), ("b1_001", " ", "needs a reason")):
        with pytest.raises(InputError, match=message):
            campaign.exclude(sample, reason)


def test_a_veto_takes_effect_once_the_batch_is_withdrawn(campaign):
    first = campaign.ask()
    campaign.update_panel(small_panel(design={"veto": "iA"}))
    assert campaign.ask() == first
    campaign.withdraw()
    again = campaign.ask()
    assert again.number == 1
    assert all("iA" not in well.condition for well in again.wells)
    if campaign.folder:
        assert "iA" not in (campaign.folder / "batch-1/wells.csv").read_text()
    campaign.tell(results_of(again)[:40])
    with pytest.raises(InputError, match="has results"):
        campaign.withdraw()
    for sections, message in (({"reagents": {}}, "must keep"), ({"readout": "discrete"}, "cannot change")):
        with pytest.raises(InputError, match=message):
            campaign.update_panel(small_panel(**sections))


def test_a_copy_resumes_alike_and_learns_only_to_predict(tmp_path, learner, monkeypatch):
    original = Campaign.create(tmp_path / "c", small_panel(), SixWells(), seed=3)
    original.tell(results_of(original.ask()))
    network = original.network()
    copy = Campaign.open(shutil.copytree(tmp_path / "c", tmp_path / "a copy?#"), SixWells())
    assert (copy.network(), copy.ask(), learner.calls) == (network, original.ask(), 1)
    assert (copy.network().predict("iA"), learner.calls) == ("prediction for iA", 2)
    monkeypatch.setattr(journal, "_code_digest", lambda: "upgraded")
    assert (Campaign.open(tmp_path / "c", SixWells()).network(), learner.calls) == (network, 3)


def test_files_that_the_lab_filled_in_are_not_overwritten(tmp_path, learner):
    campaign = Campaign.create(tmp_path, small_panel(), SixWells())
    campaign.ask()
    (tmp_path / "batch-1/batch.xlsx").write_text("results")
    (tmp_path / "batch-1/wells.csv").unlink()
    campaign.ask()
    assert (tmp_path / "batch-1/wells.csv").exists()
    assert (tmp_path / "batch-1/batch.xlsx").read_text() == "results"


def test_a_strategy_may_stop_but_not_overspend():
    class Fixed(SixWells):
        def __init__(self, answer):
            self.propose = lambda situation: answer

    stopped = Campaign(small_panel(), Fixed(Stop("Settled.")))
    assert (stopped.ask(), stopped.stop_reason) == (None, "Settled.")
    with pytest.raises(PlannerError, match="19 wells"):
        Campaign(small_panel(), Fixed(Proposal((Request(frozenset(), 19, ""),)))).ask()


def test_learn_names_what_it_set_aside_and_can_keep_it():
    batch = Campaign(small_panel(), SixWells()).ask()
    table = results_of(batch)[38:].merge(batch.to_frame())

    def count_wells(measurements, panel):
        return Network(panel.variables, (), str(len(measurements)))

    network = planner.learn(table, small_panel(), count_wells)
    assert network.method == "5"
    assert "b1_001" in network.notes[0]
    assert planner.learn(table, small_panel(), count_wells, restore=["b1_001"]).method == "6"


def test_a_mistyped_state_leaves_with_its_well():
    campaign = Campaign(small_panel(readout="discrete"), SixWells())
    results = results_of(campaign.ask())
    results[["A", "B", "C"]] = np.where(results[["A", "B", "C"]] > 0, "high", "low")
    campaign.tell(results.assign(A=results["A"].mask(results.index == 0, "hihg")))
    assert campaign.measurements().states[0] == ("low", "high", "hihg")
    campaign.tell(results, replace=True)
    assert campaign.measurements().states[0] == ("low", "high")
    np.testing.assert_array_equal(campaign.measurements().rows()[:, 0], results["A"] == "high")


def test_a_method_that_lacks_conditions_leaves_every_edge_unknown():
    strategy = SixWells()
    strategy.method = "itani"
    campaign = Campaign(small_panel(), strategy)
    campaign.tell(results_of(campaign.ask())[:40])
    assert {edge.status for edge in campaign.network().edges} == {"unknown"}
    assert "needs wells of these conditions" in campaign.network().notes[0]
