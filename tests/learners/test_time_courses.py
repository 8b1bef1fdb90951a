import pytest

from planner.learners.methods import learner_named
from tests.support.time_courses import PANEL, TIMES, course

SINGLES = ("control", "EGF", "iA", "iB", "iC", "iD", "EGF+iA", "EGF+iD")


@pytest.mark.parametrize("method", ["itani", "single-perturbation", "sat"])
@pytest.mark.parametrize(("cells", "replicates"), [(1, 1), (1, 6), (50, 1)])
def test_time_is_not_taken_for_a_link_between_two_branches(method, cells, replicates):
    data = course([(name, time) for name in SINGLES for time in TIMES] * replicates, cells=cells)
    network = learner_named(method)(data, PANEL)
    present = [{edge.source, edge.target} for edge in network.edges if edge.status == "present"]
    assert [pair for pair in present if pair & set("ABC") and pair & set("DEF")] == []
    assert any("within each time" in note for note in network.notes)
