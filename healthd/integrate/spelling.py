"""Take an edit back to the byte. Setting a value again cannot bring back its quotes, line breaks or comments."""

import os
import re
from itertools import islice
from typing import Any

from fallbacks.formats import Format, parse_or_none

_MOST_TRIED = 20


def replaced_text(before: bytes, after: bytes) -> list[str]:
    """The one stretch in which they differ, as it was and as it is, with a character for each byte."""
    start = _alike(before, after)
    end = _alike(before[start:][::-1], after[start:][::-1])
    return [data[start : len(data) - end].decode("latin-1") for data in (before, after)]


def as_first_spelt(present: bytes, wanted: bytes, format: Format, replaced: list[str]) -> bytes:
    """`present` with the old text back, if that means what `wanted` does. Else `wanted`."""
    old, new = (text.encode("latin-1") for text in replaced)
    meaning = _without_empties(parse_or_none(wanted, format))
    for found in islice(re.finditer(re.escape(new), present), _MOST_TRIED):
        candidate = present[: found.start()] + old + present[found.end() :]
        if _without_empties(parse_or_none(candidate, format)) == meaning:
            return candidate
    return wanted


def _alike(one: bytes, other: bytes) -> int:
    """How many bytes they start with in common."""
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071


def _without_empties(value: Any) -> Any:
    """An edit may have had to make a table or a list, or have filled one that was empty."""
    if not isinstance(value, dict):
        return value
    return {key: inner for key, one in value.items() if (inner := _without_empties(one)) not in ({}, [], None)}
