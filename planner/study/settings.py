"""From one Hydra job's configuration to its replicates, and from a replicate to live objects."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from hydra.utils import instantiate

from planner import __version__
from planner.design.strategy import Strategy
from planner.errors import InputError
from planner.learners.methods import Learner
from planner.simulation.world import World, build_world

GROUPS = ("network", "oracle", "strategy", "learner")
_HOW_TO_RUN = ("name", "out", "replicates", "workers", "scheduler")


@dataclass(frozen=True)
class Replicate:
    """One campaign. `settings` hold all that decides its result; `code` are folders to import from."""

    settings: dict[str, Any]
    code: tuple[str, ...] = ()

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
            panel=settings["panel"],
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
        """A misspelt target should stop a job at once rather than fail each of its replicates."""
        self._make(self.settings["network"])
        self._make(self.settings["oracle"] | {"_partial_": True})
        self.strategy()
        self.learner()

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
    if path := settings["network"].get("path"):
        settings["network_digest"] = sha256(Path(path).read_bytes()).hexdigest()[:8]
    seeds = range(config["seed"], config["seed"] + config["replicates"])
    return [Replicate(settings | {"seed": seed}, code) for seed in seeds]
