"""Sentences on how continuous data were read."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from planner.models.continuous.fit import ContinuousFit
from planner.models.continuous.inference import dead_log_odds
from planner.models.continuous.interventions import MOST_BLOCKS
from planner.records.wording import count, listing

_NOTABLE_OVERCOUNT = 1.5
_BEFORE_SCALES, _AFTER_SCALES = "Transform: ", ". Set `transform` in the panel to change it."


def describe(fit: ContinuousFit, nodes: Sequence[str], finished: bool) -> list[str]:
    """`finished` says that the search ran out of rivals to try, rather than out of work."""
    optimum, model = fit.scored.optimum, fit.point.model
    by_scale = defaultdict(list)
    for name, scale in sorted(
        zip(model.data.variables, model.data.scales, strict=True), key=lambda item: item[0]
    ):
        by_scale[scale.name].append(name)
    notes = [
        _transform_note(by_scale),
        *model.data.notes,
    ]
    if (overcount := model.variation.overcount) > _NOTABLE_OVERCOUNT:
        notes.append(
            "The network leaves part of the responses unexplained, and conditions that share reagents share "
            f"that error, so {overcount:.1f} conditions count as one."
        )
    if patterns := len(model.variation.artefacts):
        notes.append(f"Allowed for {count(patterns, 'pattern')} of noise that many readings of a well share.")
    if (blocks := len({origin.block for origin in model.data.origins})) > MOST_BLOCKS:
        notes.append(
            f"The {blocks} blocks share all but their baselines. At most {MOST_BLOCKS} can be compared."
        )
    if not optimum.converged:
        notes.append("The last fit reached its limit of steps before it converged, so confidences are rough.")
    if not finished:
        notes.append(
            "The search reached its limit of work, so some rival networks were weighed only roughly."
        )
    acted_on = defaultdict(list)
    for compound, node in fit.structure.direct:
        acted_on[model.shelf.compounds[compound]].append(nodes[node])
    hedge = "In the best fit, " * bool(model.knots)
    notes += [
        f"{hedge}{name} acts directly on {listing(sorted(own), 12)}."
        for name, own in sorted(acted_on.items())
    ]
    activity, silent, parents = (
        model.shelf.activity,
        model.shelf.silent,
        [a for a, _ in fit.structure.edges()],
    )
    for actions, dead in ((activity, dead_log_odds(optimum) > 0), (silent, np.isin(silent.targets, parents))):
        notes += [
            f"{model.shelf.compounds[actions.compounds[k]]} did nothing to {nodes[actions.targets[k]]}: "
            "its children follow it as before."
            for k in np.flatnonzero(dead)
        ]
    return notes


def transform_in(notes: Sequence[str]) -> str:
    """The scales that a network's notes name, such as `log`; empty if they name none."""
    own = (note for note in notes if note.startswith(_BEFORE_SCALES))
    return next(own, "").removeprefix(_BEFORE_SCALES).removesuffix(_AFTER_SCALES)


def _transform_note(by_scale: dict[str, list[str]]) -> str:
    *rarer, commonest = sorted(by_scale, key=lambda scale: (len(by_scale[scale]), scale))
    parts = [f"{scale} for {listing(by_scale[scale], len(by_scale[scale]))}" for scale in rarer]
    scales = "; ".join([*parts, f"{commonest} for the rest"]) if rarer else commonest
    return _BEFORE_SCALES + scales + _AFTER_SCALES
