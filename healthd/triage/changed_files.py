"""Which files have changed while an error was being worked on."""

import contextlib
import os
from collections import deque
from pathlib import Path

_MOST_ENTRIES = 20_000
_NOT_WORK = frozenset({"node_modules", "__pycache__", "venv", "target", "build", "dist", "vendor"})


def changed_since(root: Path, since: float) -> list[str]:
    """By their times, so that it needs no repository, and runs nothing that one configures."""
    changed, waiting, budget = [], deque([str(root)]), _MOST_ENTRIES
    while waiting and budget > 0:
        with contextlib.suppress(OSError), os.scandir(waiting.popleft()) as entries:
            for entry in entries:
                if (budget := budget - 1) < 0:
                    break
                if not entry.is_dir(follow_symlinks=False):
                    if entry.stat(follow_symlinks=False).st_mtime >= since:
                        changed.append(os.path.relpath(entry.path, root))
                elif entry.name not in _NOT_WORK and not entry.name.startswith("."):
                    waiting.append(entry.path)
    return sorted(changed)
