"""Showing and saving a network, for every command that ends in one."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planner.cli import console
from planner.errors import InputError
from planner.records.wording import count, listing, loop_name

if TYPE_CHECKING:
    from planner.records.finding import Finding
    from planner.records.measurements import Measurements
    from planner.records.network import Loop, Network
    from planner.records.panel import Panel
    from planner.report.tables import Table

Out = Annotated[
    Path,
    typer.Option(help="The file to write: .csv .tsv .xlsx .parquet .json .graphml .sif .dot .svg .png .pdf"),
]
All = Annotated[bool, typer.Option("--all", help="List absent edges too.")]
Block = Annotated[str | None, typer.Option(help="Give the network of this donor or cell line alone.")]

_FIGURES = (".svg", ".png", ".pdf")
_MOST_ROWS = 30
_MOST_REGULATORS = 20
_MOST_FINDINGS = 50
_MOST_LOOPS = 5
_MOST_ROUTES = 15
_EFFECTS = {1: "activates", -1: "inhibits", None: "unsigned"}
ARROWS = {"directed": "->", "unoriented": "--", "confounded": "<->"}


def is_figure(path: Path) -> bool:
    return path.suffix.lower() in _FIGURES


def check_out(path: Path, inputs: Iterable[Path | None] = (), names: Collection[str] = ()) -> None:
    """Refuse an output before the slow work, not after it. `names` are the network's nodes."""
    from planner.formats.network_files import NETWORK_SUFFIXES, check_room, is_written_network
    from planner.formats.output import refuse_foreign

    if path.suffix.lower() not in (suffixes := (*NETWORK_SUFFIXES, *_FIGURES)):
        raise InputError(f"{path}: the format goes by the extension. Use one of: {', '.join(suffixes)}.")
    if any(file and file.resolve() == path.resolve() for file in inputs):
        raise InputError(f"{path}: it is also an input, and would be overwritten. Choose another name.")
    if is_figure(path):
        from planner.report.export import check_glyphs, is_rendered

        refuse_foreign(path, is_rendered)
        check_glyphs(names, path)
    else:
        check_room(path, len(names))
        refuse_foreign(path, is_written_network)


def check_report(path: Path) -> None:
    from planner.formats.output import refuse_foreign
    from planner.report.page import is_report

    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name ends in .html. Rename it.")
    refuse_foreign(path, is_report)


def block_with_results(name: str, measurements: Measurements) -> str:
    from planner.records.network import known_block

    return known_block(name, sorted({well.block for well in measurements.wells if well.block}))


def of_block(network: Network, block: str, measurements: Callable[[], Measurements]) -> Network:
    """One block's network. Where the blocks were pooled, that of them all, which says so."""
    if network.compared_blocks:
        return network.in_block(block)
    data = measurements()
    block = block_with_results(block, data)
    if all(well.block == block for well in data.wells):
        return network
    note = (
        f"This is the network of all blocks pooled, not that of {block} alone. Only method 'joint' on "
        "continuous readings tells blocks apart."
    )
    console.warn(note)
    return replace(network, notes=(*network.notes, note))


def save_network(network: Network, path: Path, all: bool = False, breakers: Collection[str] = ()) -> None:
    if is_figure(path):
        from planner.report.figures import save_figure

        save_figure(network, path, breakers=breakers)
    else:
        from planner.formats.network_files import write_network

        write_network(network, path, all)


def tally(network: Network) -> str:
    counts = [f"{network.count(s):,} {s}" for s in ("present", "unknown", "absent")]
    others = [f"{n:,} {kind}" for kind in ("unoriented", "confounded") if (n := len(network.select(kind)))]
    return f"Edges: {', '.join(counts)}." + (f" Pairs: {', '.join(others)}." if others else "")


def show_network(network: Network) -> None:
    """The edges that are present or a screen's regulators, then the loops and the remarks."""
    (_show_present if network.unlisted is None else show_regulators)(network)
    console.say(tally(network))
    show_loops(network)
    show_remarks(network)
    show_differences(network)


def show_regulators(network: Network, cells: Mapping[str, int] | None = None) -> None:
    """With the `cells` that hold each one's guides, if they are known."""
    from planner.records.regulators import regulated

    rows = [
        (
            gene,
            f"{len(edges):,}",
            *([f"{cells[gene]:,}"] if cells else []),
            listing([e.target for e in edges]),
        )
        for gene, edges in regulated(network).items()
    ]
    if rows:
        title = f"{count(len(rows), 'regulator')} among {count(len(network.nodes), 'gene')}"
        columns = ["regulator", "targets", *["cells"] * bool(cells), "strongest targets"]
        console.table(title, columns, rows, _MOST_REGULATORS)
        console.say()
    else:
        console.say("No gene is known to regulate another yet.")


def _show_present(network: Network) -> None:
    from planner.report.doubts import oriented_by_fit

    present = sorted((e for e in network.edges if e.status == "present"), key=lambda e: -e.confidence)
    by_fit = set(oriented_by_fit(network))
    rows = [
        (
            f"{edge.source} {ARROWS[edge.kind]} {edge.target}",
            _EFFECTS[edge.sign] if edge.kind == "directed" else edge.kind,
            f"{edge.confidence:.2f}",
            "; ".join(
                ["could be a hidden cause"] * edge.could_be_confounded
                + ["direction from the fit alone"] * (edge in by_fit)
            ),
        )
        for edge in present
    ]
    if rows:
        console.table("Present", ["edge", "effect", "confidence", ""], rows, _MOST_ROWS)
        console.say()


def show_remarks(network: Network) -> None:
    """What the edges do not say: the nodes without a reading, the inputs, the open routes and the notes."""
    if network.unmeasured:
        console.say(f"Unmeasured: {listing(network.unmeasured, 12)}.")
    if inputs := [f"{i.compound} on {i.target}" for i in network.inputs if i.status == "present"]:
        console.say(f"Acting directly: {listing(inputs, _MOST_ROUTES)}.")
    for route in network.open_routes[:_MOST_ROUTES]:
        console.say(f"{route}.")
    if (more := len(network.open_routes) - _MOST_ROUTES) > 0:
        console.say(f"... and {count(more, 'more open route')}; a report or a .json network lists them all.")
    for note in network.notes:
        console.say(f"Note: {note}")


def show_differences(network: Network) -> None:
    if len(network.blocks) > 1:
        from planner.report.tables import differences_sentence, differences_table

        console.say(differences_sentence(network))
        _show_table("How the blocks differ", differences_table(network))


def show_dose_curves(network: Network, panel: Panel) -> None:
    from planner.report.tables import dose_table

    _show_table("Dose curves", dose_table(network, panel))


def _show_table(title: str, table: Table) -> None:
    if table.rows:
        console.table(title, table.columns, table.rows, _MOST_ROWS)
        console.say(table.caption)


def show_loops(network: Network, loops: Sequence[Loop] | None = None) -> None:
    """`loops` saves searching the network for them."""
    from planner.report.doubts import loop_remarks, present_loops

    for loop in present_loops(network, _MOST_LOOPS) if loops is None else loops[:_MOST_LOOPS]:
        console.say(" ".join([f"Loop: {loop_name(loop.variables)}.", *loop_remarks(loop, network)]))


def show_findings(findings: Collection[Finding]) -> None:
    rows = [("set aside" if f.set_aside else "kept", f.check, f.message) for f in findings]
    if rows:
        console.table(
            f"Checks: {count(len(rows), 'finding')}", ["data", "check", "finding"], rows, _MOST_FINDINGS
        )
