"""A small screen whose network is written by hand, for tests of what a screen's user is handed."""

from planner.records.panel import Panel


def screen_panel(genes=10, guides=2, **sections):
    names = [f"G{k}" for k in range(genes)] if isinstance(genes, int) else genes
    shelf = {f"{gene}_{k}": {"target": gene, "effect": "abundance"} for gene in names for k in range(guides)}
    fields = {"readout": "counts", "variables": names, "reagents": shelf, "assay": {"cells_per_well": 50}}
    return Panel.from_mapping(fields | {"budget": {"wells": 60, "batches": 1}} | sections)
