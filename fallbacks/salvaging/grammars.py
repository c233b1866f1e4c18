"""The bracketed syntaxes: the JSON family, and the inline collections of YAML and TOML."""

import json
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from fallbacks.formats import STRICT_JSON, Format, ParseError, parse
from fallbacks.text import JSON5_STRING, JSON_STRING, SLASH_COMMENT, TOML_KEY, TOML_STRING, YAML_QUOTED, toml_path

_JSON_SCALAR = rf"{JSON_STRING}|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?|true|false|null"
_HASH_TRIVIA = r"(?>(?:[ \t\r\n]++|#[^\n]*+)*)"
_YAML_WORD = r"(?>(?:[^\s,\[\]{}:]|:(?![\s,\[\]{}]))+)"
_YAML_SCALAR = rf"""{YAML_QUOTED}|(?![#&*!|>'"%@`]){_YAML_WORD}(?>(?:\s++(?!#){_YAML_WORD})*)"""


@dataclass(frozen=True)
class Grammar:
    trivia: re.Pattern[str]
    key: re.Pattern[str]
    scalar: re.Pattern[str]
    read: Callable[[str], Any]
    """A scalar's value. Raises ValueError if it has none."""
    read_key: Callable[[str], Hashable]
    separator: str = ":"
    is_json: bool = True
    has_comments: bool = True
    has_last_commas: bool = True
    has_pairs: bool = False
    """A list's item may be a mapping of one key, with no braces: `[1, a: 2]`."""


def _read_json(token: str) -> Any:
    return STRICT_JSON.decode(token) if token[0] == '"' or len(token) < 100 else token


def _read_json5(token: str) -> Any:
    return parse(token.encode(), Format.JSON5)


def _read_json5_key(token: str) -> Hashable:
    return token if token.isascii() and token.isidentifier() else str(next(iter(_read_json5(f"{{{token}:0}}"))))


def _read_toml(token: str) -> Any:
    parse(f"a = {token}".encode(), Format.TOML)
    return token


def _read_yaml(token: str) -> Any:
    parse(f"[{token}]".encode("utf-8", "replace"), Format.YAML)
    return token


def yaml_key(token: str) -> str:
    return str(parse(token.encode("utf-8", "replace"), Format.YAML)) if token[0] in "\"'" else token


def _json(*, has_comments: bool) -> Grammar:
    trivia = re.compile(rf"(?>(?:[ \t\r\n]++|{SLASH_COMMENT})*)")
    patterns = trivia, re.compile(JSON_STRING), re.compile(_JSON_SCALAR)
    return Grammar(*patterns, _read_json, _read_json, has_comments=has_comments, has_last_commas=False)


GRAMMARS = {
    Format.JSON: _json(has_comments=False),
    Format.JSONC: _json(has_comments=True),
    Format.JSON5: Grammar(
        re.compile(rf"(?>(?:[\s\ufeff]++|{SLASH_COMMENT})*)"),
        re.compile(rf"{JSON5_STRING}|[\w$\\]++"),
        re.compile(rf"{JSON5_STRING}|[\w.+-]++"),
        _read_json5,
        _read_json5_key,
    ),
    Format.TOML: Grammar(
        re.compile(_HASH_TRIVIA),
        re.compile(TOML_KEY),
        re.compile(rf"{TOML_STRING}|[\w.:+-]++(?: \d\d:[\w.:+-]++)?"),
        _read_toml,
        toml_path,
        separator="=",
        is_json=False,
    ),
    Format.YAML: Grammar(
        re.compile(_HASH_TRIVIA),
        re.compile(_YAML_SCALAR),
        re.compile(_YAML_SCALAR),
        _read_yaml,
        yaml_key,
        is_json=False,
        has_pairs=True,
    ),
}


class TwoReadingsError(ParseError):
    """A mend would have to guess."""


_LOOSE_STRINGS = [
    ("escaped raw backslashes", re.compile(r'"((?:[A-Za-z]:|\.{1,2})\\[^"\r\n]*+)"')),
    ("escaped raw line breaks, tabs or backslashes", re.compile(r'"((?>(?:[^"\\]++|\\[\s\S])*))"')),
    ("replaced single quotes", re.compile(r"'((?>(?:[^'\\\r\n]++|\\.)*))'")),
    ("replaced curly quotes", re.compile(r'[“”„]((?>(?:[^“”"\\\r\n]++|\\.)*))[”“"]')),
    ("replaced curly quotes", re.compile(r'"((?>(?:[^“”"\\\r\n]++|\\.)*))”')),
    ("replaced curly quotes", re.compile(r"[‘’]((?>(?:[^‘’\\\r\n]++|\\.|’(?=\w))*))’")),
]
_ENDS_VALUE = re.compile(r"""[ \t]*+(?:[,}\]]|/[/*]|\r?\n|\Z)""")
_ENDS_KEY = re.compile(r"\s*+:")
_PATH = re.compile(r"(?:^|[\s=;])(?:[A-Za-z]:|\.{1,2}|~|%\w+%)\\")
_LONGEST_LOOSE = 2**20


def loose_json_string(text: str, start: int, stop: int, *, is_key: bool) -> tuple[str, int, str] | None:
    """A string that is misspelt in one way only: its right spelling, where it ends, and what was mended."""
    for what, pattern in _LOOSE_STRINGS:
        found = pattern.match(text, start, min(stop, start + _LONGEST_LOOSE))
        if found is None or not (_ENDS_KEY if is_key else _ENDS_VALUE).match(text, found.end()):
            continue
        inner = found[1].replace("\\'", "'") if text[start] == "'" else found[1]
        if (is_key and not inner.isprintable()) or re.search(r"\r(?!\n)", inner):
            continue
        # A string that swallows the start of the next member was broken off, and holds no raw line break.
        ends_member = text.startswith((",", "\r", "\n", "}"), found.end())
        if "\n" in inner and (is_key or (re.search(r"\n[\s,\[\]{}]*+\Z", inner) and not ends_member)):
            continue
        inner = double_raw_backslashes(inner, r'["\\/bfnrt]|u[0-9a-fA-F]{4}')
        inner = re.sub(r'(\\.)|["\x00-\x1f]', lambda one: one[1] or json.dumps(one[0])[1:-1], inner)
        return f'"{inner}"', found.end(), what
    return None


def double_raw_backslashes(inner: str, escape: str) -> str:
    """Where one backslash is no escape, those that look like escapes may not be either. In a path none is."""
    pieces = re.findall(rf"\\({escape})?", inner)
    if "" not in pieces:
        return inner
    if inner.startswith("\\\\") and not inner.startswith("\\\\\\"):
        return inner.replace("\\", "\\\\")
    if _PATH.search(inner):
        return re.sub(r'(\\[\\"])|\\', lambda one: one[1] or "\\\\", inner)
    if set(pieces) - {"", '"'}:
        raise TwoReadingsError("some of its backslashes are raw, so the others may be escapes or raw too")
    return re.sub(r'(\\")|\\', lambda one: one[1] or "\\\\", inner)
