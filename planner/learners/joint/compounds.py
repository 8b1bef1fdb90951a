"""What a continuous fit says beyond edges: where compounds act, their dose curves, and how blocks differ."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, cast

import numpy as np
from scipy.special import ndtr

from planner.arrays import Floats
from planner.models.continuous.fit import ContinuousFit
from planner.records.network import Difference, DoseCurve, Input, Network, Status
from planner.records.pair_table import Z_90
from planner.search.posterior import Posterior
from planner.search.score import Pair, Structure

if TYPE_CHECKING:
    from planner.learners.joint.gated import GatedFit

_CLAIMED, _MENTIONED = 0.9, 0.3
_CLAIMED_DIFFERENCE = 0.98
"""Higher, since a slope of its own also takes up whatever the curves miss in one block."""
_MOST_FOR_A_RIVAL = 0.5
_EFFICACY_THAT_MATTERS = 0.25


def with_compounds(network: Network, posterior: Posterior) -> Network:
    fit = posterior.best if posterior.measurements.states is None else cast("GatedFit", posterior.best).fit
    assert isinstance(fit, ContinuousFit)
    found = (*_of_slopes(posterior, fit), *_of_reagents(fit)) if fit.links.blocks else ()
    return replace(
        network,
        inputs=_inputs(posterior, fit),
        dose_curves=_dose_curves(posterior, fit),
        differences=tuple(sorted(found, key=lambda own: (-own.confidence, own.source, own.target or ""))),
    )


def _inputs(posterior: Posterior, fit: ContinuousFit) -> tuple[Input, ...]:
    """An inhibitor that moves its own target's reading is left out, as that says nothing of the network."""
    shelf, size, found = fit.point.model.shelf, len(posterior.nodes), []
    own_readings = set(zip(shelf.activity.compounds.tolist(), shelf.activity.targets.tolist(), strict=True))
    tried = {shelf.doses[name][0] for name in posterior.reagents_tried} | {len(shelf.highest)}
    for (k, node), chance in _chances(posterior, lambda structure: structure.direct):
        if k in tried and (k, node) not in own_readings:
            slopes = fit.point.tangent.slopes[:, size + k, node]
            sign = int(np.sign(slopes[np.abs(slopes).argmax()])) or None
            found.append(Input(shelf.compounds[k], posterior.nodes[node], _status(chance), chance, sign))
    return tuple(sorted(found, key=lambda own: (own.compound, posterior.panel.nodes.index(own.target))))


def _dose_curves(posterior: Posterior, fit: ContinuousFit) -> tuple[DoseCurve, ...]:
    """Of the compounds that were tried at several doses and act on something."""
    shelf, (logs, covariance) = fit.point.model.shelf, fit.estimates("potency")
    tried = [shelf.doses[name][0] for name in posterior.reagents_tried]
    acting, curves = _acting(fit), []
    for k, log, error, steepness in zip(
        shelf.titrated, logs, np.sqrt(np.diag(covariance)), fit.estimates("steepness")[0], strict=True
    ):
        if tried.count(k) > 1 and k in acting:
            doses = shelf.highest[k] * np.exp(np.array([0, -Z_90, Z_90]) * error - log)
            potency, low, high, hill = (float(f"{own:.3g}") for own in (*doses, math.exp(steepness)))
            curves.append(DoseCurve(shelf.compounds[k], potency, low, high, hill))
    return tuple(curves)


def _of_slopes(posterior: Posterior, fit: ContinuousFit) -> Iterator[Difference]:
    shelf, size = fit.point.model.shelf, len(posterior.nodes)
    names, effects = (
        posterior.nodes + shelf.compounds,
        [*map(posterior.best.effects, range(len(shelf.blocks)))],
    )
    for (source, node), chance in _chances(posterior, Structure.differing):
        if (source, node) not in fit.structure.differing():
            continue
        slopes = fit.slopes_by_block(source, node)[0]
        if source < size:
            slopes = np.where(slopes == 0, 0, [own.size[source, node] for own in effects])
        sizes = _by_block(shelf.blocks, slopes)
        verdict = names[source], names[node], _status(chance, _CLAIMED_DIFFERENCE), chance, sizes
        yield Difference("edge" if source < size else "input", *verdict)


def _of_reagents(fit: ContinuousFit) -> Iterator[Difference]:
    shelf, (values, covariance) = fit.point.model.shelf, fit.estimates("efficacy")
    exposure = fit.point.model.exposure
    for k in sorted(_acting(fit)):
        own, chance = k + len(shelf.compounds) * np.arange(len(shelf.blocks)), 0.0
        tried = own[exposure.compounds[:, k] @ exposure.blocks > 0]
        pairs = list(combinations(tried, 2))
        for a, b in pairs:
            error = math.sqrt(covariance[a, a] + covariance[b, b] - 2 * covariance[a, b])
            doubt = float(ndtr((_EFFICACY_THAT_MATTERS - abs(values[a] - values[b])) / error))
            chance = max(chance, round(1 - len(pairs) * doubt, 4))
        if chance > _MOST_FOR_A_RIVAL:
            sizes = _by_block(shelf.blocks, np.where(np.isin(own, tried), 1 + values[own], np.nan))
            yield Difference("reagent", shelf.compounds[k], None, _status(chance), chance, sizes)


def _acting(fit: ContinuousFit) -> set[int]:
    shelf, parents = fit.point.model.shelf, [a for a, _ in fit.structure.edges()]
    inhibiting = shelf.activity.compounds[np.isin(shelf.activity.targets, parents)]
    return {*inhibiting.tolist(), *shelf.abundance.compounds.tolist(), *(k for k, _ in fit.structure.direct)}


def _chances(
    posterior: Posterior, parts: Callable[[Structure], Collection[Pair]]
) -> list[tuple[Pair, float]]:
    """The support for each of the `parts` of the best structure or a rival, where it is worth a mention."""
    held = set(parts(posterior.structure))
    against = dict.fromkeys(held, 0.0)
    for rival in posterior.rivals:
        for pair in held.symmetric_difference(parts(rival.structure)):
            against[pair] = against.get(pair, 0.0) + math.exp(-rival.margin)
    chances = {
        pair: 1 / (1 + min(odds**posterior.trust, 1.5))
        if pair in held
        else min(odds / (1 + odds), _MOST_FOR_A_RIVAL)
        for pair, odds in against.items()
    }
    return [(pair, round(chance, 4)) for pair, chance in sorted(chances.items()) if chance >= _MENTIONED]


def _status(chance: float, least: float = _CLAIMED) -> Status:
    return "present" if chance >= least else "unknown"


def _by_block(blocks: tuple[str, ...], sizes: Floats) -> dict[str, float | None]:
    return {
        block: round(size, 4) if math.isfinite(size) else None
        for block, size in zip(blocks, sizes.tolist(), strict=True)
    }
