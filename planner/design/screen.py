"""A screen's next guide library: its cells go to the genes whose knock-down should remove most errors."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from planner.arrays import Floats
from planner.design.fixed import single_probes
from planner.design.limits import Allowance, Draft, proposal_of, smallest_batch
from planner.design.questions import focus_nodes, focus_weights
from planner.design.strategy import Proposal, Situation, Stop
from planner.models.screen.fit import ScreenModel
from planner.models.screen.priors import PRIORS
from planner.records.condition import Condition
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.wording import count, listing

_FIRST_SHARE = 0.55
_PURCHASES = 600
_EXPOSURES = np.append(0, np.geomspace(5, 1e6, 40))
"""Cells times the square of the change in a source's level."""
_LEAST_SLOPE = 0.15
_WORTHWHILE_GAIN = 0.05
_UNTESTED_STAKE = 0.1
_FROM_UPSTREAM = 0.15
"""A guide further up moves a gene together with its parent and siblings, and so cannot tell them apart."""
_NOTABLE = 0.01


def propose_library(situation: Situation, network: Network | None) -> Proposal | Stop:
    panel, left = situation.panel, Allowance.of(situation)
    batches = max(1, min(left.batches, left.wells // (2 * smallest_batch(situation))))
    wells, guides = math.ceil(left.wells / batches), single_probes(panel)
    if network is None or not isinstance(network.model, ScreenModel):
        genes = len({_targets(panel, guide) for guide in guides})
        wells = max(
            wells, min(genes + Draft(situation, genes).counts.total(), int(_FIRST_SHARE * left.wells))
        )
        return _survey(situation, Draft(situation, wells, left.money * wells / left.wells), guides)
    draft = Draft(situation, wells, left.money / batches)
    doubts, owed = _Doubts(network, network.model), _first_looks(panel, network.model, guides)
    settled = doubts.left(0).sum() - doubts.left(left.wells * _cells(panel)).sum() < _WORTHWHILE_GAIN
    if settled and not owed:
        return Stop("The network is settled: more cells are not expected to change any verdict.")
    kept = 0 if settled else draft.wells_left // 2
    looks = sum(draft.wells_left > kept and draft.add(guide, guides[guide]) for guide in owed)
    removed = 1 - doubts.left(_allocate(doubts, draft, list(guides))).sum() / (doubts.left(0).sum() + 1e-12)
    notes = [f"Cells go to the genes whose knock-down should remove most doubt: about {removed:.0%} of it."]
    notes += [
        f"It also tries {count(looks, 'guide')} for genes that none has been seen to knock down."
    ] * bool(looks)
    return proposal_of(draft.requests(), notes, situation)


def _survey(situation: Situation, draft: Draft, guides: dict[Condition, str]) -> Proposal | Stop:
    order = _wanted_first(situation.panel, guides)
    while [guide for guide in order if draft.add(guide, guides[guide])]:
        pass
    note = "A first look at as many genes as it can hold. Later libraries follow up on those that regulate."
    return proposal_of(draft.requests(), [note], situation)


def _wanted_first(panel: Panel, guides: Iterable[Condition]) -> list[Condition]:
    """Those for the genes that the panel points to, and otherwise as they come: gene by gene."""
    wanted = focus_nodes(panel), {source for source, _ in panel.suspected_edges}
    return sorted(guides, key=lambda guide: [own.isdisjoint(_targets(panel, guide)) for own in wanted])


def _first_looks(panel: Panel, model: ScreenModel, guides: Collection[Condition]) -> list[Condition]:
    """An untried guide for each gene that none has tested, which may yet act by its protein."""
    tested = {_targets(panel, guide) for guide in guides if model.has_worked(guide)} - {frozenset[str]()}
    first: dict[frozenset[str], Condition] = {}
    for guide in guides:
        if not model.cells(guide) and _targets(panel, guide) not in tested:
            first.setdefault(_targets(panel, guide) or guide, guide)
    return _wanted_first(panel, first.values())


class _Doubts:
    """For each source, the errors expected among its edges, and how more cells would lower them."""

    def __init__(self, network: Network, model: ScreenModel) -> None:
        table, fitted = network.unlisted, model.fitted
        assert table
        self.network, self.model = network, model
        chances = table.confidence.astype(float)
        self.stakes, places = chances * (1 - chances), {name: j for j, name in enumerate(network.nodes)}
        for edge in (edge for edge in network.select() if edge.could_be_confounded or not edge.oriented_by):
            pair = places[edge.source], places[edge.target]
            self.stakes[pair] = max(self.stakes[pair], _UNTESTED_STAKE)
        self.stakes *= focus_weights(model.panel, network.nodes)
        squares = np.nan_to_num(table.size.astype(float) ** 2 + 2 * table.error.astype(float) ** 2)
        squares *= (fitted.spreads / fitted.spreads[:, None]) ** 2
        rates = (np.maximum(squares, _LEAST_SLOPE**2) * fitted.sharpness).astype(np.float32)
        guides = [frozenset([name]) for name in model.panel.reagents]
        had = (fitted.cells[: len(guides)] @ _exposures(model, guides)).astype(np.float32)[:, None]
        before = _told(rates * had)
        told = (_told(rates * (had + np.float32(own))) - before for own in _EXPOSURES)
        self._left = np.array([(self.stakes * np.exp(-own / 8)).sum(axis=1) for own in told])

    def left(self, exposures: Floats | float) -> Floats:
        place = np.interp(exposures, _EXPOSURES, np.arange(len(_EXPOSURES)))
        below, sources = np.minimum(place, len(_EXPOSURES) - 2).astype(int), np.arange(len(self.stakes))
        low, high = self._left[below, sources], self._left[below + 1, sources]
        return np.asarray(low + (high - low) * (place - below))


def _told(squares: NDArray[np.float32]) -> NDArray[np.float32]:
    """A response's squared z-score, given that of its cells alone: more cells do not straighten a curve."""
    return np.asarray(squares / (1 + squares * PRIORS.discrepancy**2))


def _allocate(doubts: _Doubts, draft: Draft, guides: Sequence[Condition]) -> Floats:
    """Fill the draft greedily, and give each source's exposure."""
    panel, model, cells = draft.panel, doubts.model, _cells(draft.panel)
    moves = sparse.csr_array(_exposures(model, guides) * cells)
    step, spent = max(1, draft.wells_left // _PURCHASES), np.zeros(moves.shape[1])
    costs = np.array([panel.cost(guide) if math.isfinite(draft.money_left) else 1.0 for guide in guides])
    is_open = np.ones(len(guides), dtype=bool)
    known = Counter(edge.source for edge in doubts.network.select())
    used = np.array([model.cells(guide) for guide in guides])
    while draft.wells_left and is_open.any():
        probe = cells * step
        gains = moves @ (doubts.left(spent) - doubts.left(spent + probe))
        best = int(np.where(is_open, gains / (costs + 1e-9) * _freshness(used, cells), -np.inf).argmax())
        before, purpose = draft.counts[guides[best]], _purpose(guides[best], doubts, known)
        is_open[best] = all(draft.add(guides[best], purpose) for _ in range(step))
        wells = draft.counts[guides[best]] - before
        spent += wells * moves[best].toarray()
        used[best] += wells * cells
    return spent


def _freshness(used: Floats, cells: int) -> Floats:
    """A guide that has had fewer cells is preferred: agreeing guides rule out an off-target."""
    return np.asarray((used + cells) ** -0.5)


def _exposures(model: ScreenModel, guides: Sequence[Condition]) -> sparse.csr_array:
    """[guide, node], for one cell. A guide that moves anything tests its target, shown or not."""
    squares, panel = (_FROM_UPSTREAM * model.levels(guides).power(2)).tolil(), model.panel
    places = {name: node for node, name in enumerate(panel.nodes)}
    for row, guide in enumerate(guides):
        largest = max(squares.data[row], default=0.0) / _FROM_UPSTREAM
        for name in _targets(panel, guide):
            squares[row, places[name]] = largest
    return squares.tocsr()


def _purpose(guide: Condition, doubts: _Doubts, known: Counter[str]) -> str:
    return " ".join(_sentences(guide, doubts, known)) or "Shows which genes respond to it."


def _sentences(guide: Condition, doubts: _Doubts, known: Counter[str]) -> Iterator[str]:
    nodes = doubts.network.nodes
    for gene in sorted(_targets(doubts.model.panel, guide)):
        stakes = doubts.stakes[nodes.index(gene)]
        unsure = [nodes[j] for j in np.argsort(-stakes, kind="stable")[:3] if stakes[j] > _NOTABLE]
        if known[gene]:
            yield f"{gene} regulates {count(known[gene], 'gene')} so far."
        yield f"Asks whether {gene} acts on {listing(unsure) or ('others' if known[gene] else 'any gene')}."


def _cells(panel: Panel) -> int:
    return (panel.assay and panel.assay.cells_per_well) or 1


def _targets(panel: Panel, guide: Condition) -> frozenset[str]:
    return panel.targets(guide, "abundance", "activity", "mechanism")
