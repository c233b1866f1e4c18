"""Look-alike spaces where YAML's syntax needs real ones. Those in values and comments are text, and stay.

One that leaves the YAML valid, as when it indents every member of a mapping, cannot be seen.
"""

import re

from fallbacks.salvaging.source import LOOK_ALIKES, with_plain_spaces
from fallbacks.text import YAML_QUOTED, split_lines

_BLANK = f"[ {LOOK_ALIKES}]"
_KEY = rf"""(?:{YAML_QUOTED}){_BLANK}*+|[^\s#\[{{&*!|>'"%@`](?>(?:[^:#\n]|:(?!{_BLANK}|\s|\Z)|(?<!\s)#)*)"""
_LINE = re.compile(
    rf"(?P<indent>{_BLANK}*+)(?P<dashes>(?:-(?:{_BLANK}++|(?=\s|\Z)))*)"
    rf"(?:(?P<key>{_KEY}):(?P<gap>{_BLANK}++|(?=\s|\Z)))?(?P<value>[^\r\n]*+)(?P<end>(?s:.*))"
)
_PROPERTIES = rf"(?>(?:[&!][^\s{LOOK_ALIKES}]*+{_BLANK}*+)*)"
_NAME = re.compile(r"[a-z_$][\w./-]*+|[A-Z][A-Z0-9]*+_\w++", re.ASCII)
_NO_VALUE = re.compile(rf"{_PROPERTIES}(?:#.*)?")
# A value that shows where it ends, so that the blanks after it are none of its text.
_CLOSED = re.compile(rf"""({YAML_QUOTED}|[\[{{].*[\]}}]|[|>][\d+-]{{0,2}}|\*[\w-]++)({_BLANK}++)(#.*)?""")
_STRING_OR_BLANKS = re.compile(
    rf"""{YAML_QUOTED}|".*|(?<= )#.*|(?<=[\[{{,:])({_BLANK}++)|({_BLANK}++)(?=[\]}}])|{_BLANK}++"""
)
_BEFORE_COMMENT = re.compile(rf"(?<!{_BLANK}){_BLANK}++(?=#(?:{_BLANK}|\Z))|(?<= )#.*")
_OPENS_TEXT = re.compile(rf"""{_PROPERTIES}(?:[|>]|(?!{YAML_QUOTED})["'])""")


def with_real_spaces(text: str, wide: int) -> tuple[str, list[int]]:
    """The text, and the offsets of the lines that changed. In indentation, U+3000 counts as `wide` spaces."""
    lines = split_lines(text)
    parts = [_LINE.fullmatch(line) for line in lines]
    keys = {part["key"] for part in parts if part and (not part["dashes"] or not part["gap"] or " " in part["gap"])}
    changed, offset = [], 0
    owner: int | None = None
    """The column of the key or dash whose value may go on."""
    margin: int | None = None
    """The indentation of that value's lines."""
    is_text = False
    """Whether a `#` in that value's lines starts no comment."""
    for number, (line, part) in enumerate(zip(lines, parts, strict=True)):
        assert part is not None
        indent = with_plain_spaces(part["indent"].replace("\u3000", " " * wide))
        rest = line[part.end("indent") :]
        if not rest.strip("\r\n"):
            lines[number] = line if margin and line.startswith(" " * margin) else indent + rest
        elif owner is not None and len(indent) > owner and (is_text or rest[0] != "#"):
            real = len(line) - len(line.lstrip(" "))
            margin = margin or (real if real > owner else len(indent))
            # Past the margin, blanks are the value's own.
            lines[number] = line if real >= margin else indent[:margin] + _past(part["indent"], margin, wide) + rest
        else:
            lines[number], owner = _member(part, indent, keys, following="".join(lines[number + 1 : number + 2]))
            margin, is_text = None, bool(_OPENS_TEXT.match(part["value"]))
        changed += [offset] * (lines[number] != line)
        offset += len(line)
    return "".join(lines), changed


def _past(blanks: str, margin: int, wide: int) -> str:
    for at, letter in enumerate(blanks):
        if margin <= 0:
            return blanks[at:]
        margin -= wide if letter == "\u3000" else len(with_plain_spaces(letter))
    return ""


def _member(part: re.Match[str], indent: str, keys: set[str], following: str) -> tuple[str, int | None]:
    """The line, and its column if deeper lines after it would be more of its value."""
    dashes = re.sub(f"{_BLANK}+", lambda one: with_plain_spaces(one[0]) or " ", part["dashes"])
    key, gap, value = part["key"], part["gap"], part["value"]
    column = len(indent + dashes)
    is_plain_item = dashes == part["dashes"] != ""
    if is_plain_item and key and value and gap[0] != " " and key not in keys and not _NAME.fullmatch(key):
        # An item such as `- Note: this` may be a sentence, unless another member follows in its column.
        after = _LINE.fullmatch(following)
        if not (after and after["key"] and len(after["indent"]) == column):
            key, value = None, f"{key}:{gap}{value}"
    head = ""
    if key:
        key = _with_plain_end(key)
        head = f"{key}:{with_plain_spaces(gap) or ' ' * bool(gap)}"
    elif dashes:
        column = len(indent) + dashes.rindex("-")
    value = _with_plain_end(value)
    if value[:1] not in "\"'[{#":
        value = _BEFORE_COMMENT.sub(lambda one: one[0] if "#" in one[0] else with_plain_spaces(one[0]), value, count=1)
    elif value[:1] in ("[", "{"):
        value = _STRING_OR_BLANKS.sub(lambda one: with_plain_spaces(one[0]) if one.lastindex else one[0], value)
    goes_on = bool(key or dashes) and not _NO_VALUE.fullmatch(value)
    return indent + dashes + head + value + part["end"], column if goes_on else None


def _with_plain_end(text: str) -> str:
    closed = _CLOSED.fullmatch(text)
    return closed[1] + with_plain_spaces(closed[2]) + (closed[3] or "") if closed else text
