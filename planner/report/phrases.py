"""Sentences stored once, however many pairs they are said of: 200 variables make 39,800 pairs."""

Phrase = tuple[tuple[str, ...], ...]
"""A sentence cut at the first name, and each piece at the second. Joining with the names gives it back."""


class Phrases:
    def __init__(self) -> None:
        self._numbers: dict[Phrase, int] = {}

    def number(self, sentence: str, first: str, second: str) -> int:
        phrase = tuple([tuple(piece.split(second)) for piece in sentence.split(first)])
        return self._numbers.setdefault(phrase, len(self._numbers))

    def listed(self) -> list[Phrase]:
        return list(self._numbers)
