"""Slips of the hand: one bracket, quote, comma, colon or equals sign that is missing or doubled.

Every single edit that makes the text parse is a reading. Indentation, spacing and the last good copy each speak for
some. The slip is found only if one reading is the best by some of them, and the worse by none.

Without history, a line that was cut inside a string looks like a missing quote. History can mislead where an edit moved
old values to another depth, and the slip is one of that edit's brackets.
"""

from dataclasses import dataclass
from typing import Any

from fallbacks.formats import JSON_FAMILY, MARKDOWN, Format, ParseError, parse, parses
from fallbacks.formats.readers import find_block
from fallbacks.slips.edits import Edit
from fallbacks.slips.json_slips import json_readings
from fallbacks.slips.readings import Reading, TooManyEditsError, likeliest
from fallbacks.slips.toml_slips import toml_readings
from fallbacks.text import line_start, offset_of_line
from fallbacks.values import facts

_SHOWN = 3
_LONG = 2**16


@dataclass(frozen=True)
class Slip:
    mended: str | None
    """None where there are two readings."""
    said: str
    """What was mended, or where the readings are."""
    at: int
    """Where the readings start to differ."""
    values: tuple[Any, ...] = ()
    """What each reading says. Empty if there were too many to try."""
    is_misindented: bool = False
    """The indentation speaks against every reading, so the damage may be of another kind."""


def find_slip(text: str, format: Format, last_good: str | None) -> Slip | None:
    """None if no single slip explains why `text` does not parse."""
    start, end, old = 0, len(text), last_good or ""
    if old.startswith(text):
        return None
    if format in MARKDOWN:
        block, old_block = find_block(text, format), find_block(old, format)
        if block is None or block.end is None:
            return None
        start, end, format = block.start, block.end, Format.YAML
        old = old[old_block.start : old_block.end] if old_block else ""
    elif format in JSON_FAMILY and len(text) > _LONG and text[-1] not in "]}\r\n":
        return None  # It was cut, and a search would only cost time.
    part = text[start:end]
    try:
        parse(part.encode(), format)
        return None
    except ParseError as error:
        fault = min(len(part), offset_of_line(part, error.line) + error.column - 1)
    try:
        readings = _readings(part, format, fault, old)
    except TooManyEditsError:
        is_cut = format not in JSON_FAMILY or not part.rstrip().endswith(("]", "}"))
        return None if is_cut else Slip(None, "a bracket may be missing or one too many in any of many places", 0)
    known = parse(old.encode(), format) if old and readings else None
    best = likeliest(readings, known)
    if len(best) > 1 and any(one.edit.is_sure for one in best):
        return Slip(None, _two_readings(text, start, best), start + best[0].edit.at, tuple(one.value for one in best))
    if len(best) == 1 and best[0].is_misindented and format in JSON_FAMILY:
        values = tuple(one.value for one in readings if one is best[0] or not one.edit.is_rival)
        return Slip(None, "", min(one.edit.at for one in readings), values, is_misindented=True)
    if len(best) != 1 or best[0].is_misindented or not _is_whole(best[0], part, known):
        return None
    if _is_stub(best[0].edit, part, old):
        return None
    edit = best[0].edit
    if edit.is_bracket and format in JSON_FAMILY and _may_be_torn(text, format, fault, old):
        said = f"{_two_readings(text, 0, best)}, or the document ends at "
        return Slip(None, f"{said}{_place(text, fault - 1)} before the tail of an older one", edit.at, (best[0].value,))
    did = "added a missing" if edit.added else "removed a stray" if edit.is_bracket else "removed a second"
    said = f"{did} {edit.name} ({_place(text, start + edit.at)})"
    return Slip(text[:start] + best[0].text + text[end:], said, start + edit.at, (best[0].value,))


def _readings(text: str, format: Format, fault: int, old: str) -> list[Reading]:
    if format is Format.YAML:
        from fallbacks.slips.yaml_slips import yaml_readings

        return yaml_readings(text, fault, old)
    if format is Format.TOML:
        return toml_readings(text, fault)
    return json_readings(text, format, fault)


def _may_be_torn(text: str, format: Format, fault: int, old: str) -> bool:
    """Whether a shorter document, written over a longer one and not truncated, could have left this text."""
    if not text.startswith(",", fault) or text[fault - 1] not in "]}" or not parses(text[:fault].encode(), format):
        return False
    if "\n" in text[:fault].strip() and text[fault - 2] != "\n":
        return False  # A program that writes many lines gives the last bracket its own.
    if old:
        return len(old.encode()) == len(text.encode()) and old.endswith(text[fault:])
    return "\n" not in text


def _is_stub(edit: Edit, text: str, old: str) -> bool:
    """Whether the mended line is the start of an old one that is gone, and lacks more of it than the one mark."""
    stub = text[line_start(text, edit.at) : edit.at]
    if edit.removed or edit.letter not in "\"']}" or not stub.strip() or text[edit.at : edit.at + 1] not in "\r\n":
        return False
    gone = set(old.splitlines()) - set(text.splitlines())
    return any(line.startswith(stub) and not line.startswith(stub + edit.added) for line in gone)


def _is_whole(reading: Reading, text: str, old: Any) -> bool:
    """Whether a cut, of the file or of one line, is ruled out. A value that was cut off is lost, not completed."""
    edit = reading.edit
    if old is None:
        return edit.is_sure
    if edit.is_sure and (edit.removed or text[edit.at : edit.at + 1] not in "\r\n" or edit.letter in ",:=[{"):
        return True
    ours, theirs = set(facts(reading.value)), set(facts(old))
    if not edit.is_sure:
        return theirs <= ours and not text[edit.at - 1 : edit.at].isdigit() and edit.letter not in "\"'"
    new = {path: value for path, value in ours - theirs if text.endswith(value[1:], 0, edit.at)}
    return not any(path in new and value.startswith(new[path]) for path, value in theirs - ours)


def _place(text: str, at: int) -> str:
    place = ParseError.at("", text, at)
    return f"line {place.line}, column {place.column}"


def _two_readings(text: str, start: int, readings: list[Reading]) -> str:
    ways = [
        f"{'an' if one.edit.letter == '=' else 'a'} {one.edit.name} is "
        f"{'missing' if one.edit.added else 'one too many'} at {_place(text, start + one.edit.at)}"
        for one in readings
    ]
    more = f", or one of {len(ways) - _SHOWN} more slips" if len(ways) > _SHOWN else ""
    return f"either {', or '.join(ways[:_SHOWN])}{more}"
