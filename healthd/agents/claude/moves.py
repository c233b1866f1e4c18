"""Claude Code keys some of its files by the project's path."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from healthd.layouts.path_keys import PathKeys

if TYPE_CHECKING:
    from healthd.layouts._left_behind import Left, Move


def _find(move: "Move") -> "Iterable[Left]":
    from healthd.agents.claude._left_behind import left_behind

    return left_behind(move)


PATH_KEYS = PathKeys("claude", "Claude Code", _find)
