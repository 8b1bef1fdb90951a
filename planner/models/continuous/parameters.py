"""The model's parameters as one vector: those that every structure has, then one for each of its links."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.continuous.interventions import Shelf
from planner.models.continuous.observation import Observations
from planner.models.continuous.priors import PRIORS, Belief
from planner.search.links import Links

_LONGEST_STEPS = {"sending": 0.4, "receiving": 0.5, "saturation": 0.5, "cut": 0.5, "deafness": 0.7}
_LONGEST_STEP = 2.5
STIFF = {
    "sending": 10,
    "receiving": 10,
    "saturation": 10,
    "cut": 10,
    "deafness": 10,
    "lift": 2,
    "shift": 1,
    "baseline": 1,
    "size_response": 4,
    "loading_response": 4,
}


class Values(NamedTuple):
    """A parameter vector, unpacked. `slopes` is [source, node] and `hidden` is symmetric."""

    kinds: dict[str, Floats]
    slopes: Floats
    hidden: Floats


class Layout:
    """Where each kind of parameter lies, and its Gaussian prior. A kind that cannot matter is empty."""

    def __init__(
        self, data: Observations, shelf: Shelf, links: Links, own_spreads: Mapping[str, float], growing: bool
    ) -> None:
        self.links, measured = links, len(data.variables)
        self.groups = {kind: _levels(data, kind) for kind in ("block", "batch", "plate")}
        spreads = np.concatenate([data.spreads, np.ones(links.nodes - measured)])
        each_variable, each_node, cells = np.ones(measured), np.ones(links.nodes), int(data.has_cells)
        floored = any(scale.name != "none" for scale in data.scales)
        signs = {
            "baseline": each_variable,
            **{kind: np.ones(levels.shape[1] * measured) for kind, levels in self.groups.items()},
            "lift": shelf.activity.signs,
            "shift": shelf.abundance.signs,
            "sending": each_variable,
            "receiving": each_node,
            "saturation": each_node,
            "cut": np.abs(shelf.activity.signs),
            "deafness": np.abs(shelf.abundance.signs),
            "calming": np.abs(shelf.abundance.signs),
            "cell_noise": np.tile(each_node, cells),
            "well_noise": each_node,
            "discrepancy": each_node,
            "wobble": each_node,
            "cell_reading": np.tile(each_variable, cells),
            "well_reading": each_variable,
            "floor_reading": np.tile(each_variable, int(floored)),
            "cell_size": np.ones(cells),
            "size_response": np.tile(each_variable, cells),
            "well_loading": np.ones(1),
            "loading_response": each_variable,
        }
        ends = np.cumsum([len(own) for own in signs.values()]).tolist()
        self.slices = {
            kind: slice(end - len(signs[kind]), end) for kind, end in zip(signs, ends, strict=True)
        }
        self.size = ends[-1]
        self.centre, self.longest_steps, self.stiffness = np.zeros((3, self.size))
        self.covariance = np.zeros((self.size, self.size))
        self.own_spreads = {}
        for kind, own in self.slices.items():
            belief: Belief = getattr(PRIORS, kind)
            self.own_spreads[kind] = spread = own_spreads.get(kind, belief.own)
            if growing and kind in ("well_loading", "loading_response"):
                belief, spread = belief._replace(shared=0.01), 0.01
            self.centre[own] = belief.centre * signs[kind]
            if kind.endswith(("noise", "reading", "discrepancy")):
                self.centre[own] += np.log(spreads[: len(signs[kind])])
            self.covariance[own, own] = belief.shared**2 * np.outer(signs[kind], signs[kind])
            self.covariance[own, own] += spread**2 * np.eye(len(signs[kind]))
            self.longest_steps[own] = _LONGEST_STEPS.get(kind, _LONGEST_STEP)
            self.stiffness[own] = STIFF.get(kind, 0.05)
        self.precision = np.linalg.inv(self.covariance)
        self.log_volume = 0.5 * float(np.linalg.slogdet(self.covariance)[1])

        ratios = np.sqrt(spreads / spreads[:, None])
        direct = np.tile(np.sqrt(spreads), (links.sources - links.nodes, 1))
        hidden = np.full((links.nodes, links.nodes), PRIORS.hidden)
        self.link_spreads = np.vstack([PRIORS.slope * ratios, PRIORS.direct * direct, hidden]).ravel()

    def unpack(self, vector: Floats, chosen: Ints) -> Values:
        table = np.zeros(self.links.count)
        table[chosen] = vector[self.size :]
        slopes, hidden = self.links.tables(table)
        return Values({kind: vector[own] for kind, own in self.slices.items()}, slopes, hidden + hidden.T)


def _levels(data: Observations, kind: str) -> Floats:
    """[set, level]: the blocks, the batches within them or the plates within those, if they add anything."""
    depth = ("block", "batch", "plate").index(kind) + 2
    keys = [origin[1:depth] for origin in data.origins]
    levels = sorted(set(keys))
    if len(levels) == len({key[:-1] for key in keys}):
        levels = []
    return np.array([[key == level for level in levels] for key in keys], dtype=float)
