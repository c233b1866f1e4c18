"""File events, from one watch on each folder that matters. No watch is recursive."""

from collections.abc import Callable
from typing import Literal, Protocol

Events = Literal["all", "names", "created", "moved away", "deleted"]
"""Which a watch asks for. "names" is for names that come and go, whatever their content."""
OnChange = Callable[[str, bool], None]
"""Takes a path, and whether it is a folder. A watched folder's own path means that anything may have changed."""


class Watch(Protocol):
    @property
    def is_dead(self) -> bool: ...

    def cancel(self) -> None: ...


class Source(Protocol):
    is_ordered: bool
    """Whether it can tell of one kind of event alone, in order with those of all other watches."""

    def watch(self, folder: str, on_change: OnChange, events: Events) -> Watch:
        """A source that is not ordered tells of all events. Raises OSError."""

    def stop(self) -> None: ...
