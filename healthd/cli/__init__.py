"""The command line: parse, call, render. Each module in `commands` is one command, loaded when it is used."""

import contextlib
import importlib
import os
import sys

import click

from healthd import __version__
from healthd.cli.common import add_common_options, emit_json, place_options, say
from healthd.errors import HealthdError, code_and_message
from healthd.modules import module_names
from healthd.redact import mask
from healthd.system import progress

_COMMANDS = "healthd.cli.commands"
COULD_NOT_RUN = 3
_OWN_FAILURE_OF_EXEC = 125
_WITHOUT_PROGRESS = frozenset(("run", "mcp", "hook", "exec", "memory proxy"))
"""Their stderr is a log, or another program's."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return module_names(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in module_names(_COMMANDS):
            return None
        ctx.ensure_object(dict)["command"] = cmd_name
        command: click.Command = importlib.import_module(f"{_COMMANDS}.{cmd_name}").command
        add_common_options(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from healthd.cli.sections import sections

        for title, rows in sections(self.list_commands(ctx)):
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group(
    "healthd",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="healthd")
@place_options
def healthd() -> None:
    """Keep AI agents working, and bring back what they lose.

    \b
    Examples:
      healthd status             see what is guarded, and how it is
      healthd diagnose           check the project that holds this folder
      healthd restore . --at 2h  put its agents' files back by two hours
    """


def run(arguments: list[str]) -> int:
    """Returns the exit status. No failure leaves here as a traceback."""
    chosen: dict[str, str] = {}
    try:
        with progress.shown() if _shows_progress(arguments) else contextlib.nullcontext():
            return int(healthd.main(arguments, "healthd", standalone_mode=False, obj=chosen) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        say(error.format_message(), error=True)
        return COULD_NOT_RUN
    except click.ClickException as error:
        command = error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else "healthd"
        code, message = "usage", f"{error.format_message()} See `{command} --help`."
    except click.Abort:
        code, message = "interrupted", "Interrupted."
    except Exception as error:
        if os.environ.get("HEALTHD_DEBUG") and not isinstance(error, HealthdError):
            raise
        code, message = code_and_message(error)
    _report(arguments, code, message)
    return _OWN_FAILURE_OF_EXEC if chosen.get("command") == "exec" else COULD_NOT_RUN


def _has_json_flag(arguments: list[str]) -> bool:
    return "--json" in (arguments[: arguments.index("--")] if "--" in arguments else arguments)


def _shows_progress(arguments: list[str]) -> bool:
    if sys.stderr is None or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb" or _has_json_flag(arguments):
        return False
    words = [word for before, word in zip(["", *arguments], arguments, strict=False) if before != "-C"]
    name, below, *_ = (*(word for word in words if not word.startswith("-")), "", "")
    return _WITHOUT_PROGRESS.isdisjoint((name, f"{name} {below}"))


def _report(arguments: list[str], code: str, message: str) -> None:
    if _has_json_flag(arguments):
        emit_json({"error": {"code": code, "message": mask(message)}})
    else:
        say(f"healthd: {mask(message)}", error=True)
