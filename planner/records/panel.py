"""The panel: variables, reagents, assay limits, budget and prior knowledge."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from planner.errors import InputError, nearest
from planner.records.condition import CONTROL, Condition
from planner.records.document import Document, Fault
from planner.records.doses import respell_dose, unlisted_dose
from planner.records.names import fold, match_columns, respell
from planner.records.panel_rules import faults
from planner.records.panel_sections import (
    KEYWORD,
    Arc,
    Assay,
    Budget,
    Design,
    Effect,
    Files,
    Name,
    Names,
    Prior,
    Reagent,
    Section,
    Transform,
    as_list,
    reagent_names,
)
from planner.records.times import STEADY
from planner.records.wording import listing

_MOST_LISTED = 40


class Panel(Section):
    """Everything that is known before the first well is run."""

    readout: Annotated[Literal["continuous", "discrete", "counts"], KEYWORD] = "continuous"
    variables: Names = Field(min_length=1)
    unmeasured: Names = ()
    spellings: dict[Name, Names] = Field(default={})
    reagents: dict[Name, Reagent] = Field(default={})
    assay: Assay | None = None
    budget: Budget | None = None
    design: Design = Design()
    prior: Prior = Prior()
    files: Files = Files()
    min_effect: float | None = Field(default=None, gt=0)
    transform: Annotated[Transform, KEYWORD] = "auto"
    discretise: int | None = Field(default=None, ge=2, le=10)

    @classmethod
    def from_yaml(cls, path: str | PathLike[str]) -> Panel:
        """The panel in a file, with the graph file that its `prior.network` may name."""
        from planner.formats.panel_file import read_panel

        return read_panel(path)

    @classmethod
    def from_mapping(cls, fields: Mapping[str, Any]) -> Panel:
        """The panel with the keys of a YAML file, given as Python values."""
        return cls.from_document(Document("panel", dict(fields)))

    @classmethod
    def from_document(cls, document: Document) -> Panel:
        try:
            return cls.model_validate(document.fields)
        except ValidationError as error:
            raise document.explain(error) from None

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and isinstance(spelled := fields.get("variables"), dict):
            spellings = {name: others for name, others in spelled.items() if others}
            fields = fields | {"variables": list(spelled), "spellings": spellings}
        if isinstance(fields, dict) and isinstance(shelf := fields.get("reagents"), dict):
            fields = fields | {"reagents": _with_doses(shelf)}
        return fields

    @field_validator("design")
    @classmethod
    def _doses_as_listed(cls, design: Design, info: ValidationInfo) -> Design:
        def listed(condition: Condition) -> Condition:
            return frozenset(respell_dose(name, info.data.get("reagents", {})) for name in condition)

        rules = {key: tuple(map(listed, getattr(design, key))) for key in ("never_together", "pin", "veto")}
        one_of = tuple(tuple(sorted(listed(frozenset(names)))) for names in design.one_of)
        bridge = design.bridge and listed(design.bridge)
        return design.model_copy(update={**rules, "one_of": one_of, "bridge": bridge})

    @model_validator(mode="after")
    def _consistent(self) -> Panel:
        for fault in faults(self):
            raise fault
        return self

    @property
    def is_screen(self) -> bool:
        """Whether its wells are the guides of a pooled screen, read as counts."""
        return self.readout == "counts"

    @property
    def nodes(self) -> tuple[str, ...]:
        """The variables, then the unmeasured nodes."""
        return self.variables + self.unmeasured

    @property
    def times(self) -> tuple[float, ...]:
        """Those at which a well may be read, ascending."""
        return tuple(sorted(self.assay.times)) if self.assay and self.assay.times else (STEADY,)

    @property
    def stimulus_name(self) -> str:
        """What a time course calls all that every well gets at time 0."""
        name = "+".join(self.assay.stimulus if self.assay else ()) or "stimulus"
        taken = {*self.nodes, *(reagent.compound or own for own, reagent in self.reagents.items())}
        return f"{name} at time 0" if name in taken else name

    @property
    def suspected_edges(self) -> tuple[Arc, ...]:
        """The prior network's edges between nodes. A name that is both a node and a reagent is the node."""
        nodes = set(self.nodes)
        return tuple(arc for arc in self.prior.network if arc[0] in nodes)

    def suspected_targets(self, reagent: str) -> tuple[str, ...]:
        """The nodes that the prior network points at from `reagent`, or from its compound."""
        names = {reagent, self.reagents[reagent].compound}.difference(self.nodes)
        return tuple(dict.fromkeys(node for source, node in self.prior.network if source in names))

    def measured_view(self) -> Panel:
        """The panel without its unmeasured nodes, and without the prior edges and focus that name one.

        A reagent or stimulus with any unmeasured target has unknown targets here. Keeping only its measured
        ones would credit them with what it does through the others.
        """
        if not (unseen := set(self.unmeasured)):
            return self
        unknown = {"targets": (), "effect": "mechanism"}
        reagents = {
            name: reagent.model_copy(update=unknown | {"ligand": reagent.is_ligand})
            for name, reagent in self.reagents.items()
            if not unseen.isdisjoint(reagent.targets)
        }
        stimuli = {
            name: own if unseen.isdisjoint(own.targets) else own.model_copy(update={"targets": ()})
            for name, own in (self.assay.stimulus if self.assay else {}).items()
        }
        prior = {key: tuple(filter(unseen.isdisjoint, arcs)) for key, arcs in self.prior}
        focus = tuple(entry for entry in self.design.focus if unseen.isdisjoint(as_list(entry)))
        return self.model_copy(
            update={
                "unmeasured": (),
                "reagents": self.reagents | reagents,
                "assay": self.assay and self.assay.model_copy(update={"stimulus": stimuli}),
                "prior": self.prior.model_copy(update=prior),
                "design": self.design.model_copy(update={"focus": focus}),
            }
        )

    @property
    def effect_floor(self) -> float:
        """The smallest edge that matters.

        Continuous: control standard deviations of the target per standard deviation of the source.
        Discrete: the share of cells whose state the source changes (total variation).
        """
        return self.min_effect or 0.1

    def columns(self, headings: Iterable[str], unmeasured: bool = False) -> dict[str, str]:
        """The heading that stands for each variable, or with `unmeasured` each node, that has one."""
        names = self.nodes if unmeasured else self.variables
        return match_columns({name: (name, *self.spellings.get(name, ())) for name in names}, headings)

    def condition(self, reagents: str | Iterable[str], any_dose: bool = False) -> Condition:
        """The condition written as `a+b`, `control` or a collection of names.

        The solvent and the stimulus are in every well, so naming them adds nothing. With `any_dose`, a
        compound that has several doses may be named at another.
        """
        condition = frozenset(reagent_names(reagents))
        if condition <= self.reagents.keys():
            return condition
        assay = self.assay or Assay()
        everywhere = {assay.solvent.name, *assay.stimulus} - self.reagents.keys()
        spelled = {respell(name, [*self.reagents, *everywhere]) for name in condition} - everywhere
        condition = frozenset(respell_dose(name, self.reagents) for name in spelled)
        unlisted = condition - self.reagents.keys()
        if any_dose:
            titrated = {name: unlisted_dose(name, self.reagents) for name in sorted(unlisted)}
            condition = frozenset(titrated.get(name) or name for name in condition)
            unlisted = frozenset(name for name in unlisted if not titrated[name])
            compounds = [name.rpartition("@")[0] for name in sorted(condition) if "@" in name]
            if twice := [name for name in compounds if compounds.count(name) > 1]:
                raise InputError(f"{twice[0]!r} is named at two doses. A well holds one dose of a compound.")
        for name in sorted(unlisted):
            raise InputError(f"{name!r} is not a reagent of the panel. {self._known_reagents(name)}")
        return condition

    def _known_reagents(self, unknown: str) -> str:
        compound = fold(unknown.partition("@")[0])
        if doses := [name for name, own in self.reagents.items() if fold(own.compound or name) == compound]:
            return f"The panel has it only as {listing(doses, len(doses))}."
        known = ["control", *self.reagents]
        near = "".join(f"Did you mean {name!r}? " for name in nearest(unknown, known))
        return f"{near}Use one of: {', '.join(known[:_MOST_LISTED])}{', ...' * (len(known) > _MOST_LISTED)}."

    def targets(self, condition: Condition, *effects: Effect) -> frozenset[str]:
        """The nodes on which `condition` has one of `effects`."""
        reagents = (self.reagents[name] for name in condition)
        return frozenset(t for reagent in reagents if reagent.effect in effects for t in reagent.targets)

    def cost(self, condition: Condition) -> float:
        """Of one well, once its reagents are bought."""
        well_cost = self.budget.well_cost if self.budget else 0.0
        return well_cost + sum(self.reagents[name].cost for name in sorted(condition))

    def prices(self, reagents: Iterable[str], owned: Iterable[str] = ()) -> dict[str, float]:
        """What has to be paid once, for each compound of `reagents` that is not among the `owned`."""
        paid = {self.reagents[name].compound or name for name in owned}
        compounds = sorted({self.reagents[name].compound or name for name in reagents} - paid)
        prices = dict.fromkeys(compounds, 0.0)
        for name, reagent in self.reagents.items() if compounds else ():
            if (compound := reagent.compound or name) in prices:
                prices[compound] = max(prices[compound], reagent.price)
        return {compound: price for compound, price in prices.items() if price}

    def outlay(self, wells: Sequence[Condition], owned: Iterable[str] = ()) -> float:
        """The cost of `wells`, with the prices of the reagents that are not `owned`."""
        return sum(map(self.cost, wells)) + sum(self.prices(CONTROL.union(*wells), owned).values())

    def with_reagents(self, names: Iterable[str]) -> Panel:
        """The panel with only these on its shelf."""
        return self.model_copy(update={"reagents": {name: self.reagents[name] for name in names}})

    def allows(self, condition: Condition) -> bool:
        """Whether a well may hold `condition`. A rule that names a compound covers all its doses.

        A veto also bars its condition on any background of `one_of`.
        """
        if condition == CONTROL:
            return True
        compounds = frozenset(self.reagents[name].compound or name for name in condition)
        names = condition | compounds
        return (
            (self.assay is None or len(condition) <= self.assay.max_reagents_per_well)
            and len(compounds) == len(condition)
            and all(self._holds_one(condition, listed) for listed in self.design.one_of)
            and not any(self._is_vetoed(own) for own in {condition, self.beyond_background(condition)})
            and not any(clash <= names for clash in self.design.never_together)
        )

    def _is_vetoed(self, condition: Condition) -> bool:
        names = condition.union(self.reagents[name].compound or name for name in condition)
        return any(len(veto) == len(condition) and veto <= names for veto in self.design.veto)

    def beyond_background(self, condition: Condition) -> Condition:
        """Its reagents that are in no list of `one_of`."""
        for listed in self.design.one_of:
            condition = frozenset(
                name for name in condition if not self._holds_one(frozenset([name]), listed)
            )
        return condition

    def _holds_one(self, condition: Condition, listed: Sequence[str]) -> bool:
        return sum(name in listed or self.reagents[name].compound in listed for name in condition) == 1


def _with_doses(shelf: dict[str, Any]) -> dict[str, Any]:
    """The shelf with a reagent `name@dose` for each dose of those that list several."""
    expanded = {}
    for name, reagent in shelf.items():
        doses = reagent.get("dose") if isinstance(reagent, dict) else None
        if not isinstance(doses, list | tuple):
            expanded[name] = reagent
            continue
        for dose in doses or [None]:
            dosed = f"{name}@{dose}"
            if dose is None or dosed in expanded or dosed in shelf:
                raise Fault(("reagents", name, "dose"), "list one dose or more, each once.")
            expanded[dosed] = reagent | {"dose": dose, "compound": name}
    return expanded
