"""`planner forecast`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import console
from planner.cli.campaign import open_campaign
from planner.errors import InputError
from planner.records.wording import count

if TYPE_CHECKING:
    from planner.design.identifiability import Settleable

_MOST_EDGES_LISTED = 20


def forecast(
    panel: Annotated[
        Path | None, typer.Option(help="The panel, with its assay and budget. By default the campaign's.")
    ] = None,
    campaign: Annotated[
        Path | None, typer.Option(help="Simulate the network that this campaign has found.")
    ] = None,
    sbml: Annotated[Path | None, typer.Option(help="Simulate this kinetic model.")] = None,
    goal: Annotated[float, typer.Option(help="The share of the edges to get right.")] = 0.8,
    wells: Annotated[
        list[int] | None,
        typer.Option(min=1, help="A budget to try; repeat it for more. By default: half, all, and twice."),
    ] = None,
    networks: Annotated[
        int | None, typer.Option(min=2, help="Simulated labs for each budget: 16, or 3 for a screen.")
    ] = None,
    strategy: Annotated[str, typer.Option(help="The strategy to forecast.")] = "adaptive",
    simulator: Annotated[
        str | None,
        typer.Option(help="enzyme (or its flow, mass or bulk), linear, kinetic, discrete or screen."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    workers: Annotated[int, typer.Option(help="Processes; -1 is one for each core.")] = -1,
    as_json: console.Json = False,
) -> None:
    """Say what a budget is likely to buy, before any is spent."""
    from planner.formats.panel_file import read_panel
    from planner.simulation.forecast import forecast as simulate

    if campaign and sbml:
        raise InputError("A forecast simulates one network. Give --campaign or --sbml, not both.")
    opened = open_campaign(campaign) if campaign else None
    if not (written := read_panel(panel) if panel else opened and opened.panel):
        raise InputError("A forecast needs a panel. Give --panel FILE, or --campaign DIR to use that one's.")
    network = opened.network() if opened else sbml
    try:
        result = simulate(
            written, wells or (), networks, strategy, simulator, seed, workers, network=network, goal=goal
        )
    except InputError as error:
        raise InputError(f"{panel or campaign}: {error}") from None
    if as_json:
        console.emit_json(
            {
                "budgets": result.table.to_dict("records"),
                "needed": asdict(result.needed),
                "notes": result.notes,
                "settleable": result.settleable and asdict(result.settleable),
            }
        )
        return
    console.table(
        "Expected results",
        ["budget", "wells spent", "cost", "errors", "95% interval", "edges found"],
        [
            (
                row.budget,
                f"{row.wells:.0f}",
                f"{row.cost:,.0f}",
                f"{row.errors:.1f}",
                f"{row.low:.1f} to {row.high:.1f}",
                f"{row.correct:.1f} of {row.true_edges:.1f}",
            )
            for row in result.table.itertuples()
        ],
    )
    console.say(f"\n{result.needed}\n\n" + "\n".join(result.notes))
    if result.settleable:
        _show_settleable(result.settleable)
    start = ("plan", campaign) if campaign else ("init", "campaign", "--panel", panel)
    console.next_step(console.command(*start))


def _show_settleable(found: Settleable) -> None:
    total = count(len(found.settled) + len(found.open), "edge")
    console.say(f"\nOf the prior network's {total}, independence tests could prove {len(found.settled)}.")
    if found.open:
        console.table("Open with these reagents", ["source", "target"], found.open, _MOST_EDGES_LISTED)
    if buy := found.buy:
        gain = count(len(buy.settles), "more edge")
        console.say(f"A reagent for the {buy.effect} of {buy.target} would settle the most: {gain}.")
    for note in found.notes:
        console.say(note)
