"""The CPU time and peak memory of a Python process."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PLANNER = ("-c", "from planner.cli.app import main; main()")

# A child's peak memory begins at its parent's, so a bare interpreter stands between them.
_METER = """
import json, resource, subprocess, sys
output = subprocess.run(sys.argv[1:], check=True, stdout=subprocess.PIPE, text=True).stdout
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([used.ru_utime + used.ru_stime, megabytes, output]))
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def metered(*arguments: str | Path, folder: Path | None = None, **environment: str) -> Usage:
    """Run Python with `arguments` in `folder`; begin them with `PLANNER` for a command."""
    meter = [sys.executable, "-c", _METER, sys.executable, *arguments]
    return Usage(*json.loads(subprocess.check_output(meter, cwd=folder, env=os.environ | environment)))
