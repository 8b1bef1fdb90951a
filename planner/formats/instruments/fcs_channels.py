"""An FCS file's channels, and which of them holds each variable."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from planner.errors import InputError
from planner.formats.instruments.channels import no_variable
from planner.records.names import fold
from planner.records.panel import Panel

_COMPENSATED = re.compile(r"(?:FJ)?Comp-(.+)|<(.+)>", re.IGNORECASE)
_PULSE = re.compile(r"(.+)-([ahw])")


@dataclass(frozen=True)
class Channel:
    """`name` is $PnN and `marker` is $PnS."""

    name: str
    marker: str

    @cached_property
    def raw_name(self) -> str:
        """Without the prefix or brackets by which FlowJo marks a compensated channel."""
        marked = _COMPENSATED.fullmatch(self.name)
        return marked[1] or marked[2] if marked else self.name

    @cached_property
    def names(self) -> set[str]:
        return set(map(fold, (self.name, self.raw_name, f"{self.name} :: {self.marker}")))

    @property
    def compensated(self) -> bool:
        return self.raw_name != self.name

    @property
    def detector(self) -> str:
        return _without_pulse(self.raw_name)

    @property
    def pulse(self) -> str:
        """`a`, `h` or `w` for the area, height or width of the detector's pulse, or nothing."""
        return fold(self.raw_name)[len(self.detector) + 1 :]


def variable_channels(panel: Panel, channels: Sequence[Channel]) -> dict[str, int]:
    """The position of each variable that the file has."""
    found: dict[str, int] = {}
    for variable in panel.variables:
        spellings = set(map(fold, (variable, *panel.spellings.get(variable, ()))))
        if (channel := _channel_of(variable, spellings, channels)) is None:
            continue
        twins = (c for c in channels if c.compensated and c.raw_name == channel.raw_name)
        position = channels.index(next(twins, channel))
        for other in (other for other in found if found[other] == position):
            raise InputError(
                f"channel {channel.name!r} could be {other!r} or {variable!r}. Correct their spellings in "
                "the panel."
            )
        found[variable] = position
    if not found:
        raise no_variable(panel, [label for c in channels for label in (c.marker, c.name)])
    return found


def _channel_of(variable: str, spellings: set[str], channels: Sequence[Channel]) -> Channel | None:
    named = [c for c in channels if spellings & c.names]
    marked = [c for c in channels if fold(c.marker) in spellings]
    in_full = any("::" in spelling for spelling in spellings)
    if (
        named
        and marked
        and not in_full
        and {c.detector for c in named}.isdisjoint(c.detector for c in marked)
    ):
        raise _unclear(variable, named[0], marked[0])
    fitting = named or marked or [c for c in channels if spellings & {_without_pulse(c.marker), c.detector}]
    if not fitting:
        return None
    best = min(fitting, key=lambda c: (c.pulse or "a", not c.compensated))
    for other in fitting:
        if other.detector != best.detector or (other.name == best.name and other is not best):
            raise _unclear(variable, best, other)
    return best


def _without_pulse(label: str) -> str:
    measured = _PULSE.fullmatch(folded := fold(label))
    return measured[1] if measured else folded


def _unclear(variable: str, first: Channel, second: Channel) -> InputError:
    one, other = (repr(f"{c.name} :: {c.marker}" if c.marker else c.name) for c in (first, second))
    return InputError(
        f"channels {one} and {other} could both be {variable!r}. In the panel, list the right one in full "
        "as its spelling."
    )
