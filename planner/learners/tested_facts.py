"""Weighted independence facts from wells.

There is one experiment without cuts, and one for each target that a reagent cuts. Each pools the wells in
which its target is cut, and treats the readings of any other cut target as missing, so that combinations
that were run only once still count. Real reagents cut in part or not at all; a dependence that outlives
one is therefore read as such only if it kept its strength while another was lost. A reagent also sets its
target at random, so what it shifts descends from that target.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt

import numpy as np

from planner.arrays import Bools, Floats, Ints
from planner.graphs.separation import DIRECTED, INTERVENED, surviving
from planner.progress import track
from planner.quality.responses import reagent_responses
from planner.quality.summary import thinned
from planner.records.facts import Experiment
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.sat.facts import Facts
from planner.stats.independence import Contingencies, PartialCorrelations, Tester
from planner.stats.local_tests import LocalTests, local_tests
from planner.stats.transform import choose_scales, rescale

_MOST_CELLS = 24_000
_CLEAR_EVIDENCE = 3.0
# Weights in log-odds, set on simulated labs. Evidence beyond `_FULLY_TRUSTED` counts by its logarithm.
_LEAST_EVIDENCE, _FULLY_TRUSTED = 0.3, 6.0
_SHIFTED, _STILL = 8.0, -4.0
_INDEPENDENCE_GAIN = 3.0
_PLAINLY_VISIBLE = 1.5
_FACTS_PER_PAIR = 4


@dataclass(frozen=True, eq=False)
class Gathered:
    """`linked` marks the pairs that no test separated, `negligible` the edges that are below the floor."""

    facts: Facts
    linked: Bools
    negligible: Bools
    untested: Bools
    tests: int
    uncut: Tester


def gather_facts(measurements: Measurements, panel: Panel) -> Gathered:
    size, floor = len(measurements.variables), panel.effect_floor
    cuts = np.eye(1 + 2 * size, 2 * size, k=-1, dtype=bool).reshape(-1, 2, size)
    testers = dict(_testers(measurements, panel, cuts))
    uncut = local_tests(testers[0], ~np.eye(size, dtype=bool), floor)
    visible = _visibility(testers[0], size, floor)
    descent, negligible = _descent(measurements, panel, cuts)
    parts, tests, untested = [descent], 0, np.ones(size, bool)
    for experiment, tester in track(testers.items(), "Testing independence"):
        target = cuts[experiment].any(axis=0)
        near = target | uncut.linked[target].any(axis=0)
        local = local_tests(tester, uncut.linked & (near | near[:, None]), floor) if experiment else uncut
        tests += int(np.count_nonzero(local.found.rows))
        untested[local.questions[local.found.rows > 0, :2]] = False
        x, y = local.questions[:, :2].T
        small = np.zeros((size, size), bool)
        np.logical_or.at(small, (x, y), local.found.size(errors=1.645) < floor)
        # A target that is held still may hide its own effects.
        negligible |= (
            (small | small.T) & surviving(cuts[experiment])[DIRECTED] & ~cuts[experiment, INTERVENED, :, None]
        )
        evidence = local.found.evidence(floor)
        if experiment:
            evidence[(evidence > 0) & ~_outlived(local, testers[0], cuts[experiment], floor)] = 0
        # Independence says little where even a connection would have been too faint to see.
        evidence *= np.where(evidence > 0, 1, _INDEPENDENCE_GAIN * visible[x, y])
        parts.append(_as_facts(cuts, experiment, local.questions, evidence))
    return Gathered(Facts.join(parts), uncut.linked, negligible, untested, tests, testers[0])


def _visibility(tester: Tester, size: int, floor: float) -> Floats:
    """From 0 to 1 for each pair: how plainly their strongest link of one or two steps would show."""
    strength = (
        np.nan_to_num(tester(np.argwhere(np.ones((size, size)))).size()).reshape(size, size).clip(max=1)
    )
    np.fill_diagonal(strength, 1)
    expected = (strength[:, :, None] * strength).max(axis=1)
    return np.asarray(np.minimum(expected / (_PLAINLY_VISIBLE * floor), 1) ** 2)


def _testers(measurements: Measurements, panel: Panel, cuts: Bools) -> Iterator[tuple[int, Tester]]:
    names, discrete = measurements.variables, measurements.states is not None
    few = thinned(measurements, max(2, _MOST_CELLS // len(measurements)))
    values, weights = few.rows(), few.row_weights()
    if not discrete:
        values = rescale(values, choose_scales(few.rows_by_condition(), panel.transform))
    numbers: dict[object, int] = {}
    keys = [k if len(well.values) > 1 else (well.condition, well.group) for k, well in enumerate(few.wells)]
    lengths = [len(well.values) for well in few.wells]
    units = np.repeat([numbers.setdefault(key, len(numbers)) for key in keys], lengths)
    targets = (
        [panel.targets(well.condition, effect) for effect in ("abundance", "activity")] for well in few.wells
    )
    held = np.repeat([Experiment(*cut).cuts(names) for cut in targets], lengths, axis=0)
    for experiment, cut in enumerate(cuts):
        if len(rows := np.flatnonzero(held[:, cut].all(axis=1))):
            table = np.where((held[rows] & ~cut).any(axis=1), np.nan, values[rows])
            if discrete:
                yield experiment, Contingencies(table, units[rows], weights[rows])
            else:
                yield experiment, PartialCorrelations(table, units[rows])


def _outlived(local: LocalTests, uncut: Tester, cut: Bools, floor: float) -> Bools:
    """Which associations kept half their strength under a cut that clearly weakened one at its target."""
    before, after = uncut(local.questions), local.found
    at_target = cut[:, local.questions[:, :2]].any(axis=(0, 2))
    weakened = (before.evidence(floor) > _CLEAR_EVIDENCE) & (after.size(errors=2) < before.size(errors=-1))
    return np.asarray((weakened & at_target).any() & (after.size() > before.size() / 2))


def _as_facts(cuts: Bools, experiment: int, questions: Ints, evidence: Floats) -> Facts:
    """Tests of one pair reuse the same rows, so only the least dependent few are kept, at a discount."""
    members, given = np.unique(questions[:, 2:], axis=0, return_inverse=True)
    excess = np.maximum(evidence / _FULLY_TRUSTED, 1)
    trusted = np.minimum(evidence, _FULLY_TRUSTED * (1 + np.log(excess) / 2))
    alike = defaultdict(list)
    for k in np.argsort(evidence, kind="stable").tolist():
        if abs(evidence[k]) > _LEAST_EVIDENCE:
            alike[questions[k, 0], questions[k, 1], evidence[k] > 0].append(k)
    rows = [
        (
            experiment,
            given[k],
            x,
            y,
            trusted[k] / sqrt(min(len(tests), _FACTS_PER_PAIR)),
        )
        for (x, y, _), tests in alike.items()
        for k in tests[:_FACTS_PER_PAIR]
    ]
    return Facts.of(cuts, (members[:, :, None] == np.arange(cuts.shape[2])).any(axis=1), sorted(rows))


def _descent(measurements: Measurements, panel: Panel, cuts: Bools) -> tuple[Facts, Bools]:
    """Each shift as a dependence on a target that is set from outside; and what each target left still."""
    names, responses = measurements.variables, reagent_responses(measurements, panel)
    rows, still = [], np.zeros((len(names), len(names)), bool)
    for reagent, changed, unchanged in zip(
        responses.reagents, responses.changed, responses.unchanged, strict=True
    ):
        targets = panel.reagents[reagent].targets
        if len(targets) == 1 and changed.any():
            target = names.index(targets[0])
            still[target] |= unchanged
            experiment = 1 + INTERVENED * len(names) + target
            for variable in np.flatnonzero(changed | unchanged).tolist():
                if variable != target:
                    rows.append((experiment, 0, target, variable, _SHIFTED if changed[variable] else _STILL))
    return Facts.of(cuts, np.zeros((1, len(names)), bool), rows), still
