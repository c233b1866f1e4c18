"""The outline of JSON Lines. Records that the result has unchanged are left out."""

import re
from collections import Counter

from fallbacks.checker.bracket_outline import JSON, read_bracketed
from fallbacks.checker.outline import ITEM, Outline

_SPREAD = r"(?:[\[{,:][ \t]*+\r?\n\s*+|\n\s*?(?=[ \t\]}\"])|[^\n])"
_RECORD = re.compile(rf"(?m)^(?:(?:\[(?=.*[\[{{,][ \t]*+\r?$|\r?$)|\{{(?=[ \t]*+\r?$))(?>{_SPREAD}*)|.+)")


def without_shared(damaged: str, result: str) -> tuple[str, str]:
    """Each with blank lines in the place of the records that both have."""
    shared = Counter(map(str.strip, _RECORD.findall(damaged))) & Counter(map(str.strip, _RECORD.findall(result)))

    def without(text: str, left: Counter[str]) -> str:
        def unless_shared(found: re.Match[str]) -> str:
            left[record := found[0].strip()] -= 1
            return found[0] if left[record] < 0 else ""

        return _RECORD.sub(unless_shared, text)

    return without(damaged, shared.copy()), without(result, shared)


def read_json_lines(text: str) -> Outline:
    """A record may go over several lines. The items of an array may have become records, so they are read as such."""
    outline, number, counted = Outline(), 1, 0
    for found in _RECORD.finditer(text):
        number, counted = number + text.count("\n", counted, found.start()), found.start()
        read_bracketed(outline, found[0], JSON, line=number)
    for index, part in enumerate(outline.parts):
        if part.path[:1] == (ITEM,):
            depth = next((at for at, step in enumerate(part.path) if step is not ITEM), len(part.path))
            outline.parts[index] = part._replace(path=part.path[depth:])
    outline.parts = [part for part in outline.parts if part.path or part.kind not in "[{"]
    return outline
