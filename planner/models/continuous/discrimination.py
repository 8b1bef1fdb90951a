"""How well a batch would tell a fit from its rivals, once each rival has adapted to it.

A rival is the fit with some links toggled and all else free, the batch's own offsets included. So wells are
worth nothing where a rival can mimic them by a reagent's strength or the day's drift, and a treated well
needs others to be compared with (Atkinson and Fedorov, Biometrika 62:57, 1975).
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from planner.arrays import Floats, Ints
from planner.models.continuous.derivatives import Singles
from planner.models.continuous.prospect import Prospect, squared_gaps
from planner.models.continuous.scoring import Expansion, sweep
from planner.records.condition import Condition
from planner.search.score import Doubts

_MOST_JOINT_EDGES = 160
"""Less likely ones are weighed an equation at a time."""
_CONDITIONS_AT_ONCE = 48
_SETS_SAMPLED = 24
_LINK_VOLUME = 3.0
"""What a rival gains, besides the prior's odds, for each link fewer that it has to fit."""
_ALLOWANCE = 2.0
"""An overstatement differs between conditions, and a planner would seek out the largest."""


class JointDiscrimination:
    """The doubts' `squares` are in model units. Parameters are the offsets, the layout's, then the links."""

    def __init__(self, expansion: Expansion, doubts: Doubts) -> None:
        fit = expansion.at
        self._point, model, self._doubts = fit.optimum.point, fit.optimum.point.model, doubts
        self._measured, self._joint = len(model.data.variables), min(len(doubts.squares), _MOST_JOINT_EDGES)
        # A typical block would show only the average of a difference between two.
        self._blocks = model.shelf.blocks if model.links.blocks == 2 else [None]
        rivals = [model.links.of(rival) ^ fit.held for rival in doubts.rivals]
        lacking = (doubts.sources * model.links.nodes + doubts.targets)[: self._joint].tolist()
        changes = [*rivals, *(frozenset([link]) for link in lacking)]
        self._links = np.array(sorted(fit.held.union(*changes)), dtype=int)
        self._held = np.isin(self._links, self._point.chosen)
        self._places = [np.searchsorted(self._links, sorted(change)) for change in changes]
        self._sizes = [
            None if change & fit.held else _added_sizes(expansion, change) for change in rivals
        ] + list(np.sqrt(doubts.squares[: self._joint, None]))
        first, self._values = model.layout.size, np.zeros(len(self._links))
        variances = np.diag(fit.optimum.curvature.covariance)[first:]
        self._values[self._held] = _root_mean_squares(self._point.vector[first:], variances)
        days = np.eye(self._measured) / model.layout.own_spreads["batch"] ** 2
        self._curvature: Floats = block_diag(days, fit.stiffened(self._links).matrix)
        self._so_far, self._first_steps = self._closest(self._curvature)
        self._columns: Ints = np.empty(0, dtype=int)
        self._rows: list[Singles] = []
        self._steady = np.empty((0, len(rivals) + len(doubts.squares)))
        """What a well tells whatever else the batch holds: by covariances, and of the less likely edges."""
        self._overstated = np.zeros(self._steady.shape[1])
        self._overstated[: len(rivals)] = self._overstatements(rivals)

    def extend(self, conditions: Sequence[Condition], times: Sequence[float]) -> None:
        for start in range(0, len(conditions), _CONDITIONS_AT_ONCE):
            part = slice(start, start + _CONDITIONS_AT_ONCE)
            rows, steady = self._foresee(conditions[part], times[part])
            self._rows.append(rows)
            self._steady = np.vstack([self._steady, steady])

    def weigh(self, wells: Floats) -> tuple[Floats, Floats]:
        ends = np.cumsum([len(rows) for rows in self._rows])[:-1]
        run = (
            np.concatenate(
                [
                    rows[own > 0] * np.sqrt(own[own > 0], dtype=np.float32)[:, None, None]
                    for rows, own in zip(self._rows, np.split(wells, ends), strict=True)
                ]
            )
            .reshape(-1, len(self._columns))
            .astype(float)
        )
        curvature = self._curvature.copy()
        curvature[np.ix_(self._columns, self._columns)] += run.T @ run
        apart, steps = self._closest(curvature)
        rates, own = self._steady.copy(), steps[self._columns].astype(np.float32)
        gained = wells @ rates
        gained[: len(apart)] += apart - self._so_far
        rates[:, : len(apart)] += np.concatenate([squared_gaps(rows, own) for rows in self._rows]) / 2
        false = np.minimum(rates, self._overstated)
        return np.maximum(gained - wells @ false, 0), rates - false

    def _closest(self, curvature: Floats) -> tuple[Floats, Floats]:
        """How close each rival can come to the fit, in nats, and [parameter, rival] the step to it.

        A rival that only adds links could match the fit exactly, so there the fit has to match the rival.
        """
        (swept, following), others = sweep(curvature, self._held), len(curvature) - len(self._held)
        forces = np.zeros((len(self._links), len(self._places)))
        for own, places, sizes in zip(forces.T, self._places, self._sizes, strict=True):
            own[places] = (
                np.linalg.solve(swept[np.ix_(places, places)], self._values[places])
                if sizes is None
                else sizes
            )
        steps = np.vstack([np.zeros((others, forces.shape[1])), forces])
        steps[np.concatenate([np.ones(others, dtype=bool), self._held])] = -following @ forces
        return np.abs(np.einsum("lq,lq->q", forces, swept @ forces)) / 2, steps

    def _foresee(self, conditions: Sequence[Condition], times: Sequence[float]) -> tuple[Singles, Floats]:
        doubts, rows, steady = self._doubts, [], []
        unlikely = slice(self._joint, None)
        for block in self._blocks:
            prospect = Prospect(self._point, conditions, block, times)
            columns, parts, _ = prospect.mean_rows(self._links)
            # Where a fitted loop runs away, the model foresees nothing.
            settles = prospect.tangent.stable[:, None]
            means = np.concatenate(list(parts)) * settles[:, :, None]
            # A day's offset moves the readings as their baseline does, which comes first.
            rows.append(np.concatenate([means[:, :, : self._measured], means], axis=2))
            self._columns = np.concatenate([np.arange(self._measured), self._measured + columns])
            together = prospect.covariance_divergences(self._links, self._first_steps[self._measured :])
            alone = prospect.slope_information()[:, doubts.sources[unlikely], doubts.targets[unlikely]]
            steady.append(np.hstack([together, alone * doubts.squares[unlikely] / 2]) * settles)
        stacked = np.concatenate(rows, axis=1) / np.float32(np.sqrt(len(rows)))
        return np.nan_to_num(stacked), np.nan_to_num(np.mean(steady, axis=0), posinf=1e3)

    def _overstatements(self, rivals: Sequence[frozenset[int]]) -> Floats:
        """For each rival, the part of a usual well's worth that its true margin does not bear out.

        That is much for a rival as far off as a reversal.
        """
        model, held, count = self._point.model, set(self._point.chosen.tolist()), len(rivals)
        dropped = np.array([len(change & held) for change in rivals])
        fewer = 2 * dropped - [len(change) for change in rivals]
        expected = self._doubts.margins + dropped / 2 + fewer * (np.log(model.links.nodes) + _LINK_VOLUME)
        false_share = (1 - expected.clip(0) / (self._so_far[:count] + 1e-9)).clip(0) * (dropped > 0)
        origins = model.data.origins[:: 1 + len(model.data.origins) // _SETS_SAMPLED]
        rows, steady = self._foresee(
            [origin.condition for origin in origins], [origin.time for origin in origins]
        )
        usual = (
            steady[:, :count]
            + squared_gaps(rows, self._first_steps[self._columns, :count].astype(np.float32)) / 2
        )
        return np.asarray(_ALLOWANCE * false_share * usual.mean(axis=0))


def _added_sizes(expansion: Expansion, change: frozenset[int]) -> Floats:
    """What to expect of each added link, if they are there."""
    quadratic, places = expansion.quadratic, expansion.quadratic.places(change)
    covariance = np.linalg.inv(quadratic.swept[np.ix_(places, places)])
    return _root_mean_squares(covariance @ quadratic.pulls[places], np.diag(covariance))


def _root_mean_squares(estimates: Floats, variances: Floats) -> Floats:
    """Each with its likelier sign."""
    return np.asarray(np.copysign(np.sqrt(estimates**2 + np.abs(variances)), estimates))
