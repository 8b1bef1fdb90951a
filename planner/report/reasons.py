"""Why a pair or a loop has its verdict, in sentences that go no further than the network's own records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial

import networkx as nx
import numpy as np

from planner.quality.responses import Responses
from planner.records.advice import OpenQuestion
from planner.records.measurements import Measurements
from planner.records.network import Edge, Kind, Loop, Network, loop_arcs
from planner.records.panel import Panel
from planner.records.wording import listing
from planner.report.doubts import loop_remarks, oriented_by_fit
from planner.report.selection import LEAST_SUPPORT
from planner.report.summary import remedy
from planner.report.wording import confidence_text, fold_text, number_text, size_text, verdict_text


class Reasons:
    """It is asked about every ordered pair, so whatever it looks up is indexed first."""

    def __init__(
        self,
        network: Network,
        measurements: Measurements,
        panel: Panel,
        responses: Responses,
        questions: Iterable[OpenQuestion] = (),
    ) -> None:
        self._network, self._panel, self._responses = network, panel, responses
        self._required, self._forbidden = set(panel.prior.required), set(panel.prior.forbidden)
        self._by_fit = set(oriented_by_fit(network))
        self._graph, self._noun = network.to_networkx(), "guide" if panel.is_screen else "reagent"
        self._paths_from = cache(partial(nx.single_source_shortest_path, self._graph))
        self._blocks = {block: network.in_block(block) for block in network.compared_blocks}
        self._differences = {
            (own.source, own.target): own
            for own in network.differences
            if own.kind == "edge" and own.status == "present"
        }
        self._links: dict[tuple[frozenset[str], Kind], Edge] = {
            (frozenset((edge.source, edge.target)), edge.kind): edge
            for edge in network.edges
            if edge.kind != "directed" and edge.status != "absent"
        }
        self._remedies = {frozenset((own.source, own.target)): own for own in questions if remedy(own)}
        self._columns = {name: column for column, name in enumerate(measurements.variables)}
        self._unread = {
            name
            for name, column in self._columns.items()
            if not any(np.isfinite(well.values[:, column]).any() for well in measurements.wells)
        }
        tried = frozenset[str]().union(*measurements.conditions)
        self._aimed: dict[str, list[int]] = defaultdict(list)
        for row, name in enumerate(responses.reagents):
            for target in panel.reagents[name].targets if name in tried else ():
                self._aimed[target].append(row)

    def about(self, edge: Edge) -> list[str]:
        if edge.source not in self._graph:
            return _about_input(edge, self._panel)
        verdict, confidence = verdict_text(edge).capitalize(), confidence_text(edge.confidence)
        how_sure = ", with confidence" if edge.status == "present" else "; the confidence that it is there is"
        lines = [f"{verdict}{how_sure} {confidence}."]
        if size := size_text(edge, "90% interval "):
            unit = (
                f"as the share of cells in which {edge.source} changes {edge.target}."
                if self._panel.readout == "discrete"
                else f"in standard deviations of {edge.target} for one of {edge.source}."
            )
            lines += ["Size" if edge.status == "present" else "Estimated size", f"{size},", unit]
        lines.append(self._reason(edge))
        if edge.could_be_confounded:
            lines.append("A hidden common cause would explain the data as well, so it is not settled.")
        if edge.kind == "directed":
            lines += [*self._alternatives(edge), *self._experiments(edge), *self._in_blocks(edge)]
        if question := self._remedies.get(frozenset((edge.source, edge.target))):
            lines += [f"Still open: {question.question}.", remedy(question)]
        if unseen := [name for name in (edge.source, edge.target) if name in self._network.unmeasured]:
            lines.append(
                f"{listing(unseen)} {'is' if len(unseen) == 1 else 'are'} unmeasured, so there are no "
                "readings to chart: the verdict comes from the reagents and the variables around it."
            )
        return lines

    def _reason(self, edge: Edge) -> str:
        arc = edge.source, edge.target
        if edge.kind == "confounded":
            doubt = "fits better than edges do" if edge.status == "present" else "has some support"
            return f"Something outside the network that drives both {doubt}."
        if edge.kind == "unoriented" or (edge.status == "unknown" and self._link(edge, "unoriented")):
            return "The two are linked, but the data do not settle which acts on the other."
        if arc in self._required or arc in self._forbidden:
            rule = "requires" if arc in self._required else "forbids"
            return f"The panel {rule} this edge, whatever the data say."
        if edge.status == "present":
            return self._direction(edge)
        if edge.status == "unknown":
            return self._why_undecided(edge)
        if self._is_slight(edge):
            return (
                f"It has little support, and its interval lies within {self._floor}. A weaker edge may exist."
            )
        return "The method found that the data do not call for a direct effect. A weak one may exist."

    def _direction(self, edge: Edge) -> str:
        if edge.oriented_by:
            return f"Its direction was tested by experiment, with {listing(edge.oriented_by)}."
        if edge in self._by_fit:
            return f"Its direction rests on the fit alone: no {self._noun} on either end has shown it."
        if (edge.target, edge.source) in self._forbidden:
            return "The panel forbids the other direction."
        return "The method does not record which experiments gave its direction."

    def _why_undecided(self, edge: Edge) -> str:
        ends = edge.source, edge.target
        if unread := [name for name in ends if name in self._unread]:
            return f"There is no usable reading of {listing(unread)}."
        if edge.confidence >= LEAST_SUPPORT:
            return "The data give it some support, but too little to claim it."
        if any(name in self._network.unmeasured for name in ends):
            return "It has little support, but an edge of a node without readings is hard to rule out."
        if edge.low is None or edge.high is None:
            return (
                f"These {'cells' if self._panel.is_screen else 'wells'} neither support it nor rule it out."
            )
        if self._is_slight(edge):
            return (
                "Its interval is narrow, but is not trusted to rule it out: the model has not shown that it "
                "fits here, or a rival network or an unexplained response calls for the edge."
            )
        return (
            f"It has little support, but its interval reaches beyond {self._floor}, so it is not ruled out."
        )

    @property
    def _floor(self) -> str:
        return f"the smallest effect of interest, {self._panel.effect_floor:g}"

    def _is_slight(self, edge: Edge) -> bool:
        floor = self._panel.effect_floor
        return edge.low is not None and edge.high is not None and -floor <= edge.low <= edge.high <= floor

    def _link(self, edge: Edge, kind: Kind) -> Edge | None:
        return self._links.get((frozenset((edge.source, edge.target)), kind))

    def _alternatives(self, edge: Edge) -> Iterator[str]:
        """What else in the network could make the two go together."""
        if hidden := self._link(edge, "confounded"):
            yield f"A hidden common cause of the two has confidence {confidence_text(hidden.confidence)}."
        if edge.status == "present":
            return
        if self._network.edge(edge.target, edge.source).status == "present":
            yield f"The reverse edge, from {edge.target} to {edge.source}, is present."
        if path := self._paths_from(edge.source).get(edge.target):
            yield f"Present edges lead from {edge.source} to {edge.target} by way of {path[1]}."

    def _experiments(self, edge: Edge) -> Iterator[str]:
        """What the reagents on the source did to the target, as the heat map has it."""
        rows, column = self._aimed[edge.source], self._columns.get(edge.target)
        if not rows:
            yield f"No usable well has a {self._noun} aimed at {edge.source}."
        if not rows or column is None:
            return
        if moving := [self._mover(row, column) for row in rows if self._responses.changed[row, column]]:
            yield f"{listing(moving, 3)}, aimed at {edge.source}, changed {edge.target}, directly or not."
        else:
            aimed = f"{self._noun} aimed at {edge.source}"
            yield f"No {aimed} has, taken by itself, clearly changed {edge.target}."

    def _mover(self, row: int, column: int) -> str:
        """A screen's page has no heat map, so the size is given here."""
        name, size = self._responses.reagents[row], self._responses.size[row, column]
        return f"{name} ({fold_text(size)})" if self._panel.is_screen else name

    def _in_blocks(self, edge: Edge) -> Iterator[str]:
        arc = edge.source, edge.target
        verdicts = {block: verdict_text(own.edge(*arc)) for block, own in self._blocks.items()}
        if set(verdicts.values()) - {verdict_text(edge)}:
            yield f"It is {listing([f'{verdict} in {block}' for block, verdict in verdicts.items()], 12)}."
        if difference := self._differences.get(arc):
            sizes = [f"{number_text(n)} in {block}" for block, n in difference.sizes.items() if n is not None]
            confidence = confidence_text(difference.confidence)
            yield f"It differs between the blocks, with confidence {confidence}" + (
                f": {listing(sizes, 12)}." if sizes else "."
            )


def about_loop(loop: Loop, network: Network) -> list[str]:
    edges = [network.edge(*arc) for arc in loop_arcs(loop.variables)]
    signs = [edge.sign for edge in edges]
    kind = (
        "Feedback" if None in signs else "Negative feedback" if signs.count(-1) % 2 else "Positive feedback"
    )
    verdict = "All its edges are present" if loop.status == "present" else "Some of its edges are undecided"
    return [
        f"{kind} loop. {verdict}; a lower bound on its confidence is {confidence_text(loop.confidence)}.",
        *loop_remarks(loop, network),
    ]


def _about_input(edge: Edge, panel: Panel) -> list[str]:
    is_stimulus = edge.source == panel.stimulus_name
    cause = "The stimulus, which every well gets at time 0," if is_stimulus else "Adding the compound"
    verb = {1: "raises", -1: "lowers", None: "changes"}[edge.sign]
    return [
        f"{cause} {verb} {edge.target}, with confidence {confidence_text(edge.confidence)}.",
        "No other node of the network lies between them, though one outside it may.",
    ]
