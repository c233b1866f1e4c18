"""Checks a mend or a salvage against the damaged text, knowing nothing of how it was made.

The damaged text, the result and the last good copy are each read into an outline by tokenizers that no mender uses:
every key, value and comment, with the path that brackets and indentation give it. `comparing` sets them side by side.

After NULs or garbage, and within a line whose brackets do not add up, the text does not show a value's parent. There
the checker refuses only what history contradicts. A comment that is removed from strict JSON counts as lost, since it
may be a server that someone commented out.
"""

import functools
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from fallbacks.checker.bracket_outline import JSON, read_bracketed
from fallbacks.checker.comparing import Differences, compare
from fallbacks.checker.excerpts import RECORD, Excerpts, excerpts, json_excerpts, json_lines_excerpts
from fallbacks.checker.outline import COMMENT, DEBRIS, VALUE, WORD, Outline, Part, words
from fallbacks.checker.paths import ITEM, KeyPath
from fallbacks.checker.toml_outline import read_toml
from fallbacks.checker.yaml_outline import read_yaml
from fallbacks.formats import Format

_FENCE = re.compile(r"(?m)^[ \t]*+(?:```|~~~)[`~]*+[ \t]*+\w*+[ \t]*+\r?$")
_BLOCKS = {
    Format.FRONT_MATTER: re.compile(r"(?ms)\A---[ \t]*+\r?\n(.*?)^---[ \t]*+\r?$"),
    Format.FENCED_YAML: re.compile(
        r"(?msi)^(?:```|~~~)[`~]*+[ \t]*+ya?ml[ \t]*+\r?\n(.*?)^(?:```|~~~)[`~]*+[ \t]*+\r?$"
    ),
}
_MEMBER = re.compile(r"""[\s,\]}]*+(?:["'][^"'\n]*+["']\s*+:|[\[{])|,""")
_SPACE = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f]|(?<=[:-])[\u200b\u2060\ufeff]++(?=\\S)")
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")
_LONG = 2**16


@dataclass(frozen=True)
class Loss:
    line: int
    path: tuple[str | None, ...] = ()
    """As far as it can be read. None stands for an item of a list."""
    is_comment: bool = False


@dataclass(frozen=True)
class Verdict:
    lost: tuple[Loss, ...] = ()
    """All that the damaged text has, and the result has not."""
    misplaced: tuple[Loss, ...] = ()
    """What the result has under a parent where it never was, as another type, or under a key that it doubles."""
    added: int = 0
    """How many values the result has that the damaged text has not."""
    is_lossless: bool = False


def check(damaged: str, result: str, format: Format, last_good: str | None = None) -> Verdict:
    """`result` and `last_good` parse."""
    damaged, result, old = (_plain(text) for text in (damaged, result, last_good or ""))
    if format in _BLOCKS:
        damaged, result, old = _without_prose(damaged, result, format), _block(result, format), _block(old, format)
        format = Format.YAML
    if format is Format.YAML and not all(text.lstrip().startswith(("[", "{")) for text in (damaged, result)):
        return _check_yaml(damaged, result, old)
    damaged = _FENCE.sub("", damaged) if _FENCE.match(damaged.lstrip()) or format is Format.JSONL else damaged
    if format is Format.TOML:
        return _verdict(excerpts(damaged, result, is_toml=True), old, read_toml)
    if format is Format.JSONL:
        return _verdict(json_lines_excerpts(damaged, result), old, _read_json_lines)
    if len(damaged) > _LONG and "\n" not in damaged and damaged.startswith(result.rstrip("]}")):
        # One line that was only cut short and closed: its brackets are all that can say where anything is.
        return Verdict((Loss(1),))
    return _verdict(*json_excerpts(_without_old_tail(damaged, result, old), result, old), _read_json)


def _plain(text: str) -> str:
    text = text.rstrip("\0")
    if not text.isascii():
        # A wide space, like a tab, has no one width.
        text = _INVISIBLE.sub("", _SPACE.sub(" ", text)).replace("\u3000", "\t")
    return text if "\n" in text else text.replace("\r", "\n")


def _read_json(text: str) -> Outline:
    outline = Outline()
    read_bracketed(outline, text, JSON)
    return outline


def _read_json_lines(text: str) -> Outline:
    """A record may go over several lines. The items of an array may have become records, so they are read as such."""
    outline, number, counted = Outline(), 1, 0
    for found in RECORD.finditer(text):
        number, counted = number + text.count("\n", counted, found.start()), found.start()
        read_bracketed(outline, found[0], JSON, line=number)
    for index, part in enumerate(outline.parts):
        if part.path[:1] == (ITEM,):
            depth = next((at for at, step in enumerate(part.path) if step is not ITEM), len(part.path))
            outline.parts[index] = part._replace(path=part.path[depth:])
    outline.parts = [part for part in outline.parts if part.path or part.kind not in "[{"]
    return outline


def _without_old_tail(damaged: str, result: str, old: str) -> str:
    """A tail loses nothing if it is a second copy of the document, or if history shows it to be an older version's."""
    document = result.strip()
    start = len(damaged) - len(damaged.lstrip())
    if not damaged.startswith(document, start):
        return damaged
    end = start + len(document)
    tail = damaged[end:].strip()
    whole = DEBRIS.sub("", tail[:3]) + tail[3:]
    is_old = old.rstrip().endswith(whole) and whole != old.strip()
    if is_old and _MEMBER.match(tail):
        # After a bracket too many come further members, which may well be as they were. They close one bracket more
        # than they open. Only a write in place leaves a tail that starts deeper, and it keeps the file's length.
        brackets = Counter(JSON.text.sub("", tail))
        depth = brackets["]"] + brackets["}"] - brackets["["] - brackets["{"]
        is_old = depth > 1 and len(damaged.encode("utf-8", "replace")) == len(old.encode("utf-8", "replace"))
    return damaged[:end] if tail == document or is_old else damaged


def _check_yaml(damaged: str, result: str, old: str) -> Verdict:
    """A tab in the indentation has no one width."""
    verdicts, has_tabs = [], bool(re.search(r"(?m)^ *+\t", damaged))
    texts = Excerpts(damaged, result) if has_tabs else excerpts(damaged, result, is_toml=False)
    for tab in (2, 4, 8, 1) if has_tabs else (2,):
        read = functools.partial(read_yaml, tab=tab)
        verdicts.append(_verdict(texts, old, read, trusts_indents=not has_tabs))
        if verdicts[-1].is_lossless:
            break
    return min(verdicts, key=lambda one: (not one.is_lossless, len(one.misplaced), len(one.lost)))


def _block(text: str, format: Format) -> str:
    found = _BLOCKS[format].search(text)
    return "\n" * text.count("\n", 0, found.start(1)) + found[1] if found else ""


def _without_prose(damaged: str, result: str, format: Format) -> str:
    """With blank lines in the place of the prose that the result has too. What is left is YAML, or was lost."""
    theirs, ours = (_BLOCKS[format].search(text) for text in (result, damaged))
    before, after = (result[: theirs.start(1)], result[theirs.end(1) :]) if theirs else ("", result)
    lines = damaged.split("\n")
    first = damaged.count("\n", 0, ours.start(1)) if ours else before.count("\n")
    last = first
    if ours and not DEBRIS.search(ours[1]) and damaged.endswith(after):
        last = damaged.count("\n", 0, ours.end(1))
    for prose, numbers in ((before, range(min(first, len(lines)))), (after, range(len(lines) - 1, last - 1, -1))):
        waiting = Counter(line.rstrip() for line in prose.split("\n"))
        for number in numbers:
            if waiting[line := lines[number].rstrip()] > 0:
                waiting[line] -= 1
                lines[number] = ""
    return "\n".join(lines)


def _verdict(texts: Excerpts, old: str, read: Callable[[str], Outline], *, trusts_indents: bool = True) -> Verdict:
    damaged, result, skipped = texts
    ours, theirs = read(damaged), read(result)
    found = compare(ours, theirs, functools.cache(lambda: read(old)), trusts_indents=trusts_indents)
    is_exact = not (found.misplaced or any(part.kind != WORD for part in found.lost) or DEBRIS.search(damaged))
    if is_exact and _keeps_every_word(damaged, result, ours, found):
        return Verdict(is_lossless=True)
    misplaced = found.misplaced or _invented(found.unexplained, damaged, old)
    lost, moved = (tuple(_loss(part, skipped) for part in parts) for parts in (found.lost, misplaced))
    return Verdict(lost, moved, len(found.unexplained))


def _keeps_every_word(damaged: str, result: str, outline: Outline, found: Differences) -> bool:
    """Words come in the same order, unless something was said twice or in two places: then all of it must be clear."""
    if words(_FENCE.sub("", damaged)) == words(_FENCE.sub("", result)):
        return True
    return found.is_in_order and not found.lost and not found.unexplained and bool(outline.parts)


def _invented(parts: list[Part], damaged: str, old: str) -> list[Part]:
    values = [part for part in parts if part.kind == VALUE]
    known = {*words(damaged), *words(old)} if values else set()
    return [part for part in values if not known.issuperset(words(part.text))]


def _loss(part: Part, skipped: int) -> Loss:
    return Loss(part.line + skipped, _readable(part.path) if part.kind != WORD else (), part.kind == COMMENT)


def _readable(path: KeyPath) -> tuple[str | None, ...]:
    return tuple(step if isinstance(step, str) else None for step in path if isinstance(step, str) or step is ITEM)
