"""What a text says and where, as far as that can be seen, whether or not it parses."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from fallbacks.checker.paths import ANY, KeyPath

VALUE, COMMENT, WORD, LIST, MAPPING, KEY = "=#~[{:"
DEBRIS = re.compile("[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f\udc80-\udcff]")
_SPELLING = re.compile(r"""(?>(?:\\++[nrt]?|[\s"'“”„‘’]++)+)""")
_WORD = re.compile(r"\w++|[^\w\s\[\]{},:=\-\x00-\x1f\udc80-\udcff]")
_QUOTING = re.compile(r"""\\++[nrt]?|["'“”„‘’]""")


class Part(NamedTuple):
    path: KeyPath
    kind: str
    """A scalar, a comment, a word of text that has no clear form, or the start of a list, a mapping or either."""
    text: str
    line: int
    record: int = 0
    """Tells apart the items of a list, whose paths are the same. 0 where that is not known."""


@dataclass
class Outline:
    parts: list[Part] = field(default_factory=list)
    repeated: Counter[KeyPath] = field(default_factory=Counter)
    """The keys that a mapping has more than once."""
    has_ended: bool = False
    """Whether a whole bracketed document has been read."""
    records: int = 0

    def new_record(self) -> int:
        self.records += 1
        return self.records

    def add_words(self, path: KeyPath, text: str, line: int) -> None:
        for number, one in enumerate(text.split("\n"), line):
            self.parts += [Part(path, WORD, word, number) for word in words(one)]

    def add_comment(self, text: str, line: int) -> None:
        if DEBRIS.search(text):
            self.add_words((ANY,), text, line)
        else:
            self.parts.append(Part((), COMMENT, text.strip(), line))


def bare(text: str) -> str:
    """A scalar without what a mend may respell: its quotes, escapes and blanks."""
    return _SPELLING.sub(" ", text).strip()


def words(text: str) -> list[str]:
    return _WORD.findall(_QUOTING.sub(" ", text))
