"""Valid documents, through established parsers."""

import codecs
import csv
import io
import json
import re
import tomllib
from collections.abc import Callable
from typing import Any, NoReturn

from fallbacks.formats.errors import LimitError, ParseError
from fallbacks.formats.kinds import Format

MAX_DEPTH = 200
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_REJECT_BOM = (Format.JSON, Format.JSONC, Format.JSONL, Format.TOML)
_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_OPENING_FENCE = re.compile(r"^```ya?ml[ \t]*\r?\n", re.MULTILINE | re.IGNORECASE)
_CLOSING_FENCE = re.compile(r"^```[ \t]*\r?$", re.MULTILINE)
_RULE = re.compile(r"^---[ \t]*\r?$", re.MULTILINE)


def parse(data: bytes, format: Format | str) -> Any:
    """The value of a document. Raises ParseError if it is invalid, LimitError if it is past a limit."""
    format = Format(format)
    if format is Format.BINARY:
        return data
    try:
        return _READERS[format](_text(data, format))
    except RecursionError:
        raise LimitError(f"nested more than {MAX_DEPTH} levels deep") from None


def parses(data: bytes, format: Format) -> bool:
    try:
        parse(data, format)
    except (ParseError, LimitError):
        return False
    return True


def decode_text(data: bytes) -> str:
    """Text as people save it, whatever its byte order mark."""
    return data.decode("utf-16" if data.startswith(_UTF16) else "utf-8-sig", "replace")


def _text(data: bytes, format: Format) -> str:
    if data.startswith(_UTF16):
        raise ParseError("the file is saved as UTF-16, and its reader expects UTF-8")
    if data.startswith(codecs.BOM_UTF8) and format in _REJECT_BOM:
        raise ParseError("the file starts with a byte order mark, which its reader rejects")
    prose = format in (Format.TEXT, Format.CSV, Format.FRONT_MATTER, Format.FENCED_YAML)
    try:
        text = data.decode("utf-8-sig", "replace" if prose else "strict")
    except UnicodeDecodeError as error:
        before = data[: error.start].decode("utf-8-sig", "replace")
        raise ParseError.at("not valid UTF-8", before, len(before)) from None
    if "\0" in text:
        raise ParseError.at("NUL bytes", text, text.index("\0"))
    return text


def _not_json(word: str) -> NoReturn:
    raise ParseError(f"{word} is not JSON")


def _json(text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text, parse_constant=_not_json)
    except json.JSONDecodeError as error:
        raise ParseError(error.msg, error.lineno + first_line - 1, error.colno) from None


def _jsonc(text: str) -> Any:
    return _json(_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text))


def _json5(text: str) -> Any:
    import pyjson5

    try:
        return pyjson5.decode(text, MAX_DEPTH)
    except pyjson5.Json5Exception as error:
        near = re.search(r"near (\d+)", str(error.args[0]))
        raise ParseError.at("not valid JSON5", text, int(near[1]) if near else 0) from None


def _jsonl(text: str) -> list[Any]:
    return [_json(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def _yaml(text: str, first_line: int = 1) -> Any:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        documents = list(yaml.load_all(text, loader))
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line, column = (mark.line, mark.column) if mark else (0, 0)
        reason = getattr(error, "problem", None) or "not valid YAML"
        raise ParseError(reason, line + first_line, column + 1) from None
    return documents if len(documents) > 1 else next(iter(documents), None)


def _toml(text: str) -> Any:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).partition(" (at ")
        if found := re.match(r"line (\d+), column (\d+)", place):
            raise ParseError(reason, int(found[1]), int(found[2])) from None
        raise ParseError.at(reason, text, len(text)) from None


def _embedded_yaml(text: str, opening: re.Match[str] | None, closer: re.Pattern[str]) -> Any:
    if opening is None:
        return None
    closing = closer.search(text, opening.end())
    if closing is None:
        raise ParseError.at("the YAML block is never closed", text, len(text))
    return _yaml(text[opening.end() : closing.start()], text.count("\n", 0, opening.end()) + 1)


_READERS: dict[Format, Callable[[str], Any]] = {
    Format.JSON: _json,
    Format.JSONC: _jsonc,
    Format.JSON5: _json5,
    Format.JSONL: _jsonl,
    Format.YAML: _yaml,
    Format.TOML: _toml,
    Format.FRONT_MATTER: lambda text: _embedded_yaml(text, _RULE.match(text), _RULE),
    Format.FENCED_YAML: lambda text: _embedded_yaml(text, _OPENING_FENCE.search(text), _CLOSING_FENCE),
    Format.CSV: lambda text: list(csv.DictReader(io.StringIO(text, newline=""))),
    Format.TEXT: lambda text: text,
}
