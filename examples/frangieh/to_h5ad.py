"""Join the NumPy files of the Frangieh subset into one h5ad file: python to_h5ad.py FOLDER"""

import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

folder = Path(sys.argv[1])
genes, cells, targets = pd.read_csv(folder / "genes.csv")["Genes"].tolist(), [], []
for listing in sorted(folder.glob("ifn/*/intervention-set.npy")):
    for number, (place,) in enumerate(np.load(listing)):
        cells.append(np.load(listing.with_name(f"dataset-{number}.npy")))
        targets += [genes[place]] * len(cells[-1])
labels = pd.DataFrame({"perturbation": targets}, index=[f"cell{k}" for k in range(len(targets))])
screen = anndata.AnnData(sparse.csr_matrix(np.vstack(cells)), labels, pd.DataFrame(index=genes))
screen.write_h5ad("frangieh.h5ad")
