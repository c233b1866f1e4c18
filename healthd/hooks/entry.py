"""One hook call: read the event, print what there is to say, and exit 0 whatever happens."""

import _thread
import contextlib
import json
import os
import select
import time

from healthd.app.hook_files import HOME, Facts, HookFiles, decode
from healthd.hooks import dialects, news
from healthd.system import places

_LONGEST_CALL_SECONDS = 5.0
_SILENT_INPUT_SECONDS = 1.0
_LARGEST_EVENT = 32 * 2**20


def serve(arguments: list[str]) -> None:
    """Never returns."""
    try:
        # A thread, since no signal handler runs while a call is stuck on a dead mount.
        _thread.start_new_thread(_give_up_later, ())
        _answer(arguments)
    except BaseException:
        if os.environ.get("HEALTHD_DEBUG"):
            import traceback

            traceback.print_exc()
    finally:
        os._exit(0)


def _give_up_later() -> None:
    time.sleep(_LONGEST_CALL_SECONDS)
    os._exit(0)


def _answer(arguments: list[str]) -> None:
    chosen = arguments.pop(arguments.index("-C") + 1) if "-C" in arguments[:-1] else None
    agent = next((word for word in arguments if not word.startswith("-")), None)
    if agent is None or os.isatty(0):
        os.write(2, b"healthd: `hook AGENT` reads an agent's event on standard input. See `healthd hook --help`.\n")
        return
    event = _read_event()
    hook_files = HookFiles(places.state_home())
    dialect = dialects.choose(hook_files, agent, event.get("hook_event_name"))
    event |= {usual: event[own] for usual, own in (dialect.get("keys") or {}).items() if own in event}
    name = event.get("hook_event_name", "")
    if not dialects.has_event(dialect, name):
        return
    folder, with_home = os.path.realpath(chosen or _folder_of(event)), "--no-home" not in arguments
    session = f"{agent} {event.get('conversation_id') or event.get('session_id')}"
    scopes = [*_upwards(folder), *([HOME] if with_home else [])]
    # With both a user's and a project's hook installed, each failure would count twice towards a loop,
    # and the person would see each alert twice.
    users_hook = hook_files.file("user", session)
    told, alert = [], ""
    # An agent may have only one event, before each turn.
    is_later_turn = isinstance(extra := event.get("extra"), dict) and extra.get("is_first_turn") is False
    if name in dialect["starts"] and not is_later_turn:
        from healthd.hooks.limits import limits

        # A session that goes on has read files before, and has to hear what became of them.
        if event.get("source") in ("resume", "compact"):
            told.append(news.untold(hook_files, session, scopes))
        news.begin(hook_files, session)
        if "--project" not in arguments:
            _touch(users_hook)
        for_model, for_person = limits(hook_files, folder, with_home)
        told.append(for_model)
        if for_person and not ("--project" in arguments and os.path.exists(users_hook)):
            alert = for_person
    else:
        told.append(news.untold(hook_files, session, scopes))
        if name in dialect["tool_results"] and not ("--project" in arguments and os.path.exists(users_hook)):
            # Before the news, since a BLOCKED report is known by its first line.
            told.insert(0, _loop_warning(agent, event))
    if text := "\n".join(filter(None, told)):
        print(json.dumps(dialects.reply(dialect, name, text, alert)), flush=True)


def _read_event() -> Facts:
    parts, size = [], 0
    while select.select([0], [], [], _SILENT_INPUT_SECONDS)[0] and (part := os.read(0, 2**20)):
        size += len(part)
        # The rest is still read, since an agent may take a broken pipe for a failure.
        if size <= _LARGEST_EVENT:
            parts.append(part)
    return decode(b"".join(parts)) if size <= _LARGEST_EVENT else {}


def _folder_of(event: Facts) -> str:
    roots = event.get("workspace_roots")
    named = [event.get("cwd"), *(roots if isinstance(roots, list) else ())]
    return next((folder for folder in named if isinstance(folder, str) and folder), ".")


def _upwards(folder: str) -> list[str]:
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *_upwards(parent)]


def _touch(file: str) -> None:
    with contextlib.suppress(OSError):
        os.close(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NONBLOCK, 0o600))


def _loop_warning(agent: str, event: Facts) -> str:
    # The news counts as told by now, so it must get out whatever happens here.
    try:
        from healthd.hooks.loops import on_tool_event

        return on_tool_event(agent, event)
    except Exception:
        return ""
