"""Long work reports its progress here; whoever wants to show it listens."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int | None], None]
"""Called with a label, the steps done and their total if known; `done == total` ends the task."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send progress inside the block to `listener`, or nowhere."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track[Item](items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`, reporting each one."""
    listener = _listener.get()
    if listener is None:
        yield from items
        return
    total = len(items) if isinstance(items, Sized) else total
    done = 0
    try:
        for item in items:
            listener(label, done, total)
            yield item
            done += 1
    finally:
        listener(label, done, done)
