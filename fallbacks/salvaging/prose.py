"""Text that has no syntax, as a list of lines, and Markdown around a block of YAML."""

import re
from collections.abc import Iterable

from fallbacks.formats import Format
from fallbacks.formats.readers import find_block, find_closer
from fallbacks.salvaging.source import CUT, SourceText
from fallbacks.salvaging.tree import Box, Document, Gap, Node
from fallbacks.text import line_start, next_line

_MARKDOWN = re.compile(r"(?m)^(?:#{1,6} [^\n]*\n\r?\n|\r?\n(?![\s#-])(?:[^:\n]|:\S)+\n)")
_JUNK = re.compile(r"""(?m)^(?:(?![\s#\]}]|- )(?:[^:\n]|:\S)++|[\w ]++: "[^"\n]*+(?=\n(?![ \t]))|-{1,2}\r?)\n""")
_BLANK_LINES = re.compile(r"(?m)^\r?\n\r?\n(?=\S)")
_BODY = re.compile(r"(?m)(?>(?:^#{1,6} [^\n]*\n\r?\n|^\r?\n){1,8})(?=(?![\s#-])(?:[^:\n]|:\S)+\n)")


def read_lines(source: SourceText) -> Document:
    """A line that the damage touches is dropped whole, since its two ends would make a sentence that nobody wrote."""
    root, text, position = Box(is_list=True), source.text, 0
    while position < len(text):
        end, hole = next_line(text, position), source.hole_after(position)
        if hole and hole.start < end:
            end = next_line(text, hole.end)
            root.items.append(Gap(position, hole.why, room=end - position))
        elif not (source.is_cut and text[end - 1] != "\n"):
            root.items.append(Node(None, body=text[position:end], value=text[position:end].rstrip("\r\n"), at=position))
        position = end
    if source.is_cut:
        root.items.append(Gap(len(text), CUT))
    return Document(root, source)


def as_lines(records: Iterable[str | None], is_cut: bool) -> Document:
    items = [
        Gap(0, "", is_echo=True) if one is None else Node(None, body=one, value=one.strip(), at=1) for one in records
    ]
    return Document(Box(True, [*items, *([Gap(0, "", is_echo=True)] if is_cut else [])]), SourceText(""))


def split_markdown(source: SourceText, format: Format) -> tuple[str, str, str, str | None] | None:
    """What comes before the YAML, the YAML, its closing line, and the rest. The closing line is None if it is gone."""
    text, newline = source.text, source.newline
    block = find_block(text, format)
    if block is None:
        return _without_opener(source, format)
    before, hole = text[: block.start], source.hole_after(block.start)
    if hole and hole.start < (block.end or len(text)):
        resume = next_line(text, hole.end)
        is_on_closer = text.startswith(block.closer, line_start(text, hole.start))
        if block.end is None or is_on_closer or _is_prose(text, resume, block.end):
            return before, text[block.start : hole.end], text[resume:], None
    elif (junk := _JUNK.search(text, block.start, block.end or len(text))) and _may_be_closer(text, junk, block.end):
        return before, text[block.start : junk.end()], text[junk.end() :], None
    if block.end is not None:
        end = next_line(text, block.end)
        return before, text[block.start : block.end], text[end:], text[block.end : end]
    body = _BODY.search(text, block.start)
    blanks = _BLANK_LINES.search(text, block.start)
    end = min(body.start() if body else len(text), blanks.start() if blanks else len(text))
    return before if before.endswith("\n") else before + newline, text[block.start : end], text[end:], None


def _is_prose(text: str, start: int, rule: int) -> bool:
    """Whether the text up to a `---` is the body. A blank line comes before a rule there, and seldom in YAML."""
    return bool(_MARKDOWN.search(text, start, rule)) or text.endswith(("\n\n-", "\n\r\n-"), start, rule + 1)


def _may_be_closer(text: str, junk: re.Match[str], end: int | None) -> bool:
    """Whether a line of junk may stand where the line that closed the block was."""
    if end is not None:
        return _is_prose(text, junk.end(), end)
    body = _BODY.search(text, junk.pos)
    return body is None or junk.start() < body.start()


def _without_opener(source: SourceText, format: Format) -> tuple[str, str, str, str | None] | None:
    text, holes = source.text, source.holes
    opener, closer = ("---", "---") if format is Format.FRONT_MATTER else ("```yaml", "```")
    closing = find_closer(text, closer, holes[0].end) if holes else None
    if closing is None or (format is Format.FRONT_MATTER and holes[0].start > len("---\r")):
        return None
    start = line_start(text, holes[0].start)
    if "```" in text[holes[0].end : closing.start()] or text.count("```", 0, start) % 2:
        return None
    return text[:start] + opener + source.newline, text[start : closing.start()], text[closing.end() :], closing[0]
