"""Name what a salvage lost. No value is shown: it may be a secret."""

import re
from collections.abc import Hashable, Iterable, Iterator

from fallbacks.checker import Loss, Verdict
from fallbacks.formats import Format
from fallbacks.salvaging.source import SourceText
from fallbacks.salvaging.tree import Box, Gap, child_path, keys_in

_NAMED = re.compile(r"(.*?) \((from )?line (\d+): ", re.DOTALL)
_RUN = re.compile(r"\blines (\d{1,8}) to (\d{1,8})\b")
_MOST_NAMED = 1000
_KEYS_SHOWN = 8


def losses(box: Box, source: SourceText, path: str = "") -> Iterator[tuple[str, bool]]:
    """Each thing that was lost, and whether that was because it has two readings."""
    index = 0
    for item in box.items:
        if isinstance(item, Gap):
            if not item.is_echo:
                named = item.key is not None or (path and box.is_list is None)
                what = child_path(path, item.key, 0) if item.key is not None else path
                what = what if named else f"part of {path or 'the document'}"
                yield f"{what} (line {source.line_of(item.at)}: {item.why})", item.is_ambiguous
            if item.swallowed:
                start, end, keys = item.swallowed
                first, last = source.line_of(start), source.line_of(end - 1)
                lines = f"line {first}" + f" to {last}" * (last > first)
                why = "intact, but it reads as part of the damage before it"
                yield f"{_listed(keys) or 'values'} (from {lines}: {why})", False
        elif not item.is_placed:
            if names := _listed(keys_in(item)):
                why = "intact, but the damage hides what it belongs to"
                yield f"{names} (from line {source.line_of(item.at)}: {why})", False
        else:
            if item.box is not None and not item.is_old:
                yield from losses(item.box, source, child_path(path, item.key, index))
            index += 1


def _listed(keys: Iterable[Hashable]) -> str:
    names = [child_path("", key, 0) for key in dict.fromkeys(keys)]
    more = f" and {len(names) - _KEYS_SHOWN:,} more" if len(names) > _KEYS_SHOWN else ""
    return ", ".join(names[:_KEYS_SHOWN]) + more


def completed(lost: tuple[str, ...], verdict: Verdict, format: Format) -> tuple[str, ...]:
    """A salvage's own list, with what the checker found."""
    if "everything" in lost:
        return lost
    named = [found for one in lost if (found := _NAMED.match(one))]
    lines = {int(found[3]) for found in named}
    lines.update(line for one in lost for run in _RUN.findall(one) for line in range(int(run[0]), int(run[1]) + 1))
    unplaced = {key: int(one[3]) for one in named[::-1] if one[2] for key in one[1].split(", ")}
    names = {re.sub(r"\[\d+\]", "[]", name) for found in named for name in found[1].split(", ")}
    keys: dict[str, set[int]] = {}
    comments, others = set(), set()
    for loss in verdict.lost:
        if loss.is_comment:
            comments.add(loss.line)
        elif format is Format.JSONL or not any(loss.path) or len(keys) >= _MOST_NAMED:
            others.add(loss.line)
        elif not _is_named(loss, names, loss.line in lines) and not _is_unplaced(loss, unplaced):
            keys.setdefault(_name(loss.path), set()).add(loss.line)
    # A container whose members are all named needs no word of its own.
    holders = {name[: found.start()] for name in (*keys, *names) for found in re.finditer(r"[.\[]", name)}
    more = [f"{name} ({_lines(at)})" for name, at in keys.items() if name not in holders]
    if comments:
        more.append(f"{'a comment' if len(comments) == 1 else 'comments'} ({_lines(comments)})")
    if others := others - lines - {line for at in keys.values() for line in at}:
        more.append(f"text that could not be read ({_lines(others)})")
    return (*lost, *more) or ("nothing that can be named, but the result could not be confirmed as what was meant",)


def _is_named(loss: Loss, names: set[str], is_on_named_line: bool) -> bool:
    """To name a key is to name all that it holds. To name one item of a list is not to name the others."""
    name = _name(loss.path)
    if f"part of {name}" in names or (is_on_named_line and f"part of {name.removesuffix('[]')}" in names):
        return True
    holders = (loss.path[:size] for size in range(len(loss.path), 0, -1))
    return any(_name(path) in names and (is_on_named_line or None not in path) for path in holders)


def _is_unplaced(loss: Loss, first_lines: dict[str, int]) -> bool:
    """What is intact but has lost its parent is named by its own key alone."""
    return any(first_lines.get(step, loss.line + 1) <= loss.line for step in loss.path if step)


def _name(path: tuple[str | None, ...]) -> str:
    name = ""
    for step in path:
        name = f"{name}[]" if step is None else child_path(name, step, 0)
    return name


def _lines(numbers: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and (runs[-1][1] == number - 1 or len(runs) >= _MOST_NAMED):
            runs[-1][1] = number
        else:
            runs.append([number, number])
    spelt = ", ".join(str(first) if first == last else f"{first} to {last}" for first, last in runs)
    return f"line{'s' * (not spelt.isdigit())} {spelt}"
