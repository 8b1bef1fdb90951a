import numpy as np
import pytest
from scipy import integrate, stats

from planner.oracles.actions import Action
from planner.oracles.kinetic import CURVES, KineticSystem
from planner.oracles.linear import LinearSystem, standard_normal

FORWARD, BACK = 0.8, -0.5
WEIGHTS = np.array([[0, FORWARD], [BACK, 0]])
GAIN = 1 / (1 - FORWARD * BACK)
PUSH = 2 * GAIN * np.hypot(1, BACK)
HALF_GAIN = 1 / (1 - FORWARD * BACK / 2)


@pytest.mark.parametrize(
    ("action", "mean", "loadings"),
    [
        (None, [0, 0], GAIN * np.array([[1, FORWARD], [BACK, 1]])),
        (Action(0, "activity"), [-PUSH * FORWARD * BACK, -PUSH * FORWARD], [[1, 0], [BACK, 1]]),
        (Action(0, "abundance", 1), [PUSH, PUSH * FORWARD], [[PUSH / 8, PUSH / 8 * FORWARD], [0, 1]]),
        (
            Action(0, "mechanism"),
            [-PUSH * GAIN, -PUSH * GAIN * FORWARD],
            GAIN * np.array([[1, FORWARD], [BACK, 1]]),
        ),
        (
            Action(0, "activity", -1, 0.5),
            -PUSH / 2 * FORWARD * HALF_GAIN * np.array([BACK, 1]),
            HALF_GAIN * np.array([[1, FORWARD / 2], [BACK, 1]]),
        ),
    ],
)
def test_a_linear_two_cycle_has_its_closed_form(action, mean, loadings):
    system = LinearSystem(WEIGHTS, np.ones(2), measured=2)
    cells = system.sample((action,) if action else (), 100_000, np.random.default_rng(0))
    assert np.allclose(cells.mean(axis=0), mean, atol=0.015)
    assert np.allclose(np.cov(cells.T), np.transpose(loadings) @ loadings, atol=0.02)


@pytest.mark.parametrize("curve", CURVES)
def test_the_kinetic_steady_state_is_where_the_rate_equations_end(curve):
    midpoint = np.array([0.2, -0.1])
    system = KineticSystem(WEIGHTS, np.zeros(2), midpoint, np.ones(2), curve)
    actions = (Action(0, "activity", -1, 0.75), Action(1, "abundance", 1, 0.5))

    def rates(time, amounts):
        folds = np.exp(CURVES[curve](np.log(amounts * [0.25, 1]) - midpoint))
        return np.array([folds[1] ** BACK, 2 * folds[0] ** FORWARD]) - amounts

    end = integrate.solve_ivp(rates, (0, 60), [1, 1], rtol=1e-8).y[:, -1]
    assert np.allclose(np.exp(system.sample(actions, 1, np.random.default_rng(0))), end, rtol=1e-4)


@pytest.mark.parametrize("curve", CURVES)
def test_no_curve_is_steeper_than_one(curve):
    grid = np.linspace(-8, 8, 1601)
    assert np.abs(np.gradient(CURVES[curve](grid), grid)).max() <= 1 + 1e-9


def test_heavy_tails_are_student_t_and_readings_are_raw_intensities():
    system = KineticSystem(np.zeros((1, 1)), np.ones(1), np.zeros(1), np.array([200.0]), tails=4, read_sd=0)
    rng = np.random.default_rng(0)
    logs = np.log(system.read(system.sample((), 20_000, rng), np.zeros(1), rng)[:, 0] / 200)
    assert stats.kstest(logs, stats.t(4, scale=np.sqrt(0.5)).cdf).pvalue > 0.01


def test_the_fast_normal_numbers_are_normal_and_independent():
    numbers = standard_normal(400_001, np.random.default_rng(0))
    assert stats.kstest(numbers, "norm").pvalue > 0.01
    cosines, sines = numbers[:200_000], numbers[200_001:]
    assert abs(np.corrcoef(cosines**2, sines**2)[0, 1]) < 0.01
