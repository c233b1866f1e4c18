import os
from dataclasses import replace
from pathlib import Path

import click

from healthd.app import bmad_setup, starter
from healthd.app.reporting import merge
from healthd.app.session import Session
from healthd.app.status import daemons_elsewhere
from healthd.app.workspaces import hand_over, register
from healthd.cli.common import FOLDER, can_ask, emit_json, open_session, say, start_folder, wants_json
from healthd.cli.overview import overview_lines
from healthd.cli.render import show_report
from healthd.cli.screen import show_lines
from healthd.errors import HealthdError
from healthd.layouts.bmad.tools import DEFAULT_TOOL
from healthd.model.codes.guard import UNGUARDED
from healthd.model.report import Action, Report
from healthd.model.wording import counted
from healthd.redact import printable

_NONE = "none"
_LISTED = 10


@click.command("init")
@click.argument("folders", metavar="[DIR]...", nargs=-1, type=FOLDER)
@click.option("--bmad", metavar="VERSION", default="", help="Set up or complete BMAD 3, 4, 6, or an exact version.")
@click.option("--tool", default=DEFAULT_TOOL, show_default=True, help="The tool that a new install is for.")
@click.option("--from", "source", metavar="SOURCE", default="", help="Take BMAD from this folder, archive or URL.")
@click.option("--sha256", metavar="HASH", default="", help="Refuse that archive unless it has this hash.")
@click.option("--here", is_flag=True, help="Make this very folder the root, without searching its parents.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and consent to a download or a starter healthd.toml.")
def command(folders: tuple[str, ...], bmad: str, tool: str, source: str, sha256: str, here: bool, yes: bool) -> int:
    """Register workspaces by name, and set up or complete their BMAD installs.

    Where it knows no agent, it proposes a healthd.toml from the files that it sees. On a terminal it confirms
    the project's root, and asks before it writes or downloads. Without one, and without --yes, it only registers.

    \b
    Examples:
      healthd init
      healthd init ~/code/shop ~/code/blog
      healthd init shop --bmad 6 --tool windsurf --yes
      healthd init --bmad 3 --from ~/Downloads/BMAD-METHOD-V3.zip --yes
    """
    asks = can_ask() and not wants_json() and not yes
    if (bmad or source) and not (yes or asks):
        raise HealthdError("needs_consent", "This downloads and writes files. Without a terminal, add --yes.")
    if sha256 and not source:
        raise click.UsageError("--sha256 needs --from.")
    if source and "://" not in source:
        source = str(start_folder(os.path.expanduser(source)))
    options = bmad_setup.SetupOptions(bmad, tool, source, sha256)
    # All are opened first, so that a misspelt folder leaves none registered.
    opened = [_open(folder, options, here=here, asks=asks) for folder in folders or [None]]
    sessions = list({session.root: session for session in opened}.values())
    reports = [_register(session, options, asks=asks, yes=yes) for session in sessions]
    actions = [action for report in reports for action in report.actions]
    if not wants_json():
        _show(reports)
        say(f"\nRegistered. {printable(_who_guards(sessions))}")
    elif len(folders) > 1:
        together = merge(reports).with_actions(actions)
        emit_json({**together.model_dump(), "workspaces": [report.model_dump() for report in reports]})
    else:
        show_report(reports[0])
    return int(any(action.outcome == "failed" for action in actions))


def _open(folder: str | None, options: bmad_setup.SetupOptions, *, here: bool, asks: bool) -> Session:
    is_named_for_bmad = bool(options.bmad and folder)
    if is_named_for_bmad:
        bmad_setup.check_version(options.bmad)
        start_folder(folder).mkdir(parents=True, exist_ok=True)
    session = open_session(folder)
    if here or (is_named_for_bmad and not bmad_setup.installs(session.workspace.scope)):
        bmad_setup.root_at(session, session.start)
    if asks:
        _confirm_root(session)
    if options.source and not bmad_setup.wanted_releases(session.workspace.scope, options):
        raise click.UsageError("Nothing is installed here, so --from needs --bmad.")
    return session


def _register(session: Session, options: bmad_setup.SetupOptions, *, asks: bool, yes: bool) -> Report:
    first = [] if options.bmad else _start_settings(session, asks=asks, yes=yes)
    if asks:
        agreed = None if first else _agree(session, options)
    else:
        agreed = options if yes and _has_work(session, options) else None
    if agreed:
        report = bmad_setup.set_up(session, agreed)
        register(session)
    else:
        report = hand_over(session)
    return report.with_actions([*first, *report.actions])


def _start_settings(session: Session, *, asks: bool, yes: bool) -> list[Action]:
    if (proposal := starter.propose(session)) is None:
        return []
    if asks:
        say(
            f"No known agent is here. These files look like those of your own:\n\n{starter.text_of(proposal)}",
            error=True,
        )
        if not click.confirm("Write this healthd.toml?", default=True, err=True):
            return []
    return [starter.adopt(session, proposal) if asks or yes else starter.declined(proposal)]


def _has_work(session: Session, options: bmad_setup.SetupOptions) -> bool:
    return bool(options.bmad or options.source or bmad_setup.lacking(session.workspace))


def _confirm_root(session: Session) -> None:
    if not click.confirm(f"Is {printable(str(session.root))} the project's root?", default=True, err=True):
        kind = click.Path(exists=True, file_okay=False)
        chosen = click.prompt(
            "Its root", str(session.start), value_proc=lambda text: kind(os.path.expanduser(text)), err=True
        )
        bmad_setup.root_at(session, Path(os.fsdecode(chosen)))


def _agree(session: Session, options: bmad_setup.SetupOptions) -> bmad_setup.SetupOptions | None:
    scope = session.workspace.scope
    if not options.bmad and not scope.inventory.resources:
        choices = click.Choice([*bmad_setup.starters(), _NONE])
        chosen = click.prompt("No agent's files are here. Set up BMAD, version", _NONE, type=choices, err=True)
        options = replace(options, bmad="" if chosen == _NONE else chosen)
    if not _has_work(session, options):
        return None
    if missing := bmad_setup.lacking(session.workspace):
        say(f"The install lacks {counted(missing, 'file')}.", "yellow", error=True)
    titles = ", ".join(dict.fromkeys(one.title for one in bmad_setup.wanted_releases(scope, options)))
    return options if click.confirm(f"Download {titles}, and add the files that are not here?", err=True) else None


def _show(reports: list[Report]) -> None:
    unchanged = []
    for report in reports:
        applied = [action for action in report.actions if action.outcome == "applied"]
        if len(applied) > _LISTED:
            say(f"Added {counted(len(applied), 'file')}; `healthd history` lists them.\n", "green")
            report = report.with_actions([one for one in report.actions if one.outcome != "applied"])
        # The closing line says who guards it.
        told = report.model_copy(update={"findings": [one for one in report.findings if one.code != UNGUARDED.name]})
        if told.actions or not reports[1:]:
            show_report(told)
        else:
            unchanged.append(told)
    if unchanged:
        show_lines(overview_lines(unchanged))


def _who_guards(sessions: list[Session]) -> str:
    store = sessions[0].store
    if store.status_files.daemon() is None:
        return " ".join(daemons_elsewhere(store)) or "Start the daemon with `healthd run`."
    return f"The daemon guards {'them' if sessions[1:] else 'it'} now."
