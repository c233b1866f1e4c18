"""A transcript that is one JSON document: find its damage, and keep what is whole before that."""

import codecs
import json
import re
from typing import NamedTuple

from healthd.layouts.runtime_files import Document
from healthd.transcripts.lines import Fault

_SPACE = re.compile(r"[ \t\r\n]*")
_COLON, _COMMA = (re.compile(rf"{_SPACE.pattern}{mark}{_SPACE.pattern}") for mark in ":,")


class Damage(NamedTuple):
    fault: Fault
    line: int
    kept: bytes = b""
    """A document that parses, from the file's own bytes and closing brackets. Empty if there is none."""


def _refuse(word: str) -> None:
    raise ValueError(word)


# Only the syntax matters, so nothing of a large document is held.
_DECODER = json.JSONDecoder(object_pairs_hook=len, parse_int=len, parse_float=len, parse_constant=_refuse)


def damage_in(data: bytes, document: Document) -> Damage | None:
    if not data.strip():
        return Damage(Fault.BLANK, 1)
    if document.is_text:
        return _nuls_in(data)
    text = data.removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape")
    start = _after_space(text, 0)
    try:
        end = _DECODER.raw_decode(text, start)[1]
    except RecursionError:
        return None
    except ValueError as error:
        # An older release may have written the list alone.
        keys = () if document.records_at and text.startswith("[", start) else document.records_at
        line, kept = getattr(error, "lineno", 1), _whole_records(text, start, keys)
        return Damage(Fault.CUT if text.strip("\0") else Fault.NULS, line, kept.encode(errors="surrogateescape"))
    if rest := text[end:].strip(" \t\r\n"):
        kept = text[:end] if text.startswith(("{", "["), start) else ""
        fault = Fault.TAIL if rest.strip("\0") else Fault.NULS
        return Damage(fault, text.count("\n", 0, end) + 1, kept.encode(errors="surrogateescape"))
    if data.startswith(codecs.BOM_UTF8) and not document.skips_bom:
        return Damage(Fault.BOM, 1, data.removeprefix(codecs.BOM_UTF8))
    return None


def _nuls_in(data: bytes) -> Damage | None:
    before, nul, after = data.partition(b"\0")
    is_whole = before.strip() and before.endswith(b"\n") and not after.strip(b"\0")
    return Damage(Fault.NULS, before.count(b"\n") + 1, before if is_whole else b"") if nul else None


def _whole_records(text: str, at: int, keys: tuple[str, ...] | None) -> str:
    """The text up to the last record before the damage, closed. A cut record is left out, never completed."""
    if keys is None:
        return ""
    end = 0
    try:
        for key in keys:
            at = _value_of(key, text, at)
        at = _inside("[", text, at)
        while True:
            end = _DECODER.raw_decode(text, _opening("{", text, at))[1]
            at = _past(_COMMA, text, end)
    except (ValueError, RecursionError):
        return text[:end] + "]" + "}" * len(keys) if end else ""


def _value_of(key: str, text: str, at: int) -> int:
    at = _inside("{", text, at)
    while True:
        name, at = _DECODER.raw_decode(text, at)
        at = _past(_COLON, text, at)
        if name == key:
            return at
        at = _past(_COMMA, text, _DECODER.raw_decode(text, at)[1])


def _opening(bracket: str, text: str, at: int) -> int:
    if not text.startswith(bracket, at):
        raise ValueError(bracket)
    return at


def _inside(bracket: str, text: str, at: int) -> int:
    return _after_space(text, _opening(bracket, text, at) + 1)


def _after_space(text: str, at: int) -> int:
    return _past(_SPACE, text, at)


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    if match := pattern.match(text, at):
        return match.end()
    raise ValueError(pattern.pattern)
