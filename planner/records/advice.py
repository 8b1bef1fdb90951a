"""What a network means for the next experiment."""

from dataclasses import dataclass
from typing import Literal

from planner.records.condition import Condition


@dataclass(frozen=True)
class OpenQuestion:
    """Something undecided about a pair, with the cheapest experiment for it.

    Where no reagent on the shelf can settle it, `condition` is None and `buy` names a target that would.
    `experiment` says in full what to compare, and what each outcome would mean.
    """

    source: str
    target: str
    question: str
    condition: Condition | None = None
    wells: int = 0
    cost: float = 0.0
    buy: str | None = None
    experiment: str = ""


@dataclass(frozen=True)
class Purchase:
    """Something to get for `target`, with the `errors` that it is expected to remove and the `reason`.

    `reagent` names it, if the panel lists it with a price.
    """

    kind: Literal["reagent", "antibody"]
    target: str
    errors: float
    reason: str
    reagent: str | None = None


@dataclass(frozen=True)
class Regulator:
    """A gene of a screen that acts on so many `targets`, and the usable `cells` that hold its guides."""

    gene: str
    targets: int
    cells: int


@dataclass(frozen=True)
class Advice:
    """`descendants` has an entry for each target; `reagents` perturb the `breakers`.

    Only a screen has `regulators`.
    """

    descendants: dict[str, tuple[str, ...]]
    breakers: tuple[str, ...]
    reagents: tuple[str, ...]
    unbreakable: tuple[tuple[str, ...], ...]
    questions: tuple[OpenQuestion, ...]
    purchases: tuple[Purchase, ...] = ()
    regulators: tuple[Regulator, ...] = ()
