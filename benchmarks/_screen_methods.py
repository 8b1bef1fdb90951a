"""The methods that `screens` compares. Each runs in a process of its own, so its memory is its own.

    python -m benchmarks._screen_methods METHOD FOLDER SECONDS

reads `cells.pickle` there, and leaves `answer.pickle` unless it takes longer than that.
"""

import pickle
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import false_discovery_control

import planner

_FALSE_DISCOVERIES = 0.05


class Answer(NamedTuple):
    """[source, target]. A method that only ranks has no `claims`."""

    ranking: np.ndarray
    claims: np.ndarray | None = None


def ours(cells: pd.DataFrame, panel: planner.Panel) -> Answer:
    network, place = planner.learn(cells, panel), {gene: k for k, gene in enumerate(panel.variables)}
    ranking = network.unlisted.confidence.astype(float)
    claims = np.zeros(ranking.shape, dtype=bool)
    for edge in (edge for edge in network.edges if edge.kind == "directed"):
        pair = place[edge.source], place[edge.target]
        ranking[pair], claims[pair] = edge.confidence, edge.status == "present"
    return Answer(ranking, claims)


def expression(cells: pd.DataFrame, panel: planner.Panel) -> np.ndarray:
    """Counts scaled to the median library, as log(1 + x), and centred within each lane of each batch."""
    values, library = cells[list(panel.variables)].to_numpy().astype(np.float32), cells["library"].to_numpy()
    values *= (np.median(library) / library)[:, None]
    np.log1p(values, out=values)
    for rows in cells.groupby(["batch", "lane"]).indices.values():
        values[rows] -= values[rows].mean(axis=0)
    return values


def cells_by_target(cells: pd.DataFrame, panel: planner.Panel) -> dict[int, np.ndarray]:
    """The rows of each gene's guides together; -1 stands for the controls."""
    place = {gene: k for k, gene in enumerate(panel.variables)}
    aims = {name: place[guide.targets[0]] for name, guide in panel.reagents.items()} | {"control": -1}
    return cells.groupby(cells["reagents"].map(aims).to_numpy()).indices


def knock_down_scores(cells: pd.DataFrame, panel: planner.Panel) -> np.ndarray:
    """The z-score of each knock-down against the median one, which is better known than the controls."""
    values, groups = expression(cells, panel), cells_by_target(cells, panel)
    means = np.array([values[rows].mean(axis=0) for rows in groups.values()])
    sizes = np.array([len(rows) for rows in groups.values()])
    variance = sum(len(rows) * values[rows].var(axis=0) for rows in groups.values()) / (sizes - 1).sum()
    by_group = (means - np.median(means, axis=0)) * np.sqrt(sizes[:, None] / np.maximum(variance, 1e-12))
    scores, genes = np.zeros((values.shape[1],) * 2), np.array(list(groups))
    scores[genes[genes >= 0]] = by_group[genes >= 0]
    np.fill_diagonal(scores, 0)
    return scores


def z_score(cells: pd.DataFrame, panel: planner.Panel) -> Answer:
    """Its claims are effects, direct or not, at a false discovery rate of 5%."""
    scores = knock_down_scores(cells, panel)
    return Answer(np.abs(scores), _significant(scores))


def _significant(scores: np.ndarray) -> np.ndarray:
    rates = false_discovery_control(2 * ndtr(-np.abs(scores)), axis=None)
    return rates.reshape(scores.shape) < _FALSE_DISCOVERIES


def likely_regulators(cells: pd.DataFrame, panel: planner.Panel) -> list[str]:
    """The genes whose knock-down moves another.

    GRNBoost2 and the Inferelator take no interventions, but their authors advise a list of regulators.
    """
    acts = z_score(cells, panel).claims.any(axis=1)
    return np.array(panel.variables)[acts].tolist() if acts.sum() > 1 else list(panel.variables)


def grnboost2(cells: pd.DataFrame, panel: planner.Panel) -> Answer:
    """Arboreto's own regression and settings for each gene, in this process in place of a Dask cluster."""
    from arboreto.core import SGBM_KWARGS, infer_partial_network, to_tf_matrix

    genes, values = list(panel.variables), expression(cells, panel)
    regulators = to_tf_matrix(values, genes, likely_regulators(cells, panel))
    links = pd.concat(
        infer_partial_network("GBM", SGBM_KWARGS, *regulators, gene, values[:, place])
        for place, gene in enumerate(genes)
    )
    return Answer(_matrix(links.pivot(index="TF", columns="target", values="importance"), genes))


def inferelator(cells: pd.DataFrame, panel: planner.Panel) -> Answer:
    """Bayesian best subset regression on regulators' activities. It needs a prior: the z-score's claims."""
    from anndata import AnnData
    from inferelator import inferelator_workflow

    genes, scores = list(panel.variables), knock_down_scores(cells, panel)
    prior = pd.DataFrame(-np.sign(scores) * _significant(scores), index=genes, columns=genes).T
    with tempfile.TemporaryDirectory() as folder:
        AnnData(expression(cells, panel).astype(float), var={"var_names": genes}).write_h5ad(
            Path(folder, "cells.h5ad")
        )
        Path(folder, "regulators.tsv").write_text("\n".join(likely_regulators(cells, panel)))
        prior.to_csv(Path(folder, "prior.tsv"), sep="\t")
        workflow = inferelator_workflow(regression="bbsr", workflow="tfa")
        workflow.set_file_paths(folder, folder, tf_names_file="regulators.tsv", priors_file="prior.tsv")
        workflow.set_expression_file(h5ad="cells.h5ad")
        workflow.set_file_properties(expression_matrix_columns_are_genes=True)
        workflow.set_network_data_flags(use_no_gold_standard=True)
        workflow.set_design_settings(timecourse_response_driver=False)
        workflow.set_run_parameters(num_bootstraps=5)
        return Answer(_matrix(workflow.run().combined_confidences.T, genes))


def gies(cells: pd.DataFrame, panel: planner.Panel) -> Answer:
    """It is told each cell's target, and only gives a graph."""
    import gies

    values, groups = expression(cells, panel).astype(float), cells_by_target(cells, panel)
    graph, _ = gies.fit_bic(
        [values[rows] for rows in groups.values()], [[k] * (k >= 0) for k in map(int, groups)]
    )
    return Answer(graph.astype(float), graph != 0)


def _matrix(scores: pd.DataFrame, genes: list[str]) -> np.ndarray:
    return scores.reindex(index=genes, columns=genes).fillna(0).to_numpy(float)


METHODS: dict[str, Callable[[pd.DataFrame, planner.Panel], Answer]] = {
    "planner": ours,
    "z-score": z_score,
    "grnboost2": grnboost2,
    "inferelator": inferelator,
    "gies": gies,
}


def main(method: str, folder: Path, seconds: int) -> None:
    signal.signal(signal.SIGVTALRM, lambda *_: sys.exit(0))
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    with (folder / "cells.pickle").open("rb") as file:
        cells, panel = pickle.load(file)
    answer = tuple(METHODS[method](cells, panel))
    (folder / "answer.pickle").write_bytes(pickle.dumps(answer))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
