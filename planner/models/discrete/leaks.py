"""Estimating the share of cells that each inhibitor misses.

In a missed cell, the target's children still follow it. A search that knows nothing of this explains it by
edges among the children and back into the target, and then no misfit is left to show the leak. So leaks are
also looked for, and first fitted, in the structure without such edges.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from planner.arrays import Floats
from planner.models.discrete.cells import Regime
from planner.models.discrete.completion import Completions, compacted, has_gaps
from planner.models.discrete.model import Fitted, Model
from planner.models.discrete.nuisances import INERT
from planner.search.climbing import Search
from planner.search.score import Structure

_LEAKS_TRIED = np.array([0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 0.95])
_SUSPECTED, _CERTAIN = 3.5, 10.0
_SHARE_EXPLAINED = 0.25
_LEAST_LEAK, _MOST_LEAK = 0.005, 0.9
_EM_CELLS = 25_000


def with_leaks(fitted: Fitted, search_on: Callable[[Model], Search]) -> Fitted:
    """The fit with leaks estimated and cells completed, on a part of the cells if there are many."""
    names, known = _inhibitors_in_play(fitted), fitted.model.nuisances.leaks
    leaks = {name: leak for name, leak in known.items() if name in names}
    certain, reached = list(leaks.values()), _log_probabilities(fitted)
    for name in names:
        if name not in leaks and (found := _best_leak(fitted, name, reached))[1] > _SUSPECTED:
            leaks[name] = found[0]
            certain += [found[0]] * (found[1] > _CERTAIN)
    if usual := [leak for leak in certain if leak < 0.5]:
        leaks = dict.fromkeys(names, float(np.median(usual))) | leaks
    if not leaks:
        return _with_masked_leak(completed(fitted, {}, _EM_CELLS, 6), names, search_on)
    if not known:
        start = completed(_stripped(fitted, leaks), leaks, _EM_CELLS, 3, learning=False)
        fitted = Fitted.of(start.model, fitted.structure)
    return completed(fitted, leaks, _EM_CELLS, 8)


def completed(
    fitted: Fitted, leaks: dict[str, float], most_cells: float, rounds: int, learning: bool = True
) -> Fitted:
    """Expectation-maximisation of the tables and, if `learning`, of the leaks."""
    readings, nuisances = fitted.model.readings, fitted.model.nuisances
    if not (leaks or nuisances.leaks or has_gaps(readings)):
        return fitted
    completions = Completions.of(readings, leaks, most_cells)
    for _ in range(rounds):
        logs = fitted.model.predictor(completions.candidates).log_probabilities(fitted.components)
        for _ in range(3 if leaks and learning else 0):
            leaks = completions.leaks(completions.weighted(logs, leaks), list(leaks))
        cells = compacted(completions.weighted(logs, leaks))
        fitted = Fitted.of(Model(readings, cells, nuisances), fitted.structure)
    for name, action in nuisances.actions.items():
        leak = leaks.get(name, 0.0)
        leaking = action._replace(leak=leak if leak > _LEAST_LEAK else 0.0)
        nuisances = nuisances.with_action(name, INERT if learning and leak > _MOST_LEAK else leaking)
    return fitted.under(nuisances)


def _with_masked_leak(fitted: Fitted, names: list[str], search_on: Callable[[Model], Search]) -> Fitted:
    """Where a leak would explain much of what some edges do, search again with it and keep the better."""
    cells, full = fitted.model.cells, _log_probabilities(fitted)
    for name in names:
        if (stripped := _stripped(fitted, [name], unlooped=True)).structure == fitted.structure:
            continue
        reached = _log_probabilities(stripped)
        leak, gain = _best_leak(stripped, name, reached)
        lost = (full - reached) @ (cells.weights * _given(fitted, name))
        targets = {j for j, _ in fitted.model.nuisances.actions[name].pins}
        unexplained = any(loop.scheme == "free" and targets & {*loop.members} for loop in fitted.loops)
        if gain < _CERTAIN or not (unexplained or gain > _SHARE_EXPLAINED * lost):
            continue
        trial = completed(stripped, {name: leak}, _EM_CELLS, 4)
        for _ in range(2):
            search = search_on(trial.model)
            found = search.climb(search.fit(trial.structure), thorough=False).fit.structure
            trial = completed(Fitted.of(trial.model, found), trial.model.nuisances.leaks, _EM_CELLS, 4)
        one, other = (
            _observed_evidence(f) + search.knowledge.log_prior(f.structure) for f in (trial, fitted)
        )
        if one > other + _SUSPECTED and trial.model.nuisances.leaks:
            return trial
    return fitted


def _observed_evidence(fitted: Fitted) -> float:
    """The evidence of the cells as seen, on a common number of them: their likelihood and the Occam terms."""
    model, leaks = fitted.model, fitted.model.nuisances.leaks
    completions = Completions.of(model.readings, leaks, _EM_CELLS)
    logs = model.predictor(completions.candidates).log_probabilities(fitted.components)
    occam = fitted.evidence - float(model.cells.weights @ _log_probabilities(fitted))
    return completions.log_likelihood(logs, leaks) + occam


def _inhibitors_in_play(fitted: Fitted) -> list[str]:
    """The inhibitors that were run on a variable with children."""
    run = {name for regime in fitted.model.cells.regimes for name in regime.reagents}
    sources = {parent for parent, _ in fitted.structure.edges()}
    actions = fitted.model.nuisances.actions
    return [name for name in sorted(run) if any(j in sources for j, _ in actions[name].pins)]


def _stripped(fitted: Fitted, names: Collection[str], unlooped: bool = False) -> Fitted:
    """Without the links that leaks would mimic; if `unlooped`, with no loop through the targets at all."""
    structure, edges = fitted.structure, fitted.structure.edges()
    suspect = set()
    for target in (j for name in names for j, _ in fitted.model.nuisances.actions[name].pins):
        children = {b for a, b in edges if a == target}
        suspect |= {(a, b) for a, b in edges if a in children and (b in children or b == target)}
        if unlooped:
            suspect |= {(a, target) for a in structure.parents[target] if fitted.ancestors[a] >> target & 1}
    stripped = Structure(structure.toggled(sorted(suspect)).parents)
    return Fitted.of(fitted.model, stripped)


def _log_probabilities(fitted: Fitted) -> Floats:
    return fitted.model.predictor(fitted.model.cells).log_probabilities(fitted.components)


def _given(fitted: Fitted, name: str) -> Floats:
    cells = fitted.model.cells
    return cells.by_row(np.array([name in regime.reagents for regime in cells.regimes])).astype(float)


def _best_leak(fitted: Fitted, name: str, reached: Floats) -> tuple[float, float]:
    """A leak to start from, and the likelihood that a leak gains with the tables held."""
    cells, given = fitted.model.cells, _given(fitted, name) > 0
    without = tuple(Regime(tuple(r for r in own if r != name), group) for own, group in cells.regimes)
    missed = fitted.model.predictor(replace(cells.where(given), regimes=without))
    excess = np.expm1(missed.log_probabilities(fitted.components) - reached[given])
    gains = np.log1p(np.outer(_LEAKS_TRIED, excess)) @ cells.weights[given]
    # Tables that were fitted without the leak have absorbed about half of it.
    best = float(_LEAKS_TRIED[gains.argmax()])
    return 2 * best / (1 + best), float(gains.max())
