"""A screen's regulators on the page: which of them are drawn, and a table of targets for each."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from planner.graphs.descent import loop_components
from planner.quality.responses import Responses
from planner.records.advice import Advice
from planner.records.network import Edge, Network
from planner.records.regulators import among, regulated
from planner.records.wording import count, listing
from planner.report.doubts import MOST_LOOPS
from planner.report.selection import edge_name, loop_title
from planner.report.tables import Table
from planner.report.wording import confidence_text, fold_text, size_text

MOST_DRAWN = 50
_MOST_ROWS = 12_000
_COLUMNS = ("Edge", "Confidence", "Size (90% interval)", "Under its guides")


class Targets(NamedTuple):
    """One regulator's table. `genes` names all its targets, whether or not they have a row."""

    gene: str
    facts: str
    tag: str
    genes: list[str]
    table: Table


def drawn_part(network: Network, breakers: Collection[str]) -> tuple[Network, str]:
    """One picture and its caption: the first loops, the breakers, then the genes with most targets."""
    regulators = regulated(network)
    on_loops = (gene for loop in network.loops(MOST_LOOPS) for gene in loop)
    genes = list(dict.fromkeys([*on_loops, *(own for own in regulators if own in breakers), *regulators]))
    if not genes:
        return among(network, ()), "No regulator has been found yet."
    some = f"{MOST_DRAWN} of the " if len(genes) > MOST_DRAWN else "the "
    caption = f"Only {some}{count(len(genes), 'regulator')} of {count(len(network.nodes), 'gene')}."
    return among(network, genes[:MOST_DRAWN]), caption


def about_regulators(network: Network) -> str:
    regulators = regulated(network)
    if not regulators:
        return "No gene is known to regulate another yet."
    leading = [f"{gene} ({len(edges):,})" for gene, edges in regulators.items()]
    doubted = sum(edge.could_be_confounded for edge in network.listed())
    doubt = f" A hidden common cause would explain {doubted:,} of the edges as well." * bool(doubted)
    return (
        f"The data show {count(len(regulators), 'regulator')} among {count(len(network.nodes), 'gene')}, "
        f"with {count(network.count('present'), 'edge')}. By number of targets: {listing(leading, 5)}."
        f"{doubt}"
    )


def about_loops(network: Network, advice: Advice) -> list[str]:
    if not (loops := network.loops(1)):
        return ["The present edges form no loop."]
    genes = sum(map(len, loop_components(network.to_networkx())))
    sentences = [f"{genes:,} regulators lie on loops. The shortest is {loop_title(loops[0], network)}."]
    if advice.breakers:
        which = "the others" if advice.unbreakable else "them all"
        sentences.insert(1, f"Knocking down {listing(advice.breakers, 12)} would cut {which}.")
    if advice.unbreakable:
        uncut = [loop_title(loop, network) for loop in advice.unbreakable]
        sentences.insert(1, f"No working guide cuts {listing(uncut, 2)}.")
    return sentences


def target_tables(network: Network, advice: Advice, responses: Responses) -> list[Targets]:
    """The longest tables are cut short if the page would be too large."""
    regulators, cells = regulated(network), {own.gene: own.cells for own in advice.regulators}
    on_loops = set[str]().union(*loop_components(network.to_networkx()))
    rows = {name: row for row, name in enumerate(responses.reagents)}
    columns = {name: column for column, name in enumerate(responses.variables)}
    most = _rows_each([len(edges) for edges in regulators.values()])

    def row(edge: Edge) -> list[str]:
        guides = [rows[name] for name in edge.oriented_by if name in rows and edge.target in columns]
        moved = fold_text(float(np.mean(responses.size[guides, columns[edge.target]]))) if guides else ""
        name = edge_name(edge) + ", or a hidden cause" * edge.could_be_confounded
        return [name, confidence_text(edge.confidence), size_text(edge), moved]

    def targets(gene: str, edges: list[Edge]) -> Targets:
        guides = sorted({name for edge in edges for name in edge.oriented_by})
        caption = f"Guides that moved its targets: {listing(guides, 12) or 'none'}."
        if len(edges) > most:
            caption += f" These are its {most:,} largest edges; the edges table has them all."
        return Targets(
            gene,
            f"{count(len(edges), 'target')} · {count(cells.get(gene, 0), 'cell')}",
            "breaker" if gene in advice.breakers else "on a loop" if gene in on_loops else "",
            [edge.target for edge in edges],
            Table(_COLUMNS, [row(edge) for edge in edges[:most]], caption),
        )

    return [targets(gene, edges) for gene, edges in regulators.items()]


def _rows_each(lengths: list[int]) -> int:
    most = max(lengths, default=0)
    while np.minimum(lengths, most).sum() > _MOST_ROWS:
        most -= 1
    return most
