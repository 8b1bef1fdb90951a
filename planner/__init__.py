"""Plan the perturbations that reveal a causal network with feedback loops."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from planner.campaign.campaign import Campaign as Campaign
    from planner.campaign.existing import learn as learn
    from planner.design.breakers import cycle_breakers as cycle_breakers
    from planner.errors import InputError as InputError
    from planner.errors import PlannerError as PlannerError
    from planner.formats.panel_file import read_panel as read_panel
    from planner.learners.deduction import deduce as deduce
    from planner.records.batch import Batch as Batch
    from planner.records.facts import Experiment as Experiment
    from planner.records.facts import Graph as Graph
    from planner.records.network import Network as Network
    from planner.records.panel import Panel as Panel
    from planner.report.figures import plot as plot
    from planner.report.figures import plot_evidence as plot_evidence
    from planner.report.figures import plot_history as plot_history
    from planner.report.figures import plot_responses as plot_responses
    from planner.report.figures import save_figure as save_figure
    from planner.report.page import write_report as write_report
    from planner.simulation.forecast import forecast as forecast

__version__ = "0.1.0"

# Loaded on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "Batch": "records.batch",
    "Campaign": "campaign.campaign",
    "Experiment": "records.facts",
    "Graph": "records.facts",
    "InputError": "errors",
    "Network": "records.network",
    "Panel": "records.panel",
    "PlannerError": "errors",
    "cycle_breakers": "design.breakers",
    "deduce": "learners.deduction",
    "forecast": "simulation.forecast",
    "learn": "campaign.existing",
    "plot": "report.figures",
    "plot_evidence": "report.figures",
    "plot_history": "report.figures",
    "plot_responses": "report.figures",
    "read_panel": "formats.panel_file",
    "save_figure": "report.figures",
    "write_report": "report.page",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'planner' has no attribute {name!r}")
    return getattr(import_module(f"planner.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
