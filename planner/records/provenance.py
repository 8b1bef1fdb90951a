"""What a file said of a well beyond its readings, and what its reader left out."""

from collections.abc import Iterable
from dataclasses import dataclass

from planner.records.wording import count


@dataclass(frozen=True)
class Omission:
    """It reads: Left out `number` `noun`s `why`."""

    number: int
    noun: str
    why: str


@dataclass(frozen=True)
class Fingerprint:
    """Wells of the same cells, in any order, share the `digest`; those of mostly the same, the `landmark`.

    A well with too few counts to be told from others has no landmark.
    """

    digest: str = ""
    landmark: str = ""


@dataclass(frozen=True)
class Provenance:
    """`run` is the instrument's own id for the plate or acquisition, which an export keeps.

    What concerns a whole file is among the `omissions` of its first well.
    """

    run: str = ""
    omissions: tuple[Omission, ...] = ()
    voltages: tuple[tuple[str, float], ...] = ()
    """Each variable with the voltage of its detector, where that is known."""
    cautions: tuple[str, ...] = ()
    """Sentences on what was read, which the reader could not settle."""
    fingerprint: Fingerprint = Fingerprint()
    """Of a screen's counts."""


def omission_notes(provenances: Iterable[Provenance]) -> list[str]:
    """One sentence for each reason, then each caution."""
    cautions: list[str] = []
    totals: dict[tuple[str, str], int] = {}
    for provenance in provenances:
        cautions += provenance.cautions
        for omission in provenance.omissions:
            key = omission.noun, omission.why
            totals[key] = totals.get(key, 0) + omission.number
    left_out = [f"Left out {count(number, noun)} {why}." for (noun, why), number in totals.items() if number]
    return [*left_out, *dict.fromkeys(cautions)]
