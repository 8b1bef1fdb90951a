"""The oracle protocol."""

from typing import Protocol

import pandas as pd

from planner.records.batch import Batch


class Oracle(Protocol):
    """Whatever answers a batch: a simulator, recorded data or a real lab."""

    def run(self, batch: Batch) -> pd.DataFrame:
        """The results table: `sample`, and one column for each variable. Lost wells have no rows."""
