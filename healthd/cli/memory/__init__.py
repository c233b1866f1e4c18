"""The larger subcommands of `healthd memory`, and what they share."""

from typing import Any

import click

from healthd.cli.options import wants_json
from healthd.cli.output import counted, emit_json, say
from healthd.redact import printable

server_option = click.option("--server", metavar="NAME", default="", help="The server, where there are several.")


def show_sync(facts: dict[str, Any]) -> int:
    if wants_json():
        emit_json(facts)
    else:
        imported = f"Imported {counted(facts['imported'], 'text')}. " * bool(facts["imported"])
        say(f"{imported}Delivered {counted(facts['delivered'], 'write')}; {facts['queued']:,} still queued.")
        for problem in facts["problems"]:
            say(printable(problem), "yellow")
        if facts["held"] or facts["flagged"]:
            say(f"{facts['held']:,} held, {facts['flagged']:,} flagged: see `healthd memory queue list`.", "yellow")
    return int(bool(facts["queued"] or facts["problems"]))
