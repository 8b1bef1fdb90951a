"""What must hold between the parts of a panel."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from planner.errors import suggest
from planner.records.condition import condition_name
from planner.records.document import Fault, Keys
from planner.records.names import fold

if TYPE_CHECKING:
    from planner.records.panel import Panel

WELL_COLUMNS = ("sample", "plate", "position", "reagents", "batch", "block")
"""The columns of a table that describe a well, and so cannot name a variable."""


def faults(panel: Panel) -> Iterator[Fault]:
    """Each rule may assume that those before it hold, so only the first fault is meaningful."""
    for rule in (_variables, _reagents, _assay, _edges, _conditions):
        yield from rule(panel)


def _unknown(names: Iterable[str], known: Collection[str], kind: str, keys: Keys) -> Iterator[Fault]:
    for name in names:
        if name not in known:
            yield Fault(keys, f"{name!r} is not a {kind} of the panel. {suggest(name, known)}")


def _repeated(names: Iterable[str], keys: Keys) -> Iterator[Fault]:
    seen = set()
    for position, name in enumerate(names):
        if name in seen:
            yield Fault((*keys, position), f"{name!r} is listed twice. Keep one.")
        seen.add(name)


def _variables(panel: Panel) -> Iterator[Fault]:
    yield from _repeated(panel.variables, ("variables",))
    for position, name in enumerate(panel.variables):
        if fold(name) in WELL_COLUMNS:
            yield Fault(("variables", position), f"{name!r} is a column that describes wells. Rename it.")
    yield from _unknown(panel.spellings, panel.variables, "variable", ("spellings",))
    owners = {name: name for name in panel.variables}
    for name, spellings in panel.spellings.items():
        for spelling in spellings:
            if (owner := owners.setdefault(spelling, name)) != name:
                yield Fault(("variables", name), f"{spelling!r} already stands for {owner!r}. Keep one.")
    if panel.readout == "discrete" and panel.effect_floor >= 1:
        yield Fault(("min_effect",), "for a discrete readout it is a share of cells. Give a number below 1.")


def _reagents(panel: Panel) -> Iterator[Fault]:
    for name, reagent in panel.reagents.items():
        keys = ("reagents", name)
        if "+" in name:
            yield Fault(keys, "a reagent's name holds no '+', which joins reagents in tables. Rename it.")
        if fold(name) == "control":
            yield Fault(keys, "'control' means a well with no reagent, and needs no entry. Remove it.")
        yield from _unknown(reagent.targets, panel.nodes, "variable", (*keys, "target"))
        yield from _repeated(reagent.targets, (*keys, "target"))


def _assay(panel: Panel) -> Iterator[Fault]:
    if panel.assay:
        yield from _repeated(panel.assay.blocks, ("assay", "blocks"))
        for name in sorted(panel.assay.stimulus.keys() & panel.reagents.keys()):
            yield Fault(("assay", "stimulus"), f"{name!r} is also a reagent. List it in one place.")


def _edges(panel: Panel) -> Iterator[Fault]:
    variables = dict.fromkeys(panel.nodes)
    lists = {("prior", key): arcs for key, arcs in panel.prior} | {("design", "focus"): panel.design.focus}
    for keys, entries in lists.items():
        for position, entry in enumerate(entries):
            names = (entry,) if isinstance(entry, str) else entry
            yield from _unknown(names, variables, "variable", (*keys, position))
            if len(set(names)) < len(names):
                yield Fault((*keys, position), "an edge joins two different variables. Remove this one.")
    required = set(panel.prior.required)
    for position, arc in enumerate(panel.prior.forbidden):
        if arc in required:
            yield Fault(("prior", "forbidden", position), f"{' -> '.join(arc)} is also required. Keep one.")


def _conditions(panel: Panel) -> Iterator[Fault]:
    design = panel.design
    names = [*panel.reagents, *(r.compound for r in panel.reagents.values() if r.compound)]
    for position, clash in enumerate(design.never_together):
        keys: Keys = ("design", "never_together", position)
        yield from _unknown(sorted(clash), names, "reagent", keys)
        if len(clash) < 2:
            yield Fault(keys, "it needs two reagents or more. Write them as a+b.")
    for position, veto in enumerate(design.veto):
        yield from _unknown(sorted(veto), names, "reagent", ("design", "veto", position))
        if not veto:
            yield Fault(("design", "veto", position), "every comparison needs controls. Remove this veto.")
    wanted = [(("design", "pin", position), pin) for position, pin in enumerate(design.pin)]
    for keys, condition in [*wanted, (("design", "bridge"), design.bridge or frozenset())]:
        yield from _unknown(sorted(condition), panel.reagents, "reagent", keys)
        if not panel.allows(condition):
            yield Fault(
                keys,
                f"no well may hold {condition_name(condition)}: it is vetoed, never together, two doses of "
                "one compound, or above assay.max_reagents_per_well. Remove it or relax that limit.",
            )
