"""What each guide is expected to do to its own target, from what the target's transcript shows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from scipy.stats import norm

from planner.arrays import Bools, Floats
from planner.models.screen.priors import PRIORS

_GUIDES_OF_PRIOR = 5.0
_ROUNDS = 10
_LEAST_UNSEEN, _IDLE = 0.05, 0.1


@dataclass(frozen=True, eq=False)
class Knocks:
    """A value for each entry of `aims`. The target's children see a push of about `usual`, with `spread`.

    A knock-out or a drug removes activity and may leave the transcript. So where even a gene's best guide
    shows less than a whole knock, about `unseen` of the push is missing from the reading, give or take as
    much. `shown` is the rest, with the variance `noise`. `typical` is the push of a guide yet to be tried.
    """

    usual: Floats
    spread: Floats
    unseen: Floats
    shown: Floats
    noise: Floats
    typical: float

    @classmethod
    def of(cls, aims: sparse.csr_array, changes: Floats, noise: Floats, should_show: Bools) -> Knocks:
        """`changes` are those of the targets' readings, and `noise` their variances."""
        shown = np.zeros(len(changes))
        shown[should_show], mean, variance = _shown_drops(
            (changes * aims.data)[should_show], noise[should_show]
        )
        targets, best = aims.nonzero()[0], np.zeros(aims.shape[0])
        np.maximum.at(best, targets, shown)
        unseen = np.maximum(PRIORS.whole_knock - best[targets], _LEAST_UNSEEN)
        usual = np.minimum(mean, best[targets]) * should_show + unseen
        spread = np.sqrt(variance + unseen**2)
        return cls(
            usual * aims.data,
            spread,
            unseen * aims.data,
            shown * aims.data,
            noise,
            max(mean, PRIORS.whole_knock),
        )


def _shown_drops(drops: Floats, noise: Floats) -> tuple[Floats, float, float]:
    """Each drawn towards none or towards that of the guides that show one; their mean, and the variance."""
    mean, variance, idle, shown = PRIORS.knock, PRIORS.knock_spread**2, PRIORS.idle_guides, drops
    for _ in range(_ROUNDS):
        odds = norm.logpdf(drops, mean, np.sqrt(variance + noise)) - norm.logpdf(
            drops, 0, np.sqrt(_IDLE**2 + noise)
        )
        working, trust = expit(odds - logit(idle)), variance / (variance + noise)
        own, guides = mean + trust * (drops - mean), working.sum() + _GUIDES_OF_PRIOR
        variance = (
            working @ ((own - mean) ** 2 + trust * noise) + _GUIDES_OF_PRIOR * PRIORS.knock_spread**2
        ) / guides
        mean, shown = (working @ own + _GUIDES_OF_PRIOR * PRIORS.knock) / guides, working * own
        idle = ((1 - working).sum() + _GUIDES_OF_PRIOR * PRIORS.idle_guides) / (len(drops) + _GUIDES_OF_PRIOR)
    return shown, float(mean), float(variance + idle * (1 - idle) * mean**2)
