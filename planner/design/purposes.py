"""Why a well is run, in words: what is compared, and what each outcome would mean."""

from __future__ import annotations

from collections.abc import Sequence

import networkx as nx

from planner.design.limits import BASELINE
from planner.design.questions import Question
from planner.records.condition import Condition, condition_name
from planner.records.network import Network
from planner.records.one_of import choices
from planner.records.panel import Panel
from planner.records.wording import listing

_NEVER = 10**6


def background_purpose(background: Condition) -> str:
    if not background:
        return BASELINE
    name = condition_name(background)
    return f"Compare with control: what moves responds to {name}. It is also the baseline of others with it."


def single_purpose(name: str, condition: Condition, panel: Panel) -> str:
    """For a well that holds `name` and at most a background."""
    targets = panel.reagents[name].targets
    moves = f"lies downstream of {listing(targets)}" if targets else "responds to it"
    stays = "it failed or its target acts on nothing here" if targets else "it does nothing here"
    reference = condition_name(condition - {name})
    return f"Shows {name} on its own. Compare with {reference}: what moves {moves}; if nothing does, {stays}."


def combination_purpose(condition: Condition, panel: Panel) -> str:
    added = sorted(condition.difference(*choices(panel)))
    if len(added) < 2:
        return single_purpose(added[0], condition, panel) if added else background_purpose(condition)
    return (
        f"Tries {listing(added, len(added))} at once. Compare with the wells that lack each: effects that "
        "add up take separate routes, and one that is masked runs through another's target."
    )


class Explainer:
    """Words for wells that were chosen for open questions, given the `graph` of plausible edges."""

    def __init__(self, network: Network, graph: nx.DiGraph, panel: Panel) -> None:
        self._graph, self._panel = graph, panel
        self._distances: dict[str, dict[str, int]] = {}
        self._entries = {name: set(reagent.targets) for name, reagent in panel.reagents.items()}
        for name, reagent in panel.reagents.items():
            compound = reagent.compound or name
            self._entries[name] |= {
                i.target for i in network.inputs if i.compound == compound and i.status == "present"
            }

    def purpose(self, condition: Condition, questions: Sequence[Question]) -> str:
        """By the first of `questions` that a reagent of the well bears on, then by its other reagents."""
        bearing = [(question, lever) for question in questions if (lever := self.lever(condition, question))]
        if not bearing:
            return combination_purpose(condition, self._panel)
        (question, lever), *others = sorted(bearing, key=lambda own: self._distance(own[1], own[0]) > 1)
        text = f"Asks {question.text}. {self.comparison(condition, question)}"
        for name in sorted(condition.difference([lever], *choices(self._panel))):
            own = next((other for other, _ in others if self.lever(frozenset([name]), other)), None)
            if own and own != question:
                text += f" {name} bears on {own.text}."
            elif name not in text:
                text += f" {name} is there to show any further variable that it moves."
        return text

    def comparison(self, condition: Condition, question: Question) -> str:
        """What to compare, for a question on which a reagent of `condition` bears."""
        a, b, lever = question.source, question.target, self.lever(condition, question)
        assert lever
        if b in question.causes and self._steps(lever, b) < self._steps(lever, a):
            a, b = b, a
        otherwise = "it does not"
        if question.instead:
            otherwise = f"{question.instead} does"
            if self._steps(lever, question.instead) < self._steps(lever, a):
                a, otherwise = question.instead, f"{a} does"
        otherwise = {"direction": f"{b} acts on {a}", "hidden": "they only share a cause"}.get(
            question.kind, otherwise
        )
        how = f"hits {a}" if a in self._entries[lever] else f"reaches {a} from upstream"
        compare = f"{lever} {how}; compare {self._reading(b)} with the wells that lack it."
        if question.kind == "blocks":
            return f"{compare} If it moves as far in every block, the edge is shared; if not, it differs."
        moves = self._moves(condition - {lever}, a, b, question)
        return f"{compare} If it {moves}, {a} acts on {b}; if not, {otherwise}."

    def _moves(self, condition: Condition, a: str, b: str, question: Question) -> str:
        others = nx.restricted_view(self._graph, [], [(a, b)])
        if question.kind == "direction" or not nx.has_path(others, a, b):
            return "moves"
        between = nx.shortest_path(others, a, b)[1:-1]
        for name in sorted(condition):
            if cut := self._panel.targets(frozenset([name]), "activity", "abundance").intersection(between):
                return f"moves although {name} cuts the route through {min(cut)}"
        return f"moves more than the route through {between[-1]} explains"

    def lever(self, condition: Condition, question: Question) -> str | None:
        """The reagent that comes closest to moving a suspected cause."""
        nearest = min(sorted(condition), key=lambda name: self._distance(name, question), default=None)
        return nearest if nearest and self._distance(nearest, question) < _NEVER else None

    def _distance(self, reagent: str, question: Question) -> int:
        return min(self._steps(reagent, cause) for cause in question.causes)

    def _steps(self, reagent: str, node: str) -> int:
        if reagent not in self._distances:
            entries = self._entries[reagent].intersection(self._graph)
            self._distances[reagent] = (
                nx.multi_source_dijkstra_path_length(self._graph, entries) if entries else {}
            )
        return self._distances[reagent].get(node, _NEVER)

    def _reading(self, node: str) -> str:
        return f"what lies below {node}" if node in self._panel.unmeasured else node
