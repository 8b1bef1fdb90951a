"""A model's predictions held against wells."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from planner.arrays import Floats
from planner.prediction.adding_up import added_up
from planner.prediction.drawing import Setting, drawn_intervals
from planner.prediction.seen import Seen, cell_counts
from planner.progress import track
from planner.records.asked_times import answers_for
from planner.records.condition import Condition, condition_name
from planner.records.measurements import Measurements, Well
from planner.records.network import Model
from planner.records.self_check import Accuracy, Unexplained
from planner.records.times import is_time_course, stated_time

_HELD_OUT_SHARE = 0.25
_MOST_POINTS = 200
_FALSE_ALARMS = 0.05
_HALF_INTERVAL = float(ndtri(0.95))


def accuracy(model: Model, unseen: Sequence[Well], seen: Seen) -> Accuracy | None:
    """On those `unseen` wells whose block, reagents and time the model knows of; None if there are none."""
    known = seen.rows(model.measurements.wells)
    blocks, shelf = {well.block for well in model.measurements.wells}, model.panel.reagents.keys()
    read = model.measurements.times
    unseen = [well for well in unseen if answers_for(well.time, read)]
    rows = seen.rows([well for well in unseen if well.block in blocks and well.condition <= shelf])
    if not rows or not known:
        return None
    wells, readings = [seen.wells[row] for row in rows], seen.readings[rows]
    expected, low, high = _predictions(model, wells, seen)
    additive = added_up([seen.wells[row] for row in known], seen.levels[known], wells)
    errors = np.array([seen.scaled(expected), additive]) - seen.levels[rows]
    if not (scored := np.isfinite(errors).all(axis=0)).any():
        return None
    error, additive_error = np.sqrt(np.mean(errors[:, scored] ** 2, axis=1)) / seen.spread
    levels = (seen.levels[rows] - np.nanmean(seen.levels, axis=0))[scored]
    points = np.column_stack([levels + errors[0, scored], levels]) / seen.spread
    some = np.random.default_rng(0).permutation(points)[:_MOST_POINTS].round(2)
    return Accuracy(
        int(np.any(scored, axis=1).sum()),
        len({well.condition for well in wells}),
        int(scored.sum()),
        float(error),
        float(additive_error),
        float(((low <= readings) & (readings <= high))[scored].mean()),
        points=tuple(map(tuple, some.tolist())),
    )


def held_out_conditions(measurements: Measurements) -> set[Condition]:
    """Up to a quarter of the conditions, combinations first, such that adding up can still predict each."""
    conditions = measurements.conditions
    names = sorted(frozenset().union(*conditions))
    design = np.array([[True, *(name in own for name in names)] for own in conditions], dtype=float)
    kept, whole = np.ones(len(conditions), dtype=bool), np.linalg.matrix_rank(design)
    shuffled = np.random.default_rng(0).permutation(len(conditions))
    for row in sorted((row for row in shuffled if conditions[row]), key=lambda row: len(conditions[row]) < 2):
        if np.sum(~kept) < max(1, int(_HELD_OUT_SHARE * len(conditions))):
            kept[row] = False
            kept[row] = np.linalg.matrix_rank(design[kept]) < whole
    return {own for own, stays in zip(conditions, kept, strict=True) if not stays}


def unexplained_readings(model: Model, seen: Seen) -> tuple[Unexplained, ...]:
    """Those so far out that chance would give one in a twentieth of campaigns, the worst first."""
    predicted = _predictions(model, seen.wells, seen)
    distances = _distances(predicted, seen)
    far = np.abs(distances) > -ndtri(_FALSE_ALARMS / 2 / max(1, np.isfinite(distances).sum()))
    alike: dict[tuple[Setting, int, bool], list[int]] = {}
    for row, column in sorted(np.argwhere(far).tolist(), key=lambda place: -abs(distances[tuple(place)])):
        alike.setdefault((_setting(seen.wells[row]), column, distances[row, column] > 0), []).append(row)
    found = []
    for ((block, condition, time), column, _), rows in alike.items():
        samples = tuple(sorted(seen.wells[row].sample for row in rows))
        expected, low, high = predicted[:, rows[0], column].tolist()
        reading, (variable, state) = float(np.median(seen.readings[rows, column])), seen.labels[column]
        name, when = condition_name(condition), stated_time(time)
        found.append(Unexplained(samples, name, block, variable, state, expected, low, high, reading, when))
    return tuple(found)


def _setting(well: Well) -> Setting:
    return Setting(well.block, well.condition, well.time)


def _distances(predicted: Floats, seen: Seen) -> Floats:
    """[well, label], in standard deviations of the prediction."""
    least: Floats | float = 1e-9
    if seen.labels[0][1] is None:
        expected, low, high, levels = map(seen.scaled, (*predicted, seen.readings))
    else:
        # On this scale a share of n cells varies by 1 / sqrt(n), however rare the state.
        expected, low, high, levels = 2 * np.arcsin(np.sqrt(np.clip([*predicted, seen.readings], 0, 1)))
        least = np.array([[cell_counts(well).sum() ** -0.5] for well in seen.wells])
    reach = np.maximum((high - low) / 2, np.where(levels > expected, high - expected, expected - low))
    return np.asarray((levels - expected) / np.maximum(reach / _HALF_INTERVAL, least))


def _predictions(model: Model, wells: Sequence[Well], seen: Seen) -> Floats:
    """[expected or low or high, well, label]; NaN for what the model leaves out."""
    if is_time_course(model.measurements.times):
        variables, intervals = drawn_intervals(model, [*map(_setting, wells)], "readings")
        columns = dict(zip(variables, intervals.T, strict=True))
        lacking = np.full((len(wells), 3), np.nan)
        return np.array([columns.get(variable, lacking) for variable, _ in seen.labels]).T
    tables = {}
    settings = list(dict.fromkeys((well.condition, well.block) for well in wells))
    for condition, block in track(settings, "Checking predictions"):
        table = model.predict(condition, block or None)
        labels = zip(table["variable"], table.get("state", [None] * len(table)), strict=True)
        numbers = dict(zip(labels, table[["expected", "low", "high"]].to_numpy(), strict=True))
        tables[condition, block] = [numbers.get(label, np.full(3, np.nan)) for label in seen.labels]
    return np.array([tables[well.condition, well.block] for well in wells]).transpose(2, 0, 1)
