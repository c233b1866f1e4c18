"""TOML statements that are each valid, but give one name two meanings. No key ever gets another path.

A header, dotted keys and an inline table all say that a name is a table, so they are joined. Of a table and a value,
or a table and an array of tables, one is left out and named.
"""

import re
from collections import defaultdict
from dataclasses import replace

from fallbacks.formats import Format
from fallbacks.salvaging.bracket_salvage import read_inline
from fallbacks.salvaging.grammars import GRAMMARS
from fallbacks.salvaging.source import SourceText
from fallbacks.salvaging.tree import Box, Gap, Node, Section, render
from fallbacks.text import TOML_KEY

_Place = tuple[str | int, ...]
"""A path, with the number of the element after the name of each array of tables."""

_JOINED = "joined a table that was declared twice"
_ARRAY = "an array of tables"
_HEADER = re.compile(rf"[ \t\[]*+{TOML_KEY}[ \t\]]*+")
_FIRST_PART = re.compile(r"""(?:"(?>(?:[^"\\]++|\\.)*)"|'[^']*+'|[\w-]++)[ \t]*+\.[ \t]*+""")


def settle_tables(root: Box, source: SourceText) -> None:
    tables = _Tables(source)
    for entry in root.entries:
        if isinstance(entry.key, Section):
            tables.add(entry, entry.key)
    if tables.left_out:
        root.items, root.is_whole = [tables.left_out.get(item, item) for item in root.items], False
    tables.settle_keys()


class _Tables:
    def __init__(self, source: SourceText) -> None:
        self._source = source
        self._headers: dict[_Place, Node] = {}
        self._within: defaultdict[_Place, list[_Place]] = defaultdict(list)
        """The headers at each place and below it."""
        self._arrays: dict[_Place, list[Node]] = {}
        self._doubted: set[_Place] = set()
        """Arrays whose last header was `[a]` and not `[[a]]`, so that their subtables may belong to either."""
        self.left_out: dict[Node | Gap, Gap] = {}

    def add(self, entry: Node, key: Section) -> None:
        place: _Place = ()
        for length, name in enumerate(key.path, 1):
            place = (*place, name)
            if length == len(key.path) and key.is_repeatable:
                self._add_element(place, entry)
            elif length == len(key.path) and place in self._arrays:
                self._doubted.add(place)
            if place in self._doubted:
                self.left_out[entry] = self._gap(entry, self._arrays[place][0], _ARRAY)
                return
            if place in self._arrays:
                place = (*place, len(self._arrays[place]))
        if (first := self._headers.setdefault(place, entry)) is not entry:
            self._join(first, entry)
            return
        for length in range(1, len(place) + 1):
            self._within[place[:length]].append(place)

    def _add_element(self, place: _Place, entry: Node) -> None:
        if place not in self._arrays:
            for inner in self._within.pop(place, ()):
                if table := self._headers.pop(inner, None):
                    self.left_out[table] = self._gap(table, entry, _ARRAY)
                for length in range(len(place) + 1, len(inner)):
                    self._arrays.pop(inner[:length], None)
        self._arrays.setdefault(place, []).append(entry)
        self._doubted.discard(place)

    def _gap(self, entry: Node, rival: Node, what: str) -> Gap:
        why = f"line {self._source.line_of(rival.at)} makes it {what}, and either may be meant"
        return Gap(entry.at, why, entry.key, 0, entry.lead, is_ambiguous=True)

    def _join(self, first: Node, second: Node) -> None:
        assert first.box is not None and second.box is not None
        self._source.mend(_JOINED, second.at)
        first.box.items += second.box.items
        first.box.is_whole &= second.box.is_whole
        second.lead = _comments(second.lead, _HEADER.sub("", second.head, count=1))
        second.key, second.head, second.box = None, "", Box(tail=second.box.tail)

    def settle_keys(self) -> None:
        # Outer tables come first, since their keys may move inwards.
        for place in sorted(self._headers, key=len):
            box = self._headers[place].box
            assert box is not None
            while self._settle(place, box):
                pass

    def _settle(self, place: _Place, box: Box) -> bool:
        """Whether an inline table became dotted keys, which have to be looked at in turn."""
        pairs = [(one, one.key) for one in box.entries if isinstance(one.key, tuple)]
        dotted = {path[:length]: one for one, path in pairs for length in range(1, len(path))}
        instead: dict[Node | Gap, list[Node | Gap]] = {}
        moved: defaultdict[_Place, list[Node]] = defaultdict(list)
        is_unfolded = False
        for entry, path in pairs:
            if (*place, path[0]) not in self._within and path not in dotted:
                continue
            on_the_way = [(*place, *path[:length]) for length in range(1, len(path) + 1)]
            if array := next((one for one in on_the_way if one in self._arrays), None):
                instead[entry] = [self._gap(entry, self._arrays[array][0], _ARRAY)]
            elif table := next((one for one in on_the_way[:-1] if one in self._headers), None):
                instead[entry] = []
                moved[table].append(_without_parts(entry, path, len(table) - len(place)))
            elif rival := dotted.get(path) or self._header_within(on_the_way[-1]):
                members = _unfolded(entry, path, self._source.newline)
                instead[entry] = members or [self._gap(entry, rival, "a table")]
                is_unfolded |= bool(members)
        for old, new in instead.items():
            if any(isinstance(one, Gap) for one in new):
                box.is_whole = False
            else:
                self._source.mend(_JOINED, old.at)
        if instead:
            box.items = [new for item in box.items for new in instead.get(item, [item])]
        for table, entries in moved.items():
            header = self._headers[table]
            assert header.box is not None
            before, after = ([one for one in entries if (one.at <= header.at) is side] for side in (True, False))
            header.box.items = [*before, *header.box.items, *after]
        return is_unfolded

    def _header_within(self, place: _Place) -> Node | None:
        return next((self._headers[one] for one in self._within.get(place, ()) if one in self._headers), None)


def _comments(*lines: str) -> str:
    return "".join(line for line in lines if line.strip())


def _without_parts(entry: Node, path: tuple[str, ...], count: int) -> Node:
    head = _FIRST_PART.sub("", entry.head, count=count)
    return replace(entry, key=path[count:], head=head, lead=_comments(entry.lead), at=max(1, entry.at))


def _unfolded(entry: Node, path: tuple[str, ...], newline: str) -> list[Node | Gap]:
    """An inline table as dotted keys, after its comments. Empty for any other value."""
    if not entry.body.startswith("{"):
        return []
    reading = read_inline(SourceText(entry.body), GRAMMARS[Format.TOML], 0, len(entry.body))
    table = reading.root.entries[0].box if reading.root.entries and not reading.gaps else None
    if table is None:
        return []
    name, at = entry.head.rstrip(" \t="), max(1, entry.at)
    lines: list[Node | Gap] = []
    lead = _comments(entry.lead, entry.body[reading.end :].strip() + newline)
    for member in table.entries:
        assert isinstance(member.key, tuple)
        body = render(member.box, newline) if member.box else member.body
        lead += _comments(member.lead.strip() + newline, member.trail.strip() + newline)
        key, head = (*path, *member.key), f"{name}.{member.head}"
        lines.append(Node(key, lead, head, body, None, newline, body, at, entry.end))
        lead = ""
    return [*lines, Node(None, lead + _comments(table.tail.strip() + newline), box=Box(is_whole=False), at=at)]
