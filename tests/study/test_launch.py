import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hydra.types import RunMode
from joblib.externals.loky import get_reusable_executor
from omegaconf import OmegaConf

from planner.errors import InputError
from planner.study.launch import CONF, hydra_session, run_study
from planner.study.settings import Replicate, replicates
from planner.study.store import Store
from planner.study.tables import results_table
from tests.support.campaigns import FIELDS
from tests.support.commands import run
from tests.support.sbml import cascade_file

OWN = Path(__file__).parent / "own"
TINY = ["network=cascade", "network.size=5", "oracle=unlucky", "strategy=mine", "learner=correlations"]
TINY += ["budget.wells=8", "replicates=4", "workers=1"]


def study(out, *overrides, multirun=False):
    (folder,) = run_study([*TINY, f"out='{out}'", *overrides], multirun, OWN)
    return results_table(Store(folder))


def written(out):
    return {path: path.stat().st_mtime_ns for path in (out / "replicates").glob("*.json")}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    table = study(tmp_path_factory.mktemp("reference"))
    assert list(table["error"]) == [""] * 4
    assert table["errors"].nunique() > 1
    return table


def test_submitit_gives_the_same_results(reference, tmp_path):
    table = study(tmp_path, "hydra/launcher=submitit_local", multirun=True)
    pd.testing.assert_frame_equal(table, reference)
    assert list(tmp_path.glob("hydra/*/.submitit/*/*_result.pkl"))


def test_dask_gives_the_same_results(reference, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        table = study(tmp_path, f"scheduler='{cluster.scheduler_address}'", "workers=-1")
        assert cluster.scheduler.n_tasks >= 4
    pd.testing.assert_frame_equal(table, reference)


def test_a_killed_study_resumes_without_repeating_work(reference, tmp_path, monkeypatch):
    command = [sys.executable, "-c", "from planner.cli.app import main; main()", "study", "-cd", OWN]
    with monkeypatch.context() as patch:
        patch.setenv("MISHAP_2", "kill")
        assert subprocess.run([*command, *TINY, f"out='{tmp_path}'"]).returncode == -signal.SIGKILL
    before = written(tmp_path)
    assert len(before) == 2
    pd.testing.assert_frame_equal(study(tmp_path), reference)
    assert before.items() < written(tmp_path).items()


def test_two_workers_give_the_same_results_although_one_crashes(reference, tmp_path, monkeypatch):
    get_reusable_executor().shutdown()
    monkeypatch.setenv("MISHAP_3", "kill")
    table = study(tmp_path, "workers=2")
    pd.testing.assert_frame_equal(table[:3], reference[:3])
    assert "TerminatedWorkerError" in table["error"][3]


def test_a_failure_is_recorded_spoils_no_other_and_is_tried_again(reference, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MISHAP_1", "the freezer thawed")
        table = study(tmp_path)
    assert table["error"][1] == "RuntimeError: the freezer thawed"
    pd.testing.assert_frame_equal(table.drop(1), reference.drop(1))
    pd.testing.assert_frame_equal(study(tmp_path), reference)


def test_a_sweep_keeps_unlike_settings_apart(reference, tmp_path):
    study(tmp_path, "replicates=1")
    table = study(tmp_path, "replicates=1", "learner.threshold=0.4,0.9", "seed=0,1", multirun=True)
    arms = [f"mine, read by correlations, learner.threshold={value}" for value in (0.4, 0.9)]
    assert list(zip(table["arm"], table["seed"], strict=True)) == [(a, s) for a in arms for s in (0, 1)]
    assert list(table["errors"][:2]) == list(reference["errors"][:2])


def test_the_manuals_own_panel_simulator_and_strategy_run_together(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (CONF.parent / "docs" / "studies.md").read_text("utf-8")
    for name, text in re.findall(r"^```\w+\n# (\S+)\n(.*?)^```", page, re.S | re.M):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    run(*re.search(r"^planner (study --config-dir mine .*)", page, re.M)[1].split(), "workers=1")
    table = pd.read_csv("outputs/study/results.csv")
    # Six wells of siRaf at 1; or four of it, and four of siMek at 3.
    assert (
        table[["arm", "wells", "cost"]].values.tolist()
        == [["cheapest", 12, 6]] * 2 + [["singles", 12, 16]] * 2
    )
    assert table["correct"].sum() > table["false_claims"].sum()


def test_a_panel_file_sets_the_budget_unless_overridden_and_an_edit_is_new_work(tmp_path):
    path = tmp_path / "panel.yaml"
    own = ["network=cascade", "oracle=linear", "strategy=mine", "learner=correlations", f"panel='{path}'"]
    own += ["replicates=1", "workers=1", f"out='{tmp_path}'"]
    for cells, more in [(40, []), (40, ["budget.wells=6"]), (7, [])]:
        path.write_text(json.dumps(FIELDS | {"assay": {"cells_per_well": cells}}))
        run_study([*own, *more], config_dir=OWN)
    table = results_table(Store(tmp_path))
    assert sorted(zip(table["wells"], table["oracle.cells_per_well"], strict=True)) == [
        (6, 40),
        (18, 7),
        (18, 40),
    ]
    for override, message in [
        ("network=figure4", "'A' is not in the true network"),
        ("oracle=discrete", "no continuous readout"),
        ("shelf.ligands=1", "its own nodes, reagents"),
        ("panel=3", "must be a panel file"),
    ]:
        with pytest.raises(InputError, match=message):
            run_study([*own, override], config_dir=OWN)


def test_an_edited_graph_file_is_new_work(tmp_path):
    for edges in ("a,b\nb,c\n", "a,b\nb,c\nc,a\n"):
        (tmp_path / "net.csv").write_text(f"source,target\n{edges}")
        settings = [*TINY[2:], "network=file", f"network.path='{tmp_path / 'net.csv'}'", "replicates=1"]
        run_study([*settings, f"out='{tmp_path}'"], config_dir=OWN)
    table = results_table(Store(tmp_path))
    assert sorted(table["true_edges"]) == [2, 3]
    assert table["family"].nunique() == 2


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("network=casade", "cascade"),
        ("budget.well=3", "budget.well"),
        ("strategy._target_=own_parts.Missing", "own_parts.Missing"),
        ("oracle._target_=own_parts.absent", "own_parts.absent"),
        ("replicates=0", "at least 1"),
        ("seed=1,2", "multirun"),
    ],
)
def test_bad_settings_stop_the_study_at_once(override, message, tmp_path):
    with pytest.raises(InputError, match=message):
        study(tmp_path, override)
    assert not written(tmp_path)


@pytest.mark.parametrize("option", sorted(f"{p.parent.name}={p.stem}" for p in CONF.glob("*/*.yaml")))
def test_every_config_builds_a_world_and_a_strategy(option, tmp_path):
    overrides = [option]
    if option == "network=file":
        (tmp_path / "net.sif").write_text("a\t1\tb\n")
        overrides.append(f"network.path='{tmp_path / 'net.sif'}'")
    if option.endswith("=sbml"):
        overrides = ["network=sbml", "oracle=sbml", f"network.path='{cascade_file(tmp_path)}'"]
    with hydra_session() as hydra:
        config = hydra.config_loader.load_configuration("config", overrides, run_mode=RunMode.RUN)
        # An experiment's sweep is tried at its far corner.
        if swept := config.hydra.sweeper.params:
            overrides += [f"{key}={str(values).split(',')[-1]}" for key, values in swept.items()]
            config = hydra.config_loader.load_configuration("config", overrides, run_mode=RunMode.RUN)
    names = dict(config.hydra.runtime.choices)
    job = OmegaConf.masked_copy(config, [key for key in config if key != "hydra"])
    first = replicates(OmegaConf.to_container(job, resolve=True), names, ())[0]
    assert first.world().panel.reagents
    assert callable(first.strategy().propose)
    assert callable(first.learner()) == (names["learner"] != "own")


def test_a_study_with_times_reads_its_wells_at_them_or_stops_at_once(tmp_path):
    timed = ["oracle=bulk", "strategy=random", "times=[0,5,20]", "replicates=1", "oracle.desensitisation=0.5"]
    table = study(tmp_path / "bulk", *timed)
    assert list(table["error"]) == [""]
    (record,) = Store(tmp_path / "bulk")
    world = Replicate(record["settings"]).world()
    assert world.panel.times == (0, 5, 20) and world.lab.system.pathway.desensitisation == 0.5
    with pytest.raises(InputError, match="only a steady state"):
        study(tmp_path / "linear", "oracle=linear", "times=[0,5]")
