"""A batch's plates as grids, and as HTML that prints well."""

from collections.abc import Iterable, Iterator
from colorsys import hls_to_rgb
from dataclasses import dataclass
from html import escape

from planner.formats.plate_schedule import stop_label
from planner.records.batch import Batch, PlannedWell
from planner.records.condition import CONTROL, Condition, condition_name, condition_order
from planner.records.panel import Panel
from planner.records.panel_sections import Assay
from planner.records.plate import SHAPES, position_at, row_name

Grid = list[list[PlannedWell | None]]

_GOLDEN_TURN = 0.382
_LONGEST_NAME_IN_A_WELL = 40
_STYLE = """<style>
.plate-map table { border-collapse: collapse; margin: 0 0 1.2em; print-color-adjust: exact;
  -webkit-print-color-adjust: exact; }
.plate-map caption { text-align: left; font-weight: 600; padding: .3em 0; }
.plate-map .plate { table-layout: fixed; width: 100%; break-inside: avoid; }
.plate-map .plate th { font-size: .8em; text-align: center; border: 0; padding: 2px; }
.plate-map .plate th:first-child { width: 1.6em; }
.plate-map .plate td { border: 1px solid #999; text-align: center; height: 2.6em; padding: 1px;
  font-size: .8em; line-height: 1.15; overflow-wrap: anywhere; color: #000; }
.plate-map .plate small { display: block; font-size: .8em; }
.plate-map .listing :is(td, th) { border-bottom: 1px solid #ccc; padding: .2em .6em; text-align: left; }
.plate-map .listing tr { break-inside: avoid; }
.plate-map .listing span { display: inline-block; max-width: 100%; }
.plate-map .key th:nth-child(2) { width: 36%; }
.plate-map .key th:nth-child(4) { width: 20%; }
</style>"""


@dataclass(frozen=True)
class Key:
    """How a map marks a condition. The label is enough where the colour is lost."""

    label: str
    colour: str


def condition_keys(batch: Batch) -> dict[Condition, Key]:
    """A grey `C` for the control, then a number and a pale colour for each other condition."""
    conditions = {well.condition for well in batch.wells}
    keys = {CONTROL: Key("C", "#d9d9d9")} if CONTROL in conditions else {}
    for number, condition in enumerate(sorted(conditions - {CONTROL}, key=condition_order), start=1):
        shades = hls_to_rgb(number * _GOLDEN_TURN % 1, 0.86, 0.7)
        keys[condition] = Key(str(number), "#" + bytes(round(255 * shade) for shade in shades).hex())
    return keys


def plate_grids(batch: Batch, panel: Panel) -> dict[str, Grid]:
    """Each plate's rows of wells, with None where a position is empty."""
    rows, columns = SHAPES[(panel.assay or Assay()).plate]
    at = {(well.plate, well.position): well for well in batch.wells}
    return {
        plate: [[at.get((plate, position_at(r, c))) for c in range(columns)] for r in range(rows)]
        for plate in dict.fromkeys(well.plate for well in batch.wells)
    }


def plate_map_html(batch: Batch, panel: Panel) -> str:
    """A fragment with its own style: each plate, then the key to the conditions."""
    keys = condition_keys(batch)
    held: dict[Condition, list[PlannedWell]] = {condition: [] for condition in keys}
    for well in batch.wells:
        held[well.condition].append(well)
    several = len({well.plate for well in batch.wells}) > 1
    rows = (
        [keys[own].label, _reagents(own), len(wells), _positions(wells, several), wells[-1].purpose]
        for own, wells in held.items()
    )
    legend = listing_html("Conditions", ["key", "reagents", "wells", "positions", "purpose"], rows, "key")
    plates = ("".join(_plate_html(name, grid, keys)) for name, grid in plate_grids(batch, panel).items())
    return f'<div class="plate-map">{_STYLE}{"".join(plates)}{legend}</div>'


def listing_html(
    caption: str, headings: Iterable[str], rows: Iterable[Iterable[object]], kind: str = ""
) -> str:
    """A cell that is a list breaks between its items rather than inside one."""

    def content(cell: object) -> str:
        if isinstance(cell, list):
            return " ".join(f"<span>{escape(item)}</span>" for item in cell)
        return escape(str(cell))

    def line(tag: str, cells: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{content(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    head = f"<caption>{escape(caption)}</caption><thead>{line('th', headings)}</thead>"
    return f'<table class="listing {kind}">{head}{"".join(line("td", row) for row in rows)}</table>'


def _reagents(condition: Condition) -> list[str]:
    first, *others = condition_name(condition).split("+")
    return [first, *(f"+ {name}" for name in others)]


def _positions(wells: Iterable[PlannedWell], with_plate: bool) -> list[str]:
    """Such as `A01 (b2_007, WT)`."""
    return [
        f"{well.plate} " * with_plate
        + f"{well.position} ({', '.join(filter(None, [well.sample, well.block, stop_label(well)]))})"
        for well in wells
    ]


def _plate_html(name: str, grid: Grid, keys: dict[Condition, Key]) -> Iterator[str]:
    roomy = len(grid[0]) <= SHAPES[96][1]
    yield f'<table class="plate"><caption>Plate {escape(name)}</caption><tr><th></th>'
    yield from (f"<th>{column + 1}</th>" for column in range(len(grid[0])))
    for row, wells in enumerate(grid):
        yield f"</tr>\n<tr><th>{row_name(row)}</th>"
        for well in wells:
            if well is None:
                yield "<td></td>"
                continue
            key, held = keys[well.condition], condition_name(well.condition)
            details = [
                held * (roomy and len(held) <= _LONGEST_NAME_IN_A_WELL),
                well.block,
                stop_label(well),
                well.sample * roomy,
            ]
            yield f'<td style="background:{key.colour}" title="{escape(well.sample)}: {escape(held)}">'
            yield f"<b>{key.label}</b>"
            yield from (f"<small>{escape(text).replace('+', '<wbr>+')}</small>" for text in details if text)
            yield "</td>"
    yield "</tr></table>\n"
