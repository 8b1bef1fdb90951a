"""Two ways to fill a contingency table `counts`, whose last member varies fastest."""

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Floats, Ints
from planner.compiled import compiled

_PAIRS, _NIBBLES = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
_BYTES, _BYTE_SUM = np.uint64(0x0F0F0F0F0F0F0F0F), np.uint64(0x0101010101010101)


@compiled
def count_by_rows(
    columns: NDArray[np.uint16], weights: Floats, states: Ints, members: Ints, counts: Floats
) -> None:
    cell = np.zeros(len(weights), np.uint16)
    for member in members:
        column, width = columns[member], np.uint16(states[member])
        for row in range(len(cell)):
            cell[row] = cell[row] * width + column[row]
    for row in range(len(cell)):
        counts[cell[row]] += weights[row]


@compiled
def count_by_bits(
    bits: NDArray[np.uint64], start: int, first_bits: Ints, states: Ints, members: Ints, counts: Floats
) -> None:
    """Split the rows in `bits[start]` by one member after another, 64 at a time; quicker for small tables."""
    words, width = bits.shape[1], states[members[-1]]
    strata, filled = np.empty((len(counts) // width, words), np.uint64), 1
    for word in range(words):
        strata[0, word] = bits[start, word]
    for member in members[:-1]:
        for stratum in range(filled * states[member] - 1, 0, -1):
            whole, state = (
                strata[stratum // states[member]],
                bits[first_bits[member] + stratum % states[member]],
            )
            part = strata[stratum]
            for word in range(words):
                part[word] = whole[word] & state[word]
        part, state = strata[0], bits[first_bits[member]]
        for word in range(words):
            part[word] &= state[word]
        filled *= states[member]
    for cell in range(len(counts)):
        part, state, total = strata[cell // width], bits[first_bits[members[-1]] + cell % width], np.uint64(0)
        for word in range(words):
            # The compiler knows this idiom, and emits the processor's own count of set bits.
            x = part[word] & state[word]
            x -= (x >> np.uint64(1)) & _PAIRS
            x = (x & _NIBBLES) + ((x >> np.uint64(2)) & _NIBBLES)
            total += (((x + (x >> np.uint64(4))) & _BYTES) * _BYTE_SUM) >> np.uint64(56)
        counts[cell] = total
