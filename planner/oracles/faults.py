"""Mishaps planted in any oracle, to test the checks that should catch them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from planner.oracles.oracle import Oracle
from planner.records.batch import Batch

_FAULT_STREAM = 105
_BACKGROUND_SHARE = 0.02


@dataclass(frozen=True)
class Fault:
    """`kind` is `swap`, `failed` or `lost`."""

    kind: str
    samples: tuple[str, ...]


@dataclass
class FaultyLab:
    """`oracle`, with `dead` reagents that do nothing and these mishaps in every batch.

    `swaps` pairs of wells of different conditions are exchanged, `failed` wells read only background, and
    `lost` wells give no rows. `planted` records them by batch number.
    """

    oracle: Oracle
    dead: tuple[str, ...] = ()
    swaps: int = 0
    failed: int = 0
    lost: int = 0
    seed: int = 0
    planted: dict[int, list[Fault]] = field(default_factory=dict, init=False)

    def run(self, batch: Batch) -> pd.DataFrame:
        rng = np.random.default_rng([self.seed, _FAULT_STREAM, batch.number])
        holds = {well.sample: well.condition - set(self.dead) for well in batch.wells}
        sound = [batch.wells[k].sample for k in rng.permutation(len(batch))]
        faults = self.planted[batch.number] = []
        for _ in range(self.swaps):
            if other := next((sample for sample in sound if holds[sample] != holds[sound[0]]), None):
                sound.remove(other)
                first = sound.pop(0)
                holds[first], holds[other] = holds[other], holds[first]
                faults.append(Fault("swap", (first, other)))
        failed, lost = sound[: self.failed], sound[self.failed :][: self.lost]
        faults += [Fault("failed", (s,)) for s in failed] + [Fault("lost", (s,)) for s in lost]

        wells = tuple(replace(well, condition=holds[well.sample]) for well in batch.wells)
        table = self.oracle.run(replace(batch, wells=wells))
        blank = table["sample"].isin(failed)
        for variable in table.columns.drop(["sample", "weight"], errors="ignore"):
            faintest = table[variable].sort_values().iloc[: 1 + int(_BACKGROUND_SHARE * len(table))]
            table.loc[blank, variable] = rng.choice(faintest, blank.sum())
        return table[~table["sample"].isin(lost)].reset_index(drop=True)
