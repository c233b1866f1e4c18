"""Find where a string ends in JSON, TOML or YAML, also if one of its quotes is missing or doubled."""

from typing import NamedTuple

from healthd.redact.spans import compiled

_INSIDE = {'"': r'(?>(?:[^"\\\n\0]++|\\[^\n\0]?)*)', "'": r"(?>(?:[^'\\\n\0]++|''(?=\w)|\\'(?=[^,\]}\s])|\\)*)"}
_AFTER_STRING = r"""[ \t]*+(?:[,:=\]}\r\n\0#]|//|/\*|\Z)|[ \t]++["'\[{]|[\[{]|\.["'\w]++ ?=|"[^\s,:\]}"]"""
_YAML_QUOTED = r"'(?:[^'\n\0]++|'')*+'(?=[ \t]*+(?:[,\]}\r\n]|:\s|\Z))"
_STRUCTURE = " \t\r,:=[]{}"
_LITERAL = r"(?:-?\d[\d.]*+|true|false|null)(?=[ \t]*+(?:[,\]}](?:[\s\]},]|\"\w|\Z)|[\r\n\0]|\Z)|[ \t]++[\"#/])"
_LONGEST_UNOPENED = 2000
_UNOPENED = (
    r"""(?P<inside>(?:[^"\\\n\0]++|\\[^\n\0])++)(?<![\s\[{,:])"(?=[ \t]*+(?:[,:\]}\r\n\0]|=\s|\Z))"""
    r"""|(?P<single>[^'"\n\0]++)(?<![\s\[{,:])'(?=[ \t]*+(?:[,:\]}\r\n\0]|\Z))"""
)
_IN_BRACKETS = r"""(?:\[masked\]|\$\{[\w:-]*+\}|[^\s,\[\]{}"'\0]++|[ \t]++(?=[^\s,\[\]{}"'\0#]))++"""
# After a quote, or before one that ends the line, a hash may stand in a string and start no comment.
_TO_LINE_END = r"""[^\r\n\0]++(?<=["'\]}])|[^"'#\r\n\0]*+["'][^\r\n\0]*+|(?:[^\s\0]++|[ \t]++(?=[^\s#\0]))++"""
_NEXT_STATEMENT = r"""(?m)^(?:\[[\w."'\[-]++\]++\s++)?[\w.-]++(?: = |=["'\[{])"""


class Scalar(NamedTuple):
    start: int
    end: int
    """Of its content, without quotes."""
    after: int
    """Where reading goes on."""
    is_quoted: bool = True


def quoted(text: str, at: int) -> Scalar:
    quote = text[at]
    start = at + 1
    if (whole := compiled(_YAML_QUOTED).match(text, at)) and "''" in whole[0][1:-1]:
        return Scalar(start, whole.end() - 1, whole.end())
    while text.startswith(quote, start) and not compiled(_AFTER_STRING).match(text, start + 1):
        start += 1
    end = _end_of(_INSIDE[quote], text, start)
    is_closed = text.startswith(quote, end)
    if is_closed and compiled(_AFTER_STRING).match(text, end + 1):
        return Scalar(start, end, end + 1)
    # Without its closing quote a string runs on over the punctuation after it, to the next string or line.
    short = start + len(text[start:end].rstrip(_STRUCTURE))
    if is_closed:
        after = _end_of(f"{quote}++", text, end)
        if short == end or after > end + 1:
            return Scalar(start, end, after)
    elif not text.startswith("\n", end):
        short = end
    return Scalar(start, short, short)


def triple_quoted(text: str, at: int) -> Scalar:
    """If it is not closed, it ends before what looks like the next statement."""
    quotes, start = text[at : at + 3], at + 3
    end = _end_of(rf"(?s)(?:[^{quotes[0]}\0]++|(?!{quotes})[^\0])*+", text, start)
    if text.startswith(quotes, end) and not text.endswith(" = ", start, end):
        return Scalar(start, end, _end_of(f"{quotes[0]}++", text, end))
    statement = compiled(_NEXT_STATEMENT).search(text, start, end)
    end = max(start, statement.start() - 1) if statement else end
    return Scalar(start, end, end)


def bare(text: str, at: int, *, in_brackets: bool, is_after_gap: bool) -> Scalar:
    if in_brackets and (found := compiled(_LITERAL).match(text, at)):
        return Scalar(at, found.end(), found.end(), is_quoted=False)
    is_near_quote = any(text.find(quote, at, at + _LONGEST_UNOPENED) >= 0 for quote in "\"'")
    may_be_string = is_near_quote and (in_brackets or is_after_gap)
    if may_be_string and (found := compiled(_UNOPENED).match(text, at, at + _LONGEST_UNOPENED)):
        return Scalar(at, found.end() - 1, found.end())
    end = max(at + 1, _end_of(_IN_BRACKETS if in_brackets and not is_after_gap else _TO_LINE_END, text, at))
    return Scalar(at, end, end, is_quoted=False)


def block(text: str, at: int, indent: int) -> Scalar:
    """The lines after `at` that are indented further than `indent`."""
    end = at
    for line in compiled(r"\n([ \t]*+)([^\n\0]*+)").finditer(text, at):
        if line.start() > end or (line[2].strip() and len(line[1]) <= indent):
            break
        end = line.end()
    return Scalar(at, end, end, is_quoted=False)


def _end_of(pattern: str, text: str, at: int) -> int:
    found = compiled(pattern).match(text, at)
    return found.end() if found else at
