"""Shapes of damage that need no parser to see."""

import codecs
import re
from typing import NamedTuple

from fallbacks.formats.kinds import Format

_SAMPLE = 65536
_DEBRIS = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_INTACT = re.compile(rb"[^\0]+")
_FENCE_OR_MARKER = re.compile(rb"^(?: {0,3}(?:```|~~~)|<{7} |={7}\r?$|>{7} )", re.MULTILINE)


class ShapeFault(NamedTuple):
    kind: str
    """`empty`, `zeroed`, `garbled` or `conflict`."""
    reason: str
    line: int | None = None


def shape_fault(data: bytes, format: Format) -> ShapeFault | None:
    """What makes a file unusable, whatever a parser would say."""
    if is_blank(data):
        return ShapeFault("empty", "is empty")
    if is_zero_filled(data):
        return ShapeFault("zeroed", "holds nothing but NUL bytes")
    if format is Format.BINARY:
        return None
    if is_garbage(data):
        return ShapeFault("garbled", "holds binary debris instead of text")
    if line := conflict_line(data, skip_code_blocks=format in (Format.TEXT, Format.FRONT_MATTER)):
        return ShapeFault("conflict", f"has merge conflict markers at line {line}", line)
    return None


def is_blank(data: bytes) -> bool:
    return not data.removeprefix(codecs.BOM_UTF8).strip()


def is_zero_filled(data: bytes, original: bytes | None = None) -> bool:
    """Whether NULs are all there is, or all that sets `data` apart from the start of `original`."""
    if b"\0" not in data:
        return False
    if not data.strip(b"\0 \t\r\n"):
        return True
    return original is not None and all(original.startswith(run[0], run.start()) for run in _INTACT.finditer(data))


def is_garbage(data: bytes) -> bool:
    """Whether this is binary debris rather than text in any encoding."""
    sample = data[:_SAMPLE].replace(b"\0", b"")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
        if re.search(r"[\n {]", text) and not _DEBRIS.search(text):
            return False
    # Text in a legacy encoding is undecodable too, but has no control characters.
    if not _CONTROL.search(data[:_SAMPLE]):
        return False
    text = sample.decode("utf-8", "replace")
    return len(_DEBRIS.findall(text)) > 0.25 * len(text)


def is_cut_of(data: bytes, original: bytes) -> bool:
    return len(data) < len(original) and original.startswith(data)


def is_cut_at_line_end(data: bytes, original: bytes) -> bool:
    """For the start of `original`. Editors differ on whether the last line gets its line end."""
    return data.endswith(b"\n") or original[len(data) : len(data) + 1] in (b"\r", b"\n")


def is_cut_mid_line(data: bytes, original: bytes) -> bool:
    """Whether `data` stops inside a line of `original` that has more lines after it. Editors rarely do that.

    It may be a newer version, so only its last two lines need be the same.
    """
    if data.endswith(b"\n"):
        return False
    ending = b"\n" + b"\n".join(data.rsplit(b"\n", 2)[-2:])
    if is_cut_of(data, original):
        end = len(data)
    elif ending.count(b"\n") == 2 and ending[ending.rindex(b"\n") :].strip() and original.count(ending[1:]) == 1:
        end = (b"\n" + original).find(ending) + len(ending) - 1
        if not original.endswith(ending[1:], 0, end):
            return False
    else:
        return False
    rest_of_line, _, later_lines = original[end:].partition(b"\n")
    return bool(rest_of_line.strip() and later_lines.strip()) and not _holds_a_line(data, later_lines, original)


def _holds_a_line(data: bytes, later_lines: bytes, original: bytes) -> bool:
    """Lines that were moved up were not cut off."""
    own = set(later_lines.splitlines()) - set(original[: -len(later_lines)].splitlines())
    return not own.isdisjoint(line for line in data.splitlines()[:-1] if line.strip())


def ends_mid_character(data: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    decoder.decode(data[-3:])
    return bool(decoder.getstate()[0])


def conflict_line(data: bytes, *, skip_code_blocks: bool) -> int | None:
    """The line on which a merge conflict starts."""
    if b"<<<<<<< " not in data:
        return None
    in_code, start, divided = False, None, False
    for found in _FENCE_OR_MARKER.finditer(data):
        mark = found[0].strip()[:1]
        if mark in b"`~":
            in_code = skip_code_blocks and not in_code
        elif mark == b"<" and not in_code:
            start, divided = found.start(), False
        elif mark == b"=":
            divided = start is not None
        elif mark == b">" and start is not None and divided:
            return data.count(b"\n", 0, start) + 1
    return None
