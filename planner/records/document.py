"""Nested settings that remember where each was written, so that an error can point there.

YAML is read as a tree of text. Its own guesses at types would turn nitric oxide, `NO`, into false and
`007` into 7; here only the field that receives a value decides its type.
"""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from planner.errors import InputError

Keys = tuple[str | int, ...]
MOST_BYTES = 2_000_000
_MOST_VALUES = 500_000
_MOST_DEPTH = 8
_MOST_FAULTS = 5

_FIXES = {
    "missing": "it is missing. Add it.",
    "int_parsing": "{input} is not a whole number. Write digits only.",
    "int_from_float": "{input} is not a whole number. Write digits only.",
    "float_parsing": "{input} is not a number. Write it as 2.5, with no unit.",
    "bool_parsing": "{input} is neither true nor false.",
    "literal_error": "{input} is not known. Use {expected}.",
    "model_type": "it needs keys with values, such as {{key: value}}, with a space after each colon.",
    "dict_type": "it needs names with values, such as {{name: value}}, with a space after each colon.",
    "tuple_type": "{input} is not a list. Write [a, b], or an edge as a -> b.",
    "string_type": "{input} is not a name. Put it in quotes.",
    "string_pattern_mismatch": "{input} is not a position on a plate, such as A1.",
    "too_long": "it has too many entries; the limit is {max_length}.",
}


class Fault(ValueError):
    """A validator's complaint about the value at `keys`, counted from the section that it validates."""

    def __init__(self, keys: Keys, problem: str) -> None:
        super().__init__(f"{_dotted(keys)}: {problem}" if keys else problem)
        self.keys, self.problem = keys, problem


@dataclass
class Document:
    """`places` holds, for instance, `line 7` for the keys `("budget", "wells")`."""

    source: str
    fields: Any = None
    places: dict[Keys, str] = field(default_factory=dict)

    def message(self, keys: Keys, problem: str) -> str:
        known = (self.places[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in self.places)
        return f"{', '.join(filter(None, [self.source, next(known, ''), _dotted(keys)]))}: {problem}"

    def explain(self, error: ValidationError) -> InputError:
        """The first few faults, in the user's terms."""
        problems: dict[Keys, str] = {}
        for detail in error.errors():
            keys, context = detail["loc"], detail.get("ctx", {})
            if isinstance(fault := context.get("error"), Fault):
                keys, problem = (*keys, *fault.keys), fault.problem
            elif detail["type"] in _FIXES:
                problem = _FIXES[detail["type"]].format(input=repr(detail["input"])[:60], **context)
            else:
                problem = f"{detail['msg'].replace('Input', 'it', 1)}."
            if not any(keys == other[: len(keys)] for other in problems):
                problems[keys] = problem
        messages = dict.fromkeys(self.message(keys, problem) for keys, problem in problems.items())
        return InputError("\n".join(list(messages)[:_MOST_FAULTS]))


def _dotted(keys: Keys) -> str:
    return ".".join(key for key in keys if isinstance(key, str))


def read_yaml(path: str | PathLike[str]) -> Document:
    import yaml

    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{path}: a panel is at most {MOST_BYTES:,} bytes. Is this the right file?")
    document = Document(str(path))
    try:
        document.fields = _plain(yaml.compose(content, yaml.SafeLoader), (), document)
    except yaml.MarkedYAMLError as error:
        marks = [mark for mark in (error.context_mark, error.problem_mark) if mark]
        lines = " to ".join(dict.fromkeys(str(mark.line + 1) for mark in marks))
        raise InputError(
            f"{path}, line {lines}: this is not YAML ({error.problem}). Indent with spaces, close each "
            "bracket, and put quotes around names that hold punctuation."
        ) from None
    except yaml.YAMLError, RecursionError:
        raise InputError(f"{path}: this is not YAML text in UTF-8 or UTF-16. Save it as UTF-8.") from None
    if not isinstance(document.fields, dict):
        raise InputError(
            f"{path}: it holds no keys. A panel starts with a line like `variables: [Raf, Mek]`."
        )
    return document


def _plain(node: Any, keys: Keys, document: Document) -> Any:
    """Dictionaries, lists and text; only a key's value can be null."""
    if len(keys) > _MOST_DEPTH or len(document.places) > _MOST_VALUES:
        raise InputError(
            document.message(keys[:2], "it nests or repeats more than a panel can. Simplify it.")
        )
    if node is None or node.id == "scalar":
        return node and node.value
    if node.id == "sequence":
        document.places |= {(*keys, n): _line(item) for n, item in enumerate(node.value)}
        return [_plain(item, (*keys, n), document) for n, item in enumerate(node.value)]
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        name = key.value if key.id == "scalar" else "?"
        here = (*keys, name)
        document.places[here] = _line(key)
        if name in own:
            raise InputError(document.message(here, "this key is given twice. Keep one."))
        plain = None if value.tag.endswith(":null") else _plain(value, here, document)
        if key.tag.endswith(":merge") and isinstance(plain, dict):
            merged |= plain
        else:
            own[name] = plain
    return merged | own


def _line(node: Any) -> str:
    return f"line {node.start_mark.line + 1}"
