"""What every command shares: its options, which are kept on click's context, and how it prints and asks."""

import functools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from healthd import SCHEMA
from healthd.errors import HealthdError
from healthd.redact import printable
from healthd.system import progress

if TYPE_CHECKING:
    from healthd.app.session import Session

F = TypeVar("F", bound=Callable[..., Any])
FOLDER = click.Path(file_okay=False, readable=False)
folder_argument = click.argument("folder", metavar="[DIR]", required=False, type=FOLDER)
COLOURS = {
    **dict.fromkeys(("healthy", "applied"), "green"),
    **dict.fromkeys(("degraded", "warning", "needs_consent"), "yellow"),
    **dict.fromkeys(("critical", "failed"), "red"),
    **dict.fromkeys(("unknown", "planned"), "cyan"),
}
ID = click.IntRange(1, 2**62)


def _keep(ctx: click.Context, parameter: click.Parameter, value: object) -> None:
    if value:
        ctx.meta[f"healthd.{parameter.name}"] = value


_shared = functools.partial(click.option, callback=_keep, expose_value=False)
_START = _shared("-C", "start", metavar="DIR", type=FOLDER, help="Work as if started in DIR.")
_NO_HOME = _shared("--no-home", is_flag=True, help="Leave out the agents' user-level files.")
_JSON = _shared("--json", is_flag=True, help="Print one JSON object.")
verbose_option = _shared("--verbose", "-v", "whole", is_flag=True, help="Show every detail, however long that is.")


def place_options(command: F) -> F:
    """For a command that takes `-C` and `--no-home`, but no `--json`."""
    return _START(_NO_HOME(command))


def add_common_options(command: click.Command) -> None:
    """Give `-C`, `--no-home` and `--json` to a command and those below it, unless one has chosen `place_options`."""
    if all(parameter.name != "start" for parameter in command.params):
        for option in (_START, _NO_HOME, _JSON):
            option(command)
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        add_common_options(inner)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("healthd.json"))


def wants_all() -> bool:
    return bool(click.get_current_context().meta.get("healthd.whole"))


def has_verbose_flag() -> bool:
    return any(parameter.name == "whole" for parameter in click.get_current_context().command.params)


def covers_home() -> bool:
    return not click.get_current_context().meta.get("healthd.no_home")


def start_folder(folder: str | None = None) -> Path:
    """`folder`, as seen from `-C` or the current directory."""
    try:
        return Path(os.path.abspath(Path(click.get_current_context().meta.get("healthd.start", "."), folder or ".")))
    except FileNotFoundError:
        raise HealthdError("no_such_folder", "The current directory no longer exists.") from None


def open_session(folder: str | None = None, *, lenient: bool = False) -> "Session":
    from healthd.app.session import Session

    session = Session(start_folder(folder), home=covers_home(), lenient=lenient, roams=True)
    session.store.db.use_much_memory()
    return session


def emit_json(facts: dict[str, Any]) -> None:
    click.echo(json.dumps({"schema": SCHEMA, **facts}, indent=2))


def show(facts: dict[str, Any], text: str) -> None:
    """The facts with `--json`, and else the text."""
    if wants_json():
        emit_json(facts)
    else:
        say(text)


def say(text: str = "", colour: str | None = None, *, bold: bool = False, error: bool = False) -> None:
    """Control characters in `text` are shown, never obeyed. Colour appears only on a terminal."""
    stream = sys.stderr if error else sys.stdout
    plain = printable(text, keep="\n\t").encode(stream.encoding or "ascii", "backslashreplace").decode(stream.encoding)
    wanted = (colour or bold) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    with progress.hidden():
        click.echo(click.style(plain, fg=colour, bold=bold) if wanted else plain, err=error)


def can_ask() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def can_be_asked() -> bool:
    """Whether a command that is typed next can ask, wherever the output of this one goes."""
    return sys.stdin is not None and sys.stdin.isatty()
