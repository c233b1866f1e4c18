"""Bracketed text with damage in it: read a stretch, find a footing after the damage, and join the two."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from fallbacks.salvaging.bracket_reader import MISINDENTED, BracketReader, StopError, Stretch
from fallbacks.salvaging.grammars import Grammar
from fallbacks.salvaging.placement import Seam, close, stitch
from fallbacks.salvaging.source import CUT, NOISE_MARGIN, Hole, SourceText
from fallbacks.salvaging.tree import Box, Gap, Node, Swallowed, keys_in, value_of
from fallbacks.text import skip

_FOOTING = re.compile(r"""[,\]}"]|\r?\n|(?<=[\[{])""")
_UNCLOSED = re.compile(
    r""""(?>(?:[^"\\\n]++|\\.?)*)|'(?>(?:[^'\\\n]++|\\.?)*)|/\*(?>(?:[^*]++|\*(?!/))*)|[^\s,]{0,40}+.{0,12}"""
)
_OPENS = re.compile(r"[\[{](?:\r?\n|\Z)")
_MAY_FOLLOW = {"^": "v,)(", "v": ",):", ",": "v()", ":": "v(", "(": "v()", ")": ",)"}
_CLASS = {",": ",", ":": ":", "=": ":", "[": "(", "{": "(", "]": ")", "}": ")"}
_TOKENS_CHECKED = 24
_LONGEST_LINE = 2000


@dataclass
class BracketedValue:
    root: Box
    """Holds the one value that was read."""
    end: int
    """Where reading ended, if the value is closed."""
    is_closed: bool
    gaps: list[Gap] = field(default_factory=list)
    suspects: list[int] = field(default_factory=list)
    """Where a bracket may be that caused the first trouble."""


@dataclass
class _Break:
    gap: Gap
    resume: int
    hole: Hole | None = None
    is_one_line: bool = False


class BracketSalvager:
    def __init__(self, reader: BracketReader, stop: int, *, is_document: bool = True) -> None:
        """Unless it `is_document`, a gap may hide the end of the value too, and the start of another."""
        self._reader = reader
        self._source = reader.source
        self._text = reader.text
        self._stop = stop
        self._is_document = is_document

    def read(self, start: int) -> BracketedValue:
        root = Box(is_list=True)
        stretch = self._reader.read(start, self._end_of_stretch(start), root)
        reading, chain = BracketedValue(root, stretch.end, False, suspects=stretch.brackets), stretch.stack
        while len(chain) > 1 or not root.entries:
            found = self._break_after(stretch)
            if not reading.gaps and stretch.error:
                reading.suspects = [stretch.error.at, *stretch.brackets[::-1]]
            reading.gaps.append(found.gap)
            self._finish_tails(chain)
            following, right = self._next_stretch(found, chain)
            if following is None:
                close(chain, found.gap)
                return reading
            if len(right) > len(chain) and (box := self._opened_in_gap(stretch, found, chain[-1])):
                chain = [*chain, box]
            depth = len(right) - len(following.levels)
            joined = stitch(self._seam(stretch, found, chain, right))
            chain, stretch = joined[: max(depth, 0) + 1] + (following.stack[1:] if depth > 0 else []), following
            if depth <= 0:
                reading.end = following.brackets[-1] + 1 if following.brackets else following.end
                break
        reading.is_closed = True
        return reading

    def _end_of_stretch(self, start: int) -> int:
        hole = self._source.hole_after(start)
        return self._stop if hole is None else min(self._stop, max(start, hole.start - min(hole.margin, 2)))

    def _break_after(self, stretch: Stretch) -> _Break:
        error, stop = stretch.error, self._end_of_stretch(stretch.end)
        gap = Gap(stretch.end, CUT, stretch.key, lead=stretch.lead)
        if error is None or error.at >= stop or self._runs_into(stop, error, stretch.end):
            hole = self._source.hole_after(stretch.end)
            if hole is None or hole.start >= self._stop:
                return _Break(gap, self._stop)
            gap.why = hole.why
            margin = 0 if hole.margin == 1 and self._text[hole.end : hole.end + 1] in "\r\n" else hole.margin
            found = _Break(gap, self._footing(hole.end + margin, may_be_key=hole.why == "NUL bytes"), hole)
            gap.room = found.resume - stretch.end if gap.key is None else hole.size
            return found
        gap.why, gap.is_ambiguous = error.why, error.is_ambiguous
        if self._reader.grammar.has_pairs and stretch.stack[-1].is_list and self._text[error.at] == ":":
            # In such a list, damage can hide a key and leave no sign, so no later item's place is certain.
            return _Break(gap, self._stop)
        line_end = self._text.find("\n", stretch.end, min(self._stop, stretch.end + _LONGEST_LINE))
        if self._reader.trusts_indents and line_end >= 0:
            if error.why == MISINDENTED and "\n" in stretch.lead and stretch.end > stretch.whole_end:
                resume = self._text.rfind("\n", 0, stretch.end)
                if stretch.stack[-1].items or len(stretch.stack) > 1 or len(stretch.levels) > 1:
                    line_end = resume
            gap.room = math.inf if gap.key is None else 0
            return _Break(gap, line_end - (self._text[line_end - 1] == "\r"), is_one_line=True)
        token = self._reader.grammar.scalar.match(self._text, error.at, stop)
        resume = self._footing(token.end() if token else error.at + 1, may_be_key=False)
        gap.room = resume - stretch.end
        return _Break(gap, resume, Hole(error.at, resume, error.why, 2 if gap.is_ambiguous else resume - error.at))

    def _runs_into(self, stop: int, error: StopError, member: int) -> bool:
        """Whether what could not be read is only the edge of the hole or the cut at `stop`."""
        if error.why == MISINDENTED:
            return False
        # A hole in a broken line may hide any number of further lines.
        if self._reader.trusts_indents and stop < self._stop and self._text.find("\n", error.at, stop) < 0:
            return True
        if skip(_UNCLOSED, self._text, error.at, stop) < stop:
            return False
        # Only garbage has a printable edge. What ends in a bracket after a slip is not cut.
        is_open = stop < self._stop or self._text[error.at] in "\"'/"
        return is_open or not self._text[member:stop].rstrip().endswith(("}", "]"))

    def _footing(self, start: int, *, may_be_key: bool) -> int:
        """The first place from which the text reads on, so that it is not inside a string."""
        text, grammar = self._text, self._reader.grammar
        for found in _FOOTING.finditer(text, min(start, self._stop), self._stop):
            at = found.start()
            if found[0] == '"' and text[at - 1] not in "[{":
                key = grammar.key.match(text, at, self._stop)
                is_key = key and text[key.end() : key.end() + 1] == grammar.separator
                if not is_key or not (may_be_key or text[at - 1] in " ,") or text[at - 1] == "\\":
                    continue
            if not found[0] and not may_be_key and at - start <= NOISE_MARGIN and text[at : at + 1].isdigit():
                continue  # The bracket may be garbage over a number's first digits.
            if self._reads_on(at):
                return at
        return self._stop

    def _reads_on(self, position: int) -> bool:
        text, grammar, stop, last = self._text, self._reader.grammar, self._end_of_stretch(position), "^"
        if stop <= position:
            return False
        for count in range(_TOKENS_CHECKED):
            trivia = text[position : skip(grammar.trivia, text, position, stop)]
            position += len(trivia)
            if trivia.strip() and not (grammar.has_comments and trivia[0].isspace()):
                return False
            if position >= stop or (count and "\n" in trivia):
                return True
            kind = _CLASS.get(text[position], "v")
            if kind == "v":
                token = grammar.scalar.match(text, position, stop) or grammar.key.match(text, position, stop)
                if token is None:
                    return count > 3 and skip(_UNCLOSED, text, position, stop) == stop
            if kind not in _MAY_FOLLOW[last]:
                return False
            position, last = token.end() if kind == "v" and token else position + 1, kind
        return True

    def _next_stretch(self, found: _Break, chain: list[Box]) -> tuple[Stretch | None, list[Box]]:
        """The next stretch whose depth can be told, and its chain of containers. Those before it join the gap."""
        while found.resume < self._stop:
            start = found.resume
            stretch = self._reader.read(start, self._end_of_stretch(start))
            is_empty = len(stretch.levels) == 1 and not stretch.levels[0].items
            depth = None if is_empty else self._depth_of(stretch, chain, found)
            if depth is not None:
                if self._text[start - 1] in "[{" and found.hole and self._is_opener(start - 1, found.hole):
                    stretch.levels[0].indent = 0
                levels = stretch.levels[:depth][::-1]
                if first := next((one for one in stretch.levels[0].items[:1] if isinstance(one, Node)), None):
                    first.lead = first.lead or self._usual_lead(chain, depth)
                return stretch, [Box(has_brackets=True) for _ in range(depth + 1 - len(levels))] + levels
            later = self._break_after(stretch)
            found.resume = max(later.resume, start + 1)
            if not (is_empty and found.is_one_line and later.is_one_line and stretch.error and not stretch.key):
                begin = found.hole.start if found.hole else found.gap.at
                end = later.hole.end if later.hole else found.resume
                found.hole, found.is_one_line = Hole(begin, end, found.gap.why, end - begin), False
                found.gap.room = found.resume - found.gap.at
            if not is_empty and "place" not in found.gap.why:
                found.gap.why += ", and text after it whose place is not certain"
        found.gap.room = math.inf
        return None, []

    def _is_opener(self, at: int, hole: Hole) -> bool:
        """A bracket just after garbage may be garbage too, unless it follows a key or ends its line."""
        if at < hole.end or not hole.margin or at >= hole.end + NOISE_MARGIN:
            return at >= hole.end
        return self._text.endswith((": ", '":'), 0, at) or self._text.startswith(("\n", "\r\n"), at + 1)

    def _usual_lead(self, chain: list[Box], depth: int) -> str:
        rank = chain[depth].rank if depth < len(chain) else None
        return "" if rank is None else self._blank_line(rank)

    def _blank_line(self, indent: int) -> str:
        return self._source.newline + ("\t" if "\n\t" in self._text[:_LONGEST_LINE] else " ") * indent

    def _finish_tails(self, chain: list[Box]) -> None:
        for box in chain[1:]:
            if box.rank is not None and not box.tail:
                box.tail = self._blank_line(box.indent or 0)

    def _depth_of(self, stretch: Stretch, chain: list[Box], found: _Break) -> int | None:
        """How deep the stretch starts: by the brackets that it closes, by its indentation, or by its records."""
        levels, last = stretch.levels, stretch.levels[-1]
        ends_document = stretch.error is None and stretch.end >= self._stop and not stretch.wants_member
        if ends_document and len(levels) > 1 and not last.items and (not last.rank or not self._is_document):
            is_like_root = len(chain) < 2 or levels[-2].is_list == chain[1].is_list
            if is_like_root and (last.rank == 0 or not self._is_document or not self._is_cut_too(levels, chain)):
                return len(levels) - 1
        ranks = {box.rank: depth for depth, box in enumerate(chain) if box.rank is not None}
        if self._reader.trusts_indents:
            for index, level in reversed(list(enumerate(levels))):
                if level.rank in ranks:
                    return ranks[level.rank] + index
                if level.rank == 0 and index and self._is_document:
                    return index
            if last.rank and (unit := min(ranks, default=0)) and last.rank % unit == 0:
                return last.rank // unit + len(levels) - 1
            return None
        if found.hole and found.hole.size < 3 and found.resume - found.hole.end < _LONGEST_LINE:
            skipped = self._text[found.hole.end : found.resume]
            if found.gap.key is not None and self._text[found.hole.start - 1].isalnum() and skipped.endswith('"'):
                return len(chain) - 1
        return _depth_by_records(levels, chain)

    def _is_cut_too(self, levels: list[Box], chain: list[Box]) -> bool:
        """A one-line document that ends in a bracket may still be cut, and then that bracket is not the root's."""
        return _depth_by_records(levels, chain) not in (None, len(levels) - 1)

    def _opened_in_gap(self, stretch: Stretch, found: _Break, parent: Box) -> Box | None:
        """The container of a key whose opening bracket the gap took."""
        key = self._reader.grammar.key.match(self._text, stretch.end)
        if key is None or stretch.key is None or found.hole is None:
            return None
        # Without its colon, the key may end at a quote that is garbage.
        between = self._text[key.end() : found.hole.start].strip(" \t")
        if between != ":" and (between or found.hole.why != "NUL bytes" or key[0][-1] not in "\"'"):
            return None
        box, head = Box(has_brackets=True), f"{key[0]}{self._reader.grammar.separator} "
        parent.items.append(Node(stretch.key, stretch.lead, head, box=box, at=stretch.end))
        found.gap.key, found.gap.lead = None, ""
        return box

    def _seam(self, stretch: Stretch, found: _Break, left: list[Box], right: list[Box]) -> Seam:
        key = len("a:" if self._reader.grammar.key.match("a") else '"a":')

        def line(box: Box) -> int:
            return 0 if box.rank is None else box.rank + 1

        def boundary(depth: int) -> int:
            closers = sum(1 + line(outer) * (box.rank is not None) for outer, box in pairwise(left[depth - 1 :]))
            parents = [left[depth - 1], *right[depth:-1]]
            return closers + 1 + sum(1 + line(box) + (0 if box.is_list else key) for box in parents)

        room = 0
        if hole := found.hole:
            before = self._text[stretch.whole_end : hole.start]
            after = self._text[hole.end : found.resume]
            # What can still be seen of the members on either side is no part of a boundary.
            room = hole.size + (-1 if before.strip() else len(before))
            if hole.margin > 1 and before.strip() and not before[: -hole.margin].strip():
                room = hole.size + len(before[: -hole.margin])  # What looks like a member may be garbage.
            if stretch.wants_member and not before.strip():
                room -= line(left[-1]) + (1 if left[-1].is_list else 5)
            if after.strip() and not _OPENS.search(after):
                room -= 0 if re.search(r"\s", after[: hole.margin + 1]) else line(right[-1])
            else:
                room += len(after)

        def fits(depth: int) -> bool:
            if depth == 0 or (depth == 1 and self._is_document):
                return False
            if found.is_one_line:
                return depth > 1 and bool(left[depth - 1].is_list) and left[depth - 1].rank is None
            return room >= boundary(depth)

        return Seam(found.gap, left, right, fits, found.resume - stretch.whole_end + 2, boundary, found.is_one_line)


def _depth_by_records(levels: list[Box], chain: list[Box]) -> int | None:
    """Where one open container holds records with the same keys as one of the stretch's does."""

    def shapes(items: list[Node | Gap]) -> set[tuple[object, ...]]:
        values = (value_of(one) for one in items if isinstance(one, Node) and 0 < one.end - one.at < _LONGEST_LINE)
        return {tuple(value) for value in values if isinstance(value, dict) and len(value) > 1}

    ours = [shapes(box.items[-4:]) for box in chain]
    depths = {
        depth + index
        for index, level in enumerate(levels)
        if (theirs := shapes(level.items[:4]))
        for depth, known in enumerate(ours)
        if known & theirs
    }
    return depths.pop() if len(depths) == 1 else None


def members_of(entry: Node, grammar: Grammar) -> Box | None:
    """Even of a container that was read in one piece."""
    if entry.box or not entry.body.startswith(("[", "{")):
        return entry.box
    reader = BracketReader(SourceText(entry.body), grammar, trusts_indents=False)
    reading = BracketSalvager(reader, len(entry.body)).read(0)
    return reading.root.entries[0].box if reading.is_closed and not reading.gaps else None


def read_inline(source: SourceText, grammar: Grammar, start: int, stop: int) -> BracketedValue:
    """A bracketed value inside a line of YAML or TOML."""
    reader = BracketReader(source, grammar, trusts_indents=source.text[start + 1 : start + 2] in ("\r", "\n"))
    reading = BracketSalvager(reader, stop, is_document=False).read(start)
    # A bracket that opens after the damage may start the value of any later key.
    own = [entry for entry in reading.root.entries[:1] if entry.at == start]
    rest = [one for one in reading.root.items if isinstance(one, Node) and one not in own]
    if own and own[0].box and rest and reading.gaps and (keys := tuple(key for one in rest for key in keys_in(one))):
        end = reading.end if reading.is_closed else stop
        reading.gaps[0].swallowed = Swallowed(max(rest[0].at, reading.gaps[0].at), end, keys)
    reading.root.items = [*own]
    return reading
