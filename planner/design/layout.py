"""From a proposal to plates: which well holds what.

Plates, donors and positions all leave their mark on readings. Each condition's wells are therefore dealt
evenly over plates and blocks, controls first, and placed at random with replicates in different rows and
columns, so that none of these can pass for the effect of a reagent (Fisher, The Design of Experiments, 1935).
Wells that are stopped at the same time lie together, and are placed at random among themselves.
"""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from planner.design.dealing import Dealt, deal
from planner.records.batch import Batch, PlannedWell
from planner.records.condition import CONTROL, Condition
from planner.records.panel_sections import Assay
from planner.records.plate import SHAPES, position_at

if TYPE_CHECKING:
    from planner.design.strategy import Proposal, Situation

# Keeps the layout's draws apart from those that chose the batch.
_LAYOUT_STREAM = 96
_Place = tuple[int, int]


def usable_wells(assay: Assay) -> int:
    """How many wells of one plate may be filled."""
    rows, columns = _usable(assay)
    return len(rows) * len(columns)


def lay_out(proposal: Proposal, situation: Situation, taken: Iterable[str] = ()) -> Batch:
    """Exactly the wells of `proposal`, on as few plates as hold them, numbered down the columns.

    No well or plate gets a name that is `taken`, or that a measured well has. A screen's wells are all in one
    pool, which stands for the plate, and have no position.
    """
    assay, number = situation.panel.assay or Assay(), len(situation.batches) + 1
    rng = np.random.default_rng([situation.seed, number, _LAYOUT_STREAM])
    shuffled = [proposal.requests[k] for k in rng.permutation(len(proposal.requests))]
    requests = sorted(shuffled, key=lambda request: request.condition != CONTROL)
    used = {name.casefold() for name in (*taken, *(well.sample for well in situation.measurements.wells))}
    if situation.panel.is_screen:
        return Batch(number, _pooled(proposal, situation, f"b{number}_", used), proposal.notes)
    samples, plates = _free_names(f"b{number}_", 3, used), _free_names(f"b{number}_p", 1, used)
    wells = []
    needed = -(-sum(request.wells for request in requests) // usable_wells(assay))
    dealt = deal(requests, needed, situation.panel, situation.measurements.wells)
    for plate, contents in zip(plates, dealt, strict=False):
        for place, (request, block, time) in _placed(contents, assay, rng).items():
            where = plate, position_at(*place)
            wells.append(PlannedWell(next(samples), *where, request.condition, request.purpose, block, time))
    return Batch(number, tuple(wells), proposal.notes)


def _pooled(proposal: Proposal, situation: Situation, prefix: str, used: set[str]) -> tuple[PlannedWell, ...]:
    (dealt,) = deal(proposal.requests, 1, situation.panel, situation.measurements.wells)
    samples = _free_names(prefix, max(3, len(str(len(dealt)))), used)
    pool = next(_free_names(f"{prefix}pool", 1, used))
    return tuple(
        PlannedWell(next(samples), pool, "", request.condition, request.purpose, block)
        for request, block, _ in dealt
    )


def _usable(assay: Assay) -> tuple[range, range]:
    rows, columns = SHAPES[assay.plate]
    rim = 0 if assay.edge_wells else 1
    return range(rim, rows - rim), range(rim, columns - rim)


def _free_names(prefix: str, digits: int, used: set[str]) -> Iterator[str]:
    """Names that no spreadsheet takes for a number or a date."""
    return (name for k in count(1) if (name := f"{prefix}{k:0{digits}}") not in used)


def _placed(contents: list[Dealt], assay: Assay, rng: np.random.Generator) -> dict[_Place, Dealt]:
    """Time after time down the columns. Each time starts a new column while the plate has room for that."""
    rows, columns = _usable(assay)
    places = [(row, column) for column in columns for row in rows]
    placed: dict[_Place, Dealt] = {}
    start, spare = 0, len(places) - len(contents)
    for time in sorted({well.time for well in contents}):
        together = [well for well in contents if well.time == time]
        end = start + len(together)
        if (rest_of_column := -end % len(rows)) <= spare:
            end, spare = end + rest_of_column, spare - rest_of_column
        if assay.layout == "by_hand":
            placed.update(zip(places[start:end], _in_runs(together, assay), strict=False))
        else:
            placed |= _scattered(together, places[start:end], rng)
        start = end
    return {place: placed[place] for place in places if place in placed}


def _scattered(contents: list[Dealt], places: list[_Place], rng: np.random.Generator) -> dict[_Place, Dealt]:
    rows, columns = np.array(places).T
    crowding: dict[Condition, np.ndarray] = {}
    chance = rng.random(len(places))
    placed = {}
    for well in contents:
        near = crowding.setdefault(well.request.condition, np.zeros(len(places)))
        pick = int(np.argmin(near + chance))
        chance[pick] = np.inf
        near += (rows == rows[pick]) | (columns == columns[pick])
        placed[places[pick]] = well
    return placed


def _in_runs(contents: list[Dealt], assay: Assay) -> Iterator[Dealt]:
    """Block by block, replicates next to each other, with the controls spaced between the conditions."""
    for block in assay.blocks or ("",):
        runs: dict[Condition, list[Dealt]] = {}
        for well in contents:
            if well.block == block:
                runs.setdefault(well.request.condition, []).append(well)
        controls = runs.pop(CONTROL, [])
        ordered = [((k + 0.5) / len(runs), run) for k, run in enumerate(runs.values())]
        ordered += [(k / max(len(controls) - 1, 1), [well]) for k, well in enumerate(controls)]
        for _, run in sorted(ordered, key=lambda item: item[0]):
            yield from run
