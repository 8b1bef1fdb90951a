"""A check of a claimed loop that needs no model of the network.

The reagents on its members divide it into legs. A response has come round if each reagent moves the next
member that has one. And it came this way if, past that member, it fades in the wells where that member is cut.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from planner.quality.responses import Responses
from planner.quality.summary import reagent_table, summarise
from planner.records.measurements import Measurements
from planner.records.network import Loop, Network, loop_arcs
from planner.records.panel import Panel
from planner.records.wording import listing
from planner.stats.shifts import Shifts, additive_shifts
from planner.stats.well_means import WellMeans

MOST_LOOPS = 40
_MOVED = 0.01
_FADED = 0.05
"""One-sided, and shared among a loop's legs."""
LEAST_FADING = 0.35
"""An inhibitor that stops nine tenths of a signal still lets about half of a fold change through."""
_LEAST_CONFIDENCE = 0.0


class Estimate(NamedTuple):
    """A shift in one variable; NaN where the wells cannot give it. `noise` is that of one well."""

    size: float = math.nan
    error: float = math.nan
    p_value: float = 1.0
    noise: float = math.nan

    @property
    def clear(self) -> bool:
        return self.p_value < _MOVED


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
    """With the reagents of `shelf`, the earlier ones by preference."""

    def __init__(
        self, network: Network, measurements: Measurements, panel: Panel, shelf: Sequence[str]
    ) -> None:
        self.network, self.measurements, self.panel, self.shelf = network, measurements, panel, shelf
        self._fits: dict[tuple[str, str, tuple[str, ...]], tuple[WellMeans, Shifts]] = {}

    def checked(self, members: tuple[str, ...]) -> Loop:
        loop, legs = self.network.loop(*members), self.legs(members)
        silent = [leg for leg in legs if not leg.arrival.clear]
        faded = [leg for leg in legs if leg.fades(len(legs))]
        if not self._blocks_with(members) and self.network.compared_blocks:
            evidence = "No single block has all of its edges."
        elif not legs:
            bare = [name for name in members if not self._reagent_on(name, members)]
            evidence = f"A check takes working reagents on two members, and there is none on {listing(bare)}."
        elif silent:
            evidence = (
                f"{silent[0].probe} has not been seen to move {silent[0].reached or 'the next member'}."
            )
        elif not faded:
            leg = max(legs, key=lambda leg: (leg.persists, leg.response.clear))
            evidence = f"{_came_round(legs)}. But " + (
                f"the response of {leg.witness} to {leg.probe} persisted under {leg.cut}, so it has another route."
                if leg.persists
                else "no response has yet been seen to fade once the loop was cut."
            )
        else:
            leg = min(faded, key=lambda leg: leg.fading.p_value)
            evidence = (
                f"{_came_round(legs)}. With the loop cut by {leg.cut}, the response of {leg.witness} to "
                f"{leg.probe} fell by {min(leg.faded_share, 1):.0%}."
            )
            if loop.confidence >= _LEAST_CONFIDENCE:
                return replace(loop, confirmed=True, evidence=evidence)
            evidence += " So there is feedback, but a step of this route is in doubt."
        return replace(loop, confirmed=False, evidence=evidence)

    def legs(self, members: tuple[str, ...]) -> list[Leg]:
        """None unless two members have reagents."""
        stations = [
            (place, name) for place, node in enumerate(members) if (name := self._reagent_on(node, members))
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
            fit = self._fit(probe, cut, self._blocks_with(members))
            reached = next(iter(read), None)
            options = [(name, *self._estimates(fit, name)) for name in [*shielded, None]]
            witness = min(options, key=lambda option: option[2].p_value)
            legs.append(Leg(probe, cut, reached, self._estimates(fit, reached)[0], *witness))
        return legs

    def _reagent_on(self, node: str, members: Collection[str]) -> str | None:
        for name in self.shelf:
            reagent = self.panel.reagents[name]
            if reagent.effect != "mechanism" and [t for t in reagent.targets if t in members] == [node]:
                return name
        return None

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

    def _fit(self, probe: str, cut: str, blocks: tuple[str, ...]) -> tuple[WellMeans, Shifts]:
        """All reagents add up, but for these two. The first shift is the probe's, and the last their excess."""
        if (probe, cut, blocks) not in self._fits:
            rest = sorted(self.panel.reagents.keys() - {probe, cut})
            holds = reagent_table(self.measurements, [probe, cut, *rest])
            holds = np.column_stack([holds, holds[:, 0] & holds[:, 1]])
            chosen = np.flatnonzero([not blocks or well.block in blocks for well in self.measurements.wells])
            means = self._means.take(chosen)
            self._fits[probe, cut, blocks] = means, additive_shifts(means, holds[chosen], by_well=True)
        return self._fits[probe, cut, blocks]

    def _estimates(self, fit: tuple[WellMeans, Shifts], variable: str | None) -> tuple[Estimate, Estimate]:
        """The probe's shift, and what the cut adds to it; of a discrete variable, in the state that moves most."""
        if variable is None:
            return Estimate(), Estimate()
        means, shifts = fit
        features = np.flatnonzero(shifts.variable == self.measurements.variables.index(variable))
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


def checked_loops(
    network: Network, measurements: Measurements, panel: Panel, responses: Responses
) -> tuple[Loop, ...]:
    """The shortest loops that are present, each with its evidence."""
    trips = RoundTrips(network, measurements, panel, by_preference(panel, responses.moving, responses.moving))
    return tuple(map(trips.checked, network.loops(MOST_LOOPS)))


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


def _came_round(legs: Sequence[Leg]) -> str:
    return "A response came round: " + listing(
        [f"{leg.probe} moved {leg.reached}" for leg in legs], len(legs)
    )
