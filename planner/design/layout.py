"""From a proposal to plates: which well holds what.

Plates, donors and positions all leave their mark on readings. Each condition's wells are therefore dealt
evenly over plates and blocks, controls first, and placed at random with replicates in different rows and
columns, so that none of these can pass for the effect of a reagent (Fisher, The Design of Experiments, 1935).
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, cycle
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from planner.records.batch import Batch, PlannedWell, Request
from planner.records.condition import CONTROL, Condition
from planner.records.panel_sections import Assay
from planner.records.plate import SHAPES, position_at

if TYPE_CHECKING:
    from planner.design.strategy import Proposal, Situation

# Keeps the layout's draws apart from those that chose the batch.
_LAYOUT_STREAM = 96


class _Dealt(NamedTuple):
    request: Request
    block: str


def usable_wells(assay: Assay) -> int:
    """How many wells of one plate may be filled."""
    rows, columns = _usable(assay)
    return len(rows) * len(columns)


def lay_out(proposal: Proposal, situation: Situation, taken: Iterable[str] = ()) -> Batch:
    """Exactly the wells of `proposal`, on as few plates as hold them, numbered down the columns.

    No well or plate gets a name that is `taken`, or that a measured well has.
    """
    assay, number = situation.panel.assay or Assay(), len(situation.batches) + 1
    rng = np.random.default_rng([situation.seed, number, _LAYOUT_STREAM])
    shuffled = [proposal.requests[k] for k in rng.permutation(len(proposal.requests))]
    requests = sorted(shuffled, key=lambda request: request.condition != CONTROL)
    used = {name.casefold() for name in (*taken, *(well.sample for well in situation.measurements.wells))}
    samples, plates = _free_names(f"b{number}_", 3, used), _free_names(f"b{number}_p", 1, used)
    wells = []
    for plate, contents in zip(plates, _deal(requests, assay, situation), strict=False):
        rows, columns = _usable(assay)
        places = [(row, column) for column in columns for row in rows]
        if assay.layout == "by_hand":
            placed = dict(zip(places, _in_runs(contents, assay), strict=False))
        else:
            whole_columns = -(-len(contents) // len(rows)) * len(rows)
            placed = _scattered(contents, places[:whole_columns], rng)
        for place in filter(placed.__contains__, places):
            request, block = placed[place]
            where = plate, position_at(*place)
            wells.append(PlannedWell(next(samples), *where, request.condition, request.purpose, block))
    return Batch(number, tuple(wells), proposal.notes)


def _usable(assay: Assay) -> tuple[range, range]:
    rows, columns = SHAPES[assay.plate]
    rim = 0 if assay.edge_wells else 1
    return range(rim, rows - rim), range(rim, columns - rim)


def _free_names(prefix: str, digits: int, used: set[str]) -> Iterator[str]:
    """Names that no spreadsheet takes for a number or a date."""
    return (name for k in count(1) if (name := f"{prefix}{k:0{digits}}") not in used)


def _deal(requests: list[Request], assay: Assay, situation: Situation) -> list[list[_Dealt]]:
    """Plates take turns. A well goes to the block where its condition is rarest: now, then so far."""
    wells = [request for request in requests for _ in range(request.wells)]
    plates: list[list[_Dealt]] = [[] for _ in range(-(-len(wells) // usable_wells(assay)))]
    earlier = Counter((well.condition, well.block) for well in situation.measurements.wells)
    in_batch: Counter[tuple[Condition, str]] = Counter()
    on_plate: Counter[tuple[Condition, str, int]] = Counter()
    in_block: Counter[str] = Counter()
    for request, plate in zip(wells, cycle(range(len(plates)))):
        held = request.condition
        *_, block = min(
            (in_batch[held, name], on_plate[held, name, plate], earlier[held, name], in_block[name], name)
            for name in assay.blocks or ("",)
        )
        in_batch[held, block] += 1
        on_plate[held, block, plate] += 1
        in_block[block] += 1
        plates[plate].append(_Dealt(request, block))
    return plates


def _scattered(
    contents: list[_Dealt], places: list[tuple[int, int]], rng: np.random.Generator
) -> dict[tuple[int, int], _Dealt]:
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


def _in_runs(contents: list[_Dealt], assay: Assay) -> Iterator[_Dealt]:
    """Block by block, replicates next to each other, with the controls spaced between the conditions."""
    for block in assay.blocks or ("",):
        runs: dict[Condition, list[_Dealt]] = {}
        for well in contents:
            if well.block == block:
                runs.setdefault(well.request.condition, []).append(well)
        controls = runs.pop(CONTROL, [])
        ordered = [((k + 0.5) / len(runs), run) for k, run in enumerate(runs.values())]
        ordered += [(k / max(len(controls) - 1, 1), [well]) for k, well in enumerate(controls)]
        for _, run in sorted(ordered, key=lambda item: item[0]):
            yield from run
