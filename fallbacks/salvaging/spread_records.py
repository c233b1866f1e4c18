"""JSON that was saved as JSON Lines: records that are spread over many lines, alone or as the items of one array."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fallbacks.formats.limits import check_json_depth, too_deep
from fallbacks.formats.readers import STRICT_JSON
from fallbacks.text import indent_at, skip

_OPENS_ARRAY = re.compile(r"\ufeff?\s*+\[(?=\s*+\{|[ \t]*+\r?\n(?!\[))")
_BETWEEN = re.compile(r"[ \t\r\n,\ufeff]*+")
_ENDS_ITEM = re.compile(r"[ \t\r]*+(?:[,\]]|\n(?!\0))")
_LINE_BREAK = re.compile(r"[\r\n][ \t\r\n]*+")
_DEBRIS = re.compile("[\udc80-\udcff]")


class Piece(NamedTuple):
    start: int
    end: int
    is_whole: bool


def opens_array(text: str) -> bool:
    return bool(_OPENS_ARRAY.match(text))


def on_one_line(record: str) -> str:
    """No string of valid JSON holds a line break, so each is between tokens."""
    return _LINE_BREAK.sub(lambda found: " " * (record[found.start() - 1] == ","), record.strip())


def pieces_of(text: str, *, is_array: bool) -> Iterator[Piece]:
    """The records, and the damaged stretches between them. An array that never ends has an empty last one."""
    position = text.index("[") + 1 if is_array else 0
    has_failed = False
    while (position := skip(_BETWEEN, text, position)) < len(text):
        if is_array and text[position] == "]":
            is_array, position = False, position + 1
            continue
        # The parser counts the lines before each fault, so it is not shown all the text at each of many.
        start, stop = (position, _next_record(text, position) + 1) if has_failed else (0, len(text))
        end = _end_of_record(text[start:stop], position - start, is_item=is_array)
        end, has_failed = end and start + end, has_failed or end is None
        piece = Piece(position, end or _next_record(text, position), end is not None)
        yield piece
        position = piece.end
        is_array &= piece.is_whole or position < len(text)
    if is_array:
        yield Piece(len(text), len(text), False)


def _end_of_record(text: str, start: int, *, is_item: bool) -> int | None:
    try:
        value, end = STRICT_JSON.raw_decode(text, start)
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        return None
    check_json_depth(text[start:end])
    # A number may have been cut, and a string may be the key of a record that lost its brace.
    is_closed = isinstance(value, dict | list) or (is_item and _ENDS_ITEM.match(text, end))
    return end if is_closed and not _DEBRIS.search(text, start, end) else None


def _next_record(text: str, start: int) -> int:
    """Only the indentation tells a record from an object within the damaged one."""
    indent = re.escape(indent_at(text, start, reach=200))
    is_indented = re.compile(rf"[^\n]*+\n{indent}[ \t]").match(text, start)
    if not is_indented and re.compile(r"[\[{][ \t]*+\r?\n").match(text, start):
        return len(text)
    found = re.compile(rf"\n{indent}(?:\}}, ?)?(?=\{{)|\n(?=\][ \t]*+\r?$)", re.MULTILINE).search(text, start)
    return found.end() if found else len(text)
