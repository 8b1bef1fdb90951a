"""Numbers and lists in sentences."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def listing(words: Sequence[str], most: int = 6) -> str:
    """`a, b and c`, or the first `most` and how many more."""
    shown = [*words[:most], f"{len(words) - most:,} more"] if len(words) > most else list(words)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def count_nodes(variables: Sequence[str], unmeasured: Sequence[str], noun: str = "variable") -> str:
    unseen = f" and {count(len(unmeasured), 'unmeasured node')}" if unmeasured else ""
    return count(len(variables), noun) + unseen


def loop_name(loop: Sequence[str]) -> str:
    return " -> ".join([*loop, loop[0]])
