"""Would its agent load this subagent or skill?"""

import codecs
import json
import re
from typing import Any

from fallbacks.formats import Format, ParseError, parse
from healthd.model.resource import FrontMatter

_BLOCK = re.compile(rb"(?s)(?:\xef\xbb\xbf)?---.*?\n---")
_PLAIN_PAIR = re.compile(r"""(?m)^([\w-]+):[ \t]+([^\s"'|>][^\r\n]*)""")


def read_front_matter(rules: FrontMatter, data: bytes) -> Any:
    """Raises ParseError."""
    if data.startswith(codecs.BOM_UTF8) and not rules.skips_bom:
        raise ParseError("the file starts with a byte order mark, which its reader rejects")
    try:
        return parse(data, Format.FRONT_MATTER)
    except ParseError:
        if not rules.forgiving or not (block := _BLOCK.match(data)):
            raise
        quoted = _PLAIN_PAIR.sub(_as_text, block[0].decode(errors="replace"))
        return parse(quoted.encode() + data[block.end() :], Format.FRONT_MATTER)


def what_it_lacks(rules: FrontMatter, value: Any, data: bytes) -> str:
    if rules.optional and not data.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"---"):
        return ""
    if not isinstance(value, dict):
        return f"does not start with front matter that gives its {' and '.join(rules.needs)}"
    lacking = [key for key in rules.needs if value.get(key) is None or not str(value[key]).strip()]
    return f"has no {' and no '.join(lacking)} in its front matter" if lacking else ""


def _as_text(pair: re.Match[str]) -> str:
    value = pair[2]
    # Taken as text, a list that was never closed names tools that do not exist.
    is_left_open = value[0] in "[{" and value.count("[") + value.count("{") > value.count("]") + value.count("}")
    return pair[0] if is_left_open else f"{pair[1]}: {json.dumps(value, ensure_ascii=False)}"
