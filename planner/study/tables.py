"""A study's replicates as tidy tables.

A `family` is a kind of world and an `arm` a way to study it. Each label holds the names of its configs and
every setting in which configs of those names differ, so unlike replicates are never averaged together.
"""

from collections.abc import Iterable
from dataclasses import fields

import numpy as np
import pandas as pd

from planner.simulation.loop_scoring import LOOP_RESULTS
from planner.simulation.scoring import Score, mean_interval
from planner.study.settings import GROUPS
from planner.study.store import Record

_CELL = ["family", "arm", "budget"]
_FIXED = ("random", "singles", "separating")
_MEANS = ["wells", "cost", "correct", "inverted", "added", "denied", "ruled_out", *LOOP_RESULTS]
_RESULTS = [*(field.name for field in fields(Score)), "wells", "batches", "conditions", "cost", *LOOP_RESULTS]


def results_table(records: Iterable[Record]) -> pd.DataFrame:
    """A row for each replicate: labels, result or `error`, then every setting."""
    records = list(records)
    settings = pd.DataFrame([_flat(record["settings"]) for record in records], dtype=object).sort_index(
        axis=1
    )
    names = {group: settings.pop(f"names.{group}") for group in GROUPS}
    seeds, budgets = settings.pop("seed").astype(int), settings.pop("budget.wells")
    of_arm = settings.columns.str.startswith(("strategy.", "learner."))
    reader = (", read by " + names["learner"]).where(names["learner"] != "own", "")
    labels = {
        "family": _qualified(names["network"] + ", " + names["oracle"], settings.loc[:, ~of_arm]),
        "arm": _qualified(names["strategy"] + reader, settings.loc[:, of_arm]),
        "budget": pd.to_numeric(budgets, errors="coerce"),
        "seed": seeds,
    }
    results = pd.DataFrame([record.get("result", {}) for record in records], columns=_RESULTS, dtype=float)
    results["error"] = [record.get("error", "") for record in records]
    table = pd.concat([pd.DataFrame(labels | names), results, settings], axis=1)
    return table.sort_values([*_CELL, "seed"], ignore_index=True)


def summary_table(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each family, arm and budget: means, with a 95% interval for the errors."""
    rows = []
    for cell, tried in results.groupby(_CELL, dropna=False):
        done = tried[tried["error"] == ""]
        row = dict(zip(_CELL, cell, strict=True)) | {
            "replicates": len(done),
            "failed": len(tried) - len(done),
        }
        row |= zip(("errors", "low", "high"), mean_interval(done["errors"]), strict=True)
        row["false_share"] = done["false_claims"].sum() / max(1, done["claims"].sum())
        rows.append(row | done[_MEANS].mean().to_dict())
    return pd.DataFrame(rows)


def savings_table(summary: pd.DataFrame, arm: str = "adaptive") -> pd.DataFrame:
    """How many times the wells of `arm` each rival needs to make as few errors.

    The rival's curve is interpolated in the log of wells. Where the match lies outside its budgets, the
    nearest one gives a bound, and `relation` is `>` or `<`.
    """
    rows = []
    summary = summary.dropna(subset="errors")
    for own in summary[summary["arm"] == arm].itertuples():
        for rival, curve in summary[(summary["family"] == own.family) & (summary["arm"] != arm)].groupby(
            "arm"
        ):
            errors, wells = curve["errors"].to_numpy(), curve["wells"].to_numpy()
            matches = np.flatnonzero(errors <= own.errors)
            if len(matches) == 0:
                relation, needed = ">", wells[-1]
            elif matches[0] == 0:
                relation, needed = "<" if errors[0] < own.errors else "about", wells[0]
            else:
                around = [matches[0], matches[0] - 1]
                relation, needed = (
                    "about",
                    np.exp(np.interp(own.errors, errors[around], np.log(wells[around]))),
                )
            rows.append((own.family, own.wells, own.errors, rival, relation, needed / own.wells))
    return pd.DataFrame(rows, columns=["family", "wells", "errors", "rival", "relation", "times_the_wells"])


def ceiling_table(summary: pd.DataFrame) -> pd.DataFrame:
    """At each budget, the errors of the best fixed design, of `adaptive` and of `ceiling`.

    `share` is the part of the ceiling's gain that `adaptive` gets, where the ceiling gains anything.
    """
    rows = []
    for cell, arms in summary.dropna(subset="errors").groupby(["family", "budget"]):
        errors = arms.set_index("arm")["errors"]
        if len(fixed := errors.filter(_FIXED)) and {"adaptive", "ceiling"} <= set(errors.index):
            gain, room = fixed.min() - errors["adaptive"], fixed.min() - errors["ceiling"]
            share = gain / room if room > 0 else np.nan
            rows.append((*cell, fixed.idxmin(), fixed.min(), errors["adaptive"], errors["ceiling"], share))
    return pd.DataFrame(
        rows, columns=["family", "budget", "best_fixed", "fixed", "adaptive", "ceiling", "share"]
    )


def _flat(settings: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _qualified(names: pd.Series, settings: pd.DataFrame) -> pd.Series:
    labels = names.copy()
    for key, values in settings.items():
        text = values.map(lambda value: "default" if value != value else str(value))
        varies = text.groupby(names).transform("nunique") > 1
        labels += (f", {key}=" + text).where(varies, "")
    return labels
