"""`planner report`."""

from pathlib import Path
from typing import Annotated

import typer

from planner.cli import console
from planner.cli.campaign import Folder, open_campaign, what_next
from planner.cli.networks import check_report


def report(
    folder: Folder,
    out: Annotated[
        Path | None, typer.Option(help="The HTML file to write; report.html in DIR by default.")
    ] = None,
) -> None:
    """Write one HTML page, which works offline: the network, its evidence and what to run next."""
    path = out or folder / "report.html"
    check_report(path)
    campaign = open_campaign(folder)

    from planner.report.page import write_report

    write_report(campaign, path)
    console.say(f"Wrote {path}.")
    then = "" if campaign.stop_reason else f", then {what_next(campaign)}"
    console.next_step(f"open {path} in a browser{then}")
