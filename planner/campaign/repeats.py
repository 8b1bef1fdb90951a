"""Tables without sample ids that come a second time: renamed, sorted, rounded, cut short or added to.

Their wells are named after the file, so only the readings can show that they are in already.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError
from planner.formats.results import Result
from planner.quality.rounding import agree, rounding_error
from planner.records.panel import Panel
from planner.records.states import Coded, gather, same_readings

_MOST_ROWS = 50
# Of the smaller table. The rest may have been corrected by hand.
_NEARLY_ALL = 0.8
_FEWEST_DISTINCT_READINGS = 6


class _Table:
    def __init__(self, wells: Sequence[Coded]) -> None:
        self.wells = wells
        self.kinds: dict[Hashable, list[int]] = {}
        for index, (well, _) in enumerate(wells):
            self.kinds.setdefault((well.condition, well.block, len(well.values)), []).append(index)

    @cached_property
    def rows(self) -> dict[Hashable, tuple[Floats, Floats]]:
        """For each kind of well, some readings of each well and their rounding errors."""
        rows = [well.values[:: 1 + len(well.values) // _MOST_ROWS] for well, _ in self.wells]
        errors = np.split(rounding_error(np.concatenate(rows)), np.cumsum([len(own) for own in rows])[:-1])
        return {
            kind: (np.array([rows[k].ravel() for k in own]), np.array([errors[k].ravel() for k in own]))
            for kind, own in self.kinds.items()
        }


def without_repeats(results: Sequence[Result], panel: Panel) -> list[Result]:
    """The results of one command, less those that repeat an earlier file's."""
    earlier: list[tuple[list[Result], _Table]] = []
    repeats: set[Result] = set()
    for own, table in _tables(results, panel):
        for originals, other in earlier:
            for index, match in _repeated(table, other).items():
                result, first = own[index], originals[match]
                if result.labels != first.labels or not same_readings(table.wells[index], other.wells[match]):
                    raise InputError(
                        f"{result.place}: this table repeats {first.file}, with other rounding or labels. "
                        "Leave one of them out, or give each well a `sample`."
                    )
                repeats.add(result)
        earlier.append((own, table))
    return [result for result in results if result not in repeats]


def named_as_recorded(
    results: Sequence[Result], recorded: Sequence[Coded], panel: Panel
) -> dict[Result, Result]:
    """The results that repeat a recorded batch under new names, each with the name that it has there."""
    names = {well.sample for well, _ in recorded}
    in_order = sorted(recorded, key=lambda coded: coded[0].batch)
    batches = [_Table(list(wells)) for _, wells in groupby(in_order, lambda coded: coded[0].batch)]
    return {
        own[index]: replace(own[index], name=batch.wells[match][0].sample)
        for own, table in _tables(results, panel)
        if names.isdisjoint(result.name for result in own)
        for batch in batches
        for index, match in _repeated(table, batch).items()
    }


def lacks_id(result: Result) -> bool:
    """Whether it is a well among others of its file that only the file's name would identify."""
    described = "sample" not in result.labels and {"reagents", "treatment"} & result.labels.keys()
    return bool(result.name and not result.fills_file and described)


def _tables(results: Iterable[Result], panel: Panel) -> Iterator[tuple[list[Result], _Table]]:
    for _, of_file in groupby(filter(lacks_id, results), lambda result: result.file):
        own = list(of_file)
        # Two days may well give the same few labels, so there a `batch` is believed.
        if own[0].states is None or "batch" not in own[0].labels:
            yield own, _Table([result.as_labelled(panel) for result in own])


def _repeated(new: _Table, old: _Table) -> dict[int, int]:
    """The old well that each new one repeats; none unless the one table is a copy of the other."""
    if new.wells[0][1] is not None:
        return _repeated_labels(new, old)
    shared = [kind for kind in new.kinds if kind in old.kinds]
    needed = _NEARLY_ALL * min(len(new.wells), len(old.wells))
    if sum(min(len(new.kinds[kind]), len(old.kinds[kind])) for kind in shared) < needed:
        return {}
    matches: dict[int, int] = {}
    readings: set[float] = set()
    spare = sum(len(new.kinds[kind]) for kind in shared) - needed
    for kind in shared:
        rows, errors = old.rows[kind]
        free = np.ones(len(rows), dtype=bool)
        for index, row, error in zip(new.kinds[kind], *new.rows[kind], strict=True):
            alike = np.flatnonzero(free & agree(rows, row, np.maximum(errors, error)).all(axis=1))
            if len(alike):
                nearest = alike[np.nansum(np.abs(rows[alike] - row), axis=1).argmin()]
                matches[index], free[nearest] = old.kinds[kind][nearest], False
                readings.update(row[np.isfinite(row)].tolist())
            elif (spare := spare - 1) < 0:
                return {}
    whole = len(matches) == len(new.wells) == len(old.wells)
    # Where replicates agree to the last digit, so would a new run's wells.
    telling = len(readings) >= max(_FEWEST_DISTINCT_READINGS, len(matches) / 2)
    return matches if whole or telling else {}


def _repeated_labels(new: _Table, old: _Table) -> dict[int, int]:
    """Discrete rows recur by chance, so only the whole table counts."""
    if len(new.wells) != len(old.wells) or new.kinds.keys() != old.kinds.keys():
        return {}
    contents = [
        (
            sorted(well.condition),
            well.block,
            well.values.tobytes(),
            b"" if well.weights is None else well.weights.tobytes(),
        )
        for well in gather((), [*new.wells, *old.wells]).wells
    ]
    sides = contents[: len(new.wells)], contents[len(new.wells) :]
    if sorted(sides[0]) != sorted(sides[1]):
        return {}
    first, second = (sorted(range(len(side)), key=side.__getitem__) for side in sides)
    return dict(zip(first, second, strict=True))
