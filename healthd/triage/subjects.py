"""Tell when two errors differ only in the name of the thing."""

import functools
import re
from typing import NamedTuple

from healthd.triage.patterns import Text
from healthd.triage.rules import rules
from healthd.triage.signatures import normalise

_TOKEN = re.compile(r"""(?<!\w)['"`‘][^'"`’\s]{1,80}['"`’]|[\w@$][\w./@$-]*\w|\w""")
QUOTES = "'\"`‘’"
_IDENTIFIER = re.compile(r"\w*[^\W\d]\w*[_./][\w./-]+|[a-z]+[A-Z]\w*")
_NO_NAME = re.compile(r".*(?:Error|Exception|Warning)|ERR_\w+|NoneType|None|null|undefined|[\d#.]+")
_GUESS = re.compile(r"(?i)\W*did you mean.*")
_TITLE = re.compile(r"_{2,} .* _{2,}")


class Subject(NamedTuple):
    kind: str
    name: str
    is_dependency: bool


class Renaming(NamedTuple):
    old: str
    """Empty where a record does not say."""
    new: str
    is_dependency: bool = False


@functools.lru_cache(maxsize=1024)
def subject_of(error: str) -> Subject | None:
    text = Text(error[:2000].split("\n"))
    for rule in rules("subjects"):
        if found := rule.match.search(text):
            return Subject(rule.name, found[1], rule.dependency)
    return None


def renaming(earlier: str, error: str) -> Renaming | None:
    """The two names, if the errors are of one kind. The names are equal where only the wording differs."""
    if not (now := subject_of(error)):
        names = _one_name_apart(_tokens(earlier), _tokens(error))
        lacks = (rule.match.search(Text([error])) for rule in rules("causes") if rule.dependency)
        return Renaming(*names, any(lacks)) if names else None
    then = subject_of(earlier)
    return Renaming(then.name, now.name, now.is_dependency) if then and then.kind == now.kind else None


def telling_lines(error: str) -> list[str]:
    """Without pytest's heading, which names only the test."""
    return [line for line in error.split("\n") if not _TITLE.fullmatch(line)] or [error]


def mentions(text: str, name: str) -> bool:
    return bool(whole_name(name).search(text))


def whole_name(name: str) -> re.Pattern[str]:
    # A name as short as `a` or `in` is also a word of the sentence, unless it is quoted or a member.
    before = r"(?<![\w-])" if len(name) > 2 else r"(?<=['\"`.\[])"
    return re.compile(rf"(?i){before}{re.escape(name)}(?![\w-])")


@functools.lru_cache(maxsize=1024)
def _tokens(error: str) -> tuple[str, ...]:
    first, *rest = telling_lines(error[:2000])
    # A panic or a failed test says where on its first line, and what on the next.
    line = f"{first} {rest[0]}" if rest and (first.endswith(":") or re.match(r"FAIL|ERROR: test", first)) else first
    return tuple(_TOKEN.findall(normalise(_GUESS.sub("", line.removeprefix("E ").strip()))))


def _one_name_apart(earlier: tuple[str, ...], now: tuple[str, ...]) -> tuple[str, str] | None:
    if len(earlier) != len(now) or len(now) < 2:
        return None
    changed = {pair for pair in zip(earlier, now, strict=True) if pair[0] != pair[1]}
    if len(changed) != 1 or not all(map(_is_a_name, pair := changed.pop())):
        return None
    return pair[0].strip(QUOTES), pair[1].strip(QUOTES)


def _is_a_name(token: str) -> bool:
    return bool(token[0] in QUOTES or _IDENTIFIER.fullmatch(token)) and not _NO_NAME.fullmatch(token.strip(QUOTES))
