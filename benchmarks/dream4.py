"""Ranking the edges of the DREAM4 networks (Marbach and others, PNAS 107:6286, 2010), beside the z-score.

The default method gets the wild type, the knockouts and the knockdowns, with default settings. The z-score
is taken on the knockouts both ways, about the column mean and about the wild type, and the better is shown.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd

import planner


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    if data is None:
        return pd.DataFrame({"note": ["Needs the public data: pass --data."]})
    rows = [_scores(folder) for folder in sorted((data / "dream4").glob("*size10_*" if quick else "*size*"))]
    table = pd.DataFrame(rows).groupby("genes", as_index=False).mean()
    return table.assign(z_score=table[["z_mean", "z_wild"]].max(axis=1)).drop(columns=["z_mean", "z_wild"])


def load(folder: Path) -> tuple[pd.DataFrame, planner.Panel, np.ndarray]:
    """The wells, their panel, and the true adjacency matrix."""
    wild, knockouts, knockdowns = (
        pd.read_csv(folder / f"{name}.tsv", sep="\t") for name in ("wildtype", "knockouts", "knockdowns")
    )
    genes = list(wild.columns)
    reagents = {
        f"{kind}-{gene}": {"target": gene, "effect": "abundance"} for kind in ("ko", "kd") for gene in genes
    }
    frame = pd.concat([wild, knockouts, knockdowns], ignore_index=True).assign(
        reagents=["control", *reagents]
    )
    panel = planner.Panel.from_mapping(
        {"variables": genes, "reagents": reagents, "assay": {"cells_per_well": 1}}
    )
    return frame, panel, gold_standard(folder, genes)


def gold_standard(folder: Path, genes: list[str]) -> np.ndarray:
    gold = pd.read_csv(folder / "goldStandard.tsv", sep="\t", header=None).pivot(index=0, columns=1, values=2)
    return gold.loc[genes, genes].fillna(0).to_numpy(bool)


def confidences(network: planner.Network, genes: list[str]) -> np.ndarray:
    return np.array([[network.edge(a, b).confidence if a != b else 0 for b in genes] for a in genes])


def average_precision(ranking: np.ndarray, truth: np.ndarray) -> float:
    """Tied edges all get the precision at the end of their tie."""
    pairs = ~np.eye(len(truth), dtype=bool)
    ranking, truth = ranking[pairs], truth[pairs]
    return float(np.mean([truth[ranking >= value].mean() for value in ranking[truth]]))


def _scores(folder: Path) -> dict[str, float]:
    frame, panel, truth = load(folder)
    genes, started = list(panel.variables), time.process_time()
    network = planner.learn(frame, panel)
    seconds = time.process_time() - started
    claimed = [truth[genes.index(edge.source), genes.index(edge.target)] for edge in network.select()]
    wild, knockouts = frame[genes].to_numpy()[0], frame[genes].to_numpy()[1 : len(genes) + 1]
    return {
        "genes": len(genes),
        "joint": average_precision(confidences(network, genes), truth),
        "z_mean": average_precision(
            np.abs(knockouts - knockouts.mean(axis=0)) / knockouts.std(axis=0), truth
        ),
        "z_wild": average_precision(np.abs(knockouts - wild) / knockouts.std(axis=0), truth),
        "present": len(claimed),
        "false": len(claimed) - sum(claimed),
        "cpu_seconds": seconds,
    }
