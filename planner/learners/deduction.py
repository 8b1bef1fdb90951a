"""What independence facts say of each edge, over all graphs with loops and hidden common causes.

An edge is `present` if every graph that fits the facts has it, `absent` if none has, and otherwise `unknown`
(Hyttinen, Hoyer, Eberhardt and Jarvisalo, UAI 2013).
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike

import numpy as np
import pandas as pd

from planner.arrays import Bools
from planner.errors import InputError, PlannerError, suggest
from planner.formats.facts import read_facts
from planner.graphs.separation import DIRECTED
from planner.learners.proofs import Certain, Explanation, Judge, Weighted, conflict_error, status_of
from planner.records.facts import Arc, Experiment, Graph, NamedFacts, check_size, marked, marks, parse_claim
from planner.records.network import Edge, Network, Status
from planner.records.wording import count, listing
from planner.sat.asking import Answers, Test, ask, graph_test
from planner.sat.backbone import Contradiction
from planner.sat.effort import Effort, Exhausted
from planner.sat.facts import ANCESTOR, Claim, Facts, Space, edge_claims

IndependenceTest = Callable[[str, str, tuple[str, ...], Experiment], bool]
"""Whether x and y are independent, given some variables, in an experiment."""

_SEPARATIONS = ("d", "sigma")
_SHARE_FOR_TESTS = 0.6


@dataclass(frozen=True, kw_only=True)
class Deduction(Network):
    """A network that can be questioned further; each question has the time limit anew.

    `complete` is false if a limit left something `unknown` that more work might decide. `max_given` bounds
    the conditioning sets, or is None. `calls` counts the questions put to a test. Weighted facts also give
    the `best` graph, its `loss`, and whether it is proven `optimal`.
    """

    complete: bool
    max_given: int | None
    calls: int = 0
    best: Graph | None = None
    loss: float | None = None
    optimal: bool | None = None
    time_limit: float = field(compare=False, repr=False)
    judge: Judge = field(compare=False, repr=False)

    def status(self, claim: str | Arc) -> Status:
        """The verdict on `a -> b`, on `a <-> b`, or on `a ~> b`, that a is an ancestor of b."""
        return self._status(parse_claim(claim, self.variables))

    def ancestor(self, source: str, target: str) -> Status:
        u, v = (int(marks([name], self.variables).argmax()) for name in (source, target))
        return self._status((ANCESTOR, u, v))

    def on_loop(self, variable: str) -> Status:
        return self.ancestor(variable, variable)

    def why(self, claim: str | Arc) -> Explanation:
        """A small set of facts that forces the verdict, or two graphs that disagree."""
        parsed, effort = parse_claim(claim, self.variables), Effort(self.time_limit)
        with suppress(Exhausted):
            if self.judge.decide([parsed], effort.part(0.5)):
                return self.judge.explain(parsed, effort)
        return Explanation(
            status_of(self.judge.support(parsed)), "The time limit came before an explanation."
        )

    def _status(self, claim: Claim) -> Status:
        if claim[0] == ANCESTOR:
            self.judge.decide([claim], Effort(self.time_limit))
        return status_of(self.judge.support(claim))


def deduce(
    facts: pd.DataFrame | str | PathLike[str] | IndependenceTest | Graph,
    *,
    variables: Iterable[str] | None = None,
    experiments: Sequence[Experiment] | None = None,
    max_given: int | None = None,
    separation: str = "d",
    loops: bool = True,
    hidden_causes: bool = True,
    required: Iterable[str | Arc] = (),
    forbidden: Iterable[str | Arc] = (),
    time_limit: float = 60.0,
) -> Deduction:
    """Decide every edge from a table of facts, from a test, or from the exact facts of a known graph.

    Contradictory facts raise `ConflictingFacts`.

    Parameters
    ----------
    facts
        The facts table or its file, a `Graph`, or an `IndependenceTest`, which is trusted to make no error.
    variables
        The names, which a test needs.
    experiments, max_given
        A test is called as needed in each experiment (by default, none perturbed), with sets up to this size.
    separation
        `d`, or `sigma`, which does not assume that loops are linear.
    loops, hidden_causes
        Whether a graph may have them.
    required, forbidden
        Claims, as in `Deduction.status`.
    time_limit
        In seconds. What is not decided by then is `unknown`.

    Examples
    --------
    >>> chain = Graph(("Raf", "Mek", "Erk"), directed=(("Raf", "Mek"), ("Mek", "Erk")))
    >>> deduce(chain).status("Mek -> Erk")
    'unknown'
    >>> deduce(chain, experiments=[Experiment(), Experiment(intervened=["Mek"])]).status("Mek -> Erk")
    'present'
    """
    if separation not in _SEPARATIONS:
        raise InputError(f"There is no separation {separation!r}. {suggest(separation, _SEPARATIONS)}")
    if not time_limit > 0:
        raise InputError(f"The time limit is {time_limit}. Give a number of seconds above 0.")
    if max_given is not None and max_given < 0:
        raise InputError(f"`max_given` is {max_given}. Give 0 or more, or None for all sets.")
    names = None if variables is None else tuple(dict.fromkeys(variables))
    source: NamedFacts | Graph | IndependenceTest
    if isinstance(facts, Graph):
        source, names = facts, tuple(facts.variables)
    elif callable(facts):
        if names is None:
            raise InputError("Give a table of facts, or a test together with its `variables`.")
        source = facts
    else:
        if experiments is not None or max_given is not None:
            raise InputError("A table has its own experiments and sets. Drop `experiments` and `max_given`.")
        source = read_facts(facts, names)
        names = source.variables
    experiments = experiments or [Experiment()]
    check_size(len(names), len(experiments))
    space = _space(names, separation == "sigma", loops, hidden_causes, required, forbidden)
    assumed = ", assuming no loops" * (not loops) + ", assuming no hidden causes" * (not hidden_causes)
    notes, effort = [f"Facts are read by {separation}-separation{assumed}."], Effort(time_limit)

    if isinstance(source, NamedFacts):
        notes.append(f"The table holds {count(len(source.facts), 'fact')} on {listing(names, most=20)}.")
        largest = int(source.facts.sets.sum(axis=1).max())
        answers = Answers(source.facts, largest if largest < len(names) - 2 else None, space, calls=0)
        return _conclude(source, answers, space, effort, notes)
    asking = effort.part(_SHARE_FOR_TESTS)
    if isinstance(source, Graph):
        test = graph_test(source.to_matrices(), space.sigma)
    else:
        test = _one_by_one(source, names, experiments, asking)
    cuts = np.stack([experiment.cuts(names) for experiment in experiments])
    measured = np.stack([marks(names if e.measured is None else e.measured, names) for e in experiments])
    answers = ask(test, cuts, measured, space, max_given, asking)
    if cut_short := answers.max_given not in (None, max_given):
        notes.append("A limit of time or memory ended the testing; the remaining facts might decide more.")
    result = _conclude(NamedFacts(names, answers.facts), answers, space, effort, notes)
    return replace(result, complete=False) if cut_short else result


def _space(
    names: tuple[str, ...],
    sigma: bool,
    loops: bool,
    hidden_causes: bool,
    required: Iterable[str | Arc],
    forbidden: Iterable[str | Arc],
) -> Space:
    space = Space.of(len(names), sigma, loops, hidden_causes)
    for claims, holds in ((forbidden, False), (required, True)):
        for claim in [claims] if isinstance(claims, str) else claims:
            parsed = parse_claim(claim, names)
            if holds and space.known[parsed] < 0:
                raise InputError(
                    f"{claim!r} is required, but also forbidden or assumed away. Drop one of the two."
                )
            space = space.assuming(parsed, holds)
    return space


def _one_by_one(
    test: IndependenceTest, names: tuple[str, ...], experiments: Sequence[Experiment], effort: Effort
) -> Test:
    def answer(questions: Facts) -> Bools:
        dependent = np.empty(len(questions), bool)
        columns = questions.experiment.data, questions.given.data, questions.x.data, questions.y.data
        last = -1
        for k, (experiment, row, x, y) in enumerate(zip(*columns, strict=True)):
            if effort.spent:
                return dependent[:k]
            if row != last:
                last, given = row, marked(questions.sets[row], names)
            independent = test(names[x], names[y], given, experiments[experiment])
            if not isinstance(independent, bool | np.bool_):
                raise InputError(
                    f"The test returned {independent!r}. Return True for independent, else False."
                )
            dependent[k] = not independent
        return dependent

    return answer


def _conclude(
    named: NamedFacts, answers: Answers, space: Space, effort: Effort, notes: list[str]
) -> Deduction:
    names, claims, max_given = named.variables, edge_claims(len(named.variables)), answers.max_given
    try:
        weighted = np.isfinite(named.facts.evidence).any()
        judge = Weighted(named, space, effort) if weighted else Certain(named, space, answers.space)
        complete = judge.decide(claims, effort)
    except Contradiction:
        raise conflict_error(named, space, Effort(effort.seconds)) from None
    except Exhausted:
        raise PlannerError("The time limit came before any graph fitted what is certain. Raise it.") from None
    if max_given is not None and max_given >= 0:
        notes.append(f"Conditioning sets hold at most {count(max_given, 'variable')}.")
    if not complete:
        notes.append("The time limit was reached: what was not decided by then is unknown.")
    best = loss = optimal = None
    if isinstance(judge, Weighted):
        best, loss, optimal = (
            Graph.from_matrices(judge.rivals.best, names),
            judge.rivals.loss,
            judge.rivals.optimal,
        )
        standing = "is proven best" if optimal else "is the best found in the time limit, not proven best"
        margins = "exact" if judge.exact else "from the rivals that were found, and may be too sure"
        notes.append(
            f"The best graph breaks a weight of {loss:.6g} and {standing}. Confidences are {margins}."
        )
    elif not judge.backbone.witnesses:
        notes.append("No graph that fits was found in time, so the facts may contradict each other.")
    edges = []
    for kind, u, v in claims:
        support = judge.support((kind, u, v))
        edges.append(
            Edge(
                names[u],
                names[v],
                "directed" if kind == DIRECTED else "confounded",
                status_of(support),
                support,
            )
        )
    return Deduction(
        names,
        tuple(edges),
        "deduce",
        tuple(notes),
        complete=complete,
        max_given=max_given,
        calls=answers.calls,
        best=best,
        loss=loss,
        optimal=optimal,
        time_limit=effort.seconds,
        judge=judge,
    )
