"""The keys that lead to a value in a damaged text."""

from enum import Enum


class PathStep(Enum):
    ITEM = "an item of a list"
    ONE = "one step that cannot be read"
    ANY = "any number of steps that cannot be read"

    __hash__ = object.__hash__


KeyPath = tuple[str | PathStep, ...]
"""The keys that lead to a value, some of which the damage may have made unreadable."""
ITEM, ONE, ANY = PathStep.ITEM, PathStep.ONE, PathStep.ANY


def loosened(path: KeyPath) -> KeyPath:
    return path if path[-1:] == (ANY,) else (*path, ANY)


def may_be(pattern: KeyPath, path: KeyPath) -> bool:
    """Whether a path with steps that could not be read may be this one."""
    places = {0}
    for step in pattern:
        if step is ANY:
            places = set(range(min(places), len(path) + 1))
        else:
            places = {at + 1 for at in places if at < len(path) and (step is ONE or path[at] == step)}
        if not places:
            return False
    return len(path) in places
