"""Whether the times that results state can be used: on their own, or against a campaign's plan."""

from collections.abc import Sequence
from dataclasses import replace

from planner.campaign.ledger import Ledger
from planner.errors import InputError
from planner.formats.results import Result, refuse_untimed
from planner.records.batch import PlannedWell
from planner.records.panel import Panel
from planner.records.times import MOST_TIMES, NEEDS_CONTINUOUS, STEADY, TOO_MANY_TIMES, time_name
from planner.records.wording import listing

_ONE_TIME = "give the wells of one time (`files.time_point` picks it in a MIDAS table)"


def check_times(results: Sequence[Result], panel: Panel) -> None:
    """For data without a campaign, which may be read at any times."""
    filled = [result for result in results if result.is_filled]
    refuse_untimed(filled)
    for result in filled:
        if result.clock and panel.times != (STEADY,):
            raise InputError(
                f"{result.place}: it has no time, and the panel has `assay.times`. {result.clock}"
            )
    later = [result for result in filled if 0 < result.time < STEADY]
    for result in (result for result in later if result.time_unit != later[0].time_unit):
        raise InputError(
            f"{result.place}: its times are in {result.time_unit or 'no stated unit'}, and those of "
            f"{later[0].file} in {later[0].time_unit or 'no stated unit'}. Write all in one unit."
        )
    firsts = _first_at_each_time(filled)
    if len(firsts) > MOST_TIMES:
        raise InputError(f"{firsts[MOST_TIMES].place}: {TOO_MANY_TIMES}")
    if len(firsts) > 1 and (panel.readout == "discrete" or panel.discretise):
        raise InputError(
            f"{_differing(firsts)}, and {NEEDS_CONTINUOUS}. Learn from continuous readings, or {_ONE_TIME}."
        )


class Schedule:
    def __init__(self, ledger: Ledger) -> None:
        planned = (well.time for batch in ledger.batches for well in batch.wells)
        arrived = (arrival.time for _, arrival in ledger.arrivals.values())
        self._listed = ledger.panel.times
        self._known = {time_name(time): time for time in (*self._listed, *planned, *arrived, STEADY)}
        self._is_timed = len(self._known) > 1

    def admitted(self, results: Sequence[Result]) -> list[Result]:
        """A campaign without times takes wells that share one, which then only names its end point."""
        if self._is_timed:
            return list(results)
        timed = [result for result in results if "time" in result.labels]
        if len(firsts := _first_at_each_time(timed)) > 1:
            raise InputError(
                f"{_differing(firsts)}, and the panel has no times. List them as `assay.times` with `planner "
                f"update`, or {_ONE_TIME}. If the column means something else, rename it."
            )
        return [
            replace(result, labels={key: label for key, label in result.labels.items() if key != "time"})
            for result in results
        ]

    def of_planned(self, result: Result, well: PlannedWell) -> float:
        """A well that was planned before the panel had times may state one."""
        if "time" not in result.labels or result.labels["time"] == time_name(well.time):
            return well.time
        if well.time == STEADY:
            return self._stated(result)
        raise InputError(
            f"{result.place}: well {well.sample} was planned for time {time_name(well.time)}, not "
            f"{_as_written(result)}. Write the time as wells.csv has it, in its unit. If the well was read "
            "at another time, give it a new `sample` and its `reagents`."
        )

    def of_unplanned(self, result: Result) -> float:
        if "time" in result.labels:
            return self._stated(result)
        if self._listed != (STEADY,):
            raise InputError(
                f"{result.place}: a well that was not planned needs a `time`. Give one of "
                f"{self._choices}, or `steady state`. {result.clock}".strip()
            )
        return STEADY

    def _stated(self, result: Result) -> float:
        if (time := self._known.get(result.labels["time"])) is None:
            raise InputError(
                f"{result.place}: time {_as_written(result)} is not among the panel's: {self._choices}. "
                "Write it in their unit, or add it to `assay.times` with `planner update`."
            )
        return time

    @property
    def _choices(self) -> str:
        return listing(list(map(time_name, self._listed)), 12)


def _as_written(result: Result) -> str:
    return f"{result.labels['time']} {result.time_unit}".strip()


def _first_at_each_time(results: Sequence[Result]) -> list[Result]:
    firsts: dict[float, Result] = {}
    for result in results:
        firsts.setdefault(result.time, result)
    return list(firsts.values())


def _differing(firsts: Sequence[Result]) -> str:
    first, second = (time_name(result.time) for result in firsts[:2])
    return f"{firsts[1].place}: its time is {second} where that of other wells is {first}"
