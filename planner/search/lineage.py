"""Ancestors and loops of a structure, as bit masks, since the search asks for them thousands of times."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

Members = tuple[int, ...]


def mask_of(numbers: Iterable[int]) -> int:
    return sum(1 << number for number in numbers)


@lru_cache(maxsize=2**14)
def members_of(mask: int) -> tuple[int, ...]:
    return tuple(number for number in range(mask.bit_length()) if mask >> number & 1)


_mask_of = lru_cache(maxsize=2**14)(mask_of)


def ancestors(parents: Iterable[Members], silent: int = 0, deaf: int = 0) -> list[int]:
    """Each variable's ancestors, without the edges out of `silent` and those into `deaf` (Warshall)."""
    reach = list(map(_mask_of, parents))
    if silent or deaf:
        reach = [0 if deaf >> j & 1 else own & ~silent for j, own in enumerate(reach)]
    for middle in range(len(reach)):
        if through := reach[middle]:
            bit = 1 << middle
            reach = [own | through if own & bit else own for own in reach]
    return reach


def loops_among(reach: Sequence[int]) -> list[Members]:
    """The strongly connected components that hold a loop, whose members all have the same ancestors."""
    loops: dict[int, int] = {}
    for j, own in enumerate(reach):
        if own >> j & 1:
            loops[own] = loops.get(own, 0) | 1 << j
    return list(map(members_of, loops.values()))


def in_causal_order(reach: Sequence[int], variables: Iterable[int]) -> list[Members]:
    """The components of `variables`, single ones included, causes first."""
    components: dict[int, Members] = {}
    for j in variables:
        lineage = reach[j] | 1 << j
        components[lineage] = (*components.get(lineage, ()), j)
    return [components[lineage] for lineage in sorted(components, key=int.bit_count)]
