"""The oracle protocol."""

from typing import Protocol

import pandas as pd

from planner.records.batch import Batch


class Oracle(Protocol):
    """Whatever answers a batch: a simulator, recorded data or a real lab.

    Examples
    --------
    >>> import numpy as np
    >>> import planner
    >>> from planner.simulation.world import build_world
    >>> class Noise:
    ...     def run(self, batch):
    ...         readings = np.random.default_rng(batch.number).normal(size=(len(batch), 2))
    ...         table = pd.DataFrame(readings, columns=["X1", "X2"])
    ...         return table.assign(sample=[well.sample for well in batch.wells])
    >>> campaign = planner.Campaign(build_world(size=2, cells_per_well=1, wells=8).panel, "singles")
    >>> findings = campaign.tell(Noise().run(campaign.ask()))
    >>> len(campaign.arrivals())
    8
    """

    def run(self, batch: Batch) -> pd.DataFrame:
        """The results table: `sample`, and one column for each variable. Lost wells have no rows.

        Parameters
        ----------
        batch
            Each of its `wells` has a `sample`, a `block`, a `condition`, which is the set of its reagents'
            names, and the `time` after the stimulus at which it is read, which is infinite at steady state.
        """
