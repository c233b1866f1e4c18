"""The single edits that could undo a slip. Whether one does is for a parser to say."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from fallbacks.slips.layout import TokenGap, margin_at
from fallbacks.text import indentation, newline_of

_NAMES = {",": "comma", ":": "colon", '"': "quote", "'": "quote", "=": "equals sign"}
_DOUBLED = re.compile(r"""([\[\]{}"',:=])\1++""")
_MAY_CLOSE = re.compile(r"(?=[ \t]{0,8}+(?:[,:=.\]}#\r\n]|/[/*]|\Z))")
_MAY_OPEN = re.compile(r"(?:[,:=.\[{\n-]|\*/|\A)([ \t]*+)")
# Inside a string, a double quote goes after its backslash, and an apostrophe beside its twin.
_INNER_QUOTE = {'"': re.compile(r'(?<!\\)\\(?![\\"])'), "'": re.compile("(?=')")}
_BLANK_LINE = re.compile(r"\n([ \t]*+)(?=\r?\n|\Z)")
_NEXT_MEMBER = re.compile(r",?\s*\n([ \t]*+)[^\s\]}]")
_THOUSANDS = re.compile(r"(?<![\w.])-?\d{1,3} \d{3}(?!\d)")
_REACH = 200
_NEAR = 4096
_LONE_APOSTROPHE = re.compile(r"(?<!\w)''|''(?!\w)")


class Fit(IntEnum):
    """How a closing bracket suits the place where it is added, in a container whose members have their own lines."""

    CROWDED = 0
    """It would end a member's line, or come just before a bracket that is indented as it should be."""
    OWN_LINE = 1
    TRACED = 2
    """Its line is still there, blank or with a lone comma."""


@dataclass(frozen=True, slots=True)
class Edit:
    at: int
    letter: str
    added: str = ""
    removed: int = 0
    oddness: int = 0
    """How unlike a person's typing the text around it would be."""
    is_sure: bool = True
    """False where other damage, such as a cut, leaves the same text."""
    is_rival: bool = False
    """It undoes no slip of the kinds that are mended, but history may speak for it."""
    fit: Fit | None = None

    @property
    def is_bracket(self) -> bool:
        return self.letter in "[]{}"

    @property
    def name(self) -> str:
        return _NAMES.get(self.letter, f"`{self.letter}`")

    def applied_to(self, text: str) -> str:
        return text[: self.at] + self.added + text[self.at + self.removed :]


def doubled(text: str, start: int, end: int, letters: str) -> Iterator[Edit]:
    for run in _DOUBLED.finditer(text, start, end):
        if run[1] in letters:
            yield Edit(run.end() - 1, run[1], removed=1)


def missing_quotes(text: str, start: int, end: int, quotes: str) -> Iterator[Edit]:
    """A string starts after punctuation and ends before some, so only those places are tried."""
    places = (found.start() for found in _MAY_CLOSE.finditer(text, start))
    closing = set(itertools.takewhile(lambda at: at <= end, places))
    opening = {at for found in _MAY_OPEN.finditer(text, max(0, start - 1), end) for at in _ends_of(*found.span(1))}
    for quote in (one for one in quotes if one in text[start:end]):
        inner = {start + found.end() for found in _INNER_QUOTE[quote].finditer(text[start:end])}
        for at in sorted(closing | opening | inner):
            yield Edit(at, quote, quote)


def _ends_of(start: int, end: int) -> set[int]:
    return {start, min(start + 1, end), max(end - 2, start), max(end - 1, start), end}


def weighed(edit: Edit, text: str, start: int, end: int) -> Edit | None:
    """The edit, with how likely it is that a person typed a quote there.

    `text` has the edit made, and the string that it touches runs from `start` to `end`, quotes included.
    """
    inner, at = text[start + 1 : end - 1], edit.at
    has_lone_escape = edit.letter == '"' and re.findall(r"\\.", inner).count('\\"') % 2 == 1
    oddness = len(_LONE_APOSTROPHE.findall(inner)) % 2 if edit.letter == "'" else 0
    is_sure = end < len(text)
    if text.startswith("#", end):
        return None
    if edit.removed:
        return replace(edit, oddness=oddness)
    if at == start:
        oddness += inner[:1].isspace() or not _is_usual_before(text, start)
    elif at == end - 1:
        oddness += inner[-1:].isspace() or inner.endswith(",") or not _is_usual_after(text, end)
        # The backslash may be a raw one before the closing quote, and the comma may be a trailing one.
        is_sure &= not inner.endswith(",") and not (has_lone_escape and inner.endswith('\\"'))
    elif has_lone_escape:
        return None
    # A lone quote at the end of a line is more likely a value that was never typed than an empty one.
    is_sure &= bool(inner) or text[end : end + 1] not in "\r\n"
    is_sure &= all(inner.count(opener) == inner.count(closer) for opener, closer in ("[]", "{}"))
    # A string over several lines may have swallowed what came after a line that was cut.
    return replace(edit, oddness=oddness, is_sure=is_sure and ("\n" not in inner or inner.startswith(2 * edit.letter)))


def _is_usual_before(text: str, at: int) -> bool:
    """An extra blank before the quote may belong inside it."""
    before = text[max(0, at - _NEAR) : at]
    bare = before.rstrip(" \t")
    blanks, others = before[len(bare) :], bare[:-1] + "\0" + text[at : at + _NEAR]
    if not blanks:
        return True
    if bare[-1:] in ("", "\n"):
        steps = {len(one) for one in re.findall(r"\n( ++)\S", others)}
        spaces = len(blanks.lstrip("\t"))
        return spaces % min(steps, default=2) == 0 and not ("\t" in blanks and spaces)
    usual = re.findall(rf"{re.escape(bare[-1])}([ \t]*+)[\"'\[{{]", others)
    return blanks == " " and 2 * usual.count("") <= len(usual)


def _is_usual_after(text: str, at: int) -> bool:
    after = text[at : at + _NEAR]
    letter = after.lstrip(" \t")[:1]
    if not after.startswith((" ", "\t")) or letter in ("#", "/", "="):
        return True
    padded = {"}": "{ ", "]": "[ "}.get(letter)
    return padded is not None and after[1] == letter and padded in text[max(0, at - _NEAR) : at].rpartition("\n")[2]


def missing_comma(text: str, gap: TokenGap) -> Iterator[Edit]:
    if gap.follows_value and gap.precedes_value:
        number = _THOUSANDS.search(text, max(0, gap.start - 4), gap.end + 4) if gap.is_in_list else None
        yield Edit(gap.start, ",", ",", is_sure=number is None)


def missing_separator(text: str, gap: TokenGap, separator: str) -> Iterator[Edit]:
    if gap.before == "v" and gap.precedes_value:
        blanks = text[gap.start : gap.end]
        if separator == ":" or not blanks:
            yield Edit(gap.start + blanks.startswith("  ") * (" : " in text), separator, separator)
        elif blanks == " ":
            yield Edit(gap.start, separator, f" {separator}")
        else:
            yield Edit(gap.end - 1, separator, separator)


def missing_opener(text: str, gap: TokenGap, opener: str) -> Iterator[Edit]:
    """It goes where the blanks that stood around it still are."""
    if gap.after not in "v[{]}" or (gap.follows_value and "\n" not in text[gap.start : gap.end]):
        return
    blanks = text[gap.start : gap.end]
    first = len(indentation(blanks))
    if gap.follows_value or (not gap.start and "\n" not in blanks):
        yield Edit(gap.end - (blanks[-1:] == " "), opener, opener)
    elif "\n" not in blanks:
        is_spaced = gap.before in ":," and (len(blanks) > 1 or _is_spaced(text, gap.start - 1))
        yield Edit(gap.start + min(first, is_spaced), opener, opener)
    elif not gap.start:
        empty = [found.start() for found in re.finditer(r"(?m)^(?=\r?\n)", blanks)]
        yield Edit(empty[-1] if empty and not blanks.startswith(("\n", "\r")) else 0, opener, opener)
    elif first and (gap.before == ":" or blanks[first] in "\r\n"):
        yield Edit(gap.start + 1, opener, opener)
    elif lines := [found for found in _BLANK_LINE.finditer(blanks) if found[1] and found.end() < len(blanks)]:
        yield Edit(gap.start + lines[-1].end(), opener, opener)
    elif gap.before == ":":
        yield Edit(gap.start, opener, " " * _is_spaced(text, gap.start - 1) + opener)
    else:
        yield Edit(gap.start, opener, opener)
        usual = gap.opened.member_blanks if gap.opened else None
        yield Edit(gap.end - _is_padded(text, gap.end, usual), opener, opener)
        if gap.opened and (indent := gap.opened.member_blanks) is not None:
            yield Edit(gap.start, opener, newline_of(text) + indent + opener)


def _is_padded(text: str, at: int, usual: str | None) -> bool:
    """Whether the last blank of this line's indentation is the space that followed a bracket."""
    blanks = margin_at(text, at)
    return blanks.endswith(" ") and (blanks[:-1] == usual or len(blanks.lstrip("\t")) % 2 == 1)


def _is_spaced(text: str, at: int) -> bool:
    """Whether this file puts a space after the punctuation at `at`, where a line goes on."""
    if text[at] == "=":
        return text[at - 1] == " "
    around = text[max(0, at - 1024) : at] + text[at + 1 : at + 1024]
    others = re.findall(rf"""["'\w\]}} ]{re.escape(text[at])}( ?)["'\[{{\d]""", around)
    return 2 * others.count(" ") >= len(others)


def missing_closer(text: str, gap: TokenGap, *, ends_statement: bool, ends_file: bool) -> Iterator[Edit]:
    """With `ends_statement`, a line's end may follow it in the place of a comma. `ends_file` is said of `text`."""
    opened, blanks = gap.opened, text[gap.start : gap.end]
    if opened is None or gap.before == ":" or not (gap.after in ",]}$" or (ends_statement and "\n" in blanks)):
        return
    closer, at, added, oddness = opened.closer, gap.start, opened.closer, 0
    has_its_line, fit = False, None
    if opened.is_block:
        indent = margin_at(text, opened.at)
        lines = [found for found in _BLANK_LINE.finditer(blanks) if found[1] == indent]
        lines = [found for found in lines if found.end() < len(blanks) or gap.after in ",]}$"]
        if lines:
            at, has_its_line = at + lines[0].end(), lines[0].end() < len(blanks)
        elif "\n" in blanks:
            last = blanks.rindex("\n") if blanks.strip() and gap.after != "v" else blanks.index("\n")
            at, added = at + last - blanks.endswith("\r", 0, last), newline_of(text) + indent + closer
        elif gap.after == "$":
            at, added = gap.end, newline_of(text) + indent + closer
        is_traced = (has_its_line and bool(indent)) or (gap.after == "," and "\n" in blanks)
        has_room = gap.after == "$" or ("\n" in blanks and not blanks.endswith("\n" + indent))
        fit = Fit.TRACED if is_traced else Fit.OWN_LINE if has_room else Fit.CROWDED
    elif text.startswith(" ", opened.at + 1) and gap.start > opened.at + 1:
        # The space that stood before it is still there, unless it went too.
        is_marked = blanks.startswith(("  ", " \r", " \n")) or blanks + gap.after in (" ,", " $")
        at, added, oddness = at + is_marked, closer if is_marked else f" {closer}", -is_marked
        if blanks == " " and gap.after in "]}":
            at, added = gap.end, closer
    is_last = ends_file and gap.after == "$" and not has_its_line
    is_cut = is_last and ("\n" not in blanks or gap.before in ",[{")
    yield Edit(at, closer, added, oddness=oddness, is_sure=not is_cut, fit=fit)


def stray_closer(text: str, gap: TokenGap) -> Iterator[Edit]:
    """One too many, near another. One that follows a value is more likely short of its opener."""
    if gap.after not in "]}":
        return
    at, letter = gap.end, gap.after
    start, end = text.rfind("\n", max(0, at - _REACH), at) + 1, text.find("\n", at, at + _REACH) + 1 or len(text)
    starts_line = "\n" in text[gap.start : at]
    if gap.before == letter and gap.start == at:
        return
    before, following = margin_at(text, gap.start), _NEXT_MEMBER.match(text, at + 1)
    is_between_members = gap.before == "," and following is not None and following[1] == before
    if starts_line and len(before) > len(margin_at(text, at)) and not is_between_members:
        return  # It is indented as a closing bracket should be, so the line that opened it is gone.
    if not (gap.before in (letter, ",") or (starts_line and gap.before in "]}")):
        yield Edit(at, letter, removed=1, is_rival=True)
        return
    spelt = letter + "," * (gap.before == "," and text.startswith(",", at + 1))
    if starts_line and text[start:end].strip() == spelt:
        yield Edit(start, letter, removed=end - start)
    else:
        yield Edit(at, letter, removed=len(spelt), oddness=not starts_line)
