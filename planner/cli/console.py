"""Everything that reaches the terminal. Results go to standard output; warnings and progress to error.

Users' names pass through here, so nothing is read as markup and control characters are shown, not sent.
"""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Annotated

import typer

from planner.progress import listening

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 1.0
_LOG_SECONDS = 10.0


def _plain(text: object) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def say(text: str = "") -> None:
    typer.echo(_plain(text))


def warn(text: str) -> None:
    typer.secho(_plain(text), err=True, fg="yellow")


def emit_json(fields: Mapping[str, object]) -> None:
    typer.echo(json.dumps(fields, allow_nan=False))


def next_step(text: str) -> None:
    typer.secho(f"\nNext: {_plain(text)}", bold=True)


def command(*words: object) -> str:
    """A command that can be pasted into a shell."""
    return shlex.join(["planner", *map(str, words)])


def table(
    title: str, columns: Sequence[str], rows: Iterable[Sequence[object]], most: int | None = None
) -> None:
    """Print the first `most` rows, or all of them."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    rows = list(rows)
    headings = (Column(Text(_plain(column)), overflow="fold") for column in columns)
    grid = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows[:most]:
        grid.add_row(*(Text(_plain("" if cell is None else cell)) for cell in row))
    typer.secho(f"\n{_plain(title)}" if title else "", bold=True)
    Console(width=None if sys.stdout.isatty() else 120).print(grid)
    if most is not None and len(rows) > most:
        say(f"... and {len(rows) - most:,} more")


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show tasks that last: on one changing line in a terminal, and now and then in a log."""
    live = sys.stderr.isatty()
    started: dict[str, float] = {}
    shown = 0.0

    def listen(label: str, done: int, total: int | None) -> None:
        nonlocal shown
        now = monotonic()
        started.setdefault(label, now)
        if done == total:
            del started[label]
            if live and shown:
                typer.echo("\r\x1b[K", err=True, nl=False)
        elif now - min(started.values()) > _QUIET_SECONDS and now - shown > (0.1 if live else _LOG_SECONDS):
            shown = now
            line = f"{_plain(label)}: {done:,}" + (f" of {total:,}" if total else "")
            typer.echo(f"\r\x1b[K{line}" if live else line, err=True, nl=not live)

    with listening(listen):
        yield
