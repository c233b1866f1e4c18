"""Readings of a JSON, JSONC or JSON5 document."""

import bisect
import re
from collections.abc import Iterator

from fallbacks.formats import Format, ParseError, parse, parses
from fallbacks.slips import edits
from fallbacks.slips.edits import Edit, weighed
from fallbacks.slips.layout import TokenGap, read_layout
from fallbacks.slips.readings import Reading, TooManyEditsError
from fallbacks.text import line_start
from fallbacks.values import within

_COMMENT = r"//[^\r\n]*+|/\*(?>(?:[^*]++|\*(?!/))*)(?:\*/)?"
_STRING = r""""(?>(?:[^"\\\n]++|\\\r\n|\\[\s\S])*)"?|'(?>(?:[^'\\\n]++|\\\r\n|\\[\s\S])*)'?"""
_TOKENS = re.compile(rf"""((?>(?:\s++|{_COMMENT})*))({_STRING}|[^\s\[\]{{}},:"'/]++|\S|\Z)""")
_TEXT = re.compile(f"{_STRING}|{_COMMENT}")
_MOST_PARSED = 2**26
"""Characters, over all the edits that are tried."""
_MOST_WEIGHED = 2**22
_MOST_GAPS = 2**14
_FEW = 24


def json_readings(text: str, format: Format, fault: int) -> list[Reading]:
    """`fault` is where the parser stopped."""
    if format is Format.JSON5 and not fault:
        fault = len(text)
    bare = _TEXT.sub("", text)
    surplus = {pair: bare.count(pair[0]) - bare.count(pair[1]) for pair in ("[]", "{}")}
    is_one_off = sorted(map(abs, surplus.values())) == [0, 1]
    if not is_one_off and not text[fault:].strip():
        return []
    layout = read_layout(text, _TOKENS, stop=fault)
    # Only a bracket ends a document too early. Any other text after its end is a tail.
    is_ended = any(gap.opened is None and gap.before in "]}" and gap.start <= fault for gap in layout.gaps[-3:])
    is_ended = is_ended and parses(text[:fault].encode(), format)
    found = [] if is_ended else [*_near(text, layout.gaps, fault, "\"'" if format is Format.JSON5 else '"')]
    if is_one_off and not layout.misfits and len(layout.gaps) > _MOST_GAPS and "\n" not in text[:-2]:
        raise TooManyEditsError
    brackets = _brackets(text, layout.gaps, fault, surplus) if is_one_off else []
    if len(brackets) > _FEW and len(brackets) * len(text) > _MOST_WEIGHED and layout.misfits:
        # In a long file only the place where the indentation first objects is tried, and the ends of blocks.
        first = min(at for at, start, end in layout.misfits if end == len(text) or _has_gap(layout.gaps, start))
        line = text.rfind("\n", 0, len(text[: text.rfind("\n", 0, first)].rstrip()))
        last = text.rfind("\n", 0, fault)
        brackets = [one for one in brackets if line <= one.at <= first + 1 or one.at >= last or one.fit]
    found = list(dict.fromkeys([*found, *brackets]))
    if len(found) > 4 * _FEW and len(found) * len(text) > _MOST_PARSED:
        raise TooManyEditsError
    readings = [reading for edit in found if (reading := _reading(text, format, edit))]
    if len(readings) > _FEW and len(readings) * len(text) > _MOST_WEIGHED:
        raise TooManyEditsError
    for one in readings if len(readings) > 1 or any(one.edit.is_bracket for one in readings) else ():
        _weigh(one)
    return readings


def _has_gap(gaps: list[TokenGap], opener: int) -> bool:
    index = bisect.bisect_right(gaps, opener, key=lambda gap: gap.start)
    return index < len(gaps) and gaps[index].start == opener + 1


def _near(text: str, gaps: list[TokenGap], fault: int, quotes: str) -> Iterator[Edit]:
    """A slip that is no bracket stops the parser within a few tokens."""
    for gap in gaps[-4:]:
        yield from edits.missing_comma(text, gap)
        yield from edits.missing_separator(text, gap, ":")
    start = gaps[max(0, len(gaps) - 9)].start
    end = text.find("\n", fault, fault + 4096)
    after = text.find('"', fault + 1, end if end >= 0 else len(text))
    end = after + 2 if after >= 0 else end + 1 if end >= 0 else len(text)
    yield from edits.doubled(text, start, end, quotes + ",:")
    bare = _TEXT.sub(
        lambda one: "" if one[0][0] == "/" or (len(one[0]) > 1 and one[0][0] == one[0][-1]) else '"', text[start:end]
    )
    if '"' in bare or any(gap.before == gap.after == "v" for gap in gaps[-4:]) or text[fault : fault + 1] not in "]}":
        line = text.rfind("\n", 0, gaps[max(0, len(gaps) - 3)].start)
        yield from edits.missing_quotes(text, max(start, line), end, quotes)
    if (lone := re.compile(r'[\w.+-]*+"').match(text, fault)) and lone.end() - 1:
        yield Edit(lone.end() - 1, '"', removed=1, is_rival=True)


def _brackets(text: str, gaps: list[TokenGap], fault: int, surplus: dict[str, int]) -> list[Edit]:
    pair = next(pair for pair, count in surplus.items() if count)
    opener, closer = pair[0], pair[1]
    found: list[Edit] = []
    for index, gap in enumerate(gaps):
        is_near = index >= len(gaps) - 5 or not index
        if gap.before == gap.after == (opener if surplus[pair] > 0 else closer) and gap.start == gap.end:
            found.append(Edit(gap.end, gap.after, removed=1))
        if surplus[pair] > 0:
            closers = edits.missing_closer(text, gap, ends_statement=False, ends_file=True)
            found += [one for one in closers if one.letter == closer]
            continue
        if gap.after == closer:
            found += [one for one in edits.stray_closer(text, gap) if not one.is_rival or gap.end == fault]
        may_open = gap.before == "^" or gap.is_in_list or gap.before == ":"
        if may_open and not gap.follows_value and (is_near or opener == "["):
            found += edits.missing_opener(text, gap, opener)
    return found


def _reading(text: str, format: Format, edit: Edit) -> Reading | None:
    mended = edit.applied_to(text)
    try:
        value = parse(mended.encode(), format)
    except ParseError:
        return None
    if edit.letter in "\"'" and not edit.is_rival:
        at = edit.at - edit.removed
        string = next((one for one in _TEXT.finditer(mended, line_start(mended, edit.at)) if one.end() > at), None)
        if string is None or string.start() > at or string[0][0] != edit.letter:
            return None
        better = weighed(edit, mended, *string.span())
        return Reading(better, mended, value) if better else None
    return Reading(edit, mended, value)


def _weigh(reading: Reading) -> None:
    layout, edit = read_layout(reading.text, _TOKENS), reading.edit
    keys = _TEXT.sub("", reading.text).count(":")
    reading.costs = (len(layout.misfits), layout.oddities, keys - sum(map(len, within(reading.value, dict))))
    reach = edit.at + len(edit.added)
    is_in_misfit = any(start <= reach and edit.at <= end for _, start, end in layout.misfits)
    reading.is_misindented = edit.is_bracket and is_in_misfit
