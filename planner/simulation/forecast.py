"""What a budget is likely to buy, before any of it is spent.

The panel's own campaign is run on simulated labs. Every budget meets the same labs, so the differences
between budgets are better known than each figure alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from joblib import Parallel, delayed

from planner.campaign.panel_limits import check_panel
from planner.design.strategy import Strategy
from planner.errors import InputError
from planner.oracles.networks import SbmlModel
from planner.progress import track
from planner.records.network import Network
from planner.records.panel import Panel
from planner.simulation.likely_labs import LikelyLabs
from planner.simulation.scoring import mean_interval
from planner.simulation.trial import run_trial
from planner.simulation.wells_needed import WellsNeeded, wells_needed

if TYPE_CHECKING:
    from planner.design.identifiability import Settleable

_BUDGET_MULTIPLES = (0.5, 1, 2)
_LABS, _SCREENS = 16, 3


@dataclass(frozen=True)
class Forecast:
    """`table` has a row of means for each budget; `low` to `high` is the 95% interval of mean `errors`.

    `needed` has the wells that reach the goal. `settleable` says which edges of the prior network any amount
    of data could prove.
    """

    table: pd.DataFrame
    notes: tuple[str, ...]
    settleable: Settleable | None
    needed: WellsNeeded


def forecast(
    panel: Panel,
    wells: Sequence[int] = (),
    networks: int | None = None,
    strategy: str | Strategy = "adaptive",
    simulator: str | None = None,
    seed: int = 0,
    workers: int = 1,
    *,
    network: Network | SbmlModel | str | PathLike[str] | None = None,
    goal: float = 0.8,
) -> Forecast:
    """The errors and cost to expect of each budget, and the wells that a goal needs.

    Parameters
    ----------
    panel
        With its `assay` and `budget`. A limit on money scales with the wells.
    wells
        The budgets to try: by default half, all and twice the panel's.
    networks
        The number of simulated labs: by default 16, or 3 for a screen.
    strategy
        A name, or your own.
    simulator
        By default `discrete`, `screen` or `enzyme`, as the readout is; the last in bulk for one cell a well.
    seed, workers
        The first lab's seed, and the number of processes, or -1 for all cores.
    network
        A fitted `Network`, or an `SbmlModel` or its file. By default the panel's prior network, or else a
        random one in each lab.
    goal
        The share of the edges to get right. A false edge counts against it like a missed one.

    Examples
    --------
    >>> import planner
    >>> from planner.simulation.world import build_world
    >>> panel = build_world(size=3, cells_per_well=50).panel
    >>> result = planner.forecast(panel, [8], networks=2, strategy="random", simulator="linear", goal=0.5)
    >>> result.table["wells"].tolist(), result.needed.typical
    ([8.0], 8)
    """
    if networks is None:
        networks = _SCREENS if panel.is_screen else _LABS
    if networks < 2 or min(wells, default=1) < 1 or workers == 0:
        raise InputError("A forecast needs at least 2 networks, 1 well in each budget and 1 worker.")
    if not 0 < goal <= 1:
        raise InputError(
            f"The goal is {goal:g}. Give a share of the edges, above 0 and at most 1, such as 0.8."
        )
    check_panel(panel)
    assert panel.budget
    source = SbmlModel(Path(network)) if isinstance(network, str | PathLike) else network
    budgets = sorted(set(wells) or {max(1, round(panel.budget.wells * m)) for m in _BUDGET_MULTIPLES})
    labs = LikelyLabs.of(panel, source, simulator, budgets[-1])
    labs.world(seed, panel.budget.wells)

    jobs = [(budget, lab) for budget in budgets for lab in range(seed, seed + networks)]
    outcomes = Parallel(workers, return_as="generator")(
        delayed(_simulate)(labs, strategy, lab, budget) for budget, lab in jobs
    )
    trials = pd.DataFrame(list(track(outcomes, "Simulating campaigns", len(jobs))))
    table = pd.DataFrame([_means(budget, group) for budget, group in trials.groupby("budget")])
    each_lab = [wells_needed(sum(steps, ()), goal) for _, steps in trials.groupby("lab")["steps"]]

    notes = [
        f"Means over {networks} simulated labs on {labs.description()}.",
        "An error is a pair of variables whose edges come out wrong or missing. Weaker edges, hidden causes "
        "or failing reagents in the real lab would add to them.",
    ]
    if labs.scale.genes > 1:
        notes.append(
            f"Each lab has {len(labs.scale.panel.nodes)} of the {len(panel.nodes):,} genes, with as many "
            "wells for each guide, and the figures are scaled up. Rules that name genes or guides are "
            "left out."
        )
    if isinstance(network, Network):
        notes.append("Each budget starts afresh, without the wells that the network was learned from.")
    if reason := next(iter(trials["refusal"].dropna()), None):
        notes.append(f"Some budgets allow no batch. {reason}")
    return Forecast(table, tuple(notes), _settleable(labs), WellsNeeded.over(each_lab, goal, budgets[-1]))


def _simulate(labs: LikelyLabs, strategy: str | Strategy, seed: int, wells: int) -> dict[str, object]:
    trial = run_trial(labs.world(seed, wells), strategy, seed, every_batch=True)
    refusal = None if trial.campaign.batches else trial.campaign.stop_reason
    summary, scale = trial.summary(), labs.scale
    if scale.genes > 1:
        summary |= {key: summary[key] * scale.guides for key in ("wells", "cost")}
        summary |= {key: summary[key] * scale.genes for key in ("errors", "correct", "true_edges")}
    steps = tuple((round(spent * scale.guides), score) for spent, score in trial.steps)
    return {**summary, "lab": seed, "budget": wells, "refusal": refusal, "steps": steps}


def _means(budget: int, trials: pd.DataFrame) -> dict[str, float]:
    errors, low, high = mean_interval(trials["errors"])
    return {
        "budget": budget,
        **trials[["wells", "batches", "cost"]].mean(),
        "errors": errors,
        "low": low,
        "high": high,
        **trials[["correct", "true_edges"]].mean(),
    }


def _settleable(labs: LikelyLabs) -> Settleable | None:
    if labs.network is not None or labs.panel.is_screen or not labs.panel.suspected_edges:
        return None
    from planner.design.identifiability import settleable

    return settleable(labs.prior_graph(), labs.panel)
