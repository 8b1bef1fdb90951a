"""A check of a claimed loop that needs no model of the network.

The reagents on its members divide it into legs. A response has come round if each reagent moves the next
member that has one. It came this way if, past that member, it fades in the wells where that member is cut.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import networkx as nx
import numpy as np

from planner.arrays import Bools, Floats
from planner.quality.responses import Responses
from planner.quality.summary import reagent_table, summarise
from planner.quality.times import at_each_time, times_of
from planner.records.condition import CONTROL, Condition, condition_name
from planner.records.measurements import Measurements
from planner.records.network import Loop, Network, loop_arcs
from planner.records.one_of import backgrounds, completions, usable_reagents
from planner.records.panel import Panel
from planner.records.panel_sections import Effect
from planner.records.wording import listing
from planner.stats.shifts import Shifts, additive_shifts
from planner.stats.well_means import WellMeans

MOST_LOOPS = 40
_MOVED = 0.02
_FADED = 0.05
"""One-sided, and shared among a loop's legs."""
LEAST_FADING = 0.35
"""An inhibitor that stops nine tenths of a signal still lets about half of a fold change through."""
_LEAST_CONFIDENCE = 0.98
"""The legs show that there is feedback. Which steps it takes between them is the fit's word."""
_FEWEST_BYSTANDERS = 2
_MOST_BACKGROUNDS = 8
_CUTTING: tuple[Effect, ...] = ("activity", "abundance")


class Estimate(NamedTuple):
    """A shift in one variable; NaN where the wells cannot give it. `noise` is that of one well."""

    size: float = math.nan
    error: float = math.nan
    p_value: float = 1.0
    noise: float = math.nan

    @property
    def clear(self) -> bool:
        return self.p_value < _MOVED


class _Fit(NamedTuple):
    means: WellMeans
    shifts: Shifts


@dataclass(frozen=True)
class Leg:
    """`probe` gives `reached` its `arrival`, and `witness` its `response`, which `cut` changes by `fading`.

    `reached` is the first variable from the cut member on, and `witness` one that the cut should shield.
    """

    probe: str
    cut: str
    reached: str | None
    arrival: Estimate
    witness: str | None
    response: Estimate
    fading: Estimate

    @property
    def faded_share(self) -> float:
        return -self.fading.size / self.response.size if self.response.size else math.nan

    def fades(self, legs: int) -> bool:
        return (
            self.response.clear
            and self.faded_share >= LEAST_FADING
            and self.fading.p_value / 2 < _FADED / legs
        )

    @property
    def persists(self) -> bool:
        """Whether the response clearly came past the cut."""
        return (
            self.response.clear
            and self.faded_share + 2 * self.fading.error / abs(self.response.size) < LEAST_FADING
        )


class RoundTrips:
    """A `shelf` has the reagents to use, by preference. Only the wells that hold `background` count."""

    def __init__(self, network: Network, measurements: Measurements, panel: Panel) -> None:
        self.network, self.measurements, self.panel = network, measurements, panel
        self.backgrounds = list(dict.fromkeys([CONTROL, *backgrounds(panel)[:_MOST_BACKGROUNDS]]))
        """A loop may run under one ligand only, so each is looked at alone as well."""
        self._fits: dict[tuple[str, str, tuple[str, ...], Condition], list[_Fit]] = {}

    def checked(self, members: tuple[str, ...], shelf: Sequence[str], background: Condition) -> Loop:
        loop, legs = self.network.loop(*members), self.legs(members, shelf, background)
        silent = [leg for leg in legs if not leg.arrival.clear]
        faded = [leg for leg in legs if leg.fades(len(legs))]
        if not self._blocks_with(members) and self.network.compared_blocks:
            evidence = "No single block has all of its edges."
        elif not legs:
            bare = [name for name in members if not self._reagent_on(name, members, shelf)]
            evidence = f"A check takes reagents on two members, and none has been run on {listing(bare)}."
        elif silent:
            evidence = (
                f"{silent[0].probe} has not been seen to move {silent[0].reached or 'the next member'}."
            )
        elif not faded:
            leg = max(legs, key=lambda leg: (leg.persists, leg.response.clear))
            pairs = (frozenset([leg.probe, leg.cut]) for leg in legs)
            if leg.persists:
                but = f"the response of {leg.witness} to {leg.probe} persisted under {leg.cut}, "
                but += "so it has another route or the cut is weak"
            elif any(well for pair in pairs for well in completions(self.panel, pair)):
                but = "no response has yet been seen to fade once the loop was cut"
            else:
                but = "the panel allows no well with two of these, which it takes to see a response fade"
            evidence = f"{_came_round(legs, background)}. But {but}."
        else:
            leg = min(faded, key=lambda leg: leg.fading.p_value)
            evidence = (
                f"{_came_round(legs, background)}. With the loop cut by {leg.cut}, the response of "
                f"{leg.witness} to {leg.probe} fell by {min(leg.faded_share, 1):.0%}."
            )
            if relay := self._doubtful_relay(members, shelf):
                evidence += (
                    f" So there is feedback, but it takes a reagent on {relay} to tell if that relays it."
                )
            elif unseen := [name for name in members if name in self.panel.unmeasured]:
                evidence += (
                    f" So there is feedback, but it takes a reading of {unseen[0]} to see it pass there."
                )
            elif loop.confidence < _LEAST_CONFIDENCE:
                evidence += " So there is feedback, but a step of this route is in doubt."
            else:
                return replace(loop, confirmed=True, evidence=evidence)
        return replace(loop, confirmed=False, evidence=evidence)

    def legs(
        self, members: tuple[str, ...], shelf: Sequence[str], background: Condition = CONTROL
    ) -> list[Leg]:
        """None unless two members have reagents."""
        stations = [
            (place, name)
            for place, node in enumerate(members)
            if (name := self._reagent_on(node, members, shelf))
        ]
        if len(stations) < 2:
            return []
        legs = []
        for (start, probe), (stop, cut) in zip(stations, (*stations[1:], stations[0]), strict=True):
            ahead = [members[(stop + k) % len(members)] for k in range((start - stop) % len(members) + 1)]
            # A knock-down sets its own target's reading, and an inhibitor leaves its target listening.
            ahead = ahead[: -1 if self.panel.reagents[probe].effect == "abundance" else None]
            read = [name for name in ahead if name in self.measurements.variables]
            shielded = [name for name in read if name != members[stop]][:1]
            if self.panel.reagents[cut].effect == "abundance":
                shielded += [name for name in read if name == members[stop]]
            fits = self._fits_of(probe, cut, self._blocks_with(members), background)
            reached = next(iter(read), None)
            options = [(name, *self._estimates(fits, name, -1, 0)) for name in [*shielded, None]]
            witness = min(options, key=lambda option: option[2].p_value)
            legs.append(Leg(probe, cut, reached, self._estimates(fits, reached, 0)[0], *witness))
        return legs

    def _reagent_on(self, node: str, members: Collection[str], shelf: Sequence[str]) -> str | None:
        for name in shelf:
            reagent = self.panel.reagents[name]
            if reagent.effect != "mechanism" and [t for t in reagent.targets if t in members] == [node]:
                return name
        return None

    def _doubtful_relay(self, members: tuple[str, ...], shelf: Sequence[str]) -> str | None:
        """Without cells, a node that only copies a member fits as well on the loop as beside it."""
        if self._means.cell_variance.any():
            return None
        cut = self.panel.targets(frozenset(shelf), *_CUTTING)
        children = (child for member in members for child in self._graph[member])
        return next((own for own in children if own not in cut and self._graph.in_degree(own) < 2), None)

    def _blocks_with(self, members: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(
            block for block, arcs in self._arcs_by_block.items() if arcs.issuperset(loop_arcs(members))
        )

    @cached_property
    def _arcs_by_block(self) -> dict[str, set[tuple[str, str]]]:
        return {
            block: {(edge.source, edge.target) for edge in self.network.in_block(block).select()}
            for block in self.network.compared_blocks
        }

    @cached_property
    def _means(self) -> WellMeans:
        return summarise(self.measurements, self.panel)

    def _fits_of(self, probe: str, cut: str, blocks: tuple[str, ...], background: Condition) -> list[_Fit]:
        """All reagents add up, but for these two. The first shift is the probe's, the last their excess.

        The wells that hold only these two are fitted apart as well, since the others may not add up. And each
        fit is repeated relative to the variables that neither reaches, which removes the wells' loading.
        """
        if (key := (probe, cut, blocks, background)) in self._fits:
            return self._fits[key]
        pair, wells = frozenset([probe, cut]), self.measurements.wells
        targets, others = self.panel.targets(pair, *_CUTTING), self.panel.reagents.keys() - pair
        # Another reagent or dose on either target would stand in for it.
        twins = {name for name in others if targets & self.panel.targets(frozenset([name]), *_CUTTING)}
        reached = set(targets).union(*(nx.descendants(self._graph, node) for node in targets))
        apart = ~np.isin(self.measurements.variables, sorted(reached))
        holds = reagent_table(self.measurements, [probe, cut, *sorted(others)])
        holds = np.column_stack([holds, holds[:, 0] & holds[:, 1]])
        alike = np.array([(not blocks or w.block in blocks) and background <= w.condition for w in wells])
        self._fits[key] = []
        for barred in (twins, others - background):
            if len(chosen := np.flatnonzero(alike & [barred.isdisjoint(well.condition) for well in wells])):
                for means in self._with_and_without_loading(self._means.take(chosen), apart):
                    found = _shifts(means, holds[chosen], times_of(self.measurements)[chosen])
                    self._fits[key] += (_Fit(means, shifts) for shifts in found)
        return self._fits[key]

    def _with_and_without_loading(self, means: WellMeans, apart: Bools) -> list[WellMeans]:
        if (
            self.measurements.states is not None
            or (apart := apart & means.seen.all(axis=0)).sum() < _FEWEST_BYSTANDERS
        ):
            return [means]
        return [means, replace(means, means=means.means - means.means[:, apart].mean(axis=1, keepdims=True))]

    @cached_property
    def _graph(self) -> nx.DiGraph:
        graph = self.network.to_networkx()
        graph.add_nodes_from(self.panel.nodes)
        return graph

    def _estimates(self, fits: list[_Fit], variable: str | None, *rows: int) -> tuple[Estimate, Estimate]:
        """The probe's shift, and what the cut adds to it; if discrete, in the state that moves most.

        They come from the fit that gives the shifts in `rows` the narrowest intervals.
        """
        if variable is None or not fits:
            return Estimate(), Estimate()
        features = np.flatnonzero(self._means.variable == self.measurements.variables.index(variable))
        means, shifts = min(
            fits,
            key=lambda fit: [
                *np.nan_to_num(fit.shifts.margin(1 - _MOVED / 2)[rows, features[0]], nan=np.inf)
            ],
        )
        tests = np.minimum(shifts.feature_p_values()[:, features] * len(features), 1)
        best = int(tests[0].argmin())
        feature, noise = (
            features[best],
            np.sqrt(np.nan_to_num(means.noise.variance[:, features[best]]).mean()),
        )
        first, last = (
            Estimate(*map(float, (shifts.size[k, feature], shifts.error[k, feature], tests[k, best], noise)))
            for k in (0, -1)
        )
        return first, last


def _shifts(means: WellMeans, holds: Bools, times: Floats) -> list[Shifts]:
    """The first and last shift, in a time course fitted at each time and averaged with the same weights.

    A response that grows with time would otherwise seem to fade, had the pair been read earlier than the
    probe. One average is weighted for the first shift, and the other for the last.
    """
    if len(np.unique(times)) < 2:
        return [additive_shifts(means, holds, by_well=True)]
    columns, old, when = at_each_time(holds, times)
    shifts, rows = additive_shifts(means, columns, by_well=True), np.arange(len(old))
    probe, excess = rows[old == 0], rows[old == holds.shape[1] - 1]
    paired = probe[np.isin(when[probe], when[excess])]
    alone = shifts.averaged(np.array([probe, probe]))
    unpaired = np.array([[1.0], [np.nan]])
    return [
        replace(alone, size=alone.size * unpaired, error=alone.error * unpaired),
        shifts.averaged(np.array([paired, excess])),
    ]


def checked_loops(
    network: Network, measurements: Measurements, panel: Panel, responses: Responses
) -> tuple[Loop, ...]:
    """The shortest loops that are present, with the best evidence.

    A reagent that moved nothing, or that plans may no longer use, gives way to another.
    """
    trips, tried = RoundTrips(network, measurements, panel), CONTROL.union(*measurements.conditions)
    choices = (tried, responses.moving, tried.intersection(usable_reagents(panel)))
    shelves = [by_preference(panel, own, responses.moving) for own in dict.fromkeys(choices)]

    def best(members: tuple[str, ...]) -> Loop:
        ways = list(product(shelves, trips.backgrounds))
        ways.sort(key=lambda way: -progress(trips.legs(members, *way)))
        return max((trips.checked(members, *way) for way in ways), key=lambda loop: loop.confirmed)

    return tuple(map(best, network.loops(MOST_LOOPS)))


def progress(legs: Sequence[Leg]) -> float:
    """How near a check is to complete."""
    arrived = np.mean([leg.arrival.clear for leg in legs]) if legs else -1
    return float(arrived + any(leg.fades(len(legs)) for leg in legs) / (len(legs) + 1))


def by_preference(panel: Panel, reagents: Collection[str], moving: Collection[str]) -> list[str]:
    """Those seen to move something first, then the most selective, the highest dose and the cheapest."""

    def standing(name: str) -> tuple[bool, int, float, float, str]:
        reagent = panel.reagents[name]
        return (
            name not in moving,
            len(reagent.targets),
            -(reagent.dose or 0) * bool(reagent.compound),
            reagent.cost,
            name,
        )

    return sorted(reagents, key=standing)


def _came_round(legs: Sequence[Leg], background: Condition) -> str:
    steps = listing([f"{leg.probe} moved {leg.reached}" for leg in legs], len(legs))
    return f"A response came round{f' under {condition_name(background)}' * bool(background)}: {steps}"
