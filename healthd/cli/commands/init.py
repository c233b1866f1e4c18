import os
from dataclasses import replace
from pathlib import Path

import click

from healthd.app import bmad_setup, starter
from healthd.app.session import Session
from healthd.app.status import daemons_elsewhere
from healthd.app.workspaces import hand_over, register
from healthd.cli.common import can_ask, counted, folder_argument, open_session, say, start_folder, wants_json
from healthd.cli.render import show_report
from healthd.errors import HealthdError
from healthd.layouts.bmad.tools import DEFAULT_TOOL
from healthd.model.codes.guard import UNGUARDED
from healthd.model.report import Action, Report
from healthd.redact import printable

_NONE = "none"
_LISTED = 10


@click.command("init")
@folder_argument
@click.option("--bmad", metavar="VERSION", default="", help="Set up or complete BMAD 3, 4, 6, or an exact version.")
@click.option("--tool", default=DEFAULT_TOOL, show_default=True, help="The tool that a new install is for.")
@click.option("--from", "source", metavar="SOURCE", default="", help="Take BMAD from this folder, archive or URL.")
@click.option("--sha256", metavar="HASH", default="", help="Refuse that archive unless it has this hash.")
@click.option("--here", is_flag=True, help="Make this very folder the root, without searching its parents.")
@click.option("--yes", "-y", is_flag=True, help="Ask nothing, and consent to a download or a starter healthd.toml.")
def command(folder: str | None, bmad: str, tool: str, source: str, sha256: str, here: bool, yes: bool) -> int:
    """Register a workspace, and set up or complete its BMAD install.

    Where it knows no agent, it proposes a healthd.toml from the files that it sees. On a terminal it confirms
    the project's root, and asks before it writes or downloads. Without one, and without --yes, it only registers.

    \b
    Examples:
      healthd init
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
    if bmad and folder:
        bmad_setup.check_version(bmad)
        start_folder(folder).mkdir(parents=True, exist_ok=True)
    session = open_session(folder)
    if here or (bmad and folder and not bmad_setup.installs(session.workspace.scope)):
        bmad_setup.root_at(session, session.start)
    if asks:
        _confirm_root(session)
    if source and not bmad_setup.wanted_releases(session.workspace.scope, options):
        raise click.UsageError("Nothing is installed here, so --from needs --bmad.")
    first = [] if bmad else _start_settings(session, asks=asks, yes=yes)
    if asks:
        agreed = None if first else _agree(session, options)
    else:
        agreed = options if yes and _has_work(session, options) else None
    if agreed:
        report = bmad_setup.set_up(session, agreed)
        register(session)
    else:
        report = hand_over(session)
    _show(session, report.with_actions([*first, *report.actions]))
    return int(any(action.outcome == "failed" for action in report.actions))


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


def _show(session: Session, report: Report) -> None:
    applied = [action for action in report.actions if action.outcome == "applied"]
    if len(applied) > _LISTED and not wants_json():
        say(f"Added {counted(len(applied), 'file')}; `healthd history` lists them.\n", "green")
        report = report.with_actions([one for one in report.actions if one.outcome != "applied"])
    # The closing line says who guards it.
    told = [one for one in report.findings if wants_json() or one.code != UNGUARDED.name]
    show_report(report.model_copy(update={"findings": told}))
    if not wants_json():
        say(f"\nRegistered. {printable(_who_guards(session))}")


def _who_guards(session: Session) -> str:
    if session.store.status_files.daemon() is None:
        return " ".join(daemons_elsewhere(session.store)) or "Start the daemon with `healthd run`."
    return "The daemon guards it now."
