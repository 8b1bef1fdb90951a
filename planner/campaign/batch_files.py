"""The folder of files that the lab works from, one for each batch."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from planner.records.batch import Batch
from planner.records.panel import Panel


def wells_file(batch: int, campaign_folder: Path) -> Path:
    return campaign_folder / f"batch-{batch}" / "wells.csv"


def write_batch_folder(batch: Batch, panel: Panel, campaign_folder: Path) -> None:
    """Write what is missing, with wells.csv last. A file that exists may hold results, so it stays."""
    wells = wells_file(batch.number, campaign_folder)
    if wells.exists():
        return
    from planner.formats.plate_files import write_batch_files
    from planner.formats.tables import write_table

    wells.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix=".writing-", dir=campaign_folder) as scratch:
        write_batch_files(batch, panel, Path(scratch))
        for file in Path(scratch).iterdir():
            if not wells.with_name(file.name).exists():
                file.replace(wells.with_name(file.name))
    write_table(batch.to_frame(), wells)


def retire_batch_files(batch: int, campaign_folder: Path) -> None:
    folder = wells_file(batch, campaign_folder).parent
    if folder.exists():
        names = (folder.with_name(f"withdrawn-{number}") for number in count(1))
        folder.rename(next(name for name in names if not name.exists()))
