import itertools
import shlex
from typing import Any

import click

from healthd.app.status import guarded_files, status
from healthd.app.whereabouts import look_for_registered
from healthd.cli.common import counted, emit_json, say, start_folder, wants_json
from healthd.cli.render import COLOURS
from healthd.redact import printable
from healthd.store import Store

_CONSENTS_LISTED = 5


@click.command("status")
@click.option("--files", is_flag=True, help="Also list the guarded files of the home and of every workspace.")
def command(files: bool) -> None:
    """Say whether the daemon runs, and how each workspace is.

    \b
    Examples:
      healthd status
      healthd status --files
      healthd status --json
    """
    store = Store()
    look_for_registered(store, start_folder())
    facts = status(store)
    if files:
        facts["files"] = guarded_files(store)
    if wants_json():
        emit_json(facts)
        return
    if facts["running"]:
        polling = " It polls, because file events are not to be had." if facts["watching"] == "polling" else ""
        say(
            f"The daemon is {'running' if facts['ready'] else 'starting'} (pid {facts['pid']}).{polling}",
            "green",
        )
    elif not facts["notes"]:
        say("The daemon is not running. Start it with `healthd run`, or `healthd service install`.", "yellow")
    for problem in facts["settings_problems"]:
        say(printable(problem), "red")
    for note in facts["notes"]:
        say(printable(note), "yellow")
    for scope in filter(None, [*facts["workspaces"], facts["home"]]):
        _show_scope(scope, facts["ready"])
    if files:
        _show_files(facts["files"])


def _show_files(files: list[dict[str, Any]]) -> None:
    for root, group in itertools.groupby(files, lambda one: one["workspace"]):
        lines = [f"  {printable(one['path'])}{' (gone)' * one['gone']}" for one in group]
        say(f"\n{counted(len(lines), 'guarded file')} of {printable(root)}:")
        say("\n".join(lines))
    if not files:
        say("No file is guarded. Run `healthd init` in a project that an agent uses.")


def _show_scope(scope: dict[str, Any], is_ready: bool) -> None:
    if scope["gone"]:
        forget = f"healthd forget {shlex.quote(scope['path'])}"
        say(printable(f"{scope['path']}: gone. It is guarded again once it is back; or run `{forget}`."), "yellow")
        return
    unreported = "nothing to guard" if is_ready else "not checked yet"
    notes = [scope["status"], counted(scope["files"], "file")] if scope["status"] else [unreported]
    notes += [f"{' and '.join(scope['unchecked'])} not fully checked"] * bool(scope["unchecked"])
    notes += ["safe mode"] * (scope["mode"] == "safe")
    notes += [f"{counted(scope['queued'], 'memory write')} queued"] * bool(scope["queued"])
    notes += [f"{label} {scope[key]}" for key, label in _TIMES.items() if scope[key]]
    say(f"{printable(scope['path'])}: {', '.join(notes)}", COLOURS.get(scope["status"]))
    for pending in scope["pending_consents"][:_CONSENTS_LISTED]:
        say(f"  Waiting for consent (`healthd recover`): {printable(pending['summary'])}")
    if (more := len(scope["pending_consents"]) - _CONSENTS_LISTED) > 0:
        say(f"  And {more} more, which `healthd diagnose` lists.")


_TIMES = {"paused_until": "paused until", "last_check": "last checked"}
