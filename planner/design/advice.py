"""Where a campaign stands: descendants, breakers, and the cheapest experiment for each open question."""

import math
from itertools import islice
from typing import Literal

import networkx as nx
import numpy as np
from threadpoolctl import threadpool_limits

from planner.arrays import Floats
from planner.design.breakers import panel_breakers
from planner.design.limits import least_wells
from planner.design.loops import plan_loops, plausible_graph
from planner.design.menu import Menu
from planner.design.open_genes import open_genes
from planner.design.purchases import stakes_of
from planner.design.purposes import Explainer
from planner.design.questions import Question, Questions
from planner.design.strategy import Situation
from planner.graphs.descent import first_reached, loop_components
from planner.quality.responses import Responses, reagent_responses
from planner.records.advice import Advice, OpenQuestion, Purchase, Regulator
from planner.records.condition import CONTROL, Condition, condition_name
from planner.records.network import Network
from planner.records.one_of import completions, free_reagents, usable_reagents
from planner.records.panel import Panel
from planner.records.regulators import cells_by_gene, regulated
from planner.records.times import STEADY, time_name
from planner.records.wording import count
from planner.search.posterior import Posterior

_MOST_QUESTIONS = 40
_LEAST_STAKE = 0.05
_DECISIVE_NATS = 5.0
_MOST_WELLS = 1000
_LEAST_REPLICATES = 2
_MOST_BACKGROUNDS = 4
_MOST_PURCHASES = 3
_WORTH_BUYING = 0.2


def advise(situation: Situation) -> Advice:
    panel, network = situation.panel, situation.network
    graph = _claimed_graph(network, panel)
    descendants, responses = _descendants(graph, panel), reagent_responses(situation.measurements, panel)
    idle = set(_idle(responses, graph, panel))
    shelf = panel.with_reagents(name for name in usable_reagents(panel) if name not in idle)
    planned = (well.condition for batch in situation.batches for well in batch.wells)
    owned = CONTROL.union(*planned, *situation.measurements.conditions).intersection(shelf.reagents)
    if panel.is_screen:
        return _screen_advice(situation, descendants, _best_guides(shelf, responses), owned)
    breakers = panel_breakers(plausible_graph(network), shelf, owned=owned)
    if isinstance(network.model, Posterior):
        with threadpool_limits(1):
            questions = _priced_questions(network, network.model, shelf, owned)
    else:
        pairs = [Question(edge.source, edge.target, "direction") for edge in network.select("unoriented")]
        questions = [_unanswerable(question, shelf) for question in pairs]
    purchases = _purchases(network, shelf, owned) if situation.measurements.wells else ()
    return Advice(
        descendants, breakers.breakers, breakers.reagents, breakers.unbreakable, tuple(questions), purchases
    )


def _descendants(graph: nx.DiGraph, panel: Panel) -> dict[str, tuple[str, ...]]:
    """Of each target. One on a loop is among its own."""
    targets = {target for reagent in panel.reagents.values() for target in reagent.targets}
    places = {name: place for place, name in enumerate(panel.nodes)}
    on_loops = set[str]().union(*loop_components(graph))
    return {
        node: tuple(sorted(nx.descendants(graph, node) | (on_loops & {node}), key=places.__getitem__))
        for node in panel.nodes
        if node in targets
    }


def _screen_advice(
    situation: Situation, descendants: dict[str, tuple[str, ...]], shelf: Panel, owned: Condition
) -> Advice:
    """Its breakers cut the present loops alone: among thousands of undecided edges, some always close one."""
    network, cells = situation.network, cells_by_gene(situation.measurements, situation.panel)
    found = panel_breakers(network.to_networkx(), shelf, owned=owned)
    regulators = (Regulator(gene, len(edges), cells[gene]) for gene, edges in regulated(network).items())
    questions = tuple(open_genes(network, shelf, cells))
    return Advice(
        descendants, found.breakers, found.reagents, found.unbreakable, questions, (), tuple(regulators)
    )


def _best_guides(shelf: Panel, responses: Responses) -> Panel:
    """Without those that changed under half as many genes as another guide of the same targets."""
    changes = dict(zip(responses.reagents, responses.changed.sum(axis=1).tolist(), strict=True))
    most: dict[tuple[str, ...], int] = {}
    for name, guide in shelf.reagents.items():
        most[guide.targets] = max(most.get(guide.targets, 0), changes[name])
    return shelf.with_reagents(
        name for name, guide in shelf.reagents.items() if 2 * changes[name] >= most[guide.targets]
    )


def idle_reagents(situation: Situation, network: Network) -> list[str]:
    """Those outside `one_of` that changed nothing, although the network says that they should have."""
    panel = situation.panel
    return _idle(reagent_responses(situation.measurements, panel), _claimed_graph(network, panel), panel)


def _idle(responses: Responses, graph: nx.DiGraph, panel: Panel) -> list[str]:
    idle, columns = [], {name: column for column, name in enumerate(responses.variables)}
    for name, changed, unchanged in zip(
        responses.reagents, responses.changed, responses.unchanged, strict=True
    ):
        reagent = panel.reagents[name]
        moved = (
            [c for t in reagent.targets for c in graph[t]]
            if reagent.effect == "activity"
            else reagent.targets
        )
        seen = first_reached(graph, moved, through=panel.unmeasured)
        expected = [columns[variable] for variable in seen]
        if not changed.any() and (
            unchanged[expected].all() if expected else not reagent.targets and unchanged.all()
        ):
            idle.append(name)
    return sorted(set(idle).intersection(free_reagents(panel)))


def _claimed_graph(network: Network, panel: Panel) -> nx.DiGraph:
    """With every node of the panel, since a user's own learner may know nothing of unmeasured ones."""
    graph = network.to_networkx()
    graph.add_nodes_from(panel.nodes)
    return graph


def _priced_questions(
    network: Network, posterior: Posterior, shelf: Panel, owned: Condition
) -> list[OpenQuestion]:
    questions = Questions(network, posterior)
    # A pair whose source was never probed shows no sign of a link yet; the purchases speak for those.
    stakes = questions.stakes * questions.signed
    chosen: dict[frozenset[str], tuple[int, Question]] = {}
    for number in np.argsort(-stakes, kind="stable")[: 4 * _MOST_QUESTIONS].tolist():
        if stakes[number] >= _LEAST_STAKE and len(chosen) < _MOST_QUESTIONS:
            question = questions.describe(number)
            chosen.setdefault(frozenset((question.source, question.target)), (number, question))
    if not chosen:
        return []
    graph = plausible_graph(network)
    loops, explainer = plan_loops(graph, shelf, owned), Explainer(network, graph, posterior.panel)
    singles = [frozenset([name]) for name in shelf.reagents]
    wanted = [
        own for own in singles if any(explainer.lever(own, question) for _, question in chosen.values())
    ]
    for _, question in chosen.values():
        ends = {question.source, question.target, question.instead}
        wanted.append(
            frozenset(name for name, own in shelf.reagents.items() if ends.intersection(own.targets))
        )
    candidates = [well for own in wanted for well in islice(completions(shelf, own), _MOST_BACKGROUNDS)]
    menu = Menu(questions, shelf, [*candidates, *loops.breaking, *loops.leaving_out])
    rates = menu.weigh_in_time(np.zeros((len(menu.conditions), len(menu.times))))[1]
    return [
        _priced(question, menu, rates[..., number], explainer, owned) for number, question in chosen.values()
    ]


def _priced(
    question: Question, menu: Menu, nats: Floats, explainer: Explainer, owned: Condition
) -> OpenQuestion:
    """The cheapest comparison for a question, unless it needs more wells than a campaign has.

    `nats` is [condition, time].
    """
    panel, options = menu.panel, []
    most_wells = panel.budget.wells if panel.budget else _MOST_WELLS
    most_money = (panel.budget and panel.budget.money) or math.inf
    # A well is never free, whatever the panel says.
    well_worth = 2 * (float(np.mean([panel.cost(condition) for condition in menu.conditions])) or 1.0)
    for condition, rate in zip(menu.conditions, nats.max(axis=1), strict=True):
        if lever := explainer.lever(condition, question):
            reference = without if panel.allows(without := condition - {lever.reagent}) else CONTROL
            # Set against as many others, a well tells half of what it would against a known level.
            needed = math.ceil(2 * _DECISIVE_NATS / max(rate, 1e-6))
            if 2 * (wells := max(least_wells(panel), _LEAST_REPLICATES, needed)) <= most_wells:
                cost = panel.outlay([condition, reference] * wells, owned)
                options += [(wells, cost, condition, reference, lever)] * (cost <= most_money)
    if not options:
        return _unanswerable(question, menu.shelf)
    wells, cost, condition, reference, lever = min(options, key=lambda own: 2 * own[0] * well_worth + own[1])
    treated, untreated = condition_name(condition), condition_name(reference)
    price = f", at a cost of {cost:,g}" if cost else ""
    time = menu.times[nats[menu.conditions.index(condition)].argmax()]
    when = "" if time == STEADY else f", read at time {time_name(time)}"
    experiment = f"Run {count(wells, 'well')} of {treated} and {wells} of {untreated}{when}{price}. "
    experiment += explainer.comparison(condition, question, lever)
    asked = question.source, question.target, question.text
    return OpenQuestion(*asked, condition, wells, cost, experiment=experiment)


def _unanswerable(question: Question, shelf: Panel) -> OpenQuestion:
    """It names a suspected cause that no working reagent cuts."""
    covered = shelf.targets(frozenset(shelf.reagents), "activity", "abundance")
    a, b = question.source, question.target
    buy = next((cause for cause in question.causes if cause not in covered), None)
    if buy:
        other = a if buy == b else b
        experiment = (
            f"No reagent on the shelf would settle it within the budget. Get one for {buy}, and compare "
            f"{other} with control: if it moves, it lies downstream of {buy}; if not, it does not."
        )
    else:
        experiment = "No wells within the budget would settle it: it is slight, or another route mimics it."
    return OpenQuestion(a, b, question.text, buy=buy, experiment=experiment)


def _purchases(network: Network, shelf: Panel, owned: Condition) -> tuple[Purchase, ...]:
    """The reagents and the antibodies that would settle most, for nodes that have none."""
    stakes, found = stakes_of(network, shelf), []
    at_hand = frozenset(name for name in shelf.reagents if not shelf.prices([name], owned))
    covered = shelf.targets(at_hand, "activity", "abundance")
    for node in shelf.nodes:
        if node not in covered:
            offered = [
                name
                for name in shelf.reagents
                if node in shelf.targets(frozenset([name]), "activity", "abundance")
            ]
            name = min(offered, key=lambda name: shelf.reagents[name].price, default=None)
            what = (
                f"{name} (price {shelf.reagents[name].price:,g})"
                if name
                else f"An inhibitor or knock-down of {node}"
            )
            found.append(
                _purchase("reagent", node, stakes[node], f"{what} would show what {node} acts on", name)
            )
        if node in shelf.unmeasured:
            around = {pair: doubt for own in stakes.values() for pair, doubt in own.items() if node in pair}
            found.append(
                _purchase("antibody", node, around, f"An antibody for {node} would show where it sits", None)
            )
    found.sort(key=lambda purchase: -purchase.errors)
    return tuple(purchase for purchase in found[:_MOST_PURCHASES] if purchase.errors >= _WORTH_BUYING)


def _purchase(
    kind: Literal["reagent", "antibody"],
    node: str,
    doubts: dict[frozenset[str], float],
    gain: str,
    name: str | None,
) -> Purchase:
    errors, likeliest = (
        float(sum(doubts.values())),
        sorted(doubts, key=lambda pair: (-doubts[pair], sorted(pair))),
    )
    pairs = [" and ".join(sorted(pair)) for pair in likeliest[:2] if doubts[pair] >= _WORTH_BUYING]
    most = f", above all between {', and between '.join(pairs)}" if pairs else ""
    return Purchase(
        kind, node, round(errors, 2), f"{gain}. About {errors:.1f} edges hang on that{most}.", name
    )
