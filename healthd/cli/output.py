"""Everything that the command line prints or asks."""

import json
import os
import sys
from typing import Any

import click

from healthd import SCHEMA
from healthd.cli.options import wants_json
from healthd.redact import printable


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
    click.echo(click.style(plain, fg=colour, bold=bold) if wanted else plain, err=error)


def can_ask() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
