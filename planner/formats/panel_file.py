"""A panel from a YAML file or a workbook, with its prior network read from the graph file that it names."""

from os import PathLike
from pathlib import Path

from planner.errors import InputError
from planner.formats.workbooks import WORKBOOK_SUFFIXES
from planner.records.document import Document, read_yaml
from planner.records.panel import Panel

_NETWORK = ("prior", "network")


def read_panel(path: str | PathLike[str]) -> Panel:
    path = Path(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from planner.formats.panel_workbook import read_workbook

        document = read_workbook(path)
    else:
        document = read_yaml(path)
    prior = document.fields.get("prior")
    if isinstance(prior, dict) and isinstance(name := prior.get("network"), str) and "->" not in name:
        prior["network"] = _arcs(path.parent / name, document)
    return Panel.from_document(document)


def panel_template() -> str:
    """A commented panel to start from."""
    return Path(__file__).with_name("panel_template.yaml").read_text(encoding="utf-8")


def _arcs(path: Path, document: Document) -> list[tuple[str, str]]:
    from planner.formats.graph_files import read_graph

    try:
        return [(source, target) for source, target in read_graph(path).edges if source != target]
    except InputError as error:
        raise InputError(document.message(_NETWORK, str(error))) from None
