"""`planner add` on a plate of FCS files with 40 compensated channels, all of them in the panel."""

from array import array
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks._meter import PLANNER, metered
from planner import Campaign, Panel

CHANNELS = 40


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    sizes = (500,) if quick else (10_000, 100_000)
    return pd.DataFrame(add_plate(cells) for cells in sizes)


def add_plate(cells: int) -> dict[str, float]:
    import flowio

    markers, detectors = ([f"{kind}{k}" for k in range(CHANNELS)] for kind in ("marker", "FL"))
    panel = Panel.from_mapping(
        {
            "variables": markers,
            "reagents": {f"anti-{name}": {"target": name, "effect": "activity"} for name in markers[:15]},
            "assay": {"cells_per_well": cells},
            "budget": {"wells": 96, "batches": 1},
        }
    )
    spillover = np.eye(CHANNELS) + 0.1 * np.eye(CHANNELS, k=1)
    keywords = {"spillover": ",".join(map(str, [CHANNELS, *detectors, *spillover.ravel()]))}
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as scratch:
        wells = Campaign.create(Path(scratch, "plate"), panel, strategy="singles").ask().wells
        files = [Path(scratch, f"{well.sample}.fcs") for well in wells]
        for file in files:
            dyes = np.exp(rng.standard_normal((cells, CHANNELS), np.float32) + rng.normal(6, 0.1, CHANNELS))
            events = array("f", (dyes @ spillover).astype(np.float32).tobytes())
            with file.open("wb") as handle:
                flowio.create_fcs(handle, events, detectors, markers, keywords)
        seconds, megabytes, _ = metered(*PLANNER, "add", Path(scratch, "plate"), *files)
    return {"files": len(files), "cells": cells, "cpu_seconds": seconds, "peak_mb": megabytes}
