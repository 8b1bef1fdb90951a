"""A screen's cells that come a second time.

Its wells seldom have ids, and each round's file may have the same name, so they are known by their counts.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from planner.campaign.intake import has_batch_label
from planner.campaign.ledger import FURTHER, Arrival
from planner.errors import InputError
from planner.formats.results import Result
from planner.records.condition import condition_name


def by_file(results: Iterable[Result]) -> list[list[Result]]:
    return [list(own) for _, own in groupby(results, lambda result: result.file)]


def by_lane(results: Iterable[Result], recorded: Mapping[str, Arrival]) -> list[Result]:
    """A `sample` that was read in several lanes is a well in each. The first has its id."""
    lanes = {sample: arrival.lane for sample, arrival in recorded.items()}
    named = []
    for result in results:
        sample, lane = result.labels.get("sample"), result.labels.get("lane", "")
        is_further = sample and lane and lanes.setdefault(sample, lane) not in ("", lane)
        named.append(replace(result, name=f"{sample}{FURTHER}{lane}") if is_further else result)
    return named


def without_copies(results: Sequence[Result]) -> list[Result]:
    """The results of one command, less those without ids that repeat an earlier file's."""
    contents: dict[Hashable, Result] = {}
    landmarks: dict[str, Result] = {}
    copies: set[Result] = set()
    for of_file in by_file(result for result in results if "sample" not in result.labels):
        copies.update(_repeats(of_file, contents))
        for result in of_file:
            if result not in copies and (first := landmarks.get(_landmark(result))):
                raise InputError(
                    f"{result.place}: some of its cells are also in {first.file}. Leave one of the files out."
                )
        contents |= {_content(result): result for result in of_file}
        landmarks |= {_landmark(result): result for result in of_file if _landmark(result)}
    return [result for result in results if result not in copies]


class Recorded:
    """The wells on record, to be found again by their cells."""

    def __init__(self, arrivals: Iterable[Arrival]) -> None:
        self._by_content: dict[Hashable, Arrival] = {}
        self._by_landmark: dict[str, Arrival] = {}
        self._by_kind: dict[tuple[str, str], list[Arrival]] = {}
        for arrival in arrivals:
            kind, own = (condition_name(arrival.condition), arrival.lane), arrival.provenance.fingerprint
            self._by_content[kind, own.digest] = arrival
            self._by_kind.setdefault(kind, []).append(arrival)
            if own.landmark:
                self._by_landmark[own.landmark] = arrival

    def earlier(self, results: Sequence[Result]) -> dict[Result, Arrival]:
        """The well that each result of one file repeats, or is another version of.

        A file that shares cells with a batch is a version of it in every guide and lane that both have.
        """
        found = _repeats(results, self._by_content)
        sharing = {r: old for r in results if r not in found and (old := self._by_landmark.get(_landmark(r)))}
        batches = {old.batch for old in (*found.values(), *sharing.values())}
        taken = {old.sample for old in found.values()}
        for result in [result for result in results if result not in found]:
            alike = [
                old
                for old in self._by_kind.get(_kind(result), ())
                if old.batch in batches
                and old.sample not in taken
                and has_batch_label(old.batch, result)
                and result.labels.get("block", old.block) == old.block
            ]
            if (old := sharing.get(result)) and old.provenance.fingerprint == result.provenance.fingerprint:
                alike = alike if len(alike) == 1 else [old]
            if len(alike) > 1 or (old and not alike):
                raise InputError(
                    f"{result.place}: its cells overlap those of well {(old or alike[0]).sample}, which is "
                    "in already, but are grouped in other lanes or wells. Nothing was added. Label them as "
                    "before, or start another campaign with this file."
                )
            if alike:
                found[result] = alike[0]
                taken.add(alike[0].sample)
        return found


def _repeats[Old](results: Sequence[Result], known: Mapping[Hashable, Old]) -> dict[Result, Old]:
    """A well of very few counts is a repeat only in a file of repeats."""
    found = {result: known[_content(result)] for result in results if _content(result) in known}
    is_copy = 2 * len(found) > len(results)
    return {result: old for result, old in found.items() if is_copy or _landmark(result)}


def _kind(result: Result) -> tuple[str, str]:
    return result.labels.get("reagents", ""), result.labels.get("lane", "")


def _content(result: Result) -> Hashable:
    return _kind(result), result.provenance.fingerprint.digest


def _landmark(result: Result) -> str:
    return result.provenance.fingerprint.landmark
