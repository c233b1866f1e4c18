"""The contract of a source of file events."""

from collections.abc import Callable
from typing import Literal, Protocol

Kind = Literal["created", "moved away", "deleted"]
OnChange = Callable[[str, bool], None]
"""Takes a path, and whether it is a folder. A watched folder's own path means that anything may have changed."""


class Watch(Protocol):
    @property
    def is_dead(self) -> bool: ...

    def cancel(self) -> None: ...


class Source(Protocol):
    def watch(self, folder: str, on_change: OnChange, content: bool) -> Watch:
        """Without `content`, only names that come and go need be told. Raises OSError."""

    def only(self, kind: Kind) -> "Source | None":
        """A source of one kind of event, in order with all others. None if this one keeps no such order."""

    def stop(self) -> None: ...
