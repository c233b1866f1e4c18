"""Readings of a YAML document. Almost any text is a plain scalar there, so an edit must be syntax, and look it."""

import bisect
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import yaml

from fallbacks.formats import Format
from fallbacks.formats.yaml_reader import Loader
from fallbacks.slips import edits
from fallbacks.slips.edits import Edit, weighed
from fallbacks.slips.layout import read_layout
from fallbacks.slips.readings import Reading, TooManyEditsError
from fallbacks.text import DOUBLE_QUOTED, line_start, next_line, skip

_QUOTED = rf"{DOUBLE_QUOTED}|'(?>(?:[^'\n]++|'')*)'"
_TOKENS = re.compile(
    rf"""((?>(?:\s++|(?<!\S)#[^\n]*+|(?<!\S)-(?= ))*))({_QUOTED}|(?>(?:[^\s\[\]{{}},:]|:(?=[^\s\[{{"]))+)|\S|\Z)"""
)
_OPENS = re.compile(
    rf"""(?m)^ *+(?:- ++)*+(?:(?:{_QUOTED}|[^\s"'#\[{{](?>(?:[^:\n]++|:(?=\S))*)): ++)?(?:[&!]\S++ ++)?(["'\[{{].*)"""
)
_LINE = re.compile(r"(?m)^ *+[^\s#].*\n?")
_BARE_KEY = re.compile(r" *+(?:- ++)?[\w$./-]++\s*+")
_TOP_LEVEL = re.compile(r"""(?m)^(?:[\w"'][^\n:]*+:(?:\s|\Z)|---)""")
_KEYS = re.compile(r"(?m)(?:^ *+(?:- ++)*+|[{,] ?)([^\s:,{#][^:,{\n]*+):(?:\s|\Z)")
_PLAUSIBLE_KEY = re.compile(r"[\w$./][\w$./@*+ :-]*+|<<")
_MOST_PARSED = 2**23
_FEW = 8


def yaml_readings(text: str, fault: int, old: str) -> list[Reading]:
    """`fault` is where the parser stopped. `old` is the last good copy, or empty."""
    known = {*_KEYS.findall(text), *_KEYS.findall(old)}
    tops, readings = [one.start() for one in _TOP_LEVEL.finditer(text)], []
    for start, end in dict.fromkeys(_suspects(text, fault)):
        # Edits are tried on the top-level members around these lines, and only then on the whole.
        index, later = bisect.bisect_left(tops, start), bisect.bisect_left(tops, end) + 1
        first = tops[index - 1] if index else 0
        part = text[first : tops[later] if later < len(tops) else len(text)]
        if _events(part) is not None:
            continue
        found = list(dict.fromkeys(_edits(part, start - first, end - first, is_last=not text[end:].strip())))
        if len(found) * len(part) > _MOST_PARSED:
            raise TooManyEditsError
        readings += [(one, first) for edit in found if (one := _reading(part, edit, known))]
    if len(readings) > _FEW and len(readings) * len(text) > _MOST_PARSED:
        raise TooManyEditsError
    return [whole for one, first in readings if (whole := one.in_whole(text, first, Format.YAML))]


def _suspects(text: str, fault: int) -> Iterator[tuple[int, int]]:
    """Runs of lines: where the parser stopped, just before that, a key with no colon, and whatever is left open."""
    end = next_line(text, fault)
    lines = list(_LINE.finditer(text, line_start(text, max(0, fault - 8192)), end))
    yield from (one.span() for one in lines[-3:])
    yield from [one.span() for one in lines if _BARE_KEY.fullmatch(one[0])][-2:]
    try:
        deque(yaml.parse(text, Loader), maxlen=0)
    except yaml.MarkedYAMLError as error:
        if error.context_mark and "simple key" in str(error.context):
            yield from (one.span() for one in lines if one.start() <= error.context_mark.index < one.end())
    except yaml.YAMLError:
        return
    left_open = [one for one in _OPENS.finditer(text, 0, end) if _is_left_open(one[1])]
    for one in left_open[-3:]:
        indent = len(one[0]) - len(one[0].lstrip(" "))
        deeper = re.compile(rf"(?>(?:\n(?: {{{indent + 1},}}+.*| *+[\]}}].*|[ \t\r]*+(?=\n)))*)\n?")
        yield one.start(), skip(deeper, text, one.end())


def _is_left_open(value: str) -> bool:
    bare = re.sub(r" #.*", "", re.sub(_QUOTED, "", value))
    return bool(re.search("[\"']", bare)) or bare.count("[") + bare.count("{") != bare.count("]") + bare.count("}")


def _edits(text: str, start: int, end: int, *, is_last: bool) -> Iterator[Edit]:
    lines = text[:end]
    yield from edits.doubled(text, start, end, "[]{}\"',:")
    yield from edits.missing_quotes(text, start, end, "\"'")
    for gap in read_layout(lines, _TOKENS, start).gaps:
        if gap.before == "v":
            yield Edit(gap.start, ":", ":", is_sure=gap.start < len(text))
        yield from edits.missing_comma(text, gap)
        yield from edits.missing_closer(lines, gap, ends_statement=True, ends_file=is_last)
        for opener in (pair[0] for pair in ("[]", "{}") if pair[1] in text[start:]):
            if gap.before == "^":
                is_padded = text.endswith(("-  ", "\n "), 0, gap.end) and " }" in lines[start:]
                yield Edit(gap.end - is_padded, opener, opener)
            else:
                yield from edits.missing_opener(text, gap, opener)


def _events(text: str) -> list[Any] | None:
    try:
        return list(yaml.parse(text, Loader))
    except yaml.YAMLError:
        return None


def _reading(text: str, edit: Edit, known: set[str]) -> Reading | None:
    mended = edit.applied_to(text)
    if (events := _events(mended)) is None:
        return None
    at = edit.at - 1 if edit.removed else edit.at + edit.added.index(edit.letter)
    scalars: list[Any] = [one for one in events if isinstance(one, yaml.ScalarEvent)]
    inside = next((one for one in scalars if one.start_mark.index <= at < one.end_mark.index), None)
    if edit.letter in "\"'":
        if inside is None or inside.style != edit.letter:
            return None
        better = weighed(edit, mended, mended.index(edit.letter, inside.start_mark.index), inside.end_mark.index)
        if better is None:
            return None
        edit = replace(better, is_sure=False) if edit.added and _follows_bare_key(mended, at) else better
    elif inside is not None:
        return None
    pairs = list(_pairs(events))
    if edit.letter == ":" and edit.added:
        key, value = next(((key, value) for key, value, _ in pairs if key.end_mark.index == at), (None, None))
        if not isinstance(key, yaml.ScalarEvent) or not (key.style or _PLAUSIBLE_KEY.fullmatch(key.value)):
            return None
        # A lone word may be the stub of a line, and `a:b c` lacks a space rather than a colon.
        if _is_empty(value) or (":" in key.value and not key.style and key.value not in known):
            return None
        is_sentence = key.value[:1].isupper() and not key.value.isupper() and not any(one[0].isupper() for one in known)
        if key.value not in known and is_sentence and not key.style:
            edit = replace(edit, is_sure=False, oddness=1)
    if edit.letter == "{" and any(_is_empty(value) and is_flow for _, value, is_flow in pairs):
        edit = replace(edit, is_sure=False)
    line = mended.count("\n", 0, at)
    keys = [key for key, _, _ in pairs if key.start_mark.line == line and isinstance(key, yaml.ScalarEvent)]
    costs = (
        _lines_run_on(events),
        sum(_is_pair_in_list(mended, one) for one in events),
        sum(_is_empty(value) for _, value, is_flow in pairs if is_flow),
        sum(not key.style and not _PLAUSIBLE_KEY.fullmatch(key.value) for key in keys),
        sum(not key.style and key.value not in known for key in keys),
        sum(one.value.count(one.value[-1]) % 2 for one in scalars if not one.style and one.value.endswith(("'", '"'))),
    )
    return Reading(edit, mended, None, costs)


def _follows_bare_key(text: str, at: int) -> bool:
    """Such a line may have been written over that key's first member, as a program's error message can be."""
    *_, above, line = ("", "", *text[max(0, at - 4096) : at].split("\n"))
    is_outdented = len(above) - len(above.lstrip()) >= len(line) - len(line.lstrip())
    return above.rstrip().endswith(":") and is_outdented and not line.lstrip().startswith("- ")


def _is_pair_in_list(text: str, event: Any) -> bool:
    is_inline = isinstance(event, yaml.MappingStartEvent) and bool(event.flow_style)
    return is_inline and "{" not in text[event.start_mark.index : event.end_mark.index]


def _is_empty(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.value and not event.style


def _pairs(events: list[Any]) -> Iterator[tuple[Any, Any, bool]]:
    """The first event of each key and of its value, and whether they are in braces."""
    stack: list[tuple[Any, list[Any]]] = []
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            opener, members = stack.pop()
            if isinstance(opener, yaml.MappingStartEvent):
                yield from ((*pair, bool(opener.flow_style)) for pair in zip(members[::2], members[1::2], strict=True))
        elif isinstance(event, yaml.NodeEvent):
            if stack:
                stack[-1][1].append(event)
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append((event, []))


def _lines_run_on(events: list[Any]) -> int:
    """How many line ends fall inside a scalar or a flow collection, which is how one swallows the members after it."""
    count, opened = 0, []
    for event in events:
        if type(event) in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
            opened.append(event)
        elif type(event) in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            opener = opened.pop()
            count += (event.start_mark.line - opener.start_mark.line) * bool(opener.flow_style)
        elif getattr(event, "style", "|") not in ("|", ">"):
            count += event.end_mark.line - event.start_mark.line
    return count
