import numpy as np
import pytest

pytest.importorskip("sklearn")

from benchmarks import _lagged, time_courses
from benchmarks.dream4 import average_precision
from planner.campaign.existing import read_measurements


@pytest.mark.parametrize("name", _lagged.BASELINES)
def test_each_baseline_ranks_the_edges_of_a_lagged_chain_first(name):
    rng, chain = np.random.default_rng(0), np.eye(4, k=1)
    series = rng.normal(size=(10, 20, 4))
    for step in range(1, 20):
        series[:, step] += series[:, step - 1] @ (0.3 * np.eye(4) + 0.6 * chain)
    options = {"trees": 20} if name == "random forest" else {}
    ranking = _lagged.BASELINES[name](10 + series, np.arange(20.0), **options)
    assert average_precision(ranking, chain > 0) == 1


def test_the_public_time_courses_load_with_their_times(public_data):
    frame, panel, truth = time_courses.load_dream4(public_data / "dream4" / "insilico_size10_1")
    wells = read_measurements(frame, panel)
    assert (len(wells), len(wells.conditions), wells.times[-1], truth.sum()) == (55, 5, 500, 15)
    path, panel, textbook = time_courses.load_breast_line(public_data, "MCF7")
    assert read_measurements(path, panel).times == [0, 5, 15, 30, 60, 120, 240]
    assert set().union(*textbook) <= set(panel.variables)
