"""The built-in simulated labs, with mechanisms drawn at random for a given truth and panel."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any, get_args

import numpy as np

from planner.errors import InputError, suggest
from planner.oracles.actions import draw_actions, resisted, titrated
from planner.oracles.discrete import DiscreteSystem
from planner.oracles.enzymes import ENZYME_SD, TOTAL_SD, Pathway
from planner.oracles.equilibrium import Scheme
from planner.oracles.exact import ExactLab
from planner.oracles.instruments.instrument import INSTRUMENTS, Biology, InstrumentedPathway, instrument_for
from planner.oracles.kernels import Kernel, check_table
from planner.oracles.kinetic import KineticSystem
from planner.oracles.lab import SimulatedLab, System, cells_per_well, timed
from planner.oracles.linear import LinearSystem
from planner.oracles.options import Range, checked, checked_range
from planner.oracles.oracle import Oracle
from planner.oracles.screen.lab import screen_lab
from planner.oracles.stimulation import StimulatedPathway, time_scale_for
from planner.oracles.truth import Truth
from planner.records.panel import Panel
from planner.records.panel_sections import Assay, Stimulus
from planner.records.times import STEADY

_SYSTEM_STREAM, _REAGENT_STREAM, _INSTRUMENT_STREAM, _TIME_STREAM = 103, 104, 109, 112
_MOST_STATES = 100
_REAL_BENCH: dict[str, Any] = {"inhibition": (0.75, 0.95), "well_sd": 0.06, "batch_sd": 0.15}
# An enzyme edge is as steep as its weight at one point only, so its loops need less damping.
_ENZYME_LOOP_GAIN = 0.98


def enzyme_lab(
    truth: Truth,
    panel: Panel,
    seed: int = 0,
    instrument: str | None = None,
    *,
    strength: Range = (0.9, 1.4),
    and_share: float = 0.6,
    culture_sd: float = 0.05,
    resistance: float = 30.0,
    time_scale: float | None = None,
    speed_spread: float = 10.0,
    desensitisation: float = 0.0,
    **options: Any,
) -> SimulatedLab:
    """Modification cycles, read by `flow`, `mass` or `bulk`: by default bulk for 1 cell a well, else flow.

    Reagents are partial and follow their doses, and wells and days drift. `options` go to the instrument
    or to `simulated_lab`. A seed gives the same pathway and reagents under every instrument. A block
    needs `resistance` times the dose of a compound that it resists.

    If the panel has times, proteins relax in about `time_scale`, by default one that suits those times, and
    the slowest takes up to `speed_spread` times as long as the fastest. The stimulus loses the share
    `desensitisation` of its first strength.
    """
    truth, rng = truth.seen_by(panel), np.random.default_rng([seed, _SYSTEM_STREAM])
    weights = truth.draw_weights(rng, checked_range("strength", strength, most=5), _ENZYME_LOOP_GAIN)
    pathway = Pathway.draw(weights, rng, checked("and_share", and_share), checked("culture_sd", culture_sd))

    def biology(own: Pathway) -> Biology:
        if panel.times == (STEADY,):
            return own
        rng = np.random.default_rng([seed, _TIME_STREAM])
        scale = time_scale_for(panel.times) if time_scale is None else time_scale
        return StimulatedPathway.draw(
            own,
            _stimulated_nodes(truth, panel, rng),
            rng,
            checked_range("time_scale", scale, least=1e-12, most=1e12)[0],
            checked_range("speed_spread", speed_spread, least=1, most=1e4)[0],
            checked("desensitisation", desensitisation, most=0.99),
        )

    alike, taken = replace(truth, blocks={}), _option_names(enzyme_lab)
    system, lab = _instrumented(biology(pathway), alike, panel, seed, instrument, options, taken)
    fold, _ = checked_range("resistance", resistance, least=1, most=1e6)
    blocks = {
        block: (
            replace(system, pathway=biology(replace(pathway, severed=truth.lacking(block)))),
            resisted(lab.actions, panel, line.resists, fold),
        )
        for block, line in truth.blocks.items()
    }
    return replace(lab, blocks=blocks)


def _stimulated_nodes(truth: Truth, panel: Panel, rng: np.random.Generator) -> list[int]:
    """A stimulus without stated targets, or without a name, reaches the top of each cascade."""
    tops, stimuli = truth.cascade_tops(rng), list((panel.assay or Assay()).stimulus.values()) or [Stimulus()]
    return _places(truth, [name for own in stimuli for name in own.targets or tops], "stimulus's target")


def _places(truth: Truth, names: Collection[str], role: str) -> list[int]:
    for name in sorted(set(names) - set(truth.nodes)):
        raise InputError(f"The {role} {name!r} is not in the true network. {suggest(name, truth.nodes)}")
    return list(map(truth.nodes.index, names))


def sbml_lab(
    truth: Truth,
    panel: Panel,
    seed: int = 0,
    instrument: str | None = None,
    *,
    total_sd: Range = TOTAL_SD,
    enzyme_sd: float = ENZYME_SD,
    culture_sd: float = 0.05,
    **options: Any,
) -> SimulatedLab:
    """The kinetic model behind `truth`, run once for each cell, on the bench of `enzyme_lab`.

    On the log scale, `total_sd` and `enzyme_sd` vary each node's pool and making between cells, and
    `culture_sd` its pool between wells.
    """
    from planner.oracles.sbml.cells import Culture

    truth, rng = truth.seen_by(panel), np.random.default_rng([seed, _SYSTEM_STREAM])
    if (cell := truth.graph.graph.get("cell")) is None:
        raise InputError("The sbml simulator runs a kinetic model. Give one: network=sbml network.path=FILE.")
    if cell.times != panel.times:
        raise InputError("The model's graph is for other times than the panel's. Give the model itself.")
    for name, reagent in panel.reagents.items():
        for target in reagent.targets if reagent.effect == "activity" else ():
            if truth.graph.nodes[target].get("effect") == "abundance":
                raise InputError(
                    f"In the model, {target!r} acts only by being used up, so {name!r} has no activity to "
                    "inhibit. Give it `effect: abundance`."
                )
    culture = Culture(
        cell,
        truth.nodes,
        rng.uniform(*checked_range("total_sd", total_sd), len(truth.nodes)),
        checked("enzyme_sd", enzyme_sd),
        checked("culture_sd", culture_sd),
        lysed=cells_per_well(panel) == 1,
    )
    return _instrumented(culture, truth, panel, seed, instrument, options, _option_names(sbml_lab))[1]


def _instrumented(
    biology: Biology,
    truth: Truth,
    panel: Panel,
    seed: int,
    instrument: str | None,
    options: dict[str, Any],
    taken: list[str],
) -> tuple[InstrumentedPathway, SimulatedLab]:
    """`options` go to the instrument or to `simulated_lab`; the caller has `taken` its own."""
    name = instrument_for(cells_per_well(panel), instrument)
    own = _option_names(INSTRUMENTS[name])
    known = [*taken, *own, *_option_names(simulated_lab)]
    for key in sorted(options.keys() - set(known)):
        raise InputError(f"The {name} lab has no option {key!r}. {suggest(key, known)}")
    measured, settings = len(truth.variables), {key: options.pop(key) for key in own if key in options}
    reader = INSTRUMENTS[name](measured, np.random.default_rng([seed, _INSTRUMENT_STREAM]), **settings)
    usual: dict[str, Any] = {"inhibition": (0.8, 0.97), "titrate": True, "receptors": truth.most_upstream()}
    system = InstrumentedPathway(biology, reader, measured)
    return system, simulated_lab(system, truth, panel, seed, **(_REAL_BENCH | usual | options))


def linear_lab(
    truth: Truth, panel: Panel, seed: int = 0, *, strength: tuple[float, float] = (0.35, 0.9), **nuisance: Any
) -> SimulatedLab:
    """Gaussian linear feedback. Edge weights lie in `strength`; `nuisance` goes to `simulated_lab`."""
    truth, rng = truth.seen_by(panel), np.random.default_rng([seed, _SYSTEM_STREAM])
    weights = truth.draw_weights(rng, strength)
    system = LinearSystem(weights, rng.uniform(0.75, 1.25, len(weights)), len(truth.variables))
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
    truth, rng = truth.seen_by(panel), np.random.default_rng([seed, _SYSTEM_STREAM])
    weights = truth.draw_weights(rng, strength)
    noise_sd, midpoint = rng.uniform(0.3, 0.6, len(weights)), rng.uniform(-0.2, 0.2, len(weights))
    gain = rng.lognormal(5, 1, len(truth.variables))
    system = KineticSystem(weights, noise_sd, midpoint, gain, curve, tails)
    return simulated_lab(system, truth, panel, seed, **(_REAL_BENCH | nuisance))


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
    truth = truth.seen_by(panel)
    by_name = dict.fromkeys(truth.nodes, pinned) if isinstance(pinned, int) else pinned or {}
    if not all(name in truth.graph and 0 <= state < states for name, state in by_name.items()):
        raise InputError(f"`pinned` must give variables of the network a state from 0 to {states - 1}.")
    rng = np.random.default_rng([seed, _SYSTEM_STREAM])
    kernels = []
    for node, column in enumerate(truth.links().T):
        parents = tuple(np.flatnonzero(column).tolist())
        check_table(states, len(parents) + 1, f"A variable with {len(parents)} parents")
        rows = rng.dirichlet([concentration] * states, (states,) * len(parents))
        kernels.append(Kernel((node,), parents, rows))
    by_place = {truth.nodes.index(name): state for name, state in by_name.items()}
    system = DiscreteSystem(truth.variables, kernels, scheme, by_place, truth.unmeasured)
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
    titrate: bool = False,
    receptors: Collection[str] = (),
    well_sd: float = 0.0,
    batch_sd: float = 0.0,
    workers: int = 1,
) -> SimulatedLab:
    """A lab around any system, with the panel's reagents and cells per well.

    With `titrate`, lower doses are weaker. A reagent without stated targets acts on one of `receptors`.
    """
    truth.check_alike()
    truth, cells = truth.seen_by(panel), cells_per_well(panel)
    if panel.times != (STEADY,):
        timed(system)
    reached, rng = _places(truth, receptors, "receptor"), np.random.default_rng([seed, _REAGENT_STREAM])
    actions = draw_actions(panel, truth.nodes, rng, inhibition, off_targets, reached)
    if titrate:
        actions = titrated(actions, panel)
    drift = checked("well_sd", well_sd, most=10), checked("batch_sd", batch_sd, most=10)
    ligands = frozenset(name for name, reagent in panel.reagents.items() if reagent.is_ligand)
    return SimulatedLab(system, truth.variables, actions, cells, seed, *drift, workers, ligands=ligands)


def _option_names(function: Callable[..., object]) -> list[str]:
    return [name for name, p in signature(function).parameters.items() if p.kind is p.KEYWORD_ONLY]


SIMULATORS: dict[str, Callable[..., Oracle]] = {
    "discrete": discrete_lab,
    "linear": linear_lab,
    "kinetic": kinetic_lab,
    "enzyme": enzyme_lab,
    "sbml": sbml_lab,
    "screen": screen_lab,
    **{name: partial(enzyme_lab, instrument=name) for name in INSTRUMENTS},
}


def simulator_named(name: str) -> Callable[..., Oracle]:
    if name not in SIMULATORS:
        raise InputError(f"There is no simulator {name!r}. {suggest(name, SIMULATORS)}")
    return SIMULATORS[name]
