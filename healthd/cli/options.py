"""The options that commands share. Their values are kept on the context, so a command need not pass them on."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from healthd.errors import HealthdError

if TYPE_CHECKING:
    from healthd.app.session import Session

F = TypeVar("F", bound=Callable[..., Any])
FOLDER = click.Path(file_okay=False, readable=False)
folder_argument = click.argument("folder", metavar="[DIR]", required=False, type=FOLDER)
ID = click.IntRange(1, 2**62)


def _keep(ctx: click.Context, parameter: click.Parameter, value: object) -> None:
    if value:
        ctx.meta[f"healthd.{parameter.name}"] = value


_shared = functools.partial(click.option, callback=_keep, expose_value=False)
_START = _shared("-C", "start", metavar="DIR", type=FOLDER, help="Work as if started in DIR.")
_NO_HOME = _shared("--no-home", is_flag=True, help="Leave out the agents' user-level files.")
_JSON = _shared("--json", is_flag=True, help="Print one JSON object.")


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

    return Session(start_folder(folder), home=covers_home(), lenient=lenient)
