"""The panel: variables, reagents, assay limits, budget and prior knowledge."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from planner.errors import InputError, suggest
from planner.records.condition import CONTROL, Condition


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _reagent_names(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [] if value.strip().casefold() == "control" else [name.strip() for name in value.split("+")]


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Combination = Annotated[Condition, BeforeValidator(_reagent_names)]
Arc = tuple[str, str]
Effect = Literal["activity", "abundance", "mechanism"]
Transform = Literal["auto", "none", "log", "asinh"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, allow_inf_nan=False)


class Reagent(Section):
    """Something added to a well. A `mechanism` reagent without targets has them learned."""

    targets: Names = Field((), alias="target")
    effect: Effect
    direction: Literal["down", "up"] = "down"
    cost: float = Field(1.0, ge=0)


class Assay(Section):
    cells_per_well: int | None = Field(None, ge=1)
    max_reagents_per_well: int = Field(1, ge=1)


class Budget(Section):
    wells: int = Field(ge=1)
    batches: int = Field(4, ge=1)
    wells_per_batch: int | None = Field(None, ge=1)
    money: float | None = Field(None, gt=0)
    well_cost: float = Field(0.0, ge=0)


class Design(Section):
    """What the lab asks of every plan."""

    min_replicates: int = Field(1, ge=1)
    controls_per_batch: int = Field(1, ge=0)
    bridge: Combination | None = None
    never_together: tuple[Combination, ...] = ()
    pin: tuple[Combination, ...] = ()
    veto: tuple[Combination, ...] = ()
    focus: tuple[str | Arc, ...] = ()


class Prior(Section):
    """Edges that must or must not be there, and a suspected network that is only a hint."""

    required: tuple[Arc, ...] = ()
    forbidden: tuple[Arc, ...] = ()
    network: tuple[Arc, ...] = ()


class Panel(Section):
    """Everything that is known before the first well is run."""

    readout: Literal["continuous", "discrete"] = "continuous"
    variables: tuple[str, ...]
    spellings: dict[str, Names] = {}
    reagents: dict[str, Reagent] = {}
    assay: Assay | None = None
    budget: Budget | None = None
    design: Design = Design()
    prior: Prior = Prior()
    min_effect: float | None = Field(None, gt=0)
    transform: Transform = "auto"

    @model_validator(mode="before")
    @classmethod
    def _split_spellings(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and isinstance(spelled := fields.get("variables"), dict):
            spellings = {name: others for name, others in spelled.items() if others}
            return fields | {"variables": list(spelled), "spellings": spellings}
        return fields

    @property
    def effect_floor(self) -> float:
        """The smallest edge that matters.

        Continuous: control standard deviations of the target per standard deviation of the source.
        Discrete: the share of cells whose state the source changes (total variation).
        """
        return self.min_effect or (0.2 if self.readout == "continuous" else 0.1)

    def condition(self, reagents: str | Iterable[str]) -> Condition:
        """The condition written as `a+b`, `control` or a collection of names."""
        condition = frozenset(_reagent_names(reagents))
        for name in sorted(condition - self.reagents.keys()):
            raise InputError(f"{name!r} is not a reagent of the panel. {suggest(name, self.reagents)}")
        return condition

    def targets(self, condition: Condition, *effects: Effect) -> frozenset[str]:
        """The variables on which `condition` has one of `effects`."""
        reagents = (self.reagents[name] for name in condition)
        return frozenset(t for reagent in reagents if reagent.effect in effects for t in reagent.targets)

    def cost(self, condition: Condition) -> float:
        """The price of one well."""
        well_cost = self.budget.well_cost if self.budget else 0.0
        return well_cost + sum(self.reagents[name].cost for name in sorted(condition))

    def allows(self, condition: Condition) -> bool:
        """Whether a well may hold `condition`."""
        if condition == CONTROL:
            return True
        return (
            (self.assay is None or len(condition) <= self.assay.max_reagents_per_well)
            and condition not in self.design.veto
            and not any(clash <= condition for clash in self.design.never_together)
        )
