"""A signature that stays the same wherever and whenever one fault shows.

Directories, positions, ports, times and ids are left out. Names, codes and the values that a check compared stay.
"""

import hashlib
import re
from collections.abc import Iterable

_PATH_PART = r"[^\s/\\'\"`‘’“”<>|:;,()\[\]{}=]"
_VOLATILE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\d{4}[-/]\d\d[-/]\d\d(?:[T _-]+\d\d[:_]\d\d[\d:_.,]*(?:Z| ?[+-]\d\d:?\d\d| UTC)?)?", "#"),
        (r"\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +)?(?:\d\d? )?[A-Z][a-z]{2} +\d{1,4} \d\d:\d\d:\d\d", "#"),
        (r"(?i)\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b0x[\da-f]+\b", "#"),
        (r"(?i)\b((?:request|trace|correlation|session|ray)[ _-]?id\W{1,4})[\w:-]+", r"\1#"),
        (r"\b(?:req|msg|chatcmpl|org|run|job)[_-](?=\w*[\dA-Z])[A-Za-z\d]{6,}\b", "#"),
        (r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\blocalhost\b|\[::1?\]|(?<![\w:])::1\b", "HOST"),
        # A URL keeps its host and route, but not its port, ids or query.
        (r"(?<=[\w/])\?\w[^\s'\")]*", ""),
        (r"\b(https?://)(?:[^\s/@]*@)?([^\s'\")]*)", lambda found: found[2].replace("/", "∕")),
        (r"\b(url: |GET |POST |PUT |PATCH |DELETE )(/\S*)", lambda found: found[1] + found[2].replace("/", "∕")),
        # The folder in which something happened.
        (
            r"\b((?:in|from|under|at|project|root|cwd):? ['\"‘`]?)(?:/[\w.@+-]+)*/[\w@+-]+/?(?=$|['\"’`,:)]|\.? |\.$)",
            r"\1",
        ),
        (r"(/\.[\w.-]+\.)[A-Za-z\d]{6}\b", r"\1#"),
        # A quoted path may hold spaces.
        (r"(?<=['\"‘`])(?:file://|~|[A-Z]:)?[/\\][^'\"’`]*[/\\](?=[^'\"’`/\\]*['\"’`])", ""),
        (r"(?<![^\s(])/(?:[\w.@+-]+/)+[\w.-]+(?: [\w.-]+){1,2}/(?=[\w.])", "/"),
        (rf"(?<![^\s(\[=:,<])(?:file://|[A-Z]:)?(?:{_PATH_PART}*[/\\])+(?={_PATH_PART})", ""),
        (r"(?<=['\"‘`])(?:[\w.-]+/)+(?=[\w.-]+\.\w{1,5}['\"’`:])", ""),
        # Where it happened is not what happened.
        (
            r"(?<![\w.@+-])[\w.@+-]+\.[A-Za-z]\w{0,5}(?::\[?\d+(?:[:,]\d+)*\]?|\(\d+(?:, ?\d+)*\)|,? (?:on )?line \d+)",
            "@",
        ),
        (r"\b(?:tmp|temp)[._-]?(?=\w*[\d_A-Z])\w{6,}|\btmp[a-z]{8}\b|\b(?:cc|rustc)\w{6}(?=\.o\b|/)", "TMP"),
        (r"(?<![\w-])(pip-[a-z-]+-|go-build|npm-)\w{6,}", r"\1#"),
        (r"(?<![A-Za-z\d])(?=[a-f]*\d)[\da-f]{7,}\b|\b(?=[A-Za-z]*\d[A-Za-z]*\d)[A-Za-z\d]{16,}\b", "#"),
        (r"(?<![\w.])(?:\d+[hm])*\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|seconds?|milliseconds?|m|minutes?|[KMG]i?B)\b", "#"),
        (r"(?i)\b(line|column|col|char|position|offset|port|pid|process|thread|attempt|ok)\W{1,2}\d+", r"\1 #"),
        (r"\[\d+/\d+\]|^\s*\d+\) |[_=─━⎯~^-]{3,}|[|│^~]", " "),
    )
]
_NUMBER = re.compile(
    r"(?i)(?P<kept>\b(?:code|status|errno|error|exit|signal|http|expected|got|given|takes)\W{1,3}\d{1,5}\b(?![.:]\d)"
    r"|(?<![\w.])v?\d+\.\d+\.\d+\b|[=<>~^@]=?\d+\.\d+|['\"`]\d{1,3}['\"`]|\b[a-z]+\d{1,5}[a-z]*\b)|\d+(?:\.\d+)?"
)
_LARGE_NUMBER = re.compile(r"(?<![A-Za-z\d.])\d{4,}(?:\.\d+)?|(?<=:)\d+")
_SHELL = re.compile(r"^-?(?:ba|z|da)?sh: (?:-c: )?(?:line )?(?:[#\d]+: )?|^(?:Uncaught|error:) ")


def normalise(line: str, *, keep_values: bool = False) -> str:
    """`keep_values` is for a failed test, in which small numbers are what was compared."""
    for pattern, replacement in _VOLATILE:
        line = pattern.sub(replacement, line)
    line = _LARGE_NUMBER.sub("#", line) if keep_values else _NUMBER.sub(lambda found: found["kept"] or "#", line)
    return _SHELL.sub("", " ".join(line.split()))


def sign(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]
