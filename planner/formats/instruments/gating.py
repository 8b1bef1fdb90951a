"""Which of a cytometer's events are single cells.

Debris is dim in every channel and a doublet is bright in every one, so either makes all variables seem
linked. Events are left out only where there are enough of them to matter and their readings differ from the
cells', so a file that was gated already stays whole.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from planner.arrays import Bools, Floats
from planner.formats.instruments.fcs_channels import Channel
from planner.stats.debris import FEWEST_EVENTS, LEAST_SHARE, dark_events

_FORWARD = re.compile(r"(fsc?|forward scatter)(?![a-z]).*")
_SIDE = re.compile(r"(ssc?|side scatter)(?![a-z]).*")
_DNA = re.compile(r".*(ir\W?19[13]|19[13]\W?ir).*")
_NO_DYE = re.compile(r"([fs]sc?|(forward|side) scatter|time|width|event.*)(?![a-z]).*")
_SPREADS = 3.0
_CLEAR_SCORE = 3.0
_DEBRIS_BELOW = np.log(1.6)
_DEBRIS_SURELY_BELOW = np.log(3.0)
_DOUBLET_ABOVE = np.log(1.2)
_CLEARLY = 2.0
_QUANTILES = 2000


class Gate(NamedTuple):
    debris: Bools
    doublets: Bools
    two_types: bool = False
    """Whether the cells that remain are of two sizes."""


def gate(events: Floats, channels: Sequence[Channel], variables: Collection[int]) -> Gate:
    """Size is read from forward scatter or, in mass cytometry, from the DNA stain."""
    none, readings = np.zeros(len(events), dtype=bool), events[:, list(variables)]
    sizing = [at for at, c in enumerate(channels) if _FORWARD.fullmatch(c.detector)]
    sizing = sizing or [at for at, c in enumerate(channels) if _DNA.fullmatch(c.detector)]
    # A gate on a variable would select cells by their response.
    if len(events) < FEWEST_EVENTS or not set(sizing).isdisjoint(variables):
        return Gate(none, none)
    pulses = {
        channels[at].pulse: at for at in sizing if channels[at].detector == channels[sizing[0]].detector
    }
    size = next((pulses[pulse] for pulse in ("a", "", "h") if pulse in pulses), None)
    if size is None:
        dyes = [at for at, c in enumerate(channels) if c.pulse != "w" and not _NO_DYE.fullmatch(c.detector)]
        return Gate(dark_events(events[:, dyes]), none)
    sizes = _logarithm(events[:, size])
    side = [at for at, c in enumerate(channels) if _SIDE.fullmatch(c.detector) and c.pulse != "w"]
    granularity = _logarithm(events[:, side[0]]) - sizes if side else None
    small = _if_unlike(_small(sizes), ~none, readings)
    smaller_cells = _smaller_type(sizes, small, granularity, readings)
    debris, two_types = small & ~smaller_cells, bool(smaller_cells.any())
    if "w" in pulses and "h" not in pulses:
        length = _logarithm(events[:, pulses["w"]])
    elif {"a", "h"} <= pulses.keys():
        length = _logarithm(events[:, pulses["a"]]) - _logarithm(events[:, pulses["h"]])
    else:
        return Gate(debris, none, two_types)
    return Gate(debris, _if_unlike(_long(length, ~debris), ~debris, readings), two_types)


def _logarithm(values: Floats) -> Floats:
    """Readings at or below zero, and lost ones, lie far below the usual positive one."""
    positive = values[np.isfinite(values) & (values > 0)]
    floor = np.median(positive[:: 1 + len(positive) // _QUANTILES]) / 1000 if len(positive) else 1.0
    return np.asarray(np.log(np.where(np.isfinite(values), values, 0).clip(floor)))


def _small(sizes: Floats) -> Bools:
    """Those far below the cells. Debris may outnumber the cells, but holds little of the total size."""
    weights = np.exp(np.minimum(sizes, np.quantile(sizes, 0.99)))
    half = np.quantile(sizes, np.linspace(0, 1, _QUANTILES + 1), weights=weights, method="inverted_cdf")
    spans = half[_QUANTILES // 2 :] - half[: _QUANTILES // 2 + 1]
    # The shortest range that holds half of the total is the cells' middle, 1.35 standard deviations wide.
    spread = spans.min() / 1.35
    centre = half[spans.argmin()] + spans.min() / 2 - spread**2
    gap = max(min(_SPREADS * spread, _DEBRIS_SURELY_BELOW), _DEBRIS_BELOW)
    small = sizes < centre - gap
    # Cells of very mixed sizes reach that far down by themselves.
    return np.asarray(small & (small.mean() > 2 * ndtr(-gap / max(spread, 1e-9))))


def _long(lengths: Floats, among: Bools) -> Bools:
    """Two cells in a row give a longer pulse. They lie above the median, so the spread is read below it."""
    low, middle = np.quantile(lengths[among], [0.16, 0.5])
    return np.asarray(among & (lengths > middle + max(_SPREADS * (middle - low), _DOUBLET_ABOVE)))


def _smaller_type(sizes: Floats, small: Bools, granularity: Floats | None, readings: Floats) -> Bools:
    """Of the `small` events, those that are cells of another type, as lymphocytes are beside granulocytes.

    They make a peak of their own, near the large cells. Debris and dead cells are no smoother than those,
    and no brighter.
    """
    none, large = np.zeros_like(small), ~small
    near = small & (sizes > np.median(sizes[large]) - _DEBRIS_SURELY_BELOW)
    if near.mean() < LEAST_SHARE:
        return none
    lowest = np.median(sizes[near]) - _DEBRIS_BELOW
    if 2 * np.sum((sizes <= lowest) & (sizes > lowest - _DEBRIS_BELOW)) > near.sum():
        return none
    own, others = (np.quantile(readings[group], 0.75, axis=0) for group in (near, large))
    brighter = (own > _CLEARLY * np.abs(others)).any()
    smoother = granularity is not None and (
        np.median(granularity[large]) - np.median(granularity[near]) > np.log(_CLEARLY)
    )
    return np.asarray(small & (sizes > lowest)) if brighter or smoother else none


def _if_unlike(suspects: Bools, among: Bools, readings: Floats) -> Bools:
    """The suspects, if some variable sets them apart from the rest, by the sign test. Otherwise none."""
    number, rest = suspects.sum(), among & ~suspects
    if number >= LEAST_SHARE * among.sum():
        sides = np.sign(readings - np.median(readings[rest], axis=0))
        shifts = np.abs(sides[suspects].mean(axis=0) - sides[rest].mean(axis=0))
        if (shifts > _CLEAR_SCORE * np.sqrt(1 / number + 1 / rest.sum())).any():
            return suspects
    return np.zeros_like(suspects)
