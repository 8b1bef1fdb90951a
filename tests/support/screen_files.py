"""A small screen's counts, and the files that hold them."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from planner.records.panel import Panel

GENES = ["STAT1", "JAK1", "NKX2-1", *(f"G{number}X" for number in range(37))]
GUIDES = {"STAT1_1": "STAT1", "STAT1_2": "STAT1", "JAK1_1": "JAK1"}


def screen_panel(guides=GUIDES, variables=GENES[:30], **sections):
    fields = {
        "readout": "counts",
        "variables": variables,
        "reagents": {guide: {"target": gene, "effect": "abundance"} for guide, gene in guides.items()},
        "assay": {"cells_per_well": 10},
        "budget": {"wells": 24, "batches": 3},
    }
    return Panel.from_mapping(fields | sections)


def counts_of(cells, seed=0):
    rng = np.random.default_rng(seed)
    return rng.poisson(np.outer(rng.lognormal(0, 0.4, cells), np.linspace(6, 2, len(GENES))))


def cells_table(guides, lanes=("",), each=5, seed=0):
    """`each` cells of every guide in every lane, shuffled."""
    labels = [(guide, lane) for guide in guides for lane in lanes for _ in range(each)]
    table = pd.DataFrame(labels, columns=["guide", "lane"]).sample(
        frac=1, random_state=seed, ignore_index=True
    )
    return table.join(pd.DataFrame(counts_of(len(table), seed), columns=GENES))


def write_h5ad(path, table, form=sparse.csr_matrix, var=None, **layers):
    """X holds the table's genes, unless a layer takes that name."""
    obs = table.drop(columns=GENES).set_axis([f"cell{row}" for row in table.index])
    var = pd.DataFrame(index=GENES) if var is None else var
    matrices = {name: form(np.float32(own)) for name, own in ({"X": table[GENES]} | layers).items()}
    raw = {"X": matrices.pop("raw"), "var": var} if "raw" in matrices else None
    anndata.AnnData(matrices.pop("X"), obs, var, layers=matrices, raw=raw).write_h5ad(path)
    return path


def sorted_rows(rows):
    return sorted(map(tuple, np.asarray(rows).tolist()))
