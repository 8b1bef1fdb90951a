"""A world: a true network, the panel that a biologist would write for it, and a lab that answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from planner.errors import InputError, suggest
from planner.oracles.networks import FAMILIES, SbmlModel
from planner.oracles.oracle import Oracle
from planner.oracles.simulators import simulator_named
from planner.oracles.truth import Line, Truth
from planner.records.panel import Panel
from planner.simulation.guide_library import SCREEN_ASSAY, guide_shelf, non_targeting_wells, screen_budget
from planner.simulation.own_panel import check_readout, given, named_for, reading_times, with_limits

_GRAPH_STREAM, _SHELF_STREAM, _UNMEASURED_STREAM, _BLOCK_STREAM = 106, 107, 110, 111
_ASSAY = {"cells_per_well": 25, "max_reagents_per_well": 4}
_BUDGET = {"wells": 48, "batches": 4}

type NetworkSource = str | Path | nx.DiGraph | SbmlModel | Callable[[np.random.Generator], nx.DiGraph]


@dataclass(frozen=True)
class World:
    """The `truth` is for scoring only: a campaign gets the `panel`, and the answers of the `lab`."""

    truth: Truth
    panel: Panel
    lab: Oracle


def build_world(
    network: NetworkSource = "cascade",
    oracle: str | Callable[..., Oracle] = "linear",
    seed: int = 0,
    *,
    size: int = 12,
    hidden: int = 0,
    unmeasured: int | Sequence[str] = 0,
    targets: Sequence[str] | None = None,
    reagent_share: float | None = None,
    guides: int = 2,
    abundance_share: float = 0.0,
    break_every_loop: bool = True,
    doses: Sequence[float] | None = None,
    ligands: int = 0,
    blocks: Sequence[str] = (),
    differing_edges: int = 0,
    resisted: int = 0,
    times: Sequence[float] | None = None,
    readout: str | None = None,
    cells_per_well: int | None = None,
    max_reagents_per_well: int | None = None,
    wells: int | None = None,
    batches: int | None = None,
    panel: Panel | Mapping[str, Any] | None = None,
    **oracle_options: Any,
) -> World:
    """A simulated lab with its panel and its truth.

    The network and its mechanisms depend on `seed` but not on the budget, so budgets compare in pairs.

    Parameters
    ----------
    network
        A family of `size` variables, a graph, a function that draws one, an `SbmlModel` or its file.
    oracle
        A simulator's name, or a function of the truth, the panel, the seed and `oracle_options`.
    hidden
        Unlinked pairs with a common cause that the panel does not name.
    unmeasured
        The nodes without a reading, or how many to draw.
    targets, reagent_share, break_every_loop
        Reagents are for `targets`, or for a random share of the nodes that starts with one on each loop.
        The share is a half by default, and in a screen all.
    guides
        A screen has so many for each target, named `X_g1`, `X_g2`, ... They knock it down.
    abundance_share, doses
        `anti-X` inhibits the activity of X. `si-X`, this share of the reagents, knocks it down. Each comes
        in all `doses`.
    ligands
        Further reagents, which stimulate a node that the panel does not state.
    blocks, differing_edges, resisted
        Each differing edge is missing from one of the blocks, and the last resists so many compounds.
    times
        When wells may be read after the stimulus. By default those of `panel`; with none, at steady state.
    readout, cells_per_well, max_reagents_per_well, wells, batches
        As in a panel. By default those of `panel`, or else 25 cells, 4 reagents, 48 wells and 4 batches.
        A screen has 50 cells, 1 guide a cell, 2 wells for each guide and 3 batches.
    panel
        Your own `Panel`, whose nodes and reagents the lab then has; or sections for the one written here.

    Examples
    --------
    >>> world = build_world("cascade", "bulk", seed=1, size=5, cells_per_well=1)
    >>> world.panel.variables
    ('X1', 'X2', 'X3', 'X4', 'X5')
    """
    assay = {"cells_per_well": cells_per_well, "max_reagents_per_well": max_reagents_per_well, "times": times}
    budget = {"wells": wells, "batches": batches}
    own = panel if isinstance(panel, Panel) else None
    rng = np.random.default_rng([seed, _GRAPH_STREAM])
    graph = _draw_graph(network, size, rng, own, reading_times(times, panel))
    truth = Truth.with_hidden_causes(graph, hidden, rng)
    if isinstance(panel, Panel):
        if unmeasured or targets or doses or ligands or blocks:
            raise InputError("Your panel has its own nodes, reagents and blocks. Change them there.")
        check_readout(panel, readout or (_readout_of(oracle) if isinstance(oracle, str) else panel.readout))
        usual = usual_limits(panel.readout, len(panel.reagents))
        written = with_limits(panel, given(assay), given(budget), usual)
        truth = truth.without_readings(name for name in truth.graph if name not in panel.variables)
    else:
        unmeasured = (panel or {}).get("unmeasured", unmeasured)
        truth = truth.without_readings(_draw_unmeasured(truth.graph, unmeasured, seed))
        rng = np.random.default_rng([seed, _SHELF_STREAM])
        readout = readout or _readout_of(oracle)
        pooled = readout == "counts"
        if targets is None:
            share = (1 if pooled else 0.5) if reagent_share is None else reagent_share
            targets = graph.graph.get("targets") or _draw_targets(graph, share, break_every_loop, rng)
        if pooled and (doses or ligands):
            raise InputError("A screen has only guides. Leave `doses` and `ligands` out.")
        shelf = (
            guide_shelf(targets, guides)
            if pooled
            else _shelf(truth.graph, targets, abundance_share, doses, ligands, rng)
        )
        usual = usual_limits(readout, len(shelf))
        sections: dict[str, Any] = {
            "readout": readout,
            "variables": truth.variables,
            "unmeasured": truth.unmeasured,
            "reagents": shelf,
            "assay": usual["assay"] | given(assay) | {"blocks": blocks},
            "budget": usual["budget"] | given(budget),
            "design": {"controls_per_batch": non_targeting_wells(len(shelf))} if pooled else {},
        }
        sections |= dict(panel or {})
        if times is not None:
            sections["assay"] = dict(sections["assay"]) | {"times": times}
        written = Panel.from_mapping(sections)
    truth = replace(truth, blocks=_draw_lines(truth.graph, written, differing_edges, resisted, seed))
    simulator = simulator_named(oracle) if isinstance(oracle, str) else oracle
    return World(truth, written, simulator(truth, written, seed, **oracle_options))


def _readout_of(oracle: object) -> str:
    return "discrete" if oracle == "discrete" else "counts" if oracle == "screen" else "continuous"


def usual_limits(readout: str, reagents: int) -> dict[str, dict[str, Any]]:
    if readout == "counts":
        return {"assay": SCREEN_ASSAY, "budget": screen_budget(reagents)}
    return {"assay": _ASSAY, "budget": _BUDGET}


def _draw_graph(
    network: Any, size: int, rng: np.random.Generator, own: Panel | None, times: Sequence[float]
) -> nx.DiGraph:
    if isinstance(network, Path) or (isinstance(network, str) and network.endswith((".xml", ".sbml"))):
        network = SbmlModel(network)
    if isinstance(network, SbmlModel):
        return network.graph(own, times)
    if isinstance(network, str) and network not in FAMILIES:
        raise InputError(f"There is no network family {network!r}. {suggest(network, FAMILIES)}")
    if isinstance(network, str):
        graph = FAMILIES[network](rng, len(own.nodes) if own else size)
    else:
        graph = network if isinstance(network, nx.DiGraph) else network(rng)
    return named_for(graph, own, drawn=graph is not network) if own else graph


def _shelf(
    graph: nx.DiGraph,
    targets: Sequence[str],
    abundance_share: float,
    doses: Sequence[float] | None,
    ligands: int,
    rng: np.random.Generator,
) -> dict[str, dict[str, Any]]:
    reagents: dict[str, dict[str, Any]] = {}
    for target in map(str, targets):
        lowered = rng.random() < abundance_share or graph.nodes.get(target, {}).get("effect") == "abundance"
        prefix, effect = ("si", "abundance") if lowered else ("anti", "activity")
        reagents[f"{prefix}-{target.replace('+', 'p')}"] = {"target": target, "effect": effect, "dose": doses}
    if not isinstance(ligands, int) or ligands < 0:
        raise InputError(f"`ligands` must be a whole number of at least 0, not {ligands!r}.")
    return reagents | {f"ligand-{k + 1}": {"effect": "mechanism", "direction": "up"} for k in range(ligands)}


def _draw_unmeasured(graph: nx.DiGraph, wanted: int | Sequence[str], seed: int) -> list[str]:
    """Nodes with children come first, since the loss of any other leaves no trace."""
    if isinstance(wanted, Sequence):
        return [wanted] if isinstance(wanted, str) else list(map(str, wanted))
    most = max(0, len(graph) - 2)
    if not isinstance(wanted, int) or not 0 <= wanted <= most:
        raise InputError(f"This network has room for 0 to {most} unmeasured nodes, not {wanted!r}.")
    shuffled = np.random.default_rng([seed, _UNMEASURED_STREAM]).permutation(list(graph)).tolist()
    chosen = sorted(shuffled, key=lambda name: not graph[name])[:wanted]
    return [name for name in graph if name in chosen]


def _draw_lines(graph: nx.DiGraph, panel: Panel, differing: int, resisted: int, seed: int) -> dict[str, Line]:
    """The blocks take turns to lose an edge. Only a compound with something downstream is resisted."""
    blocks, edges = panel.assay.blocks if panel.assay else (), list(graph.edges)
    compounds = sorted(
        {
            r.compound or name
            for name, r in panel.reagents.items()
            if any(graph.succ.get(t) for t in r.targets)
        }
    )
    if (differing or resisted) and len(blocks) < 2:
        raise InputError("`differing_edges` and `resisted` need two `blocks` or more. Name them.")
    for option, wanted, most in (
        ("differing_edges", differing, len(edges)),
        ("resisted", resisted, len(compounds)),
    ):
        if not isinstance(wanted, int) or not 0 <= wanted <= most:
            raise InputError(f"`{option}` must be a whole number from 0 to {most} here, not {wanted!r}.")
    rng = np.random.default_rng([seed, _BLOCK_STREAM])
    lost = [edges[k] for k in rng.permutation(len(edges))[:differing]]
    resists = tuple(compounds[k] for k in rng.permutation(len(compounds))[:resisted])
    return {
        block: Line(tuple(lost[place :: len(blocks)]), resists if block == blocks[-1] else ())
        for place, block in enumerate(blocks)
    }


def _draw_targets(graph: nx.DiGraph, share: float, every_loop: bool, rng: np.random.Generator) -> list[str]:
    """Random targets; with `every_loop`, first those that lie on a loop which earlier ones leave alive."""
    shuffled = rng.permutation(list(graph)).tolist()
    chosen: list[str] = []
    alive = graph.copy()
    for name in shuffled if every_loop else ():
        if any(nx.has_path(alive, child, name) for child in alive[name]):
            chosen.append(name)
            alive.remove_node(name)
    spare = [name for name in rng.permutation(shuffled).tolist() if name not in chosen]
    chosen += spare[: max(0, round(share * len(graph)) - len(chosen))]
    return [name for name in graph if name in chosen]
