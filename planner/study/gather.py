"""Gather a study's folder into tables and a figure."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from planner.errors import InputError
from planner.formats.output import opening, refuse_foreign, replacing
from planner.formats.tables import write_table
from planner.report.fonts import quiet_about_glyphs
from planner.study.figure import errors_against_wells
from planner.study.store import Store
from planner.study.tables import ceiling_table, results_table, savings_table, summary_table

_HEADINGS = {
    "results.csv": "family,arm,budget,seed,",
    "summary.csv": "family,arm,budget,replicates,",
    "savings.csv": "family,wells,errors,rival,",
    "ceiling.csv": "family,budget,best_fixed,",
}
_FIGURES = ("errors.svg", "errors.png")


@dataclass(frozen=True)
class Gathered:
    results: pd.DataFrame
    summary: pd.DataFrame
    savings: pd.DataFrame
    ceiling: pd.DataFrame


def check_tables(folder: Path) -> None:
    """Refuse a folder in which `gather` would overwrite files that it did not write."""
    for name in _HEADINGS:
        refuse_foreign(folder / name, lambda path: opening(path).startswith(_HEADINGS[path.name]))
    for name in _FIGURES:
        refuse_foreign(folder / name, lambda _: (folder / "summary.csv").exists())


def gather(folder: Path) -> Gathered:
    """Write a CSV file of each table, and errors.svg and .png, from the replicates so far."""
    records = list(Store(folder))
    if not records:
        raise InputError(f"{folder} holds no replicates. Give the `out` folder of a study.")
    check_tables(folder)
    results = results_table(records)
    summary = summary_table(results)
    gathered = Gathered(results, summary, savings_table(summary), ceiling_table(summary))
    for name, table in vars(gathered).items():
        write_table(table, folder / f"{name}.csv")
    if summary["replicates"].any():
        figure = errors_against_wells(summary)
        for name in _FIGURES:
            with replacing(folder / name) as scratch, quiet_about_glyphs():
                figure.savefig(scratch, dpi=160, metadata={"Date": None})
    return gathered
