"""What a search learned besides the structure, as plain data: the nuisances and the completed cells."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from planner.models.discrete.cells import Cells, Regime
from planner.models.discrete.model import Model
from planner.models.discrete.nuisances import Nuisances
from planner.models.discrete.readings import Readings
from planner.records.packing import packed, unpacked


@dataclass(frozen=True)
class _StoredModel:
    nuisances: Nuisances
    regimes: tuple[Regime, ...]
    arrays: tuple[str, str, str]


def stored_model(model: Model) -> Any:
    cells = model.cells
    arrays = packed(cells.values), packed(cells.weights), packed(cells.starts)
    stored = _StoredModel(model.nuisances, cells.regimes, arrays)
    return TypeAdapter(_StoredModel).dump_python(stored, mode="json")


def restored_model(readings: Readings, plain: Any) -> Model:
    stored = TypeAdapter(_StoredModel).validate_python(plain)
    values, weights, starts = map(unpacked, stored.arrays)
    return Model(readings, Cells(values, weights, stored.regimes, starts), stored.nuisances)
