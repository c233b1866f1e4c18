"""Glob patterns, matched so that every folder looked into is known, and can be watched."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator, Sequence

from healthd.errors import HealthdError
from healthd.probes.files import is_folder, or_none
from healthd.system.deadline import entries_of

MAX_FOLDERS = 20_000
NEVER_ENTERED = frozenset({".git", "node_modules", "__pycache__", ".venv"})
Listener = Callable[[str, str], None]


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text or re.search(r"\[.+\]", text) is not None


def name_matches(name: str, part: str) -> bool:
    """As in a shell, a wildcard skips names that start with a dot."""
    if name in NEVER_ENTERED or name.startswith(".healthd-") or (name[:1] == "." and part[:1] != "."):
        return name == part
    return fnmatch.fnmatchcase(name, part)


def path_matches(names: Sequence[str], parts: Sequence[str]) -> bool:
    ends = {0}
    for part in parts:
        if part == "**":
            for start in range(min(ends, default=len(names)), len(names)):
                if start in ends and name_matches(names[start], "*"):
                    ends.add(start + 1)
        else:
            ends = {end + 1 for end in ends if end < len(names) and name_matches(names[end], part)}
    return len(names) in ends


def split(pattern: str) -> list[str]:
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    return [*parts, "*"] if parts[-1:] == ["**"] else parts


def find(folder: str, parts: Sequence[str], looked_into: Listener) -> Iterator[str]:
    """The paths, other than folders, that match. `**` follows no symlink, so it cannot loop."""
    waiting, seen = [(folder, 0)], set()
    while waiting:
        here, depth = place = waiting.pop()
        if place in seen:
            continue
        seen.add(place)
        if len(seen) > MAX_FOLDERS:
            raise HealthdError("limit", f"The pattern {'/'.join(parts)} reaches over {MAX_FOLDERS} folders.")
        part, is_last = parts[depth], depth == len(parts) - 1
        looked_into(here, part)
        if part == "**":
            waiting.append((here, depth + 1))
            waiting += [(one.path, depth) for one in _entries(here, "*") if one.is_dir(follow_symlinks=False)]
            continue
        for entry in _entries(here, part):
            leads_on = is_folder(entry.path) if entry.is_symlink() else entry.is_dir()
            if is_last and not leads_on:
                yield entry.path
            elif leads_on and not is_last:
                waiting.append((entry.path, depth + 1))


def _entries(folder: str, part: str) -> list[os.DirEntry[str]]:
    return [entry for entry in or_none(entries_of, folder) or () if name_matches(entry.name, part)]
