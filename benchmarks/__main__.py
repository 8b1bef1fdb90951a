"""Run benchmarks on one core, print each as a Markdown table and save it as CSV.

A topic is a module of this folder with `run(data, quick) -> pandas.DataFrame`, or with `PARTS`, such
functions by name. `TOPIC:PART` runs one of those. `--seeds` and `--methods` go to those that take them.
"""

import argparse
import os
import re
import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

HERE = Path(__file__).parent


def topics() -> list[str]:
    """Found without importing, since a topic's peers may not be installed."""
    sources = {path.stem: path.read_text("utf-8") for path in HERE.glob("[!_]*.py")}
    return sorted(name for name, source in sources.items() if re.search(r"\n(def run\(|PARTS =)", source))


def split(asked: str) -> tuple[str, str]:
    """The topic, in which `-` stands for `_`, and any part."""
    topic, _, part = asked.partition(":")
    return topic.replace("-", "_"), part


def tables_of(topic: str, part: str) -> dict[str, Callable[..., pd.DataFrame]]:
    module = import_module(f"benchmarks.{topic}")
    parts = getattr(module, "PARTS", {})
    if part and part not in parts:
        sys.exit(f"{topic} has no part {part!r}. Its parts are: {', '.join(parts) or 'none'}.")
    chosen = {f"{topic}-{name}": run for name, run in parts.items() if part in ("", name)}
    return chosen or {topic: module.run}


def markdown(table: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return "" if value != value else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        return str(value).replace("|", r"\|")

    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)


def main() -> int:
    known = topics()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--data", type=Path, help="the folder of public data")
    parser.add_argument("--quick", action="store_true", help="small inputs, to check that everything runs")
    parser.add_argument("--seeds", type=int, nargs="+", help="for screens: these in place of the usual")
    parser.add_argument("--methods", nargs="+", help="for screens: only these, such as planner z-score")
    parser.add_argument("--out", type=Path, default=HERE.parent / "outputs" / "benchmarks")
    options = parser.parse_args()
    if unknown := sorted({split(asked)[0] for asked in options.topics} - set(known)):
        parser.error(f"there is no topic {unknown[0]!r}; use any of {', '.join(known)}")
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")

    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    options.out.mkdir(parents=True, exist_ok=True)
    chosen = {key: own for key in ("seeds", "methods") if (own := getattr(options, key))}
    failed = []
    for topic in options.topics or known:
        try:
            for name, run in tables_of(*split(topic)).items():
                taken = {key: own for key, own in chosen.items() if key in signature(run).parameters}
                table = run(options.data, options.quick, **taken)
                table.to_csv(options.out / f"{name}{'-quick' * options.quick}.csv", index=False)
                print(f"## {name}\n\n{markdown(table)}\n", flush=True)
        except Exception:
            traceback.print_exc()
            failed.append(topic)
    if failed:
        print(f"Failed: {', '.join(failed)}. The peers install with the `bench` extra.", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
