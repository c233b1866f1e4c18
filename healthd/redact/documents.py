"""Find the secrets in a config by where they stand, and in prose that quotes a part of one."""

from collections.abc import Iterator

from healthd.redact import commands, places
from healthd.redact.reader import PlaceReader
from healthd.redact.spans import Span, compiled

_CONFIG_NAME = r"(?i)\.(?:json[c5]?|toml|ya?ml)$"
_PROSE_NAME = r"(?i)\.(?:mdc?|txt|csv)$"
_TELLING = f"(?i:{places.TABLE}|{places.ARGUMENTS}|{places.COMMAND})"
_OPENING = r"\ufeff?(?:\s++|(?:#|//)[^\n]*+|---(?!\S))*+"
_JSON = r"""[\[\s]*+\{[\s{]*+(?:["'\0/]|[\w$]++"?:)|"[\w$-]++":"""
_TOML = r"""(?:\[[^\n]*+\s++)*+[\w.-]++ = ["'\[{]|\[[\w-]++\.[^\s\]]++\]\s*+\n"""
_YAML = (
    r"(?=[a-z][\w-]*+(?::++(?: \S++)?)?[ \t]*+\r?\n)"
    rf"(?s:.*?)^[ \t-]*+(?:{_TELLING}|mcp_?[sS]ervers):*+[ \t]*+[\r\n{{\[]"
)
# In prose a key counts only with the punctuation of a config around it.
_QUOTED_PART = (
    rf"""(?m)(?<![\w-])["']?{_TELLING}(?:["']?\s{{0,40}}+[:=]\s{{0,40}}+[{{\[]|["']:|["'] *+[{{\[])"""
    rf"""|(?<![\w/-])(?i:{places.COMMAND}|{places.ARGUMENTS})[ \t]{{0,40}}+[:=][ \t]{{0,40}}+[\"']"""
    rf"""|(?<![\w-])["']?(?i:{places.URL})["']?\s{{0,40}}+[:=]\s{{0,40}}+["']\w++://"""
    rf"|^[ \t]{{0,80}}+(?:- )?{_TELLING}:[ \t]{{0,40}}+\r?$|^[ \t]{{1,80}}+(?:- )?command: "
    rf"|^[ \t]{{0,40}}+\[(?:[^\]\n]{{0,200}}\.)?(?i:{places.TABLE})\]"
    rf"""|^[ \t]{{0,40}}+(?:[\w-]{{1,60}}+\.){{0,4}}(?i:{places.TABLE})\.["']?[\w-]++["']? *+= *+[\"']"""
)


def is_config(text: str, name: str = "") -> bool:
    """By the name of its file if that tells, else by how it begins."""
    if compiled(_CONFIG_NAME).search(name):
        return True
    if compiled(_PROSE_NAME).search(name):
        return False
    return compiled(f"(?m){_OPENING}(?:{_JSON}|{_TOML}|{_YAML})").match(text) is not None


def secrets(text: str, as_config: bool) -> Iterator[Span]:
    yield from commands.in_shell_rules(text)
    keys: set[int] = set()
    if as_config:
        reader = PlaceReader(text)
        yield from reader.read(0)
        keys = reader.keys
    done = 0
    for part in compiled(_QUOTED_PART).finditer(text):
        if part.start() >= done and keys.isdisjoint(range(*part.span())):
            reader = PlaceReader(text, is_prose=True)
            yield from reader.read(part.start())
            done = reader.at
