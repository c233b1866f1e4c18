"""YAML, judged as js-yaml judges it: a repeated key is a fault. A tag of the owner's own is not.

Values are built from libyaml's events. Its own composer recurses in C, where deep nesting kills the process, and
cannot count what aliases expand to.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import yaml

from fallbacks.formats.errors import LimitError, ParseError
from fallbacks.formats.limits import MAX_ALIAS_NODES, MAX_DEPTH, MAX_YAML_CHARACTERS, check_size, too_deep

Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float", "timestamp")}
_LONGEST_TYPED = 4000
_Result = TypeVar("_Result")
_ALIAS = re.compile(r"[:-] \*\w")
_NO_KEY = object()
# These end a line in YAML 1.1, which libyaml reads, but are ordinary characters in 1.2.
_PLACEHOLDERS = {"\x85": "\U0010fffb", "\u2028": "\U0010fffc", "\u2029": "\U0010fffd"}
_HIDE = str.maketrans(_PLACEHOLDERS)
_SHOW = str.maketrans({hidden: shown for shown, hidden in _PLACEHOLDERS.items()})


@dataclass(slots=True)
class _Open:
    value: Any
    anchor: str | None = None
    nodes_before: int = 0
    key: Any = _NO_KEY
    spelled: set[str] = field(default_factory=set)


def read_yaml(text: str, first_line: int = 1) -> Any:
    """One document's value, or a list where there are several."""
    documents = _run(text, first_line, _Builder.build)
    return documents if len(documents) > 1 else next(iter(documents), None)


def check_yaml(text: str) -> None:
    """Raises as `read_yaml` does, in less than half the time, since it builds no values."""
    if _ALIAS.search(text) or not _run(text, 1, _Builder.is_plainly_valid):
        read_yaml(text)


def _run(text: str, first_line: int, work: "Callable[[_Builder], _Result]") -> _Result:
    check_size(len(text), MAX_YAML_CHARACTERS)
    hides = any(letter in text for letter in _PLACEHOLDERS)
    try:
        return work(_Builder(Loader(text.translate(_HIDE) if hides else text), hides))
    except yaml.reader.ReaderError as error:
        place = ParseError.at("", text, max(0, text.find(chr(error.character)) if error.character > 0 else 0))
        raise ParseError("a control character", place.line + first_line - 1, place.column) from None
    except yaml.MarkedYAMLError as error:
        # libyaml's scanner runs ahead of its events, and has a limit of its own.
        if "nesting depth" in str(error.problem):
            raise too_deep() from None
        line, column = (error.problem_mark.line, error.problem_mark.column) if error.problem_mark else (0, 0)
        raise ParseError(error.problem or "not valid YAML", line + first_line, column + 1) from None
    except (UnicodeError, OverflowError):
        raise ParseError("an escape that names no character", first_line) from None


class _Builder:
    def __init__(self, loader: Any, hides: bool) -> None:
        self._loader = loader
        self._hides = hides
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._nodes = 0
        self._aliased = 0

    def is_plainly_valid(self) -> bool:
        """False at an alias, a repeated key or the limit on depth, which are for `build` to judge."""
        outer: list[tuple[set[str] | None, bool]] = []
        keys: set[str] | None = None
        is_key = False
        for event in iter(self._loader.get_event, None):
            kind = type(event)
            if kind is yaml.ScalarEvent:
                if keys is not None:
                    if is_key:
                        if event.value in keys:
                            return False
                        keys.add(event.value)
                    is_key = not is_key
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                outer.append((keys, not is_key))
                keys, is_key = set() if kind is yaml.MappingStartEvent else None, True
                if len(outer) >= MAX_DEPTH:
                    return False
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                keys, is_key = outer.pop()
            elif kind is yaml.AliasEvent:
                return False
        return True

    def build(self) -> list[Any]:
        stack = [_Open([])]
        while (event := self._loader.get_event()) is not None:
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._nodes += 1
                value = self._scalar(event)
                if event.anchor:
                    self._anchors[event.anchor] = (value, 1)
                _add(stack[-1], value, event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if len(stack) > MAX_DEPTH:
                    raise too_deep()
                stack.append(_Open({} if kind is yaml.MappingStartEvent else [], event.anchor, self._nodes))
                self._nodes += 1
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                done = stack.pop()
                if done.anchor:
                    self._anchors[done.anchor] = (done.value, self._nodes - done.nodes_before)
                _add(stack[-1], done.value, event)
            elif kind is yaml.AliasEvent:
                _add(stack[-1], self._alias(event, stack), event)
            elif kind is yaml.DocumentStartEvent:
                self._anchors.clear()
        documents: list[Any] = stack[0].value
        return documents

    def _scalar(self, event: Any) -> Any:
        text, tag = event.value, event.tag
        if tag is None and event.implicit[0] and len(text) < _LONGEST_TYPED:
            tag = self._loader.resolve(yaml.ScalarNode, text, event.implicit)
        if tag in _TYPED and len(text) < _LONGEST_TYPED:
            try:
                return self._loader.yaml_constructors[tag](self._loader, yaml.ScalarNode(tag, text))
            except (ValueError, LookupError, AttributeError, OverflowError):
                pass  # Such as 2026-13-45, which is then just text.
        return text.translate(_SHOW) if self._hides else text

    def _alias(self, event: Any, stack: list[_Open]) -> Any:
        if event.anchor not in self._anchors:
            if any(one.anchor == event.anchor for one in stack):
                raise LimitError("past the limit on alias expansion: an alias stands for a node that holds it")
            raise yaml.MarkedYAMLError(problem="an alias without its anchor", problem_mark=event.start_mark)
        value, size = self._anchors[event.anchor]
        self._nodes += size
        self._aliased += size
        if self._aliased > MAX_ALIAS_NODES:
            raise LimitError(f"past the limit on alias expansion, of {MAX_ALIAS_NODES:,} nodes")
        return value


def _add(parent: _Open, value: Any, event: Any) -> None:
    if isinstance(parent.value, list):
        parent.value.append(value)
    elif parent.key is _NO_KEY:
        is_scalar = type(event) is yaml.ScalarEvent
        if is_scalar and event.value in parent.spelled and event.value != "<<":
            raise yaml.MarkedYAMLError(problem="a key is repeated", problem_mark=event.start_mark)
        if is_scalar:
            parent.spelled.add(event.value)
        # A template's {{name}} is a mapping used as a key, which js-yaml turns into text.
        parent.key = f"<key {len(parent.value)}>" if isinstance(value, dict | list) else value
    else:
        merged = value if isinstance(value, list) else [value]
        if parent.key == "<<" and all(isinstance(one, dict) for one in merged):
            for one in merged:
                parent.value.update({key: one[key] for key in one if key not in parent.value})
        else:
            parent.value[parent.key] = value
        parent.key = _NO_KEY
