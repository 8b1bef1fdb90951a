"""What each reagent did: the heat map, each cell's number, and a list where the map is large."""

from functools import partial
from typing import Any

import numpy as np

from planner.quality.responses import Responses
from planner.records.panel import Panel
from planner.records.wording import count, listing
from planner.report.export import inline_svg
from planner.report.heatmap import cell_verdicts, column_bands, draw_responses
from planner.report.wording import number_text

_MOST_ROWS_ON_A_PAGE = 45
_MOST_NAMES = 12


def responses_section(responses: Responses, panel: Panel) -> dict[str, Any]:
    verdicts, bands = cell_verdicts(responses, panel), column_bands(responses)
    heat_map = partial(draw_responses, responses=responses, panel=panel)
    texts: dict[str, int] = {}
    cells = [
        [texts.setdefault(_cell_text(*cell, panel), len(texts)) for cell in zip(*row, strict=True)]
        for row in zip(verdicts.tolist(), responses.size.tolist(), strict=True)
    ]
    kinds, numbers = np.unique(verdicts, return_counts=True)
    return {
        "bands": [(int(band[0]), len(band), inline_svg(partial(heat_map, only=band))) for band in bands],
        "is_large": len(bands) * len(responses.reagents) > _MOST_ROWS_ON_A_PAGE,
        "tally": f"Of {count(verdicts.size, 'pair')} of a reagent and a variable: "
        + listing([f"{number:,} {kind}" for kind, number in zip(kinds, numbers, strict=True)]),
        "changes": {
            name: changes
            for name, row in zip(responses.reagents, verdicts.tolist(), strict=True)
            if (changes := _changes(row, responses.variables))
        },
        "data": {"cells": cells, "texts": list(texts)},
    }


def _cell_text(verdict: str, size: float, panel: Panel) -> str:
    if not np.isfinite(size):
        return f"{verdict}; no comparison gives a size"
    unit = "in a state's share" if panel.readout == "discrete" else "standard deviations"
    return f"{verdict}, {number_text(size)} {unit}"


def _changes(verdicts: list[str], variables: tuple[str, ...]) -> str:
    moved = {
        way: [name for name, verdict in zip(variables, verdicts, strict=True) if verdict == way]
        for way in ("rose", "fell", "changed")
    }
    return "; ".join(f"{listing(names, _MOST_NAMES)} {way}" for way, names in moved.items() if names)
