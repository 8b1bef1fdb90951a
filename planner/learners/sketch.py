"""A cyclic graph put together from an acyclic one and the children of its breakers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from planner.graphs.pattern import Arc
from planner.learners.changes import Comparisons
from planner.learners.dag.fit import DagFit, Link
from planner.learners.probing import targets_of
from planner.records.condition import Condition
from planner.records.measurements import Measurements
from planner.records.network import Edge, Network
from planner.records.panel import Panel

_FALSE_CHILDREN = 0.2
"""How many false children all the tests together may be expected to give."""
_SURPRISE_OF_A_CHANGE = 8.0
_SURPRISE_TO_ORIENT = 3.0


@dataclass
class Sketch:
    """Edges between variables known by their position. Those `unoriented` point whichever way fits best."""

    links: dict[Arc, Link] = field(default_factory=dict)
    unoriented: set[Arc] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, fit: DagFit, variables: Sequence[str], evidence: Sequence[Comparisons] = ()) -> Sketch:
        """The best graph, with its open edges directed where the `evidence` can.

        A reagent changes only its target's children given their parents (Theorem 4), and leaves all but its
        descendants alone (Theorem 3). An edge read backwards makes both of its ends seem changed.
        """
        pattern = fit.pattern()
        leaning: dict[Arc, float] = dict.fromkeys(sorted(pattern.open), 0.0)
        families = []
        for a, b in leaning:
            above_a, above_b = pattern.parents(a), pattern.parents(b)
            families += [(a, above_a), (b, [*above_b, a]), (b, above_b), (a, [*above_a, b])]
        for comparisons in evidence if families else ():
            changed = np.minimum(comparisons.changes(families).surprise, _SURPRISE_OF_A_CHANGE).sum(axis=0)
            for arc, lean in zip(leaning, changed.reshape(-1, 4) @ [-1, -1, 1, 1], strict=True):
                leaning[arc] += lean
        settled = set(pattern.directed)
        for (a, b), lean in sorted(leaning.items(), key=lambda item: -abs(item[1])):
            if (a, b) in pattern.open:
                pattern.orient([(a, b) if lean >= 0 else (b, a)])
                settled = set(pattern.directed) if abs(lean) > _SURPRISE_TO_ORIENT else settled

        links = {arc: fit.link(arc, pattern.parents(arc[1])) for arc in sorted(pattern.directed)}
        sketch = cls(links, pattern.directed - settled)
        if unread := [name for name, missing in zip(variables, fit.unread, strict=True) if missing]:
            sketch.notes.append(f"Left out of the acyclic graph for lack of readings: {', '.join(unread)}.")
        if fit.rows_dropped:
            sketch.notes.append(f"{fit.rows_dropped:,} rows with a missing reading were left out of it.")
        return sketch

    def parents(self, child: int) -> list[int]:
        return sorted(source for source, target in self.links if target == child)

    def add_children(
        self, measurements: Measurements, panel: Panel, references: Mapping[str, Condition]
    ) -> None:
        """Detect children: what each reagent changes, given parents, when added to its reference."""
        size, found = len(measurements.variables), {}
        least = math.log(size * max(1, len(references)) / _FALSE_CHILDREN)
        for name, reference in references.items():
            targets = targets_of(name, panel, measurements)
            held = panel.targets(reference | {name}, "abundance")
            given = [
                [parent for parent in self.parents(child) if parent not in targets] for child in range(size)
            ]
            changes = Comparisons(measurements, [(reference | {name}, reference)]).changes(
                [*enumerate(given)]
            )
            live = DagFit(measurements.under(reference), panel) if len(targets) > 1 else None
            for child, (surprise, shift) in enumerate(
                zip(changes.surprise[0], changes.shift[0], strict=True)
            ):
                sources = [target for target in targets if target != child]
                if surprise <= least or abs(shift) < panel.effect_floor or not sources:
                    continue
                if measurements.variables[child] not in held:
                    # A reagent with several targets cannot tell them apart, but their readings can.
                    odds = [live.link((s, child), given[child]).log_odds if live else 0 for s in sources]
                    sign = np.sign(np.nan_to_num(shift)) * (
                        1 if panel.reagents[name].direction == "up" else -1
                    )
                    found[sources[np.argmax(odds)], child] = Link(float(surprise - least), int(sign) or None)
        self.links = found | self.links
        self.unoriented -= found.keys()

    def network(self, variables: Sequence[str], panel: Panel, method: str, notes: Iterable[str]) -> Network:
        """These algorithms give one graph and never rule an edge out, so the rest stay unknown."""
        edges: dict[tuple[str, str], Edge] = {}
        pairs = []
        for (a, b), link in sorted(self.links.items()):
            ends, confidence = (variables[a], variables[b]), float(expit(link.log_odds))
            if (a, b) not in self.unoriented or (b, a) in self.links:
                edges[ends] = Edge(*ends, "directed", "present", confidence, link.sign)
            elif not {ends, ends[::-1]} & set(panel.prior.required):
                pairs.append(Edge(*ends, "unoriented", "present", confidence, link.sign))
                edges |= {
                    arc: Edge(*arc, "directed", "unknown", confidence / 2) for arc in (ends, ends[::-1])
                }
        edges |= {arc: Edge(*arc, "directed", "absent", 0.0) for arc in panel.prior.forbidden}
        for arc in panel.prior.required:
            edges[arc] = Edge(*arc, "directed", "present", 1.0, edges[arc].sign if arc in edges else None)
        last = f"Method {method!r} finds edges but rules none out, so the others stay unknown."
        return Network.from_edges(variables, [*edges.values(), *pairs], method, [*notes, *self.notes, last])
