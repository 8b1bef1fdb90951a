"""`planner deduce`: what independence facts say of each edge."""

from pathlib import Path
from typing import Annotated

import typer

from planner.cli import console, networks

_CLAIM = "'a -> b', 'a <-> b' (a hidden cause), 'a ~> b' (an ancestor) or 'a ~> a' (on a loop)"


def deduce(
    facts: Annotated[Path, typer.Argument(help="A table with x, y, given, intervened and independent.")],
    out: networks.Out,
    separation: Annotated[str, typer.Option(help="d, or sigma, which holds for nonlinear loops too.")] = "d",
    all: networks.All = False,
    loops: Annotated[bool, typer.Option(help="Allow feedback loops.")] = True,
    hidden_causes: Annotated[bool, typer.Option(help="Allow hidden common causes.")] = True,
    require: Annotated[list[str] | None, typer.Option(help=f"Known to hold: {_CLAIM}.")] = None,
    forbid: Annotated[list[str] | None, typer.Option(help="Known not to hold; written alike.")] = None,
    why: Annotated[list[str] | None, typer.Option(help="Give and explain the verdict on a claim.")] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds; what is undecided by then is unknown.")] = 60.0,
) -> None:
    """Decide each edge from independence facts, allowing for loops and hidden causes."""
    from planner.learners import deduction

    networks.check_out(out, [facts])
    result = deduction.deduce(
        facts,
        separation=separation,
        loops=loops,
        hidden_causes=hidden_causes,
        required=require or (),
        forbidden=forbid or (),
        time_limit=time_limit,
    )
    networks.save_network(result, out, all)
    networks.show_network(result)
    if result.best is not None:
        console.say(f"Best graph: {result.best}")
    console.say(f"Wrote {out}")
    for claim in why or ():
        console.say(f"\n{claim}: {result.why(claim)}")
    if not why:
        console.next_step("to see the reason for a verdict, run this again with --why 'a -> b'")
