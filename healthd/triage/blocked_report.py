"""The BLOCKED report, for the person who has to take over."""

import contextlib
import os
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from healthd.redact import printable
from healthd.triage.ledger import Attempt, Case
from healthd.triage.policy import next_level, user_must
from healthd.triage.rules import TRANSIENT, data

_MOST_FILES = 40
_MOST_ENTRIES = 20_000
_NOT_WORK = frozenset({"node_modules", "__pycache__", "venv", "target", "build", "dist", "vendor"})


def blocked_report(case: Case, attempts: Sequence[Attempt], changed: Sequence[str]) -> str:
    files = list(dict.fromkeys([*(name for one in attempts for name in one.files), *changed]))
    more = [f"and {len(files) - _MOST_FILES} more"] if len(files) > _MOST_FILES else []
    tried = [
        f"{number}. {one_line(one.strategy)}: {one.outcome}" + (f" ({one_line(one.note)})" if one.note else "")
        for number, one in enumerate(attempts, 1)
    ]
    facts = f"{case.category}, {case.nature}, signature {case.signature}"
    sections = {
        "Error": [facts, "", *(f"    {line}" for line in _quoted(case))],
        "Attempts and results": tried or ["None recorded."],
        "Likely cause": [case.cause],
        "Next steps": [f"- {step}" for step in _next_steps(case, attempts)],
        "Files changed": [f"- {one_line(name)}" for name in (*files[:_MOST_FILES], *more)] or ["None known."],
    }
    body = "".join(f"\n### {title}\n\n" + "\n".join(lines) + "\n" for title, lines in sections.items())
    return f"## Task Status: BLOCKED\n{body}"


def headline(case: Case) -> str:
    return one_line(case.error.partition("\n")[0].strip("_ "))[:120] or "no error message"


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _quoted(case: Case) -> list[str]:
    command = [f"$ {one_line(case.command)}"] if case.command else []
    return [printable(line) for line in (*command, *case.error.split("\n"))]


def _next_steps(case: Case, attempts: Sequence[Attempt]) -> list[str]:
    if case.needs_the_user:
        return [user_must(case)]
    if case.nature == TRANSIENT:
        return [case.advice, "Run it again once the cause has passed."]
    level = data("guidance")["levels"][next_level(attempts) - 1]
    return [case.advice, f"Not yet tried, {level['name']}: {level['advice']}", user_must(case)]


def changed_since(root: Path, since: float) -> list[str]:
    """Files are told by their times, so that it needs no repository, and runs nothing that one configures."""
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
