"""Compiled searches on a graph whose node v has the neighbours `ends[starts[v]:starts[v + 1]]`."""

import heapq

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.compiled import compiled


@compiled
def anneal(starts: Ints, ends: Ints, price: Floats, temperatures: Floats, sweeps: int, seed: int) -> Bools:
    """The cheapest set met while annealing the order of the spared nodes.

    List 2v holds the parents of v and list 2v + 1 its children. `place` grows along every edge among spared
    nodes, and is NaN for chosen ones. A move puts a chosen node after its last parent or before its first
    child, and evicts the neighbours that are then out of order.
    """
    size, state = len(price), seed
    place, best, excess = np.full(size, np.nan), np.ones(size, np.bool_), 0.0
    for temperature in temperatures:
        for _ in range(sweeps):
            for _ in range(size):
                # Knuth's 64-bit linear congruential generator, inline because it is the inner loop.
                state = state * 6364136223846793005 + 1442695040888963407
                kept = (((state >> 40) & 0xFFFFFF) * 2 * size) >> 24
                node, other_side = kept >> 1, kept ^ 1
                if not np.isnan(place[node]):
                    continue
                way, low, high, change = 1.0 - 2 * (kept & 1), -np.inf, np.inf, -price[node]
                for k in range(starts[kept], starts[kept + 1]):
                    low = way * place[ends[k]] if way * place[ends[k]] > low else low
                for k in range(starts[other_side], starts[other_side + 1]):
                    there = way * place[ends[k]]
                    change += price[ends[k]] * (there <= low)
                    high = there if (low < there) & (there < high) else high
                chance = (((state >> 16) & 0xFFFFFF) + 1) / 0x1000000
                if change > 0 and change > -temperature * np.log(chance):
                    continue
                start = low if low > -np.inf else min(high, 0.0) - 1.0
                spot = start + min(high - start, 2.0) * (0.4 + 0.2 * chance)
                if low < spot < high:
                    for k in range(starts[other_side], starts[other_side + 1]):
                        if way * place[ends[k]] <= low:
                            place[ends[k]] = np.nan
                    place[node] = way * spot
                    excess += change
            if excess < -1e-9:
                best, excess = np.isnan(place), 0.0
    return best


@compiled
def spare_in_turn(starts: Ints, children: Ints, order: Ints) -> Bools:
    """The nodes that must be chosen when each, in `order`, is spared unless it would close a loop."""
    chosen = np.ones(len(order), np.bool_)
    seen_by = np.full(len(order), -1)
    stack = np.empty(len(order) + 1, np.int64)
    for node in order:
        chosen[node], stack[0], depth = False, node, 1
        while depth and seen_by[node] != node:
            depth -= 1
            for child in children[starts[stack[depth]] : starts[stack[depth] + 1]]:
                if not chosen[child] and seen_by[child] != node:
                    seen_by[child], stack[depth] = node, child
                    depth += 1
        chosen[node] = seen_by[node] == node
    return chosen


@compiled
def lightest_loop(starts: Ints, children: Ints, weight: Floats, start: int) -> Ints:
    """The nodes of the lightest loop through `start`, or none if it weighs 1 or more (Dijkstra)."""
    came_from = np.full(len(weight), -1)
    came_from[start] = start
    heap = [(weight[start], start)]
    while heap:
        distance, node = heapq.heappop(heap)
        for child in children[starts[node] : starts[node + 1]]:
            if child == start:
                loop = [node]
                while loop[-1] != start:
                    loop.append(came_from[loop[-1]])
                return np.array(loop)
            if came_from[child] < 0 and distance + weight[child] < 1:
                came_from[child] = node
                heapq.heappush(heap, (distance + weight[child], child))
    return came_from[:0]
