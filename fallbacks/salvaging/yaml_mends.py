"""Slips that people make in YAML, and that have one reading."""

import json
import re

from fallbacks.formats import ParseError
from fallbacks.formats.yaml_reader import check_yaml, read_yaml
from fallbacks.salvaging.grammars import TwoReadingsError, double_raw_backslashes
from fallbacks.salvaging.source import SPACE_MEND, SourceText, has_look_alikes
from fallbacks.salvaging.yaml_spaces import with_real_spaces
from fallbacks.text import split_lines

_PAIR = re.compile(r"( *+(?:- ++)?[\w.-]++: ++)(\S[^\r\n]*?)([ \t]*+\r?\n)")
# Any value but a whole string in quotes that starts with a quote, a bracket, ` or @, or holds a colon and a blank.
_MAY_NEED_QUOTES = re.compile(
    r"""(?m)^ *+(?:- ++)?[\w.-]++: ++(?!(?:"[^"\\\n]*+"|'[^'\n]*+'|\[[^\]\n]*+\])[ \t]*+\r?$)(?:["'\[`@]|[^\n]*:\s)"""
)
_OPENS_BLOCK = re.compile(r"[:-] +[|>][\d+-]{0,2}\s*$")
_RUN_TOGETHER = re.compile(
    r"(?:(?:[^\s.!?]| ) {2,}+(?:- )?[\w.-]++|\A(?:true|false|null) [\w.-]++|\A\S++ [a-z]++[_A-Z]\w*+):(?: |\Z)"
)
_ESCAPE = r'["\\/0abefnrtvLNP_ ]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}'
_AROUND_A_TAB = re.compile(
    r"(?m)^(?P<before> *+(?:- )?)(?P<line>\S[^\n]*+)\n[\r\n]*+\t(?!\t)[^\n]*+(?:\n(?P<after> *+))?"
)
_LONGEST_LINE = 8192


def is_yaml(text: str) -> bool:
    try:
        check_yaml(re.sub("[\udc80-\udcff]", "?", text))
    except ParseError:
        return False
    return True


def mend_yaml(source: SourceText, *, is_front_matter: bool) -> SourceText:
    """Raises ParseError where tabs could stand for either of two indentations."""
    if has_look_alikes(source.text):
        source = _with_real_spaces(source)
    if "\t" in source.text and re.search(r"(?m)^ *+\t[ \t]*+\S", source.text) and not is_yaml(source.text):
        source = _with_tabs_replaced(source)
    return _with_values_quoted(source, is_front_matter) if _MAY_NEED_QUOTES.search(source.text) else source


def _with_tabs_replaced(source: SourceText) -> SourceText:
    readings = [_without_tabs(source.text, width) for width in _tab_widths(source.text)]
    valid = [text for text in readings if not source.holes and is_yaml(text)]
    if not valid and re.search(r"(?m)^\t* +\t*\S", source.text):
        return source
    if len(valid) > 1 and len({repr(read_yaml(text)) for text in valid}) > 1:
        raise ParseError("a tab here may stand for either of two indentations")
    source.mend("replaced tabs in the indentation", source.text.index("\t"))
    return source.with_text((valid or readings)[0])


def _with_values_quoted(source: SourceText, is_front_matter: bool) -> SourceText:
    lines, block, offset = split_lines(source.text), None, 0
    for number, line in enumerate(lines):
        indent = len(line) - len(line.lstrip(" "))
        if block is None or (line.strip() and indent <= block):
            block = indent if _OPENS_BLOCK.search(line[-40:]) else None
            quoted = _MAY_NEED_QUOTES.match(line) and _quoted(line, is_front_matter)
            if quoted and not _is_continued(line, indent, "".join(lines[number + 1 : number + 2])):
                lines[number] = quoted
                source.mend("quoted a value with a colon, quotes or backslashes in it", offset)
        offset += len(line)
    return source.with_text("".join(lines))


def _is_continued(line: str, indent: int, following: str) -> bool:
    return following.startswith(" " * (indent + 1 + 2 * line.lstrip().startswith("- ")))


def _with_real_spaces(source: SourceText) -> SourceText:
    text, changed = with_real_spaces(source.text, 1)
    if not changed or is_yaml(source.text):
        return source
    if "\u3000" in source.text and (wider := with_real_spaces(source.text, 2)[0]) != text:
        valid = [one for one in (wider, text) if is_yaml(one)]
        if len({repr(read_yaml(one)) for one in valid}) != 1:
            return source
        text = valid[0]
    for offset in changed:
        source.mend(SPACE_MEND, offset)
    return source.with_text(text)


def _tab_widths(text: str) -> list[int]:
    """Among lines that are indented with spaces, a tab may stand for as many as a line beside it has, or for none."""
    found = _AROUND_A_TAB.search(text)
    if not found or not re.search(r"(?m)^ ++[^\s#]", text):
        return [2, 4, 8]
    before, after = len(found["before"]), len(found["after"] or "")
    is_member = found["line"].rstrip().endswith((":", "|", ">"))
    return list(dict.fromkeys([2, 4, 8, *([before + 2] if is_member else [before, 0]), after or 2]))


def _without_tabs(text: str, width: int) -> str:
    lines, block = [], None
    for line in text.split("\n"):
        rest = line.lstrip(" \t")
        blanks = line[: len(line) - len(rest)]
        # After the spaces that indent a block scalar, a tab is part of its text.
        if block is None or (rest.strip() and len(blanks) - len(blanks.lstrip(" ")) <= block):
            line = blanks.expandtabs(width) + rest
            block = len(blanks.expandtabs(width)) if _OPENS_BLOCK.search(rest[-40:]) else None
        lines.append(line)
    return "\n".join(lines)


def _quoted(line: str, is_front_matter: bool) -> str | None:
    pair = _PAIR.fullmatch(line) if len(line) < _LONGEST_LINE and line.rstrip().isprintable() else None
    if pair is None:
        return None
    value = pair[2]
    if value[0] in "\"'" and len(value) > 2 and value[-1] == value[0] and value[0] in value[1:-1]:
        inner = value[1:-1]
        # One more quote beside the first or the last is that one, typed twice.
        if inner.count(value[0]) == 1 and inner.strip(value[0]) != inner:
            return None
        if value[0] == "'":
            quoted = "'" + re.sub("''?", "''", inner) + "'"
        else:
            quoted = '"' + re.sub(r'(\\.)|"', lambda one: one[1] or '\\"', inner) + '"'
        if re.search(r"""\w: +["']$""", inner.rpartition(value[0])[0] + value[0]) and not is_front_matter:
            return None
    elif re.fullmatch(r'"[^"]*\\[^"]*"', value):
        try:
            quoted = f'"{double_raw_backslashes(value[1:-1], _ESCAPE)}"'
        except TwoReadingsError:
            return None
    elif value[0] not in "\"'[{&*!|>#" and (": " in value or value.endswith(":")):
        # Elsewhere, `a: b: c` is as likely two lines run together. Words before the colon make it a sentence,
        # unless they are only two in lower case, as a value and the next key are.
        if not is_front_matter and not re.match(r"(?![a-z]++ [a-z][\w-]*+:)[^\W\d]+ [^:]+:", value):
            return None
        if _RUN_TOGETHER.search(value):
            return None
        quoted = json.dumps(value, ensure_ascii=False)
    elif is_front_matter and re.match(r"""("[^"]+"|'[^']+'|\[[^\]]+\]) +[^\s#]|[`@]""", value):
        quoted = json.dumps(value, ensure_ascii=False)
    else:
        return None
    mended = pair[1] + quoted + pair[3]
    return mended if not is_yaml(line) and is_yaml(mended) else None
