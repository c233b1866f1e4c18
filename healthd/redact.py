"""Mask secrets in text that leaves the store."""

import re

MASK = "[masked]"
_SECRET_NAME = r"(?:token|secret|passw(?:or)?d|(?:api|access|private)[_-]?key|credential|authorization|cookie)"
# The first group of each pattern is kept.
_PATTERNS = [
    re.compile(r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)[^-]*"),
    re.compile(r"(?i)(\b(?:bearer|basic) )(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{8,}"),
    re.compile(r"(://[^/\s:@]{0,200}:)[^/\s@]{1,500}(?=@)"),
    re.compile(rf"""(?i)({_SECRET_NAME}[\w-]{{0,40}}["']?[ \t]*[:=][ \t]*["'])[^"'\n]+"""),
    re.compile(rf"""(?i)({_SECRET_NAME}[\w-]{{0,40}}(?:[ \t]*=[ \t]*|:[ \t]+(?=\S{{8}})))[^\s"'&,;\[]+"""),
    re.compile(rf"""(?i)(--[\w-]{{0,40}}{_SECRET_NAME}["']?,?\s+["']?)[^\s"'-][^\s"']*"""),
    re.compile(r"(?i)([?&](?:key|sig|signature|auth)=)[^\s&\"']+"),
    re.compile(
        r"()(?<![\w-])(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{16,}|github_pat_\w{20,}"
        r"|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}"
        r"|npm_\w{30,}|hf_\w{20,}|m0-\w{20,}|tvly-[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
    ),
]


def mask(text: str) -> str:
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\1{MASK}", text)
    return text


def printable(text: str, keep: str = "") -> str:
    """Text that a terminal or a log shows as it is: control characters and raw bytes become escapes."""
    if text.isprintable():
        return text
    return "".join(
        letter if letter.isprintable() or letter in keep else letter.encode("unicode_escape").decode()
        for letter in text
    )
