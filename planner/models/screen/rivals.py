"""Changes that take several equations at once: turning a link round, and routing it through another gene."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planner.models.screen.choosing import Chooser
from planner.models.screen.equations import EDGE
from planner.models.screen.system import FAINT

VOUCHING = 2.0
"""The log evidence with which a gene's own guides bear out its edges, or refute them."""
_DECISIVE = 10.0
_HOPELESS = 25.0
_OVERRULING = 5.0
"""Guides that clearly refute a gene's edges count this many times over, against any number of cells."""
_MOST_REROUTED = 60
_SHARED = 0.25
_ROUNDS, _SETTLED = 6, 0.3


class Change(NamedTuple):
    """The `sources` stop acting on the `targets`. They go by way of `relay`, if there is one.

    Or else the one source is `deposed`, and its targets look elsewhere; or the one edge is turned round.
    """

    sources: tuple[int, ...]
    targets: tuple[int, ...]
    relay: int | None = None
    deposed: bool = False

    @property
    def nodes(self) -> tuple[int, ...]:
        """Those whose equations it changes."""
        return *self.targets, self.sources[0] if self.relay is None else self.relay


class Rivals:
    def __init__(self, chooser: Chooser) -> None:
        self.chooser, self.system = chooser, chooser.system

    def turns(self) -> Iterator[Change]:
        """Those worth trying, each as things stand when it is asked for."""
        equations, required = self.system.equations, self.chooser.rules.required
        for b, own in enumerate(equations):
            for a in sorted(set(own.sources.tolist())):
                if a in equations[b].sources and not (required[a, b] or self._is_oriented(a, b)):
                    yield Change((a,), (b,))

    def depositions(self) -> Iterator[Change]:
        """A gene that is read well may pass for its own regulator, unless its guides bear its edges out."""
        equations, required = self.system.equations, self.chooser.rules.required
        for a, children in sorted(self._children().items()):
            targets = tuple(b for b in children if a in equations[b].sources and not required[a, b])
            if targets and self.system.vouching(a, targets) < _DECISIVE:
                yield Change((a,), targets, deposed=True)

    def _children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = defaultdict(list)
        for b, own in enumerate(self.system.equations):
            for a in own.sources[own.kinds == EDGE].tolist():
                children[a].append(b)
        return children

    def detours(self) -> Iterator[Change]:
        """A parent that a gene's children share may really be its own, which few counts would hide."""
        equations, required = self.system.equations, self.chooser.rules.required
        children = self._children()

        def sharing(sources: tuple[int, ...], relay: int) -> tuple[int, ...]:
            own = (
                b for b in children[relay] if relay in equations[b].sources and not required[sources, b].any()
            )
            return tuple(b for b in own if not {*sources}.isdisjoint(equations[b].sources.tolist()))[
                :_MOST_REROUTED
            ]

        for relay, own in sorted(children.items()):
            others = Counter(a for b in own for a in set(equations[b].sources.tolist()) - {relay})
            shared = tuple(
                a for a, count in sorted(others.items()) if count > 1 and count >= _SHARED * len(own)
            )
            for sources in dict.fromkeys([shared, *((a,) for a in shared)]) if shared else ():
                if targets := sharing(sources, relay):
                    yield Change(sources, targets, relay)
            for a in sorted(others.keys() & equations[relay].sources.tolist()):
                targets = sharing((a,), relay)
                yield from [Change((a,), targets, relay)] * (len(targets) > 1 and a not in shared)
                yield from (Change((a,), (b,), relay) for b in targets if a in equations[b].sources)

    def make(self, change: Change) -> float:
        """The gain in log posterior; the system is left changed."""
        chooser, (sources, targets, relay, deposed) = self.chooser, change
        if deposed:
            # The targets of a hub share its curve, which the fit would gladly give a gene of its own.
            refuted = max(-self.system.vouching(sources[0], targets) - VOUCHING, 0.0)
            gain = (
                sum(chooser.choose(b, without=sources).gain for b in targets)
                + chooser.choose(sources[0]).gain
            )
            stand_ins = Counter(a for b in targets for a in set(self.system.equations[b].sources.tolist()))
            for a in sorted(a for a, count in stand_ins.items() if 2 * count > len(targets) > 2):
                gain += chooser.refit(a) + sum(chooser.refit(b) for b in targets)
            gain += _OVERRULING * refuted
        elif relay is None:
            (a,), (b,) = sources, targets
            # While `a` keeps its parents, its descendants would pass for causes of `b`.
            below = np.flatnonzero(np.abs(self.system.cell_effects.rows(np.array([a]))[0]) > FAINT)
            barred = {a} | {*below.tolist()} - {*self.system.equations[b].sources.tolist()}
            gain = chooser.choose(b, without=barred).gain + chooser.choose(a, taking=b).gain
            gain += chooser.choose(b, without={a}).gain
        else:
            gain = sum(chooser.cut(b, sources) for b in targets) + chooser.choose(relay).gain
        return self._polished(change, gain)

    def improve(self, change: Change) -> float:
        """What the same equations gain without the change, which it must not be credited with."""
        return self._polished(change, self.chooser.choose(change.nodes[-1]).gain)

    def _polished(self, change: Change, gain: float) -> float:
        """Slopes of neighbours lean on one another, so they are refitted for as long as that could matter."""
        for _ in range(_ROUNDS):
            more = sum(self.chooser.refit(node) for node in change.nodes)
            gain += more
            if more < _SETTLED or gain + _ROUNDS * more < -_HOPELESS:
                break
        return gain

    def _is_oriented(self, a: int, b: int) -> bool:
        """Whether the guides have spoken so clearly that the reverse of `a -> b` need not be fitted."""
        system, observed = self.system, self.system.observed
        if not observed.read[a] or self.chooser.rules.forbidden[b, a]:
            return True
        if b in system.equations[a].sources:
            return False
        forward = system.vouching(a, (b,))
        return bool(forward - system.for_reverse(a, b) > _DECISIVE)
