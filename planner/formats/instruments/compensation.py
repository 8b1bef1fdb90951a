"""Taking each dye's spillover out of the other detectors.

Events are stored uncompensated: row i of the spillover matrix S says how dye i shows in each detector, so
the dyes are the events times the inverse of S.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError
from planner.formats.instruments.fcs_channels import Channel

_KEYWORDS = ("$SPILLOVER", "SPILL", "$SPILL", "SPILLOVER", "$COMP")
_MOST_CONDITION = 1e8
_NO_SHARE = 1e-9
_MOST_SPILL = 0.1
_FEWEST_CHECKED = 200
_EVENTS_CHECKED = 2000


def compensate(
    events: Floats, channels: Sequence[Channel], keywords: Mapping[str, str], wanted: Collection[int]
) -> bool:
    """Correct in place the `wanted` columns that are not marked as compensated. False without a matrix."""
    raw = [position for position in wanted if not channels[position].compensated]
    for key in _KEYWORDS if raw else ():
        try:
            if stated := _spillover(key, keywords.get(key, "0")):
                _unmix(events, channels, raw, *stated)
                return True
        except ValueError as error:
            raise InputError(
                f"its spillover matrix, {key}, cannot be applied: {error}. Export compensated channels, or "
                "write `files: {compensate: false}` in the panel if the events need no compensation."
            ) from None
    return False


def _spillover(key: str, text: str) -> tuple[list[str], Floats] | None:
    """The detectors' names and the matrix, unless there is nothing to undo."""
    count, *fields = (field.strip() for field in text.rstrip(", ").split(","))
    size = int(count)
    numbers = [bool(re.fullmatch(r"[-+.\d][-+.\deE]*", field)) for field in fields]
    if size < 2 or (len(fields) == size and not all(numbers)):
        return None
    if len(fields) not in (size * size, size * (size + 1)):
        raise ValueError(f"it does not hold {size} names and {size * size} numbers")
    names, matrix = fields[: -size * size], np.array(fields[-size * size :], dtype=float).reshape(size, size)
    diagonal = np.diag(matrix)
    # FCS 3.0's $COMP has a diagonal of zeros, and records what the electronics have subtracted already.
    if np.array_equal(matrix, np.diag(diagonal)) or (key == "$COMP" and not diagonal.any()):
        return None
    if not names:
        raise ValueError("it names no channel, and does not say whether it was applied")
    if not (np.isfinite(matrix).all() and np.linalg.cond(matrix) < _MOST_CONDITION):
        raise ValueError("it has no inverse")
    in_percent = (diagonal == 100).all()
    return names, matrix / 100 if in_percent else matrix


def _unmix(
    events: Floats, channels: Sequence[Channel], wanted: list[int], names: list[str], spillover: Floats
) -> None:
    rows = {row: at for row, name in enumerate(names) if (at := _position(name, channels)) is not None}
    if len(set(rows.values())) < len(rows):
        raise ValueError("it names a channel twice")
    lacking = [row for row in range(len(names)) if row not in rows]
    shares = np.linalg.inv(spillover)
    mixed = {at: row for row, at in rows.items() if at in wanted}
    # A name that fits no channel may be a wanted one under another name, unless it is there compensated.
    exported = {_plain(channel.raw_name) for channel in channels if channel.compensated}
    for row in lacking:
        unknown = len(mixed) < len(wanted) and _plain(names[row]) not in exported
        if unknown or (np.abs(shares[row, list(mixed.values())]) > _NO_SHARE).any():
            raise ValueError(f"the file has no uncompensated channel {names[row]!r}")
    dyes = events[:, list(rows.values())] @ shares[np.ix_(list(rows), list(mixed.values()))]
    some = slice(None, None, 1 + len(events) // _EVENTS_CHECKED)
    for at, dye in zip(mixed, dyes.T, strict=True):
        if _lacks_spill(events[some, at], dye[some]):
            raise ValueError(
                f"it would take far more light out of {channels[at].name!r} than is there, so the events "
                "are compensated already or the matrix is wrong"
            )
    events[:, list(mixed)] = dyes


def _lacks_spill(stored: Floats, dye: Floats) -> bool:
    """Whether the events that should have the most spill hold under half of it, beyond any noise."""
    stored, dye = stored[read := np.isfinite(dye)], dye[read]
    if len(dye) < _FEWEST_CHECKED or np.mean(dye < 0) < _MOST_SPILL / 2:
        return False
    spill = stored - dye
    most = spill >= np.quantile(spill, 1 - _MOST_SPILL)
    lowest, low = np.quantile(stored, [0.02, 0.25])
    # Readings piled at a floor do not show their noise.
    return bool(
        low > lowest and -np.median(dye[most]) > max(np.median(spill[most]) / 2, 2 * (low - lowest), -lowest)
    )


def _position(name: str, channels: Sequence[Channel]) -> int | None:
    """The standard asks for $PnN. Writers also change its punctuation, or give the marker or the number."""
    raw = {position: channel for position, channel in enumerate(channels) if not channel.compensated}
    for found in (
        [at for at, channel in raw.items() if channel.name == name],
        [at for at, channel in raw.items() if _plain(channel.name) == _plain(name)],
        [at for at, channel in raw.items() if name in (channel.marker, str(at + 1))],
    ):
        if len(found) == 1:
            return found[0]
    return None


@cache
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
