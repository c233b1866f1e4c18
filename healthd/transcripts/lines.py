"""Tell a transcript's whole records from the debris between them."""

import json
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
"""Numbers are never looked at, and Python refuses very long ones."""
_BLANK = " \t\r\n\ufeff"
_NULS = re.compile("\0+")
_START = re.compile(r'\{\s*"')
_MOST_FALSE_STARTS = 100
_SEPARATORS = {"\u2028".encode(): rb"\u2028", "\u2029".encode(): rb"\u2029"}
_ANY_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
# An escaped backslash and a whole pair are matched only to get past them.
_ESCAPES = re.compile(rb"(?i)\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2}))")


class Fault(StrEnum):
    CUT = "a cut or garbled record"
    JOINED = "two records on one line"
    NULS = "a run of NULs"
    DANGLING = "a link to a record that is not there"
    ORPHAN = "a tool result without its call"
    SURROGATE = "half of a character (a lone surrogate)"
    EMPTY = "a tool result with empty text"
    REFUSED = "a last request that the model's API refused"
    SEPARATOR = "a raw line separator (U+2028 or U+2029)"
    BLANK = "no content"
    TAIL = "stray text after the end of its JSON"
    BOM = "a byte order mark"


OF_CONTENT = (Fault.ORPHAN, Fault.SURROGATE, Fault.EMPTY)
"""The faults in whole records for which the model's API refuses a request, and which a mend can take out."""


class Record(NamedTuple):
    text: str
    value: Any


def split(line: bytes, record_keys: tuple[str, ...]) -> tuple[list[Record], list[Fault]]:
    """The whole records on a line, and what is wrong with it."""
    text = line.decode(errors="surrogateescape").strip(_BLANK)
    try:
        value, end = _DECODER.raw_decode(text)
        if end == len(text):
            return [Record(text, value)], []
    except RecursionError:
        return [Record(text, None)], []
    except ValueError:
        pass
    # NULs stand for bytes that were lost, so the two sides of a run must never be read as one record.
    parts = _NULS.split(text)
    pieces = [piece for part in parts for piece in _pieces(part.strip(_BLANK), record_keys)]
    records = [piece for piece in pieces if piece]
    found = {Fault.NULS: len(parts) > 1, Fault.CUT: None in pieces, Fault.JOINED: len(records) > 1}
    return records, [fault for fault, is_found in found.items() if is_found]


def has_lone_surrogate(data: bytes) -> bool:
    return bool(_ANY_SURROGATE.search(data)) and any(_ESCAPES.findall(data))


def without_lone_surrogates(data: bytes) -> bytes:
    """Each becomes the replacement character, whose escape is just as long."""
    return _ESCAPES.sub(lambda match: rb"\ufffd" if match[1] else match[0], data)


def has_separator(data: bytes) -> bool:
    return any(raw in data for raw in _SEPARATORS)


def with_separators_escaped(data: bytes) -> bytes:
    """JSON has them only inside strings, where the escape means the same."""
    for raw, escape in _SEPARATORS.items():
        data = data.replace(raw, escape)
    return data


def starts_with(line: bytes, record: Record) -> bool:
    return line.decode(errors="surrogateescape").lstrip(_BLANK).startswith(record.text)


def set_apart(line: bytes, records: list[Record]) -> bytes:
    """The line at its old length, with a line end in place of each byte of debris that touches a whole record."""
    spans, end = [], 0
    for record in records:
        data = record.text.encode(errors="surrogateescape")
        start = line.index(data, end)
        end = start + len(data)
        spans.append((start, end))
    starts, ends = {start for start, _ in spans}, {end for _, end in spans}
    first, last = len(line) - len(line.lstrip()), len(line.rstrip())
    apart = bytearray(line)
    for start, end in spans:
        # Two records that touch leave no byte to spare.
        if start not in ends and end not in starts:
            for at in (start - 1, end):
                if first <= at < last:
                    apart[at] = ord("\n")
    return bytes(apart)


def _pieces(text: str, record_keys: tuple[str, ...]) -> Iterator[Record | None]:
    """None stands for debris."""
    done = position = false_starts = 0
    while false_starts < _MOST_FALSE_STARTS and (match := _START.search(text, position)):
        start = match.start()
        try:
            value, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            position, false_starts = start + 1, false_starts + 1
            continue
        # An object that was nested in a cut record is whole too, but is no record.
        is_nested = text[max(done, start - 8) : start].rstrip().endswith((":", "[", ","))
        is_nested |= text[position : position + 8].lstrip().startswith((",", "]", "}"))
        if not is_nested or all(key in value for key in record_keys):
            if text[done:start].strip(_BLANK):
                yield None
            yield Record(text[start:position], value)
            done = position
    if text[done:].strip(_BLANK):
        yield None
