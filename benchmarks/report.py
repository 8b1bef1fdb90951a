"""The time and size of a report, beyond the learning.

Each campaign has one finished batch of 96 wells and the next one pending. The last case has a dense network,
of more edges than a picture shows, in place of the learned one.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd

from planner.campaign.campaign import Campaign
from planner.records.network import Edge, Network
from planner.report.page import write_learned_report, write_report
from planner.simulation.world import build_world

_DENSE_EDGES = 6


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    rows = []
    with TemporaryDirectory() as folder:
        page = Path(folder, "report.html")

        def record(case: str, network: Network, started: float) -> None:
            seconds, megabytes = process_time() - started, page.stat().st_size / 1e6
            rows.append((case, len(network.variables), len(network.select()), seconds, megabytes))

        for size in (10,) if quick else (14, 40, 100):
            campaign = _campaign(size)
            started = process_time()
            write_report(campaign, page)
            record("campaign", campaign.network(), started)

        dense = _dense(campaign.panel.variables)
        started = process_time()
        write_learned_report(dense, campaign.measurements(), campaign.panel, (), page)
        record("dense", dense, started)
    return pd.DataFrame(rows, columns=["case", "variables", "present edges", "seconds", "MB"])


def _campaign(size: int) -> Campaign:
    budget = {"wells": 192, "batches": 2, "wells_per_batch": 96}
    world = build_world(
        "uniform", "linear", size=size, cells_per_well=20, max_reagents_per_well=8, panel={"budget": budget}
    )
    campaign = Campaign(world.panel, strategy="random")
    campaign.tell(world.lab.run(campaign.ask()))
    campaign.ask()
    campaign.network()
    return campaign


def _dense(variables: tuple[str, ...]) -> Network:
    pairs = np.random.default_rng(0).choice(variables, (_DENSE_EDGES * len(variables), 2)).tolist()
    return Network.from_edges(
        variables, (Edge(a, b, "directed", "present", 0.99, 1) for a, b in pairs), "none"
    )
