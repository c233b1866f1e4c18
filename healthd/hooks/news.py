"""Tell each session once what healthd has changed under it."""

import fcntl
import os
import time

from healthd.app.hook_files import HookFiles

_SHOWN = 4
_UNSEEN_SESSION_NS = 300 * 10**9
"""A session whose start no hook saw is taken to be this old."""


def begin(hook_files: HookFiles, session: str) -> None:
    """Nothing before now is news to this session."""
    try:
        _advance(hook_files, session, time.time_ns())
    except OSError:
        return


def untold(hook_files: HookFiles, session: str, scopes: list[str]) -> str:
    news = sorted(
        (change for scope in scopes for change in hook_files.read("news", scope).get("news", ())),
        key=lambda one: one[0],
    )
    try:
        told_until = _advance(hook_files, session, news[-1][0]) if news else 0
    except OSError:
        # Without a record of having told it, it would be told after every call.
        return ""
    lines = [f"- {text}" for at, text in news if at > told_until]
    if not lines:
        return ""
    more = [f"- And {len(lines) - _SHOWN} more; `healthd history` lists them."] if len(lines) > _SHOWN else []
    heading = "healthd has changed files during this session. Read them again before you rely on them:"
    return "\n".join([heading, *lines[-_SHOWN:], *more])


def _advance(hook_files: HookFiles, session: str, until: int) -> int:
    """Returns until when the session had been told. Raises OSError if a parallel call is telling it."""
    hook_files.make_folder()
    descriptor = os.open(hook_files.file("told", session), os.O_RDWR | os.O_CREAT | os.O_NONBLOCK, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        stored = os.read(descriptor, 20)
        before = int(stored) if stored.isdigit() else time.time_ns() - _UNSEEN_SESSION_NS
        if until > before:
            os.pwrite(descriptor, b"%020d" % until, 0)
        return before
    finally:
        os.close(descriptor)
