import numpy as np
import pytest

from planner import Campaign, write_report
from planner.records.self_check import BatchAccuracy, SelfCheck, Unexplained
from tests.support.campaigns import SixWells, results_of, small_panel


def test_the_page_shows_the_self_check_only_where_there_is_a_model(tmp_path, monkeypatch):
    campaign, path = Campaign(small_panel()), tmp_path / "report.html"
    write_report(campaign, path)
    assert "How well the model predicts" not in path.read_text("utf-8")

    odd = Unexplained(("b2_001",), "iA", "<i>", "B", None, 10, 8, 12, 55)
    check = SelfCheck(
        (BatchAccuracy(6, 3, 18, 0.91, 0.45, 0.9, batch=2, points=((0.5, 1.0),)),), None, (odd,) * 51
    )
    monkeypatch.setattr(campaign, "self_check", lambda: check)
    write_report(campaign, path)
    page = path.read_text("utf-8")
    assert "<td>batch 2</td><td>6</td><td>0.91</td><td>0.45</td>" in page and "better than the model" in page
    assert page.count("iA in &lt;i&gt;") == 50 and "cannot explain 51 readings" in page
    assert ">predicted</text>" in page and ">batch 2</text>" in page


def test_the_points_of_a_test_are_the_errors_that_it_sums_up():
    campaign = Campaign(small_panel(), SixWells())
    for _ in range(2):
        campaign.tell(results_of(campaign.ask()))
    [batch] = campaign.self_check().batches
    predicted, seen = np.array(batch.points).T
    assert len(seen) == batch.readings
    assert np.sqrt(np.mean((predicted - seen) ** 2)) == pytest.approx(batch.error, abs=0.01)
