"""A damaged document as text: its encoding, its holes, and the mends made to it.

Damage that leaves valid syntax cannot be seen, such as letters written over a string, or a line cut inside a number. A
backslash or line break that garbage puts into a string is mended as a slip. JSON, YAML or TOML in a legacy encoding
loses the values that are not UTF-8, since the encoding would be a guess.
"""

import bisect
import codecs
import contextlib
import functools
import itertools
import re
from dataclasses import dataclass

from fallbacks.formats import PROSE
from fallbacks.formats.kinds import Format
from fallbacks.text import newline_of

_CONTROL = r"\x00-\x08\x0b\x0e-\x1f"
_DEBRIS = rf"[{_CONTROL}\udc80-\udcff]"
# Random bytes are printable four times in ten, so a run of them is debris with short clean stretches in it.
_RUN = re.compile(rf"{_DEBRIS}++(?>(?:[^{_CONTROL}\udc80-\udcff]{{1,14}}+{_DEBRIS}++)*)")
_NOT_CONTROL = bytes(set(range(256)) - {*range(9), 11, *range(14, 32)})
_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_SYMBOLS = re.compile(r"[#@!$%^&*~?]{6,}+")
_SYMBOLS_IN_KEY = re.compile(rf" *+(?:- )?\[*+[\w.-]*+:?{_SYMBOLS.pattern}")
_QUOTED_OR_COMMENT = re.compile(r"""[\w .-]*+[:=]? *+(?:"[^"]*+"|'[^']*+')\s*+|\s*+# .*""")
_LISTED = 8
_PAGE = 4096
CUT = "cut off"
NOISE_MARGIN = 4
"""How far the printable edge of random bytes may reach past the last unprintable one."""
# These look like a space, or like nothing, and are none to a parser. Text from web pages has them.
_SPACES = "\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
_INVISIBLE = "\u200b\u2060\ufeff"
LOOK_ALIKES = _SPACES + _INVISIBLE
SPACE_MEND = "replaced a character that only looks like a space"
_PLAIN = str.maketrans(_SPACES, " " * len(_SPACES), _INVISIBLE)


@dataclass(frozen=True, slots=True)
class Hole:
    """Text that was overwritten."""

    start: int
    end: int
    why: str
    size: int
    """How many bytes it may have destroyed."""
    margin: int = 0
    """How many characters on each side may be debris too, though they look like text."""


class SourceText:
    def __init__(self, text: str, *, is_prose: bool = False, is_cut: bool = False, first_line: int = 1) -> None:
        self.text = text
        self.is_prose = is_prose
        self.is_cut = is_cut
        self.first_line = first_line
        self.newline = newline_of(text)
        self.mends: dict[str, list[int]] = {}

    @functools.cached_property
    def holes(self) -> list[Hole]:
        text = self.text
        with contextlib.suppress(UnicodeEncodeError):
            if not text.encode().translate(None, _NOT_CONTROL):
                return []
        holes = []
        # Prose that has no UTF-8 of its own may be in a legacy encoding.
        may_be_legacy = self.is_prose and not re.search("[\x80-\ud7ff\ue000-\U0010ffff]", text)
        for run in _RUN.finditer(text):
            debris = set(re.findall(_DEBRIS, run[0]))
            if debris == {"\0"}:
                spans = (one.span() for one in re.compile("\0+").finditer(text, *run.span()))
                holes += [Hole(start, end, "NUL bytes", end - start) for start, end in spans]
            elif not may_be_legacy or any(letter < " " and letter != "\x1b" for letter in debris):
                holes.append(_garbage(text, run, has_control=min(debris) < " "))
        return holes

    def hole_after(self, offset: int) -> Hole | None:
        """The first hole that ends after `offset`."""
        index = bisect.bisect_right(self.holes, offset, key=lambda hole: hole.end)
        return self.holes[index] if index < len(self.holes) else None

    def line_of(self, offset: int) -> int:
        page = min(offset, len(self.text)) // _PAGE
        return self._first_lines[page] + self.text.count("\n", page * _PAGE, offset)

    @functools.cached_property
    def _first_lines(self) -> list[int]:
        """Of each page of the text, so that many gaps do not each count from its start."""
        counts = (self.text.count("\n", start, start + _PAGE) for start in range(0, len(self.text), _PAGE))
        return list(itertools.accumulate(counts, initial=self.first_line))

    def mend(self, what: str, offset: int) -> None:
        self.mends.setdefault(what, []).append(self.line_of(offset))

    def with_text(self, text: str) -> "SourceText":
        other = SourceText(text, is_prose=self.is_prose, is_cut=self.is_cut, first_line=self.first_line)
        other.mends = {what: list(lines) for what, lines in self.mends.items()}
        return other

    def described_mends(self) -> list[str]:
        return [describe_mend(what, sorted(set(lines))) for what, lines in self.mends.items()]


def describe_mend(what: str, lines: list[int], count: int = 0) -> str:
    count = count or len(lines)
    more = f" and {count - _LISTED:,} more" if count > _LISTED else ""
    return f"{what} (line{'s' * (count > 1)} {', '.join(map(str, lines[:_LISTED]))}{more})"


def _garbage(text: str, run: re.Match[str], has_control: bool) -> Hole:
    start, end = run.span()
    is_mixed = not re.fullmatch(f"{_DEBRIS}+", run[0])
    ends_line = text[end : end + 1] in ("\n", "\r", "")
    fills_lines = ends_line and text[max(0, start - 80) : start].rstrip(" \t")[-1:] in ("\n", "")
    is_random = len(re.findall(f"{_DEBRIS}+", run[0][:200])) > 3
    margin = 0 if fills_lines and not is_random else NOISE_MARGIN if is_mixed else 1
    why = "garbage" if has_control or end - start > NOISE_MARGIN else "bytes that are not UTF-8"
    if end == len(text) and end - start < 4 and not has_control:
        why, margin = CUT, 0
    return Hole(start, end, why, len(run[0].encode("utf-8", "surrogateescape")) + 2 * margin, margin)


def may_hold_symbols(text: str) -> bool:
    return "\0" not in text and bool(_SYMBOLS.search(text))


def with_symbols_as_debris(text: str, line: int, column: int | None = None) -> str:
    """A jumble of symbols where a parser stopped, or in a key before that, is garbage that happens to be printable.

    With a `column`, for a parser that stops at the very character, only a jumble at that place counts.
    """

    def debris(run: re.Match[str]) -> str:
        is_there = column is None or run.start() <= column <= run.end()
        return "\x01" * len(run[0]) if is_there and len(set(run[0])) > 3 else run[0]

    lines = text.split("\n")
    for at, one in enumerate(lines[:line]):
        is_near = at >= line - 2 and not _QUOTED_OR_COMMENT.fullmatch(one)
        if (is_near or _SYMBOLS_IN_KEY.match(one)) if column is None else at == line - 1:
            lines[at] = _SYMBOLS.sub(debris, one)
    return "\n".join(lines)


def has_look_alikes(text: str) -> bool:
    return not text.isascii() and any(letter in text for letter in LOOK_ALIKES)


def with_plain_spaces(text: str) -> str:
    return text.translate(_PLAIN)


def mend_spaces(source: SourceText, pattern: re.Pattern[str]) -> SourceText:
    """`pattern` matches strings and comments, which stay, and in its group the look-alikes outside them."""

    def mend(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        source.mend(SPACE_MEND, found.start())
        return with_plain_spaces(found[1])

    return source.with_text(pattern.sub(mend, source.text))


def wide_encoding(head: bytes) -> tuple[str, int] | None:
    """The UTF-16 or UTF-32 that a file starting with `head` is in, and the length of its byte order mark."""
    for mark, encoding in _WIDE.items():
        # Garbage can start with these bytes too, but text in these encodings has NULs among its letters.
        if head.startswith(mark) and (len(head) <= 4 or re.search(rb"[\t-~]\0|\0[\t-~]", head[:4096])):
            return (encoding, len(mark)) if not re.search(rb"[ -~]{24}", head[:4096]) else None
    if re.match(rb"(?:[\t-~]\0){4}|(?:[\t-~]\0){2,3}\Z", head):
        return "utf-16-le", 0
    return ("utf-16-be", 0) if re.match(rb"(?:\0[\t-~]){4}|(?:\0[\t-~]){2,3}\Z", head) else None


def _as_debris(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "\udcff", error.end


AS_DEBRIS = "fallbacks.debris"
codecs.register_error(AS_DEBRIS, _as_debris)


def decode(data: bytes, format: Format) -> tuple[str, str, list[str]]:
    """The text, any byte order mark that stays before it, and the mends. Bytes that are no text become surrogates."""
    mends = []
    if wide := wide_encoding(data):
        text = data[wide[1] :].decode(wide[0], AS_DEBRIS)
        mends.append(f"re-encoded from {wide[0][:6].upper()} to UTF-8")
    else:
        text = data.decode("utf-8", "surrogateescape")
    if not text.startswith("\ufeff"):
        return text, "", mends
    if format in (*PROSE, Format.YAML):
        return text[1:], "\ufeff", mends
    return text[1:], "", [*mends, "removed a byte order mark"]
