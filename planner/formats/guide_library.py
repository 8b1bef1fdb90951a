"""What goes to the bench with a screen's batch: the guides to pool, and the cells wanted of each."""

from collections import Counter

import pandas as pd

from planner.records.batch import Batch
from planner.records.condition import condition_name
from planner.records.panel import Panel


def library_table(batch: Batch, panel: Panel) -> pd.DataFrame:
    """The table of library.csv, largest first. Each block has a pool of its own, whose shares add up to 1.

    Without `assay.cells_per_well`, the cells are left empty.
    """
    wells = Counter((well.block, well.condition) for well in batch.wells)
    pools = Counter(well.block for well in batch.wells)
    purposes = {well.condition: well.purpose for well in batch.wells}
    cells = panel.assay and panel.assay.cells_per_well
    table = pd.DataFrame(
        {
            "guide": condition_name(held),
            "target": "+".join(sorted(panel.targets(held, "abundance", "activity", "mechanism"))),
            "cells": cells and cells * number,
            "share": float(f"{number / pools[block]:.6g}"),
            "wells": number,
            "purpose": purposes[held],
            "block": block,
        }
        for (block, held), number in wells.items()
    )
    table = table.sort_values(["block", "wells"], ascending=[True, False], ignore_index=True)
    return table if any(pools) else table.drop(columns="block")


def shown_library(batch: Batch, panel: Panel) -> pd.DataFrame:
    """As text for a reader, who needs wells only where the cells are not stated."""
    table = library_table(batch, panel)
    size, spare = ("wells", "cells") if table["cells"].isna().any() else ("cells", "wells")
    texts = {size: table[size].map("{:,}".format), "share": table["share"].map("{:.2%}".format)}
    return table.drop(columns=spare).assign(**texts)
