"""The larger subcommands of `healthd memory`, and what they share."""

import os
import sys
from dataclasses import asdict
from typing import Any

import click

from healthd.cli.options import common_options, open_session, place_options, start_folder, wants_json
from healthd.cli.output import can_ask, counted, emit_json, say
from healthd.errors import HealthdError, describe
from healthd.redact import mask, printable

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
