"""What must hold between the parts of a panel."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from planner.errors import suggest
from planner.records.condition import condition_name
from planner.records.document import Fault, Keys
from planner.records.names import fold
from planner.records.one_of import backgrounds, choices, free_reagents
from planner.records.times import NEEDS_CONTINUOUS, NEGATIVE_TIME, time_name
from planner.records.wording import listing

if TYPE_CHECKING:
    from planner.records.panel import Panel

WELL_COLUMNS = ("sample", "plate", "position", "reagents", "batch", "block")
"""The columns of a table that describe a well, and so cannot name a variable."""
MOST_VARIABLES, MOST_REAGENTS = 500, 1000
MOST_GENES, MOST_GUIDES = 2000, 10_000
_MOST_BACKGROUNDS = 1000


def faults(panel: Panel) -> Iterator[Fault]:
    """Each rule may assume that those before it hold, so only the first fault is meaningful."""
    for rule in (
        _sizes,
        _variables,
        _unmeasured,
        _reagents,
        _assay,
        _screen,
        _times,
        _edges,
        _one_of,
        _conditions,
    ):
        yield from rule(panel)


def _unknown(names: Iterable[str], known: Collection[str], kind: str, keys: Keys) -> Iterator[Fault]:
    for name in names:
        if name not in known:
            yield Fault(keys, f"{name!r} is not a {kind} of the panel. {suggest(name, known)}")


def _not_nodes(names: Iterable[str], nodes: Collection[str], keys: Keys) -> Iterator[Fault]:
    """All are named at once, since a prior network's file may hold dozens."""
    if strangers := [name for name in dict.fromkeys(names) if name not in nodes]:
        first, *others = strangers
        yield Fault(
            keys,
            f"{first!r} is not a variable of the panel. {suggest(first, nodes)} If it has no reading, list "
            "it under `unmeasured`." + (f" The same goes for {listing(others, 20)}." if others else ""),
        )


def _repeated(names: Iterable[str], keys: Keys) -> Iterator[Fault]:
    seen = set()
    for position, name in enumerate(names):
        if name in seen:
            yield Fault((*keys, position), f"{name!r} is listed twice. Keep one.")
        seen.add(name)


def _sizes(panel: Panel) -> Iterator[Fault]:
    nodes, reagents = (MOST_GENES, MOST_GUIDES) if panel.is_screen else (MOST_VARIABLES, MOST_REAGENTS)
    for key, size, most in (
        ("variables", len(panel.variables), nodes),
        ("unmeasured", len(panel.unmeasured), nodes - len(panel.variables) * panel.is_screen),
        ("reagents", len(panel.reagents), reagents),
    ):
        if size > most:
            yield Fault((key,), f"it lists {size:,}, and the limit is {most:,}. List only those that matter.")


def _screen(panel: Panel) -> Iterator[Fault]:
    if not panel.is_screen:
        return
    unused: dict[Keys, object] = {
        ("assay", "times"): panel.assay and panel.assay.times,
        ("discretise",): panel.discretise,
        ("transform",): panel.transform != "auto",
    }
    for keys in (keys for keys, given in unused.items() if given):
        yield Fault(keys, "it does not apply to `readout: counts`. Remove it, or set `readout: continuous`.")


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


def _unmeasured(panel: Panel) -> Iterator[Fault]:
    yield from _repeated(panel.unmeasured, ("unmeasured",))
    owners = {spelling: name for name, spellings in panel.spellings.items() for spelling in spellings}
    for position, name in enumerate(panel.unmeasured):
        keys = ("unmeasured", position)
        if name in panel.variables:
            yield Fault(keys, f"{name!r} is also under `variables`. List it here only if it has no reading.")
        if name in owners:
            yield Fault(keys, f"{name!r} already stands for {owners[name]!r}. Keep one.")


def _reagents(panel: Panel) -> Iterator[Fault]:
    first_doses: dict[str, str] = {}
    nodes = dict.fromkeys(panel.nodes)
    for name, reagent in panel.reagents.items():
        keys = ("reagents", name)
        if "+" in name:
            yield Fault(keys, "a reagent's name holds no '+', which joins reagents in tables. Rename it.")
        if fold(name) == "control":
            yield Fault(keys, "'control' means a well with no reagent, and needs no entry. Remove it.")
        yield from _not_nodes(reagent.targets, nodes, (*keys, "target"))
        yield from _repeated(reagent.targets, (*keys, "target"))
        first = first_doses.setdefault(reagent.compound or name, name)
        if panel.reagents[first].is_ligand != reagent.is_ligand:
            yield Fault(
                (*keys, "ligand"),
                f"only one of {first!r} and {name!r} is a ligand, and they are doses of one compound. Give "
                "both the same `ligand`.",
            )


def _assay(panel: Panel) -> Iterator[Fault]:
    if panel.assay:
        yield from _repeated(panel.assay.blocks, ("assay", "blocks"))
        for name in sorted(panel.assay.stimulus.keys() & panel.reagents.keys()):
            yield Fault(("assay", "stimulus"), f"{name!r} is also a reagent. List it in one place.")
        for name, stimulus in panel.assay.stimulus.items():
            keys = ("assay", "stimulus", name, "target")
            yield from _not_nodes(stimulus.targets, panel.nodes, keys)
            yield from _repeated(stimulus.targets, keys)


def _times(panel: Panel) -> Iterator[Fault]:
    if not (times := panel.assay.times if panel.assay else ()):
        return
    keys = ("assay", "times")
    for position, time in enumerate(times):
        if time < 0:
            yield Fault((*keys, position), f"{time_name(time)} {NEGATIVE_TIME}")
    yield from _repeated(map(time_name, times), keys)
    if not any(times):
        yield Fault(keys, "at time 0 the stimulus has done nothing yet. Add later times, or remove the key.")
    if panel.readout == "discrete" or panel.discretise:
        fix = "give continuous readings" if panel.readout == "discrete" else "remove `discretise`"
        yield Fault(keys, f"{NEEDS_CONTINUOUS}. Remove the times, or {fix}.")
    for position, name in enumerate(panel.variables):
        if fold(name) == "time":
            yield Fault(("variables", position), f"{name!r} is the column of `assay.times`. Rename it.")


def _edges(panel: Panel) -> Iterator[Fault]:
    nodes = dict.fromkeys(panel.nodes)
    added = {*_reagent_names(panel), *(panel.assay.stimulus if panel.assay else ())}
    suspected = (name for arc in panel.prior.network for name in (arc[1:] if arc[0] in added else arc))
    yield from _not_nodes(suspected, nodes, ("prior", "network"))
    lists = {("prior", key): arcs for key, arcs in panel.prior} | {("design", "focus"): panel.design.focus}
    for keys, entries in lists.items():
        for position, entry in enumerate(entries):
            names = (entry,) if isinstance(entry, str) else entry
            if keys != ("prior", "network"):
                yield from _not_nodes(names, nodes, (*keys, position))
            if len(set(names)) < len(names):
                yield Fault((*keys, position), "an edge joins two different variables. Remove this one.")
    required = set(panel.prior.required)
    for position, arc in enumerate(panel.prior.forbidden):
        if arc in required:
            yield Fault(("prior", "forbidden", position), f"{' -> '.join(arc)} is also required. Keep one.")


def _reagent_names(panel: Panel) -> list[str]:
    return [*panel.reagents, *(r.compound for r in panel.reagents.values() if r.compound)]


def _one_of(panel: Panel) -> Iterator[Fault]:
    keys: Keys = ("design", "one_of")
    for position, names in enumerate(panel.design.one_of):
        yield from _unknown(names, _reagent_names(panel), "reagent", (*keys, position))
        if not names:
            yield Fault((*keys, position), "the list is empty. Name its reagents, or remove it.")
    if (ways := math.prod(map(len, choices(panel)))) > _MOST_BACKGROUNDS:
        yield Fault(
            keys, f"it can be met in {ways:,} ways, and {_MOST_BACKGROUNDS:,} are the most. List fewer."
        )
    if not (possible := backgrounds(panel)):
        yield Fault(
            keys,
            "no well can hold exactly one of each list. Raise `assay.max_reagents_per_well`, or relax "
            "`design.never_together`, `design.veto` or the lists.",
        )
    others, least = free_reagents(panel), min(map(len, possible))
    if others and panel.assay and least >= panel.assay.max_reagents_per_well:
        yield Fault(
            keys,
            f"it fills every well, which leaves no room for {listing(others)}. Raise "
            f"`assay.max_reagents_per_well` to {least + 1} or more.",
        )


def _conditions(panel: Panel) -> Iterator[Fault]:
    design, names = panel.design, _reagent_names(panel)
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
                "one compound, above assay.max_reagents_per_well, or not one of each list in design.one_of. "
                "Remove it or relax that limit.",
            )
