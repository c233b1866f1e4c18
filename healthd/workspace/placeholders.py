"""Values that a redaction placeholder has replaced, as when a program or a model saves what it was shown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from fallbacks.editing.paths import MISSING, Keys
from fallbacks.values import is_hollow
from healthd.redact.spans import compiled
from healthd.workspace.losses import has_sentinel

_SENTINEL = r"__[A-Z][A-Z_]*_REDACTED__"
_WORDS = "redacted|masked|hidden|filtered|censored|scrubbed|omitted"
_LABEL = (
    rf"{_SENTINEL}"
    rf"|(?i:[\[<«({{]{{1,2}}(?:[\w-]{{1,30}}[ _:-])?(?:{_WORDS})(?:[ _:-][^\]>»)}}]{{0,40}})?[\]>»)}}]{{1,2}})"
    rf"|[*_]{{2,3}}(?i:{_WORDS})[*_]{{2,3}}|(?<![A-Za-z${{])REDACTED(?![A-Za-z])"
    r"|(?i:<?\byour[_ -](?:[a-z]{1,20}[_ -]){0,4}(?:key|token|secret|password)(?:[_ -]here)?\b>?)"
)
# `./...` is how Go names every package.
_FILLER = r"\*{3,}|[•●]{3,}|(?<![/.])\.{3,}|…|[xX]{6,}"
_MARK = f"{_LABEL}|{_FILLER}"
_SHORTENED_TOKEN = rf"(?:Bearer )?(?=.*[\d_*•-])[\w-]{{0,14}}(?:{_FILLER})[\w-]{{0,8}}"
_TOKEN = r"(?:Bearer )?(?=\S*\d)\S{12,}"
_NEEDLES = (
    *(word.encode() for word in _WORDS.split("|")),
    *(mark.encode() for mark in ("your", "***", "...", "xxxxxx", "…", "•", "●", r"\u2026", r"\u2022", r"\u25cf")),
)
_CONTEXT = 16
_BLOCK, _FARTHEST_SHIFT = 4096, 65536
_LONGEST_VALUE = 16384


class Redacted(NamedTuple):
    keys: Keys
    real: Any
    """MISSING where no copy has it."""


def may_have_placeholder(data: bytes, earlier: bytes = b"") -> bool:
    """False only if `data` has no agent's sentinel, and no placeholder that `earlier` lacks. Nothing is parsed."""
    return has_sentinel(data) or any(_marks_in(new) - _marks_in(old) for new, old in _changed_parts(data, earlier))


def redacted_in(present: Any, copies: Iterable[Any], older: Iterable[Any] = ()) -> list[Redacted]:
    """`copies` go back to the last good one, newest first. A sentinel is never valid, so `older` count for it too."""
    marked, found = dict(_marked(present, ())), dict[Keys, Any]()
    sentinels = {keys: text for keys, text in marked.items() if compiled(_SENTINEL).fullmatch(text)}
    for documents, wanted in ((copies, marked), (older, sentinels)):
        for document in documents if wanted.keys() - found.keys() else ():
            for keys in wanted.keys() - found.keys():
                was = _counterpart(document, present, keys)
                if _is_real(was, marked[keys]):
                    found[keys] = was if _hides(marked[keys], was) else MISSING
    return [
        Redacted(keys, found.get(keys, MISSING))
        for keys in marked
        if keys in sentinels or found.get(keys, MISSING) is not MISSING
    ]


def _changed_parts(data: bytes, earlier: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Pairs of what lies between the blocks that both have. A busy file changes in few places."""
    done = done_earlier = 0
    for start in (*range(0, len(data), _BLOCK), len(data)):
        block, expected = data[start : start + _BLOCK], done_earlier + start - done
        if not block:
            at = len(earlier)
        elif earlier.startswith(block, expected):
            at = expected
        elif (at := earlier.find(block, max(done_earlier, expected - _FARTHEST_SHIFT), expected + _FARTHEST_SHIFT)) < 0:
            continue
        if (start, at) != (done, done_earlier):
            new = data[max(0, done - _CONTEXT) : start + _CONTEXT]
            yield new, earlier[max(0, done_earlier - _CONTEXT) : at + _CONTEXT]
        done, done_earlier = start + len(block), at + len(block)


def _marks_in(data: bytes) -> Counter[bytes]:
    """Each with the text around it, so that one that came does not pass for one that went."""
    text, marks = data.lower(), Counter[bytes]()
    for needle in _NEEDLES:
        at = text.find(needle)
        while at >= 0:
            marks[text[max(0, at - _CONTEXT) : at + len(needle) + 2]] += 1
            at = text.find(needle, at + len(needle))
    return marks


def _marked(value: Any, keys: Keys) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, str):
        if len(value) <= _LONGEST_VALUE and (compiled(_MARK).search(value) or value.lower() == "redacted"):
            yield keys, value
    # Without quotes, YAML reads `[REDACTED]` as a list.
    elif value in (["REDACTED"], ["masked"]):
        yield keys, f"[{value[0]}]"
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _marked(inner, (*keys, key))


def _is_real(was: Any, text: str) -> bool:
    if isinstance(was, str) and was != text and len(was.split()) > 2:
        # A script or a sentence may have dots of its own.
        was = was.replace("...", "")
    return was is not MISSING and not is_hollow(was) and not any(_marked(was, ()))


def _hides(text: str, was: Any) -> bool:
    """Whether `text` is `was` with all or some of it blanked out, and not just another value."""
    if compiled(_LABEL).fullmatch(text):
        return True
    if compiled(_FILLER).fullmatch(text):
        return any(map(str.isalnum, str(was)))
    if not isinstance(was, str) or len(was) > _LONGEST_VALUE:
        return False
    is_a_token = compiled(_TOKEN).fullmatch(was) is not None
    if text.lower() == "redacted" or (is_a_token and compiled(_SHORTENED_TOKEN).fullmatch(text)):
        return is_a_token
    hidden = _between(compiled(_MARK).split(text), was)
    if not hidden or compiled(_LABEL).search(text):
        return bool(hidden)
    # Prose has dots and stars of its own, and a secret has no spaces.
    least = 3 if "***" in text else 8
    return all(len(part) >= least and not re.search(r"\s", part) for part in hidden)


def _between(pieces: list[str], whole: str) -> list[str]:
    """What `whole` has between these pieces. Empty unless it has them all, in order, from its start to its end."""
    first, *middle, last = pieces
    if not (whole.startswith(first) and whole[len(first) :].endswith(last)):
        return []
    rest, hidden = whole[len(first) : len(whole) - len(last)], []
    for piece in filter(None, middle):
        part, is_there, rest = rest.partition(piece)
        if not is_there:
            return []
        hidden.append(part)
    return [*hidden, rest] if all([*hidden, rest]) else []


def _counterpart(was: Any, now: Any, keys: Keys) -> Any:
    for key in keys:
        if isinstance(was, dict) and isinstance(now, dict):
            was = was.get(key, MISSING)
        elif isinstance(was, list) and isinstance(now, list) and isinstance(key, int):
            was = _same_item(was, now, key)
        else:
            return MISSING
        now = now[key]
    return was


def _same_item(was: list[Any], now: list[Any], index: int) -> Any:
    """Items shift as others come and go, and one secret must never be put in the place of another."""
    item = now[index]
    if was.count(item) >= now.count(item):
        return item
    kept = set(map(repr, now))
    changed = [at for at, one in enumerate(was) if repr(one) not in kept]
    if isinstance(item, dict):
        for name in ("id", "name", "matcher"):
            if name in item and not any(_marked(item[name], ())):
                changed = [at for at in changed if isinstance(was[at], dict) and was[at].get(name) == item[name]]
    elif isinstance(item, str):
        changed = [at for at in changed if _hides(item, was[at])]
        if len(compiled(_MARK).sub("", item)) < 3:
            # Nothing but its place tells what it was, such as the flag before it.
            is_after_another = index > 0 and isinstance(now[index - 1], str) and now[index - 1] in was
            follows = [at for at in changed if is_after_another and was[at - 1 : at] == [now[index - 1]]]
            changed = follows or [at for at in changed if at == index and len(was) == len(now)]
    if len(changed) > 1 and len(was) == len(now):
        changed = [at for at in changed if at == index]
    return was[changed[0]] if len(changed) == 1 else MISSING
