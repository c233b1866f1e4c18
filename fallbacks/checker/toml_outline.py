"""The outline of TOML, by its headers."""

import re

from fallbacks.checker.bracket_outline import TOML, TOML_KEY, TOML_STRING, add_collection, dotted
from fallbacks.checker.outline import DEBRIS, KEY, MAPPING, VALUE, Outline, Part, bare
from fallbacks.checker.paths import ANY, KeyPath, loosened

_HEADER = re.compile(rf"[ \t]*+(\[*+)[ \t]*+({TOML_KEY})[ \t]*+(\]*+)[ \t]*+(#.*)?\r?")
_PAIR = re.compile(rf"[ \t]*+({TOML_KEY})[ \t]*+=(?!=|\r?$)[ \t]*+")
_SCALAR = re.compile(rf"({TOML_STRING}|[\w.:+-]++(?: \d[\w.:+-]++)?)[ \t]*+(#[^\n]*+)?\r?(?=\n|\Z)")
_STATEMENT = rf"\n(?=[ \t]*+{TOML_KEY}[ \t]*+=|\[\[?[ \t]*+{TOML_KEY}[ \t]*+\]\]?[ \t]*+(?:#|\r?\n|\Z))"
_BRACKET = re.compile(rf"{TOML_STRING}|#[^\n]*+|([\[{{])|([\]}}])|({_STATEMENT})|(\n)")
_FENCE = re.compile(r"(?:```|~~~)[`~]*+ *+\w*+\s*+")


def read_toml(text: str) -> Outline:
    outline = Outline()
    table: KeyPath = ()
    seen: set[tuple[KeyPath, int]] = set()
    arrays: dict[KeyPath, int] = {}
    position, number, record = 0, 1, 0
    while position < len(text):
        end = _end_of_line(text, position)
        line = text[position:end]
        if DEBRIS.search(line):
            outline.add_words((ANY,), line, number)
            table, record, arrays = (ANY,), 0, {}
        elif line.lstrip()[:1] == "#":
            outline.add_comment(line, number)
        elif pair := _PAIR.match(line):
            path = (*table, *dotted(pair[1]))
            if (path, record) in seen:
                outline.repeated[path] += 1
            seen.add((path, record))
            end = _add_value(outline, text, position + pair.end(), Part(path, KEY, "", number, record))
            if DEBRIS.search(text, position, end):
                table, record, arrays = (ANY,), 0, {}
        elif (header := _HEADER.fullmatch(line)) and (header[1] or header[3]):
            table = dotted(header[2])
            if max(len(header[1]), len(header[3])) > 1:
                arrays = {path: one for path, one in arrays.items() if path[: len(table)] != table}
                arrays[table] = outline.new_record()
            record = next((arrays[table[:size]] for size in range(len(table), 0, -1) if table[:size] in arrays), 0)
            outline.parts.append(Part(table, KEY if table in arrays else MAPPING, "", number, record))
            if header[4]:
                outline.add_comment(header[4], number)
        elif line.strip() and not _FENCE.fullmatch(line):
            # Unless it starts like a key and its value, it may be a header, or stand where one was.
            if not re.match(r"""[ \t]*+["']?[\w.-]++["']?(?:[ \t]*+[="'\[{]|[ \t]++[\dtf+-])""", line):
                table, record = (ANY,), 0
            end = _end_of_brackets(text, position) if line.lstrip()[0] != "[" else end
            outline.add_words(loosened(table), text[position:end], number)
        number += text.count("\n", position, end) + 1
        position = end + 1
    return outline


def _end_of_line(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _add_value(outline: Outline, text: str, start: int, key: Part) -> int:
    """Returns where its last line ends."""
    scalar = _SCALAR.match(text, start)
    if scalar and not DEBRIS.search(scalar[0]):
        outline.parts.append(key._replace(kind=VALUE, text=bare(scalar[1])))
        if scalar[2]:
            outline.add_comment(scalar[2], key.line)
        return scalar.end()
    end = scalar.end() if scalar else _end_of_brackets(text, start)
    outline.parts.append(key)
    if DEBRIS.search(text, start, end):
        outline.add_words((ANY,), text[start:end], key.line)
    elif text[start : start + 1] in ("[", "{"):
        add_collection(outline, text[start:end], TOML, key.path, key.line, key.record)
    else:
        outline.add_words(loosened(key.path), text[start:end], key.line)
    return end


def _end_of_brackets(text: str, start: int) -> int:
    """The end of the line that closes them, or else of the last before another statement."""
    opened: list[str] = []
    for found in _BRACKET.finditer(text, start):
        if found[1]:
            opened.append(found[1])
        elif found[2]:
            del opened[-1:]
        elif (found[3] or found[4]) and not opened:
            return found.start()
        elif found[3]:
            # From TOML 1.1 on, an inline table may go over several lines.
            opens_line = opened[-1] == "{" and text[start : found.start()][-200:].rstrip()[-1] in "{,"
            if not opens_line or text[found.end()] not in " \t":
                return found.start()
    return len(text)
