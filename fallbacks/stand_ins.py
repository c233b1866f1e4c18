"""Generic content that says what it is.

The marker holds a digest of the rest of the file. It is therefore recognised from any source, and
stops matching once a person edits the file. Where a format has no comments, and a further key could stop the file's
reader, the digest is written in spaces and tabs at the end of the last line.
"""

import codecs
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from fallbacks.formats import Format
from fallbacks.matching import role_of

TEMPLATES = Path(__file__).parent / "_templates"
_PREFIX = b"healthd-stand-in:"
_BLANK = _PREFIX + b"0" * 16
_MARKER = re.compile(_PREFIX + rb"([0-9a-f]{16})")
_BITS = 64
_AS_SPACE = str.maketrans("01", " \t")
_MOST_LISTED = 40
_FIELD = re.compile(r"\{\{(\w+)\}\}")
_EACH = re.compile(r"\{\{#each\}\}\n(.*?)\{\{/each\}\}\n", re.DOTALL)


def template(name: str) -> str:
    return (TEMPLATES / name).read_text(encoding="utf-8")


def generic_text(kind: str, names: Sequence[str], notice: str, fields: Mapping[str, str]) -> tuple[str, str]:
    """A generic persona, task, template or checklist that ends with a notice, and what to call it."""
    role = role_of(*names) if kind == "persona" else None
    text = template(f"personas/{role}.md" if role else f"generic/{kind}.md") + "\n" + template(f"generic/{notice}.md")
    return fill(text, fields), f"a generic {role + ' ' if role else ''}{kind}"


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) or "none"


def is_stand_in(data: bytes) -> bool:
    tail = data[-_BITS - 2 :].rstrip(b"\r\n")[-_BITS:]
    if len(tail) == _BITS and not tail.strip(b" \t") and tail == _in_spaces(data):
        return True
    found = _MARKER.search(data)
    return found is not None and found[1] == _digest(data.replace(found[0], _BLANK))


def make_stand_in(body: str, format: Format, name: str = "", *, prose: bool = False) -> bytes:
    """`body`, marked. It is a document in `format` already, or `prose` to be wrapped in one."""
    marker = _BLANK.decode()
    if format is Format.JSON5 and not prose:
        text = f"// {marker}\n{{}}\n"
    elif format in (Format.JSON, Format.JSONC, Format.JSON5, Format.JSONL):
        text = json.dumps({"_healthd": marker, **({"instructions": body} if prose else {})}) + "\n"
    elif format is Format.YAML and prose:
        text = f"# {marker}\ninstructions: |\n" + "".join(f"  {line}".rstrip() + "\n" for line in body.split("\n"))
    elif format is Format.TOML and prose:
        text = f"# {marker}\ninstructions = {json.dumps(body, ensure_ascii=False)}\n"
    elif format in (Format.YAML, Format.TOML):
        text = f"# {marker}\n{body}"
    elif format is Format.FRONT_MATTER:
        description = json.dumps(f"A generic stand-in for {name}, until the real one is back.")
        text = f"---\nname: {json.dumps(name)}\ndescription: {description}\n---\n<!-- {marker} -->\n{body}"
    else:
        text = f"<!-- {marker} -->\n{body}"
    data = text.encode("utf-8", "replace")
    return data.replace(_BLANK, _PREFIX + _digest(data))


def mark(data: bytes, format: Format) -> bytes:
    """A person's own template as a stand-in, with the same value. Not for CSV or binary formats."""
    end = b"\r\n" if b"\r\n" in data else b"\n"
    if format not in (Format.YAML, Format.TOML):
        return data.rstrip(b"\r\n") + _in_spaces(data) + end
    body = data.removeprefix(codecs.BOM_UTF8)
    marked = data[: len(data) - len(body)] + b"# " + _BLANK + end + body
    return marked.replace(_BLANK, _PREFIX + _digest(marked))


def fill(template: str, fields: Mapping[str, str], each: Sequence[Mapping[str, str]] = ()) -> str:
    """Fill `{{field}}`s, repeating the lines between `{{#each}}` and `{{/each}}` for each row."""

    def once(text: str, values: Mapping[str, str]) -> str:
        return _FIELD.sub(lambda found: _one_line(values.get(found[1], "")), text)

    parts = _EACH.split(template)
    return "".join(
        "".join(once(part, {**fields, **row}) for row in each) if index % 2 else once(part, fields)
        for index, part in enumerate(parts)
    )


def _one_line(value: str) -> str:
    return "".join(letter if letter.isprintable() and letter not in '"\\' else "?" for letter in value)


def _in_spaces(data: bytes) -> bytes:
    return f"{int(_digest(data), 16):0{_BITS}b}".translate(_AS_SPACE).encode()


def _digest(data: bytes) -> bytes:
    # Line ends and a byte order mark change in transit, without anyone editing.
    plain = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip()
    return hashlib.sha256(plain).hexdigest()[:16].encode()
