"""How bracketed text is laid out: the gaps between its tokens, and the lines that its brackets contradict."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from fallbacks.text import indent_at, indentation

_WIDEST_MARGIN = 400
_INDENTED = re.compile(r"\n[ \t]++\S")


@dataclass(slots=True)
class Opened:
    at: int
    closer: str
    indent: int
    first_gap: int
    is_block: bool = False
    """Its first member starts a line."""
    members: int = 0
    member_blanks: str | None = None
    is_packed: bool = False
    is_wrapped: bool = False
    misfits: list[int] = field(default_factory=list)


class TokenGap(NamedTuple):
    """Blanks and comments between two tokens. `v` stands for a key or a scalar, `^` and `$` for the text's ends."""

    start: int
    end: int
    before: str
    after: str
    opened: Opened | None

    @property
    def follows_value(self) -> bool:
        return self.before in "v]}"

    @property
    def precedes_value(self) -> bool:
        return self.after in "v[{"

    @property
    def is_in_list(self) -> bool:
        return self.opened is not None and self.opened.closer == "]"


@dataclass
class BracketLayout:
    gaps: list[TokenGap] = field(default_factory=list)
    """All but those inside a container whose closing line is in step with its opening line."""
    misfits: list[tuple[int, int, int]] = field(default_factory=list)
    """Each line that is indented against its container: where it is, and where that container starts and ends."""
    oddities: int = 0
    """Containers that are laid out in two ways at once."""


def margin_at(text: str, at: int) -> str:
    return indent_at(text, at)[:_WIDEST_MARGIN]


def read_layout(text: str, tokens: re.Pattern[str], start: int = 0, stop: int | None = None) -> BracketLayout:
    """Of the tokens that start by `stop`. `tokens` has a group for what is skipped, and one for the token after it."""
    layout, before = BracketLayout(), "^"
    stack: list[Opened] = []
    gaps, is_indented = layout.gaps, bool(_INDENTED.search(text, start))
    blanks = margin_at(text, len(text) - len(text[start:].lstrip(" \t")))
    indent = len(blanks.expandtabs(4))
    for found in tokens.finditer(text, start):
        skipped, token = found.groups()
        kind = "$" if not token else ":" if token == "=" else token if token in "[]{},:" else "v"
        at, top = found.end(1), stack[-1] if stack else None
        gaps.append(TokenGap(found.start(), at, before, kind, top))
        if kind == "$" or (stop is not None and at > stop):
            break
        if starts_line := "\n" in skipped:
            blanks = indentation(skipped.rpartition("\n")[2])
            indent = len(blanks.expandtabs(4))
        if top and kind in "v[{" and before != ":":
            _add_member(top, at, blanks if starts_line else None, indent <= top.indent and is_indented)
        if kind in "[{":
            stack.append(Opened(at, "]" if kind == "[" else "}", indent, len(gaps)))
        elif kind in "]}" and top:
            if starts_line and indent != top.indent:
                # Text that is pasted from an indented page loses the indentation of its first line alone.
                if gaps[top.first_gap - 1].before == "^" and indent < len((top.member_blanks or "").expandtabs(4)):
                    layout.oddities += 1
                else:
                    top.misfits.append(at)
            elif starts_line and is_indented and kind == top.closer and len(stack) > 1 and top.is_block and at != stop:
                del gaps[top.first_gap : -1]
            stack.pop()
            layout.misfits += [(one, top.at, at) for one in top.misfits]
            layout.oddities += bool(top.members) * (top.is_block != starts_line) + top.is_packed + top.is_wrapped
            if stack and top.is_block and stack[-1].members == 1 and not stack[-1].is_block:
                layout.oddities += 1
        before = kind
    layout.misfits += [(one, opened.at, len(text)) for opened in stack for one in opened.misfits]
    return layout


def _add_member(opened: Opened, at: int, blanks: str | None, is_outdented: bool) -> None:
    """`blanks` is None unless it starts a line."""
    opened.members += 1
    if blanks is None:
        opened.is_packed |= opened.is_block
        return
    opened.is_block |= opened.members == 1
    opened.is_wrapped |= not opened.is_block
    if opened.member_blanks is None:
        opened.member_blanks = blanks
    if is_outdented or (blanks != opened.member_blanks and blanks.expandtabs(4) != opened.member_blanks.expandtabs(4)):
        opened.misfits.append(at)
