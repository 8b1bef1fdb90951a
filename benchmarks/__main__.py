"""Run benchmarks on one core, print each as a Markdown table and save it as CSV.

A topic is a module of this folder with `run(data, quick) -> pandas.DataFrame`.
"""

import argparse
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

HERE = Path(__file__).parent


def topics() -> list[str]:
    """Found without importing, since a topic's peers may not be installed."""
    return sorted(path.stem for path in HERE.glob("[!_]*.py") if "\ndef run(" in path.read_text("utf-8"))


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
    parser.add_argument("--out", type=Path, default=HERE.parent / "outputs" / "benchmarks")
    options = parser.parse_args()
    if unknown := sorted(set(options.topics) - set(known)):
        parser.error(f"there is no topic {unknown[0]!r}; use any of {', '.join(known)}")
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")

    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    options.out.mkdir(parents=True, exist_ok=True)
    failed = []
    for topic in options.topics or known:
        try:
            table = import_module(f"benchmarks.{topic}").run(options.data, options.quick)
        except Exception:
            traceback.print_exc()
            failed.append(topic)
            continue
        table.to_csv(options.out / f"{topic}{'-quick' * options.quick}.csv", index=False)
        print(f"## {topic}\n\n{markdown(table)}\n", flush=True)
    if failed:
        print(f"Failed: {', '.join(failed)}. The peers install with the `bench` extra.", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
