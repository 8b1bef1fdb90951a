"""`planner predict`: the readings to expect of conditions, or the conditions that best reach a goal."""

from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import console
from planner.cli.campaign import Folder, open_campaign
from planner.errors import InputError
from planner.records.condition import CONTROL, condition_name
from planner.records.self_check import interval_text, reading_text
from planner.records.times import time_name, time_phrase

if TYPE_CHECKING:
    import pandas as pd

_USUAL_TOP = 10
_MOST_GENES = 20
_GOAL_HELP = "Rank the allowed combinations toward the {} of these variables, such as ERK,AKT."


def predict(
    folder: Folder,
    conditions: Annotated[
        list[str] | None, typer.Argument(metavar="CONDITION...", help="Such as control or U0126@3+EGF.")
    ] = None,
    block: Annotated[str | None, typer.Option(help="One donor or cell line; each by default.")] = None,
    time: Annotated[
        list[str] | None,
        typer.Option(
            help="When a time course is read; may be repeated. Each time by default; to rank, the last."
        ),
    ] = None,
    lowest: Annotated[list[str] | None, typer.Option(help=_GOAL_HELP.format("lowest"))] = None,
    highest: Annotated[list[str] | None, typer.Option(help=_GOAL_HELP.format("highest"))] = None,
    given: Annotated[str | None, typer.Option(help="Rank what to add to this condition.")] = None,
    max_reagents: Annotated[
        int | None, typer.Option(min=1, help="Rank combinations of up to this many; the panel's by default.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, help="Keep this many of each block's ranking; 10 are shown by default."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A table to write: .csv .tsv .xlsx .parquet")] = None,
    json: console.Json = False,
) -> None:
    """Predict the readings of untried wells, or rank combinations toward a goal."""
    if bool(conditions) == bool(lowest or highest):
        raise InputError("Name either conditions to predict, or a goal such as `--lowest ERK,AKT`.")
    if conditions and (given or max_reagents or top):
        raise InputError("--given, --max-reagents and --top are for ranking. Leave them out, or name a goal.")
    if not conditions and len(time or ()) > 1:
        raise InputError("A ranking is for one time. Give --time once.")

    from planner.prediction.expected import asked_conditions, cautions, expected_readings
    from planner.prediction.files import check_predictions_out, write_predictions
    from planner.records.asked_times import asked_time, parsed_time, time_cautions
    from planner.records.ranking import Goal, most_of_a_size

    times = sorted(set(map(parsed_time, time or ())))
    if out:
        check_predictions_out(out)
    campaign = open_campaign(folder)
    panel = campaign.panel
    asked = asked_conditions(conditions or (), panel)
    background = panel.condition(given or CONTROL)
    goal = None if asked else Goal.of(panel, lowest or (), highest or ())
    if not (measurements := campaign.measurements()).wells:
        add = console.command("add", folder)
        raise InputError(f"{folder}: no usable results are in yet. Add some with {add} FILE...")
    times = [asked_time(own, measurements.times) for own in times]
    if goal:
        table = campaign.network().rank(goal.lowest, goal.highest, block, background, max_reagents, *times)
        table = table[table["rank"] <= (top or len(table))]
        shown = table[table["rank"] <= (top or _USUAL_TOP)]
        asked = [panel.condition(name) for name in shown["reagents"]]
    else:
        shown = table = expected_readings(campaign.network(), asked, block, times)
    notes = list(cautions(asked, measurements, panel, dict.fromkeys(table.get("block", ()))))
    notes += time_cautions(table.get("time", ()), measurements.times)
    if goal and "time" in table and not times:
        notes.append("This ranks at the last time that was read. Choose another with --time.")
    if goal and panel.is_screen:
        notes.append("Guides against the goal's genes, and those upstream of them, are weighed first.")
    if goal and not table.attrs.get("complete"):
        most = most_of_a_size(panel)
        notes.append(f"Only {most:,} combinations of a size were weighed, grown from the best smaller ones.")
    if out:
        write_predictions(table, out)
    if json:
        unstated = table.isna() | table.isin([inf, -inf])
        rows = table.astype(object).mask(unstated, None).to_dict("records")
        console.emit_json({"ranking" if goal else "predictions": rows, "notes": notes})
        return
    if goal:
        when = f", at {time_phrase(table['time'].iloc[0])}" if "time" in table else ""
        _show_ranking(shown, f"The {goal}{when}", condition_name(background))
    elif panel.is_screen:
        _show_counts(shown, expected_readings(campaign.network(), [CONTROL], block))
    else:
        _show_readings(shown)
    for note in notes:
        console.say(f"Note: {note}")
    if out:
        console.say(f"Wrote {out}.")
    what = "which genes regulate" if panel.is_screen else "how well the model has predicted so far"
    console.next_step(f"see {what} with {console.command('status', folder)}")


def _show_readings(table: pd.DataFrame) -> None:
    labels = [name for name in ("variable", "state", "block", "time") if name in table]
    if "time" in table:
        # A variable's course reads down the page.
        courses = table.groupby(["reagents", *labels[:-1]], sort=False).ngroup()
        table = table.assign(time=table["time"].map(time_name)).iloc[courses.argsort(kind="stable")]
    what = "share of cells" if "state" in table else "reading"
    for name, own in table.groupby("reagents", sort=False):
        rows = [
            (*map(row.get, labels), *(reading_text(row[end]) for end in ("expected", "low", "high")))
            for row in own.to_dict("records")
        ]
        console.table(f"{name}: the {what} in a new well", [*labels, "expected", "5%", "95%"], rows)


def _show_counts(table: pd.DataFrame, control: pd.DataFrame) -> None:
    """The genes that are furthest from the non-targeting cells."""
    labels = [name for name in ("variable", "block") if name in table]
    table = table.merge(control[[*labels, "expected"]].rename(columns={"expected": "control"}), on=labels)
    ends = table[["expected", "control"]]
    table = table.assign(likeness=ends.min(axis=1) / ends.max(axis=1))
    numbers = ["control", "expected", "low", "high"]
    for name, own in table.groupby("reagents", sort=False):
        rows = [
            (*map(row.get, labels), *(reading_text(row[number]) for number in numbers))
            for row in own.sort_values("likeness", kind="stable").to_dict("records")
        ]
        headings = ["gene", *labels[1:], "control", "expected", "5%", "95%"]
        console.table(
            f"{name}: mean counts in a typical cell, most changed first", headings, rows, _MOST_GENES
        )


def _show_ranking(table: pd.DataFrame, title: str, background: str) -> None:
    headings = ["", "reagents", "change (90% interval)", "best", "excess over adding up", "tried"]
    for block, own in table.groupby("block", sort=False) if "block" in table else [("", table)]:
        rows = [
            (
                row.rank,
                row.reagents,
                interval_text(*_rounded(row.change, row.low, row.high)),
                f"{row.chance_best:.0%}",
                interval_text(*_rounded(row.excess, row.excess_low, row.excess_high)) if combined else "",
                "yes" if row.tried else "no",
            )
            for row, combined in zip(own.itertuples(), own["excess"].notna(), strict=True)
        ]
        console.table(title + (f", in {block}" if block else ""), headings, rows)
    console.say(
        f"\nA change is the goal's mean against {background}, in natural logs where the readings were "
        "logged: -0.69 is half.\n`best` is the chance of being the best, if the model is right."
    )


def _rounded(*numbers: float) -> list[float]:
    """Rounding errors would show as an excess."""
    return [round(number, 6) + 0.0 for number in numbers]
