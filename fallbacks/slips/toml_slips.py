"""Readings of a TOML document. Edits are tried on the statement at fault, and only then on the whole."""

import re
from collections.abc import Iterator
from dataclasses import replace

from fallbacks.formats import Format, ParseError, parse, parses
from fallbacks.slips import edits
from fallbacks.slips.edits import Edit
from fallbacks.slips.layout import read_layout
from fallbacks.slips.quoting import weighed
from fallbacks.slips.readings import Reading, TooManyEditsError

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
    following = _STATEMENT.search(text, text.find("\n", start) + 1 or len(text))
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
    whole = []
    for one in readings:
        edit = replace(one.edit, at=one.edit.at + start)
        try:
            mended = edit.applied_to(text)
            whole.append(replace(one, edit=edit, text=mended, value=parse(mended.encode(), Format.TOML)))
        except ParseError:
            continue
    return whole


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
    line = text.rfind("\n", 0, fault) + 1
    if (end := text.find("\n", line) + 1 or len(text)) > line:
        yield from edits.missing_quotes(text, line, end, "\"'")
    # A string that has lost its first quote may read as a comment.
    for comment in re.finditer(r"""(?m)^[^#\n]*+#[^"'\n]*+["'].*\n?""", text[:line]):
        yield from edits.missing_quotes(text, *comment.span(), "\"'")
    # A literal string that is never closed is reported at the next apostrophe, or at the end.
    for unclosed in _TOKENS.finditer(text):
        if unclosed[2][:1] == "'" and (unclosed[2][-1] != "'" or len(unclosed[2]) == 1):
            yield from edits.missing_quotes(text, text.rfind("\n", 0, unclosed.end(1)) + 1, unclosed.end() + 1, "'")
            break
    if lone := re.compile(r'[\w.+-]*+"').match(text, fault):
        yield Edit(lone.end() - 1, '"', removed=1, is_rival=True)
    for gap in read_layout(text, _TOKENS).gaps:
        yield from edits.missing_comma(text, gap)
        yield from edits.missing_separator(text, gap, "=")
        yield from (
            replace(one, is_sure=one.is_sure or not is_last)
            for one in edits.missing_closer(text, gap, ends_statement=True)
        )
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
