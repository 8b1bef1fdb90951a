"""Which compound reaches which node in each condition, and how strongly at its dose."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from planner.arrays import Floats, Ints
from planner.models.continuous.priors import PRIORS
from planner.records.condition import Condition
from planner.records.panel import Panel
from planner.records.panel_sections import Effect
from planner.records.times import STEADY, is_time_course

MOST_BLOCKS = 12
"""More, such as a cohort of donors, differ only in their baselines."""


class Actions(NamedTuple):
    """One entry for each pair of a compound and a stated target. `signs` are -1 for down."""

    compounds: Ints
    targets: Ints
    signs: Floats

    def shares(self, strengths: Floats) -> Floats:
        """[condition, action]. Compounds that meet at one target share it, as far as they fill it."""
        given = strengths[:, self.compounds]
        return np.asarray((given > 0) / np.maximum(given @ (self.targets[:, None] == self.targets), 1))


class Exposure(NamedTuple):
    """[condition, action] for the two kinds of action, [condition, compound] and [condition, block]."""

    activity: Floats
    abundance: Floats
    compounds: Floats
    dilutions: Floats
    """The log of each dose over its compound's highest."""
    blocks: Floats
    clocks: Floats
    """[condition]: the time since the stimulus, in units of `Shelf.pace`. At 0 it has yet to act."""

    def take(self, rows: Ints) -> Exposure:
        return Exposure(*(own[rows] for own in self))


class Dosing(NamedTuple):
    """An exposure at the compounds' fitted strengths.

    For each kind of parameter, `changes` has the compounds that its members belong to, and [condition,
    member] the derivative of the strength.
    """

    exposure: Exposure
    changes: dict[str, tuple[Ints, Floats]]


@dataclass(frozen=True, eq=False)
class Shelf:
    activity: Actions
    abundance: Actions
    silent: Actions
    """The activity reagents that clearly moved nothing: each is dead, or its target has no children."""
    compounds: tuple[str, ...]
    doses: dict[str, tuple[int, float]]
    """Each reagent's compound and dose."""
    highest: Floats
    titrated: Ints
    """The compounds with several doses."""
    blocks: tuple[str, ...]
    """Those that may differ in more than their baselines."""
    times: tuple[float, ...]
    """Those at which wells were read, if there are several. The last compound is then the stimulus."""
    ligands: Ints
    """In a time course, the compounds that come at time 0."""

    @classmethod
    def of(
        cls,
        panel: Panel,
        nodes: Sequence[str],
        inert: Collection[str],
        blocks: Collection[str],
        times: Collection[float],
    ) -> Shelf:
        members: dict[str, list[str]] = {}
        for name, reagent in sorted(panel.reagents.items()):
            members.setdefault(reagent.compound or name, []).append(name)
        groups = list(enumerate(members.values()))
        doses = {name: (k, panel.reagents[name].dose or 1.0) for k, names in groups for name in names}
        tops = [panel.reagents[max(names, key=doses.__getitem__)] for _, names in groups]
        moving = [not set(names) <= set(inert) for _, names in groups]

        def actions(effect: Effect, among: Collection[bool]) -> Actions:
            rows = [
                (k, nodes.index(target), 1 if reagent.direction == "up" else -1)
                for k, reagent in enumerate(tops)
                for target in reagent.targets
                if reagent.effect == effect and moving[k] in among and target in nodes
            ]
            compounds, targets, signs = np.array(rows, dtype=int).reshape(-1, 3).T
            return Actions(compounds, targets, signs.astype(float))

        timed = is_time_course(times)
        return cls(
            actions("activity", [True]),
            actions("abundance", [True, False]),
            actions("activity", [False]),
            (*members, *[panel.stimulus_name] * timed),
            doses,
            np.array([reagent.dose or 1.0 for reagent in tops]),
            np.flatnonzero([len(names) > 1 for _, names in groups]),
            tuple(sorted(blocks)) if 1 < len(blocks) <= MOST_BLOCKS else (),
            tuple(sorted(times)) if timed else (),
            np.flatnonzero([*(reagent.is_ligand and timed for reagent in tops), timed]),
        )

    @cached_property
    def pace(self) -> float:
        """The typical time of reading."""
        return geometric_mean([time for time in self.times if 0 < time < STEADY]) if self.times else 1.0

    def exposure(
        self, conditions: Sequence[Condition], blocks: Sequence[str | None], times: Sequence[float]
    ) -> Exposure:
        """Before `dosed`. A condition may name any dose of a titrated compound, and None a typical block."""
        held, dilutions = np.zeros((2, len(conditions), len(self.compounds)))
        for row, condition in enumerate(conditions):
            for name in sorted(condition):
                compound, _, amount = name.rpartition("@")
                k, dose = self.doses.get(name) or (self.compounds.index(compound), float(amount))
                held[row, k], dilutions[row, k] = 1, np.log(dose / self.highest[k])
        held[:, len(self.highest) :] = 1
        usual = held * expit(PRIORS.potency.centre + dilutions) / expit(PRIORS.potency.centre)
        member = np.array([[block in (name, None) for name in self.blocks] for block in blocks], dtype=float)
        member /= np.maximum(member.sum(axis=1, keepdims=True), 1)
        shares = self.activity.shares(usual), self.abundance.shares(usual)
        return Exposure(*shares, held, dilutions, member, np.array(times) / self.pace)

    def dosed(self, exposure: Exposure, kinds: Mapping[str, Floats]) -> Dosing:
        """A strength is a Hill curve that is 1 at the highest dose, times the block's own efficacy.

        A ligand's is 0 before its time, and may then fade.
        """
        if not (len(self.titrated) or self.blocks or self.times):
            return Dosing(exposure, {})
        steepness, potency, count = np.exp(kinds["steepness"]), kinds["potency"], len(self.compounds)
        here, top = steepness * (potency + exposure.dilutions[:, self.titrated]), steepness * potency
        curve = exposure.compounds.copy()
        curve[:, self.titrated] *= expit(here) / expit(top)
        efficacy = 1 + exposure.blocks @ kinds["efficacy"].reshape(len(self.blocks), count)
        full, (timing, by_fading, by_time) = (
            (curve * efficacy)[:, self.ligands],
            _timing(exposure.clocks, kinds),
        )
        curve[:, self.ligands] *= timing
        strengths = curve * efficacy
        own, by_block = strengths[:, self.titrated], exposure.blocks[:, :, None] * curve[:, None, :]
        changes = {
            "potency": (self.titrated, own * steepness * (expit(top) - expit(here))),
            "steepness": (self.titrated, own * (here * expit(-here) - top * expit(-top))),
            "fading": (self.ligands, full * by_fading),
            "fading_time": (self.ligands, full * by_time),
            "efficacy": (np.tile(np.arange(count), len(self.blocks)), by_block.reshape(len(curve), -1)),
        }
        scaled = exposure._replace(
            activity=exposure.activity * strengths[:, self.activity.compounds],
            abundance=exposure.abundance * strengths[:, self.abundance.compounds],
            compounds=strengths,
        )
        return Dosing(scaled, changes)


def _timing(clocks: Floats, kinds: Mapping[str, Floats]) -> tuple[Floats, Floats, Floats]:
    """[condition, ligand]: the share of its first strength, and the derivatives by its two parameters.

    The last ligand is the stimulus. Every well has it, so it counts from where it settles.
    """
    fading, given = kinds["fading"], clocks[:, None] > 0
    ages = np.minimum(clocks[:, None] / np.exp(kinds["fading_time"]), 1e3)
    fresh, lasting = given * np.exp(-ages), given - 1.0 * (np.arange(len(fading)) == len(fading) - 1)
    return (1 - fading) * lasting + fading * fresh, fresh - lasting, fading * fresh * ages
