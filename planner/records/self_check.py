"""How well the model predicts wells that it has not seen, and the readings that it cannot explain."""

from dataclasses import dataclass, field

from planner.records.times import time_name
from planner.records.wording import count, listing

_LEAST_COVERED = 0.8
_CLEARLY_WORSE = 1.1


@dataclass(frozen=True)
class Accuracy:
    """Errors are root mean squares, as shares of the spread among all the campaign's wells.

    `covered` is the share of the readings that fell in their 90% intervals. `points` has some of them as
    (predicted, seen), on the errors' scale and from each variable's average.
    """

    wells: int
    conditions: int
    readings: int
    error: float
    additive_error: float
    covered: float
    points: tuple[tuple[float, float], ...] = field(default=(), kw_only=True, repr=False)


@dataclass(frozen=True)
class BatchAccuracy(Accuracy):
    batch: int


@dataclass(frozen=True)
class Unexplained:
    """Wells of one condition whose reading is far from the model's. `seen` is their median.

    `time` is None at steady state.
    """

    samples: tuple[str, ...]
    condition: str
    block: str
    variable: str
    state: str | None
    expected: float
    low: float
    high: float
    seen: float
    time: float | None = None


@dataclass(frozen=True)
class SelfCheck:
    """`unexplained` has the worst first, and is None if there is no model to check."""

    batches: tuple[BatchAccuracy, ...] = ()
    held_out: Accuracy | None = None
    unexplained: tuple[Unexplained, ...] | None = None

    def accuracy_rows(self) -> list[tuple[str, ...]]:
        """Under `ACCURACY_HEADINGS`."""
        return [
            (name, f"{own.wells:,}", f"{own.error:.2f}", f"{own.additive_error:.2f}", f"{own.covered:.0%}")
            for name, own in self.tests()
        ]

    def unexplained_rows(self) -> list[tuple[str, ...]]:
        """Under `UNEXPLAINED_HEADINGS`."""
        return [
            (
                listing(own.samples, 3),
                own.condition
                + (f" in {own.block}" if own.block else "")
                + ("" if own.time is None else f" at time {time_name(own.time)}"),
                own.variable + ("" if own.state is None else f" = {own.state}"),
                interval_text(own.expected, own.low, own.high),
                reading_text(own.seen),
            )
            for own in self.unexplained or ()
        ]

    def remarks(self) -> list[str]:
        """What the figures mean for someone who would rely on a prediction."""
        if self.unexplained is None:
            return []
        if not (tests := self.tests()):
            return ["The model's predictions are untested: that takes a second batch, or some combinations."]
        remarks = ["Errors are shares of the spread among all wells, so 1 is like guessing the average."]
        name, latest = tests[-1]
        if latest.error > _CLEARLY_WORSE * latest.additive_error:
            remarks.append(f"On {name}, adding up the reagents' effects did better than the model.")
        if latest.covered < _LEAST_COVERED:
            remarks.append(f"On {name}, the intervals were too narrow. Confirm a prediction in the lab.")
        return remarks

    def tests(self) -> list[tuple[str, Accuracy]]:
        """Each with its name."""
        tests: list[tuple[str, Accuracy]] = [(f"batch {own.batch}", own) for own in self.batches]
        if self.held_out:
            tests.append((count(self.held_out.conditions, "held-out condition"), self.held_out))
        return tests


ACCURACY_HEADINGS = ("predicted unseen", "wells", "model's error", "error of adding up", "in 90% interval")
UNEXPLAINED_HEADINGS = ("wells", "condition", "variable", "expected (90% interval)", "seen")


def reading_text(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def interval_text(middle: float, low: float, high: float) -> str:
    return f"{reading_text(middle)} ({reading_text(low)} to {reading_text(high)})"
