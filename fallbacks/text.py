"""Lines and places in text, and how strings, comments and keys are spelt. Only a line feed ends a line."""

import re
import sys

from fallbacks.formats import Format, parse

HEADING = re.compile(r"#{1,6}(?:\s+|$)")
DOUBLE_QUOTED = r'"(?>(?:[^"\\\n]++|\\.)*)"'
"""On one line, whatever its escapes."""
JSON_STRING = r'"(?>(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)"'
JSON5_STRING = r""""(?>(?:[^"\\\r\n]++|\\\r\n|\\[\s\S])*)"|'(?>(?:[^'\\\r\n]++|\\\r\n|\\[\s\S])*)'"""
SLASH_COMMENT = r"//[^\r\n]*+|/\*(?>(?:[^*]++|\*(?!/))*)\*/"
YAML_QUOTED = r""""(?>(?:[^"\\]++|\\[\s\S])*)"|'(?>(?:[^']++|'')*)'"""
PLAINLY_QUOTED = r""""[ !#-\[\]-~\xa0-\ud7ff]*+"|'[ -&(-~\xa0-\ud7ff]*+'"""
"""With no escape and no odd character, so that it is valid at sight in YAML and in TOML."""
_TOML_LONG_STRING = r""""{3}(?>(?:[^"\\]++|\\[\s\S]|"(?!""))*)"{3,5}|'{3}(?>(?:[^']++|'(?!''))*)'{3,5}"""
TOML_STRING = rf"""{_TOML_LONG_STRING}|(?!"{{3}}){DOUBLE_QUOTED}|'(?!'')[^'\n]*+'"""
_TOML_KEY_PART = rf"{DOUBLE_QUOTED}|'[^'\n]*+'|[A-Za-z0-9_-]++"
TOML_KEY = rf"(?:{_TOML_KEY_PART})(?>(?:[ \t]*+\.[ \t]*+(?:{_TOML_KEY_PART}))*)"


def line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def next_line(text: str, at: int) -> int:
    return text.find("\n", at) + 1 or len(text)


def line_number(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def offset_of_line(text: str, number: int) -> int:
    return len(text) - len(text.split("\n", number - 1)[-1])


def split_lines(text: str) -> list[str]:
    """With their ends."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def newline_of(text: str) -> str:
    """How the first line ends."""
    return "\r\n" if text.endswith("\r\n", 0, next_line(text, 0)) else "\n"


def with_line_ends_of(before: bytes, text: str) -> str:
    return text.replace("\n", "\r\n") if b"\r\n" in before else text


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def indent_at(text: str, at: int, reach: int = sys.maxsize) -> str:
    """The blanks that start the line. In a long one, `reach` limits how far back its start is looked for."""
    earliest = max(0, at - reach)
    return indentation(text[text.rfind("\n", earliest, at) + 1 or earliest : at])


def skip(pattern: re.Pattern[str], text: str, start: int, stop: int = sys.maxsize) -> int:
    """Past what the pattern matches at `start`."""
    found = pattern.match(text, start, stop)
    return found.end() if found else start


def toml_path(key: str) -> tuple[str, ...]:
    """The names in a dotted key. Raises ValueError if one has an invalid escape."""
    parts = re.findall(_TOML_KEY_PART, key)
    return tuple(parse(f"a = {one}".encode(), Format.TOML)["a"] if one[0] in "\"'" else one for one in parts)
