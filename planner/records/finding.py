"""What a check on the results found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """With `set_aside`, the `variables` (all, if none is named) of the `samples` are not learned from."""

    check: str
    message: str
    samples: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    reagents: tuple[str, ...] = ()
    set_aside: bool = False
