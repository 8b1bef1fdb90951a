"""The probability of cells under fitted components, and new cells drawn from them, in any regime."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.discrete.components import Component, Components
from planner.models.discrete.equilibrium import Blocks, LiveLoop, inputs_of, is_hashed, joint_states
from planner.models.discrete.laplace import flattened, offsets_of
from planner.models.discrete.tables import Parents, Tables, normalised
from planner.models.discrete.topology import Cuts
from planner.models.discrete.unrolled import earlier_parents
from planner.search.lineage import Members

_MOST_WORK = 2_000_000


class Factor(NamedTuple):
    """The cells at positions `cells` take the joint state of `members` from the `rows` of `shares`."""

    members: Members
    cells: Ints
    rows: Ints
    shares: Floats


class Predictor:
    """Applies what was fitted to `learned` to the cells of `tables`, which share their nuisances.

    `shares_of` turns a table's Dirichlet parameters into probabilities.
    """

    def __init__(
        self, learned: Components, tables: Tables, shares_of: Callable[[Floats], Floats] = normalised
    ) -> None:
        self.learned, self.tables, self.cuts, self.shares_of = learned, tables, Cuts(tables), shares_of
        self._positions: dict[int, Ints] = {}
        self._known: dict[Component, Floats] = {}

    def log_probabilities(self, components: Iterable[Component]) -> Floats:
        """For each cell, of the components' members given their inputs."""
        return sum(map(self._log_probabilities, components), np.zeros(len(self.tables.cells.weights)))

    def draw(self, components: Iterable[Component], rng: np.random.Generator) -> None:
        """Overwrite the cells' readings; the components come causes first."""
        for component in components:
            steps = self.cuts.steps(component.members, tuple(component.parents.values()))
            for members, cells, rows, shares in self._factors(component, steps):
                # Shifting each row's running total by its number lets one search serve all rows.
                running = np.cumsum(normalised(shares), axis=1) + np.arange(len(shares))[:, None]
                found = np.searchsorted(running.ravel(), rows + rng.random(len(rows)))
                drawn = np.clip(found - rows * shares.shape[1], 0, shares.shape[1] - 1)
                grid, _ = joint_states(tuple(self.tables.sizes[j] for j in members))
                self.tables.cells.values[np.array(members)[:, None], cells] = grid[:, drawn]

    def _log_probabilities(self, component: Component) -> Floats:
        if component not in self._known:
            steps: dict[Members, int] = {}
            for part, regimes in self.cuts.steps(component.members, tuple(component.parents.values())):
                steps[part] = steps.get(part, 0) | regimes
            values, logs = self.tables.cells.values, np.zeros(len(self.tables.cells.weights))
            for members, cells, rows, shares in self._factors(component, steps.items()):
                for j in members:
                    rows = rows * self.tables.sizes[j] + values[j].take(cells)
                logs[cells] += np.log(shares).take(rows)
            self._known[component] = logs
        return self._known[component]

    def _factors(self, component: Component, steps: Iterable[tuple[Members, int]]) -> Iterator[Factor]:
        """Lazily, since each factor's rows depend on the readings drawn before it."""
        shares = {j: self.shares_of(posterior) for j, posterior in component.posteriors.items()}
        for part, regimes in steps:
            if len(part) == 1:
                yield self._table(part[0], component.parents[part[0]], regimes, shares[part[0]])
            elif (solved := self._solved(component, part, regimes, shares)) is not None:
                yield solved
            else:
                yield from self._unrolled(component, part, regimes, shares)

    def _solved(
        self, component: Component, loop: Members, regimes: int, shares: dict[int, Floats]
    ) -> Factor | None:
        tables, parents = self.tables, component.parents
        if loop in component.loops and loop not in component.solved:
            return None
        blocks = Blocks.of(tables, loop, inputs_of(loop, parents), regimes)
        if blocks is None or blocks.counts.size * len(loop) > _MOST_WORK:
            return None
        if any(is_hashed(tables, j, parents[j]) for j in loop):
            return None
        order = component.loops[loop][1].order if loop in component.loops else _along_edges(component, loop)
        scheme = "random" if component.scheme == "free" else component.scheme
        equations = LiveLoop(tables, loop, parents, offsets_of(shares), order, blocks)
        joint = equations.solve(scheme, flattened(shares), self.learned.tolerance)
        return Factor(loop, self._cells(regimes), blocks.places // joint.shape[1], joint)

    def _unrolled(
        self, component: Component, loop: Members, regimes: int, shares: dict[int, Floats]
    ) -> Iterator[Factor]:
        learned = self.learned.tables
        if loop in component.loops:
            seen_in, unrolled = component.loops[loop]
            order, own = unrolled.order, unrolled.own
        else:
            seen_in, order = learned.everywhere, _along_edges(component, loop)
            own = {j: earlier_parents(component.parents[j], order[turn:]) for turn, j in enumerate(order)}
        for j in order:
            if j in own:
                yield self._table(j, own[j], regimes, self.shares_of(learned.posterior(j, own[j], seen_in)))
            else:
                yield self._table(j, component.parents[j], regimes, shares[j])

    def _table(self, child: int, parents: Parents, regimes: int, shares: Floats) -> Factor:
        return Factor((child,), self._cells(regimes), self.tables.rows(child, parents, regimes)[0], shares)

    def _cells(self, regimes: int) -> Ints:
        if regimes not in self._positions:
            self._positions[regimes] = self.tables.cells.rows_of(self.tables.listed(regimes))
        return self._positions[regimes]


def _along_edges(component: Component, loop: Members) -> Members:
    """An order for a loop that was never seen live: next comes the member that waits for fewest parents."""
    waiting, order = list(loop), []
    while waiting:
        order.append(min(waiting, key=lambda j: sum(parent in waiting for parent in component.parents[j])))
        waiting.remove(order[-1])
    return tuple(order)
