"""How long a search may go on."""

import math
import time


class Limit:
    """A limit in `seconds`, in `work`, or both.

    Work is counted, not timed, so a search limited by work alone always ends with the same answer. One unit
    is very roughly a second.
    """

    def __init__(self, seconds: float = math.inf, work: float = math.inf) -> None:
        self._deadline = time.monotonic() + seconds
        self.work = work

    @property
    def seconds(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @property
    def reached(self) -> bool:
        return self.work <= 0 or self.seconds == 0

    def spend(self, work: float) -> None:
        self.work -= work
