"""A screen's open questions, gene by gene: cells with a gene's guides bear on all its edges at once."""

from collections.abc import Mapping

from planner.records.advice import OpenQuestion
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.wording import listing

_LEAST_SUPPORT = 0.2
_MOST_QUESTIONS = 15


def open_genes(network: Network, shelf: Panel, cells: Mapping[str, int]) -> list[OpenQuestion]:
    """Those with most edges in doubt first. `shelf` holds the guides that may work."""
    doubts: dict[str, dict[str, float]] = {}
    for edge in network.edges:
        if edge.kind == "unoriented" and edge.status == "present":
            for a, b in ((edge.source, edge.target), (edge.target, edge.source)):
                doubts.setdefault(a, {})[b] = edge.confidence / 2
        elif edge.kind == "directed" and (
            edge.could_be_confounded
            if edge.status == "present"
            else edge.status == "unknown" and edge.confidence >= _LEAST_SUPPORT
        ):
            doubts.setdefault(edge.source, {})[edge.target] = min(edge.confidence, 0.5)
    guides: dict[str, list[str]] = {}
    for name in shelf.reagents:
        for gene in shelf.targets(frozenset([name]), "abundance", "activity"):
            guides.setdefault(gene, []).append(name)
    genes = sorted(doubts, key=lambda gene: (-sum(doubts[gene].values()), gene))[:_MOST_QUESTIONS]
    return [_question(gene, doubts[gene], guides.get(gene, []), cells.get(gene, 0)) for gene in genes]


def _question(gene: str, doubts: dict[str, float], guides: list[str], cells: int) -> OpenQuestion:
    targets = sorted(doubts, key=lambda target: (-doubts[target], target))
    asked = gene, targets[0], f"whether {gene} acts on {listing(targets, 3)}"
    if not guides:
        return OpenQuestion(*asked, buy=gene, experiment=f"Get a working guide against {gene}.")
    experiment = f"Give more cells to {listing(guides, 3)}; the gene's guides have had {cells:,}."
    return OpenQuestion(*asked, frozenset(guides[:1]), experiment=experiment)
