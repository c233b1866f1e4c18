import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from healthd.app.diff import Difference, diff
from healthd.app.file_change import FileChange
from healthd.app.history import timestamp
from healthd.app.way_back import commands_to_restore
from healthd.cli.common import ID, emit_json, open_session, say, wants_json
from healthd.cli.paths import shown_path
from healthd.model.wording import counted, spoken
from healthd.redact import printable
from healthd.system import progress

_COLOURS = {"added": "green", "+": "green", "deleted": "red", "-": "red", "changed": "yellow", "@": "cyan"}
_MOST_LISTED = 30
_MOST_ALIKE = 5
_MOST_DIFFS = 20
_LINES_AMONG_OTHERS = 60
_LINES_ALONE = 2000
_LONGEST_LINE = 2000


@click.command("diff")
@click.argument("path", required=False, type=click.Path(readable=False))
@click.option("--since", metavar="TIME", help="ISO 8601, or an age such as 90m, 2h, 3d or yesterday.  [default: 1d]")
@click.option("--version", "number", metavar="ID", type=ID, help="Compare with this one from `healthd history PATH`.")
def command(path: str | None, since: str | None, number: int | None) -> None:
    """Show what has changed in a file, a folder or this workspace.

    Secrets are masked.

    \b
    Examples:
      healthd diff
      healthd diff .mcp.json --since 2h
      healthd diff .mcp.json --version 12
    """
    session = open_session(lenient=True)
    with progress.doing("Comparing with the history"):
        found = diff(session, path, since, number)
    if wants_json():
        changes = [{"path": str(one.path), "change": one.change, "diff": one.diff()} for one in found.changes]
        place = {"workspace": str(session.root), "path": found.path and str(found.path)}
        emit_json({**place, "since": timestamp(found.since), "changes": changes, "notes": found.notes})
        return
    when = f"since version {number}, from {spoken(found.since)}" if number else f"since {spoken(found.since)}"
    what = f"{counted(len(found.changes), 'change')} {when}:" if found.changes else f"Nothing has changed {when}."
    say(what, bold=True)
    _show_list(found.changes, session.root)
    for note in found.notes:
        say(note)
    _show_diffs(found.changes)
    _show_way_back(found)


def _show_list(changes: list[FileChange], root: Path) -> None:
    groups = sorted(_groups(changes), key=lambda group: group[0].change == "added")
    for group in groups[:_MOST_LISTED]:
        first = group[0]
        if group[1:]:
            folder = Path(os.path.commonpath([one.path for one in group]))
            name, words = f"{shown_path(folder, root)}/", counted(len(group), "file")
        else:
            name, words = shown_path(first.path, root), first.summary()
        say(printable(f"  {first.change:<8} {name}{words and f'  ({words})'}"), _COLOURS[first.change])
    if rest := sum(map(len, groups[_MOST_LISTED:])):
        say(f"  ... and {rest:,} more; --json lists them all.")


def _groups(changes: list[FileChange]) -> Iterator[list[FileChange]]:
    """Many files that came or went are listed by folder: the deepest folders that leave a short list."""
    for kind in ("changed", "deleted", "added"):
        alike = [one for one in changes if one.change == kind]
        depth = max((len(one.path.parts) for one in alike), default=0)
        while kind != "changed" and len({_folder(one, depth) for one in alike}) > 2 * _MOST_ALIKE and depth > 1:
            depth -= 1
        groups: dict[tuple[str, ...], list[FileChange]] = {}
        for one in alike:
            groups.setdefault(_folder(one, depth), []).append(one)
        yield from groups.values()


def _folder(change: FileChange, depth: int) -> tuple[str, ...]:
    return change.path.parts[: max(depth, len(change.scope.root.parts))]


def _show_diffs(changes: list[FileChange]) -> None:
    counts = Counter(one.change for one in changes)
    with_content = [one for one in changes if one.content]
    shown = [one for one in with_content if one.change == "changed" or counts[one.change] <= _MOST_ALIKE][:_MOST_DIFFS]
    most = _LINES_AMONG_OTHERS if changes[1:] else _LINES_ALONE
    for change in shown:
        text = change.diff()
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        say()
        if not text.startswith("--- "):
            say(f"{printable(str(change.path))}:", bold=True)
        for line in lines[:most]:
            cut = f" ... and {len(line) - _LONGEST_LINE:,} more characters" if line[_LONGEST_LINE:] else ""
            say(line[:_LONGEST_LINE] + cut, _COLOURS.get(line[:1]))
        if lines[most:]:
            where = "`healthd diff PATH` shows more" if changes[1:] else "--json has them all"
            say(f"... and {counted(len(lines) - most, 'more line')}; {where}.")
    if left := len(with_content) - len(shown):
        say(f"\nThe content of {counted(left, 'file')} is left out. `healthd diff PATH` shows one, and --json all.")


def _show_way_back(found: Difference) -> None:
    commands = commands_to_restore(found)
    if commands:
        kept = " (added files stay)" if any(one.change == "added" for one in found.changes) else ""
        say(f"\nTo put it back{kept}:", bold=True)
    elif found.changes:
        say("\nThere is nothing to put back: `healthd restore` keeps files that were added.")
    for one in commands[:_MOST_LISTED]:
        say(f"  {printable(one)}")
    if commands[_MOST_LISTED:]:
        say(f"  ... and {len(commands) - _MOST_LISTED:,} more; `healthd diff PATH` gives each.")
