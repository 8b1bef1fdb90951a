"""What a network means for the next experiment."""

from dataclasses import dataclass

from planner.records.condition import Condition


@dataclass(frozen=True)
class OpenQuestion:
    """Something undecided about a pair, with the cheapest experiment for it.

    Where no reagent on the shelf can settle it, `condition` is None and `buy` names a target that would.
    """

    source: str
    target: str
    question: str
    condition: Condition | None = None
    wells: int = 0
    cost: float = 0.0
    buy: str | None = None


@dataclass(frozen=True)
class Advice:
    """`descendants` has an entry for each target; `reagents` perturb the `breakers`."""

    descendants: dict[str, tuple[str, ...]]
    breakers: tuple[str, ...]
    reagents: tuple[str, ...]
    unbreakable: tuple[tuple[str, ...], ...]
    questions: tuple[OpenQuestion, ...]
