"""`planner study` and `planner gather`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from planner.cli import console
from planner.records.wording import count

_SHOWN = ["arm", "budget", "replicates", "wells", "errors", "low", "high", "false_share"]
_SHOWN += ["correct", "inverted", "added"]


def study(
    overrides: Annotated[
        list[str] | None, typer.Argument(help="Hydra overrides, such as network=hubs budget.wells=48.")
    ] = None,
    multirun: Annotated[
        bool, typer.Option("--multirun", "-m", help="Sweep over values separated by commas.")
    ] = False,
    config_dir: Annotated[
        Path | None, typer.Option("--config-dir", "-cd", help="A folder with your own configs and modules.")
    ] = None,
    config_name: Annotated[str, typer.Option("--config-name", "-cn", help="The primary config.")] = "config",
    cfg: Annotated[
        Literal["job", "hydra", "all"] | None,
        typer.Option("--cfg", "-c", help="Show the configuration instead of running it."),
    ] = None,
    resolve: Annotated[bool, typer.Option("--resolve", help="With --cfg, fill in interpolations.")] = False,
    info: Annotated[
        Literal["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"] | None,
        typer.Option("--info", "-i", help="Show how Hydra composes it."),
    ] = None,
) -> None:
    """Simulate many campaigns to compare strategies; a killed study resumes.

    Config groups: network, oracle, strategy, learner, budget and experiment.
    """
    from planner.study.launch import hydra_session, run_study

    overrides = overrides or []
    if cfg or info:
        with hydra_session(config_dir) as hydra:
            if info:
                hydra.show_info(info, config_name, overrides)
            else:
                hydra.show_cfg(config_name, overrides, str(cfg), None, resolve)
        return
    for folder in run_study(overrides, multirun, config_dir, config_name):
        gather(folder)


def gather(folder: Annotated[Path, typer.Argument(help="The `out` folder of a study.")]) -> None:
    """Turn a study's replicates so far into tables and a figure."""
    from planner.errors import InputError
    from planner.study.gather import gather as gather_folder

    gathered = gather_folder(folder)
    failures = gathered.results.loc[gathered.results["error"] != "", "error"]
    if len(failures) == len(gathered.results):
        raise InputError(f"Every replicate in {folder} failed. The first: {failures.iloc[0]}")
    for family, cells in gathered.summary.groupby("family"):
        shown = cells[_SHOWN].round(2).astype(object).where(cells.notna(), None)
        console.table(family, [name.replace("_", " ") for name in _SHOWN], shown.itertuples(index=False))
    for row in gathered.ceiling.dropna(subset="share").itertuples():
        console.say(f"{row.family}, {row.budget} wells: adaptive gets {row.share:.0%} of the ceiling's gain.")
    for error, times in failures.value_counts().head().items():
        console.warn(f"{count(times, 'replicate')} failed, and the means leave that out: {error}")
    console.next_step(f"see {folder / 'errors.png'}; each replicate is a row of {folder / 'results.csv'}")
