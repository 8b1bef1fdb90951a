"""Pooled screens: the learner beside the z-score and published methods, on the same cells.

`200` and `1000` are simulated screens of so many genes, `cells` compares strategies, and `frangieh` is real.
Seconds are CPU time. They and the memory include starting Python and loading the cells.
A method gets an hour. Slow ones run only if `--methods` names them: `gies`, and the peers at 1,000 genes.
"""

import pickle
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy.stats import rankdata

import planner
from benchmarks._meter import metered
from benchmarks._screen_methods import METHODS, Answer
from benchmarks.dream4 import average_precision
from planner.records.batch import Batch, PlannedWell
from planner.simulation.scoring import mean_interval
from planner.simulation.trial import run_trial
from planner.simulation.world import World, build_world

FIRST_SEED = 5000
_MOST_SECONDS = 3600
_QUICK_GENES = 16
_USUAL_METHODS = ("planner", "z-score", "grnboost2", "inferelator")
_INTERFERON = ("IFNGR1", "IFNGR2", "JAK1", "JAK2", "STAT1")
_HLA = ("HLA-A", "HLA-B", "HLA-C", "HLA-E")


def simulated(
    genes: int,
    usual_seeds: int,
    usual_methods: Sequence[str],
    data: Path | None,
    quick: bool,
    seeds: Sequence[int] = (),
    methods: Sequence[str] = (),
) -> pd.DataFrame:
    """`false_in_top` is the false share of a method's best pairs, as many as there are true edges."""
    rows = []
    for seed in seeds or range(FIRST_SEED, FIRST_SEED + (1 if quick else usual_seeds)):
        world = build_world("screen", "screen", seed, **_size(genes, quick))
        truth = world.truth.links() > 0
        for row, answer in _answers(even_screen(world), world.panel, methods or usual_methods):
            rows.append({"seed": seed, "true_edges": truth.sum(), **row, **_accuracy(answer, truth)})
    by_method = pd.DataFrame(rows).groupby("method", sort=False)
    table = by_method.mean().drop(columns="seed").assign(megabytes=by_method["megabytes"].max())
    table.insert(0, "seeds", by_method.size())
    table.insert(table.columns.get_loc("claims"), "false_share", table.pop("false") / table["claims"])
    return table.reset_index()


def even_screen(world: World) -> pd.DataFrame:
    """Two batches, each with a well for every guide and the panel's controls, which favours no method."""
    conditions = [frozenset([guide]) for guide in world.panel.reagents]
    conditions += [frozenset()] * world.panel.design.controls_per_batch
    tables = []
    for number in (1, 2):
        order = np.random.default_rng(number).permutation(len(conditions))
        wells = (PlannedWell(f"w{number}-{k}", "", "", conditions[k], "") for k in order)
        batch = Batch(number, tuple(wells))
        guides = batch.to_frame()[["sample", "reagents"]].assign(batch=str(number))
        tables.append(guides.merge(world.lab.run(batch)))
    return pd.concat(tables, ignore_index=True)


def cells(data: Path | None, quick: bool, seeds: Sequence[int] = ()) -> pd.DataFrame:
    rows = []
    for strategy, times in (("adaptive", 1), ("singles", 1), ("singles", 2)):
        trials = []
        for seed in seeds or range(FIRST_SEED, FIRST_SEED + (1 if quick else 10)):
            world = partial(build_world, "screen", "screen", seed, **_size(200, quick))
            world, started = world(wells=times * world().panel.budget.wells), time.process_time()
            trial = run_trial(world, strategy, seed).summary()
            used = trial["wells"] * world.panel.assay.cells_per_well
            trials.append(trial | {"cells": used, "seconds": time.process_time() - started})
        table = pd.DataFrame(trials)
        means = table.mean()
        rows.append(
            {"strategy": strategy, "budget": f"{times}x", **means[["cells", "true_edges"]]}
            | dict(zip(("errors", "low", "high"), mean_interval(table["errors"]), strict=True))
            | {"false_share": means["false_claims"] / max(1e-9, means["claims"]), "seconds": means["seconds"]}
        )
    return pd.DataFrame(rows)


def frangieh(data: Path | None, quick: bool, methods: Sequence[str] = ()) -> pd.DataFrame:
    """The 20 pairs from the interferon receptor, the JAKs and STAT1 to four HLA genes, and the way back.

    Paths run along a method's claims. Ranks are medians, among all pairs. Only STAT1 acts directly.
    """
    if data is None:
        return pd.DataFrame({"note": ["Needs the public data: pass --data."]})
    table, panel = load_frangieh(data / "perturbation" / "frangieh", _INTERFERON + _HLA if quick else ())
    causes, effects = ([panel.variables.index(gene) for gene in own] for own in (_INTERFERON, _HLA))
    rows = []
    for row, answer in _answers(table, panel, methods or _USUAL_METHODS):
        if answer and answer.claims is not None:
            reaches = np.isfinite(nx.floyd_warshall_numpy(nx.DiGraph(answer.claims)))
            row["claims"] = answer.claims.sum()
            row["paths_of_20"] = reaches[np.ix_(causes, effects)].sum()
            row["paths_backwards"] = reaches[np.ix_(effects, causes)].sum()
            row["edges_backwards"] = answer.claims[np.ix_(effects, causes)].sum()
        if answer:
            ranks = _ranks(answer.ranking)
            row["rank"] = np.median(ranks[np.ix_(causes, effects)])
            row["rank_from_stat1"] = np.median(ranks[causes[-1], effects])
            row["rank_backwards"] = np.median(ranks[np.ix_(effects, causes)])
        rows.append(row)
    return pd.DataFrame(rows)


def load_frangieh(folder: Path, only: Sequence[str] = ()) -> tuple[pd.DataFrame, planner.Panel]:
    """The files hold log(1 + counts per 100,000), so a cell's step between values gives back its library."""
    genes, tables = pd.read_csv(folder / "genes.csv")["Genes"].tolist(), []
    for listing in sorted(folder.glob("ifn/*/intervention-set.npy")):
        for number, (place,) in enumerate(np.load(listing)):
            scaled = np.expm1(np.load(listing.with_name(f"dataset-{number}.npy")))
            step = _steps(scaled)
            counts = pd.DataFrame((scaled / step[:, None]).round().astype(np.uint16), columns=genes)
            guide = f"ko-{genes[place]}"
            tables.append(counts.assign(sample=guide, reagents=guide, library=(1e5 / step).round()))
    kept = list(only or genes)
    guides = {f"ko-{gene}": {"target": gene, "effect": "abundance"} for gene in kept}
    table = pd.concat(tables).query("reagents in @guides").reset_index(drop=True)
    panel = planner.Panel.from_mapping({"readout": "counts", "variables": kept, "reagents": guides})
    return table[["sample", "reagents", "library", *kept]].assign(batch="1", lane="1"), panel


def _steps(scaled: np.ndarray) -> np.ndarray:
    """For each row, the largest step that makes all its values whole. The least may be several counts."""
    least = np.where(scaled > 0, scaled, np.inf).min(axis=1)
    steps = least[:, None] / np.arange(1, 11)
    counts = scaled[:, None] / steps[:, :, None]
    return steps[np.arange(len(steps)), (np.abs(counts - counts.round()).max(axis=2) < 0.01).argmax(axis=1)]


def _size(genes: int, quick: bool) -> dict[str, int]:
    return {"size": _QUICK_GENES, "cells_per_well": 25} if quick else {"size": genes}


def _answers(
    table: pd.DataFrame, panel: planner.Panel, methods: Sequence[str]
) -> Iterator[tuple[dict[str, object], Answer | None]]:
    """A method that runs out of time has no answer."""
    for unknown in sorted(set(methods) - METHODS.keys()):
        raise SystemExit(f"There is no method {unknown!r}. Use any of: {', '.join(METHODS)}.")
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "cells.pickle").open("wb") as file:
            pickle.dump((table, panel), file)
        for method in methods:
            arguments = ("-m", "benchmarks._screen_methods", method, folder, str(_MOST_SECONDS))
            usage, left = metered(*arguments, folder=Path(__file__).parents[1]), Path(folder, "answer.pickle")
            answer = Answer(*pickle.loads(left.read_bytes())) if left.exists() else None
            left.unlink(missing_ok=True)
            row = {"method": method, "finished": float(bool(answer)), "cells": len(table)}
            yield row | {"seconds": usage.seconds, "megabytes": usage.megabytes}, answer


def _accuracy(answer: Answer | None, truth: np.ndarray) -> dict[str, float]:
    figures = dict.fromkeys(("average_precision", "false_in_top", "claims", "false"), np.nan)
    if answer:
        pairs = ~np.eye(len(truth), dtype=bool)
        last = np.sort(answer.ranking[pairs])[-truth.sum()]
        above, tied = pairs & (answer.ranking > last), pairs & (answer.ranking == last)
        found = truth[above].sum() + truth[tied].mean() * (truth.sum() - above.sum())
        figures["average_precision"] = average_precision(answer.ranking, truth)
        figures["false_in_top"] = 1 - found / truth.sum()
    if answer and answer.claims is not None:
        figures |= {"claims": answer.claims.sum(), "false": (answer.claims & ~truth).sum()}
    return figures


def _ranks(ranking: np.ndarray) -> np.ndarray:
    """From 1, with ties at their mean."""
    off_diagonal = np.where(np.eye(len(ranking), dtype=bool), -np.inf, ranking)
    return rankdata(-off_diagonal).reshape(ranking.shape)


PARTS = {
    "200": partial(simulated, 200, 5, _USUAL_METHODS),
    "1000": partial(simulated, 1000, 2, ["planner", "z-score"]),
    "cells": cells,
    "frangieh": frangieh,
}
