"""Who sent an event, and what it says in the usual words. One agent may run the hooks that were written for another."""

import contextlib
import os

from healthd.app.hook_files import Facts, HookFiles, decode


def borrower(declared: dict[str, Facts], agent: str, event: Facts) -> str:
    """The agent that sent this to a hook of `agent`'s, if it is another. It may be its child, so no variable tells."""
    if "transcript_path" in event:
        return ""
    others = (name for name, dialect in declared.items() if dialect.get("borrows_from") == agent)
    return next((name for name in others if any(key in event for key in declared[name]["signs"])), "")


def in_usual_words(dialect: Facts, event: Facts) -> Facts:
    keys = (dialect.get("keys") or {}).items()
    usual = event | {name: event[own] for name, owns in keys for own in owns.split() if own in event}
    for signs, name in (dialect.get("unnamed") or {}).items():
        if all(key in event for key in signs.split()):
            usual.setdefault("hook_event_name", name)
    if isinstance(given := usual.get("tool_input"), str) and given.startswith("{"):
        usual["tool_input"] = decode(given.encode(errors="replace"))
    return usual


def is_our_turn(hook_files: HookFiles, session: str, hook: str, started: str | None) -> bool:
    """Of several hooks that get a session's events one after another, only the first answers.

    `started` is the time in the event of a start. A session that is resumed may have other hooks than before.
    """
    try:
        with open(os.open(hook_files.file("teller", session), os.O_RDONLY | os.O_NONBLOCK), "rb") as record:
            first, _, since = record.read(4096).decode(errors="replace").partition("\n")
    except OSError:
        first = since = ""
    if first and started in (None, since):
        return first == hook
    with contextlib.suppress(OSError):
        hook_files.make_folder()
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK
        with open(os.open(hook_files.file("teller", session), flags, 0o600), "wb") as record:
            record.write(f"{hook}\n{started or ''}".encode(errors="replace"))
    return True
