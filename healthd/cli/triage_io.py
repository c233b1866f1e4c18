"""What `triage`, `attempt` and `exec` read and print."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import click

from fallbacks.formats import decode_text
from healthd.cli.common import emit_json, say, start_folder, wants_json
from healthd.errors import HealthdError, describe
from healthd.triage.advice import SIMILAR
from healthd.triage.cleaning import MAX_BYTES
from healthd.triage.policy import ATTEMPTS

policy_option = click.option(
    "--policy",
    type=click.Choice(list(ATTEMPTS), case_sensitive=False),
    help="Attempts: 3 by default, 2 for hive, 5 for wren.",
)
_COLOURS = {"done": "green", "escalate": "red", "blocked": "red"}


def read_text(name: str = "-") -> str:
    """A file, or standard input."""
    try:
        if name != "-":
            with start_folder(name).open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        elif sys.stdin is None or sys.stdin.isatty():
            raise HealthdError("usage", "Pipe the text in, as in `make 2>&1 | healthd triage`.")
        else:
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
    except OSError as error:
        raise HealthdError("unreadable", f"{describe(error)}.") from None
    if len(data) > MAX_BYTES:
        raise HealthdError("limit", f"The text is over the limit of {MAX_BYTES >> 20} MiB.")
    return decode_text(data)


def show_answer(facts: dict[str, Any], *, error: bool = False) -> None:
    line = functools.partial(say, error=error)
    # An orchestrator knows a blocked task by the first line, so nothing stands before the report.
    if report := facts["report"]:
        line(report["text"])
    if "id" in facts:
        line(f"Attempt {facts['id']}: {facts['outcome']}.")
    if not report:
        line(f"{facts['category']}, {facts['nature']}, signature {facts['signature']}", bold=True)
        for part in facts["root"].split("\n"):
            line(f"    {part}")
    line(f"{facts['action'].capitalize()}: {facts['reason']}", _COLOURS.get(facts["action"], "yellow"))
    if report and report["path"]:
        line(f"The report is in {report['path']}")
    if (strategy := facts.get("strategy")) and not report:
        line(f"Likely cause: {facts['cause']}")
        line(f"Try (level {strategy['level']}, {strategy['name']}): {strategy['text']}")
    _show_earlier(facts, line)
    for where, query in facts.get("queries", {}).items():
        line(f"Search the {where}: {query}")
    show_notes(facts)


def _show_earlier(facts: dict[str, Any], line: Callable[[str], None]) -> None:
    shown = None if facts["report"] else facts.get("strategy", {}).get("text")
    similar = [one for one in facts.get("advice", ()) if one["status"] == SIMILAR and one["text"] != shown]
    lists = {
        "Worked before": facts.get("known"),
        "From similar errors": similar,
        "Did not help": facts.get("unresolved"),
    }
    for title, entries in lists.items():
        if entries:
            line(f"{title}:")
            for one in entries[:5]:
                about = f", for: {one['error']}" if "error" in one and one["status"] != SIMILAR else ""
                line(f"  - {' '.join(one.get('resolution', one.get('text')).split())} ({one['source']}{about})")


def show_notes(facts: dict[str, Any]) -> None:
    for note in facts["notes"]:
        say(f"healthd: {note}", error=True)


def show(facts: dict[str, Any], in_words: Callable[[dict[str, Any]], None] = show_answer) -> None:
    if wants_json():
        emit_json(facts)
    else:
        in_words(facts)
