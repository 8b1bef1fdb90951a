"""`planner breakers`: the cheapest way to cut every loop of a known graph."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import console
from planner.errors import InputError
from planner.records.wording import count, listing, loop_name

if TYPE_CHECKING:
    import networkx as nx

    from planner.design.breakers import Breakers
    from planner.records.panel import Panel

_MOST_LOOPS = 10
_MOST_NAMES = 20


def breakers(
    graph: Annotated[Path, typer.Argument(help="A table of source and target, or .sif, .graphml or .bnet.")],
    panel: Annotated[
        Path | None, typer.Option(help="Choose among this panel's reagents, at their costs.")
    ] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds after which the best set so far is given.")] = 60,
    as_json: console.Json = False,
) -> None:
    """Find the cheapest targets whose perturbation leaves no loop in a known graph."""
    from planner.design.breakers import cycle_breakers, panel_breakers
    from planner.formats.graph_files import read_graph
    from planner.formats.panel_file import read_panel
    from planner.records.one_of import completions

    known = read_graph(graph)
    _warn_of_near_twins(known, graph)
    if panel is None:
        found = cycle_breakers(known, time_limit=time_limit)
    else:
        shelf = read_panel(panel)
        known = _in_panel_spelling(known, shelf, graph, panel)
        found = panel_breakers(known, shelf, time_limit, work_limit=None)
        if found.reagents and not any(completions(shelf, frozenset(found.reagents))):
            console.warn(f"{panel} does not allow these reagents in one well, so break the loops in turn.")
    if as_json:
        console.emit_json(asdict(found))
    else:
        console.say(f"{graph}: {count(len(known), 'node')}, {count(known.size(), 'edge')}.")
        _show(found)
        console.next_step(_next_step(found, has_panel=panel is not None))


def _warn_of_near_twins(known: nx.DiGraph, graph: Path) -> None:
    """One variable under two spellings would hide its loops."""
    from planner.records.names import fold

    first: dict[str, str] = {}
    if twins := [
        f"{twin!r} and {node!r}" for node in known if (twin := first.setdefault(fold(node), node)) != node
    ]:
        console.warn(
            f"{graph}: {'; '.join(twins[:5])} are read as two variables. If they are one, spell it one way."
        )


def _in_panel_spelling(known: nx.DiGraph, shelf: Panel, graph: Path, panel: Path) -> nx.DiGraph:
    import networkx as nx

    try:
        spelled = shelf.columns(list(known), unmeasured=True)
    except InputError as error:
        raise InputError(f"{graph}: among its nodes, {error}") from None
    targets = shelf.targets(frozenset(shelf.reagents), "activity", "abundance")
    if missing := sorted(targets - spelled.keys()):
        message = f"{graph} has no node for {listing(missing, _MOST_NAMES)}, which {panel} has reagents for."
        if len(missing) == len(targets):
            raise InputError(
                f"{message} List the graph's spellings under the panel's `variables`, and spell "
                "`unmeasured` nodes as the graph does."
            )
        console.warn(message)
    return nx.relabel_nodes(known, {node: variable for variable, node in spelled.items()})


def _show(found: Breakers) -> None:
    if found.breakers:
        console.say(f"Breakers ({len(found.breakers):,}): {', '.join(found.breakers)}")
        if found.reagents:
            console.say(f"Reagents: {', '.join(found.reagents)}")
        proof = "proven cheapest" if found.optimal else f"no set costs less than {found.lower_bound:g}"
        console.say(f"Cost: {found.cost:g} ({proof})")
    elif not found.unbreakable:
        console.say("It has no loop, so it needs no breakers.")
    if found.unbreakable:
        loops = ([loop_name(loop)] for loop in found.unbreakable)
        console.table("Loops that no reagent can break", ["loop"], loops, most=_MOST_LOOPS)


def _next_step(found: Breakers, has_panel: bool) -> str:
    if found.unbreakable:
        return "add to the panel an activity or abundance reagent for a node on each of these loops."
    if not found.optimal:
        return "use these breakers, or raise --time-limit to look for cheaper ones."
    if found.breakers and not has_panel:
        return "add --panel FILE to choose among the reagents that you have."
    start = console.command("init", "DIR", "--panel", "FILE")
    return f"test this graph in a campaign, with it as the panel's `prior.network`: {start}"
