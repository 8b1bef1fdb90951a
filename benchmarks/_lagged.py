"""Rankings of edges [source, target] by regressing each variable on all of them, one step earlier.

`series` is [series, time, variable], at evenly spaced `times`. A variable's own lag is always an input.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, lars_path
from sklearn.model_selection import GroupKFold

_FOLDS = 5
_TREES = 1000


def lasso_path(series: np.ndarray, times: np.ndarray, standardise: bool = True) -> np.ndarray:
    """An edge ranks by the largest penalty at which the lasso keeps it."""
    before, after = (own - own.mean(axis=0) for own in _pairs(series, standardise))
    columns = []
    for target in after.T:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            penalties, _, path = lars_path(before, target, method="lasso")
        columns.append(((path[:, 1:] != 0) * penalties[:-1]).max(axis=1))
    return np.transpose(columns)


def cross_validated_lasso(series: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The size of the standardised coefficient. Whole series are held out to choose the penalty."""
    before, after = _pairs(series, standardise=True)
    folds = list(GroupKFold(_FOLDS).split(before, groups=np.arange(len(series)).repeat(len(times) - 1)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.abs([LassoCV(cv=folds, eps=0.01).fit(before, target).coef_ for target in after.T]).T


def forest(series: np.ndarray, times: np.ndarray, trees: int = _TREES) -> np.ndarray:
    """As dynGENIE3 (Huynh-Thu and Geurts, 2018): the forests predict dx/dt + decay x.

    A variable's decay rate is that of an exponential through the extremes of a series, at its fastest.
    """
    logs = np.log(np.maximum(series, 1e-6))
    decay = (np.ptp(logs, axis=1) / np.abs(times[logs.argmax(axis=1)] - times[logs.argmin(axis=1)])).max(
        axis=0
    )
    before, after = _pairs(series, standardise=False)
    made = (after - before) / (times[1] - times[0]) + decay * before
    model = RandomForestRegressor(trees, max_features="sqrt", random_state=0)
    ranking = np.transpose(
        [model.fit(before, target / target.std()).feature_importances_ for target in made.T]
    )
    np.fill_diagonal(ranking, 0)
    return ranking / ranking.sum(axis=0)


def _pairs(series: np.ndarray, standardise: bool) -> tuple[np.ndarray, np.ndarray]:
    scaled = series / series.std(axis=(0, 1)) if standardise else series
    return np.concatenate(scaled[:, :-1]), np.concatenate(scaled[:, 1:])


BASELINES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "lasso path": lasso_path,
    "lasso path, unscaled": partial(lasso_path, standardise=False),
    "lasso, cross-validated": cross_validated_lasso,
    "random forest": forest,
}
