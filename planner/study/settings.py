"""From one Hydra job's configuration to its replicates, and from a replicate to live objects."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from math import prod
from pathlib import Path
from typing import Any

from hydra.utils import instantiate
from omegaconf import DictConfig

from planner import __version__
from planner.design.strategy import Strategy
from planner.errors import InputError
from planner.formats.panel_file import read_panel
from planner.learners.methods import Learner
from planner.oracles.networks import SbmlModel
from planner.records.panel import Panel
from planner.simulation.trial import campaign_in
from planner.simulation.world import World, build_world, usual_limits

GROUPS = ("network", "oracle", "strategy", "learner")
_HOW_TO_RUN = ("name", "out", "replicates", "workers", "scheduler")
_BUDGET_KEYS = ("wells", "batches", "max_reagents_per_well")
_GENES_IF_UNKNOWN = 200


@dataclass(frozen=True)
class Replicate:
    """One campaign. `settings` hold all that decides its result; `code` are folders to import from.

    `panel` is what the settings' panel file held, so that no worker needs the file.
    """

    settings: dict[str, Any]
    code: tuple[str, ...] = ()
    panel: Panel | None = None

    @property
    def key(self) -> str:
        return sha256(json.dumps(self.settings, sort_keys=True).encode()).hexdigest()[:24]

    def world(self) -> World:
        settings = self.settings
        oracle = dict(settings["oracle"])
        assay = {key: oracle.pop(key) for key in ("readout", "cells_per_well") if key in oracle}
        return build_world(
            self._make(settings["network"]),
            self._make(oracle | {"_partial_": True}),
            settings["seed"],
            hidden=settings["hidden"],
            unmeasured=settings.get("unmeasured", 0),
            times=settings.get("times"),
            panel=self.panel or settings["panel"],
            **assay,
            **settings["shelf"],
            **settings["budget"],
        )

    def strategy(self) -> Strategy:
        strategy: Strategy = self._make(self.settings["strategy"])
        return strategy

    def learner(self) -> Learner | None:
        learner: Learner | None = self._make(self.settings["learner"]) or None
        return learner

    def check_targets(self) -> None:
        """A misspelt target or an unfit file should stop a job at once rather than fail each replicate."""
        network = self._make(self.settings["network"])
        self._make(self.settings["oracle"] | {"_partial_": True})
        self.strategy()
        self.learner()
        if self.settings["oracle"].get("readout") == "counts":
            campaign_in(self.world(), self.strategy(), self.settings["seed"], self.learner())
        elif self.panel or self.settings.get("times") or isinstance(network, SbmlModel):
            self.world()

    def _make(self, config: dict[str, Any]) -> Any:
        sys.path += [folder for folder in self.code if folder not in sys.path]
        return instantiate(config, _convert_="all")


def replicates(config: dict[str, Any], names: dict[str, str], code: tuple[str, ...]) -> list[Replicate]:
    """`names` are the options chosen in each config group, which label the results."""
    for key, least in (("seed", 0), ("replicates", 1)):
        if not isinstance(config[key], int) or config[key] < least:
            raise InputError(f"`{key}` must be a whole number of at least {least}, not {config[key]!r}.")
    settings = {key: value for key, value in config.items() if key not in _HOW_TO_RUN}
    settings |= {"names": {group: names[group] for group in GROUPS}, "version": __version__}
    if (path := settings["network"].get("path")) and Path(path).is_file():
        settings["network_digest"] = _digest(Path(path).read_bytes())
    panel = own_panel(settings["panel"])
    if panel:
        settings["panel_digest"] = _digest(panel.model_dump_json().encode())
    seeds = range(config["seed"], config["seed"] + config["replicates"])
    return [Replicate(settings | {"seed": seed}, code, panel) for seed in seeds]


def panel_or(key: str, default: int, *, _root_: DictConfig) -> int:
    """In configs, `${panel_or:wells,96}` is that of the study's panel file, or else 96.

    A screen without a panel file has a budget that suits its number of guides.
    """
    if not (panel := own_panel(_root_.get("panel"))):
        return _screen_budget(_root_).get(key, default) if key in _BUDGET_KEYS else default
    numbers = {"nodes": len(panel.nodes), **dict(panel.assay or {}), **dict(panel.budget or {})}
    return int(numbers.get(key) or default)


def _screen_budget(config: DictConfig) -> dict[str, int]:
    if config.oracle.get("readout") != "counts":
        return {}
    shelf, size = config.shelf, config.network.get("size", _GENES_IF_UNKNOWN)
    factors = (len(shelf.targets),) if shelf.targets else (size, shelf.reagent_share)
    # Anything but numbers is refused by name when the world is built.
    guides = prod(f for f in (*factors, shelf.get("guides")) if isinstance(f, int | float))
    usual = usual_limits("counts", round(guides))
    return usual["assay"] | usual["budget"]


def own_panel(setting: object) -> Panel | None:
    if setting and not isinstance(setting, str | Mapping):
        raise InputError(
            f"`panel` must be a panel file, or sections to add to the simulated one, not {setting!r}."
        )
    return read_panel(setting) if isinstance(setting, str) else None


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:8]
