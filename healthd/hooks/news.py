"""Tell each session once what healthd has changed under it."""

import contextlib
import os
import time

from healthd.app.hook_files import HookFiles

_SHOWN = 4
_UNSEEN_SESSION_NS = 300 * 10**9
"""A session whose start no hook saw is taken to be this old."""


def begin(hook_files: HookFiles, session: str) -> None:
    """Nothing before now is news to this session."""
    with contextlib.suppress(OSError):
        hook_files.make_folder()
        _advance(hook_files.file("told", session), time.time_ns())


def untold(hook_files: HookFiles, session: str, scopes: list[str]) -> str:
    news = [change for scope in scopes for change in hook_files.read("news", scope).get("news", ())]
    news.sort(key=lambda one: one[0])
    file = hook_files.file("told", session)
    if not news or news[-1][0] <= _told_until(file):
        return ""
    # Only now, since a quiet call has no time for these imports.
    from pathlib import Path

    from healthd.system.locks import locked

    try:
        with locked(Path(file), wait=0):
            told_until = _advance(file, news[-1][0])
    except OSError:
        # A parallel call is telling it. Or there is no record of telling it, and it would be told after every call.
        return ""
    lines = [f"- {text}" for at, text in news if at > told_until]
    if not lines:
        return ""
    more = [f"- And {len(lines) - _SHOWN} more; `healthd history` lists them."] if len(lines) > _SHOWN else []
    heading = "healthd has changed files during this session. Read them again before you rely on them:"
    return "\n".join([heading, *lines[-_SHOWN:], *more])


def _told_until(file: str) -> int:
    try:
        with open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as record:
            return int(record.read(20))
    except (OSError, ValueError):
        return time.time_ns() - _UNSEEN_SESSION_NS


def _advance(file: str, until: int) -> int:
    """Returns the time that the file held. It is written in place, since it is also the lock."""
    before = _told_until(file)
    if until > before:
        with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o600), "wb") as record:
            record.write(b"%020d" % until)
    return before
