"""The built-in simulated labs, with mechanisms drawn at random for a given truth and panel."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

import numpy as np

from planner.errors import InputError, suggest
from planner.oracles.actions import draw_actions
from planner.oracles.discrete import DiscreteSystem
from planner.oracles.equilibrium import Scheme
from planner.oracles.exact import ExactLab
from planner.oracles.kernels import Kernel, check_table
from planner.oracles.kinetic import KineticSystem
from planner.oracles.lab import SimulatedLab, System
from planner.oracles.linear import LinearSystem
from planner.oracles.oracle import Oracle
from planner.oracles.truth import Truth
from planner.records.panel import Panel

_SYSTEM_STREAM, _REAGENT_STREAM = 103, 104
_MOST_STATES = 100


def linear_lab(
    truth: Truth, panel: Panel, seed: int = 0, *, strength: tuple[float, float] = (0.35, 0.9), **nuisance: Any
) -> SimulatedLab:
    """Gaussian linear feedback. Edge weights lie in `strength`; `nuisance` goes to `simulated_lab`."""
    rng = np.random.default_rng([seed, _SYSTEM_STREAM])
    weights = truth.draw_weights(rng, strength)
    system = LinearSystem(weights, rng.uniform(0.75, 1.25, len(weights)), len(truth.graph))
    return simulated_lab(system, truth, panel, seed, **nuisance)


def kinetic_lab(
    truth: Truth,
    panel: Panel,
    seed: int = 0,
    *,
    curve: str = "hill",
    tails: float | None = None,
    strength: tuple[float, float] = (0.5, 1.0),
    **nuisance: Any,
) -> SimulatedLab:
    """Raw intensities from nonlinear kinetics; by default reagents are partial, and wells and days drift."""
    rng = np.random.default_rng([seed, _SYSTEM_STREAM])
    weights = truth.draw_weights(rng, strength)
    noise_sd, midpoint = rng.uniform(0.3, 0.6, len(weights)), rng.uniform(-0.2, 0.2, len(weights))
    system = KineticSystem(weights, noise_sd, midpoint, rng.lognormal(5, 1, len(truth.graph)), curve, tails)
    usual: dict[str, Any] = {"inhibition": (0.75, 0.95), "well_sd": 0.06, "batch_sd": 0.15}
    return simulated_lab(system, truth, panel, seed, **(usual | nuisance))


def discrete_lab(
    truth: Truth,
    panel: Panel,
    seed: int = 0,
    *,
    scheme: Scheme = "sweep",
    states: int = 3,
    concentration: float = 1.0,
    pinned: int | Mapping[str, int] | None = None,
    exact: bool = False,
    **nuisance: Any,
) -> SimulatedLab | ExactLab:
    """Kernel rows are Dirichlet draws; a `concentration` of 1 is uniform on the simplex, as in the paper.

    `pinned` is the state that reagents impose, for all variables or by name. With `exact`, wells hold
    distributions in place of samples.
    """
    if scheme not in get_args(Scheme):
        raise InputError(f"There is no scheme {scheme!r}. {suggest(scheme, get_args(Scheme))}")
    if not 2 <= states <= _MOST_STATES:
        raise InputError(f"`states` must be from 2 to {_MOST_STATES}, not {states}.")
    by_name = dict.fromkeys(truth.variables, pinned) if isinstance(pinned, int) else pinned or {}
    if not all(name in truth.graph and 0 <= state < states for name, state in by_name.items()):
        raise InputError(f"`pinned` must give variables of the network a state from 0 to {states - 1}.")
    rng = np.random.default_rng([seed, _SYSTEM_STREAM])
    kernels = []
    for node, column in enumerate(truth.links().T):
        parents = tuple(np.flatnonzero(column).tolist())
        check_table(states, len(parents) + 1, f"A variable with {len(parents)} parents")
        rows = rng.dirichlet([concentration] * states, (states,) * len(parents))
        kernels.append(Kernel((node,), parents, rows))
    by_place = {truth.variables.index(name): state for name, state in by_name.items()}
    system = DiscreteSystem(truth.variables, kernels, scheme, by_place)
    lab = simulated_lab(system, truth, panel, seed, **nuisance)
    if exact and (lab.well_sd or lab.batch_sd):
        raise InputError("Exact distributions have no drift: leave `well_sd` and `batch_sd` at 0.")
    return ExactLab(system, lab.actions, lab.cells) if exact else lab


def simulated_lab(
    system: System,
    truth: Truth,
    panel: Panel,
    seed: int = 0,
    *,
    inhibition: float | Sequence[float] = 1.0,
    off_targets: float = 0.0,
    well_sd: float = 0.0,
    batch_sd: float = 0.0,
    workers: int = 1,
) -> SimulatedLab:
    """A lab around any system, with the panel's reagents and cells per well."""
    if set(panel.variables) != set(truth.variables):
        odd = sorted(set(panel.variables) ^ set(truth.variables))
        raise InputError(
            f"The panel and the true network must have the same variables; {odd[0]!r} is in one."
        )
    if panel.assay is None or panel.assay.cells_per_well is None:
        raise InputError("A simulation needs `assay.cells_per_well` in the panel; give 1 for bulk readings.")
    rng = np.random.default_rng([seed, _REAGENT_STREAM])
    actions = draw_actions(panel, truth.variables, rng, inhibition, off_targets)
    cells = panel.assay.cells_per_well
    return SimulatedLab(system, truth.variables, actions, cells, seed, well_sd, batch_sd, workers)


SIMULATORS: dict[str, Callable[..., Oracle]] = {
    "discrete": discrete_lab,
    "linear": linear_lab,
    "kinetic": kinetic_lab,
}


def simulator_named(name: str) -> Callable[..., Oracle]:
    if name not in SIMULATORS:
        raise InputError(f"There is no simulator {name!r}. {suggest(name, SIMULATORS)}")
    return SIMULATORS[name]
