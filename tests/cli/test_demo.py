from typer.testing import CliRunner

from planner import Campaign
from planner.cli.app import app


def test_the_demo_learns_figure_4_and_leaves_an_earlier_folder_alone(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    result = CliRunner().invoke(app, ["demo", "--out", str(tmp_path)], catch_exceptions=False)
    assert (tmp_path / "report.html").read_text() == "mine"
    campaign = Campaign.open(tmp_path / "demo-2")
    assert (tmp_path / "demo-2" / "report.html").stat().st_size > 10_000
    assert all(well.purpose.split()[0] in result.output for batch in campaign.batches for well in batch.wells)
    assert sorted(map(len, campaign.network().loops())) == [3, 4]
    assert "Found 16 of 16 edges" in result.output
