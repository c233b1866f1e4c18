"""Readings of a TOML document. Edits are tried on the statement at fault, and only then on the whole."""

import re
from collections.abc import Iterator

from fallbacks.formats import Format, parses
from fallbacks.slips import edits
from fallbacks.slips.edits import Edit, weighed
from fallbacks.slips.layout import read_layout
from fallbacks.slips.readings import Reading, TooManyEditsError
from fallbacks.text import line_start, next_line

_STRING = "|".join(
    [
        r'"{3}(?>(?:[^"\\]++|\\[\s\S]|"(?!""))*)(?:"{3,5})?',
        r"'{3}(?>(?:[^']++|'(?!''))*)(?:'{3,5})?",
        r'"(?>(?:[^"\\\n]++|\\.)*)"?',
        r"'[^'\n]*+'?",
    ]
)
_TOKENS = re.compile(rf"""((?>(?:\s++|#[^\n]*+)*))({_STRING}|[^\s\[\]{{}},="'#]++|\S|\Z)""")
_KEY = r"""(?:[\w.-]++|"[^"\n]*+"|'[^'\n]*+'|[ \t]++)++"""
_STATEMENT = re.compile(rf"(?m)^(?:{_KEY}=|[ \t]*+\[\[?(?![\d\"']){_KEY}\]\]?[ \t]*+(?:#.*)?\r?$)")
_MOST_PARSED = 2**21
_MOST_READINGS = 16


def toml_readings(text: str, fault: int) -> list[Reading]:
    """`fault` is where the parser stopped."""
    start = _start_of_statement(text, fault)
    following = _STATEMENT.search(text, next_line(text, start))
    part = text[start : following.start() if following else len(text)]
    # A multi-line string can hold lines that look like statements.
    if parses(part.encode(), Format.TOML) or (following and (part.count('"""') % 2 or part.count("'''") % 2)):
        return []
    found = list(dict.fromkeys(_edits(part, fault - start, is_last=following is None)))
    if len(found) * len(part) > _MOST_PARSED:
        raise TooManyEditsError
    readings = [reading for edit in found if (reading := _reading(part, edit))]
    if len(readings) > _MOST_READINGS and len(readings) * len(text) > _MOST_PARSED:
        raise TooManyEditsError
    return [whole for one in readings if (whole := one.in_whole(text, start, Format.TOML))]


def _start_of_statement(text: str, fault: int) -> int:
    start = depth = 0
    for found in _TOKENS.finditer(text):
        line = found.start() + found[1].rfind("\n") + 1
        if line > fault or not found[2]:
            break
        if depth <= 0 and "\n" in found[1]:
            start, depth = line, 0
        depth += (found[2] in "[{") - (found[2] in "]}")
    return start


def _edits(text: str, fault: int, *, is_last: bool) -> Iterator[Edit]:
    yield from edits.doubled(text, 0, len(text), "[]{}\"',=")
    line = line_start(text, fault)
    if (end := next_line(text, line)) > line:
        yield from edits.missing_quotes(text, line, end, "\"'")
    # A string that has lost its first quote may read as a comment.
    for comment in re.finditer(r"""(?m)^[^#\n]*+#[^"'\n]*+["'].*\n?""", text[:line]):
        yield from edits.missing_quotes(text, *comment.span(), "\"'")
    # A literal string that is never closed is reported at the next apostrophe, or at the end.
    for unclosed in _TOKENS.finditer(text):
        if unclosed[2][:1] == "'" and (unclosed[2][-1] != "'" or len(unclosed[2]) == 1):
            yield from edits.missing_quotes(text, line_start(text, unclosed.end(1)), unclosed.end() + 1, "'")
            break
    if lone := re.compile(r'[\w.+-]*+"').match(text, fault):
        yield Edit(lone.end() - 1, '"', removed=1, is_rival=True)
    for gap in read_layout(text, _TOKENS).gaps:
        yield from edits.missing_comma(text, gap)
        yield from edits.missing_separator(text, gap, "=")
        yield from edits.missing_closer(text, gap, ends_statement=True, ends_file=is_last)
        yield from edits.stray_closer(text, gap)
        for opener in (pair[0] for pair in ("[]", "{}") if pair[1] in text):
            yield from edits.missing_opener(text, gap, opener)


def _reading(text: str, edit: Edit) -> Reading | None:
    mended = edit.applied_to(text)
    if not parses(mended.encode(), Format.TOML):
        return None
    if edit.letter in "\"'" and not edit.is_rival:
        at = edit.at - edit.removed
        string = next(one for one in _TOKENS.finditer(mended) if one.end() > at)
        if string.end(1) > at or string[2][0] != edit.letter or not (better := weighed(edit, mended, *string.span(2))):
            return None
        edit = better
    layout = read_layout(mended, _TOKENS)
    return Reading(edit, mended, None, (len(layout.misfits), layout.oddities), edit.is_bracket and bool(layout.misfits))
