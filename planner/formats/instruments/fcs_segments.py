"""The HEADER, TEXT and DATA segments of an FCS file (Spidlen and others, Cytometry A 77:97, 2010).

Cytometers bend the standard in a few known ways. Those that leave one possible reading are read, and the
others are refused.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.errors import InputError

_HEADER_BYTES = 58
_FILLER = b" \x000"
_BYTE_ORDERS = {
    ",".join("12345678"[:size][::step]): order
    for size in (1, 2, 4, 8)
    for step, order in ((1, "<"), (-1, ">"))
}
_BITS = {"I": range(8, 65, 8), "F": (32,), "D": (64,)}
_DECISIVE = re.compile(
    r"\$?SPILL(OVER)?|\$(COMP|PAR|TOT|MODE|DATATYPE|BYTEORD|WELLID|PLATEID|PLATENAME|P\d+[BEGNRS])"
)
"""The keywords that change a reading or name a well, which must be neither lost nor contradicted."""


class Keywords(dict[str, str]):
    """Values by their keyword in upper case. An empty value is the same as none."""

    def __missing__(self, key: str) -> str:
        raise InputError(f"it lacks the keyword {key}. Export it again.")

    def numbers(self, key: str, default: str) -> list[float]:
        """As many as `default` holds."""
        text = self.get(key, default)
        try:
            numbers = [float(field) for field in text.split(",")]
        except ValueError:
            numbers = []
        if len(numbers) != default.count(",") + 1 or not all(0 <= number < np.inf for number in numbers):
            raise InputError(f"its {key} is {text!r}, and should be like {default!r}. Export it again.")
        return numbers

    def whole(self, key: str, default: int | None = None) -> int:
        text = self[key] if default is None else self.get(key, str(default))
        if not text.isdecimal():
            raise InputError(f"its {key} is {text!r}, which is no whole number. Export it again.")
        return int(text)


class Segment(NamedTuple):
    """`stop` is the byte after the last, which the file's own offsets name."""

    start: int
    stop: int


def read_keywords(content: bytes) -> Keywords:
    """Those of the primary and the supplemental TEXT."""
    if not re.match(rb"FCS[23]\.\d", content):
        raise InputError("it does not start as an FCS 2.0 or 3 file does. Export it again.")
    keywords, primary = Keywords(), _in_header(content, 10)
    text = _text(content, primary)
    _add_pairs(keywords, text, text[0])
    further = _in_text(keywords, "STEXT")
    if further.start >= _HEADER_BYTES and further.stop > further.start + 1 and further.start != primary.start:
        _add_pairs(keywords, _text(content, further), text[0])
    return keywords


def read_events(content: bytes, keywords: Keywords) -> Floats:
    """A row for each event and a column for each channel, as stored."""
    if keywords.whole("$NEXTDATA", 0):
        raise InputError("it holds several data sets. Export each well to its own file.")
    if keywords.get("$MODE", "L").upper() != "L":
        raise InputError("its $MODE says that it holds histograms. Export it in list mode.")
    order = _BYTE_ORDERS.get(keywords["$BYTEORD"].replace(" ", ""))
    if order is None:
        raise InputError(f"its $BYTEORD {keywords['$BYTEORD']} is not supported. Export it as FCS 3.1.")
    layout = [_storage(keywords, n) for n in range(1, keywords.whole("$PAR") + 1)]
    if not layout:
        raise InputError("its $PAR says that it has no channel. Export it again.")
    width = sum(size for _, size in layout)
    start, total = _locate_events(content, keywords, width)
    rows = np.frombuffer(content, np.uint8, total * width, start).reshape(total, width)
    events, at = np.empty((total, len(layout)), order="F"), 0
    for channel, (kind, size) in enumerate(layout):
        stored, at = rows[:, at : at + size], at + size
        if kind == "I":
            places = np.uint64(256) ** np.arange(size, dtype=np.uint64)
            # The bits above a channel's range may hold anything.
            (span,) = keywords.numbers(f"$P{channel + 1}R", "0")
            bits = min((int(span) - 1).bit_length(), 64) if span > 1 else 64
            events[:, channel] = stored @ (places if order == "<" else places[::-1]) & np.uint64(2**bits - 1)
        else:
            events[:, channel] = stored.view(f"{order}f{size}")[:, 0]
    return events


def data_type(keywords: Keywords, number: int) -> str:
    """I, F or D. FCS 3.2 lets a channel have its own."""
    return (keywords.get(f"$P{number}DATATYPE") or keywords["$DATATYPE"]).upper()


def _storage(keywords: Keywords, number: int) -> tuple[str, int]:
    kind, bits = data_type(keywords, number), keywords[f"$P{number}B"]
    if not bits.isdecimal() or int(bits) not in _BITS.get(kind, ()):
        raise InputError(
            f"$DATATYPE {kind} with a $P{number}B of {bits} is not supported. Export it as FCS 3.1, with "
            "floating-point data."
        )
    return kind, int(bits) // 8


def _in_header(content: bytes, at: int) -> Segment:
    try:
        first, last = (int(content[field : field + 8].strip() or 0) for field in (at, at + 8))
    except ValueError:
        raise InputError("the offsets in its header are not numbers. Export it again.") from None
    return Segment(first, last + 1)


def _in_text(keywords: Keywords, name: str) -> Segment:
    first, last = (keywords.get(f"${end}{name}", "") for end in ("BEGIN", "END"))
    return Segment(int(first), int(last) + 1) if first.isdecimal() and last.isdecimal() else Segment(0, 1)


def _text(content: bytes, segment: Segment) -> str:
    if not _HEADER_BYTES <= segment.start < segment.stop - 1 <= len(content):
        raise InputError("it is cut off before the end of its keywords. Export it again.")
    return content[segment.start : segment.stop].decode("utf-8", "replace")


def _pairs(text: str, delimiter: str) -> Iterator[tuple[str, str]]:
    """A doubled delimiter stands for itself inside a value. Right after a keyword it is an empty value."""
    mark = re.escape(delimiter)
    for pair in re.finditer(f"([^{mark}]+)(?:{mark}((?:[^{mark}]|{mark}{mark})*)|$)", text):
        yield pair[1].strip().upper(), (pair[2] or "").replace(2 * delimiter, delimiter).strip("\0").strip()


def _add_pairs(keywords: Keywords, text: str, delimiter: str) -> None:
    pairs = [(key, value) for key, value in _pairs(text, delimiter) if value]
    for key, value in pairs:
        if keywords.setdefault(key, value) != value and _DECISIVE.fullmatch(key):
            raise InputError(f"it gives {key} twice, with different values. Export it again.")
    for _, value in pairs:
        lost = value.rpartition(delimiter)[2].upper()
        if _DECISIVE.fullmatch(lost) and lost not in keywords:
            raise InputError(
                f"a stray {delimiter!r} among its keywords turns {lost} into a value. Export it again, "
                f"without {delimiter!r} in names and comments."
            )


def _locate_events(content: bytes, keywords: Keywords, width: int) -> tuple[int, int]:
    """Their first byte and their number. HEADER and TEXT both give the place, and either may be wrong."""
    stated = [s for s in (_in_header(content, 26), _in_text(keywords, "DATA")) if s.stop > s.start > 0]
    held = max((min(s.stop, len(content)) - s.start for s in stated), default=0) // width
    total = keywords.whole("$TOT", max(held, 0))
    if not total and held < 1:
        return 0, 0
    text, size = _in_header(content, 10), total * width

    def only_filler(start: int, stop: int) -> bool:
        return not content[start:stop].strip(_FILLER)

    # Many writers are one byte out in where a segment ends.
    starts = {
        start
        for start, stop in stated
        if start + size <= min(stop + 1, len(content))
        and (stop - start - size < width or only_filler(start + size, stop))
        and (start >= text.stop - 1 or _HEADER_BYTES <= start <= text.start - size)
    }
    if not starts:
        raise InputError(
            f"it holds {max(held, 0):,} of its {total:,} events. Export it again."
            if held < total
            else f"its data do not fit the {total:,} events that $TOT gives. Export it again."
        )
    if len(starts) > 1:
        early, late = sorted(starts)
        left_over = {early: (early + size, late + size), late: (early, late)}
        starts = {start for start in starts if only_filler(*left_over[start])}
        if len(starts) != 1:
            raise InputError(
                f"its header and its $BEGINDATA put the events at bytes {early} and {late}, and nothing "
                "shows which is right. Export it again."
            )
    return starts.pop(), total
