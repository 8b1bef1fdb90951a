"""Small SBML models, written from lines of text."""

import libsbml

# L switches A on, A does so to B, and B to C. At rest A = 1/2, B = 1/3 and C = 1/4.
CASCADE = [
    line
    for kinase, name in ("LA", "AB", "BC")
    for line in (f"{name}0 -> {name}: {kinase} * {name}0", f"{name} -> {name}0: {name}")
]
START = {"L": 1, "A0": 1, "A": 0, "B0": 1, "B": 0, "C0": 1, "C": 0}


def cascade_file(folder, more=(), **start):
    return model_file(folder, [*CASCADE, *more], START | start)


def model_file(folder, lines, start, volume=2):
    """Lines are `A + B -> C: rate`, `A' = rate`, `A := value` or `at time: A = value`."""
    document = libsbml.SBMLDocument(2, 4)
    model = document.createModel()
    cell = model.createCompartment()
    cell.setId("cell")
    cell.setSize(volume)
    for name, concentration in start.items():
        species = model.createSpecies()
        species.setId(name)
        species.setName(f"the {name}")
        species.setCompartment("cell")
        species.setInitialConcentration(concentration)
    for number, line in enumerate(lines):
        if "->" in line:
            _add_reaction(model, f"r{number}", *line.split(":"))
            continue
        if line.startswith("at "):
            time, line = line[3:].split(": ")
            event = model.createEvent()
            event.createTrigger().setMath(libsbml.parseL3Formula(f"time > {time}"))
            rule = event.createEventAssignment()
        else:
            rule = model.createRateRule() if "'" in line else model.createAssignmentRule()
        name, formula = line.split("= ", 1)
        rule.setVariable(name.strip(" :'"))
        rule.setMath(libsbml.parseL3Formula(formula))
    path = folder / "model.xml"
    path.write_text(libsbml.writeSBMLToString(document))
    return path


def _add_reaction(model, name, scheme, rate):
    reaction = model.createReaction()
    reaction.setId(name)
    sides = [side.replace("+", " ").split() for side in scheme.split("->")]
    for side, create in zip(sides, (reaction.createReactant, reaction.createProduct), strict=True):
        for species in side:
            create().setSpecies(species)
    reaction.createKineticLaw().setMath(libsbml.parseL3Formula(f"cell * ({rate})"))
