"""A condition is a set of reagents; `control` is the empty one."""

Condition = frozenset[str]
CONTROL: Condition = frozenset()


def condition_name(condition: Condition) -> str:
    """The spelling used in tables and messages."""
    return "+".join(sorted(condition)) or "control"


def condition_order(condition: Condition) -> tuple[int, list[str]]:
    """A sort key: control first, then by size and name."""
    return len(condition), sorted(condition)
