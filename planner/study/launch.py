"""Hydra composes the configuration, expands sweeps and launches the jobs.

`hydra.main` would read `sys.argv` itself, exit with its own codes, and fail on Python 3.14, whose argparse
rejects Hydra's parser. So this module, and no other, drives the object behind it.
"""

from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any, cast

from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from planner.errors import InputError
from planner.study.gather import check_tables
from planner.study.running import run_missing
from planner.study.settings import own_panel, panel_or, replicates
from planner.study.store import Store

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
"""Inside the package when installed from a wheel, and beside it in a checkout."""
_USERS = "command-line"

OmegaConf.register_new_resolver("panel_or", panel_or, replace=True)


def run_study(
    overrides: Sequence[str] = (),
    multirun: bool = False,
    config_dir: Path | None = None,
    config_name: str = "config",
) -> list[Path]:
    """Run one job or a sweep, and return the study folders that it wrote to."""
    with hydra_session(config_dir) as hydra:
        if multirun or hydra.get_mode(config_name, list(overrides)) == RunMode.MULTIRUN:
            batches = hydra.multirun(config_name, _job, [*overrides, "hydra.mode=MULTIRUN"])
            jobs = [job for batch in batches for job in batch]
        else:
            jobs = [hydra.run(config_name, _job, list(overrides))]
    return sorted({job.return_value for job in jobs})


@contextmanager
def hydra_session(config_dir: Path | None = None) -> Iterator[Hydra]:
    """Hydra over the built-in configs and those in `config_dir`; its complaints become `InputError`."""
    version.setbase("1.3")
    search_path = create_config_search_path(str(CONF))
    if config_dir is not None:
        if not config_dir.is_dir():
            raise InputError(f"{config_dir} is not a folder. Give --config-dir the folder of your configs.")
        search_path.prepend(_USERS, f"file://{config_dir.resolve()}")
    try:
        yield Hydra.create_main_hydra2("study", search_path)
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise InputError(str(error).split("\nConfig search path")[0].strip().expandtabs(2)) from None
    finally:
        GlobalHydra.instance().clear()


def _job(config: DictConfig) -> Path:
    runtime = HydraConfig.get().runtime
    code = tuple(source.path for source in runtime.config_sources if source.provider == _USERS)
    if not isinstance(config.workers, int) or config.workers == 0:
        raise InputError(f"`workers` must be a number of processes, or -1 for all, not {config.workers!r}.")
    # Paths in the settings are from where the study was started, even with hydra.job.chdir=true.
    with chdir(runtime.cwd):
        own_panel(config.panel)  # its faults, before a resolver wraps them in its own
        plain = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
        check_tables(Path(config.out))
        wanted = replicates(plain, dict(runtime.choices), code)
        wanted[0].check_targets()
        names = wanted[0].settings["names"]
        label = f"{names['strategy']} on {names['network']}, {config.budget.wells} wells"
        run_missing(wanted, Store(Path(config.out)), label, config.workers, config.scheduler)
    return Path(config.out)
