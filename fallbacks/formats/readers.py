"""Valid documents, through established parsers.

TOML is judged by Python's own parser, which takes TOML 1.1 only from Python 3.15 on.
"""

import codecs
import functools
import io
import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from fallbacks.formats.errors import LimitError, ParseError
from fallbacks.formats.kinds import PROSE, Format
from fallbacks.formats.limits import MAX_BYTES, MAX_DEPTH, check_depth, check_json_depth, check_size, too_deep

_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_REJECT_BOM = (Format.JSON, Format.JSONC, Format.JSONL, Format.TOML)
# A string or comment that is never closed matches too, so that no text is scanned twice.
_COMMENT = r"""(?s)("(?>(?:[^"\\\n]++|\\.)*)"?|/\*(?!.*?\*/).*)|//[^\r\n]*|/\*.*?\*/"""
_STRING_OR_CONSTANT = r""""(?>(?:[^"\\]++|\\.)*)"|(NaN|-?Infinity)"""
_LONGEST_INT = 4000
_LINE_END = r"[ \t]*(?:\r\n|\n|\r|\Z)"
_LINE_START = r"(?<![^\r\n])"
_OPENING_RULE = re.compile(rf"---{_LINE_END}")
_OPENING_FENCE = re.compile(rf"{_LINE_START}(`{{3,}}+|~{{3,}}+)[ \t]*ya?ml{_LINE_END}", re.IGNORECASE)


def parse(data: bytes | str, format: Format | str) -> Any:
    """The value of a document. Raises ParseError if it is invalid, LimitError if it is past a limit."""
    return _read(as_bytes(data), Format(format), _READERS)


def parse_state(data: bytes, format: Format) -> Any:
    """As `parse`, with the NaN and Infinity that Python writes into JSON, and reads back."""
    return _read(data, format, {**_READERS, Format.JSON: functools.partial(_json, decoder=json.JSONDecoder())})


def parse_or_none(data: bytes, format: Format) -> Any:
    try:
        return parse(data, format)
    except (ParseError, LimitError):
        return None


def validate(data: bytes, format: Format) -> None:
    """Raises as `parse` does. It keeps no values of JSON or YAML, which spares time and memory."""
    _read(data, Format(format), _VALIDATORS)


def fault_in(data: bytes, format: Format) -> ParseError | None:
    try:
        validate(data, format)
    except ParseError as error:
        return error
    return None


def parses(data: bytes, format: Format) -> bool:
    try:
        validate(data, format)
    except (ParseError, LimitError):
        return False
    return True


def as_bytes(data: bytes | str) -> bytes:
    return data.encode("utf-8", "surrogateescape") if isinstance(data, str) else data


def decode_text(data: bytes) -> str:
    """Text as people save it, whatever its byte order mark."""
    return data.decode("utf-16" if data.startswith(_UTF16) else "utf-8-sig", "replace")


def _read(data: bytes, format: Format, readers: dict[Format, Callable[[str], Any]]) -> Any:
    if format is Format.BINARY:
        return data
    if format is not Format.JSONL:
        check_size(len(data))
    try:
        return readers[format](_text(data, format))
    except RecursionError:
        raise too_deep() from None


def _text(data: bytes, format: Format) -> str:
    if data.startswith(_UTF16):
        raise ParseError("the file is saved as UTF-16, and its reader expects UTF-8")
    if data.startswith(codecs.BOM_UTF8) and format in _REJECT_BOM:
        raise ParseError("the file starts with a byte order mark, which its reader rejects")
    try:
        text = data.decode("utf-8-sig", "replace" if format in PROSE else "strict")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode("utf-8", "replace")
        raise ParseError.at("not valid UTF-8", before, len(before)) from None
    if "\0" in text:
        raise ParseError.at("NUL bytes", text, text.index("\0"))
    return text


class _NotJsonError(ValueError):
    pass


def _not_json(word: str) -> NoReturn:
    raise _NotJsonError(word)


STRICT_JSON = json.JSONDecoder(parse_constant=_not_json)
_FORGETFUL_JSON = json.JSONDecoder(parse_constant=_not_json, object_pairs_hook=len)
# Python refuses to convert thousands of digits. JavaScript rounds them.
_HUGE_JSON = json.JSONDecoder(
    parse_constant=_not_json, parse_int=lambda digits: int(digits) if len(digits) < _LONGEST_INT else float(digits)
)


def _json(text: str, decoder: json.JSONDecoder = STRICT_JSON) -> Any:
    try:
        value = decoder.decode(text)
    except json.JSONDecodeError as error:
        raise ParseError.at(error.msg.removesuffix(" at").removesuffix(" starting"), text, error.pos) from None
    except _NotJsonError as error:
        offset = next((found.start() for found in re.finditer(_STRING_OR_CONSTANT, text) if found[1]), 0)
        raise ParseError.at(f"{error} is not JSON", text, offset) from None
    except ValueError:
        return _json(text, _HUGE_JSON)
    check_json_depth(text)
    return value


def without_comments(text: str) -> str:
    """JSONC as JSON, with every value on its line and in its column."""
    if "//" not in text and "/*" not in text:
        return text
    return re.sub(_COMMENT, lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _json5(text: str) -> Any:
    import pyjson5

    try:
        return pyjson5.decode(text, MAX_DEPTH)
    except pyjson5.Json5NestingTooDeep:
        raise too_deep() from None
    except (pyjson5.Json5Exception, ValueError, OverflowError) as error:
        fault = str(error.args[0])
    # JSON5 holds all of JSON, but this reader refuses some of it, such as half a surrogate pair.
    try:
        return _json(text)
    except ParseError:
        near = re.search(r"near (\d+)", fault)
        raise ParseError.at("not valid JSON5", text, max(0, int(near[1]) - 1) if near else 0) from None


def _jsonl(text: str) -> list[Any]:
    records = []
    for number, line in enumerate(text.split("\n"), 1):
        check_size(len(line))
        try:
            if line.strip():
                records.append(_json(line))
        except ParseError as error:
            raise ParseError(error.reason, number, error.column) from None
    return records


def _yaml(text: str, first_line: int = 1) -> Any:
    from fallbacks.formats.yaml_reader import read_yaml

    return read_yaml(text, first_line)


def _check_yaml(text: str) -> None:
    from fallbacks.formats.yaml_reader import check_yaml

    check_yaml(text)


def _toml(text: str) -> Any:
    import tomllib

    # The parser takes quadratic time over the parts of one dotted key.
    if re.search(rf"""(?m)^[ \t\[]*+(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){{{MAX_DEPTH + 1}}}""", text):
        raise too_deep()
    try:
        value = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).rpartition(" (at ")
        if found := re.match(r"line (\d+), column (\d+)", place):
            raise ParseError(reason, int(found[1]), int(found[2])) from None
        raise ParseError.at(reason, text, len(text)) from None
    except ValueError:
        digits = re.search(rf"(?<![\d_])[\d_]{{{_LONGEST_INT}}}", text)
        raise ParseError.at("an integer is too large", text, digits.start() if digits else 0) from None
    check_depth(value)
    return value


class Block(NamedTuple):
    """Where a Markdown file keeps its YAML."""

    start: int
    end: int | None
    """None if it is never closed."""
    closer: str


def find_block(text: str, format: Format) -> Block | None:
    opening = _OPENING_RULE.match(text) if format is Format.FRONT_MATTER else _OPENING_FENCE.search(text)
    if opening is None:
        return None
    closer = "---" if format is Format.FRONT_MATTER else opening[1]
    closing = find_closer(text, closer, opening.end())
    return Block(opening.end(), closing and closing.start(), closer)


def find_closer(text: str, closer: str, start: int) -> re.Match[str] | None:
    line = closer if closer == "---" else f"{closer[0]}{{{len(closer)},}}+"
    return re.compile(_LINE_START + line + _LINE_END).search(text, start)


def _embedded_yaml(text: str, format: Format) -> Any:
    block = find_block(text, format)
    if block is None:
        return None
    if block.end is None:
        raise ParseError.at("the YAML block is never closed", text, len(text))
    return _yaml(text[block.start : block.end], ParseError.at("", text, block.start).line)


def _csv(text: str) -> list[dict[str, str]]:
    import csv

    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    rows = csv.DictReader(io.StringIO(text.lstrip("\r\n"), newline=""))
    try:
        return list(rows)
    except csv.Error as error:
        raise ParseError(str(error), rows.line_num or 1) from None


_READERS: dict[Format, Callable[[str], Any]] = {
    Format.JSON: _json,
    Format.JSONC: lambda text: _json(without_comments(text)),
    Format.JSON5: _json5,
    Format.JSONL: _jsonl,
    Format.YAML: _yaml,
    Format.TOML: _toml,
    Format.FRONT_MATTER: lambda text: _embedded_yaml(text, Format.FRONT_MATTER),
    Format.FENCED_YAML: lambda text: _embedded_yaml(text, Format.FENCED_YAML),
    Format.CSV: _csv,
    Format.TEXT: lambda text: text,
}
_VALIDATORS = {**_READERS, Format.JSON: lambda text: _json(text, _FORGETFUL_JSON), Format.YAML: _check_yaml}
