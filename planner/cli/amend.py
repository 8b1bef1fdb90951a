"""The commands that change a campaign's record: exclude, restore, correct, update and withdraw."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import console
from planner.cli.campaign import Folder, campaign_panel, open_campaign, what_next
from planner.records.wording import listing

if TYPE_CHECKING:
    from planner.campaign.campaign import Campaign

Wells = Annotated[list[str], typer.Argument(metavar="SAMPLE...", help="The wells' ids.")]
Reason = Annotated[str, typer.Option(help="Why; the campaign keeps it.")]


def exclude(folder: Folder, samples: Wells, reason: Reason) -> None:
    """Leave wells out of the learning."""
    campaign = open_campaign(folder)
    campaign.exclude(samples, reason)
    _done(campaign, f"Excluded {listing(samples, 8)}.")


def restore(folder: Folder, samples: Wells, reason: Reason) -> None:
    """Use wells again that were excluded or set aside."""
    campaign = open_campaign(folder)
    campaign.restore(samples, reason)
    _done(campaign, f"Restored {listing(samples, 8)}.")


def correct(
    folder: Folder,
    samples: Wells,
    reagents: Annotated[str, typer.Option(help="What they really held: a+b, or control.")],
    reason: Reason,
) -> None:
    """Say what wells really held."""
    campaign = open_campaign(folder)
    campaign.correct(samples, reagents, reason)
    _done(campaign, f"Corrected {listing(samples, 8)} to {reagents}.")


def update(folder: Folder, panel: Annotated[Path, typer.Option(help="The changed panel.")]) -> None:
    """Change the panel's pins, vetoes, focus, budget, times or prior."""
    campaign = open_campaign(folder)
    with campaign_panel(panel) as new:
        changed = [key for (key, old), (_, value) in zip(campaign.panel, new, strict=True) if old != value]
        campaign.update_panel(new)
    message = f"Changed {listing(changed, 12)}." if changed else "The panel is the same."
    if changed and (pending := campaign.pending):
        again = console.command("withdraw", folder)
        message += f" Batch {pending.number} stays as planned; if it is not yet run, {again} takes it back."
    _done(campaign, message)


def withdraw(folder: Folder) -> None:
    """Take back the pending batch, if it was not run."""
    campaign = open_campaign(folder)
    campaign.withdraw()
    _done(
        campaign,
        "Withdrew the batch. Throw its printed sheets away: the next plan has new ids and plate names.",
    )


def _done(campaign: Campaign, message: str) -> None:
    console.say(message)
    console.next_step(what_next(campaign))
