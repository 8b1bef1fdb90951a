"""The model's parameters as one vector: those that every structure has, then one for each of its links."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints
from planner.models.continuous.interventions import Shelf
from planner.models.continuous.observation import Observations
from planner.models.continuous.priors import PRIORS, Belief
from planner.search.links import Links

LARGE = 40
"""Beyond this many nodes, they share one value of each parameter that matters little."""
_MINOR = {
    "sending",
    "receiving",
    "saturation",
    "deafness",
    "well_noise",
    "floor_reading",
    "size_response",
    "loading_response",
}
_MINOR_BESIDE_CELLS = {"discrepancy", "well_reading"}
_MINOR_IN_BULK = {"calming"}
_MANY_COMPOUNDS = 60
"""Each of more has too few wells to show its toxicity apart from their loading."""
_PINNED = 0.01
_VARIANCES = ("noise", "reading", "discrepancy")


class Values(NamedTuple):
    """A parameter vector, unpacked. `slopes` is [source, node], and `by_block` what each block adds."""

    kinds: dict[str, Floats]
    slopes: Floats
    hidden: Floats
    by_block: Floats


class Layout:
    """Where each kind of parameter lies, and its Gaussian prior.

    A kind that cannot matter is empty, and those in `pinned` stay at the centre of their prior: a
    variance only on average.
    """

    def __init__(
        self,
        data: Observations,
        shelf: Shelf,
        links: Links,
        own_spreads: Mapping[str, float],
        pinned: Collection[str],
    ) -> None:
        self.links, measured = links, len(data.variables)
        self.groups = {kind: _levels(data, kind) for kind in ("block", "batch", "plate")}
        spreads = np.concatenate([data.spreads, np.ones(links.nodes - measured)])
        variables, nodes, cells = np.ones(measured), np.ones(links.nodes), int(data.has_cells)
        self.signs = {
            "baseline": variables,
            **{kind: np.ones(levels.shape[1] * measured) for kind, levels in self.groups.items()},
            "lift": shelf.activity.signs,
            "cut": np.abs(shelf.activity.signs),
            "shift": shelf.abundance.signs,
            **dict.fromkeys(("deafness", "calming"), np.abs(shelf.abundance.signs)),
            **dict.fromkeys(("well_reading", "loading_response"), variables),
            **dict.fromkeys(("sending", "receiving", "saturation", "well_noise", "discrepancy"), nodes),
            **dict.fromkeys(("cell_reading", "size_response"), np.tile(variables, cells)),
            "cell_noise": np.tile(nodes, cells),
            "floor_reading": np.tile(variables, int(any(scale.name != "none" for scale in data.scales))),
            "cell_size": np.ones(cells),
            "well_loading": np.ones(1),
            **dict.fromkeys(("potency", "steepness"), np.ones(len(shelf.titrated))),
            **dict.fromkeys(("course_wobble", "turnover", "persistence"), np.ones(int(bool(shelf.times)))),
            "delay": np.tile(nodes, int(bool(shelf.times))),
            **dict.fromkeys(("fading", "fading_time"), np.ones(len(shelf.ligands))),
            "efficacy": np.ones(links.blocks * links.compounds),
            "toxicity": np.ones(links.compounds * (links.compounds <= _MANY_COMPOUNDS)),
        }
        minor = _MINOR | (_MINOR_BESIDE_CELLS if cells else _MINOR_IN_BULK)
        self.tied = {kind for kind in minor if links.nodes > LARGE and len(self.signs[kind]) > 1}
        free = {kind: signs[:1] if kind in self.tied else signs for kind, signs in self.signs.items()}
        ends = np.cumsum([len(signs) for signs in free.values()]).tolist()
        self.slices = {kind: slice(end - len(free[kind]), end) for kind, end in zip(free, ends, strict=True)}
        self.size = ends[-1]
        self.centre, (self.covariance, self.precision) = (
            np.zeros(self.size),
            np.zeros((2, self.size, self.size)),
        )
        self.own_spreads: dict[str, float] = {}
        self.log_volume = 0.0
        for kind, own in self.slices.items():
            belief: Belief = getattr(PRIORS, kind)
            self.own_spreads[kind] = own_spreads.get(kind, belief.own)
            shared, spread = (_PINNED if kind in pinned else belief.shared), self.own_spreads[kind]
            spread = _PINNED if kind in pinned and not kind.endswith(_VARIANCES) else spread
            self.centre[own] = belief.centre * free[kind]
            self.covariance[own, own] = shared**2 * np.outer(free[kind], free[kind]) + spread**2 * np.eye(
                len(free[kind])
            )
            self.precision[own, own] = np.linalg.inv(self.covariance[own, own])
            self.log_volume += float(np.linalg.slogdet(self.covariance[own, own])[1]) / 2
        for kind, curvature in zip(
            ("sending", "receiving"), PRIORS.of_amounts if shelf.times else (), strict=False
        ):
            logs = data.logs(links.nodes)
            self.centre[self.slices[kind]] += curvature * (logs.mean() if kind in self.tied else logs)
        # A channel that varies more is expected to be noisier, but not in proportion.
        self._offsets = {
            kind: np.log(spreads[: len(signs)]) if kind.endswith(_VARIANCES) else 0 * signs
            for kind, signs in self.signs.items()
        }
        direct = np.tile(np.maximum(spreads, np.sqrt(spreads)), (links.compounds, 1))
        hidden = np.full((links.nodes, links.nodes), PRIORS.hidden)
        slopes = PRIORS.slope * np.sqrt(spreads / spreads[:, None])
        slopes = np.vstack([slopes, PRIORS.direct * direct])
        self.link_spreads = np.vstack([slopes, hidden, *[slopes] * links.blocks]).ravel()

    def unpack(self, vector: Floats, chosen: Ints) -> Values:
        table = np.zeros(self.links.count)
        table[chosen] = vector[self.size :]
        slopes, hidden = self.links.tables(table)
        kinds = {kind: vector[own] + self._offsets[kind] for kind, own in self.slices.items()}
        return Values(kinds, slopes, hidden + hidden.T, self.links.by_block(table))

    def pack(self, by_kind: Mapping[str, Floats]) -> Floats:
        """A gradient, from that by each kind."""
        return np.concatenate(
            [by_kind[kind].sum(keepdims=True) if kind in self.tied else by_kind[kind] for kind in self.slices]
        )

    def each(self, by_kind: Mapping[str, float], otherwise: float) -> Floats:
        """One number for each parameter, from that of its kind."""
        return np.concatenate(
            [np.full(own.stop - own.start, by_kind.get(kind, otherwise)) for kind, own in self.slices.items()]
        )


def _levels(data: Observations, kind: str) -> Floats:
    """[set, level]: the blocks, the batches within them or the plates within those, if they add anything."""
    depth = ("block", "batch", "plate").index(kind) + 2
    keys = [origin[1:depth] for origin in data.origins]
    levels = sorted(set(keys))
    if len(levels) == len({key[:-1] for key in keys}):
        levels = []
    return np.array([[key == level for level in levels] for key in keys], dtype=float)
