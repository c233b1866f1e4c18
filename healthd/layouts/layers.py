"""Put a config together from several files, and remember which file each key came from."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, cast

from fallbacks.editing.paths import MISSING
from healthd.model import Complaint, Effect, Effective, Key

_DEEPEST_INCLUDE = 10
_MOST_INCLUDES = 200


class _Node(NamedTuple):
    value: Any
    """In a table or a list, each value is a node."""
    file: Path | None
    key: Key


def laid_over(below: Any, own: Any) -> Effective:
    """Tables are merged, and all else is replaced."""
    mine = Path()
    return _effective(_merged(_node(below, None, ()), _node(own, mine, ()), joins_lists=False), mine)


def with_includes(main: Path, directive: str, document_at: Callable[[Path], Any], file: Path, own: Any) -> Effective:
    """The main config with all that it includes, where `file`, which is that or one of those, holds `own`.

    `document_at` gives MISSING for a file that is not there, and None for one that cannot be had.
    Tables are merged, and lists are joined.
    """
    includes = _Includes(directive, lambda path: own if path == file else document_at(path))
    root = includes.of_file(main, ()) or _Node({}, None, ())
    effective = _effective(root, file)
    gaps = tuple(Complaint(key, problem, effect) for path, key, problem, effect in includes.gaps if path == file)
    if not includes.gaps:
        return effective

    def own_key(key: Key) -> Key | None:
        """What is missing may be in the file that could not be had."""
        return None if _nearest(root, key)[1] else effective.own_key(key)

    return Effective(effective.document, own_key, gaps)


def included_by(source: Path, document: Any, directive: str) -> list[Path]:
    """Those that the document itself names, at any depth."""
    found, waiting = list[Path](), [document]
    while waiting:
        value = waiting.pop()
        waiting += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        found += _targets(source, value.get(directive)) or () if isinstance(value, dict) else ()
    return found


class _Includes:
    def __init__(self, directive: str, document_at: Callable[[Path], Any]) -> None:
        self._directive, self._document_at = directive, document_at
        self._left = _MOST_INCLUDES
        self.gaps: list[tuple[Path, Key, str, Effect]] = []

    def of_file(self, path: Path, through: tuple[Path, ...]) -> _Node | None:
        self._left -= 1
        document = self._document_at(path) if self._left >= 0 else None
        return None if document is None else self._resolved(document, (), (*through, path))

    def _resolved(self, value: Any, key: Key, through: tuple[Path, ...]) -> _Node:
        if isinstance(value, list):
            return _Node([self._resolved(one, (*key, at), through) for at, one in enumerate(value)], through[-1], key)
        if not isinstance(value, dict):
            return _Node(value, through[-1], key)
        others = {name: one for name, one in value.items() if name != self._directive}
        own = _Node(
            {name: self._resolved(one, (*key, name), through) for name, one in others.items()}, through[-1], key
        )
        parts = (
            self._included(value[self._directive], (*key, self._directive), through) if len(others) < len(value) else []
        )
        parts += [own] * (bool(others) or not parts)
        return functools.reduce(functools.partial(_merged, joins_lists=True), parts)

    def _included(self, names: Any, key: Key, through: tuple[Path, ...]) -> list[_Node]:
        file, parts = through[-1], []
        if (targets := _targets(file, names)) is None:
            self.gaps.append((file, key, "must be a path, or a list of paths", Effect.STOPS))
        for index, target in enumerate(targets or ()):
            if self._document_at(target) is MISSING:
                place = (*key, index) if isinstance(names, list) else key
                self.gaps.append((file, place, "names a file that is not there", Effect.STOPS))
            elif target in through or len(through) > _DEEPEST_INCLUDE:
                self.gaps.append((file, key, "goes round in a circle, or over ten files deep", Effect.STOPS))
            elif part := self.of_file(target, through):
                parts.append(part)
            else:
                self.gaps.append((file, key, "names a file that could not be put into the copy", Effect.UNSURE))
        return parts


def _targets(source: Path, names: Any) -> list[Path] | None:
    listed = names if isinstance(names, list) else [names]
    if not all(isinstance(name, str) and name and "\0" not in name for name in listed):
        return None
    return [Path(os.path.normpath(source.parent / name)) for name in listed]


def _node(value: Any, file: Path | None, key: Key) -> _Node:
    if isinstance(value, dict):
        value = {name: _node(one, file, (*key, name)) for name, one in value.items()}
    elif isinstance(value, list):
        value = [_node(one, file, (*key, at)) for at, one in enumerate(value)]
    return _Node(value, file, key)


def _merged(below: _Node, above: _Node, *, joins_lists: bool) -> _Node:
    if isinstance(below.value, dict) and isinstance(above.value, dict):
        both = below.value.keys() & above.value.keys()
        merged = {name: _merged(below.value[name], above.value[name], joins_lists=joins_lists) for name in both}
        return above._replace(value=below.value | above.value | merged)
    if joins_lists and isinstance(below.value, list) and isinstance(above.value, list):
        return above._replace(value=below.value + above.value)
    return above


def _effective(root: _Node, file: Path) -> Effective:
    def own_key(key: Key) -> Key | None:
        node, rest = _nearest(root, key)
        return (*node.key, *rest) if node.file == file else None

    return Effective(_plain(root), own_key)


def _nearest(node: _Node, key: Key) -> tuple[_Node, Key]:
    """The node at a key or else above it, and the part of the key that is missing."""
    for depth, part in enumerate(key):
        try:
            node = cast(Any, node.value if isinstance(node.value, dict | list) else ())[part]
        except (LookupError, TypeError):
            return node, key[depth:]
    return node, ()


def _plain(node: _Node) -> Any:
    if isinstance(node.value, dict):
        return {name: _plain(one) for name, one in node.value.items()}
    return [_plain(one) for one in node.value] if isinstance(node.value, list) else node.value
