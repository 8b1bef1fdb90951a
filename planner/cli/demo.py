"""`planner demo`."""

from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import console
from planner.cli.campaign import show_batch
from planner.cli.networks import ARROWS, show_loops

if TYPE_CHECKING:
    from planner.oracles.truth import Truth
    from planner.records.network import Network


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the campaign and its report.")] = Path(
        "planner-demo"
    ),
    seed: Annotated[int, typer.Option(min=0, help="Draws the lab's mechanisms and its cells.")] = 0,
) -> None:
    """Run a whole campaign on a simulated lab, and compare the result with the truth."""
    from planner.campaign.campaign import Campaign
    from planner.report.page import write_report
    from planner.simulation.trial import play
    from planner.simulation.world import build_world

    world = build_world("figure4", "discrete", seed, wells=80, cells_per_well=50)
    folder = _free_folder(out)
    if folder != out:
        console.warn(f"{out} is in use and stays as it is; this run goes to {folder}.")
    campaign = Campaign.create(folder, world.panel, seed=seed)
    console.say(
        "The lab hides the network of Figure 4 in Itani et al. (2010): 14 variables, 16 edges and two "
        f"feedback loops.\nThe planner has {', '.join(world.panel.reagents)} and 80 wells of 50 cells."
    )
    for batch in play(campaign, world.lab):
        show_batch(batch, campaign)
    console.say(f"\nStopped. {campaign.stop_reason}")
    _show_against_truth(campaign.network(), world.truth)
    write_report(campaign, folder / "report.html")
    console.next_step(f"open {folder / 'report.html'}, or run {console.command('status', folder)}")


def _free_folder(out: Path) -> Path:
    """`out`, or a new folder inside it if it holds anything that a campaign would write."""
    from planner.campaign.store import FILE_NAME

    def taken(folder: Path) -> bool:
        return any(any(folder.glob(name)) for name in (FILE_NAME, "report.html", "batch-*", "withdrawn-*"))

    return next(f for f in chain([out], (out / f"demo-{number}" for number in count(2))) if not taken(f))


def _show_against_truth(network: Network, truth: Truth) -> None:
    from planner.simulation.scoring import score

    rows = []
    for edge in network.edges:
        real = edge.kind == "directed" and truth.graph.has_edge(edge.source, edge.target)
        if real or edge.status == "present":
            arrow = ARROWS[edge.kind]
            linked = truth.graph.to_undirected(as_view=True).has_edge(edge.source, edge.target)
            fact = "an edge" if real else "linked" if linked and edge.kind == "unoriented" else "no such edge"
            rows.append((f"{edge.source} {arrow} {edge.target}", edge.status, f"{edge.confidence:.2f}", fact))
    console.table("Learned edges against the truth", ["edge", "verdict", "confidence", "truth"], rows)
    result = score(network, truth)
    console.say(
        f"\nFound {result.correct} of {result.true_edges} edges, with {result.inverted} inverted and "
        f"{result.added} added."
    )
    show_loops(network)
