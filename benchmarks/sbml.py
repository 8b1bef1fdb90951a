"""Strategies on the published kinetic models in the data folder, with the study's defaults."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from planner.errors import InputError
from planner.study.launch import run_study
from planner.study.store import Store
from planner.study.tables import results_table, summary_table

_SHOWN = ["arm", "replicates", "failed", "wells", "errors", "low", "high", "false_share", "correct"]


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    size = ["replicates=1", "oracle.cells_per_well=20", "budget.wells=24"] if quick else ["replicates=20"]
    tables = []
    for path in sorted((data / "sbml").glob("*.xml")) if data else ():
        lab = ["network=sbml", "oracle=sbml", f"network.path='{path}'", "strategy=adaptive,random,itani"]
        with TemporaryDirectory() as out:
            try:
                run_study([*lab, *size, "workers=1", f"out='{out}'"], multirun=True)
            except InputError as error:
                print(f"Left out: {error}", file=sys.stderr)
                continue
            results = results_table(Store(Path(out)))
        table = summary_table(results)[_SHOWN].assign(true_edges=results["true_edges"].max())
        table.insert(0, "model", path.stem)
        tables.append(table)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["model", *_SHOWN])
