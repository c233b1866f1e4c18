"""Generic content that says what it is.

The marker holds a digest of the rest of the file. It is therefore recognised from any source, and
stops matching once a person edits the file.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence

from fallbacks.formats import Format

_PREFIX = b"healthd-stand-in:"
_BLANK = _PREFIX + b"0" * 16
_MARKER = re.compile(_PREFIX + rb"([0-9a-f]{16})")
_FIELD = re.compile(r"\{\{(\w+)\}\}")
_EACH = re.compile(r"\{\{#each\}\}\n(.*?)\{\{/each\}\}\n", re.DOTALL)


def is_stand_in(data: bytes) -> bool:
    found = _MARKER.search(data)
    return found is not None and found[1] == _digest(data.replace(found[0], _BLANK))


def make_stand_in(body: str, format: Format, name: str = "", *, prose: bool = False) -> bytes:
    """`body`, marked. It is a document in `format` already, or `prose` to be wrapped in one."""
    marker = _BLANK.decode()
    if format in (Format.JSON, Format.JSONC, Format.JSON5, Format.JSONL):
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


def _digest(data: bytes) -> bytes:
    # Line ends and a byte order mark change in transit, without anyone editing.
    plain = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip()
    return hashlib.sha256(plain).hexdigest()[:16].encode()
