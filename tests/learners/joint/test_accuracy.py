"""The accuracy gate: small seeded labs whose kinetics and instruments are not the model's own."""

import pytest

from benchmarks.accuracy import LABS, figures

SMALLER = {"size": 8, "reagent_share": 0.8}


@pytest.mark.parametrize(
    ("lab", "most_errors"),
    [("flow", 1.0), ("mass", 1.0), ("flow, no edges", 0.0), ("bulk", 2.0), ("bulk, 3 unmeasured", 5.0)],
)
def test_instrument_labs_are_read_with_few_errors(lab, most_errors):
    options = LABS[lab] | SMALLER | ({"size": 10, "unmeasured": 2} if "unmeasured" in lab else {})
    found = figures(options, range(100, 104))
    assert found["errors"] <= most_errors
    assert found["false_share"] <= (0.25 if "unmeasured" in lab else 0.08)
    assert found["denied"] <= 0.05
    # No edge of an unmeasured node is ever ruled out, so nor is any path that might run through one.
    assert found["ruled_out"] > 0.5 or "unmeasured" in lab


def test_ten_times_the_bulk_wells_do_not_bring_false_edges():
    found = figures(LABS["bulk"] | SMALLER | {"wells": 1500}, range(2))
    assert found["false_share"] <= 0.05 and found["errors"] < found["true_edges"] / 3
