from dataclasses import asdict

import pandas as pd
import pytest
from typer.testing import CliRunner

from planner.cli.app import app
from planner.errors import InputError
from planner.simulation.scoring import Score
from planner.study.figure import errors_against_wells
from planner.study.gather import gather
from planner.study.store import Store
from planner.study.tables import ceiling_table

MEAN_ERRORS = {"adaptive": {10: 6, 40: 1}, "random": {10: 8, 40: 4}}


@pytest.fixture
def folder(tmp_path):
    for network in ("hubs", "$cascade^$"):
        for strategy, curve in MEAN_ERRORS.items():
            for wells, errors in curve.items():
                for seed in range(4):
                    names = {"network": network, "oracle": "linear", "strategy": strategy, "learner": "own"}
                    record = {"settings": {"names": names, "seed": seed, "budget": {"wells": wells}}}
                    score = Score(errors + seed - 1, 9, 10 * seed, seed == 1, 0, 0, 0, 0, 0)
                    result = asdict(score) | {"wells": wells, "cost": 1}
                    record |= {"error": "Error: no"} if seed == 3 else {"result": result}
                    Store(tmp_path).save(f"{network}{strategy}{wells}{seed}", record)
    return tmp_path


def test_gather_averages_what_succeeded_and_draws_each_family(folder):
    gathered = gather(folder)
    summary = pd.read_csv(folder / "summary.csv")
    assert list(summary["errors"]) == [6, 1, 8, 4] * 2
    assert set(zip(summary["replicates"], summary["failed"], strict=True)) == {(3, 1)}
    assert summary["high"][0] == pytest.approx(6 + 4.303 / 3**0.5, abs=1e-3)
    assert summary["false_share"][0] == pytest.approx(1 / 30)
    assert list(gathered.savings["relation"][:2]) == ["about", ">"]
    assert list(gathered.savings["times_the_wells"][:2]) == pytest.approx([2, 1])
    panels = errors_against_wells(gathered.summary).axes
    assert [[list(line.get_ydata()) for line in axes.lines] for axes in panels] == [[[6, 1], [8, 4]]] * 2
    assert (folder / "errors.png").read_bytes().startswith(b"\x89PNG")


def test_a_folder_without_sound_replicates_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no replicates"):
        gather(tmp_path)
    Store(tmp_path).save("key", {})
    (tmp_path / "replicates" / "key.json").write_text("{")
    with pytest.raises(InputError, match=r"key\.json is damaged"):
        gather(tmp_path)


def test_the_command_runs_a_study_and_gathers_it(tmp_path):
    tiny = (
        "network=cascade network.size=4 oracle=linear strategy=singles budget.wells=9 replicates=2 workers=1"
    )
    result = CliRunner().invoke(app, ["study", *tiny.split(), f"out='{tmp_path}'"], catch_exceptions=False)
    assert "cascade, linear" in result.output
    table = pd.read_csv(tmp_path / "results.csv")
    assert list(table["seed"]) == [0, 1]
    assert list(table["wells"]) == [9, 9]


def test_adaptive_is_given_as_a_share_of_the_ceilings_gain_over_the_best_fixed_design():
    curves = {"adaptive": {10: 6}, "ceiling": {10: 4}, "random": {10: 8, 40: 4}, "singles": {10: 9, 80: 6}}
    rows = [("f", arm, wells, wells, errors) for arm, own in curves.items() for wells, errors in own.items()]
    table = ceiling_table(pd.DataFrame(rows, columns=["family", "arm", "budget", "wells", "errors"]))
    assert table["best_fixed"].item() == "random"
    assert list(table.loc[0, ["fixed", "adaptive", "ceiling", "share"]]) == [8, 6, 4, 0.5]
