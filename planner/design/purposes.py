"""Why a well is run, in words: what is compared, and what each outcome would mean."""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx

from planner.design.limits import BASELINE
from planner.design.questions import Question
from planner.records.condition import Condition, condition_name
from planner.records.network import Network
from planner.records.one_of import choices
from planner.records.panel import Panel
from planner.records.wording import listing

_FARTHEST = 3
"""Little of a response is left after more edges."""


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
    if panel.is_screen:
        return f"Compare with {reference}: a gene that moves {moves}."
    return f"Shows {name} on its own. Compare with {reference}: what moves {moves}; if nothing does, {stays}."


def combination_purpose(condition: Condition, panel: Panel) -> str:
    added = sorted(panel.beyond_background(condition))
    if len(added) < 2:
        return single_purpose(added[0], condition, panel) if added else background_purpose(condition)
    return (
        f"Tries {listing(added, len(added))} at once. Compare with the wells that lack each: effects that "
        "add up take separate routes, and one that is masked runs through another's target."
    )


class Lever(NamedTuple):
    """A reagent that moves `cause` in so many `steps`, without passing `effect` on the way."""

    steps: int
    reagent: str
    cause: str
    effect: str


class Explainer:
    """Words for wells that were chosen for open questions, given the `graph` of plausible edges."""

    def __init__(self, network: Network, graph: nx.DiGraph, panel: Panel) -> None:
        self._graph, self._panel, self._inputs = graph, panel, network.inputs
        self._paths: dict[str, dict[str, list[str]]] = {}

    def purpose(self, condition: Condition, questions: Sequence[Question]) -> str:
        """By the first of `questions` that a reagent of the well bears on, then by its other reagents."""
        bearing = [(question, lever) for question in questions if (lever := self.lever(condition, question))]
        if not bearing:
            return combination_purpose(condition, self._panel)
        (question, lever), *others = sorted(bearing, key=lambda own: own[1].steps > 1)
        text = f"Asks {question.text}. {self.comparison(condition, question, lever)}"
        for name in sorted(condition.difference([lever.reagent], *choices(self._panel))):
            own = next((other for other, _ in others if self.lever(frozenset([name]), other)), None)
            if own and own != question:
                text += f" {name} bears on {own.text}."
            elif name not in text:
                text += f" {name} is there to show any further variable that it moves."
        return text

    def lever(self, condition: Condition, question: Question) -> Lever | None:
        """The reagent that comes closest to a suspected cause."""
        levers = []
        for cause in question.causes:
            effect = question.source if cause == question.target else question.target
            for name in condition:
                paths = self._paths_from(name)
                if cause in paths and effect not in paths[cause] and paths.get(effect) != [effect]:
                    levers.append(Lever(len(paths[cause]) - 1, name, cause, effect))
        return min(levers, default=None)

    def comparison(self, condition: Condition, question: Question, lever: Lever) -> str:
        """What to compare, and what each outcome means."""
        steps, name, a, b = lever
        how = f"reaches {a} from upstream" if steps else f"hits {a}"
        read = f"what lies below {b}" if b in self._panel.unmeasured else b
        compare = f"{name} {how}; compare {read} with the wells that lack it."
        if question.kind == "blocks":
            return f"{compare} If it moves as far in every block, the edge is shared; if not, it differs."
        rival = next((cause for cause in question.causes if cause not in (a, b)), None)
        otherwise = {
            "edge": f"{rival} does" if rival else "it does not",
            "direction": f"{b} acts on {a}",
            "hidden": "they only share a cause",
        }[question.kind]
        return (
            f"{compare} If it {self._moves(condition, lever, rival)}, {a} acts on {b}; if not, {otherwise}."
        )

    def _moves(self, condition: Condition, lever: Lever, rival: str | None) -> str:
        """Allowing for the other routes by which the lever reaches the effect."""
        others = self._graph.copy()
        others.remove_edges_from([(lever.cause, lever.effect)])
        others.add_edges_from([(rival, lever.effect)] if rival else [])
        routes = nx.multi_source_dijkstra_path(others, self._entries(lever.reagent), lever.steps + _FARTHEST)
        route = routes.get(lever.effect)
        if route is None:
            return "moves"
        for name in sorted(condition - {lever.reagent}):
            if cut := self._panel.targets(frozenset([name]), "activity", "abundance").intersection(
                route[1:-1]
            ):
                return f"moves although {name} cuts the route through {min(cut)}"
        return f"moves more than the route through {route[-2]} explains"

    def _paths_from(self, reagent: str) -> dict[str, list[str]]:
        if reagent not in self._paths:
            entries = self._entries(reagent)
            self._paths[reagent] = (
                nx.multi_source_dijkstra_path(self._graph, entries, _FARTHEST) if entries else {}
            )
        return self._paths[reagent]

    def _entries(self, name: str) -> list[str]:
        """Its stated targets, and those that were learned."""
        reagent = self._panel.reagents[name]
        learned = (
            i.target
            for i in self._inputs
            if i.compound == (reagent.compound or name) and i.status == "present"
        )
        return sorted({*reagent.targets, *learned}.intersection(self._graph))
