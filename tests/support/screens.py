"""Small pooled screens with a known linear network, simulated apart from the product's lab."""

import numpy as np
import pandas as pd

import planner


def names(size):
    return [f"G{j}" for j in range(size)]


def panel_of(size, guides=1, **fields):
    reagents = {
        f"sg{j}_{k}": {"target": f"G{j}", "effect": "abundance"} for j in range(size) for k in range(guides)
    }
    return planner.Panel.from_mapping(
        {"readout": "counts", "variables": names(size), "reagents": reagents} | fields
    )


def screen_counts(size, edges, wells, seed, cells=80, hidden=(), unseen=(), off_targets=None, programme=0.0):
    """`hidden` pairs share a cause, and `unseen` genes act by their protein alone."""
    biology, rng = np.random.default_rng(0), np.random.default_rng(seed)
    slopes = np.zeros((size, size))
    for pair, slope in edges.items():
        slopes[pair] = slope
    effects, means = np.linalg.inv(np.eye(size) - slopes), np.exp(biology.uniform(0.5, 2.5, size))
    loadings, lane, tables = programme * biology.normal(size=size), rng.normal(0, 0.3, size), []
    for sample, guides in zip(wells["sample"], wells["reagents"], strict=True):
        drive, pushes = rng.normal(0, 0.3, (cells, size)), np.zeros((cells, size))
        for pair in hidden:
            drive[:, list(pair)] += rng.normal(0, 0.3, (cells, 1))
        for guide in guides.split("+") if guides != "control" else ():
            for gene in [int(guide[2:].partition("_")[0]), *(off_targets or {}).get(guide, ())]:
                pushes[:, gene] -= 1.3 * (rng.random(cells) > 0.1)
        unpassed = np.where(np.isin(range(size), unseen), drive, 0)
        levels = (drive - unpassed + pushes) @ effects + unpassed - pushes * np.isin(range(size), unseen)
        levels += lane + rng.normal(0, 0.4, (cells, 1)) + rng.normal(size=(cells, 1)) * loadings
        table = pd.DataFrame(rng.poisson(means * np.exp(levels)), columns=names(size))
        tables.append(table.assign(sample=sample, reagents=guides))
    return pd.concat(tables, ignore_index=True)


def every_guide(panel, batch="1"):
    guides = [*panel.reagents, "control", "control"]
    return pd.DataFrame({"sample": [f"w{batch}-{k}" for k in range(len(guides))], "reagents": guides})


def claims(network):
    return {(int(edge.source[1:]), int(edge.target[1:])) for edge in network.select()}
