"""JSON that was saved as JSON Lines: records that are spread over many lines, alone or as the items of one array."""

import re
from collections.abc import Iterator

from fallbacks.formats import STRICT_JSON, Format, LimitError, ParseError, validate
from fallbacks.formats.limits import MAX_BYTES, check_json_depth, too_deep
from fallbacks.text import indent_at, skip

_OPENS_ARRAY = re.compile(r"\ufeff?\s*+\[(?=\s*+\{|[ \t]*+\r?\n(?!\[))")
_BETWEEN = re.compile(r"[ \t\r\n,\ufeff]*+")
_ENDS_ITEM = re.compile(r"[ \t\r]*+(?:[,\]]|\n(?!\0))")
_LINE_BREAK = re.compile(r"[\r\n][ \t\r\n]*+")
_DEBRIS = re.compile("[\udc80-\udcff]")


class SpreadRecord:
    """A line that is no record, and the lines after it that go on with what it opens."""

    def __init__(self, line: str, number: int, *, is_first: bool) -> None:
        self.lines = [line]
        self.number = number
        opens_array = is_first and bool(_OPENS_ARRAY.match(line))
        self.is_array = opens_array and not is_record(line.lstrip("\ufeff").rstrip(", \t\r\n"))
        self._last = line.rstrip()
        self._is_spread = False
        self._size = len(line)

    def takes(self, line: str) -> bool:
        if line.strip() and not self._goes_on(line):
            # Another array makes this one a record, not the file's list of records.
            self.is_array &= not line.startswith("[")
            return False
        self._size += len(line)
        if self._size > MAX_BYTES:
            what = "a JSON array" if self.is_array else "JSON with a record on many lines"
            raise LimitError(f"not JSON Lines but {what}, and larger than the limit of {MAX_BYTES >> 20} MiB for that")
        self.lines.append(line)
        self._is_spread |= bool(line.strip())
        self._last = line.rstrip() or self._last
        return True

    def _goes_on(self, line: str) -> bool:
        last = self._last
        if not self._is_spread:
            if self.is_array:
                return last.endswith(("[", "{")) or (last.endswith(",") and line[0] != "[")
            is_inner = line[0] in " \t" or (last.lstrip("\ufeff") in ("{", "[") and line[0] == '"')
            return is_inner and (last.endswith(("[", "{", ":")) or not is_record(line) or line.lstrip()[0] not in "[{")
        if line.startswith("```") or (last == "]" and self.lines[1][0] in " \t"):
            return False
        # A line that starts a record ends this one, unless nothing is indented and it may as well be an item.
        is_awaited = last[0] not in " \t" and last.endswith(("[", ","))
        return line[0] not in "[{" or is_awaited or self.is_array


def is_record(line: str) -> bool:
    try:
        validate(line.encode(), Format.JSON)
    except (ParseError, UnicodeEncodeError):
        return False
    return True


def on_one_line(record: str) -> str:
    """No string of valid JSON holds a line break, so each is between tokens."""
    return _LINE_BREAK.sub(lambda found: " " * (record[found.start() - 1] == ","), record.strip())


def pieces_of(text: str, *, is_array: bool) -> Iterator[tuple[int, int, bool]]:
    """The start and end of each record, and whether it is whole. An array that never ends has an empty last one."""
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
        is_whole, end = end is not None, end or _next_record(text, position)
        yield position, end, is_whole
        position = end
        is_array &= is_whole or position < len(text)
    if is_array:
        yield len(text), len(text), False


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
