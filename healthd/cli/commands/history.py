import datetime
import heapq
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from healthd.app.history import history, history_by_act
from healthd.cli.common import COLOURS, emit_json, open_session, say, wants_json
from healthd.cli.paths import shown_path
from healthd.model.wording import as_done
from healthd.redact import printable

_OF_AN_ACT = ("summary", "outcome", "reason")


@click.command("history")
@click.argument("path", required=False, type=click.Path(readable=False))
@click.option("--limit", default=50, show_default=True, type=click.IntRange(1, 10**9), help="How many to list.")
def command(path: str | None, limit: int) -> None:
    """List the edits and repairs, and a file's versions.

    \b
    Examples:
      healthd history
      healthd history bmad-agent/personas
      healthd history bmad-agent/personas/pm.md
    """
    session = open_session(lenient=True)
    if wants_json():
        emit_json(history(session, path, limit))
        return
    facts = history_by_act(session, path, limit)
    repairs = _as_acts(facts["repairs"])
    lines = list(heapq.merge(facts["edits"], repairs, key=lambda one: one["time"], reverse=True))[:limit]
    say("Edits and repairs, newest first:" if lines else "healthd has seen and changed nothing here.", bold=True)
    for line in lines:
        (_show_repair if "remedy" in line else _show_edit)(line, session.root)
    if facts["versions"]:
        say("\nVersions, for `healthd restore PATH --version ID`:", bold=True)
    for version in facts["versions"]:
        note = "" if version["good"] else "  suspected wipe or broken edit"
        say(f"{version['id']:>5}  {_local(version['time'])}  {version['size']:>9,} bytes{note}")


def _as_acts(repairs: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The changes of even a small folder's restore share their summary, which is told once."""
    for _, some in itertools.groupby(repairs, lambda one: (one["change_set"] or one["id"], *map(one.get, _OF_AN_ACT))):
        first, *others = some
        paths = [one["path"] for one in (first, *others)]
        yield {**first, "changes": len(paths), "path": os.path.commonpath(paths)} if others else first


def _show_edit(edit: dict[str, Any], root: Path) -> None:
    name = shown_path(edit["path"], root) + "/" * (len(edit["paths"]) > 1)
    say(printable(f"{'':>5}  {_local(edit['time'])}  {name}: {edit['summary']}"))


def _show_repair(repair: dict[str, Any], root: Path) -> None:
    heading = f"{repair['id']:>5}  {_local(repair['time'])}  {repair['remedy']}, {repair['outcome']}"
    heading += f" ({repair['by']})"
    if "changes" in repair:
        what = f"{repair['changes']:,} changes in {printable(shown_path(repair['path'], root))}"
        say(f"{heading}: {what}", COLOURS.get(repair["outcome"]))
        return
    say(heading, COLOURS.get(repair["outcome"]))
    lost = repair["lost"] and f"Lost: {'; '.join(repair['lost'])}"
    backup = repair["backup"] and f"Backup: {repair['backup']}"
    summary = as_done(repair["summary"]) if repair["outcome"] == "applied" else repair["summary"]
    for line in filter(None, (repair["fault"], summary, repair["reason"], lost, backup)):
        say(f"       {printable(line)}")


def _local(timestamp: str) -> str:
    return datetime.datetime.fromisoformat(timestamp).astimezone().strftime("%Y-%m-%d %H:%M:%S")
