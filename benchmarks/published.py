"""The default learner on published tables, as they stand, against textbook edges.

The textbook edges are model-labelled from the pathway literature. They are few, and a cell line may lack
one, so a claim outside them need not be false. The data are those of Bosdriesz and others (MCF10A) and of
Saez-Rodriguez, Alexopoulos, Sorger and others (liver lines).
"""

import time
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import pandas as pd

import planner

Study = tuple[str, pd.DataFrame, planner.Panel, str]

EXAMPLE = Path(__file__).parents[1] / "examples" / "mcf10a" / "panel.yaml"
BREAST_EDGES = "EGFR>MEK1 MEK1>ERK1 ERK1>MEK1 BioAkt>PRAS40 P70S6K>RS6"
LIVER_EDGES = "MEK12>ERK12 ERK12>MEK12 ERK12>p90RSK AKT>GSK3 JNK12>cJUN p38>HSP27"


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    if data is None:
        return pd.DataFrame({"note": ["Needs the public data: pass --data."]})
    studies = [*_breast(data / "perturbation"), *_liver(data / "perturbation")]
    return pd.DataFrame(_judged(*study) for study in studies[: 1 if quick else None])


def _breast(folder: Path) -> Iterator[Study]:
    for line in ("wt", "pi3k"):
        table = pd.read_csv(folder / "mcf10a" / f"{line}-luminex.tsv", sep="\t")
        table["reagents"] = table["Treatment"].str.replace(r" ([\d.]+) ?uM", r"@\1", regex=True)
        wells = table[table["Treatment"] != "Lysis buffer"]
        yield f"MCF10A {line}", wells, planner.Panel.from_yaml(EXAMPLE), BREAST_EDGES


def _liver(folder: Path) -> Iterator[Study]:
    table = pd.read_csv(folder / "midas" / "MD-HepG2CancerRes2011.csv")
    shelf = {
        name: {"effect": "mechanism", "direction": "up"} for name in ("IL1a", "TGFa", "IL6", "INS", "TNFa")
    }
    shelf |= {f"{target}i": {"target": target, "effect": "activity"} for target in ("PI3K", "MEK12", "IKK")}
    given = table[[f"TR:{name}" for name in shelf]].eq(1).to_numpy()
    names = [
        "+".join(name for name, held in zip(shelf, row, strict=True) if held) or "control" for row in given
    ]
    for line in ("HepG2", "PriHu", "Huh7", "Hep3B", "Focus"):
        chosen = table[f"TR:{line}:CellLine"].eq(1) & table["DA:AKT (75)"].eq(30)
        readings = table.filter(regex="^DV:").rename(columns=lambda heading: heading[3:].split()[0])
        variables = list(readings[chosen].dropna(axis=1, how="all"))
        keys = {"variables": variables, "unmeasured": ["PI3K", "IKK"], "reagents": shelf}
        panel = planner.Panel.from_mapping(keys | {"assay": {"cells_per_well": 1}})
        yield f"liver {line}", readings.assign(reagents=names)[chosen], panel, LIVER_EDGES


def _judged(study: str, table: pd.DataFrame, panel: planner.Panel, textbook: str) -> dict[str, object]:
    """A claimed path through unmeasured nodes counts as one edge."""
    started = time.process_time()
    network = planner.learn(table, panel)
    seconds, graph = time.process_time() - started, network.to_networkx()
    for node in panel.unmeasured:
        graph.add_edges_from([(a, b) for a in graph.predecessors(node) for b in graph[node]])
        graph.remove_node(node)
    claimed = set(graph.edges).difference(nx.selfloop_edges(graph))
    known = {tuple(edge.split(">")) for edge in textbook.split()}
    missed = known - claimed
    return {
        "study": study,
        "known": len(known),
        "found": len(known & claimed),
        "backwards": sum((b, a) in claimed - known for a, b in missed),
        "denied": sum(network.edge(a, b).status == "absent" for a, b in missed),
        "claims": len(claimed),
        "cpu_seconds": seconds,
    }
