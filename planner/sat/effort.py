"""How long a search may go on: in seconds for a person who waits, in steps for a repeatable answer."""

from dataclasses import dataclass, field
from math import inf
from time import monotonic


class Exhausted(Exception):
    """The effort was spent before the question was decided."""


@dataclass
class Effort:
    """Steps spent on a `part` also count for the whole."""

    seconds: float = inf
    steps: float = inf
    whole: Effort | None = None
    began: float = field(init=False)

    def __post_init__(self) -> None:
        self.began = monotonic()

    @property
    def seconds_left(self) -> float:
        return self.seconds - (monotonic() - self.began)

    @property
    def spent(self) -> bool:
        return self.steps <= 0 or self.seconds_left <= 0 or (self.whole is not None and self.whole.spent)

    def step(self) -> None:
        if self.spent:
            raise Exhausted
        self.steps -= 1
        if self.whole is not None:
            self.whole.step()

    def part(self, share: float = 1.0, steps: float = inf) -> Effort:
        """At most `steps`, and `share` of the seconds that are left."""
        return Effort(share * self.seconds_left, steps, self)
