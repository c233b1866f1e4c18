import datetime
import itertools
import shlex
from typing import Any

import click

from healthd.app.status import guarded_files, status, with_the_home
from healthd.app.whereabouts import look_for_registered
from healthd.cli.common import COLOURS, emit_json, say, start_folder, verbose_option, wants_all, wants_json
from healthd.cli.screen import ROWS, Block, Line, fit, rows_of, show_lines
from healthd.model.wording import counted, spoken
from healthd.redact import printable
from healthd.store import Store
from healthd.system import places

_CONSENTS_LISTED = 2
_GRAVEST_FIRST = ("critical", "degraded", "gone", "not checked", "healthy")


@click.command("status")
@click.option("--files", is_flag=True, help="Also list the guarded files of the home and of every workspace.")
@verbose_option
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
    head = _daemon_lines(facts)
    show_lines([*head, *_scope_lines(with_the_home(store, facts), facts, ROWS - rows_of(head))])
    if files:
        _show_files(facts["files"])


def _show_files(files: list[dict[str, Any]]) -> None:
    for root, group in itertools.groupby(files, lambda one: one["workspace"]):
        lines = [f"  {printable(one['path'])}{' (gone)' * one['gone']}" for one in group]
        say(f"\n{counted(len(lines), 'guarded file')} of {printable(root)}:")
        say("\n".join(lines))
    if not files:
        say("No file is guarded. Run `healthd init` in a project that an agent uses.")


def _daemon_lines(facts: dict[str, Any]) -> list[Line]:
    lines = []
    if facts["running"]:
        polling = " It polls, because file events are not available." if facts["watching"] == "polling" else ""
        state = "running" if facts["ready"] else "starting"
        lines.append(Line(f"The daemon is {state} (pid {facts['pid']}).{polling}", "green"))
    elif not facts["notes"]:
        advice = "Start it with `healthd run`, or `healthd service install`."
        lines.append(Line(f"The daemon is not running. {advice}", "yellow"))
    lines += [Line(problem, "red") for problem in facts["settings_problems"]]
    return lines + [Line(note, "yellow") for note in facts["notes"]]


def _scope_lines(scopes: list[dict[str, Any]], facts: dict[str, Any], rows: int) -> list[Line]:
    scopes = sorted(scopes, key=lambda one: (_GRAVEST_FIRST.index(_state_of(one)), one["path"] != places.user_home()))
    blocks, ending = [_scope_block(one, facts["ready"]) for one in scopes], _next_lines(scopes[0])
    fitted = fit(blocks, 10**9 if wants_all() else rows - rows_of(ending) - 1)
    rest = [_state_of(one) for one in scopes[len(scopes) - fitted.left_out :]]
    counts = ", ".join(f"{rest.count(one):,} {one}" for one in dict.fromkeys(rest))
    more = [Line(f"... and {counted(len(rest), 'more workspace')}: {counts}.")] * bool(rest)
    return [*fitted.lines, *more, *[Line("Add --verbose for every detail.")] * (not fitted.is_whole), *ending]


def _state_of(scope: dict[str, Any]) -> str:
    return "gone" if scope["gone"] else scope["status"] or "not checked"


def _scope_block(scope: dict[str, Any], is_ready: bool) -> Block:
    if scope["gone"]:
        forget = f"healthd forget {shlex.quote(scope['path'])}"
        return [[Line(f"{scope['path']}: gone. It is guarded again once it is back; or run `{forget}`.", "yellow")]]
    empty = "no agent has files here yet" if scope["path"] == places.user_home() else "nothing to guard"
    unreported = empty if is_ready else "not checked yet"
    notes = [scope["status"], counted(scope["files"], "file")] if scope["status"] else [unreported]
    notes += ["safe mode"] * (scope["mode"] == "safe")
    notes += [f"{counted(scope['queued'], 'memory write')} queued"] * bool(scope["queued"])
    notes += [f"paused until {_spoken(scope['paused_until'])}"] if scope["paused_until"] else []
    notes += [f"{' and '.join(scope['unchecked'])} not fully checked"] * bool(scope["unchecked"])
    checked = [f"last checked {_spoken(scope['last_check'])}"] if scope["last_check"] else []
    short, long = (
        Line(f"{scope['path']}: {', '.join(parts)}", COLOURS.get(scope["status"])) for parts in (notes, notes + checked)
    )
    waiting = [Line(f"  Waiting for consent: {one['summary']}") for one in scope["pending_consents"]]
    if waiting[_CONSENTS_LISTED:] and not wants_all():
        waiting = [Line(f"  {len(waiting):,} repairs are waiting for your consent.")]
    return [[short], [short, *waiting], [long, *waiting]]


def _next_lines(gravest: dict[str, Any]) -> list[Line]:
    if _state_of(gravest) not in ("critical", "degraded"):
        return []
    command = f"healthd diagnose {shlex.quote(gravest['path'])}"
    return [Line(), Line("Next step: see what is wrong, and how to repair it.", bold=True), Line(f"  $ {command}")]


def _spoken(timestamp: str) -> str:
    return spoken(datetime.datetime.fromisoformat(timestamp).timestamp())
