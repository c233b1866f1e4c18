"""No mend or salvage is handed out unchecked. What the checker cannot confirm is lossy, or is cut back."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

from fallbacks.checker import Verdict, check
from fallbacks.formats import JSON_FAMILY, PROSE, Format, LimitError, fault_in, parse, parses
from fallbacks.salvaging import Salvage, engine
from fallbacks.salvaging.bracket_reader import MISINDENTED
from fallbacks.salvaging.losses import completed
from fallbacks.salvaging.source import SourceText, decode
from fallbacks.slips import Slip, find_slip
from fallbacks.text import DOUBLE_QUOTED, line_number, line_start, offset_of_line
from fallbacks.values import facts

_UNCHECKED = (Format.TEXT, Format.CSV, Format.BINARY)
"""They have no keys and no parents, and are salvaged by whole lines."""
_MEMBER = re.compile(r"""[\s,\]}]*+(?:"[^"\n]*+"\s*+:|/[/*])""")
_SECOND_DOCUMENT = re.compile(r"""(?:[^"\[\]{}]*\n)?[ \t,]*+([\[{])""")
_LARGEST_SEARCHED = 2**23
_CUTS = 3


@dataclass(frozen=True)
class Vetted:
    result: Salvage
    verdict: Verdict
    readings: str = ""
    """Where a slip may be, if it has two readings."""
    is_first_document: bool = False
    """The result is the whole document that comes first in the text, and all that it lacks came after that."""
    is_cut_back: bool = False
    """The result stops where the place of what follows is in doubt."""
    is_by_hand: bool = False
    """The damage is not of the kinds that a crash or a torn write leaves."""
    is_doubtful: bool = False
    """The result may be the lesser of two documents, or rests on indentation that the brackets contradict."""


def vetted(data: bytes, format: Format, last_good: bytes | None, never: Collection[str], *, is_cut: bool) -> Vetted:
    """Past a limit, this raises LimitError."""
    is_valid = fault_in(data, format) is None
    if is_valid and (not is_cut or format is Format.BINARY or data == last_good):
        return Vetted(Salvage(data.decode("utf-8", "surrogateescape"), True), Verdict(is_lossless=True))
    if last_good is not None and not parses(last_good, format):
        last_good = None
    try:
        if format in _UNCHECKED:
            return Vetted(engine.run(data, format, last_good, never, is_cut=is_cut), Verdict())
        return _Vetting(data, format, last_good, never, is_cut).run()
    except RecursionError:
        raise LimitError("nested too deeply to salvage") from None


def check_copy(data: bytes, copy: bytes, format: Format) -> Verdict | None:
    """What putting `copy` in the place of the damaged `data` would lose, and bring back."""
    return check(decode(data, format)[0], decode(copy, format)[0], format) if format not in _UNCHECKED else None


class _Vetting:
    def __init__(self, data: bytes, format: Format, last_good: bytes | None, never: Collection[str], is_cut: bool):
        self._data, self._format, self._last_good, self._never, self._is_cut = data, format, last_good, never, is_cut
        self._text, self._mark, self._mends = decode(data, format)
        self._old = None if last_good is None else decode(last_good, format)[0]
        self._has_holes = bool(SourceText(self._text, is_prose=format in PROSE).holes)

    def run(self) -> Vetted:
        slip = self._slip()
        if slip and slip.mended is not None:
            if (verdict := self._check(slip.mended)).is_lossless:
                return Vetted(Salvage(self._mark + slip.mended, True, mends=(*self._mends, slip.said)), verdict)
            slip = replace(slip, mended=None, said="")
        result = engine.run(self._data, self._format, self._last_good, self._never, is_cut=self._is_cut)
        verdict = self._check(result.text)
        if verdict.is_lossless and result.complete and (slip is None or slip.is_misindented):
            return Vetted(result, verdict)
        if slip and slip.is_misindented and self._is_in_every_reading(result, slip):
            slip = None
        readings = slip.said if slip else ""
        is_cut_back = bool(verdict.misplaced) or bool(slip and not self._is_in_every_reading(result, slip))
        if is_cut_back:
            result, verdict = self._cut_back(verdict, slip)
        lost = completed((f"what has two readings ({readings})",) * bool(readings) + result.lost, verdict, self._format)
        mends = tuple(one for one in result.mends if not one.startswith("removed a comment"))
        result = replace(result, complete=False, lost=lost, mends=mends, ambiguous=result.ambiguous or bool(readings))
        tail = self._tail_after(result)
        is_first = tail is not None and not is_cut_back
        # One missing bracket leaves one such gap. A second shows that the first was closed against the brackets.
        is_forced = not self._has_holes and sum(MISINDENTED in one for one in lost) > 1
        is_doubtful = is_forced or (tail is not None and self._is_outweighed(result, tail))
        return Vetted(result, verdict, readings, is_first, is_cut_back, self._is_by_hand(tail, slip), is_doubtful)

    def _check(self, text: str) -> Verdict:
        return check(self._text, text, self._format, self._old)

    def _slip(self) -> Slip | None:
        text = self._text
        if self._is_cut or self._has_holes or self._format is Format.JSONL or len(text) > _LARGEST_SEARCHED:
            return None
        try:
            return find_slip(text, self._format, self._old)
        except UnicodeEncodeError:
            return None  # Prose in a legacy encoding.

    def _is_in_every_reading(self, result: Salvage, slip: Slip) -> bool:
        """What came from history is where it was, whatever was meant."""
        ours = set(facts(parse(result.data, self._format) or {}))
        if self._last_good is not None:
            ours -= set(facts(parse(self._last_good, self._format)))
        return not result.recovered or all(ours <= set(facts(value)) for value in slip.values or [None])

    def _cut_back(self, verdict: Verdict, slip: Slip | None) -> tuple[Salvage, Verdict]:
        """All that comes before the first thing whose place is in doubt."""
        text, end = self._text, len(self._text)
        for _ in range(_CUTS):
            line = min((one.line for one in verdict.misplaced), default=0)
            start = offset_of_line(text, line) if line else end
            end = slip.at if slip and slip.at < min(end, start or end) else min(start, line_start(text, end - 1))
            if not text[:end].strip():
                break
            data = (self._mark + text[:end]).encode("utf-8", "surrogateescape")
            result = engine.run(data, self._format, None, (), is_cut=True)
            verdict = self._check(result.text)
            if not verdict.misplaced and (slip is None or self._is_in_every_reading(result, slip)):
                lost = f"all from line {line_number(text, end)} on, whose place is not certain"
                return replace(result, lost=(lost,)), verdict
        empty = "" if self._format not in JSON_FAMILY else "[]\n" if text.lstrip()[:1] == "[" else "{}\n"
        return Salvage(empty, False, ("everything",), recovered=False), Verdict()

    def _tail_after(self, result: Salvage) -> str | None:
        document, text = result.text.strip(), self._text.lstrip()
        is_first = self._format in JSON_FAMILY and result.recovered and text.startswith(document)
        return text[len(document) :] if is_first else None

    def _is_outweighed(self, result: Salvage, tail: str) -> bool:
        """Whether a second document is the real one: it has more of the last good copy, or else is the longer."""
        if (found := _SECOND_DOCUMENT.match(tail)) is None:
            return False
        first, second = result.data, tail[found.start(1) :].encode("utf-8", "replace")
        if self._last_good is None or not parses(second, self._format):
            return len(second) > len(first)
        known = set(facts(parse(self._last_good, self._format)))
        ours, theirs = ((len(known & set(facts(parse(one, self._format)))), len(one)) for one in (first, second))
        return theirs > ours

    def _is_by_hand(self, tail: str | None, slip: Slip | None) -> bool:
        if slip or self._has_holes or self._is_cut or self._format not in JSON_FAMILY:
            return slip is not None
        if tail is not None:
            # The tail of an older version starts anywhere, and seldom with a whole key.
            return bool(_MEMBER.match(tail) or _SECOND_DOCUMENT.match(tail))
        if not (text := self._text.rstrip()).endswith(("}", "]")):
            return False
        brackets = Counter(re.sub(rf'{DOUBLE_QUOTED}|[^\[\]{{}}"]++', "", text[-_LARGEST_SEARCHED:]))
        is_closed = brackets["["] + brackets["{"] <= brackets["]"] + brackets["}"]
        return is_closed or text.endswith(("\n}", "\n]"))
