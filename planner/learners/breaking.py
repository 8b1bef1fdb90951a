"""The conditions that Itani et al. (2010) call for, on which their strategy and method must agree."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from planner.errors import InputError, suggest
from planner.learners.changes import on_scale
from planner.learners.probing import Probing, cutting_reagents
from planner.records.condition import CONTROL, Condition
from planner.records.measurements import Measurements
from planner.records.panel import Panel


@dataclass(frozen=True)
class Breaking:
    """The reagents of I_C that go in the cycle-breaking `condition`, and those `left_over`."""

    condition: Condition
    left_over: tuple[str, ...] = ()

    @classmethod
    def from_probes(cls, measurements: Measurements, panel: Panel) -> Breaking:
        return cls._fitting(_probing(measurements, panel).on_loops, measurements, panel)

    @classmethod
    def as_run(cls, measurements: Measurements, panel: Panel) -> Breaking:
        """The experiment to read: one that was run and will do, or else the one that the probes call for.

        Any set that holds the targets on loops breaks them, so a larger one will do, and so will one that
        lacks only doubtful members.
        """
        early, later = split_at_probes(measurements, panel)
        if later:
            first = cls.from_probes(early, panel)
            # Every batch has controls, so they show that an empty I_C was followed only where they fill it.
            if set(first.conditions) <= set(later.conditions if first.condition else most_run(later)):
                return first
        probing, measured = _probing(measurements, panel), measurements.conditions
        wanted = cls._fitting(probing.on_loops, measurements, panel)
        cutting = set(cutting_reagents(panel, measured))
        complete = [
            condition
            for condition in measured
            if probing.certain & wanted.condition <= condition <= cutting
            and set(cls(condition).conditions) <= set(measured)
        ]
        best = max(complete, key=lambda c: (len(c & wanted.condition), len(c) * (len(c) > 1)), default=None)
        return wanted if best is None else cls(best, tuple(n for n in wanted.left_over if n not in best))

    @classmethod
    def given(cls, breakers: Sequence[str], measurements: Measurements, panel: Panel) -> Breaking:
        reagents = cutting_reagents(panel, measurements.conditions)
        reagent_for = {target: name for name in reagents for target in panel.reagents[name].targets}
        for target in (names := [str(breaker) for breaker in breakers]):
            if target not in reagent_for:
                raise InputError(f"No reagent cuts the breaker {target!r}. {suggest(target, reagent_for)}")
        return cls._fitting(list(dict.fromkeys(reagent_for[target] for target in names)), measurements, panel)

    @classmethod
    def _fitting(cls, reagents: Sequence[str], measurements: Measurements, panel: Panel) -> Breaking:
        """The earliest `reagents` that may share a well, as may all but any one of them."""
        measured = measurements.conditions

        def possible(condition: Condition) -> bool:
            return all(c in measured or panel.allows(c) for c in cls(condition).conditions)

        kept = frozenset(reagents) if possible(frozenset(reagents)) else CONTROL
        for name in reagents:
            kept |= {name} if possible(kept | {name}) else set()
        return cls(kept, tuple(name for name in reagents if name not in kept))

    @property
    def conditions(self) -> list[Condition]:
        """The cycle-breaking condition, then its leave-one-outs."""
        return [self.condition, *(self.condition - {name} for name in sorted(self.condition))]

    @property
    def notes(self) -> list[str]:
        if not self.left_over:
            return []
        return [
            f"I_C does not fit in one well, so it was cut to its best-supported members. Loops that only "
            f"{', '.join(self.left_over)} would break are still live, and edges on them may be wrong."
        ]


def _probing(measurements: Measurements, panel: Panel) -> Probing:
    return Probing.against_control(on_scale(measurements, panel), panel)


def probes(measurements: Measurements, panel: Panel) -> list[Condition]:
    return [CONTROL, *(frozenset([name]) for name in cutting_reagents(panel, measurements.conditions))]


def split_at_probes(measurements: Measurements, panel: Panel) -> tuple[Measurements, Measurements]:
    """The earliest batches that hold every probe, and the later ones.

    I_C is settled on the former, so that repeating a probe as a leave-one-out cannot change it midway.
    """
    waiting, batches = set(probes(measurements, panel)), set()
    for batch in dict.fromkeys(well.batch for well in measurements.wells):
        if waiting:
            batches.add(batch)
            waiting -= {well.condition for well in measurements.wells if well.batch == batch}
    early = measurements.with_wells(well for well in measurements.wells if well.batch in batches)
    return early, measurements.with_wells(well for well in measurements.wells if well.batch not in batches)


def most_run(measurements: Measurements) -> list[Condition]:
    wells = Counter(well.condition for well in measurements.wells)
    return [condition for condition in measurements.conditions if wells[condition] == max(wells.values())]
