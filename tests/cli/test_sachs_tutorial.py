import re
import shlex
import shutil
from pathlib import Path

from benchmarks.sachs import compared
from planner.formats.tables import read_table
from tests.support.commands import run

ROOT = Path(__file__).parents[2]


def test_the_tutorial_runs_as_written(public_data, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "sachs", tmp_path, dirs_exist_ok=True)
    (tmp_path / "xls").symlink_to(public_data.resolve() / "sachs" / "xls")
    monkeypatch.chdir(tmp_path)
    said = []
    for line in re.findall(r"^planner (.*)", (ROOT / "docs" / "tutorial-sachs.md").read_text("utf-8"), re.M):
        expanded = (sorted(Path().glob(word)) if "*" in word else [word] for word in shlex.split(line))
        said.append(" ".join(run(*(word for words in expanded for word in words)).out.split()))
    assert "Read 9 wells" in said[0] and "Raf and Mek in sachs3 and sachs7" in said[0]
    assert (read_table("edges.csv")["status"] == "present").any()
    assert 0 < len(read_table("tcell/batch-1/wells.csv")) <= 48
    assert "Open questions" in run("status", "tcell").out


def test_the_benchmark_counts_each_pair_once():
    found, reference = (set(map(tuple, text.split())) for text in ("ab cb cd dc xy yx", "ab bc cd de"))
    assert compared(found, reference) == {"true": 1, "reversed": 1, "both ways": 1, "extra": 1, "shd": 4}
