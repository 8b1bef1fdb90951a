"""How each parameter moves the expected readings and their covariance.

Every parameter moves a mean along one direction, and a covariance by `u v' + v u'`, for directions from a
short list. Directions are whitened, so their lengths are in units of the noise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.arrays import Floats, Ints
from planner.models.continuous.interventions import Shelf
from planner.models.continuous.likelihood import Spread
from planner.models.continuous.parameters import Layout
from planner.models.continuous.structural import Tangent, weighed

Singles = NDArray[np.float32]


class Term(NamedTuple):
    """Changes of `sizes` [set, change] along the directions numbered `first`, and `second` for a covariance.

    `columns` are their parameters: one each, or one for all where a kind is tied.
    """

    columns: Ints
    sizes: Floats
    first: Ints
    second: Ints

    @classmethod
    def joined(cls, terms: list[Term]) -> Term:
        return cls(*(np.concatenate(parts, axis=-1) for parts in zip(*terms, strict=True)))


class MeanDerivatives:
    """By the parameters of `layout`, followed by `links` in ascending order.

    `push` and `reading` are [set, whitened variable, node]: where a unit added to its equation, or to its
    reading, shows.
    """

    def __init__(
        self,
        tangent: Tangent,
        layout: Layout,
        shelf: Shelf,
        links: Ints,
        push: Singles,
        reading: Singles,
    ) -> None:
        self.tangent, self.layout, self.shelf = tangent, layout, shelf
        blocks, self.rows, self.targets = layout.links.cells(links)
        self.present = np.column_stack([tangent.exposure.blocks, np.ones(len(tangent.levels))])[:, blocks]
        """[set, link]: whether the link is the set's block's, or shared."""
        named = self._named(push, reading)
        self.directions: Singles = np.concatenate(list(named.values()), axis=2, dtype=np.float32)
        """[set, whitened variable, direction]."""
        ends = np.cumsum([own.shape[2] for own in named.values()])
        self._numbers = {
            name: np.arange(end - own.shape[2], end)
            for (name, own), end in zip(named.items(), ends, strict=True)
        }

    def _named(self, push: Singles, reading: Singles) -> dict[str, Singles]:
        named = self._downstream(push, reading, self.tangent.receive, self.tangent.edges)
        return named | self._by_strength(named)

    def _downstream(
        self, push: Singles, reading: Singles, receive: Floats, edges: Floats | Singles
    ) -> dict[str, Singles]:
        inputs, kinds = push * receive[:, None, :].astype(np.float32), self.tangent.values.kinds
        factors = [name for name in ("loading_response", "size_response") if len(kinds[name])]
        return {
            "push": push,
            "input": inputs,
            "children": inputs @ edges.mT.astype(np.float32),
            "reading": reading,
            **{name: (reading @ kinds[name].astype(np.float32))[:, :, None] for name in factors},
        }

    def _by_strength(self, named: dict[str, Singles]) -> dict[str, Singles]:
        """[set, whitened variable, compound]: all that a compound does to the means."""
        t, kinds = self.tangent, self.tangent.values.kinds
        if not t.dose_changes:
            return {}
        inhibited, knocked = self.shelf.activity.targets, self.shelf.abundance.targets
        sent, received = self._at_steady_state()
        lifts = t.undosed.activity * (kinds["lift"] - kinds["cut"] * sent[:, inhibited])
        shifts = t.undosed.abundance * (kinds["shift"] - kinds["deafness"] * received[:, knocked])
        total, owners = named["input"] @ t.slopes[:, t.size :].mT, np.eye(len(self.shelf.compounds))
        total += (named["children"][:, :, inhibited] * lifts[:, None]) @ owners[self.shelf.activity.compounds]
        total += (named["push"][:, :, knocked] * shifts[:, None]) @ owners[self.shelf.abundance.compounds]
        total[:, :, : len(kinds["toxicity"])] += named["loading_response"] * kinds["toxicity"]
        return {"strength": total.astype(np.float32)}

    def _at_steady_state(self) -> tuple[Floats, Floats]:
        """What each node sends and receives, before any reagent on it."""
        t = self.tangent
        moved = weighed(t.send * t.step, t.edges)
        return t.sent.value + t.sent.slope * t.step, t.received.value + t.received.slope * moved

    def of_means(self, groups: dict[str, Floats]) -> list[Term]:
        """For every set. `groups` gives each one's block, batch and plate."""
        t, at, measured = self.tangent, self._numbers, len(self._numbers["reading"])
        inhibited, knocked, sent, received = (
            self.shelf.activity.targets,
            self.shelf.abundance.targets,
            t.sent,
            t.received,
        )
        inputs, moved = t.inputs.copy(), weighed(t.send * t.step, t.edges)
        passed, taken = self._at_steady_state()
        inputs[:, : t.size] += t.send * t.step
        slopes = np.flatnonzero(self.rows < self.layout.links.sources)
        sending = t.gate * (sent.value_by_curvature + sent.slope_by_curvature * t.step)
        receiving = t.hearing * (received.value_by_curvature + received.slope_by_curvature * moved)
        toxic = t.exposure.compounds[:, : len(t.values.kinds["toxicity"])]
        return [
            self._term("baseline", np.ones((len(inputs), measured)), at["reading"]),
            *(
                self._term(kind, own.repeat(measured, axis=1), np.tile(at["reading"], own.shape[1]))
                for kind, own in groups.items()
            ),
            self._term("toxicity", toxic, at["loading_response"].repeat(toxic.shape[1])),
            self._term("loading_response", t.loading[:, None].repeat(measured, axis=1), at["reading"]),
            self._term("lift", t.exposure.activity, at["children"][inhibited]),
            self._term(
                "cut",
                -t.exposure.activity * passed[:, inhibited],
                at["children"][inhibited],
            ),
            self._term("shift", t.exposure.abundance, at["push"][knocked]),
            self._term(
                "deafness",
                -t.exposure.abundance * taken[:, knocked],
                at["push"][knocked],
            ),
            self._term("sending", sending, at["children"]),
            self._term("receiving", receiving, at["push"]),
            self._term("saturation", t.side * receiving, at["push"]),
            self._term(
                slopes,
                inputs[:, self.rows[slopes]] * self.present[:, slopes],
                at["input"][self.targets[slopes]],
            ),
            *(
                self._term(kind, change, at["strength"][compounds])
                for kind, (compounds, change) in t.dose_changes.items()
                if "strength" in at
            ),
        ]

    def _term(self, which: str | Ints, sizes: Floats, first: Ints, second: Ints | None = None) -> Term:
        """`which` is a kind of parameter, or places among the links."""
        if isinstance(which, str):
            columns = np.arange(self.layout.slices[which].start, self.layout.slices[which].stop)
        else:
            columns = self.layout.size + which
        return Term(columns, sizes, first, first if second is None else second)


class Derivatives(MeanDerivatives):
    """Of the means and the covariance in one layer."""

    def __init__(self, tangent: Tangent, spread: Spread, layout: Layout, shelf: Shelf, links: Ints) -> None:
        self.spread, whitener = spread, spread.whitener.astype(np.float32)
        super().__init__(
            tangent, layout, shelf, links, whitener @ spread.paths.mT.astype(np.float32), whitener
        )

    def _named(self, push: Singles, reading: Singles) -> dict[str, Singles]:
        t, spread, sets = self.tangent, self.spread, self.spread.layer.sets
        edges = (t.edges[sets if self.shelf.blocks else slice(None)] * spread.stretch).astype(np.float32)
        named = self._downstream(push, reading, t.receive[sets], edges)
        named["level"] = level = reading @ spread.linked.mT.astype(np.float32)
        named["parents"] = (level * t.send[sets][:, None, :].astype(np.float32)) @ edges
        named["noise"] = reading @ (spread.driven / spread.variances[:, :, None]).mT.astype(np.float32)
        if spread.local:
            named["gain"] = spread.root.mT.astype(np.float32)
        return named | self._by_strength(named) if spread.layer.covariance is None else named

    def of_well_noise(self) -> list[Term]:
        """The variances that wells and conditions add."""
        spread, at = self.spread, self._numbers
        terms = [self._term(kind, own / 2, at["noise"], at["push"]) for kind, own in spread.driving.items()]
        terms += [
            self._term(kind, own / 2, at["reading"], at["reading"]) for kind, own in spread.reading.items()
        ]
        for (kind, response), variance in spread.factors.items():
            factor = at[response].repeat(len(at["reading"]))
            terms.append(self._term(kind, variance / 2, factor[:1], factor[:1]))
            terms.append(self._term(response, variance.repeat(len(factor), axis=1), at["reading"], factor))
        return [term for term in terms if term.sizes.any()]

    def of_network(self) -> list[Term]:
        """How the links, the curves and the reagents change the covariance."""
        t, spread, at, sets, links = (
            self.tangent,
            self.spread,
            self._numbers,
            self.spread.layer.sets,
            self.layout.links,
        )
        inhibited, knocked = self.shelf.activity.targets, self.shelf.abundance.targets
        edges, hidden = np.flatnonzero(self.rows < links.nodes), np.flatnonzero(self.rows >= links.sources)
        parents, children, low, high = (
            self.rows[edges],
            self.targets[edges],
            self.rows[hidden] - links.sources,
            self.targets[hidden],
        )
        roots, receiving = (
            np.sqrt(spread.variances) * spread.hearing,
            (t.hearing * t.received.slope_by_curvature)[sets],
        )
        return [
            self._term(
                "cut",
                -(t.exposure.activity * t.sent.slope[:, inhibited])[sets],
                at["level"][inhibited],
                at["children"][inhibited],
            ),
            self._term(
                "deafness",
                -(t.exposure.abundance * t.received.slope[:, knocked])[sets],
                at["parents"][knocked],
                at["push"][knocked],
            ),
            self._term(
                "calming",
                t.exposure.abundance[sets] * spread.own_noise[:, knocked] / 2,
                at["noise"][knocked],
                at["push"][knocked],
            ),
            self._term("sending", (t.gate * t.sent.slope_by_curvature)[sets], at["level"], at["children"]),
            self._term("receiving", receiving, at["parents"], at["push"]),
            self._term("saturation", t.side[sets] * receiving, at["parents"], at["push"]),
            self._term(
                edges,
                t.send[sets][:, parents]
                * t.receive[sets][:, children]
                * spread.stretch[:, parents, children]
                * self.present[sets][:, edges],
                at["level"][parents],
                at["push"][children],
            ),
            self._term(
                hidden,
                roots[:, low] * roots[:, high] * spread.closeness[:, low, high],
                at["push"][low],
                at["push"][high],
            ),
        ]

    def of_departures(self) -> Term:
        spread, at, local = self.spread, self._numbers, self.spread.local
        assert local
        roots, (low, high) = np.sqrt(spread.variances) * spread.hearing, local.hidden
        sizes = [
            spread.layer.seen,
            spread.own_reading / 2,
            spread.variances / 2,
            self.tangent.local_slopes[spread.layer.sets][:, *local.edges],
            roots[:, low] * roots[:, high] * self.tangent.values.hidden[low, high],
        ]
        first = [at["reading"], at["reading"], at["noise"], at["level"][local.edges[0]], at["push"][low]]
        second = [at["gain"], at["reading"], at["push"], at["push"][local.edges[1]], at["push"][high]]
        return Term(
            np.arange(len(local.spreads)), np.hstack(sizes), np.concatenate(first), np.concatenate(second)
        )

    def of_turning(self, groups: dict[str, Floats]) -> tuple[Term, Ints, Floats]:
        """Whatever moves a node's input along its bend also changes the slopes into it.

        Gives that change for each node's input, the parameters that move an input, and [set, node, those].
        """
        t, at, sets = self.tangent, self._numbers, self.spread.layer.sets
        means, into = Term.joined(self.of_means(groups)), np.zeros((t.size, self.directions.shape[2]))
        into[:, at["input"]], into[:, at["children"]] = np.eye(t.size), t.edges.mean(axis=0).T
        moving = into[:, means.first].any(axis=0)
        turning = Term(np.arange(t.size), (t.hearing * t.received.turn)[sets], at["parents"], at["push"])
        return (
            turning,
            means.columns[moving],
            into[:, means.first[moving]] * means.sizes[sets][:, None, moving],
        )
