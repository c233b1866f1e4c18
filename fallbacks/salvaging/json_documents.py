"""A damaged document of the JSON family."""

import re

from fallbacks.formats import Format, parses
from fallbacks.salvaging.bracket_reader import MISINDENTED, BracketReader
from fallbacks.salvaging.bracket_salvage import BracketedValue, BracketSalvager, members_of
from fallbacks.salvaging.grammars import GRAMMARS
from fallbacks.salvaging.source import CUT, LOOK_ALIKES, SourceText, has_look_alikes, mend_spaces
from fallbacks.salvaging.tree import Document, Gap
from fallbacks.text import line_start, next_line, skip

_INDENTED = re.compile(r"[\[{,][ \t]*+(?://[^\n]*+)?\r?\n[ \t]++\S")
_IN_WORD = re.compile(r"(?<=[\w.+-]).[\w.+-]")
_NEXT_LINE = re.compile(r"\n([ \t]*+)(\S)")
_PART_OF_A_CHARACTER = "".join(map(chr, range(0xDC80, 0xDCC0)))
_LOOK_ALIKES = re.compile(rf"""["'“](?>(?:[^"\\\n]++|\\.)*)"?|/[/*].*|([{LOOK_ALIKES}]++)""")
_PREAMBLE = re.compile(r"^[ \t]*+[\[{]", re.MULTILINE)


def read_json(source: SourceText, format: Format, last_good: str | None) -> Document:
    if format is not Format.JSON5 and has_look_alikes(source.text):
        source = mend_spaces(source, _LOOK_ALIKES)
    attempt = _Attempt(source, format, last_good, trusts_indents=bool(_INDENTED.search(source.text, 0, 65536)))
    if attempt.gaps and not source.holes and [gap.why for gap in attempt.gaps] != [CUT]:
        attempt = _better(attempt, source, format, last_good)
    return Document(attempt.reading.root, attempt.source, lambda entry: members_of(entry, GRAMMARS[format]))


def _better(attempt: "_Attempt", source: SourceText, format: Format, last_good: str | None) -> "_Attempt":
    """The trouble may be one stray bracket, or only that the file is indented carelessly."""
    text = source.text
    if attempt.trusts_indents:
        plain = _Attempt(source, format, last_good, trusts_indents=False)
        is_only_cut = [gap.why for gap in plain.gaps] == [CUT] and text.rstrip()[-2:] not in ("\n}", "\n]")
        if (not plain.gaps and not plain.had_tail) or (is_only_cut and attempt.gaps[0].why == MISINDENTED):
            return plain
    elif attempt.had_tail:
        return attempt
    for at in dict.fromkeys(attempt.reading.suspects):
        is_bracket, splits_word = text.startswith(("[", "]", "{", "}"), at), _IN_WORD.match(text, at)
        if not is_bracket or splits_word or (attempt.trusts_indents and _is_in_step(text, at)):
            continue
        start, end = line_start(text, at), next_line(text, at)
        is_alone = text[start:end].strip() == text[at]
        without = source.with_text(text[:start] + text[end:] if is_alone else text[:at] + text[at + 1 :])
        without.mend("removed a stray bracket", min(at, len(without.text)))
        mended = _Attempt(without, format, last_good, attempt.trusts_indents)
        if not mended.gaps and not mended.had_tail:
            return mended
    return attempt


def _is_in_step(text: str, at: int) -> bool:
    """A closing bracket that is indented as one should be is no stray: the line that opened it is gone."""
    start = line_start(text, at)
    before = text[:start].rstrip().rpartition("\n")[2]
    after = _NEXT_LINE.search(text, at)
    column = at - start
    if text[at] not in "]}" or text[start:at].strip() or len(before) - len(before.lstrip()) <= column:
        return False
    return after is None or len(after[1]) != column or after[2] not in "]}"


class _Attempt:
    def __init__(self, source: SourceText, format: Format, last_good: str | None, trusts_indents: bool) -> None:
        self.source = source.with_text(source.text)
        self.source.holes = source.holes
        self.trusts_indents = trusts_indents
        self.had_tail = False
        self._format = format
        self._last_good = last_good
        is_coarse = last_good is None and not source.holes
        reader = BracketReader(self.source, GRAMMARS[format], trusts_indents=trusts_indents, is_coarse=is_coarse)
        start = self._start()
        self.reading: BracketedValue = BracketSalvager(reader, len(source.text)).read(start)
        self.gaps = self.reading.gaps
        if start:
            self._lose(Gap(0, "text before the document"))
        if self.reading.is_closed:
            self._read_tail(reader)
        else:
            self.reading.root.tail = source.newline if "\n" in source.text else ""
        entries = self.reading.root.entries
        if source.is_cut and entries and entries[0].box and entries[0].box.is_whole:
            entries[0].box.is_whole = self.reading.root.is_whole = False
            entries[0].box.items.append(Gap(self.reading.end, CUT))

    def _start(self) -> int:
        """Past any prose that introduces the document."""
        text = self.source.text
        first = skip(GRAMMARS[self._format].trivia, text, 0)
        if self.source.holes or not text[first : first + 1].isalpha():
            return 0
        found = _PREAMBLE.search(text)
        return found.start() if found and '":' not in text[: found.start()].rstrip(": \r\n") else 0

    def _lose(self, gap: Gap) -> None:
        self.gaps.append(gap)
        self.reading.root.items.append(gap)

    def _read_tail(self, reader: BracketReader) -> None:
        text, root, end = self.source.text, self.reading.root, self.reading.end
        start = skip(reader.grammar.trivia, text, end)
        if start == len(text) and not self.source.hole_after(end):
            root.tail = text[end:]
            if root.tail.strip() and not reader.grammar.has_comments:
                self.source.mend("removed a comment", text.index("/", end))
                root.tail = self.source.newline
            return
        self.had_tail = True
        root.tail = self.source.newline if text.endswith("\n") or text[end] in "\r\n" else ""
        tail, document = text[end:].strip(), text[:end].strip()
        old = (self._last_good or "").strip()
        if not tail.strip("]}, \t\r\n"):
            self.source.mend("removed a stray bracket" if tail != "," else "removed a trailing comma", start)
        elif tail == document:
            self.source.mend("removed a second copy of the document", start)
        elif old.endswith(tail.lstrip(_PART_OF_A_CHARACTER)) and len(tail) < len(old) and not self._goes_on(tail):
            self.source.mend("removed the tail of an older version", start)
        elif tail[0] == document[0] in "[{" and parses(tail.encode("utf-8", "replace"), self._format):
            self._lose(Gap(start, "a second document, and either may be the newer", is_ambiguous=True))
        else:
            self._lose(Gap(start, "text after the end of the document"))

    def _goes_on(self, tail: str) -> bool:
        """Whether the tail reads as the rest of the document, as it does after a bracket too many."""
        opener = "[" if tail.endswith("]") else "{"
        members = tail.removeprefix(",")
        return parses((opener + members).encode("utf-8", "replace"), self._format)
