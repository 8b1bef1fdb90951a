"""The `planner` command, run inside the test's process."""

import re
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest

from planner.cli.app import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def run(*arguments, code=0):
    with (
        patch.object(sys, "argv", ["planner", *map(str, arguments)]),
        redirect_stdout(StringIO()) as out,
        redirect_stderr(StringIO()) as err,
        pytest.raises(SystemExit) as ended,
    ):
        main()
    outcome = Outcome(ended.value.code, out.getvalue(), err.getvalue())
    assert outcome.code == code, outcome
    return outcome


def outputs_of(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8")
    return [run(*shlex.split(line)).out for line in re.findall(r"^planner (.*)", text, re.M)]
