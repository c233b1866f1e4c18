"""Damaged YAML, line by line. A line's rank is twice its indentation, and one more for a dash.

A damaged flow list is kept only up to its first pair without braces, as in `[1, a: 2]`. If the damage hides that pair's
colon, a quoted key or its value can come back as an item.
"""

import functools
import itertools
import math
import re
from dataclasses import dataclass

from fallbacks.formats import MAX_DEPTH, Format, check_size, too_deep
from fallbacks.formats.limits import MAX_YAML_CHARACTERS
from fallbacks.formats.yaml_reader import read_yaml
from fallbacks.salvaging.bracket_salvage import members_of, read_inline
from fallbacks.salvaging.grammars import GRAMMARS, yaml_key
from fallbacks.salvaging.placement import Seam, close, stitch
from fallbacks.salvaging.source import CUT, NOISE_MARGIN, Hole, SourceText
from fallbacks.salvaging.tree import BLANK_LINE, Box, Document, Gap, Node, Section, Swallowed, settle_repeats
from fallbacks.salvaging.yaml_mends import is_yaml
from fallbacks.text import PLAINLY_QUOTED, YAML_QUOTED, line_start, next_line, skip

_KEY = re.compile(
    rf"""({YAML_QUOTED}|(?![\s#\[\]{{}}&*!|>'"%@`,]|[-?] )(?>(?:[^:\n#]|:(?![ \t\r\n])|(?<! )#){{1,1024}}))"""
    r"[ \t]*+:(?:[ \t]++|(?=[\r\n]|\Z))"
)
_DASH = re.compile(r"-(?: ++|(?=[\t\r\n]|\Z))")
_TRIVIA = re.compile(r"(?>(?:[ \t]*+(?:#[^\n]*+)?\r?\n|%(?:YAML|TAG) [^\n]*+\n)*)(?:[ \t]*+#[^\n]*+\Z)?")
_INDENT = re.compile(" *+")
_MARKER = re.compile(r"(?:---|\.\.\.)[ \t]*+(?:#[^\n]*+)?(?:\r?\n|\Z)")
_NO_VALUE = re.compile(r"(?>(?:[&!]\S*+[ \t]*+)*)(?:#[^\n]*+)?[ \t\r\n]*+")
# Values that are valid at sight. Most lines of a large file have one, and the parser is slow to start.
_ITEM = rf"(?:[A-Za-z0-9][A-Za-z0-9 ./_-]*+|{PLAINLY_QUOTED})"
_PLAIN = (
    r"""(?:[A-Za-z0-9/_~$\xc0-\u167f\u3041-\ud7ff]|[.-][A-Za-z0-9/])(?>(?:[ -"$-9;-~\xa0-\ud7ff]++|:(?=[!-~]))*)"""
    rf"|{PLAINLY_QUOTED}|\{{\}}|\[(?:{_ITEM}(?:, ?{_ITEM})*)?\]"
)
_SIMPLE = re.compile(rf"(?:{_PLAIN})\r?\n?")
_SIMPLE_LINE = re.compile(rf"( *+)(- )?(?:([A-Za-z0-9_][A-Za-z0-9_./-]{{0,200}}+):(?: |(?=\r?\n)))?({_PLAIN}|)(\r?\n)")
_MEMBER = re.compile(r"""(?m)^ *+(?:(?:- ++)*["']?([\w$./@-]++)["']?:(?!\S)|- )""")
_RUN_TOGETHER = re.compile(r"[\w.-]++: (?: ++[\w.-]++:\s| *+- )")
_PULLED_UP = re.compile(
    rf"""(?:{PLAINLY_QUOTED}|(?!["'|>\[{{])[^#\n]{{0,1024}}?(?<! )(?=  ))( ++)(?:- [\w.-]++:\s|[\w.-]++:\r?\n)"""
)
_HEADER_END = re.compile(r"(?:\A|[:-])[ \t\r]*+(?:[&!]\S*+[ \t\r]*+)?$|#", re.MULTILINE)
_FIRST_STEP = re.compile(r"(?m)^\w[^\n]*+(?<=[:\r])\n( ++)(?:- |[\w-]++:)")
_LINE_START = re.compile(r"[A-Za-z_][\w:-]|- |# ")
_WORDY = re.compile(r" *+(?:- |# |[a-z_-]{5}|[\w-]++: )")
_FOLDED_FROM = 70
_BROKEN = "a broken line"


@dataclass
class _BadLines:
    """The lines from `start` to `end` are not read as they stand."""

    start: int
    end: int
    why: str
    hole: Hole | None = None
    lead: str = ""
    """The comments just before it."""


def read_yaml_document(source: SourceText) -> Document:
    check_size(len(source.text), MAX_YAML_CHARACTERS)
    root = _YamlReader(source).read()
    settle_repeats(root, source, read_yaml)
    _pass_losses_up(root)
    return Document(root, source, lambda entry: members_of(entry, GRAMMARS[Format.YAML]))


def _pass_losses_up(box: Box) -> bool:
    """A header whose only members lost all of theirs would else stay, as an invented null."""
    for entry in box.entries:
        if entry.box is not None and not _pass_losses_up(entry.box):
            box.is_whole = False
    return box.is_whole


class _YamlReader:
    def __init__(self, source: SourceText) -> None:
        self._source = source
        self._text = source.text
        self._anchors: set[str] = set()
        self._documents = 0
        self._whole_end = 0

    def read(self) -> Box:
        root, first = Box(False, rank=-1), Box()
        root.items.append(Node(Section(()), box=first))
        chain = [root, first]
        damage = self._lines(chain, None, 0)
        while damage is not None:
            gap, span_from = self._gap(chain, damage), self._whole_end
            left, levels, stack = chain, [], []  # type: ignore[var-annotated]
            following = self._lines(stack, levels, damage.end)
            while not levels and following is not None:
                begin = damage.hole.start if damage.hole else damage.start
                hole = Hole(begin, following.end, damage.why, following.end - begin)
                damage = _BadLines(damage.start, following.end, damage.why, hole)
                gap.room = math.inf
                following = self._lines(stack, levels, damage.end)
            if not levels:
                gap.room = math.inf if damage.hole or damage.why == CUT else gap.room
                close(left, gap)
                break
            right = _chain(left, levels)
            joined = stitch(self._seam(gap, damage, left, right, damage.end - span_from))
            chain, damage = joined[: right.index(levels[-1]) + 1] + stack[1:], following
        return root

    def _next_damage(self, start: int) -> _BadLines | None:
        text, source = self._text, self._source
        if hole := source.hole_after(start):
            end = next_line(text, min(len(text), hole.end + (hole.margin if hole.margin > 1 else 0)))
            begin = line_start(text, hole.start)
            # Garbage that ends in a line break may have eaten some of the next line's indentation.
            is_near = hole.margin == 1 and hole.end - hole.start > 1 and end - hole.end <= NOISE_MARGIN
            if is_near and 0 < _indent(text, end) < _indent(text, begin):
                end = next_line(text, end)
            return _BadLines(max(start, begin), end, hole.why, hole)
        if source.is_cut and start <= len(text) and not (start == len(text) and text[-1:] not in ("\n", "")):
            return _BadLines(max(start, line_start(text, len(text))), len(text) + 1, CUT)
        return None

    def _lines(self, stack: list[Box], levels: list[Box] | None, position: int) -> _BadLines | None:
        """Read up to the next damage. `levels` takes the containers that were open at `position`."""
        text, damage = self._text, self._next_damage(position)
        stop = damage.start if damage else len(text)
        while position <= stop:
            position = self._simple_lines(stack, levels, position, stop)
            lead = text[position : skip(_TRIVIA, text, position, stop)]
            position += len(lead)
            if position >= stop or (not text[position:stop][:4096].strip() and not text[position:stop].strip()):
                if damage is not None:
                    damage.lead = lead
                elif stack:
                    stack[0].tail += lead + text[position:stop]
                break
            end = self._line(stack, levels, position, stop, lead, damage)
            if isinstance(end, _BadLines):
                end.lead = end.lead or lead
                return end
            position = end
        return damage

    def _simple_lines(self, stack: list[Box], levels: list[Box] | None, start: int, stop: int) -> int:
        """A short cut for `_line`, where a line and the next are both beyond doubt. Returns where that ends."""
        text = self._text
        line = _SIMPLE_LINE.match(text, start, stop)
        while line and (following := _SIMPLE_LINE.match(text, end := line.end(), stop)):
            blanks, dash, key, value, trail = line.groups()
            column = len(blanks) + (2 if dash and key else 0)
            is_continued = value and following.end(1) - end > column
            if is_continued or not (key or (dash and value)) or not (following[2] or following[3]):
                break
            rank = 2 * len(blanks) + bool(dash)
            box = stack[-1] if stack and stack[-1].rank == rank else self._container(stack, levels, rank)
            if box is None:
                break
            head = text[start : line.start(4)]
            if dash and key:
                self._open(stack, Node(None, head=blanks + dash, at=start), box, 0)
                box, head = stack[-1], " " * column + head[column:]
                box.rank, box.is_list = 2 * column, False
            if not value:
                self._open(stack, Node(key, head=head + trail, at=start), box, end)
            else:
                body, trail = (value, trail) if value[0] in "[{" else (value + trail, "")
                box.items.append(Node(key, "", head, body, None, trail, value.strip(), start, end))
                self._whole_end = end
            line, start = following, end
        return start

    def _container(self, stack: list[Box], levels: list[Box] | None, rank: int) -> Box | None:
        """The container that a line of this rank is a member of."""
        if stack and stack[-1].rank is None and rank > _rank(stack[-2]):
            stack[-1].rank, stack[-1].is_list = rank, rank % 2 == 1
        kept = [box for box in stack if box.rank is not None and box.rank <= rank]
        if kept and kept[-1].rank == rank:
            for parent in stack[len(kept) - 1 : -1]:
                if isinstance(last := parent.items[-1], Node):
                    last.end = self._whole_end
            stack[:] = kept
        elif not kept and levels is not None:
            stack[:] = [Box(rank > 0 and rank % 2 == 1, rank=rank)]
            levels.append(stack[0])
        else:
            return None
        return stack[-1]

    def _line(
        self, stack: list[Box], levels: list[Box] | None, start: int, stop: int, lead: str, damage: _BadLines | None
    ) -> int | _BadLines:
        text, line_end = self._text, next_line(self._text, start)
        if _MARKER.match(text, start) and (root := self._container(stack, levels, -1)):
            self._documents += any(one.box and one.box.items for one in root.entries[-1:]) or levels is not None
            section = Section((f"document {self._documents + 1}",) if self._documents else ())
            return self._open(stack, Node(section, lead, text[start:line_end], at=start), root, line_end)
        column = _indent(text, start)
        if stack and stack[-1].rank != 0 and self._is_intruder(start, stop):
            if stack[-1].rank is None:
                stack[-1].is_whole = False
            if self._extent(line_end, stop, 0, is_block=False) > line_end:
                return _BadLines(start, line_end, _BROKEN)
        while True:
            if (found := _member_at(text, start + column, line_end)) is None:
                return _BadLines(start, line_end, _BROKEN)
            is_dash = found.re is _DASH
            try:
                key = None if is_dash else yaml_key(found[1].rstrip())
            except ValueError:
                return _BadLines(start, line_end, _BROKEN)
            header = stack[-1] if stack and stack[-1].rank is None else None
            rank = 2 * column + is_dash
            box = self._container(stack, levels, rank) or self._after_lost_header(stack, rank, lead)
            if box is None:
                return _BadLines(start, start if levels is None or stack else line_end, "bad indentation")
            entry = Node(key, lead, " " * column + found[0], at=start)
            if is_dash and _member_at(text, found.end(), line_end):
                self._open(stack, entry, box, 0)
                column, lead = found.end() - start, ""
                continue
            end = self._extent(line_end, stop, column, is_block=text[found.end() : found.end() + 1] in ("|", ">"))
            if _NO_VALUE.fullmatch(text, found.end(), line_end) and (end == line_end or self._is_structure(line_end)):
                entry.head += text[found.end() : line_end]
                self._anchors.update(re.findall(r"&(\S+)", text[found.end() : line_end]))
                return self._open(stack, entry, box, line_end)
            # A header that was pulled up onto this line owns the lines that are deeper than it was.
            if pulled_up := _PULLED_UP.match(text, found.end(), line_end):
                end = self._extent(end, stop, min(column, len(pulled_up[1])), is_block=False)
            following = damage if self._is_last(end, stop) else self._junk_after(end, stop)
            after = self._leaf(entry, box, found.end(), end, column, following)
            if header and header.rank is None and not entry.end and following is None and text[end - 1] == "\n":
                header.is_whole = False  # A broken line may be its first member, whatever its column.
            return after

    def _is_intruder(self, start: int, stop: int) -> bool:
        """A line in the first column whose value is broken, such as an error message, may be no member at all."""
        text, line_end = self._text, next_line(self._text, start)
        found = _KEY.match(text, start, line_end)
        if not found or _RUN_TOGETHER.match(text, start):
            return False
        if text[found.end() : found.end() + 1] in "[{|>" or _NO_VALUE.fullmatch(text, found.end(), line_end):
            return False
        end = self._extent(line_end, stop, 0, is_block=False)
        if text[end - 1] != "\n" or (stop < len(text) and self._is_last(end, stop)):
            return False
        entry = Node(None, head=found[0], body=text[found.end() : end])
        return not _SIMPLE.fullmatch(entry.body) and not self._is_valid(entry)

    def _after_lost_header(self, stack: list[Box], rank: int, lead: str) -> Box | None:
        """Where a line is indented as a header's members should be, the deeper ones before it lost their own header."""
        depth = next((at for at, box in enumerate(stack) if _rank(box) > rank), 0)
        if depth == 0 or _rank(stack[depth - 1]) < 0 or stack[depth - 1].is_list or not stack[depth].entries:
            return None
        box = stack[depth]
        is_next_item = rank % 2 == 1 and not box.is_list and _rank(box) == rank + 3
        if not is_next_item and not 1 < rank // 2 - _rank(stack[depth - 1]) // 2 <= _rank(box) // 2 - rank // 2:
            return None
        # The lost line may as well be a later key, just before this one. A blank line shows which.
        is_later = bool(BLANK_LINE.search(lead)) or rank == _rank(stack[depth - 1]) + 1
        if is_later and not BLANK_LINE.search(box.entries[0].lead):
            return None
        at, inner = box.entries[0].at, Box(box.is_list, box.items, box.rank, is_whole=False)
        box.items = [Gap(at, "bad indentation"), Node(None, box=inner, at=at, is_placed=False)]
        box.is_whole = False
        del stack[depth + 1 :]
        if BLANK_LINE.search(lead):
            return None
        box.rank, box.is_list = rank, rank % 2 == 1
        return box

    def _junk_after(self, end: int, stop: int) -> _BadLines | None:
        """A line of junk may stand where a line of the value before it was."""
        text, start = self._text, skip(_TRIVIA, self._text, end, stop)
        at, line_end = start + _indent(text, start), next_line(text, start)
        if start >= stop or _DASH.match(text, at) or _MARKER.match(text, at):
            return None
        if _KEY.match(text, at, line_end) and not self._is_intruder(start, stop):
            return None
        return _BadLines(start, line_end, _BROKEN) if text[line_end - 1] == "\n" else None

    def _open(self, stack: list[Box], entry: Node, parent: Box, end: int) -> int:
        if len(stack) > MAX_DEPTH:
            raise too_deep()
        entry.box = Box()
        parent.items.append(entry)
        stack.append(entry.box)
        self._whole_end = end or self._whole_end
        return end

    def _is_last(self, end: int, stop: int) -> bool:
        return stop - end < 4096 and not self._text[end:stop].strip()

    def _is_structure(self, position: int) -> bool:
        at = skip(_INDENT, self._text, skip(_TRIVIA, self._text, position))
        after = next_line(self._text, at)
        if _member_at(self._text, at, after):
            return True
        # Junk in the place of a first member is not the header's value.
        return (
            self._text[at : at + 1] not in "[{\"'|>"
            and (after >= len(self._text) or bool(self._source.hole_after(at)) or _indent(self._text, after) > 0)
            and not re.match(r"[^\s:]+ [^:\n]+\n", self._text[at:after])
        )

    def _extent(self, end: int, stop: int, column: int, *, is_block: bool) -> int:
        """Where the lines that continue a value end."""
        position = end
        while position < stop:
            after = next_line(self._text, position)
            line = self._text[position:after].strip()
            if line and (is_block or line[0] != "#"):
                if _indent(self._text, position) <= column and line[0] not in "]}":
                    break
                end = after
            elif line and _indent(self._text, position) <= column:
                break
            position = after
        return end

    def _leaf(
        self, entry: Node, box: Box, start: int, end: int, column: int, damage: _BadLines | None
    ) -> int | _BadLines:
        text = self._text
        entry.body = text[start:end]
        is_valid = bool(_SIMPLE.fullmatch(entry.body)) or self._is_valid(entry)
        if is_valid and not (damage and self._may_continue(entry, column, damage)):
            entry.value, entry.end, self._whole_end = entry.body.strip(), end, end
            if entry.body[0] in "[{" and entry.value[-1] in "]}":
                entry.body, entry.trail = entry.value, entry.body[len(entry.value) :]
            box.items.append(entry)
            return end
        box.is_whole = False
        if entry.body[:1] in ("[", "{"):
            self._inline(entry, box, start, end)
        else:
            is_cut = damage is None and end == len(text) and not text.endswith("\n")
            why = damage.why if damage else CUT if is_cut else "its value is broken"
            gap, rest = Gap(entry.at, why, entry.key, 0, entry.lead), next_line(text, start)
            # After a plain value that breaks, deeper lines may be its neighbours and not its own.
            if not is_valid and entry.body[0] not in "|>" and (members := _MEMBER.findall(text, rest, end)):
                gap.swallowed = Swallowed(rest, end, tuple(key or "list items" for key in members))
                gap.room = end - rest
            box.items.append(gap)
        if damage is None and end == len(text) and not self._source.is_cut:
            return _BadLines(end, end + 1, CUT)
        return end

    def _inline(self, entry: Node, box: Box, start: int, end: int) -> None:
        reading = read_inline(self._source, GRAMMARS[Format.YAML], start, end)
        if reading.root.entries:
            entry.body, entry.box, entry.trail = "", reading.root.entries[0].box, self._source.newline
            box.items.append(entry)
        if not reading.gaps or not reading.root.entries:
            box.items.append(Gap(entry.at, _BROKEN, entry.key, 0))

    def _is_valid(self, entry: Node) -> bool:
        aliases = self._anchors.intersection(re.findall(r"\*([^\s,\[\]{}]+)", entry.body))
        if aliases and not re.search(r"(?:^|[\s,\[{])\*", entry.body):
            aliases = set()
        body = re.sub(r"\*([^\s,\[\]{}]+)", lambda one: "x" if one[1] in aliases else one[0], entry.body)
        if not is_yaml(entry.head + body):
            return False
        self._anchors.update(re.findall(r"(?:^|[\s,\[{])&([^\s,\[\]{}]+)", entry.body))
        return True

    def _may_continue(self, entry: Node, column: int, damage: _BadLines) -> bool:
        """Whether the damaged line that follows may have been more of this value."""
        body, hole = entry.body.rstrip(), damage.hole
        seen = "" if damage.why == _BROKEN else self._text[damage.start : hole.start if hole else len(self._text)]
        if body[0] in "\"'[{*":
            return False
        if body[0] in "|>" and "\n" not in body:
            return True
        # Garbage may have supplied the line end, and so cut the value short.
        reach = NOISE_MARGIN if _LINE_START.match(seen) else 3 * NOISE_MARGIN
        is_noise = hole is not None and hole.margin > (0 if seen else 1)
        if is_noise and len(seen) < reach and not seen.startswith("  "):
            return True
        edge = 0 if not hole or not hole.margin else hole.margin if _WORDY.match(seen) else 3 * NOISE_MARGIN
        if len(seen.strip()) > edge:
            return _indent(seen, 0) > column
        is_long = body[0] in "|>" or "\n" in body or (len(entry.head + body) > _FOLDED_FROM and " " in body)
        return is_long or _indent(seen, 0) > column + (1 if hole and hole.margin else 0)

    def _gap(self, chain: list[Box], damage: _BadLines) -> Gap:
        """What can be read of the damaged line tells which containers it ends, and whose value it held."""
        text, hole = self._text, damage.hole
        end = min(len(text), damage.end) if hole is None else max(damage.start, hole.start - hole.margin)
        seen = text[damage.start : end]
        gap = Gap(damage.start, damage.why, room=damage.end - damage.start if hole else math.inf)
        gap.lead = damage.lead
        gap.is_echo = damage.start == len(text) and any(isinstance(one, Gap) for one in chain[-1].items[-1:])
        column = _indent(seen, 0)
        is_junk = hole is None and column == 0 and damage.why != CUT and not re.fullmatch(r"[\w-]+\s*", seen)
        if not seen.strip() or seen.lstrip().startswith("#") or is_junk:
            return gap
        if chain[-1].rank is None and (seen[column] == "-" or (hole and not _KEY.match(seen, column))):
            chain[-1].is_whole = False  # This may be the header's first member, whatever its column.
        while (dash := _DASH.match(seen, column)) and dash.end() < len(seen):
            if (box := self._container(chain, None, 2 * column + 1)) is None:
                return gap
            entry = Node(None, head=" " * column + dash[0], at=damage.start)
            if seen[dash.end()] in "[{":
                self._inline(entry, box, damage.start + dash.end(), min(len(text), damage.end))
            if not _member_at(seen, dash.end(), len(seen)):
                return gap
            self._open(chain, entry, box, 0)
            column = dash.end()
        if not self._container(chain, None, 2 * column + bool(_DASH.match(seen, column))):
            self._container(chain, None, 2 * column + 1)
        elif (found := _KEY.match(seen, column)) and found[0][-1] in " \t" and found[1][0] not in "\"'":
            gap.key, gap.room = found[1].rstrip(), damage.end - hole.start - 1 if hole else math.inf
            entry, value = Node(gap.key, head=" " * column + found[0], at=damage.start), seen[found.end() :]
            if value[:1] in ("[", "{"):
                self._inline(entry, chain[-1], damage.start + found.end(), min(len(text), damage.end))
                gap.is_echo = True
            elif value[:1] == '"' and _SIMPLE.fullmatch(value):
                entry.body, entry.value, gap.key = value + self._source.newline, value, None
                chain[-1].items.append(entry)
        return gap

    def _may_hide_dash(self, left: list[Box], members: Box) -> bool:
        """Whether the members after a header and a gap may be those of a list's first item, and not the header's."""
        return self._is_too_deep(left, members) or (not members.is_list and self._may_have_flush_dashes)

    def _may_hide_key(self, left: list[Box], items: Box) -> bool:
        """Whether the list after a header and a gap may be that of a key in the gap."""
        indent = _rank(items) // 2 - _rank(left[-2]) // 2
        return bool(items.is_list) and (indent > self._step or (indent > 0 and self._may_have_flush_dashes))

    def _may_hide_first_key(self, damage: _BadLines, root: Box) -> bool:
        """Whether a list that follows damage at the top of a document may be the value of a key, and not its root."""
        is_in_comments = all(self._text.startswith("#", at) for at in (damage.start, damage.end))
        has_room = damage.hole is None or damage.hole.size > 2
        return bool(root.is_list) and has_room and not is_in_comments and self._may_have_flush_dashes

    def _is_too_deep(self, left: list[Box], members: Box) -> bool:
        """Whether they are indented by more than the document's step, as those under a hidden dash or key are."""
        return _rank(members) // 2 - _rank(left[-2]) // 2 > self._step

    @functools.cached_property
    def _step(self) -> int:
        found = _FIRST_STEP.search(self._text, 0, 65536)
        return max(2, len(found[1]) if found else 0)

    @functools.cached_property
    def _may_have_flush_dashes(self) -> bool:
        """Only lists that are all indented under their keys show that a hidden one would be too."""
        steps = {bool(one[2]) for one in re.finditer(r"(?m)^( *+)\w[^\n]*+(?<=[:\r])\n\1( *+)- ", self._text)}
        return steps != {True}

    def _seam(self, gap: Gap, damage: _BadLines, left: list[Box], right: list[Box], span: int) -> Seam:
        hole = damage.hole
        before = self._text[damage.start : hole.start if hole else damage.end]
        after = self._text[hole.end : damage.end] if hole else ""

        def boundary(depth: int) -> int:
            # A level with no line of its own need not be there, if the list in it is indented under an outer key.
            pairs = itertools.pairwise(right[depth:])
            parents = [box for box, inner in pairs if box.items or box.is_list or _rank(inner) != _rank(box) + 1]
            return sum(2 if box.is_list else _rank(box) // 2 + 3 for box in (left[depth - 1], *parents))

        def fits(depth: int) -> bool:
            if depth <= 1:
                return depth == 0 or (self._documents > 0 and (hole is None or hole.size > 3))
            if left[depth].rank is None and (not hole or hole.size > 1) and self._may_hide_key(left, right[depth]):
                return True
            hides_start = not hole or (hole.size > 3 and _indent(before, 0) <= _rank(right[depth]) // 2 - 2)
            if left[depth].rank is None and hides_start and self._may_hide_dash(left, right[depth]):
                return True
            is_empty = left[-1].rank is None or (not left[-1].items[:-1] and gap.key is None and not left[-1].entries)
            if hole is None and before.lstrip(" ").startswith("\t") and before.rstrip().endswith(":"):
                return True
            if hole is None:
                is_own_line = _indent(before, 0) > 0 or damage.start == damage.end
                levels = 2 if left[depth - 1].is_list else 1
                is_first = is_empty and len(right) >= len(left)
                return not is_own_line and not is_first and depth >= len(right) - levels
            # The readable end of the line holds the boundary only if it has a header's colon, or an item's dash.
            shows_boundary = _HEADER_END.search(after) or (left[depth - 1].is_list and "- " in after)
            room = hole.size + (len(after) if shows_boundary or not after.strip() else 0)
            # A line with no room for a member of the header before it shows that the header has none.
            is_short_line = not (before + after).strip() and len(before) + hole.size < _rank(left[-2]) // 2 + 5
            if before.strip():
                room -= 1 if ":" in before or "#" in before or "- " in before else 4
            elif len(before) <= _rank(left[depth - 1]) // 2 and (not is_empty or is_short_line):
                room += len(before)
            else:
                room -= max(0, _rank(left[-1]) // 2 - len(before)) + 4
            if after.strip() and not shows_boundary:
                indent = 0 if right[-2].is_list else _rank(right[-1]) // 2
                room -= max(0, indent - _indent(after, 0))
            return room >= boundary(depth)

        ends_member = bool(after.strip()) and not _HEADER_END.search(after)
        last = len(left) - 1
        hides_dash = 1 < last < len(right) and left[last].rank is None and self._is_too_deep(left, right[last])
        parted_at = last if hides_dash else None
        if _DASH.match(after.lstrip(" ")) and len(right) > 2 and right[-2].is_list:
            parted_at = len(right) - 1
        if last == 1 and left[1].rank is None and right[1:] and self._may_hide_first_key(damage, right[1]):
            parted_at = 1
        return Seam(gap, left, right, fits, span, boundary, hole is None, parted_at, ends_member)


def _chain(left: list[Box], levels: list[Box]) -> list[Box]:
    """The levels from the root inwards, with those of the left that lie between them."""
    own = {_rank(box): box for box in levels}
    ranks = {*own, *(box.rank for box in left if box.rank is not None and box.rank < max(own))}
    return [own.get(rank) or Box(rank > 0 and rank % 2 == 1, rank=rank) for rank in sorted(ranks)]


def _member_at(text: str, start: int, end: int) -> re.Match[str] | None:
    return _DASH.match(text, start, end) or _KEY.match(text, start, end)


def _rank(box: Box) -> int:
    return box.rank or 0


def _indent(text: str, start: int) -> int:
    return skip(_INDENT, text, start) - start
