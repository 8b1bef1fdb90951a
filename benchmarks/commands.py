"""CPU time and peak memory of each command and API call, on a small and a large input.

A cold run starts with no compiled code on disk, as after an install. A warm command is a second process on
a fresh copy of the input; a warm call is the second one in its process, whose peak memory covers both.
`--quick` runs only the small input, and only warm.
"""

import json
import shutil
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks._meter import PLANNER, Usage, metered
from planner import Campaign
from planner.oracles.networks import cascade
from planner.simulation.world import build_world

INPUTS = {
    "small": {"size": 10, "wells": 48, "cells_per_well": 5, "max_reagents_per_well": 4},
    "large": {"size": 100, "wells": 96, "cells_per_well": 20, "max_reagents_per_well": 8},
}
FACT_VARIABLES = {"small": 8, "large": 30}
ONLY_SMALL = ("--help", "demo")
COMMANDS = [
    *ONLY_SMALL,
    "init fresh --panel panel.yaml",
    "plan new",
    "add pending results.csv",
    "plan running",
    "status planned",
    "graph planned --out edges.csv",
    "report planned",
    "learn data.csv --panel panel.yaml --out edges.csv",
    "breakers graph.csv",
    "deduce facts.csv --out edges.csv",
    "forecast --panel panel.yaml --wells {wells} --networks 2 --strategy random --workers 1",
    "study network=cascade network.size={size} oracle=linear oracle.cells_per_well={cells_per_well} "
    "budget.wells={wells} strategy=random replicates=1 workers=1",
]
_ASKED = "campaign = planner.Campaign(panel); campaign.ask()"
# Each call, and the statement that prepares it.
CALLS = {
    "planner.Panel.from_yaml('panel.yaml')": "",
    "planner.Campaign(panel).ask()": "",
    "campaign.tell(results)": _ASKED,
    "campaign.network()": f"{_ASKED}; campaign.tell(results)",
    "campaign.ask()": f"{_ASKED}; campaign.tell(results)",
    "planner.learn(data, panel)": "",
    "network.predict('control')": "network = planner.learn(data, panel)",
    "planner.plot(network)": "network = planner.Campaign.open('planned').network()",
    "planner.cycle_breakers(graph)": "",
    "planner.deduce(facts)": "",
}
_CALLER = """
import json, time, networkx, pandas, planner
panel = planner.Panel.from_yaml("panel.yaml")
results, data, facts = (pandas.read_csv(name + ".csv") for name in ("results", "data", "facts"))
graph = networkx.from_pandas_edgelist(pandas.read_csv("graph.csv"), create_using=networkx.DiGraph)
seconds = []
for _ in range(2):
    {setup}
    started = time.process_time()
    {call}
    seconds.append(time.process_time() - started)
print(json.dumps(seconds))
"""


def run(data: Path | None, quick: bool) -> pd.DataFrame:
    rows = []
    for name in ["small"] if quick else INPUTS:
        with TemporaryDirectory() as scratch:
            inputs, label = Path(scratch), {"input": name}
            _prepare(inputs, name)
            for command in COMMANDS:
                if name == "small" or command not in ONLY_SMALL:
                    rows.append(label | _command(inputs, command.format(**INPUTS[name]), quick))
            rows += [label | _call(inputs, call, quick) for call in CALLS]
    return pd.DataFrame(rows, columns=["work", "input", "cold_seconds", "warm_seconds", "cold_mb", "warm_mb"])


def _command(inputs: Path, command: str, quick: bool) -> dict[str, object]:
    row: dict[str, object] = {"work": f"planner {command}"}
    with TemporaryDirectory() as cache:
        for state in ["warm"] if quick else ["cold", "warm"]:
            used = _on_a_copy(inputs, [*PLANNER, *command.split()], "" if quick else cache)
            row |= {f"{state}_seconds": used.seconds, f"{state}_mb": used.megabytes}
    return row


def _call(inputs: Path, call: str, quick: bool) -> dict[str, object]:
    with TemporaryDirectory() as cache:
        used = _on_a_copy(
            inputs, ["-c", _CALLER.format(setup=CALLS[call], call=call)], "" if quick else cache
        )
    cold, warm = json.loads(used.output)
    rest = {"warm_mb": used.megabytes} if quick else {"cold_seconds": cold, "cold_mb": used.megabytes}
    return {"work": call, "warm_seconds": warm, **rest}


def _on_a_copy(inputs: Path, arguments: list[str], cache: str) -> Usage:
    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(inputs, Path(scratch, "inputs"))
        return metered(*arguments, folder=folder, MPLBACKEND="Agg", NUMBA_CACHE_DIR=cache)


def _prepare(folder: Path, name: str) -> None:
    """A panel, its campaign at four stages, and a table for each command that reads one."""

    def branch(earlier: str, stage: str) -> Campaign:
        return Campaign.open(shutil.copytree(folder / earlier, folder / stage))

    world = build_world("cascade", "linear", **INPUTS[name])
    (folder / "panel.yaml").write_text(world.panel.model_dump_json(exclude_defaults=True, by_alias=True))
    Campaign.create(folder / "new", world.panel)
    results = world.lab.run(branch("new", "pending").ask())
    results.to_csv(folder / "results.csv", index=False)
    branch("pending", "running").tell(results)
    branch("running", "planned").ask()
    batch = Campaign(world.panel, "random").ask()
    world.lab.run(batch).merge(batch.to_frame()[["sample", "reagents"]]).to_csv(
        folder / "data.csv", index=False
    )
    nx.to_pandas_edgelist(world.truth.graph).to_csv(folder / "graph.csv", index=False)

    dag = cascade(np.random.default_rng(0), FACT_VARIABLES[name], feedback=0)
    facts = [
        (x, y, "+".join(given), "", nx.is_d_separator(dag, x, y, set(given)))
        for x, y in combinations(dag, 2)
        for given in [(), *((z,) for z in dag if z not in (x, y))]
    ]
    columns = ["x", "y", "given", "intervened", "independent"]
    pd.DataFrame(facts, columns=columns).to_csv(folder / "facts.csv", index=False)
