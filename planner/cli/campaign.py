"""The commands of a campaign's round: init, plan, add and graph."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import console
from planner.cli.learn import Samples
from planner.cli.library import show_library
from planner.cli.networks import (
    All,
    Block,
    Out,
    check_out,
    is_figure,
    of_block,
    save_network,
    show_findings,
    show_network,
)
from planner.errors import InputError
from planner.records.condition import condition_name, condition_order
from planner.records.times import time_name
from planner.records.wording import count, count_nodes, listing

if TYPE_CHECKING:
    from planner.campaign.campaign import Campaign
    from planner.records.batch import Batch
    from planner.records.panel import Panel

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The campaign's folder.")]


def open_campaign(folder: Path) -> Campaign:
    from planner.campaign.campaign import Campaign

    return Campaign.open(folder)


def what_next(campaign: Campaign) -> str:
    if pending := campaign.pending:
        add = f"{console.command('add', campaign.folder)} FILE..."
        if len(missing := campaign.missing(pending)) == len(pending):
            return f"run batch {pending.number}, then {add}"
        close = console.command("add", campaign.folder, "--close")
        return f"add the other {count(len(missing), 'well')} with {add}, or mark them failed with {close}"
    return console.command("report" if campaign.stop_reason else "plan", campaign.folder)


def init(
    folder: Folder,
    panel: Annotated[Path | None, typer.Option(help="The panel, as YAML or a workbook.")] = None,
    strategy: Annotated[
        str, typer.Option(help="adaptive, itani, singles, random or separating.")
    ] = "adaptive",
    seed: Annotated[int, typer.Option(help="The same seed and results give the same plans.")] = 0,
    from_midas: Annotated[Path | None, typer.Option(help="Draft the panel from this MIDAS file.")] = None,
    from_h5ad: Annotated[Path | None, typer.Option(help="Draft the panel from this pooled screen.")] = None,
    genes: Annotated[
        int | None, typer.Option(help="With --from-h5ad: genes to model; 1,000 if not given.")
    ] = None,
    guides: Annotated[str | None, typer.Option(help="With --from-h5ad: the obs column of guides.")] = None,
) -> None:
    """Start a campaign. Without --panel, write a panel to fill in."""
    drafts = [name for name, file in (("--from-midas", from_midas), ("--from-h5ad", from_h5ad)) if file]
    if drafts and (panel or len(drafts) > 1):
        other = "--panel uses one" if panel else f"so does {drafts[1]}"
        raise InputError(f"{drafts[0]} drafts a panel, and {other}. Give one of them.")
    if not from_h5ad and (genes is not None or guides):
        raise InputError(
            "--genes and --guides are for a draft. Give --from-h5ad FILE too, or leave them out."
        )
    if panel is None:
        _draft_panel(folder, from_midas, from_h5ad, genes, guides)
        return
    from planner.campaign.campaign import Campaign
    from planner.design.limits import spent_reason

    with campaign_panel(panel) as loaded:
        campaign = Campaign.create(folder, loaded, strategy, seed)
    sizes = f"{count_nodes(loaded.variables, loaded.unmeasured)}, {count(len(loaded.reagents), 'reagent')}"
    console.say(f"Started a campaign in {folder}: {sizes}, strategy {strategy}.")
    if reason := spent_reason(campaign.situation()):
        console.warn(f"{reason} Then run {console.command('update', folder, '--panel', panel)}")
    console.next_step(what_next(campaign))


def plan(folder: Folder, json: console.Json = False) -> None:
    """Write the next batch, or show the pending one again."""
    from planner.campaign.batch_files import wells_file

    campaign = open_campaign(folder)
    batch = campaign.ask()
    wells = batch and wells_file(batch.number, folder)
    if json:
        console.emit_json(
            {"done": False, "wells": str(wells)} if wells else {"done": True, "reason": campaign.stop_reason}
        )
        return
    if batch and wells:
        (show_library if campaign.panel.is_screen else show_batch)(batch, campaign)
        files = listing(sorted(file.name for file in wells.parent.iterdir()), 12)
        console.say(f"\nFiles in {wells.parent}: {files}.")
    else:
        console.say(f"No further batch. {campaign.stop_reason}")
    console.next_step(what_next(campaign))


def add(
    folder: Folder,
    files: Annotated[list[Path] | None, typer.Argument(help="Tables or instrument files.")] = None,
    close: Annotated[bool, typer.Option("--close", help="Mark the batch's missing wells failed.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Let changed results replace old ones.")] = False,
    samples: Samples = None,
) -> None:
    """Take results in, all or nothing, and check them."""
    if not files and not close:
        raise InputError("No file was given. Name the results to add, or end the batch with --close.")
    campaign = open_campaign(folder)
    before, pending = campaign.arrivals(), campaign.pending
    findings = campaign.tell(files or None, close, replace, samples)
    news = [sample for sample, entry in campaign.arrivals().items() if before.get(sample) != entry]
    added = [sample for sample in news if sample not in before]
    console.say(f"Added {count(len(added), 'well')}." if news else "No new results.")
    for note in campaign.left_out(news):
        console.say(note)
    if replaced := [sample for sample in news if sample in before]:
        console.say(f"Replaced {listing(replaced, 8)}.")
    if unplanned := [sample for sample in campaign.unplanned() if sample not in before]:
        console.say(f"Not planned, so outside the budget: {listing(unplanned, 8)}.")
    if pending:
        by_guide = campaign.panel.is_screen
        names = (condition_name(w.condition) if by_guide else w.sample for w in campaign.missing(pending))
        missing = list(dict.fromkeys(names))
        state = "waits for" if campaign.pending else "is closed. Failed:"
        console.say(
            f"Batch {pending.number} " + (f"{state} {listing(missing, 8)}." if missing else "is complete.")
        )
    show_findings(findings)
    if any(finding.set_aside for finding in findings):
        console.say(
            f"To keep a well that was set aside: {console.command('restore', folder)} SAMPLE --reason TEXT"
        )
    console.next_step(what_next(campaign))


def graph(folder: Folder, out: Out, all: All = False, block: Block = None) -> None:
    """Write the network so far, or one block's."""
    campaign = open_campaign(folder)
    check_out(out, names=campaign.panel.nodes)
    network = campaign.network()
    if block is not None:
        network = of_block(network, block, campaign.measurements)
    save_network(network, out, all, campaign.advice().breakers if is_figure(out) else ())
    show_network(network)
    console.say(f"Wrote {out}.")
    console.next_step(what_next(campaign))


def show_batch(batch: Batch, campaign: Campaign) -> None:
    wells = Counter(well.condition for well in batch.wells)
    purposes = {well.condition: well.purpose for well in batch.wells}
    cost = batch.outlay(campaign.panel, campaign.batches)
    conditions = sorted(wells, key=condition_order)
    columns: dict[str, list[object]] = {
        "reagents": [condition_name(own) for own in conditions],
        "wells": [wells[own] for own in conditions],
    }
    if batch.is_time_course:
        columns["read at"] = [
            times_tally(w.time for w in batch.wells if w.condition == c) for c in conditions
        ]
    columns["purpose"] = [purposes[own] for own in conditions]
    title = f"Batch {batch.number}: {count(len(batch), 'well')}, cost {cost:,g}"
    console.table(title, list(columns), zip(*columns.values(), strict=True))
    for note in batch.notes:
        console.say(note)


def times_tally(times: Iterable[float]) -> str:
    """As in `0, 5 (x2), 20`."""
    wells = sorted(Counter(times).items())
    return ", ".join(time_name(time) + f" (x{number})" * (number > 1) for time, number in wells)


@contextmanager
def campaign_panel(path: Path) -> Iterator[Panel]:
    """The panel in a file, which is named if the campaign refuses it."""
    from planner.campaign.panel_limits import UnfitPanelError
    from planner.formats.panel_file import read_panel

    try:
        yield read_panel(path)
    except UnfitPanelError as error:
        raise InputError(f"{path}: {error}") from None


def _draft_panel(
    folder: Path, midas: Path | None, h5ad: Path | None, genes: int | None, guides: str | None
) -> None:
    from planner.formats.output import replacing
    from planner.formats.panel_file import panel_template

    path = folder / "panel.yaml"
    start = console.command("init", folder, "--panel", path)
    if path.exists():
        raise InputError(f"{path}: it is there already. To start a campaign with it, run {start}")
    if midas:
        from planner.formats.instruments.midas_draft import draft_panel

        text = draft_panel(midas)
    elif h5ad:
        from planner.formats.screens.draft import draft_screen

        text, notes = draft_screen(h5ad, genes, guides)
        for note in notes:
            console.say(note)
        start += f", and take the cells in with {console.command('add', folder, h5ad)}"
    else:
        text = panel_template()
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    console.say(f"Wrote a panel to fill in: {path}")
    console.next_step(f"edit it, then {start}")
