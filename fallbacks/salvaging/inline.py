"""What YAML and TOML share: a bracketed value inside a line, and a key that is repeated."""

import re
from collections.abc import Callable, Hashable
from typing import Any

from fallbacks.salvaging.bracket_reader import BracketReader
from fallbacks.salvaging.bracket_salvage import BracketedValue, BracketSalvager
from fallbacks.salvaging.grammars import Grammar
from fallbacks.salvaging.source import SourceText
from fallbacks.salvaging.tree import Box, Gap, Node, Section, Swallowed, keys_in, render

BLANK_LINE = re.compile(r"(?m)^[ \t]*+\r?\n")


def read_inline(source: SourceText, grammar: Grammar, start: int, stop: int) -> BracketedValue:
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


def settle_repeats(box: Box, source: SourceText, read: Callable[[str], Any]) -> None:
    """A key repeated with an equal value is mended. With different values there are two readings, so both go."""

    def meaning(entry: Node) -> str:
        text = entry.head + (render(entry.box, "\n") if entry.box else entry.body)
        try:
            return repr(read(text))
        except ValueError:
            return text

    first: dict[Hashable, int] = {}
    for index, entry in enumerate(box.items):
        if not isinstance(entry, Node) or not entry.is_placed:
            continue
        if entry.box is not None and not entry.box.has_brackets:
            settle_repeats(entry.box, source, read)
        if entry.key in (None, "<<") or isinstance(entry.key, Section) or first.setdefault(entry.key, index) == index:
            continue
        earlier = box.items[first[entry.key]]
        box.items[index] = Node(None, entry.lead if entry.lead.strip() else "", box=Box(is_whole=False), at=entry.at)
        if isinstance(earlier, Node) and meaning(earlier) == meaning(entry):
            source.mend("removed a key repeated with an equal value", entry.at)
        elif isinstance(earlier, Node):
            why = f"repeated at line {source.line_of(entry.at)} with another value, and either may be meant"
            box.items[first[entry.key]] = Gap(earlier.at, why, entry.key, 0, earlier.lead, is_ambiguous=True)
            box.is_whole = False
            _doubt_after_blank(box, first[entry.key], index, entry)


def _doubt_after_blank(box: Box, first: int, second: int, repeat: Node) -> None:
    """A blank line between a key and its repeat may be all that is left of a header, which owned what follows."""
    if box.rank == 0:
        return
    between = enumerate([*box.items[first + 1 : second], repeat], first + 1)
    start = next((at for at, one in between if BLANK_LINE.search(one.lead)), len(box.items))
    for item in box.items[start:]:
        if isinstance(item, Node):
            item.is_placed = False
