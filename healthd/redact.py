"""Mask secrets in text that leaves the store.

A secret is known by its name, by its place or by its shape. Text may be prose, a command line, or a whole
document in any state of damage, so nothing here parses. Every pattern runs in linear time.
"""

import functools
import re
from collections.abc import Callable, Iterator, Sequence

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
    r"""(?<![\w-])(?:-H|--header)[ =]\\?["']?[\w-]{1,80}+: ?(?!(?:application|text)/)(?P<secret>[^"'\\\n]{1,2000}+)""",
    rf"""(?m)^[ \t]{{0,40}}+(?:[\w-]{{1,60}}+\.){{0,4}}{_TABLE}\.["']?[\w-]++["']? *+= *+(?P<secret>{_QUOTED})""",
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
    rf"""(?im)(?<![\w-]){_TABLE}["']?\s{{0,40}}+[:=]\s{{0,40}}+(?P<brace>[{{\[]|(?="[\w-]++":))"""
    rf"|^[ \t]{{0,40}}+\[(?:[^\]\n]{{0,200}}\.)?{_TABLE}\](?P<toml>)"
    rf"|^(?P<indent>[ \t]{{0,80}}+)(?:- )?{_TABLE}:[ \t]{{0,40}}+\r?$"
)
_IN_BRACES = rf"(?P<string>{_QUOTED}|(?<=\": )\w[\w.+/-]*+)(?P<key>[ \t]{{0,40}}+[:=])?|(?P<open>[{{\[])|[}}\]]"
_PAIR_LINE = r"""[ \t]*+(?:- )?(?:["']?[\w.-]++["']?[ \t]*+[:=][ \t]*+)?(?P<secret>[^\s#][^\r\n]*)"""
_ARGUMENTS_START = (
    r"""(?m)(?<![\w-])args["']?\s{0,40}+[:=]\s{0,40}+(?P<brace>\[)"""
    r"|^(?P<indent>[ \t]{0,80}+)(?:- )?args:[ \t]{0,40}+\r?$"
)
_ITEM_LINE = r"[ \t]*+- (?P<secret>[^\r\n]*)"
_SERVER_URL = r"""(?i)(?:url|uri|endpoint)["']?\s{0,40}+[:=]\s{0,40}+["'](?P<url>[a-z][\w+]{0,20}+://[^\s"']*+)"""
_COMMAND = rf"""(?<![\w-])command["']?[ \t]{{0,40}}+[:=][ \t]{{0,40}}+{_QUOTED}"""
_IN_COMMAND = r"""(?P<url>https?://[^\s"'\\;|]++)|(?<![\w-])[A-Z][A-Z\d_]{0,80}+=(?:\\?["'])?(?P<secret>[^\s"'\\;]++)"""
_URL_PARTS = r"(?s)(?P<scheme>[A-Za-z][\w+]{0,20}://)(?P<user>[^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)(?P<query>.*)"
_PLAIN_WORD = r"[a-z]{0,10}|v?\d{1,5}|\$\{?[\w:]+\}?|\[masked\]?"
# A flag, a package, a file or an address.
_PLAIN_ARGUMENT = (
    r"-[A-Za-z]{1,3}|--[a-z][a-z-]{0,40}|--|\.\.?|@[a-z-]{1,40}/[\w.@-]{1,80}"
    r"|(?:[a-z]{1,12}[_-]){0,3}(?:mcp|memory|server)(?:[_-][a-z]{1,12}){0,4}(?:@[\w.]{1,12})?"
    r"|(?:\.{0,2}|~|\$\{?\w+\}?)/[^=+]*|[\w/-]{1,200}\.[a-z]{2,5}|(?:localhost|[\d.]{7,15})(?::\d+)?"
)
_NO_SECRET = r"(?i)\$\{?[\w:]+\}?|true|false|null|none|\d{1,3}|\[masked\]?"


def mask(text: str) -> str:
    lowered = text.lower()
    if any(word in lowered for word in ("env", "headers", "secrets", "credentials", "tokens", "key")):
        text = _without_values(text, _TABLE_START, _PAIR_LINE, _hidden)
    if "args" in text:
        text = _without_values(text, _ARGUMENTS_START, _ITEM_LINE, _hidden_argument)
    if "command" in text:
        text = _compiled(_COMMAND).sub(lambda found: _compiled(_IN_COMMAND).sub(_masked_in_command, found[0]), text)
    if "://" in text:
        text = _compiled(_SERVER_URL).sub(lambda found: found[0][: -len(found["url"])] + mask_url(found["url"]), text)
    is_named = any(word in lowered for word in _NAME_HINTS)
    for pattern in (*_BY_PLACE, *(_BY_NAME if is_named else ()), *_BY_SHAPE):
        text = _compiled(pattern).sub(_masked, text)
    return _compiled(_URL).sub(_masked_url, text) if "://" in text else text


def mask_url(url: str) -> str:
    """A server's address. Beside its host, all but plain words in its path may be a secret, whatever its shape."""
    parts = _compiled(_URL_PARTS).fullmatch(url)
    if parts is None:
        return mask(url)
    path = "/".join(step if _compiled(_PLAIN_WORD).fullmatch(step) else MASK for step in parts["path"].split("/"))
    query = _compiled(r"([?&#](?:[\w.-]{1,40}=)?)([^&#]*)").sub(lambda one: one[1] + _hidden(one[2]), parts["query"])
    return parts["scheme"] + (f"{MASK}@" if parts["user"] else "") + parts["host"] + path + query


def mask_command(words: Sequence[str]) -> str:
    """A server's command. An argument may be a secret unless it is a plain word, a flag, a package or a file."""
    return mask(" ".join([*words[:1], *map(_masked_argument, words[1:])]))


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


def _hidden(value: str, hide: Callable[[str], str] = lambda _: MASK) -> str:
    """Its quotes stay. So does the name of a variable, which says where the secret is but not what."""
    opening = value[:3] if value[:3] in ('"""', "'''") else value[:1] if value[:1] in "\"'" else ""
    inner = value[len(opening) :]
    closing = opening if opening and inner.endswith(opening) else ""
    inner = inner[: len(inner) - len(closing)]
    is_plain = not inner or inner == "$" or _compiled(_NO_SECRET).fullmatch(inner)
    return value if is_plain else opening + hide(inner) + closing


def _hidden_argument(value: str) -> str:
    return _hidden(value, _masked_argument)


def _masked_argument(word: str) -> str:
    named = _compiled(r"--?[a-z][a-z-]{0,40}=").match(word)
    flag, value = (named[0], word[named.end() :]) if named else ("", word)
    if _compiled(_URL_PARTS).fullmatch(value) and " " not in value:
        return flag + mask_url(value)
    return word if _compiled(f"{_PLAIN_WORD}|{_PLAIN_ARGUMENT}").fullmatch(value) else flag + MASK


def _masked_in_command(found: re.Match[str]) -> str:
    return mask_url(found["url"]) if found["url"] else _masked(found)


def _masked_url(found: re.Match[str]) -> str:
    """Webhooks and hosted MCP servers put the secret in the path."""
    return found[0][: found.start("rest") - found.start()] + _compiled(_IN_URL).sub(MASK, found["rest"])


def _without_values(text: str, opening: str, line: str, hide: Callable[[str], str]) -> str:
    """In a table of variables or headers, or a list of arguments, any value may be a secret, whatever its name."""
    pieces, done = [], 0
    for table in _compiled(opening).finditer(text):
        if table.start() >= done:
            at, is_braced = table.end(), table["brace"] is not None
            values = _in_braces(text, at) if is_braced else _in_lines(text, at, table["indent"], line)
            for start, end in values:
                pieces += [text[done:start], hide(text[start:end])]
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


def _in_lines(text: str, start: int, indent: str | None, pattern: str) -> Iterator[tuple[int, int]]:
    """A TOML table runs to the next header, and a YAML one as far as it is indented."""
    while start := text.find("\n", start) + 1:
        end = text.find("\n", start)
        line = text[start : end if end >= 0 else len(text)]
        said = line.lstrip()
        depth = len(line) - len(said) + said.startswith("- ")
        if said and (said.startswith("[") if indent is None else depth <= len(indent)):
            return
        pair = _compiled(pattern).match(text, start)
        yield pair.span("secret") if pair else (start, start)
