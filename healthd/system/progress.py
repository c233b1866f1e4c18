"""Progress of long work, on one line of a terminal's stderr.

Any code may say what it is doing, from any thread. That costs nothing and shows nothing, unless the command line has
called `shown`:

    with progress.doing("Waiting for the daemon"):
        ...
    for folder in progress.each("Copying projects", folders):
        ...
"""

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from healthd.system.progress_line import ProgressLine

T = TypeVar("T")
_PATIENCE = 0.4
_line: "ProgressLine | None" = None


@contextlib.contextmanager
def shown() -> Iterator[None]:
    """For a command whose stderr is a terminal."""
    from healthd.system.progress_line import ProgressLine

    global _line
    _line = line = ProgressLine()
    try:
        yield
    finally:
        _line = None
        line.close()


@contextlib.contextmanager
def doing(label: str, total: int | None = None, *, after: float = _PATIENCE) -> Iterator[Callable[[int], None]]:
    """Gives a function that adds to what is done of `total`. Work that ends within `after` seconds is never shown."""
    if _line is None:
        yield lambda _: None
        return
    with _line.task(label, total, after) as advance:
        yield advance


def each(label: str, items: Collection[T]) -> Iterator[T]:
    with doing(label, len(items)) as advance:
        for item in items:
            yield item
            advance(1)


def hidden() -> contextlib.AbstractContextManager[None]:
    """Clears the line while something else is printed or asked."""
    return _line.hidden() if _line else contextlib.nullcontext()
