"""What a model's reactions say of its species: which are forms of one protein, and which act on others."""

from collections.abc import Mapping
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
from scipy.optimize import linprog

from planner.arrays import Floats


class Scheme:
    """`net` is the stoichiometry [state, reaction], `inputs` the ids in each law, and `start` the amounts."""

    def __init__(self, net: pd.DataFrame, inputs: Mapping[str, set[str]], start: Floats) -> None:
        self.net, self.inputs = net, inputs
        self.states: list[str] = list(net.index)
        self.start = dict(zip(self.states, np.abs(start), strict=True))
        self._takes = {name: set(net.index[net[name] < 0]) for name in net}
        self._gives = {name: set(net.index[net[name] > 0]) for name in net}
        self._conversions = [name for name in net if self._takes[name] and self._gives[name]]
        # A law that names its products runs backwards too.
        self._steps = [(name, self._takes[name], self._gives[name]) for name in net]
        self._steps += [(name, gives, takes) for name, takes, gives in self._steps if gives & inputs[name]]
        self.pool = cache(self._pool)

    def _pool(self, name: str) -> dict[str, float]:
        """The forms of `name`, with the copies in each: the least sum that no conversion changes."""
        net = self.net[self._conversions].to_numpy()
        # Of a complex's two pools, the scarcer one limits it.
        start = np.array(list(self.start.values()))
        cost = 1e-3 + start / (start.max() or 1)
        bounds = [(float(state == name), None) for state in self.states]
        copies = linprog(cost, A_eq=net.T, b_eq=np.zeros(net.shape[1]), bounds=bounds).x
        if copies is None:
            return {name: 1.0}
        return {state: float(held) for state, held in zip(self.states, copies, strict=True) if held > 1e-9}

    def _change(self, pool: Mapping[str, float]) -> pd.Series:
        return (pd.Series(pool) @ self.net.loc[list(pool)]).round(6)

    def is_conserved(self, name: str) -> bool:
        return name not in self.inputs and not self._change(self.pool(name)).any()

    def flows_through(self, name: str) -> bool:
        """Whether what leaves `name` is gone for good, rather than coming round again."""
        onward = nx.empty_graph(self.states, nx.DiGraph)
        onward.add_edges_from((a, b) for law in self.net for a in self._takes[law] for b in self._gives[law])
        return not self.is_conserved(name) and not any(nx.has_path(onward, b, name) for b in onward[name])

    def supplying(self, name: str) -> list[str]:
        """The reactions that add to the pool of `name`."""
        change = self._change(self.pool(name))
        return [law for law in change.index[change > 0] if not self._releases(law, name)]

    def making(self, name: str) -> list[str]:
        """The reactions that make `name`, other than by letting it go from a complex."""
        return [law for law, gives in self._gives.items() if name in gives and not self._releases(law, name)]

    def _releases(self, law: str, name: str) -> bool:
        return any({complex_} == self._takes[law] for _, _, complex_ in self._bindings(name))

    def _bindings(self, name: str) -> list[tuple[str, set[str], str]]:
        """Each reaction in which `name` binds, with its partners and their complex."""
        return [
            (law, takes - {name}, min(gives))
            for law, takes, gives in self._steps
            if name in takes and len(gives) == 1 and self.net.loc[list(takes), law].abs().sum() > 1
        ]

    def _frees(self, complex_: str, kept: set[str], changed: set[str]) -> bool:
        """Whether the complex can come apart with `kept` as it was, and not `changed`."""
        fates = (gives for _, takes, gives in self._steps if takes == {complex_})
        return bool(kept) and any(kept <= gives and not changed <= gives for gives in fates)

    def modified_by(self, name: str) -> list[str]:
        """The laws that depend on `name`, and change no form of it."""
        forms = self.pool(name).keys()
        changed = {law: self._takes.get(law, {law}) | self._gives.get(law, set()) for law in self.inputs}
        return [law for law, ids in self.inputs.items() if name in ids and not forms & changed[law]]

    def acting(self, name: str) -> list[str]:
        """The laws in which `name` acts on others: as a modifier, or by binding other than as substrate."""
        bindings = self._bindings(name)
        binding = [law for law, partners, complex_ in bindings if not self._frees(complex_, partners, {name})]
        return list(dict.fromkeys([*self.modified_by(name), *binding]))

    def _is_enzyme(self, name: str) -> bool:
        turns_over = (
            self._frees(complex_, {name}, partners) for _, partners, complex_ in self._bindings(name)
        )
        return bool(self.modified_by(name)) or any(turns_over)

    def unsupplied(self) -> list[str]:
        """The states that can run out, since nothing makes them anew."""
        fed: set[str] = set()
        while more := {name for _, takes, gives in self._steps if takes <= fed for name in gives} - fed:
            fed |= more
        ruled = {name for name in self.states if self.inputs.get(name, set()) & (set(self.states) - {name})}
        return [name for name in self.states if name not in fed | ruled and not self.is_conserved(name)]

    def active_forms(self, candidates: list[str]) -> list[str]:
        """One of `candidates` for each pool: the form that acts, else the furthest from the first."""
        fleeting = {
            complex_
            for name in self.states
            for _, partners, complex_ in self._bindings(name)
            if self._frees(complex_, {name}, partners)
        }
        conversions = nx.empty_graph(self.states, nx.DiGraph)
        conversions.add_edges_from((a, b) for _, takes, gives in self._steps for a in takes for b in gives)
        ranks, finite = {}, self.unsupplied()
        for name in candidates:
            pool = self.pool(name)
            first = max(pool, key=self.start.__getitem__)
            steps = nx.single_source_shortest_path_length(conversions.subgraph(pool), first).get(name, 0)
            enzyme = self._is_enzyme(name)
            others = [form for form in pool.keys() - fleeting - {name} if form in candidates]
            # The form that a protein starts in is a reserve, which barely moves, unless it alone acts.
            acts_alone = enzyme and others and not any(map(self._is_enzyme, others))
            reserve = name == first and (self.is_conserved(name) or name in finite) and not acts_alone
            if (enzyme or name not in fleeting) and not reserve:
                ranks[name] = (enzyme, steps)
        chosen: list[str] = []
        for name in sorted(ranks, key=ranks.__getitem__, reverse=True):
            if not any(name in self.pool(other) or other in self.pool(name) for other in chosen):
                chosen.append(name)
        bound = {complex_ for name in chosen for _, _, complex_ in self._bindings(name)}
        return [name for name in candidates if name in chosen and name not in bound]
