"""One HTML file that needs no network: its figures, style, script and data are all inside."""

from collections.abc import Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from planner.campaign.campaign import Campaign
from planner.campaign.existing import advice_on
from planner.formats.output import opening, replacing
from planner.formats.plate_map import plate_map_html
from planner.quality.responses import Responses, reagent_responses
from planner.records.advice import Advice
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.times import is_time_course
from planner.records.wording import count, count_nodes
from planner.report import charts, doubts, palette, regulators, summary, wording
from planner.report.courses import courses_section
from planner.report.explorer import explorer
from planner.report.export import inline_svg
from planner.report.history import draw_history
from planner.report.library import guides_table
from planner.report.methods import learning_methods, planning_methods
from planner.report.pooled_methods import pooled_methods, screen_size
from planner.report.responses import responses_section
from planner.report.selection import edge_name
from planner.report.tables import (
    differences_sentence,
    differences_table,
    dose_table,
    doses_of,
    reagents_table,
    self_check_tables,
)

_NO_ADVICE = Advice({}, (), (), (), ())
_OF_CAMPAIGNS = (
    "campaign",
    "run_next",
    "planning",
    "self_check",
    "predicted",
    "milestones",
    "history",
    "plates",
    "library",
)
_MOST_DOSE_CHARTS = 12


def write_report(campaign: Campaign, path: str | PathLike[str]) -> None:
    """The campaign as it stands. Nothing is planned or spent."""
    measurements, milestones, pending = campaign.measurements(), campaign.history(), campaign.pending
    check, pooled = campaign.self_check(), campaign.panel.is_screen
    _write(
        path,
        campaign.network(),
        measurements,
        campaign.panel,
        campaign.findings(),
        campaign.advice() if measurements.wells else _NO_ADVICE,
        title=campaign.folder.resolve().name if campaign.folder else "Campaign",
        run_next=summary.run_next(campaign),
        campaign=campaign,
        planning=planning_methods(campaign),
        self_check=self_check_tables(check),
        predicted=[
            inline_svg(partial(charts.draw_predicted, name=name, accuracy=accuracy), charts.SIZE)
            for name, accuracy in check.tests()
            if accuracy.points
        ],
        milestones=milestones,
        history=milestones and not pooled and inline_svg(partial(draw_history, campaign=campaign)),
        plates=pending and not pooled and Markup(plate_map_html(pending, campaign.panel)),
        library=pending and pooled and guides_table(pending, campaign.panel),
    )


def write_learned_report(
    network: Network,
    measurements: Measurements,
    panel: Panel,
    findings: Iterable[Finding],
    path: str | PathLike[str],
) -> None:
    """A network learned from the usable `measurements`, without a campaign."""
    advice = advice_on(network, measurements, panel)
    nothing = dict.fromkeys(_OF_CAMPAIGNS, "")
    _write(path, network, measurements, panel, findings, advice, title=Path(path).stem, **nothing)


def is_report(path: Path) -> bool:
    return ": network report</title>" in opening(path)


def _write(
    path: str | PathLike[str],
    network: Network,
    measurements: Measurements,
    panel: Panel,
    findings: Iterable[Finding],
    advice: Advice,
    **context: Any,
) -> None:
    responses, findings = reagent_responses(measurements, panel), list(findings)
    context |= {
        "network": network,
        "measurements": measurements,
        "panel": panel,
        "findings": findings,
        "advice": advice,
        "explorer": explorer(network, measurements, panel, responses, advice),
        "about_blocks": differences_sentence(network),
    }
    if panel.is_screen:
        context |= _pooled_parts(network, measurements, panel, findings, responses, advice)
    else:
        context |= _plate_parts(network, measurements, panel, findings, responses)
    page = _environment().get_template("pooled.html" if panel.is_screen else "page.html").render(context)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _pooled_parts(
    network: Network,
    measurements: Measurements,
    panel: Panel,
    findings: list[Finding],
    responses: Responses,
    advice: Advice,
) -> dict[str, Any]:
    tables = regulators.target_tables(network, advice, responses)
    return {
        "sizes": screen_size(measurements),
        "about_regulators": regulators.about_regulators(network),
        "about_loops": regulators.about_loops(network, advice),
        "regulators": tables,
        "targets_of": [[own.gene, *own.genes] for own in tables],
        "learning": pooled_methods(network, measurements, panel, findings),
        "reagents": None,
        "courses": None,
    }


def _plate_parts(
    network: Network, measurements: Measurements, panel: Panel, findings: list[Finding], responses: Responses
) -> dict[str, Any]:
    tried = frozenset[str]().union(*measurements.conditions)
    return {
        "timed": is_time_course(measurements.times),
        "courses": courses_section(network),
        "differences": differences_table(network),
        "doses": dose_table(network, panel),
        "dose_charts": [
            inline_svg(
                partial(charts.draw_dose_curve, curve=curve, tried=doses_of(curve.compound, panel, tried)),
                charts.SIZE,
            )
            for curve in network.dose_curves[:_MOST_DOSE_CHARTS]
        ],
        "responses": responses,
        "heat_map": responses_section(responses, panel) if measurements.wells and panel.reagents else None,
        "learning": learning_methods(network, measurements, panel, findings),
        "reagents": reagents_table(measurements, panel),
    }


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("planner.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals |= {
        "colours": {name.lower(): value for name, value in vars(palette).items() if name.isupper()},
        "count": count,
        "count_nodes": count_nodes,
        "edge_name": edge_name,
        "most_loops": doubts.MOST_LOOPS,
        "summary": summary,
        "wording": wording,
    }
    return environment
