"""Lists of regular expressions, of which only those that can match are ever compiled.

Compiling all the rules would take far longer than classifying one error. Most patterns need some literal text, and
looking for that is nearly free.
"""

import functools
import re
from collections.abc import Iterable, Iterator

_ESCAPE_OR_SET = re.compile(r"\\.|\[(?:\\.|[^\]\\])+\]")
_INNERMOST_GROUP = re.compile(r"\([^()]*\)")
_NOT_LITERAL = re.compile(r".(?:[?*]|\{[\d,]*\})|[.^$+?*\0]")
_NOT_A_LETTER = re.compile(r"\\.|\(\?P")
# A margin that ran over blank lines would be scanned again from each of them.
_MARGINS = {r"^\s": r"^[^\S\n]", r"^\W": r"^[^\w\n]"}


class Text:
    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = list(lines)
        self.whole = "\n".join(self.lines)
        self.lower = self.whole.lower()


class Patterns:
    """One pattern to a line. One without a capital letter ignores case. `^` and `$` are the ends of a line."""

    def __init__(self, source: str) -> None:
        self._source = source.strip()

    def __bool__(self) -> bool:
        return bool(self._source)

    def search(self, text: Text) -> re.Match[str] | None:
        """A match of the first pattern that has one."""
        return next((found for pattern in self._possible(text) if (found := pattern.search(text.whole))), None)

    def matches(self, text: Text) -> list[re.Match[str]]:
        """In the order of the text."""
        found = [one for pattern in self._possible(text) for one in pattern.finditer(text.whole)]
        return sorted(found, key=lambda one: one.start())

    def line_numbers(self, text: Text) -> list[int]:
        possible = list(self._possible(text))
        return [number for number, line in enumerate(text.lines) if any(one.search(line) for one in possible)]

    def _possible(self, text: Text) -> Iterator[re.Pattern[str]]:
        return (compiled(source) for source, literal in self._with_literals if literal in text.lower)

    @functools.cached_property
    def _with_literals(self) -> list[tuple[str, str]]:
        return [(source, needed_literal(source)) for source in map(str.strip, self._source.split("\n")) if source]


@functools.lru_cache(maxsize=4096)
def compiled(source: str) -> re.Pattern[str]:
    letters = _NOT_A_LETTER.sub("", source)
    source = _MARGINS.get(source[:3], source[:3]) + source[3:]
    return re.compile(source, re.MULTILINE | (re.IGNORECASE if letters == letters.lower() else 0))


def needed_literal(source: str) -> str:
    """Text, in lower case, that every match holds. It may be empty."""
    if "(?x" in source or any(escape in source for escape in ("\\x", "\\u", "\\U", "\\N", "\\0", "[]", "[^]")):
        return ""
    outer, groups = _ESCAPE_OR_SET.sub("\0", source), 1
    while groups:
        outer, groups = _INNERMOST_GROUP.subn("\0", outer)
    return "" if "|" in outer else max(_NOT_LITERAL.split(outer), key=len).lower()
