"""From a fitted system to the record that is kept of it, and to notes on how the data were read."""

from itertools import compress

import numpy as np

from planner.arrays import Floats
from planner.models.screen.equations import DIRECT, EDGE, HIDDEN, slope_matrix, total_effects
from planner.models.screen.fit import Fitted
from planner.models.screen.priors import PRIORS
from planner.models.screen.system import FAINT, System
from planner.records.panel import Panel
from planner.records.wording import listing

_GENES_NAMED, _FEW_GENES = 12, 50
_SWEEPING_SHARE = 0.4
_NOTABLE_INFLATION = 1.5


def spreads_of(system: System) -> Floats:
    """Of each node's level between cells."""
    noise = np.array([own.noise for own in system.equations])
    shared = (system.nuisances.programmes**2).sum(axis=1) + system.nuisances.bursts
    return np.asarray(np.sqrt(noise @ total_effects(system.equations, EDGE, HIDDEN) ** 2 + shared))


def kept(system: System, sharpness: Floats, panel: Panel) -> Fitted:
    observed, named, seen = system.observed, len(panel.nodes), system.levels.settle(wholly=True)
    tallies, effects = observed.tallies, total_effects(system.equations, EDGE)
    untried = slope_matrix(system.equations, DIRECT) @ effects + effects * observed.knocks.typical
    places = {name: node for node, name in enumerate(panel.nodes)}
    rows = {condition: row for row, condition in enumerate(tallies.conditions)}
    combinations = tuple(tuple(sorted(condition)) for condition in rows if len(condition) > 1)
    conditions = [*((name,) for name in panel.reagents), *combinations]
    levels, cells = np.zeros((len(conditions), named), dtype=np.float32), np.zeros(len(conditions))
    doubts = np.full(len(cells), (PRIORS.knock_spread / PRIORS.knock) ** 2)
    for k, names in enumerate(conditions):
        if (row := rows.get(frozenset(names))) is not None:
            levels[k], doubts[k], cells[k] = seen[:named, row], system.guide_doubts[row], tallies.worth[row]
            continue
        reagent = panel.reagents[names[0]]
        for target in reagent.targets:
            levels[k] += untried[places[target], :named] * (1 if reagent.direction == "up" else -1)
    blocks = tuple(sorted({block for _, block, _ in tallies.lanes} - {""}))
    lanes = np.array(
        [*([block == own for _, own, _ in tallies.lanes] for block in blocks), [True] * len(tallies.lanes)]
    )
    depths = lanes * tallies.depths.sum(axis=0) + 1e-9
    shares = depths @ observed.shares(seen) / depths.sum(axis=1, keepdims=True)
    return Fitted(
        combinations,
        levels * (np.abs(levels) > FAINT),
        doubts,
        cells,
        sharpness[:named],
        spreads_of(system)[:named],
        blocks,
        shares[:, : tallies.genes] * tallies.typical_size,
        system.nuisances.clone_share,
    )


def describe(system: System, kinds: Floats, panel: Panel) -> list[str]:
    observed, nuisances, notes = system.observed, system.nuisances, []
    if unread := list(compress(panel.variables, ~observed.read)):
        notes.append(
            f"Too few counts to tell what acts on {listing(unread, _GENES_NAMED)}. What their guides do is "
            "still learned."
        )
    moved = np.abs(total_effects(system.equations, EDGE, DIRECT)) > panel.effect_floor
    is_narrow = len(panel.variables) < _FEW_GENES or moved.mean(axis=1).max() > _SWEEPING_SHARE
    if observed.named == len(observed.read) and is_narrow:
        notes.append(
            "Without a library size, a fall in most of these genes looks like a rise in the others. "
            "Give the counts of all genes, or a `library` column."
        )
    if programmes := nuisances.programmes.shape[1]:
        notes.append(f"Hidden programmes that move many genes at once, and were allowed for: {programmes}.")
    if kinds[HIDDEN] > kinds[EDGE] / 10 and any(len(own.sources) for own in system.equations):
        notes.append(
            f"Of the genes that vary together, the guides bear out an edge for about "
            f"{kinds[EDGE] / (kinds[EDGE] + kinds[HIDDEN]):.0%}. An edge that no guide has tested gets "
            "no more support than that."
        )
    if nuisances.inflation > _NOTABLE_INFLATION:
        notes.append(
            f"Cells vary together in ways that the model misses, so {nuisances.inflation:.1f} count as one."
        )
    return notes
