"""`planner learn`: a network from existing data."""

from pathlib import Path
from typing import Annotated

import typer

from planner.cli import console
from planner.cli.networks import (
    All,
    Block,
    Out,
    block_with_results,
    check_out,
    check_report,
    is_figure,
    of_block,
    save_network,
    show_dose_curves,
    show_findings,
    show_network,
)
from planner.records.wording import count

Samples = Annotated[Path | None, typer.Option(help="A sample sheet: what is in each file or well.")]


def learn(
    files: Annotated[list[Path], typer.Argument(help="Tables or instrument files.")],
    panel: Annotated[Path, typer.Option(help="The panel, as YAML or a workbook.")],
    out: Out,
    samples: Samples = None,
    method: Annotated[str, typer.Option(help="joint, itani, single-perturbation or sat.")] = "joint",
    all: All = False,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report here.")] = None,
    restore: Annotated[
        list[str] | None, typer.Option(help="Keep this well, whatever the checks say.")
    ] = None,
    block: Block = None,
) -> None:
    """Learn a network from existing data, without a campaign."""
    from planner.campaign.existing import advice_on, checked, read_measurements
    from planner.formats.panel_file import read_panel
    from planner.learners.methods import learner_named

    loaded, learner = read_panel(panel), learner_named(method)
    check_out(out, [*files, panel, samples], loaded.nodes)
    if report:
        check_report(report)
    measurements = read_measurements(files, loaded, samples)
    when = f" at {times} times" if (times := len(measurements.times)) > 1 else ""
    wells, conditions = count(len(measurements), "well"), count(len(measurements.conditions), "condition")
    cells = f", with {count(sum(len(well.values) for well in measurements.wells), 'cell')}" * loaded.is_screen
    console.say(f"Read {wells} of {conditions}{when}{cells}.")
    data = checked(measurements, loaded, restore or ())
    show_findings(data.findings)
    if any(finding.set_aside for finding in data.findings):
        console.say("To keep a well that was set aside, add --restore SAMPLE.")
    if block is not None:
        block_with_results(block, data.measurements)
    network = data.learn(loaded, learner)
    shown = network if block is None else of_block(network, block, lambda: data.measurements)
    breakers = advice_on(network, data.measurements, loaded).breakers if is_figure(out) else ()
    save_network(shown, out, all, breakers)
    show_network(shown)
    show_dose_curves(network, loaded)
    console.say(f"Wrote {out}.")
    if report:
        from planner.report.page import write_learned_report

        write_learned_report(network, data.measurements, loaded, data.findings, report)
        console.next_step(f"open {report} in a browser.")
    else:
        start = console.command("init", "campaign", "--panel", panel)
        console.next_step(f"add --report report.html for the evidence, or plan further wells with {start}")
