"""Whether a quote is where a person would have typed it."""

import re
from dataclasses import replace

from fallbacks.slips.edits import Edit

_NEAR = 4096
_LONE_APOSTROPHE = re.compile(r"(?<!\w)''|''(?!\w)")


def weighed(edit: Edit, text: str, start: int, end: int) -> Edit | None:
    """`text` has the edit made, and the string that it touches runs from `start` to `end`, quotes included."""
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
