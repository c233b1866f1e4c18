"""Mask secrets in text that leaves the store.

A secret is known by its name, by its place or by its shape. Text may be prose, a command line, or a whole
document in any state of damage, so nothing here parses. Every pattern runs in linear time.
"""

import functools
import re
from collections.abc import Iterator

MASK = "[masked]"
_NAME = (
    r"(?:token(?!s\b|iz)|secret|passw(?:or)?d|passphrase|(?:api|access|private|license)[_ -]?key|credential"
    r"|authorization|cookie|[_-](?:key|pat|pass|pwd|auth|dsn)(?![a-z])|(?<![\w-])auth(?![\w-])|(?-i:[a-z]Key(?![a-z])))"
)
_NAME_HINTS = ("token", "secret", "pass", "key", "credential", "auth", "cookie", "_pat", "-pat", "pwd", "dsn")
_TABLE = r"(?:env|environment|(?:http_?)?headers|secrets|credentials|tokens|api_?keys|customApiKeyResponses)"
_QUOTED = r"""(?:"(?>(?:[^"\\\n]|\\.)*)"?|'[^'\n]*+'?)"""
_BARE = r"""[^\s"'&,;\[\]{}]++"""
# In each pattern the group `secret` is what goes.
_BY_PLACE = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?P<secret>(?>(?:[^-]|-(?!----))*))",
    r"(?i)\b(?:bearer|basic) (?=[\w.~+/=-]{0,200}[\d=_]|[a-z]{0,200}+[.-]\w{1,200}+[.-])(?P<secret>[\w.~+/=-]{8,})",
    r"://[^/\s:@\"']{0,200}+:(?P<secret>[^/\s\"']{1,500})@",
    r"://(?P<secret>[^/\s:@\"']{16,500}+)@",
    r"(?i)[?&](?:key|sig|signature|auth|code|jwt|[\w-]{1,40}-signature)=(?P<secret>[^\s&\"']+)",
    r"(?<![\w-])(?:-u|--user)[ =][\w.@-]{1,100}:(?P<secret>[^\s\"'\d][^\s\"']*)",
)
_BY_NAME = (
    rf"""(?i){_NAME}[\w-]{{0,40}}+\\?["']?\s{{0,40}}+[:=]\s{{0,40}}+(?P<secret>"{{3}}[^"]*+|'{{3}}[^']*+|{_QUOTED})""",
    rf"""(?i){_NAME}[\w-]{{0,40}}+\\"[ \t]?:[ \t]?\\"(?P<secret>[^"\\\n]+)""",
    rf"(?i){_NAME}[\w-]{{0,40}}+(?:=|[ \t]{{1,40}}+=[ \t]{{0,40}}+)(?P<secret>{_BARE})",
    # After a colon, a plain word is prose, unless it is all that a line of YAML holds.
    rf"""(?i){_NAME}[\w-]{{0,40}}+["']?:[ \t]{{0,40}}+(?:token )?(?![/~])(?=\S{{6}})(?=\S{{0,200}}?(?:\d|\w[_-]\w))"""
    rf"(?P<secret>{_BARE})",
    rf"(?im)^[ \t+-]{{0,80}}+[\w.-]{{0,60}}?{_NAME}[\w-]{{0,40}}+:[ \t]+(?P<secret>{_BARE})[ \t]*+(?:\r?$|#)",
    rf"""(?i){_NAME} (?:is |was )?["'`]?(?=[\w-]{{0,200}}\d)(?P<secret>[\w-]{{12,}}+)(?![./]\w)""",
    rf"""(?i)(?<![\w-])--[\w-]{{0,40}}?{_NAME}(?:["']\s{{0,80}}+,\s{{0,80}}+|["']?\s{{1,80}}+(?:- )?)"""
    rf"""(?P<secret>{_QUOTED}|[^\s"'-]\S*+)""",
)
_BY_SHAPE = (
    r"(?<![\w-])(?P<secret>sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{16,}|github_pat_\w{20,}"
    r"|glpat-[\w-]{16,}|x(?:ox[a-z]|app)-[\w-]{10,}|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}"
    r"|(?:hf|gsk|ntn|sbp|lin_api|whsec)_\w{20,}|npm_[A-Za-z0-9]{30,}|(?:m0|xai|pplx|tvly|pypi)-[\w-]{20,}"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*|\d{8,10}:[\w-]{35})",
    # Random letters and digits. In a path they are a file's name, which a person has to be able to type.
    r"(?<![\w./+-])(?:[\w-]{1,30}[_-])?(?=(?:[A-Za-z]{0,40}+\d){2})(?=[A-Za-z0-9]{0,80}[a-z][A-Z])"
    r"(?=[A-Za-z0-9]{0,80}[A-Z]{2})(?![A-Za-z0-9]{0,80}[a-z]{7})(?P<secret>[A-Za-z0-9]{24,}+[\w+/=-]*+)",
)
_URL = r"""https?://[^\s/"']*+(?P<rest>[^\s"']*+)"""
_IN_URL = r"(?<=[/=])(?=[\w-]{0,200}\d)(?=[\w-]{0,200}[A-Za-z])(?:[\w-]{0,60}?[A-Za-z0-9]{20}|[0-9a-f-]{36})[\w-]*+"
_TABLE_START = (
    rf"""(?im)(?<![\w-]){_TABLE}["']?\s{{0,40}}+[:=]\s{{0,40}}+(?P<brace>[{{\[])"""
    rf"|^[ \t]{{0,40}}+\[(?:[^\]\n]{{0,200}}\.)?{_TABLE}\](?P<toml>)"
    rf"|^(?P<indent>[ \t]{{0,80}}+)(?:- )?{_TABLE}:[ \t]{{0,40}}+\r?$"
)
_IN_BRACES = rf"(?P<string>{_QUOTED})(?P<key>[ \t]{{0,40}}+[:=])?|(?P<open>[{{\[])|[}}\]]"
_PAIR_LINE = r"""[ \t]*+(?:- )?(?:["']?[\w.-]++["']?[ \t]*+[:=][ \t]*+)?(?P<secret>[^\s#][^\r\n]*)"""
_NO_SECRET = r"(?i)\$\{?[\w:]+\}?|true|false|null|none|\d{1,3}|\[masked\]?"


def mask(text: str) -> str:
    lowered = text.lower()
    if any(word in lowered for word in ("env", "headers", "secrets", "credentials", "tokens", "key")):
        text = _without_table_values(text)
    is_named = any(word in lowered for word in _NAME_HINTS)
    for pattern in (*_BY_PLACE, *(_BY_NAME if is_named else ()), *_BY_SHAPE):
        text = _compiled(pattern).sub(_masked, text)
    return _compiled(_URL).sub(_masked_url, text) if "://" in text else text


def printable(text: str, keep: str = "") -> str:
    """Text that a terminal or a log shows as it is: control characters and raw bytes become escapes."""
    if text.isprintable():
        return text
    return "".join(
        letter if letter.isprintable() or letter in keep else letter.encode("unicode_escape").decode()
        for letter in text
    )


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Only the first text that needs a pattern pays for compiling it."""
    return re.compile(pattern)


def _masked(found: re.Match[str]) -> str:
    start, end = (at - found.start() for at in found.span("secret"))
    return found[0][:start] + _hidden(found["secret"]) + found[0][end:]


def _hidden(value: str) -> str:
    """Its quotes stay. So does the name of a variable, which says where the secret is but not what."""
    opening = value[:3] if value[:3] in ('"""', "'''") else value[:1] if value[:1] in "\"'" else ""
    inner = value[len(opening) :]
    closing = opening if opening and inner.endswith(opening) else ""
    inner = inner[: len(inner) - len(closing)]
    return value if not inner or inner == "$" or _compiled(_NO_SECRET).fullmatch(inner) else opening + MASK + closing


def _masked_url(found: re.Match[str]) -> str:
    """Webhooks and hosted MCP servers put the secret in the path."""
    return found[0][: found.start("rest") - found.start()] + _compiled(_IN_URL).sub(MASK, found["rest"])


def _without_table_values(text: str) -> str:
    """In a table of variables or headers any value may be a secret, whatever its name."""
    pieces, done = [], 0
    for table in _compiled(_TABLE_START).finditer(text):
        if table.start() >= done:
            values = _in_braces(text, table.end()) if table["brace"] else _in_lines(text, table.end(), table["indent"])
            for start, end in values:
                pieces += [text[done:start], _hidden(text[start:end])]
                done = end
    return "".join(pieces) + text[done:]


def _in_braces(text: str, start: int) -> Iterator[tuple[int, int]]:
    """Ends with an empty span at the table's end, so that no part of it is read twice."""
    depth, end = 1, len(text)
    for token in _compiled(_IN_BRACES).finditer(text, start):
        if token["string"] is None:
            depth += 1 if token["open"] else -1
            if depth == 0:
                end = token.end()
                break
        elif not token["key"]:
            yield token.span("string")
    yield end, end


def _in_lines(text: str, start: int, indent: str | None) -> Iterator[tuple[int, int]]:
    """A TOML table runs to the next header, and a YAML one as far as it is indented."""
    while start := text.find("\n", start) + 1:
        end = text.find("\n", start)
        line = text[start : end if end >= 0 else len(text)]
        said = line.lstrip()
        depth = len(line) - len(said) + said.startswith("- ")
        if said and (said.startswith("[") if indent is None else depth <= len(indent)):
            return
        pair = _compiled(_PAIR_LINE).match(text, start)
        yield pair.span("secret") if pair else (start, start)
