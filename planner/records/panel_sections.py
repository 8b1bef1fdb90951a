"""The sections of a panel, and the ways in which their values may be written."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    model_validator,
)

from planner.errors import suggest
from planner.records.condition import Condition, condition_name
from planner.records.document import Fault
from planner.records.names import fold
from planner.records.times import MOST_TIMES

MOST_WELLS = 100_000


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def reagent_names(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [] if fold(value) == "control" else [name.strip() for name in value.split("+")]


def _arc(value: Any) -> Any:
    return value.split("->") if isinstance(value, str) and "->" in value else value


def _lists(value: Any) -> Any:
    """A plain list of names is one list. `a|b` is one too, since a workbook's cell cannot nest."""
    entries = as_list(value)
    if not isinstance(entries, list | tuple):
        return entries
    if entries and all(isinstance(entry, str) and "|" not in entry for entry in entries):
        return [entries]
    return [entry.split("|") if isinstance(entry, str) else entry for entry in entries]


def _times(value: Any) -> Any:
    if isinstance(value, str) and ("," in value or " " in value.strip()):
        raise Fault(
            (), f"{value[:60]!r} is no list of numbers. Write [0, 2.5, 20], or in a workbook 0; 2.5; 20."
        )
    return [value] if isinstance(value, str | int | float) else value


def _keyword(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return int(value) if value.isdecimal() else fold(value)


def _supplies(value: Any) -> Any:
    if isinstance(value, str | list | tuple):
        return {str(name): {} for name in as_list(value)}
    return {name: supply or {} for name, supply in value.items()} if isinstance(value, dict) else value


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
Combination = Annotated[
    Condition, BeforeValidator(reagent_names), PlainSerializer(condition_name, when_used="json")
]
Combinations = Annotated[tuple[Combination, ...], BeforeValidator(as_list)]
Arc = tuple[str, str]
Arcs = Annotated[tuple[Annotated[tuple[Name, Name], BeforeValidator(_arc)], ...], BeforeValidator(as_list)]
Focus = Annotated[Name | tuple[Name, Name], BeforeValidator(_arc)]
Position = Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z]{1,2}[0-9]{1,2}$")]
Effect = Literal["activity", "abundance", "mechanism"]
Transform = Literal["auto", "none", "log", "asinh"]
KEYWORD = BeforeValidator(_keyword)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        for key in fields:
            if key not in cls.model_fields:
                keys = [field.alias or name for name, field in cls.model_fields.items()]
                if key not in keys:
                    raise Fault((key,), f"there is no such key. {suggest(str(key), keys)}")
        return {key: value for key, value in fields.items() if value is not None}


class Supply(Section):
    """How a substance gets into a well: `dose` there and `stock` in `source_well`, in one unit."""

    dose: float | None = Field(default=None, gt=0)
    stock: float | None = Field(default=None, gt=0)
    source_well: Position | None = None

    @model_validator(mode="after")
    def _dilutes(self) -> Supply:
        if self.dose and self.stock and self.dose > self.stock:
            raise Fault(("dose",), "it is above the stock. Give dose and stock in the same unit.")
        return self


class Reagent(Supply):
    """Something added to a well. A `mechanism` reagent without targets has them learned.

    Reagents of one `compound` are its doses, and never share a well. `cost` is for each well, and `price` is
    paid once for a compound, when it is first used. In a time course a `ligand` is added at time 0, and any
    other reagent long before. Unless the panel says, the `mechanism` reagents are the ligands.
    """

    targets: Names = Field(default=(), alias="target")
    effect: Annotated[Effect, KEYWORD]
    direction: Annotated[Literal["down", "up"], KEYWORD] = "down"
    cost: float = Field(default=1.0, ge=0)
    price: float = Field(default=0.0, ge=0)
    compound: Name | None = None
    ligand: bool | None = None

    @property
    def is_ligand(self) -> bool:
        return self.effect == "mechanism" if self.ligand is None else self.ligand

    @model_validator(mode="after")
    def _aims(self) -> Reagent:
        if self.effect != "mechanism" and not self.targets:
            raise Fault(
                (),
                "it needs a target: a variable, or a node listed under `unmeasured`. If the target is "
                "unknown, write `effect: mechanism`.",
            )
        return self


class Stimulus(Supply):
    """What every well gets. In a time course it comes at time 0, and without `targets` those are learned."""

    targets: Names = Field(default=(), alias="target")


class Solvent(Section):
    name: Name = "DMSO"
    source_well: Position | None = None


class Assay(Section):
    """A `stimulus` is in every well; `blocks` are donors or cell lines; `times` are when wells may be read.

    `well_volume` is in microlitres, and the dispenser's `drop_volume` in nanolitres.
    """

    cells_per_well: int | None = Field(default=None, ge=1)
    min_cells: int | None = Field(default=None, ge=1)
    max_reagents_per_well: int = Field(default=1, ge=1)
    plate: Annotated[Literal[24, 96, 384], KEYWORD] = 96
    edge_wells: bool = True
    layout: Annotated[Literal["randomised", "by_hand"], KEYWORD] = "randomised"
    well_volume: float | None = Field(default=None, gt=0)
    drop_volume: float = Field(default=2.5, gt=0, le=1000)
    stimulus: Annotated[dict[Name, Stimulus], BeforeValidator(_supplies)] = {}
    blocks: Names = ()
    times: Annotated[tuple[float, ...], BeforeValidator(_times)] = Field(default=(), max_length=MOST_TIMES)
    solvent: Annotated[Solvent, BeforeValidator(lambda v: {"name": v} if isinstance(v, str) else v)] = (
        Solvent()
    )


class Budget(Section):
    wells: int = Field(ge=1, le=MOST_WELLS)
    batches: int = Field(default=4, ge=1)
    wells_per_batch: int | None = Field(default=None, ge=1)
    money: float | None = Field(default=None, gt=0)
    well_cost: float = Field(default=0.0, ge=0)


class Design(Section):
    """What the lab asks of every plan."""

    min_replicates: int = Field(default=1, ge=1)
    controls_per_batch: int = Field(default=1, ge=0)
    bridge: Combination | None = None
    never_together: Combinations = ()
    one_of: Annotated[tuple[tuple[Name, ...], ...], BeforeValidator(_lists)] = ()
    pin: Combinations = ()
    veto: Combinations = ()
    focus: Annotated[tuple[Focus, ...], BeforeValidator(as_list)] = ()


class Prior(Section):
    """Edges that must or must not be there, and a suspected network that is only a hint.

    An edge of `network` may start at a reagent; `Panel.suspected_edges` and `suspected_targets` sort them.
    """

    required: Arcs = ()
    forbidden: Arcs = ()
    network: Arcs = ()

    @model_validator(mode="before")
    @classmethod
    def _no_file(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and isinstance(_arc(fields.get("network")), str):
            raise Fault(("network",), "only a panel file may name a graph file. List the edges.")
        return fields


class Files(Section):
    """How files are read: `decimal` in tables, `time_point` in MIDAS, `compensate` and `gate` in FCS."""

    decimal: Annotated[Literal["point", "comma"], KEYWORD] | None = None
    time_point: float | None = None
    compensate: bool = True
    gate: bool = True
    layer: Name | None = None
    obs: dict[Literal["sample", "reagents", "batch", "block", "time", "target", "lane", "library"], Name] = {}
    control_labels: Names = ()
