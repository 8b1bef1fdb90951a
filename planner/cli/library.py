"""Showing a screen's batch, as guides and cells."""

from typing import TYPE_CHECKING

from planner.cli import console

if TYPE_CHECKING:
    from planner.campaign.campaign import Campaign
    from planner.records.batch import Batch

_MOST_GUIDES = 15


def show_library(batch: Batch, campaign: Campaign) -> None:
    from planner.formats.guide_library import shown_library

    shown = shown_library(batch, campaign.panel)
    cost = batch.outlay(campaign.panel, campaign.batches)
    title = f"Batch {batch.number}: {batch.library_size(campaign.panel)}, cost {cost:,g}"
    console.table(title, list(shown.columns), shown.itertuples(index=False), _MOST_GUIDES)
    for note in batch.notes:
        console.say(note)
