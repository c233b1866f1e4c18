"""Read one stretch of bracketed text, up to the first thing that cannot be read."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from fallbacks.formats import MAX_DEPTH, STRICT_JSON, too_deep
from fallbacks.salvaging.grammars import Grammar, TwoReadingsError, loose_json_string
from fallbacks.salvaging.source import CUT, SourceText
from fallbacks.salvaging.tree import Box, Gap, Node
from fallbacks.text import SLASH_COMMENT, indent_at, skip

_WINDOW = 4096
_BULK = 32768
_COMMENT = re.compile(rf"(?:\r?\n[ \t]*+(?=//)|(?<![ \t])[ \t]*+)(?:{SLASH_COMMENT})")
_BARE_KEY = re.compile(r"[A-Za-z_$][\w$-]*+(?=[ \t]*:)")
_NEXT_KEY = re.compile(r'"[\w$.-]++":')
_THOUSANDS = re.compile(r"-?\d{1,3} \d{3}(?!\d)")
_ONE_OR_TWO = "there may be one value here, or two without a comma"
_QUOTES = "\"'“”„‘’"
MISINDENTED = "a bracket is missing, or is one too many"


class StopError(Exception):
    def __init__(self, at: int, why: str = "broken syntax", *, is_ambiguous: bool = False) -> None:
        self.at = at
        self.why = why
        self.is_ambiguous = is_ambiguous


@dataclass
class Stretch:
    levels: list[Box]
    """The containers that were open where it starts, innermost first."""
    stack: list[Box]
    """Those that are open where it stops, from the last of `levels` inwards."""
    end: int = 0
    """Where the member that could not be read starts."""
    whole_end: int = 0
    """Where the last whole member or bracket ends."""
    lead: str = ""
    key: Hashable = None
    wants_member: bool = False
    error: StopError | None = None
    brackets: list[int] = field(default_factory=list)
    """Where the last closing brackets are."""


class BracketReader:
    def __init__(self, source: SourceText, grammar: Grammar, *, trusts_indents: bool, is_coarse: bool = False) -> None:
        """`is_coarse` lets one entry stand for many members, which is faster but useless for a merge."""
        self.source = source
        self.text = source.text
        self.grammar = grammar
        self.trusts_indents = trusts_indents
        self._is_coarse = is_coarse and grammar.is_json
        self._mends_strings = grammar.is_json and not grammar.has_last_commas
        self._stop = 0
        self._next_bulk = 0

    def read(self, start: int, stop: int, root: Box | None = None) -> Stretch:
        """With a `root`, this is the start of the document, and reading ends after one value."""
        level = root or Box(has_brackets=True)
        stretch = Stretch([level], [level], start, start)
        self._stop = stop
        try:
            self._read(stretch, start, root)
        except StopError as error:
            stretch.error = error
            if error.why == MISINDENTED:
                self._drop_cut_number(stretch)
        return stretch

    def _drop_cut_number(self, stretch: Stretch) -> None:
        """A line that lacks its closing brackets was cut, and so may be the number at its end."""
        box = stretch.stack[-1]
        last = box.items[-1] if box.items and box.rank is None and "\n" in stretch.lead else None
        if isinstance(last, Node) and last.end == stretch.whole_end and last.body[-1:].isdigit():
            box.items[-1], box.is_whole = Gap(last.at, CUT, last.key, 0), False

    def _read(self, stretch: Stretch, position: int, root: Box | None) -> None:
        text, stack, stop = self.text, stretch.stack, self._stop
        after_value = root is None and text[position : position + 1] == ","
        while root is None or len(stack) > 1 or not root.items:
            box, before = stack[-1], position
            position, lead = self._trivia(position)
            stretch.end, stretch.lead, stretch.key = position, lead, None
            if position >= stop:
                return
            letter = text[position]
            indent = len(lead) - lead.rfind("\n") - 1 if "\n" in lead and "/" not in lead[-1] else None
            if letter == ",":
                if not after_value:
                    if box.is_list is not False or not box.items or text[position - 1] != ",":
                        raise StopError(position)
                    self.source.mend("removed a second comma", position)
                if box.items and isinstance(box.items[-1], Node):
                    box.items[-1].trail += lead
                position, after_value, stretch.wants_member = position + 1, False, True
            elif letter in "]}":
                stretch.brackets = [*stretch.brackets[-2:], position]
                self._close(stretch, position, indent, lead, root)
                position, after_value, stretch.wants_member = position + 1, True, False
            else:
                if self.trusts_indents and None not in (indent, box.rank) and indent != box.rank:
                    raise StopError(position, MISINDENTED)
                if not box.items and self._lacks_opener(position, indent, box.indent):
                    raise StopError(position, MISINDENTED)
                is_bulk = self._is_coarse and len(box.items) > 16 and not after_value and position > self._next_bulk
                end = self._bulk(box, before, position, lead) if is_bulk else 0
                depth, lacks_comma = len(stack), after_value
                position = end or self._member(stretch, position, lead, indent, lacks_comma, box is root)
                if lacks_comma:
                    self.source.mend("added a missing comma", before)
                box.rank = indent if box.rank is None and box is not root else box.rank
                after_value = len(stack) == depth
                stretch.wants_member = not after_value
            stretch.whole_end = position
        stretch.end, stretch.lead = position, ""

    def _lacks_opener(self, position: int, indent: int | None, outer: int | None) -> bool:
        """Whether the lines from here end at a bracket that is too deep to be that of the line `outer` columns in."""
        if not self.trusts_indents or indent is None or outer is None or indent - outer < 2:
            return False
        shallower = re.compile(rf"\n([ \t]{{0,{indent - 1}}}+)(\S)")
        found = shallower.search(self.text, position, min(self._stop, position + _BULK))
        return found is not None and found[2] in "]}" and len(found[1]) > outer

    def _trivia(self, start: int) -> tuple[int, str]:
        end = skip(self.grammar.trivia, self.text, start, self._stop)
        lead = self.text[start:end]
        if "/" in lead and not self.grammar.has_comments:
            self.source.mend("removed a comment", start + lead.index("/"))
            lead = _COMMENT.sub("", lead)
        return end, lead

    def _close(self, stretch: Stretch, position: int, indent: int | None, lead: str, root: Box | None) -> None:
        box, is_list = stretch.stack[-1], self.text[position] == "]"
        if box is root or box.is_list not in (None, is_list):
            raise StopError(position, MISINDENTED)
        if self.trusts_indents and indent is not None:
            is_level = len(stretch.stack) == 1
            if (box.rank is not None and indent >= box.rank) if is_level else indent != box.indent:
                raise StopError(position, MISINDENTED)
        if stretch.wants_member and box.items:
            box.last_comma = self.grammar.has_last_commas
            if not box.last_comma:
                self.source.mend("removed a trailing comma", stretch.whole_end - 1)
        box.is_list, box.tail = is_list, lead
        stretch.stack.pop()
        if not stretch.stack:
            if len(stretch.levels) > MAX_DEPTH:
                raise too_deep()
            stretch.stack.append(Box(has_brackets=True, rank=indent if self.trusts_indents else None))
            stretch.levels.append(stretch.stack[0])
        elif isinstance(holder := stretch.stack[-1].items[-1], Node):
            holder.end = position + 1

    def _member(
        self, stretch: Stretch, start: int, lead: str, indent: int | None, lacks_comma: bool, is_root: bool
    ) -> int:
        text, box = self.text, stretch.stack[-1]
        entry, position = Node(None, lead, at=start), start
        is_list = box.is_list
        if lacks_comma and not self.grammar.is_json:
            raise StopError(start)
        if not is_list:
            try:
                position = self._key(stretch, entry)
                is_list = False
            except StopError:
                if is_list is False or stretch.key is not None:
                    raise
                is_list = True
        if lacks_comma and indent is None and is_list and not (text[start] in "[{" or lead):
            raise StopError(start, _ONE_OR_TWO, is_ambiguous=True)
        if text[position] in "[{":
            if len(stretch.stack) > MAX_DEPTH:
                raise too_deep()
            opened_at = indent if indent is not None else self._indent_at(position)
            if "\n" in entry.head and indent and self._lacks_opener(position, self._indent_at(position), indent - 1):
                raise StopError(start)
            if is_root or not self._subtree(entry, position, opened_at):
                entry.box = Box(text[position] == "[", has_brackets=True, indent=opened_at)
                stretch.stack.append(entry.box)
        elif self.trusts_indents and "\n" in entry.head:
            raise StopError(start)
        else:
            self._scalar(entry, position)
        box.is_list = is_list
        box.items.append(entry)
        return entry.end or position + 1

    def _indent_at(self, position: int) -> int | None:
        return len(indent_at(self.text, position, _WINDOW)) if self.trusts_indents else None

    def _key(self, stretch: Stretch, entry: Node) -> int:
        text, start = self.text, entry.at
        if found := self.grammar.key.match(text, start, self._stop):
            token, end, mend = found[0], found.end(), ""
        elif self._mends_strings and not self.trusts_indents and (found := _BARE_KEY.match(text, start, self._stop)):
            token, end, mend = f'"{found[0]}"', found.end(), "quoted a key"
        else:
            token, end, mend = self._loose(start, is_key=True)
        try:
            key = self.grammar.read_key(token)
        except ValueError:
            raise StopError(start) from None
        end, before = self._trivia(end)
        if end >= self._stop or text[end] != self.grammar.separator:
            if stretch.stack[-1].is_list is False and token[0] in "\"'":
                stretch.key = key
            raise StopError(end)
        stretch.key = entry.key = key
        end, after = self._trivia(end + 1)
        entry.head = f"{token}{before}{self.grammar.separator}{after}"
        if end >= self._stop:
            raise StopError(end)
        if mend:
            self.source.mend(mend, start)
        return end

    def _loose(self, start: int, *, is_key: bool) -> tuple[str, int, str]:
        if self._mends_strings and self.text[start] in _QUOTES:
            try:
                if loose := loose_json_string(self.text, start, self._stop, is_key=is_key):
                    return loose
            except TwoReadingsError as error:
                raise StopError(start, error.reason, is_ambiguous=True) from None
        raise StopError(start)

    def _scalar(self, entry: Node, start: int) -> None:
        found, mend = self.grammar.scalar.match(self.text, start, self._stop), ""
        if found and self._is_delimited(found, is_item=entry.key is None):
            token, end = found[0], found.end()
        elif found and not (self._mends_strings and found[0][0] == '"'):
            raise StopError(found.end())
        else:
            token, end, mend = self._loose(start, is_key=False)
        try:
            entry.value = self.grammar.read(token)
        except ValueError:
            raise StopError(start) from None
        if mend:
            self.source.mend(mend, start)
        entry.body, entry.end = token, end

    def _is_delimited(self, token: re.Match[str], is_item: bool) -> bool:
        """Whether what follows shows that this is the whole value."""
        text, end = self.text, token.end()
        if end < self._stop and text[end] in ",]}":
            return True
        after = skip(self.grammar.trivia, text, end, self._stop)
        trivia = text[end:after]
        is_closed = token[0][0] == '"' or (self.grammar.is_json and token[0].endswith(("'", "true", "false", "null")))
        if after >= self._stop:
            is_clean = text[after : after + 1] in ("", "\0")
            if is_closed:
                return is_clean or text[after] in ",]} \r\n"
            return self.grammar.is_json and after > end and (is_clean or "\n " in trivia)
        if text[after] in ",]}" or ("\n" in trivia and text[after] != ":"):
            return True
        if not self.grammar.is_json or not trivia:
            return text[after : after + 2] in ("/", "/*") or bool(_NEXT_KEY.match(text, after, self._stop))
        if is_item and _THOUSANDS.match(text, token.start()):
            raise StopError(after, _ONE_OR_TWO, is_ambiguous=True)
        following = self.grammar.scalar.match(text, after, self._stop)
        is_member = following and text[following.end() : following.end() + 1] in ",:]} \r\n"
        is_member = is_member and (text[after] == '"' or (is_item and token[0][0] != '"'))
        return bool(is_member) or text[after] in "[{" or text[after : self._stop][:2] in ("/", "/*")

    def _subtree(self, entry: Node, start: int, indent: int | None) -> bool:
        """Hand a small container to the C scanner. A window keeps each failure cheap."""
        if not self.grammar.is_json:
            return False
        window = self.text[start : min(self._stop, start + _WINDOW)]
        try:
            value, length = STRICT_JSON.raw_decode(window)
        except (ValueError, RecursionError):
            return False
        body = window[:length]
        # Where a bracket is missing, a container can parse by taking its parent's.
        if self.trusts_indents and (line := body.rfind("\n")) > 0:
            last = body[line + 1 : -1]
            if not last.strip() and len(last) != indent:
                return False
        entry.body, entry.value, entry.end = body, value, start + length
        return True

    def _bulk(self, box: Box, before: int, start: int, lead: str) -> int:
        """Take many members at once, up to a later place that is spelt like the boundary just passed."""
        text, end = self.text, min(self._stop, start + _BULK)
        marker = text[before - 1 : start] + (text[start] if text[start] in '"[{' else "")
        marker = text[before - 2] + marker if text[before - 2] in "]}" else marker
        opener, closer = "[]" if box.is_list else "{}"
        for _ in range(4):
            end = text.rfind(marker, start, end)
            if end <= start:
                break
            body = text[start : end + marker.index(",")]
            try:
                value: Any = STRICT_JSON.decode(f"{opener}{body}{closer}")
            except (ValueError, RecursionError):
                continue
            box.items.append(Node(None if box.is_list else next(iter(value)), lead, body=body, at=start))
            return start + len(body)
        self._next_bulk = start + _BULK
        return 0
