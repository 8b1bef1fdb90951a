"""The learned graph, with a verdict on each edge."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

import numpy as np

from planner.arrays import Bools, Floats
from planner.errors import InputError, PlannerError
from planner.records.condition import Condition
from planner.records.names import respell
from planner.records.pair_table import Z_90, PairTable
from planner.records.times import STEADY, is_time_course

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from planner.records.asked_times import Time
    from planner.records.measurements import Measurements
    from planner.records.panel import Panel

Kind = Literal["directed", "unoriented", "confounded"]
Status = Literal["present", "unknown", "absent"]
DIFFERS, SIZE_IN = "differs", "size_in_"
"""With blocks, the edges table ends in the confidence that an edge differs, and its size in each."""


@dataclass(frozen=True, slots=True)
class Edge:
    """One row of the edges table.

    `size` is on the scale of the panel's `min_effect`, and `low` to `high` is its 90% interval.
    `oriented_by` names the reagents that decided the direction.
    """

    source: str
    target: str
    kind: Kind
    status: Status
    confidence: float
    sign: int | None = None
    size: float | None = None
    low: float | None = None
    high: float | None = None
    could_be_confounded: bool = False
    oriented_by: tuple[str, ...] = ()

    def sized(self, size: float, error: float) -> Edge:
        """With that size and the interval of its standard error, if both are known."""
        spread = Z_90 * error
        if not math.isfinite(size + spread):
            return self
        return replace(self, size=round(size, 4), low=round(size - spread, 4), high=round(size + spread, 4))


@dataclass(frozen=True)
class Loop:
    """A feedback loop, in the order of its edges.

    It is `confirmed` if a reagent's response came back round it and faded once it was cut. For a loop that is
    present, `evidence` says what was compared, or what is still lacking.
    """

    variables: tuple[str, ...]
    status: Status
    confidence: float
    confirmed: bool = False
    evidence: str = ""


@dataclass(frozen=True)
class OpenRoute:
    """A reagent acts on a variable, up (1) or down (-1), and no claimed path says how."""

    reagent: str
    variable: str
    sign: int | None = None

    def __str__(self) -> str:
        way = {1: " (up)", -1: " (down)", None: ""}[self.sign]
        return f"{self.reagent} acts on {self.variable}, route open{way}"


@dataclass(frozen=True)
class Input:
    """A compound acts on a node directly: a ligand on its receptor, or a drug on a learned target."""

    compound: str
    target: str
    status: Status
    confidence: float
    sign: int | None = None


@dataclass(frozen=True)
class Difference:
    """Something that is not the same in all blocks, with its size in each.

    That is an `edge`, the direct effect of an `input`, or the strength of a `reagent` relative to its
    average, which has no `target`.
    """

    kind: Literal["edge", "input", "reagent"]
    source: str
    target: str | None
    status: Status
    confidence: float
    sizes: dict[str, float | None]


@dataclass(frozen=True)
class DoseCurve:
    """A compound's Hill curve. `potency` is the dose of half its full effect, from `low` to `high` (90%)."""

    compound: str
    potency: float
    low: float
    high: float
    steepness: float


class Draws(NamedTuple):
    """[draw, condition, variable], from one set of parameters a draw, so that conditions can be compared.

    `levels` are free of a well's noise, on the scale on which effects add: logs, where readings were logged.
    `readings` are those of a new well.
    """

    levels: Floats
    readings: Floats


class Model(Protocol):
    """The fitted mechanisms behind a network, with what they were fitted to."""

    @property
    def panel(self) -> Panel: ...

    @property
    def measurements(self) -> Measurements: ...

    def predict(
        self, condition: str | Iterable[str], block: str | None = None, time: float = STEADY
    ) -> pd.DataFrame: ...

    def draw(
        self, conditions: Sequence[Condition], block: str | None = None, times: Sequence[float] | None = None
    ) -> Draws:
        """`times` has one for each condition. Without them, the wells have settled."""


@dataclass(frozen=True)
class Network:
    """`edges` holds a directed row for every ordered pair of nodes, then the unoriented and confounded pairs.

    A screen has millions of pairs. So there `edges` leaves the directed ones with next to no support to
    `unlisted`; `edge`, `select`, `count` and `to_frame` cover both.

    `notes` say how the data were read and what was set aside. With blocks, an edge is present here if it is
    in any of them, and `blocks` has the rows of each; they are empty if the method pools the blocks.
    """

    variables: tuple[str, ...]
    edges: tuple[Edge, ...]
    method: str
    notes: tuple[str, ...] = ()
    model: Model | None = field(default=None, compare=False, repr=False)
    unmeasured: tuple[str, ...] = ()
    open_routes: tuple[OpenRoute, ...] = ()
    inputs: tuple[Input, ...] = ()
    dose_curves: tuple[DoseCurve, ...] = ()
    differences: tuple[Difference, ...] = ()
    blocks: dict[str, tuple[Edge, ...]] = field(default_factory=dict, repr=False, hash=False)
    checked_loops: tuple[Loop, ...] = ()
    unlisted: PairTable | None = field(default=None, repr=False)

    @classmethod
    def from_edges(
        cls,
        variables: Iterable[str],
        edges: Iterable[Edge],
        method: str,
        notes: Iterable[str] = (),
        rest: Status = "unknown",
        unmeasured: Iterable[str] = (),
        unlisted: PairTable | None = None,
    ) -> Network:
        """A network whose other directed edges are in `unlisted`, or else `rest` with no support."""
        measured, unseen, listed = tuple(variables), tuple(unmeasured), list(edges)
        if unlisted is not None:
            return cls(measured, tuple(listed), method, tuple(notes), unmeasured=unseen, unlisted=unlisted)
        names = measured + unseen
        given = {(edge.source, edge.target): edge for edge in listed if edge.kind == "directed"}
        directed = [
            given.get((a, b)) or Edge(a, b, "directed", rest, 0.0) for a in names for b in names if a != b
        ]
        rows = (*directed, *(edge for edge in listed if edge.kind != "directed"))
        return cls(measured, rows, method, tuple(notes), unmeasured=unseen)

    @property
    def nodes(self) -> tuple[str, ...]:
        """The variables, then the unmeasured nodes."""
        return self.variables + self.unmeasured

    @cached_property
    def _directed(self) -> dict[tuple[str, str], Edge]:
        return {(edge.source, edge.target): edge for edge in self.edges if edge.kind == "directed"}

    def edge(self, source: str, target: str) -> Edge:
        """The verdict on `source -> target`."""
        if self.unlisted is None or (source, target) in self._directed or source == target:
            return self._directed[source, target]
        return self._unlisted_edge(self._places[source], self._places[target])

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.nodes)}

    def _unlisted_edge(self, a: int, b: int) -> Edge:
        table = self.unlisted
        assert table
        status: Status = "absent" if table.absent[a, b] else "unknown"
        edge = Edge(self.nodes[a], self.nodes[b], "directed", status, table.confidence.item(a, b))
        return edge.sized(table.size.item(a, b), table.error.item(a, b))

    def _unlisted_pairs(self, *statuses: Status) -> Bools:
        if self.unlisted is None:
            return np.zeros((0, 0), dtype=bool)
        pairs = np.where(self.unlisted.absent, "absent" in statuses, "unknown" in statuses)
        np.fill_diagonal(pairs, False)
        for source, target in self._directed:
            pairs[self._places[source], self._places[target]] = False
        return pairs

    def select(self, kind: Kind = "directed", status: Status = "present") -> list[Edge]:
        edges = self.listed(kind, status)
        if kind == "directed" and status != "present":
            edges += [self._unlisted_edge(a, b) for a, b in np.argwhere(self._unlisted_pairs(status))]
        return edges

    def listed(self, kind: Kind = "directed", status: Status = "present") -> list[Edge]:
        """As `select`, but without a screen's pairs that have next to no support."""
        return [edge for edge in self.edges if edge.kind == kind and edge.status == status]

    def count(self, status: Status) -> int:
        """The directed edges of that status."""
        return len(self.listed(status=status)) + int(self._unlisted_pairs(status).sum())

    @property
    def compared_blocks(self) -> tuple[str, ...]:
        """The blocks, if there are several and each has rows of its own."""
        return tuple(self.blocks) if len(self.blocks) > 1 and all(self.blocks.values()) else ()

    def in_block(self, block: str) -> Network:
        """The network of one donor or cell line."""
        block = known_block(block, self.blocks)
        own = replace(self, edges=self.blocks[block] or self.edges, blocks={block: ()})
        whole = (loop for loop in self.checked_loops if own.loop(*loop.variables).status == "present")
        return replace(own, checked_loops=tuple(whole))

    def to_frame(self, all: bool = False, block: str | None = None) -> pd.DataFrame:
        """The edges table, or one block's; absent edges are listed only with `all`."""
        import pandas as pd

        if block is not None:
            return self.in_block(block).to_frame(all)
        columns = [column.name for column in fields(Edge)]
        edges = [edge for edge in self.edges if all or edge.status != "absent"]
        frame = pd.DataFrame([[getattr(edge, name) for name in columns] for edge in edges], columns=columns)
        for heading, by_arc in self._block_columns().items():
            cells = [by_arc.get((e.source, e.target)) if e.kind == "directed" else None for e in edges]
            frame[heading] = pd.Series(cells, dtype=float)
        frame["oriented_by"] = frame["oriented_by"].map("+".join)
        frame = frame.astype({"sign": "Int64", "size": float, "low": float, "high": float})
        if self.unlisted is None:
            return frame
        return pd.concat([frame, self.unlisted_frame(all)], ignore_index=True).astype(frame.dtypes)

    def unlisted_frame(self, all: bool) -> pd.DataFrame:
        """A screen's rows that are not in `edges`."""
        assert self.unlisted
        pairs = self._unlisted_pairs("unknown", "absent") if all else self._unlisted_pairs("unknown")
        return self.unlisted.to_frame(self.nodes, pairs)

    def _block_columns(self) -> dict[str, dict[tuple[str, str | None], float | None]]:
        if not self.compared_blocks:
            return {}
        columns: dict[str, dict[tuple[str, str | None], float | None]] = {
            DIFFERS: {(d.source, d.target): d.confidence for d in self.differences if d.kind == "edge"}
        }
        for block, edges in self.blocks.items():
            columns[SIZE_IN + block] = {(e.source, e.target): e.size for e in edges if e.kind == "directed"}
        return columns

    def to_networkx(self) -> nx.DiGraph:
        """The directed edges that are present."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        for edge in self.select():
            graph.add_edge(
                edge.source, edge.target, confidence=edge.confidence, sign=edge.sign, size=edge.size
            )
        return graph

    def loops(self, most: int = 1000) -> list[tuple[str, ...]]:
        """The `most` shortest loops whose edges are all present."""
        return list(islice(_shortest_loops(self.to_networkx()), most))

    def loop(self, *variables: str) -> Loop:
        """The verdict on one loop: absent if any edge is, present if all are.

        Its confidence is the lower bound that holds however the edges' errors are related.
        """
        edges = [self.edge(*arc) for arc in loop_arcs(variables)]
        statuses = {edge.status for edge in edges}
        for checked in self.checked_loops if statuses == {"present"} else ():
            if set(loop_arcs(checked.variables)) == set(loop_arcs(variables)):
                return replace(checked, variables=variables)
        status: Status = (
            "absent" if "absent" in statuses else "unknown" if "unknown" in statuses else "present"
        )
        return Loop(variables, status, max(0.0, 1 - sum(1 - edge.confidence for edge in edges)))

    def loop_verdicts(self, most: int = 1000) -> list[Loop]:
        """The `most` shortest loops that are present, or open with some support for every edge."""
        graph = self.to_networkx()
        graph.add_edges_from(
            (e.source, e.target) for e in self.listed(status="unknown") if e.confidence >= 0.2
        )
        unoriented = {frozenset((edge.source, edge.target)) for edge in self.select("unoriented")}
        loops = (loop for loop in _shortest_loops(graph) if frozenset(loop) not in unoriented)
        return [self.loop(*loop) for loop in islice(loops, most)]

    def predict(
        self, condition: str | Iterable[str], block: str | None = None, time: Time | None = None
    ) -> pd.DataFrame:
        """Expected readings in a new well of `condition`, with 90% intervals.

        A time course gives them at `time`, or else at each of the panel's times, in a `time` column. Then
        `attrs["notes"]` says which are extrapolations.
        """
        import pandas as pd

        from planner.records.asked_times import asked_time, time_cautions, usual_times

        model = self._fitted()
        if block is None and len(self.blocks) == 1:
            (block,) = self.blocks
        block = None if block is None else known_block(block, self.blocks)
        read = model.measurements.times
        asked = [] if time is None else [asked_time(time, read)]
        if not is_time_course(read):
            return model.predict(condition, block)
        condition = model.panel.condition(condition, any_dose=True)
        times = asked or usual_times(model.panel, read)
        tables = {float(own): model.predict(condition, block, own) for own in times}
        table = pd.concat(tables, names=["time"]).reset_index("time").reset_index(drop=True)
        table.attrs["notes"] = time_cautions(times, read)
        return table

    def rank(
        self,
        lowest: str | Iterable[str] = (),
        highest: str | Iterable[str] = (),
        block: str | None = None,
        given: str | Iterable[str] = (),
        max_reagents: int | None = None,
        time: Time | None = None,
    ) -> pd.DataFrame:
        """The allowed combinations to add to `given`, best first for the goal, in one block or in each.

        A time course is ranked at `time`, or else at the last time read.
        """
        from planner.records.asked_times import asked_time, time_cautions
        from planner.records.ranking import Goal, rank
        from planner.records.regulators import upstream_guides

        model = self._fitted()
        goal, background = Goal.of(model.panel, lowest, highest), model.panel.condition(given)
        read = model.measurements.times
        when = max(read, default=STEADY) if time is None else asked_time(time, read)
        guides = upstream_guides(self, model.panel, goal.lowest + goal.highest) if self.unlisted else None
        table = self.by_block(
            lambda own: rank(model, goal, own, background, max_reagents, when, guides), block
        )
        if is_time_course(read):
            table.insert(int("block" in table), "time", when)
            table.attrs["notes"] = time_cautions([when], read)
        return table

    def by_block(self, table_of: Callable[[str | None], pd.DataFrame], block: str | None) -> pd.DataFrame:
        """The table of one block, or those of all; with a `block` column if the data name any."""
        import pandas as pd

        self._fitted()
        names = list(self.blocks) if block is None else [known_block(block, self.blocks)]
        tables = [table_of(name) for name in names]
        for name, table in zip(names, tables, strict=True):
            table.insert(0, "block", name)
        return pd.concat(tables, ignore_index=True) if tables else table_of(None)

    def _fitted(self) -> Model:
        if self.model is None:
            why = " ".join(self.notes) if self.method == "joint" else "Use method 'joint'."
            raise PlannerError(f"Method {self.method!r} fits no model to predict from. {why}")
        return self.model


def loop_arcs(loop: Sequence[str]) -> list[tuple[str, str]]:
    return list(zip(loop, (*loop[1:], loop[0]), strict=True))


def known_block(name: str, blocks: Iterable[str]) -> str:
    known = list(blocks)
    if (block := respell(name, known)) not in known:
        listed = f"The blocks are {', '.join(known)}." if known else "The data name no block."
        raise InputError(f"There is no block {name!r} with results. {listed}")
    return block


def _shortest_loops(graph: nx.DiGraph) -> Iterator[tuple[str, ...]]:
    import networkx as nx

    rank = {name: position for position, name in enumerate(graph)}
    for length in range(2, max(map(len, nx.strongly_connected_components(graph)), default=0) + 1):
        loops = []
        for loop in nx.simple_cycles(graph, length_bound=length):
            if len(loop) == length:
                first = loop.index(min(loop, key=rank.__getitem__))
                loops.append((*loop[first:], *loop[:first]))
        yield from sorted(loops, key=lambda loop: [rank[name] for name in loop])
