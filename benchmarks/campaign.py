"""Each command of a campaign as a user runs it, as the cells in a well grow: CPU time and peak memory.

A cold run is the first on its data, so it learns; a warm one repeats it. Kernels are compiled beforehand.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks._meter import PLANNER, metered
from planner import Campaign
from planner.simulation.world import build_world

_SIZES = [(8, 25), (20, 1_000), (20, 10_000)]


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    _campaign(*_SIZES[0])
    rows = [row for size in _SIZES[: 1 if quick else None] for row in _campaign(*size)]
    return pd.DataFrame(rows, columns=["input", "command", "run", "cpu_seconds", "peak_mb"])


def _campaign(variables: int, cells: int) -> list[tuple[str, str, str, float, float]]:
    with TemporaryDirectory() as scratch:
        label = f"{variables} variables, 100 wells of {cells:,} cells"
        return [(label, *row) for row in _commands(Path(scratch), variables, cells)]


def _commands(scratch: Path, variables: int, cells: int) -> Iterator[tuple[str, str, float, float]]:
    def timed(
        command: str, runs: tuple[str, ...] = ("cold", "warm")
    ) -> Iterator[tuple[str, str, float, float]]:
        for name in runs:
            seconds, megabytes, _ = metered(*PLANNER, *command.split(), folder=scratch)
            yield command.split()[0], name, seconds, megabytes

    world = build_world("cascade", size=variables, cells_per_well=cells, wells=100)
    (scratch / "panel.yaml").write_text(world.panel.model_dump_json(exclude_none=True))
    yield from timed("--help", ("warm",))
    yield from timed("init c --panel panel.yaml --strategy random", ("cold",))
    yield from timed("plan c")
    world.lab.run(Campaign.open(scratch / "c").pending).to_csv(
        scratch / "results.csv", index=False, float_format="%.6g"
    )
    yield from timed("add c results.csv")
    yield from timed("status c")
    yield from timed("graph c --out edges.csv", ("warm",))
