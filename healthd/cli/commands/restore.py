import os
from pathlib import Path

import click

from healthd.app.restore import Restored, RestoreOptions, restore
from healthd.app.times import moment_in
from healthd.cli.common import (
    FOLDER,
    ID,
    emit_json,
    open_session,
    say,
    start_folder,
    verbose_option,
    wants_all,
    wants_json,
)
from healthd.cli.render import path_lines, show_actions
from healthd.cli.screen import ROWS, Line, rows_of, show_lines
from healthd.model.wording import counted

_LOSSES_SHOWN = 3


@click.command("restore")
@click.argument("path", type=click.Path(readable=False))
@click.option("--at", metavar="TIME", help="As it was then: ISO 8601, or an age such as 90m, 2h, 3d or yesterday.")
@click.option("--version", "number", metavar="ID", type=ID, help="A file's version, from `healthd history PATH`.")
@click.option("--dry-run", is_flag=True, help="Show what would be restored, and change nothing.")
@click.option("--to", metavar="DIR", type=FOLDER, help="Write a copy into DIR, and leave PATH as it is.")
@click.option("--force", is_flag=True, help="Replace a file even if it has been edited since healthd last saw it.")
@verbose_option
def command(path: str, at: str | None, number: int | None, dry_run: bool, to: str | None, force: bool) -> int:
    """Bring back a file, a folder, a workspace or the home.

    A file gets its last good copy, and a folder what it last held. Files made since are kept, and one `healthd undo`
    takes it all back. It exits 1 if a file could not come back.

    \b
    Examples:
      healthd restore .mcp.json
      healthd restore .mcp.json --version 12
      healthd restore skills/deploy
      healthd restore . --at yesterday --dry-run
    """
    if at is not None and number is not None:
        raise click.UsageError("Give --at or --version, not both.")
    copy = None if to is None else start_folder(os.path.expanduser(to))
    options = RestoreOptions(number, None if at is None else moment_in(at), force, dry_run, copy)
    session = open_session(lenient=True)
    done = restore(session, path, options)
    if wants_json():
        actions = [action.model_dump() for action in done.actions]
        emit_json({"workspace": str(session.root), "actions": actions, "kept": done.kept, "lost": done.lost})
    else:
        _show(path, done, options, session.root)
    return 0 if done.is_whole else 1


def _show(typed: str, done: Restored, options: RestoreOptions, root: Path) -> None:
    lost = [one for one in done.lost if all(one not in action.lost for action in done.actions[-1:])]
    not_back, kept = ("Would not come back", "Would keep") if options.dry_run else ("Not brought back", "Kept")
    shown = lost if wants_all() else lost[:_LOSSES_SHOWN]
    ending = [Line(f"{not_back}: {one}.", "yellow") for one in shown]
    ending += [Line(f"... and {len(lost) - len(shown):,} more; --verbose lists them all.")] * (shown != lost)
    if done.kept:
        ending += [Line(f"{kept} {counted(len(done.kept), 'file')} made since:"), *path_lines(done.kept)]
    show_actions(done.actions, root, rows=ROWS - 2 - rows_of(ending))
    show_lines(ending)
    if done.actions or done.lost:
        return
    if not done.path.is_dir():
        say(f"{typed} is that version already.")
    elif options.at is None:
        say(f"Nothing is missing from {done.path}. To take back edits, add --at TIME; `healthd history` has the times.")
    else:
        say(f"There is nothing to restore in {done.path}.")
