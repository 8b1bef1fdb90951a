"""The equations of an SBML file, and the edits that let reagents act on them."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import libsbml

from planner.errors import InputError, suggest

_MOST_SPECIES = 500
_MOST_BYTES = 20_000_000


class Equations:
    """A `law` is a reaction's rate or a rate rule, under the id of the reaction or of what the rule changes.

    Assignment rules are written into the laws, so that each law names every species that it depends on.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._document = _read(path)
        self._model = self._document.getModel()
        if self._model.getNumSpecies() > _MOST_SPECIES:
            raise InputError(
                f"{path}: it has {self._model.getNumSpecies():,} species, and a simulated lab takes at most "
                f"{_MOST_SPECIES}. Use a smaller model."
            )
        for reaction in self._model.getListOfReactions():
            if not (reaction.isSetKineticLaw() and reaction.getKineticLaw().isSetMath()):
                raise InputError(
                    f"{path}: reaction {reaction.getId()!r} has no rate law. Use a kinetic model."
                )

    @property
    def text(self) -> str:
        return str(libsbml.writeSBMLToString(self._document))

    @property
    def ruled(self) -> list[str]:
        """What rate rules change."""
        return [rule.getVariable() for rule in self._model.getListOfRules() if rule.isRate()]

    @property
    def states(self) -> list[str]:
        """What the laws change: the species of reactions, then those of rate rules."""
        reacting = {
            reference.getSpecies()
            for reaction in self._model.getListOfReactions()
            for reference in (*reaction.getListOfReactants(), *reaction.getListOfProducts())
        }
        floating = (s.getId() for s in self._model.getListOfSpecies() if not s.getBoundaryCondition())
        return [name for name in floating if name in reacting and not self._model.getRule(name)] + self.ruled

    @property
    def timed(self) -> list[str]:
        """What assignment rules compute from the time, and from no state."""
        rules = [rule for rule in self._model.getListOfRules() if rule.isAssignment()]
        return [
            rule.getVariable()
            for rule in rules
            if any(node.getType() == libsbml.AST_NAME_TIME for node in _nodes(rule.getMath()))
            and set(self.states).isdisjoint(_names(rule.getMath()))
        ]

    def inputs(self) -> dict[str, set[str]]:
        """The ids in each law."""
        return {name: _names(law.getMath()) for name, law in self._laws().items()}

    def identify(self, *spellings: str) -> str:
        """The id of the species or parameter that has one of `spellings` as its id or name."""
        model = self._model
        items = [*model.getListOfSpecies(), *model.getListOfParameters(), *model.getListOfCompartments()]
        for spelling in spellings:
            named = [item for item in items if item.getName() == spelling]
            for item in [item for item in items if item.getId() == spelling] or named * (len(named) == 1):
                return str(item.getId())
        raise InputError(
            f"{self.path}: no species or parameter has the id {spellings[0]!r}. "
            + suggest(spellings[0], (item.getId() for item in items))
        )

    def selection(self, name: str) -> str:
        """libroadrunner's name for the value that `name` has in formulas, which may be a concentration."""
        species = self._model.getSpecies(name)
        return f"[{name}]" if species and not species.getHasOnlySubstanceUnits() else name

    def is_derived(self, name: str) -> bool:
        rule = self._model.getRule(name)
        return bool(rule and rule.isAssignment())

    def hold(self, name: str, value: float | None = None) -> None:
        """Keep `name` where it starts or an event puts it; or at `value`, whatever the file says."""
        self._model.removeRule(name)
        species = self._model.getSpecies(name)
        if species:
            species.setBoundaryCondition(True)
        if value is None:
            return
        self._model.removeInitialAssignment(name)
        for event in self._model.getListOfEvents():
            event.removeEventAssignment(name)
        if compartment := self._model.getCompartment(name):
            compartment.setSize(value)
        elif not species:
            self._model.getParameter(name).setValue(value)
        elif species.getHasOnlySubstanceUnits():
            species.setInitialAmount(value)
        else:
            species.setInitialConcentration(value)

    def inline_rules(self) -> None:
        formulas = {rule.getVariable(): rule for rule in self._model.getListOfRules() if rule.isAssignment()}
        formulas |= {name: law for name, law in self._laws().items() if name not in self.ruled}
        users = {**formulas, **{f"{name}'": self._model.getRule(name) for name in self.ruled}}
        uses = {name: sorted(formulas.keys() & _names(user.getMath())) for name, user in users.items()}
        try:
            for name in TopologicalSorter(uses).static_order():
                for used in uses[name]:
                    users[name].replaceSIDWithFunction(used, formulas[used].getMath())
        except CycleError as error:
            raise InputError(
                f"{self.path}: the rule for {error.args[1][0]!r} uses itself. Mend it."
            ) from None

    def add_factor(self, name: str) -> str:
        """A new parameter of value 1."""
        name = self._unused(name)
        parameter = self._model.createParameter()
        parameter.setId(name)
        parameter.setValue(1.0)
        parameter.setConstant(True)
        return name

    def scale_input(self, law: str, name: str, factor: str, divide: bool = False) -> None:
        """Let `law` see `name` times `factor`."""
        operator = libsbml.AST_DIVIDE if divide else libsbml.AST_TIMES
        self._law(law).replaceSIDWithFunction(name, _applied(operator, _symbol(name), _symbol(factor)))

    def scale_rate(self, law: str, factor: str) -> None:
        self._law(law).setMath(_applied(libsbml.AST_TIMES, self._law(law).getMath(), _symbol(factor)))

    def scale_yield(self, law: str, name: str, copies: float, factor: str) -> None:
        """Let the reaction `law` give `factor` times its `copies` of `name`."""
        extra = self._model.createReaction()
        extra.initDefaults()
        extra.setId(self._unused(f"{factor}_{law}"))
        product = extra.createProduct()
        product.setSpecies(name)
        product.setStoichiometry(copies)
        product.setConstant(True)
        surplus = libsbml.parseL3Formula(f"{factor} - 1")
        rate = _applied(libsbml.AST_TIMES, self._law(law).getMath(), surplus)
        extra.createKineticLaw().setMath(rate)

    def _unused(self, name: str) -> str:
        while self._model.getElementBySId(name):
            name += "_"
        return name

    def _law(self, name: str) -> Any:
        reaction = self._model.getReaction(name)
        return reaction.getKineticLaw() if reaction else self._model.getRule(name)

    def _laws(self) -> dict[str, Any]:
        names = [*(reaction.getId() for reaction in self._model.getListOfReactions()), *self.ruled]
        return {name: self._law(name) for name in names}


def _read(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Give the path of an SBML model.")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: it is over {_MOST_BYTES // 10**6} MB. Use a smaller model.")
    document = libsbml.readSBMLFromFile(str(path))
    if document.getModel() is None or any(
        document.getError(k).isXML() for k in range(document.getNumErrors())
    ):
        why = " ".join(document.getError(0).getShortMessage().split()) if document.getNumErrors() else "empty"
        raise InputError(f"{path}: this is no SBML model ({why}). Export the model as SBML.")
    # A reaction's own parameters could hide a species, or an id in a rule that is written into its law.
    for step in ["flatten comp"] * document.isPackageEnabled("comp") + ["promoteLocalParameters"]:
        options = libsbml.ConversionProperties()
        options.addOption(step, True)
        if document.convert(options) != libsbml.LIBSBML_OPERATION_SUCCESS:
            raise InputError(f"{path}: libSBML cannot make one flat model of it. Export it as a single file.")
    return document


def _nodes(math: Any) -> Iterator[Any]:
    waiting = [math] if math else []
    while waiting:
        yield (node := waiting.pop())
        waiting += map(node.getChild, range(node.getNumChildren()))


def _names(math: Any) -> set[str]:
    return {node.getName() for node in _nodes(math) if node.getType() == libsbml.AST_NAME}


def _symbol(name: str) -> Any:
    node = libsbml.ASTNode(libsbml.AST_NAME)
    node.setName(name)
    return node


def _applied(operator: int, *operands: Any) -> Any:
    node = libsbml.ASTNode(operator)
    for operand in operands:
        node.addChild(operand.deepCopy())
    return node
