"""The scale on which each channel's readings enter the model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from planner.arrays import Floats, Ints
from planner.models.continuous.censoring import ABOVE, BELOW, RANDOM, gap_fit
from planner.stats.transform import Scale

_MOST_ROWS = 12_000
_CLEAR_GAIN = 10.0
_STRAY_SHARE = 0.005
_MOST_DEBRIS = 0.1
_COUNT_COFACTOR = 2.0
"""asinh(count / 2) is the logarithm for large counts, and stays finite at zero."""


def are_counts(readings: Floats) -> bool:
    seen = readings[np.isfinite(readings)]
    return bool(seen.min() >= 0 and (seen == seen.round()).all())


def channel_scales(replicates: Sequence[Floats], setting: str) -> list[Scale]:
    """A scale for each column, from tables whose rows differ only by chance."""
    rows = np.concatenate(replicates)
    labels = np.repeat(np.arange(len(replicates)), [len(table) for table in replicates])
    if setting == "none":
        return [Scale()] * rows.shape[1]
    offers = [_best_logarithm(column, labels, setting) for column in rows.T]
    if setting != "auto":
        return [scale for scale, _ in offers]
    # Channels share an instrument, so each follows the others unless its own readings clearly differ.
    total = sum(gain for _, gain in offers if np.isfinite(gain))
    like_intensities = np.nanmin(rows) > 0 or np.median([_skewness(column) for column in rows.T]) > 0
    usual = total > 0 if abs(total) > _CLEAR_GAIN else like_intensities
    return [
        scale if gain > (-3 * _CLEAR_GAIN if usual else _CLEAR_GAIN) else Scale() for scale, gain in offers
    ]


def scales_despite_debris(replicates: Sequence[Floats], setting: str) -> list[Scale]:
    """From all but the dimmest cells, which would choose a scale that hides them. Each takes any reading."""
    rows, bright = np.concatenate(replicates), []
    for table in replicates:
        ranks = pd.DataFrame(own := table[:: 1 + len(rows) // _MOST_ROWS]).rank().to_numpy()
        bright.append(own[np.sort(np.argsort(np.nansum(ranks, axis=1))[int(_MOST_DEBRIS * len(own)) :])])
    usable = np.isfinite(np.concatenate(bright)).any(axis=0).all()
    return [
        Scale("asinh", 1e-6 * float(np.nanmax(column))) if scale.name == "log" else scale
        for scale, column in zip(
            channel_scales(bright if usable else replicates, setting), rows.T, strict=True
        )
    ]


def nearly_log(scale: Scale) -> Scale:
    """The scale of `uncompressed` readings."""
    return Scale("asinh", scale.cofactor / 20)


def uncompressed(readings: Floats, scale: Scale, counts: bool) -> Floats:
    """Like cells on the scale of their log level, about the logarithm of their mean.

    Near a floor, asinh flattens every covariance by the mean slope of the scale against the log level. For
    counts that mean is given by the identity of Stein and Chen.
    """
    seen = readings[np.isfinite(readings)]
    if not len(seen):
        return readings
    slopes = scale.apply(seen) - scale.apply(seen - 1) if counts else np.exp(scale.log_slope(seen))
    spread = (scale.apply(readings) - scale.apply(seen).mean()) / max(float(np.mean(seen * slopes)), 0.05)
    return np.asarray(spread + nearly_log(scale).apply(np.array(max(seen.mean(), 0.0))))


def _best_logarithm(column: Floats, labels: Ints, setting: str) -> tuple[Scale, float]:
    """The best of log and asinh, and its log-likelihood over that of the readings as they are."""
    seen = np.flatnonzero(np.isfinite(column))
    rich = (np.bincount(labels, np.isfinite(column)) >= 10)[labels]
    partly = np.flatnonzero(rich & (np.isnan(column[rich]).sum() > 0.02 * len(column)))
    partly = partly[:: 1 + 4 * len(partly) // _MOST_ROWS]
    gappy = column[partly], labels[partly]
    counts, positive = are_counts(column), bool(column[seen].min() > 0)
    seen = seen[:: 1 + len(seen) // _MOST_ROWS]
    low, high = np.quantile(column[seen], [_STRAY_SHARE, 1 - _STRAY_SHARE], method="nearest")
    seen = seen[(column[seen] >= low) & (column[seen] <= high)]
    readings, labels = column[seen], labels[seen]
    if low == high:
        return Scale(), -np.inf
    many = len(readings) > 1000
    if counts and not (positive and not many):
        options = [Scale("asinh", _COUNT_COFACTOR)]
    elif positive and setting != "asinh" and not (many and setting == "auto"):
        options = [Scale("log")]
    else:
        cofactors = np.quantile(np.abs(readings[readings != 0]), [0.002, 0.02, 0.1, 0.3, 0.5])
        options = [Scale("asinh", float(cofactor)) for cofactor in cofactors]
        options += [Scale("log")] * (positive and setting == "auto")
    # A pile at the lowest value is a floor, which would make any scale that stretches it look good.
    above = readings > low
    fits = [_box_cox(scale, readings[above], labels[above]) for scale in (*options, Scale())]
    if np.isnan(gappy[0]).any():
        fits = [_censored_box_cox(scale, *gappy) for scale in (*options, Scale())]
    fits[-2] += _CLEAR_GAIN * (options[-1].name == "log" and len(options) > 1)
    best, gain = options[int(np.argmax(fits[:-1]))], max(fits[:-1]) - fits[-1]
    return best, gain if np.mean(readings > 0) > 0.95 or counts or _skewness(readings) > 1 else -np.inf


def _skewness(readings: Floats) -> float:
    centred = readings[np.isfinite(readings)] - np.nanmean(readings)
    return float(np.mean(centred**3) / (centred.std() ** 3 or 1.0))


def _box_cox(scale: Scale, readings: Floats, labels: Ints) -> float:
    """The log-likelihood of the scatter within tables, if it is Gaussian on `scale`."""
    values, counts = scale.apply(readings), np.bincount(labels)
    freedom = 1 - 1 / counts[labels]
    squares = np.sum((values - np.bincount(labels, values)[labels] / counts[labels]) ** 2)
    if squares <= 0:
        return 0.0
    return float(freedom @ scale.log_slope(readings) - 0.5 * freedom.sum() * np.log(squares))


def _censored_box_cox(scale: Scale, readings: Floats, labels: Ints) -> float:
    """The same with gaps, which may be a lost tail: that would look like skew."""
    values, gaps = scale.apply(readings), np.isnan(readings)
    spread = np.nanstd(values) + 1e-300
    values = np.nan_to_num((values - np.nanmean(values)) / spread)
    means = np.bincount(labels, values) / np.maximum(np.bincount(labels, ~gaps), 1)
    shares = np.bincount(labels, gaps)[labels] / np.bincount(labels)[labels]
    inputs = np.column_stack([np.ones(len(gaps)), means[labels], shares, shares**2])
    fit = max(gap_fit(inputs, values, gaps, cause) for cause in (RANDOM, BELOW, ABOVE))
    return fit + float(np.sum(scale.log_slope(readings[~gaps]) - np.log(spread)))
