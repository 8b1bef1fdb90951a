"""The folder of files that the lab works from, one for each batch. It never shows another plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from planner.campaign.ledger import Ledger
from planner.errors import InputError
from planner.records.batch import Batch
from planner.records.condition import condition_name
from planner.records.plate import position_name
from planner.records.times import STEADY, time_name

_SHEETS = (
    "wells.csv",
    "library.csv",
    "batch.xlsx",
    "plate-map.html",
    "reagents.csv",
    "schedule.csv",
    "echo*.csv",
)


def wells_file(batch: int, campaign_folder: Path) -> Path:
    return campaign_folder / f"batch-{batch}" / "wells.csv"


def refuse_other_sheets(campaign_folder: Path, *folders: str) -> None:
    """Refuse if `folders`, which are glob patterns, hold sheets that a new plan's would be taken for."""
    for pattern in (f"{folder}/{name}" for folder in folders for name in _SHEETS):
        for sheet in sorted(campaign_folder.glob(pattern)):
            raise InputError(
                f"{sheet}: it is from a plan that is not on record here, and would pass for a new one. "
                f"Move {sheet.parent} elsewhere."
            )


def write_batch_folder(batch: Batch, ledger: Ledger, campaign_folder: Path) -> None:
    """Write what is missing, with wells.csv last. A file that exists may hold results, so it stays."""
    wells = wells_file(batch.number, campaign_folder)
    if wells.exists():
        _check_shows(wells, batch, ledger)
        return
    from planner.formats.guide_library import library_table
    from planner.formats.plate_files import write_batch_files
    from planner.formats.tables import write_table

    wells.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix=".writing-", dir=campaign_folder) as scratch:
        if ledger.panel.is_screen:
            write_table(library_table(batch, ledger.panel), Path(scratch, "library.csv"))
        else:
            write_batch_files(batch, ledger.panel, Path(scratch), ledger.plans[:-1])
        for file in Path(scratch).iterdir():
            if not wells.with_name(file.name).exists():
                file.replace(wells.with_name(file.name))
    table = batch.to_frame()
    write_table(table.assign(time=table["time"].map(time_name)) if batch.is_time_course else table, wells)


@contextmanager
def retiring(batch: int, campaign_folder: Path) -> Iterator[None]:
    """Move the batch's folder aside, and back if the block fails. After a kill, `plan` writes it again."""
    folder = wells_file(batch, campaign_folder).parent
    if not folder.exists():
        yield
        return
    names = (folder.with_name(f"withdrawn-{number}") for number in count(1))
    try:
        moved = folder.rename(next(name for name in names if not name.exists()))
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be moved ({error.strerror}), so the batch stays. Close its files in other "
            "programs, and check the free space."
        ) from None
    try:
        yield
    except Exception:
        moved.rename(folder)
        raise


def _check_shows(wells: Path, batch: Batch, ledger: Ledger) -> None:
    """The lab may sort the sheet, add to it, and enter what `correct` has recorded."""
    from planner.formats.tables import read_table

    columns = ["sample", "position", "reagents", "time"]
    table = read_table(wells, columns).reindex(columns=columns).astype(str)
    timed = batch.is_time_course
    shown = {
        sample: (
            position_name(place) or "",
            held,
            _respelled_time(time) if timed else time_name(STEADY),
        )
        for sample, place, held, time in table.itertuples(index=False)
    }
    for well in batch.wells:
        held, time = condition_name(well.condition), time_name(well.time)
        where = f" at {well.position}" * bool(well.position) + f", stopped at {time}" * timed
        if well.sample not in ledger.corrections and shown.get(well.sample) != (well.position, held, time):
            raise InputError(
                f"{wells}: it does not show the plan, in which {well.sample} is {held}{where}. "
                f"Move {wells.parent} elsewhere and run `planner plan` for new sheets. If the plan "
                "was not followed, record that with `planner correct`."
            )


def _respelled_time(cell: str) -> str:
    """A spreadsheet may have saved 2.5 as `2,50`."""
    try:
        return time_name(float(cell.replace(",", ".")))
    except ValueError:
        return cell
