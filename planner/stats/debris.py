"""Debris among single cells, told by its darkness alone.

It is a group that stands apart from the cells and is far dimmer in every channel, which makes all variables
seem linked. The dim end of one population is no such group, and neither is a well that is dim throughout.
"""

import numpy as np

from planner.arrays import Bools, Floats, Ints

FEWEST_EVENTS = 50
LEAST_SHARE = 0.02
_FEWEST_CHANNELS = 4
_FEWEST_COUNTS = 5
_MOST_EVENTS = 2000
_CUTS = np.geomspace(1, 1 / 16, 17)
"""As shares of the cells' brightness."""
_BAND = 1.2
_DEPTH = 2.5
_APART = 8.0
"""So many events near zero for each one in the band around a cut. A flat density would give 2.7."""
_DIMMER_OVERALL = 4.0
_DIMMER_IN_EACH = 2.0


def debris_in_wells(rows: Floats, wells: Ints, controls: Bools) -> Bools:
    """`wells` numbers each row's well, in rising order, and `controls` marks the wells without reagents."""
    parts = np.split(rows, np.flatnonzero(np.diff(wells)) + 1)
    untreated = [part for part, control in zip(parts, controls, strict=True) if control]
    cells = [_some(part[~dark_events(part)]) for part in untreated if len(part) >= FEWEST_EVENTS]
    usual = _quantile(np.concatenate(cells), 0.5) if cells else None
    return np.concatenate([dark_events(part, usual) for part in parts])


def dark_events(events: Floats, usual: Floats | None = None) -> Bools:
    """The debris of one well. `usual` is each channel's level in untreated cells, if that is known."""
    none, some = np.zeros(len(events), dtype=bool), _some(events)
    if len(events) < FEWEST_EVENTS:
        return none
    tops = _quantile(some, 0.9)
    if (lit := tops > 0).sum() < _FEWEST_CHANNELS:
        return none
    # A pile at the lowest reading is a floor, which one population may have. It counts as zero.
    floored = np.where(some == np.fmin.reduce(some), 0, some)
    brightness = _quantile((floored[:, lit] / tops[lit]).T, 0.5)
    # Between small counts there are gaps, which are no valleys.
    lowest_cut = 0.0 if np.nan_to_num(some % 1).any() else _FEWEST_COUNTS / np.median(tops[lit])
    cut = _valley(brightness[np.isfinite(brightness)], lowest_cut)
    if cut is None or not _is_debris(some[brightness < cut], some[brightness >= cut], usual):
        return none
    return np.asarray(_quantile((events[:, lit] / tops[lit]).T, 0.5) < cut)


def _some(events: Floats) -> Floats:
    return events[:: 1 + len(events) // _MOST_EVENTS]


def _quantile(rows: Floats, share: float) -> Floats:
    """Of each column's readings, and NaN if it has none."""
    places = (share * (np.isfinite(rows).sum(axis=0) - 1)).round().astype(int)
    return np.asarray(np.take_along_axis(np.sort(rows, axis=0), places[None], axis=0)[0])


def _valley(brightness: Floats, lowest_cut: float) -> float | None:
    """The brightness that best parts a crowd near zero from the cells, if any does."""
    # Debris may outnumber the cells, but gives little of the light.
    weights = brightness.clip(0, 1)
    if not weights.any():
        return None
    cuts = _CUTS * np.quantile(brightness, 0.5, weights=weights, method="inverted_cdf")
    sizes = np.sort(np.abs(brightness[brightness != 0]))
    before, near_zero, after = (np.searchsorted(sizes, cuts * edge) for edge in (1 / _BAND, 1, _BAND))
    # In few events a band may be thin, or thick, by chance.
    counts = after - before
    in_band, at_cells = counts + np.sqrt(counts) + 1, counts[0] - 2 * np.sqrt(counts[0])
    possible = (cuts > lowest_cut) & (near_zero >= LEAST_SHARE * len(brightness))
    # Readings that are centred on zero go on below it.
    possible &= _APART * np.searchsorted(np.sort(brightness), -cuts) < near_zero
    contrasts = near_zero / in_band * (possible & (_DEPTH * in_band < at_cells))
    return float(cuts[contrasts.argmax()]) if contrasts.max() > _APART else None


def _is_debris(dim: Floats, cells: Floats, usual: Floats | None) -> bool:
    # Where the cells themselves read about zero, nothing can be dimmer.
    lit = _quantile(cells, 0.1) > 0
    if lit.sum() < _FEWEST_CHANNELS - (not lit.all()):
        return False
    own = _quantile(cells[:, lit], 0.5)
    untreated = own if usual is None else np.where(usual[lit] > 0, usual[lit], own)
    level = np.nan_to_num(_quantile(dim[:, lit], 0.5))
    # A reagent may bring one channel down to the debris, and cells that ignore a stimulus are like controls.
    return bool(
        (level * _DIMMER_IN_EACH < np.maximum(own, untreated)).all()
        and max(np.median(level / own), np.median(level / untreated)) * _DIMMER_OVERALL < 1
    )
