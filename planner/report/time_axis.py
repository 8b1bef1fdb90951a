"""Where a time lies along a chart, from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats
from planner.records.times import STEADY, time_name

_EVEN_ENOUGH = 3
_BEFORE_THE_STEADY_STATE = 0.85
_DIGIT, _GAP = 0.64, 0.8
"""In font sizes."""


@dataclass(frozen=True)
class TimeAxis:
    """It starts at the stimulus. Wells are `read` at ascending times, one or more of them after it."""

    read: Sequence[float]

    @property
    def is_stretched(self) -> bool:
        """Uneven times get a logarithmic axis, or the early ones would crowd together."""
        gaps = np.diff([0, *self._later])
        return bool(gaps.max() > _EVEN_ENOUGH * gaps.min())

    @property
    def caption(self) -> str:
        stretched = ", with early times stretched" * self.is_stretched
        return f"Time since the stimulus runs across{stretched}." + " ∞ is the steady state." * self._settles

    def at(self, times: Sequence[float]) -> Floats:
        shares = self._warped(np.array(times)) / self._warped(np.array(self._later[-1]))
        return np.minimum(shares * (_BEFORE_THE_STEADY_STATE if self._settles else 1), 1)

    def spread(self, number: int) -> list[float]:
        """Times that lie evenly along it, and the steady state if that was read."""
        first, last = self._later[0], self._later[-1]
        if self.is_stretched:
            times = first * np.expm1(np.linspace(0, np.log1p(last / first), number))
        else:
            times = np.linspace(0, last, number)
        return [*times.tolist(), *[STEADY] * self._settles]

    def ticks(self, room: float) -> list[tuple[float, str]]:
        """The places and names of those times read that fit side by side in `room` font sizes."""
        ticks: list[tuple[float, str]] = []
        for place, time in zip(self.at(self.read).tolist()[::-1], self.read[::-1], strict=True):
            name = "∞" if time == STEADY else time_name(time)
            if not ticks or (ticks[-1][0] - place) * room > _DIGIT * len(name + ticks[-1][1]) / 2 + _GAP:
                ticks.append((place, name))
        return ticks[::-1]

    @property
    def _later(self) -> list[float]:
        return [time for time in self.read if 0 < time < STEADY]

    @property
    def _settles(self) -> bool:
        return STEADY in self.read

    def _warped(self, times: Floats) -> Floats:
        return np.log1p(times / self._later[0]) if self.is_stretched else times
