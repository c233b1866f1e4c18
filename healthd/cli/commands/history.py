import datetime
from typing import Any

import click

from healthd.app.history import history
from healthd.cli.common import emit_json, open_session, say, wants_json
from healthd.cli.render import COLOURS
from healthd.redact import printable


@click.command("history")
@click.argument("path", required=False, type=click.Path(readable=False))
@click.option("--limit", default=50, show_default=True, type=click.IntRange(1, 10**9), help="How many to list.")
def command(path: str | None, limit: int) -> None:
    """List the repairs, and a file's versions.

    \b
    Examples:
      healthd history
      healthd history bmad-agent/personas/pm.md
    """
    facts = history(open_session(lenient=True), path, limit)
    if wants_json():
        emit_json(facts)
        return
    say("Changes, newest first:" if facts["repairs"] else "healthd has changed nothing here.", bold=True)
    for repair in facts["repairs"]:
        _show_repair(repair)
    if facts["versions"]:
        say("\nVersions, for `healthd restore PATH --version ID`:", bold=True)
    for version in facts["versions"]:
        note = "" if version["good"] else "  suspected wipe or broken edit"
        say(f"{version['id']:>5}  {_local(version['time'])}  {version['size']:>9,} bytes{note}")


def _show_repair(repair: dict[str, Any]) -> None:
    heading = f"{repair['id']:>5}  {_local(repair['time'])}  {repair['remedy']}, {repair['outcome']}"
    say(f"{heading} ({repair['by']})", COLOURS.get(repair["outcome"]))
    lost = repair["lost"] and f"Lost: {'; '.join(repair['lost'])}"
    backup = repair["backup"] and f"Backup: {repair['backup']}"
    for line in filter(None, (repair["fault"], repair["summary"], repair["reason"], lost, backup)):
        say(f"       {printable(line)}")


def _local(timestamp: str) -> str:
    return datetime.datetime.fromisoformat(timestamp).astimezone().strftime("%Y-%m-%d %H:%M:%S")
