import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import fsolve

from planner.errors import InputError
from planner.oracles.screen.regulation import Regulation
from planner.records.batch import Batch, PlannedWell
from planner.simulation.world import build_world

PLAIN = {
    "strength": 0.8,
    "saturation": False,
    "inhibition": 0.75,
    "median_count": 300,
    "unmodelled": 0.99,
} | dict.fromkeys(
    [
        "intrinsic_sd",
        "burst_cv",
        "protein_share",
        "programme_share",
        "expression_sd",
        "library_sd",
        "dead_guides",
        "missed",
        "off_targets",
        "doublets",
        "lane_sd",
        "batch_sd",
    ],
    0,
)
GENES = ["A", "B", "C"]


def batch_of(*guides, number=1):
    wells = (PlannedWell(f"w{k}", "", "", frozenset(g.split()), "") for k, g in enumerate(guides))
    return Batch(number, tuple(wells))


def chain(cells=4000, **options):
    """A activates B, which represses C, with no fault but those asked for."""
    graph = nx.DiGraph([("A", "B", {"sign": 1}), ("B", "C", {"sign": -1})])
    return build_world(graph, "screen", cells_per_well=cells, **PLAIN | options).lab


def folds(**options):
    means = chain(**options).run(batch_of("", "A_g1")).groupby("sample")[GENES].mean()
    return (means.loc["w1"] / means.loc["w0"]).to_numpy()


def controls(**options):
    return chain(**options).run(batch_of(""))


def test_a_knock_down_travels_by_the_power_of_each_weight():
    assert folds() == pytest.approx([0.25, 0.25**0.8, 0.25**-0.64], rel=0.015)


def test_saturation_bounds_what_even_a_complete_knock_down_does():
    assert folds(inhibition=1)[1] == pytest.approx(0.01**0.8, rel=0.05)
    assert 1 / 16 < folds(inhibition=1, saturation=True)[1] < 0.8


def test_a_loop_settles_where_its_hill_equations_hold():
    loop = Regulation.draw(np.array([[0, 0.9], [-0.7, 0]]), np.random.default_rng(0), saturation=True)
    own = np.array([-1.5, 0.3])

    def hill(edge, log_activity):
        fold = np.exp(loop.span[edge])
        steepness = abs(loop.weight[edge]) * (fold**0.5 + 1) / (fold**0.5 - 1)
        half = np.exp(loop.midpoint[edge]) ** steepness * fold**0.5
        bound = np.exp([log_activity, 0]) ** steepness
        now, rest = 1 + (fold - 1) * bound / (half + bound)
        return np.log(now / rest)

    expected = fsolve(lambda d: [-hill(1, d[1] + own[1]) - d[0], hill(0, d[0] + own[0]) - d[1]], [0, 0])
    assert loop.drive(own[:, None]).ravel() == pytest.approx(expected, abs=0.005)


def test_slow_noise_reaches_the_targets_and_bursts_do_not():
    slow, bursts = (np.log1p(controls(**{option: 0.4})[GENES]) for option in ("intrinsic_sd", "burst_cv"))
    assert np.polyfit(slow["A"], slow["B"], 1)[0] == pytest.approx(0.8, abs=0.06)
    assert np.polyfit(bursts["A"], bursts["B"], 1)[0] == pytest.approx(0, abs=0.06)
    assert np.expm1(bursts["A"]).std() / 300 == pytest.approx(0.4, abs=0.03)


def test_a_regulator_that_acts_by_its_protein_moves_its_targets_more_than_itself():
    own, target, _ = folds(protein_share=1)
    assert own > 0.75 and target == pytest.approx(0.25**0.8, rel=0.015)
    logs = np.log(controls(protein_share=1, intrinsic_sd=0.4)[GENES])
    assert np.polyfit(logs["A"], logs["B"], 1)[0] < 0.25


def test_guides_miss_cells_or_do_nothing():
    assert (chain(missed=0.3).run(batch_of("A_g1"))["A"] > 180).mean() == pytest.approx(0.3, abs=0.03)
    assert folds(dead_guides=1) == pytest.approx([1, 1, 1], rel=0.015)


def test_a_doublet_adds_a_cell_with_any_guide_of_the_batch():
    table = chain(cells=100, doublets=0.2).run(batch_of(*["", "A_g1"] * 20))
    doubled = table[table["library"] > 1.5 * table["library"].median()]
    assert len(doubled) / len(table) == pytest.approx(0.2, abs=0.03)
    assert doubled["A"].between(270, 480).mean() == pytest.approx(0.5, abs=0.08)


def test_the_library_varies_and_holds_other_genes():
    table = controls(library_sd=0.3, unmodelled=0.6)
    assert np.log(table["library"]).std() == pytest.approx(0.3, abs=0.02)
    assert table[GENES].sum().sum() / table["library"].sum() == pytest.approx(0.4, abs=0.01)


def test_programmes_tie_genes_that_have_no_edge():
    def strongest(share):
        world = build_world(
            "empty", "screen", size=30, cells_per_well=1000, **PLAIN | {"programme_share": share}
        )
        table = world.lab.run(batch_of(""))[list(world.panel.variables)]
        return np.linalg.eigvalsh(table.corr()).max()

    assert strongest(0) < 1.6 and strongest(0.5) > 4


def test_lanes_and_batches_shift_their_own_wells():
    def spread(**options):
        lab = chain(cells=500, lane_cells=1000, **options)
        table = pd.concat(lab.run(batch_of("", "", "", "", number=n)).assign(batch=n) for n in (1, 2))
        assert table.groupby("lane").size().tolist() == [1000] * 4
        means = np.log(table.groupby(["batch", "lane", "sample"])[GENES].mean())
        return [
            np.ptp(means - means.groupby(by).transform("mean")) > 0.03 for by in ("lane", "batch")
        ], np.ptp(means) > 0.1

    assert spread(lane_sd=0.3) == ([False, True], True)
    assert spread(batch_sd=0.3) == ([False, False], True)


def test_the_usual_screen_has_few_regulators_with_loops_and_sparse_narrow_counts():
    world = build_world("screen", "screen", size=200)
    graph, genes = world.truth.graph, list(world.panel.variables)
    targets = sorted(degree for _, degree in graph.out_degree if degree)
    assert len(targets) <= 20 and targets[-1] > 3 * np.median(targets) and nx.find_cycle(graph)
    assert world.panel.is_screen and world.panel.reagents["X12_g2"].targets == ("X12",)
    table = world.lab.run(batch_of("", "X12_g1"))
    assert table.equals(build_world("screen", "screen", size=200, wells=9).lab.run(batch_of("", "X12_g1")))
    assert table[genes].to_numpy().dtype in (np.uint8, np.uint16)
    assert (table[genes] == 0).mean(axis=None) > 0.25 and table[genes].mean().max() > 30


@pytest.mark.parametrize(
    "option", [{"guides": 0}, {"missed": 2}, {"unmodelled": 1}, {"saturation": "no"}, {"doses": [1]}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        build_world("screen", "screen", size=10, **option)
