"""What an agent keeps in the home under a project's path, and so loses sight of when the project moves."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from healthd.layouts._left_behind import Left, Move


class PathKeys(NamedTuple):
    """Declared at the level of a module in the agent's package."""

    agent: str
    title: str
    find: "Callable[[Move], Iterable[Left]]"
    """In the order in which it is to follow. After a crash in the middle of that, it must find the rest."""
