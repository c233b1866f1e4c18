"""Secrets that are known in any text: by the words beside them, or by their shape."""

from collections.abc import Iterator

from healthd.redact.spans import Span, compiled, unquoted, value

NAME = (
    r"(?:token(?!s\b|iz)|secret|passw(?:or)?d|passphrase|(?:api|access|private|license)[_ -]?key|credential"
    r"|authorization|cookie|[_-](?:key|pat|pass|pwd|auth|dsn)(?![a-z])|(?<![\w-])auth(?![\w-])|(?-i:[a-z]Key(?![a-z])))"
)
_NAME_HINTS = ("token", "secret", "pass", "key", "credential", "auth", "cookie", "_pat", "-pat", "pwd", "dsn")
_QUOTED = r"""(?:"(?>(?:[^"\\\n]|\\.)*)"?|'[^'\n]*+'?)"""
_BARE = r"""(?!\\["'])[^\s"'&,;\[\]{}]++"""
# In each pattern the group `secret` is what goes.
_BY_CONTEXT = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?P<secret>(?>(?:[^-]|-(?!----))*))",
    r"(?i)\b(?:bearer|basic) (?=[\w.~+/=-]{0,200}[\d=_]|[a-z]{0,200}+[.-]\w{1,200}+[.-])(?P<secret>[\w.~+/=-]{8,})",
    r"://[^/\s:@\"']{0,200}+:(?P<secret>[^/\s\"']{1,500})@",
    r"://(?P<secret>[^/\s:@\"']{16,500}+)@",
    r"(?i)[?&](?:key|sig|signature|auth|code|jwt|[\w-]{1,40}-signature)=(?P<secret>[^\s&\"']+)",
    r"""(?<![\w-])(?:-H|--header)[ =]\\?["']?[\w-]{1,80}+: ?(?!(?:application|text)/)(?P<secret>[^"'\\\n]{1,2000}+)""",
    r"(?<![\w-])(?:-u|--user)[ =][\w.@-]{1,100}:(?P<secret>[^\s\"'\d][^\s\"']*)",
)
_BY_NAME = (
    rf"""(?i){NAME}[\w-]{{0,40}}+\\?["']?\s{{0,40}}+[:=]\s{{0,40}}+(?P<secret>"{{3}}[^"]*+|'{{3}}[^']*+|{_QUOTED})""",
    rf"""(?i){NAME}[\w-]{{0,40}}+(?:\\"[ \t]?:[ \t]?|=)\\"(?P<secret>[^"\\\n]+)""",
    rf"(?i){NAME}[\w-]{{0,40}}+(?:=|[ \t]{{1,40}}+=[ \t]{{0,40}}+)(?P<secret>{_BARE})",
    # After a colon, a plain word is prose, unless it is all that a line of YAML holds.
    rf"""(?i){NAME}[\w-]{{0,40}}+["']?:[ \t]{{0,40}}+(?:token )?(?![/~])(?=\S{{6}})(?=\S{{0,200}}?(?:\d|\w[_-]\w))"""
    rf"(?P<secret>{_BARE})",
    rf"(?im)^[ \t+-]{{0,80}}+[\w.-]{{0,60}}?{NAME}[\w-]{{0,40}}+:[ \t]+(?P<secret>{_BARE})[ \t]*+(?:\r?$|#)",
    rf"""(?i){NAME} (?:is |was )?["'`]?(?=[\w-]{{0,200}}\d)(?P<secret>[\w-]{{12,}}+)(?![./]\w)""",
    rf"""(?i)(?<![\w-])--[\w-]{{0,40}}?{NAME}(?:["']\s{{0,80}}+,\s{{0,80}}+|["']?\s{{1,80}}+(?:- )?)"""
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
_CLIENT_HINTS = ("mysql", "maria", "sshpass", "login", "mongo", "redis-cli", "sqlcmd")
_WORD = r"""\\?"[^"\\\n]*+\\?"|'[^'\n]*+'|[^\s"'`\\)]++"""
# Programs that take a password after a flag of one letter.
_BY_CLIENT = (
    r"(?<![\w-])(?:(?:mysql|mariadb)[\w-]{0,12}+ [^\n;|&]{0,300}?(?<= )-p|sshpass -p ?"
    r"|(?:(?:docker|podman|registry|az|oc|cf) login|mongo[a-z]{0,8}+) [^\n;|&]{0,300}?(?<= )-p[ =]?"
    rf"|redis-cli [^\n;|&]{{0,300}}?(?<= )-a |sqlcmd [^\n;|&]{{0,300}}?(?<= )-P ?)(?P<secret>{_WORD})"
)


def secrets(text: str, lowered: str) -> Iterator[Span]:
    patterns = [*_BY_CONTEXT, *_BY_SHAPE]
    if any(word in lowered for word in _NAME_HINTS):
        patterns += _BY_NAME
    if any(word in lowered for word in _CLIENT_HINTS):
        patterns.append(_BY_CLIENT)
    for pattern in patterns:
        for found in compiled(pattern).finditer(text):
            yield from value(text, *unquoted(text, *found.span("secret")))
    # Webhooks and hosted MCP servers put the secret in the path.
    for url in compiled(_URL).finditer(text) if "://" in text else ():
        yield from (found.span() for found in compiled(_IN_URL).finditer(text, *url.span("rest")))
