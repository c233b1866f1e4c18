import contextlib
import os
import shlex
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import click

from healthd.app.backup import Imported, export_history, import_history
from healthd.cli import COULD_NOT_RUN
from healthd.cli.common import emit_json, open_session, show, start_folder, wants_json
from healthd.errors import HealthdError, code_and_message
from healthd.model.wording import counted, spoken
from healthd.redact import mask
from healthd.system import places

_PIPE = "-"
_MOST_LISTED = 10
_TOKENS = (
    "It holds tokens: configs are in it verbatim, with any API keys, and it is not encrypted. Keep it private, "
    "or pipe it to restic."
)
_LINKS = "These links lead out of the home or their workspace, so what lay behind them comes back as plain files:"
_file_argument = click.argument("file", type=click.Path(allow_dash=True, readable=False))


@click.group("backup")
def command() -> None:
    """Take the history to another machine, or keep it somewhere safe.

    \b
    Examples:
      healthd backup export agents.tar
      healthd backup import agents.tar
    """


@command.command("export")
@_file_argument
def export(file: str) -> int:
    """Record the present state, and write the history as one archive. `-` is a pipe.

    The archive holds tokens, and is not encrypted.

    \b
    Examples:
      healthd backup export agents.tar
      healthd backup export - | restic backup --stdin --stdin-filename healthd.tar
    """
    if file != _PIPE:
        _export(_path_of(file))
        return 0
    pipe = sys.stdout.buffer
    with contextlib.redirect_stdout(sys.stderr):
        try:
            _export(_prepared(pipe))
        except (HealthdError, OSError) as error:
            code, message = code_and_message(error)
            if isinstance(error, BrokenPipeError):
                message = "The program that reads the pipe ended before the archive did."
            _give_up(pipe)
            if not wants_json():
                raise HealthdError(code, message) from None
            emit_json({"error": {"code": code, "message": mask(message)}})
            return COULD_NOT_RUN
    return 0


@command.command("import")
@_file_argument
def import_(file: str) -> None:
    """Verify an archive, and add it to the history here. `-` is a pipe.

    It writes only to healthd's store. The old home's paths become this home's, so that `healthd restore ~` brings
    the files back.

    \b
    Examples:
      healthd backup import agents.tar
      restic dump --path /healthd.tar latest healthd.tar | healthd backup import -
    """
    if file == _PIPE and sys.stdin.isatty():
        raise HealthdError("usage", "Standard input is a terminal. Pipe an archive in, or name a file.")
    with contextlib.nullcontext(sys.stdin.buffer) if file == _PIPE else _path_of(file).open("rb") as source:
        done = import_history(open_session(lenient=True), source, "The archive" if file == _PIPE else file)
    facts = {
        "exported_at": done.manifest.at,
        "old_home": done.manifest.home,
        "files": done.files,
        "new_versions": done.merged.versions,
        "missing": list(done.merged.missing),
        "to_restore": done.to_restore,
        "differing": done.merged.differing,
        "outside": done.placed.outside,
        "links_left_out": done.placed.links_left_out,
        "registered": list(map(str, done.registered)),
        "absent": list(map(str, done.absent)),
        "moved": [{"old": str(old), "new": str(new)} for old, new in done.moved],
    }
    show(facts, "\n".join(_words_for(done)))


def _path_of(file: str) -> Path:
    if not file:
        raise HealthdError("usage", "The file's name is empty.")
    return start_folder(os.path.expanduser(file))


def _prepared(pipe: IO[bytes]) -> IO[bytes]:
    if pipe.isatty():
        raise HealthdError("usage", "Standard output is a terminal. Pipe the archive to a program, or name a file.")
    # After `> FILE`, the shell has made it with the usual mode.
    with contextlib.suppress(OSError):
        if stat.S_ISREG(os.fstat(pipe.fileno()).st_mode):
            os.fchmod(pipe.fileno(), 0o600)
    return pipe


def _give_up(pipe: IO[bytes]) -> None:
    """Or else Python would fail once more, as it flushes the rest on its way out."""
    try:
        pipe.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), pipe.fileno())


def _export(to: Path | IO[bytes]) -> None:
    done, gaps = export_history(open_session(lenient=True), to)
    path, gaps = str(to) if isinstance(to, Path) else _PIPE, list(map(mask, gaps))
    facts = {
        "path": path,
        "files": done.files,
        "versions": done.versions,
        "size": done.size,
        "warning": _TOKENS,
        "links_left_out": done.links_left_out,
        "left_out": [{"path": path, "why": why} for path, why in done.left_out.items()],
        "not_recorded": gaps,
    }
    what = f"{counted(done.versions, 'version')} of {counted(done.files, 'file')}"
    lines = [
        f"Exported {what} to {'the pipe' if path == _PIPE else path} ({counted(done.size, 'byte')}).",
        _TOKENS,
        *_listed(_LINKS, done.links_left_out),
        *_listed("Left out:", [f"{path}, because {why}" for path, why in done.left_out.items()]),
        *_listed("Not all that is there now could be recorded first:", gaps),
    ]
    show(facts, "\n".join(lines))


def _words_for(done: Imported) -> Iterator[str]:
    home, merged = places.user_home(), done.merged
    source = f"The archive has {counted(done.files, 'file')}, and was made at {spoken(done.manifest.at)}."
    yield f"Imported {counted(merged.versions, 'new version')}. {source}"
    if done.manifest.home != home:
        yield f"What was in {done.manifest.home} now belongs in {home}. Paths inside the files are as they were."
    yield from _listed("Registered:", list(map(str, done.registered)))
    yield from _listed(
        "These workspaces are not here. Clone each before you restore, and run `healthd init` in it:",
        list(map(str, done.absent)),
    )
    yield from _listed(_LINKS, done.placed.links_left_out)
    yield from _listed(
        "These files differ here. `healthd history PATH` lists the versions of both machines:", merged.differing
    )
    yield from _listed("These lie outside the home, and keep their paths:", done.placed.outside)
    if done.is_over_size:
        yield "The history is now over `history.max_mib`. Raise that, or its oldest versions will be pruned."
    commands = [f"healthd restore {folder if folder == '~' else shlex.quote(folder)}" for folder in done.to_restore]
    lacking = (
        f"No file was changed. To bring back what this machine lacks ({counted(len(merged.missing), 'file')}), run:"
    )
    yield from _listed(lacking, commands) or ["No file was changed, and this machine lacks none of them."]


def _listed(title: str, items: Sequence[str]) -> list[str]:
    more = [f"and {len(items) - _MOST_LISTED:,} more, which --json lists"] * (len(items) > _MOST_LISTED)
    return [title, *(f"  {item}" for item in (*items[:_MOST_LISTED], *more))] if items else []
