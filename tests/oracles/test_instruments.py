import numpy as np
import pytest
from scipy import stats

from planner.errors import InputError
from planner.oracles.instruments.instrument import INSTRUMENTS
from planner.simulation.world import build_world
from tests.support.labs import batch_of

CLEAN = {"noise": 0, "background": 0, "loading_sd": 0}
CLEAN_FLOW = CLEAN | {"size_sd": 0, "autofluorescence": 0, "spread": 0}
CELLS = 40_000


def read(name, levels, wells=1, **options):
    """Readings in units of each antibody's gain."""
    rng = np.random.default_rng(0)
    instrument = INSTRUMENTS[name](levels.shape[1], rng, **options)
    rows = [instrument.read(levels, np.zeros(levels.shape[1]), rng) for _ in range(wells)]
    return np.concatenate(rows) / instrument.antibodies.gain


def test_cell_size_is_shared_by_channels_and_staining_noise_is_not():
    logs = np.log(read("flow", np.ones((CELLS, 3)), **CLEAN_FLOW | {"size_sd": 0.3, "noise": 0.2}))
    assert np.allclose(np.cov(logs.T), 0.3**2 + 0.2**2 * np.eye(3), atol=0.003)


def test_unstained_cells_glow_and_compensation_takes_some_below_zero():
    dark = np.zeros((CELLS, 2))
    assert np.median(read("flow", dark, **CLEAN_FLOW | {"autofluorescence": 0.1})) == pytest.approx(0.1, 0.01)
    readings = read("flow", dark + np.array([0.1, 7]), **CLEAN_FLOW | {"spread": 0.05})
    assert stats.kstest(readings[:, 0], stats.norm(0.1, 0.1).cdf).pvalue > 0.01


def test_strays_are_doublets_debris_and_dropouts():
    sums = read("flow", np.ones((CELLS, 2)), **CLEAN_FLOW, strays=0.06).sum(axis=1)
    kinds, counts = np.unique(sums.round(6), return_counts=True)
    assert list(kinds) == [0.06, 1, 2, 4]
    assert np.allclose(counts / CELLS, [0.02, 0.02, 0.94, 0.02], atol=0.003)


def test_ion_counts_are_poisson_and_overdispersed_by_cell_size():
    levels = np.full((CELLS, 1), 0.25)
    counts = 4 * read("mass", levels, **CLEAN, ions=4, size_sd=0)
    assert np.allclose(
        [np.isclose(counts, k).mean() for k in range(4)], stats.poisson(1).pmf(range(4)), atol=0.01
    )
    counts, size = 4 * read("mass", levels, **CLEAN, ions=4, size_sd=0.5), stats.lognorm(0.5)
    assert counts.var() == pytest.approx(size.mean() + size.var(), rel=0.04)


def test_a_lysate_reads_the_mean_of_its_cells_with_loading_noise_and_background():
    levels = np.array([[0.0, 1.0], [1.0, 5.0]])
    logs = np.log(read("bulk", levels, 5000, noise=0.1, background=0.5, loading_sd=0.2))
    assert np.allclose(logs.mean(axis=0), np.log([1, 3.5]), atol=0.01)
    assert np.allclose(np.cov(logs.T), 0.2**2 + 0.1**2 * np.eye(2), atol=0.003)


def test_readings_below_detection_are_left_empty():
    readings = read("bulk", np.array([[0.29, 0.31]]), **CLEAN, detection_limit=0.3)
    assert np.isnan(readings).tolist() == [[True, False]]


@pytest.mark.parametrize(("cells", "instrument"), [(1, "Bulk"), (30, "Flow")])
def test_the_instrument_follows_the_panel(cells, instrument):
    world = build_world(oracle="enzyme", cells_per_well=cells)
    assert type(world.lab.system.instrument).__name__ == instrument
    assert world.lab.run(batch_of(world.panel, ["control"], 3)).shape == (3 * cells, 13)


def test_instruments_meet_the_same_pathway_and_reagents():
    flow, mass = (build_world(oracle=name).lab for name in ("flow", "mass"))
    assert flow.actions == mass.actions
    assert np.array_equal(flow.system.pathway.hill, mass.system.pathway.hill)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"instrument": "flwo"}, "Did you mean 'flow'"),
        ({"instrument": "bulk"}, "Give 1 for bulk"),
        ({"instrument": "mass", "cells_per_well": 1}, "more for flow or mass"),
        ({"stray": 0.1}, "Did you mean 'strays'"),
        ({"detection_limit": 0.1}, "flow lab has no option"),
        ({"strays": 5}, "`strays` must be a number from 0 to 1"),
        ({"noise": "high"}, "`noise` must be a number or a range"),
        ({"strength": (1, 2, 3)}, "`strength` must be"),
        ({"instrument": "mass", "ions": 0}, "`ions` must be"),
        ({"well_sd": -1}, "`well_sd` must be"),
        ({"receptors": ["X99"]}, "receptor 'X99'"),
        ({"ligands": -1}, "`ligands` must be"),
    ],
)
def test_bad_options_name_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        build_world(oracle="enzyme", **options)
