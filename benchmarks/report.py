"""The time and size of a report, beyond the learning.

Each campaign has one finished batch of 96 wells and the next one pending. The last cases have a dense
network in place of a learned one: more edges than a picture shows, and an interval for every other pair.
"""

from itertools import permutations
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
            campaign.ask()
            campaign.advice()
            campaign.self_check()
            started = process_time()
            write_report(campaign, page)
            record("campaign", campaign.network(), started)

        for size in (10,) if quick else (100, 200):
            campaign = _campaign(size)
            dense, measurements = _dense(campaign.panel.variables), campaign.measurements()
            started = process_time()
            write_learned_report(dense, measurements, campaign.panel, (), page)
            record("dense", dense, started)
    return pd.DataFrame(rows, columns=["case", "variables", "present edges", "seconds", "MB"])


def _campaign(size: int) -> Campaign:
    budget = {"wells": 192, "batches": 2, "wells_per_batch": 96}
    world = build_world(
        "uniform", "linear", size=size, cells_per_well=20, max_reagents_per_well=8, panel={"budget": budget}
    )
    campaign = Campaign(world.panel, strategy="random")
    campaign.tell(world.lab.run(campaign.ask()))
    return campaign


def _dense(variables: tuple[str, ...]) -> Network:
    rng, edges = np.random.default_rng(0), []
    for a, b in permutations(variables, 2):
        size, reach = rng.normal(0, 0.05), rng.uniform(0.05, 0.2)
        undecided = Edge(
            a, b, "directed", "unknown", rng.uniform(0, 0.1), None, size, size - reach, size + reach
        )
        is_present = rng.random() < _DENSE_EDGES / len(variables)
        edges.append(Edge(a, b, "directed", "present", 0.99, 1) if is_present else undecided)
    return Network.from_edges(variables, edges, "none")
