"""What goes to the bench with a batch: a plate map, a workbook, the reagent totals and a pick list."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from planner.formats.echo import DEAD_NL, Dispensing, Plans, dispensing
from planner.formats.output import replacing
from planner.formats.plate_map import condition_keys, listing_html, plate_grids, plate_map_html
from planner.formats.plate_schedule import AT_ZERO, BEFORE, comes_at_zero, schedule, stop_label
from planner.formats.tables import write_table
from planner.records.batch import Batch
from planner.records.condition import CONTROL, condition_name
from planner.records.panel import Panel
from planner.records.panel_sections import Assay
from planner.records.plate import row_name

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<style>body {{ font: 14px sans-serif; margin: 1.5em; }} @page {{ size: landscape; margin: 1cm; }}</style>
<h1>{title}</h1>
<div class="plate-map">{steps}</div>
{plates}
<div class="plate-map">{totals}</div>
{notes}
</html>
"""


def write_batch_files(batch: Batch, panel: Panel, folder: Path, earlier: Plans = ()) -> list[Path]:
    """Write plate-map.html, batch.xlsx, reagents.csv, any schedule.csv and, given volumes, pick lists."""
    liquids = dispensing(batch, panel, earlier)
    totals = reagent_totals(batch, panel, liquids, [own for own, _ in earlier])
    steps = {"schedule": schedule(batch, panel)} if batch.is_time_course else {}
    tables = steps | {"reagents": totals} | liquids.pick_lists()
    documents = {
        "plate-map.html": _page(batch, panel, tables, liquids.notes).encode(),
        "batch.xlsx": _workbook(batch, panel, tables),
    }
    for name, content in documents.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
    return [folder / name for name in (*documents, *(f"{name}.csv" for name in tables))]


def reagent_totals(batch: Batch, panel: Panel, liquids: Dispensing, earlier: Sequence[Batch]) -> pd.DataFrame:
    """Wells and cost for each substance, then for the whole batch; with volumes, what to load and where."""
    wells = Counter(name for well in batch.wells for name in sorted(well.condition))
    stimulated = sum(well.time > 0 for well in batch.wells)
    rows = {
        name: {"wells": wells[name], "cost": wells[name] * panel.reagents[name].cost}
        for name in sorted(wells)
    } | {name: {"wells": stimulated} for name in (panel.assay or Assay()).stimulus}
    drawn: dict[str, dict[str, float]] = {}
    reached: dict[str, set[str]] = {}
    for transfer in liquids.transfers:
        sources, source = (
            drawn.setdefault(transfer.substance, {}),
            f"{transfer.source_plate} {transfer.source_well}",
        )
        sources[source] = sources.get(source, 0) + transfer.nanolitres
        reached.setdefault(transfer.substance, set()).add(transfer.well.sample)
    lines: dict[str, dict[str, Any]] = dict(rows)
    # The doses of a compound may share a well, which must hold enough for them all.
    load = {
        source: DEAD_NL + sum(o.get(source, 0) for o in drawn.values())
        for own in drawn.values()
        for source in own
    }
    for name, sources in drawn.items():
        lines[name] = lines.get(name, {}) | {
            "wells": len(reached[name]),
            "microlitres": sum(sources.values()) / 1000,
            "load": "; ".join(f"{load[source] / 1000:g} µL in {source}" for source in sources),
        }
    for name in rows if batch.is_time_course else ():
        lines[name] = {"added": AT_ZERO if comes_at_zero(name, panel) else BEFORE} | lines[name]
    summary = [{"substance": name} | line for name, line in lines.items()]
    if base_cost := panel.cost(CONTROL):
        summary.append(
            {"substance": "(cells and assay)", "wells": len(batch), "cost": base_cost * len(batch)}
        )
    prices = panel.prices(wells, batch.owned_before(earlier))
    summary += [{"substance": f"(buy {compound})", "cost": price} for compound, price in prices.items()]
    cost = batch.outlay(panel, earlier)
    return pd.DataFrame([*summary, {"substance": "(whole batch)", "wells": len(batch), "cost": cost}]).round(
        6
    )


def _page(batch: Batch, panel: Panel, tables: dict[str, pd.DataFrame], notes: Sequence[str]) -> str:
    def listed(caption: str, name: str) -> str:
        return listing_html(caption, tables[name].columns, _cells(tables[name])) if name in tables else ""

    return _PAGE.format(
        title=f"Batch {batch.number}",
        plates=plate_map_html(batch, panel),
        steps=listed("Schedule", "schedule"),
        totals=listed("Totals", "reagents"),
        notes="".join(f"<p>{escape(note)}</p>" for note in (*notes, *batch.notes)),
    )


def _cells(table: pd.DataFrame) -> list[list[Any]]:
    return list(table.astype(object).where(table.notna(), "").to_numpy().tolist())


def _workbook(batch: Batch, panel: Panel, tables: dict[str, pd.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    template = batch.to_frame().drop(columns="purpose")
    template = template.reindex(columns=[*template.columns, *panel.variables])
    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        # Text cells keep a name from becoming a date when it is retyped.
        heading, text = (
            book.add_format({"bold": True, "num_format": "@"}),
            book.add_format({"num_format": "@"}),
        )
        for name, table in ({"results": template} | tables).items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate([list(table.columns), *_cells(table)]):
                for column, cell in enumerate(cells):
                    if not isinstance(cell, str):
                        sheet.write_number(row, column, cell)
                    elif cell:
                        sheet.write_string(row, column, cell, text if row else heading)
            sheet.freeze_panes(1, 1)
            sheet.autofit()
        _add_map(book, batch, panel, heading)
    return content.getvalue()


def _add_map(book: Any, batch: Batch, panel: Panel, heading: Any) -> None:
    sheet = book.add_worksheet("map")
    box = {"border": 1, "text_wrap": True, "align": "center", "valign": "vcenter", "font_size": 9}
    fills = {
        held: book.add_format(box | {"bg_color": key.colour}) for held, key in condition_keys(batch).items()
    }
    empty, top, page_ends = book.add_format(box), 0, []
    for plate, grid in plate_grids(batch, panel).items():
        sheet.write_row(top, 0, [plate, *range(1, len(grid[0]) + 1)], heading)
        sheet.set_column(1, len(grid[0]), 16)
        for row, wells in enumerate(grid):
            sheet.write_string(top + 1 + row, 0, row_name(row), heading)
            sheet.set_row(top + 1 + row, 54)
            for column, well in enumerate(wells, start=1):
                lines = (
                    (well.sample, condition_name(well.condition), well.block, stop_label(well))
                    if well
                    else ()
                )
                style = fills[well.condition] if well else empty
                sheet.write_string(top + 1 + row, column, "\n".join(filter(None, lines)), style)
        top += len(grid) + 2
        page_ends.append(top)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.set_h_pagebreaks(page_ends[:-1])
