"""The default learner and strategy on time courses: DREAM4, two breast lines, and simulated labs.

The breast lines are those of Hill and others (Nat Methods 2016). Their textbook edges are model-labelled.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import planner
from benchmarks import dream4
from benchmarks._lagged import BASELINES
from planner.design.adaptive import Adaptive
from planner.design.strategy import Proposal, Situation, Stop, Strategy
from planner.simulation.scoring import mean_interval
from planner.simulation.trial import run_trial
from planner.simulation.world import World, build_world

FIRST_SEED = 7000
_NO_DATA = pd.DataFrame({"note": ["Needs the public data: pass --data."]})
_RELEASED_AT = 500

_MEK, _MAPK, _RSK, _S6K = "MEK1_pS217_S221", "MAPK_pT202_Y204", "p90RSK_pT359_S363", "p70S6K_pT389"
_AKT = ["AKT_pS473", "AKT_pT308"]
BREAST_EDGES = ((_MEK, _MAPK), (_MAPK, _RSK), (_S6K, "S6_pS235_S236"), (_S6K, "S6_pS240_S244"))
_BREAST_LIGANDS = ("EGF", "FGF1", "HGF", "IGF1", "Insulin", "NRG1", "Serum")
_BREAST_TARGETS = {"GSK690693i": _AKT, "GSK690693_GSK1120212i": [*_AKT, _MEK], "PD173074i": ["FGFR"]}

ENZYME_TIMES = (0, 2, 5, 10, 20, 60)
SBML_MODELS = {
    "Brown": ("BIOMD0000000033.xml", (0, 1, 2, 5, 10, 30, 60)),
    "Kholodenko": ("BIOMD0000000010.xml", (0, 60, 150, 300, 600, 900, 1200, 1800)),
}


def load_dream4(folder: Path) -> tuple[pd.DataFrame, planner.Panel, np.ndarray]:
    """The wells while each series' perturbation lasts, their panel, and the true adjacency matrix."""
    frame = pd.read_csv(folder / "timeseries.tsv", sep="\t").rename(columns={"Time": "time"})
    genes = list(frame.columns.drop("time"))
    series = frame["time"].eq(0).cumsum().map("series-{}".format)
    frame = pd.concat([frame, series.rename("reagents")], axis=1)
    frame = frame[frame["time"] <= _RELEASED_AT].reset_index(drop=True)
    panel = planner.Panel.from_mapping(
        {
            "variables": genes,
            "reagents": {name: {"effect": "mechanism"} for name in frame["reagents"].unique()},
            "assay": {"cells_per_well": 1, "times": frame["time"].unique().tolist()},
        }
    )
    return frame, panel, dream4.gold_standard(folder, genes)


def load_breast_line(data: Path, line: str) -> tuple[Path, planner.Panel, tuple[tuple[str, str], ...]]:
    """The MIDAS file of `MCF7` or `BT20`, its panel, and the textbook edges."""
    path = data / "perturbation" / "hpn_dream" / f"MD-{line}_main_for_null.csv"
    variables = [name.removeprefix("DV:") for name in pd.read_csv(path, nrows=0).filter(regex="^DV:")]
    shelf = {name: {"effect": "mechanism", "direction": "up"} for name in _BREAST_LIGANDS}
    shelf |= {name: {"target": targets, "effect": "activity"} for name, targets in _BREAST_TARGETS.items()}
    keys = {"variables": variables, "unmeasured": ["FGFR"], "reagents": shelf}
    return path, planner.Panel.from_mapping(keys | {"assay": {"cells_per_well": 1}}), BREAST_EDGES


def enzyme_world(seed: int, times: Iterable[float] = ENZYME_TIMES, size: int = 12, wells: int = 192) -> World:
    """A cascade read in bulk, with reagents for a quarter of its nodes. Without times, at steady state."""
    shelf = {"reagent_share": 0.25, "break_every_loop": False, "max_reagents_per_well": 2}
    return build_world(
        "cascade", "bulk", seed, size=size, wells=wells, times=tuple(times), cells_per_well=1, **shelf
    )


def sbml_world(data: Path, model: str, seed: int, wells: int = 96) -> World:
    """`Brown` or `Kholodenko`, read in bulk."""
    file, times = SBML_MODELS[model]
    return build_world(data / "sbml" / file, "sbml", seed, times=times, wells=wells, cells_per_well=1)


@dataclass(frozen=True)
class EvenTimes:
    """The conditions that `strategy` chooses, with their wells spread evenly over the times."""

    strategy: Strategy

    @property
    def method(self) -> str:
        return self.strategy.method

    def propose(self, situation: Situation) -> Proposal | Stop:
        proposal = self.strategy.propose(situation)
        if isinstance(proposal, Stop):
            return proposal
        return replace(proposal, requests=tuple(replace(own, time=None) for own in proposal.requests))


def rank_dream4(data: Path | None, quick: bool, genes: int, methods: Iterable[str]) -> pd.DataFrame:
    """Means over the networks of one size, for `joint` or any of the baselines."""
    if data is None:
        return _NO_DATA
    folders = sorted((data / "dream4").glob(f"*size{10 if quick else genes}_*"))[: 1 if quick else None]
    rows = [_ranking_scores(method, *load_dream4(folder)) for method in methods for folder in folders]
    return pd.DataFrame(rows).groupby(["genes", "method"], as_index=False, sort=False).mean()


def _ranking_scores(method: str, frame: pd.DataFrame, panel: planner.Panel, truth: np.ndarray) -> dict:
    genes, started = list(panel.variables), time.process_time()
    if method == "joint":
        ranking = dream4.confidences(planner.learn(frame, panel), genes)
    else:
        series = frame[genes].to_numpy().reshape(-1, len(panel.times), len(genes))
        ranking = BASELINES[method](series, np.array(panel.times))
    seconds, pairs = time.process_time() - started, ~np.eye(len(genes), dtype=bool)
    return {
        "genes": len(genes),
        "method": method,
        "average_precision": dream4.average_precision(ranking, truth),
        "auroc": roc_auc_score(truth[pairs], ranking[pairs]),
        "cpu_seconds": seconds,
    }


def breast_lines(data: Path | None, quick: bool) -> pd.DataFrame:
    """The verdicts on each textbook edge, and on its reverse."""
    if data is None:
        return _NO_DATA
    rows = []
    for line in ("MCF7", "BT20")[: 1 if quick else None]:
        path, panel, textbook = load_breast_line(data, line)
        started = time.process_time()
        network = planner.learn(path, panel)
        whole = {"claims": len(network.select()), "cpu_seconds": time.process_time() - started}
        for source, target in textbook:
            edges = {"forwards": network.edge(source, target), "backwards": network.edge(target, source)}
            verdicts = {way: f"{edge.status} ({edge.confidence:.2f})" for way, edge in edges.items()}
            rows.append({"line": line, "edge": f"{source} -> {target}"} | verdicts | whole)
    return pd.DataFrame(rows)


def enzyme_labs(data: Path | None, quick: bool) -> pd.DataFrame:
    """The same labs and budget under `adaptive`, with and without times to choose from."""
    world = partial(enzyme_world, size=5, wells=24) if quick else enzyme_world
    arms = {
        "steady state": (partial(world, times=()), Adaptive()),
        "evenly spread times": (world, EvenTimes(Adaptive())),
        "chosen times": (world, Adaptive()),
    }
    return pd.DataFrame({"arm": arm} | campaign_means(*own, 1 if quick else 10) for arm, own in arms.items())


def sbml_labs(data: Path | None, quick: bool) -> pd.DataFrame:
    if data is None:
        return _NO_DATA
    return pd.DataFrame(
        {"model": model, "arm": strategy}
        | campaign_means(
            partial(sbml_world, data, model, wells=24 if quick else 96), strategy, 1 if quick else 20
        )
        for model in SBML_MODELS
        for strategy in ("adaptive", "random", "itani")
    )


def campaign_means(world: Callable[[int], World], strategy: str | Strategy, labs: int) -> dict[str, float]:
    """The seconds are those of a whole campaign, the simulator's included."""
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + labs):
        lab, started = world(seed), time.process_time()
        rows.append(run_trial(lab, strategy, seed).summary() | {"cpu_seconds": time.process_time() - started})
    trials = pd.DataFrame(rows)
    return {
        **trials[["true_edges", "wells"]].mean(),
        **dict(zip(("errors", "low", "high"), mean_interval(trials["errors"]), strict=True)),
        "false_share": trials["false_claims"].sum() / max(1, trials["claims"].sum()),
        "cpu_seconds": trials["cpu_seconds"].mean(),
    }


PARTS = {
    "dream4-10": partial(rank_dream4, genes=10, methods=["joint"]),
    "dream4-100": partial(rank_dream4, genes=100, methods=["joint"]),
    "baselines-10": partial(rank_dream4, genes=10, methods=BASELINES),
    "baselines-100": partial(rank_dream4, genes=100, methods=BASELINES),
    "breast": breast_lines,
    "enzymes": enzyme_labs,
    "sbml": sbml_labs,
}
