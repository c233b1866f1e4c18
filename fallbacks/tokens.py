"""How strings, comments and keys are spelt, for all that mends or edits text.

Patterns say `(?>(?:...)*)` and not `(?:...)*+`, which Python mismatches before 3.11.5.
"""

import re

from fallbacks.formats import Format, parse

DOUBLE_QUOTED = r'"(?>(?:[^"\\\n]++|\\.)*)"'
"""On one line, whatever its escapes."""
JSON_STRING = r'"(?>(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)"'
JSON5_STRING = r""""(?>(?:[^"\\\r\n]++|\\\r\n|\\[\s\S])*)"|'(?>(?:[^'\\\r\n]++|\\\r\n|\\[\s\S])*)'"""
SLASH_COMMENT = r"//[^\r\n]*+|/\*(?>(?:[^*]++|\*(?!/))*)\*/"
YAML_QUOTED = r""""(?>(?:[^"\\]++|\\[\s\S])*)"|'(?>(?:[^']++|'')*)'"""
PLAINLY_QUOTED = r""""[ !#-\[\]-~\xa0-\ud7ff]*+"|'[ -&(-~\xa0-\ud7ff]*+'"""
"""With no escape and no odd character, so that it is valid at sight in YAML and in TOML."""
_TOML_LONG_STRING = r""""{3}(?>(?:[^"\\]++|\\[\s\S]|"(?!""))*)"{3,5}|'{3}(?>(?:[^']++|'(?!''))*)'{3,5}"""
TOML_STRING = rf"""{_TOML_LONG_STRING}|(?!"{{3}}){DOUBLE_QUOTED}|'(?!'')[^'\n]*+'"""
_TOML_KEY_PART = rf"{DOUBLE_QUOTED}|'[^'\n]*+'|[A-Za-z0-9_-]++"
TOML_KEY = rf"(?:{_TOML_KEY_PART})(?>(?:[ \t]*+\.[ \t]*+(?:{_TOML_KEY_PART}))*)"


def toml_path(key: str) -> tuple[str, ...]:
    """The names in a dotted key. Raises ValueError if one has an invalid escape."""
    parts = re.findall(_TOML_KEY_PART, key)
    return tuple(parse(f"a = {one}".encode(), Format.TOML)["a"] if one[0] in "\"'" else one for one in parts)
