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

_GENES_NAMED = 12
_NOTABLE_INFLATION = 1.5


def spreads_of(system: System) -> Floats:
    """Of each node's level between cells."""
    noise = np.array([own.noise for own in system.equations])
    shared = (system.nuisances.programmes**2).sum(axis=1) + system.nuisances.bursts
    return np.asarray(np.sqrt(noise @ total_effects(system.equations, EDGE, HIDDEN) ** 2 + shared))


def kept(system: System, sharpness: Floats, panel: Panel) -> Fitted:
    observed, nuisances, named = system.observed, system.nuisances, len(panel.nodes)
    tallies, seen = observed.tallies, system.levels.settle(wholly=True)
    effects = total_effects(system.equations, EDGE)
    direct = slope_matrix(system.equations, DIRECT) @ effects
    places = {name: node for node, name in enumerate(panel.nodes)}
    rows = {condition: row for row, condition in enumerate(tallies.conditions)}
    levels, cells = np.zeros((len(panel.reagents), named), dtype=np.float32), np.zeros(len(panel.reagents))
    doubts = np.full(len(cells), (PRIORS.knock_spread / PRIORS.knock) ** 2)
    for k, (name, reagent) in enumerate(panel.reagents.items()):
        if (row := rows.get(frozenset([name]))) is not None:
            levels[k], doubts[k], cells[k] = seen[:named, row], system.guide_doubts[row], tallies.worth[row]
            continue
        for node in (places[target] for target in reagent.targets):
            own = direct[node] + effects[node] * observed.knocks.typical
            levels[k] += own[:named] * (1 if reagent.direction == "up" else -1)
    shares = tallies.depths.sum(axis=0) @ tallies.shares(seen[observed.channels].T) / tallies.depths.sum()
    return Fitted(
        levels * (np.abs(levels) > FAINT),
        doubts,
        cells,
        sharpness[:named],
        spreads_of(system)[:named],
        shares[: tallies.genes] * tallies.typical_size,
        nuisances.clone_share,
    )


def describe(system: System, kinds: Floats, panel: Panel) -> list[str]:
    observed, nuisances, notes = system.observed, system.nuisances, []
    if unread := list(compress(panel.variables, ~observed.read)):
        notes.append(
            f"Too few counts to tell what acts on {listing(unread, _GENES_NAMED)}. What their guides do is "
            "still learned."
        )
    if programmes := nuisances.programmes.shape[1]:
        notes.append(f"Hidden programmes that move many genes at once, and were allowed for: {programmes}.")
    if kinds[HIDDEN] > kinds[EDGE] / 10:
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
