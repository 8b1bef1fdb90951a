"""A published kinetic model as the lab."""

from importlib.util import find_spec

from planner.errors import InputError

if not (find_spec("roadrunner") and find_spec("libsbml")):
    raise InputError("An SBML model needs libroadrunner and libSBML. Install planner with its `sbml` extra.")
