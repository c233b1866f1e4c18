import click

from healthd.app.consult import consult
from healthd.cli.common import emit_json, open_session, say, wants_json
from healthd.redact import printable


@click.command("consult")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
def command(names: tuple[str, ...]) -> None:
    """Load several personas, with fallbacks for those that fail.

    It prints a file for each, and a protocol that fits who is there. The workspace is not changed.

    \b
    Examples:
      healthd consult pm architect qa
      healthd consult "Product Owner" dev --json
    """
    meeting = consult(open_session(), names)
    if wants_json():
        emit_json(meeting)
        return
    for one in meeting["participants"]:
        say(printable(f"{one['name']}: {one['path']}"), "yellow" if one["degraded"] else None)
    say(f"\nProtocol: {printable(meeting['protocol'])}")
    if meeting["limitations"]:
        say("\nLimitations:", "yellow")
        for limitation in meeting["limitations"]:
            say(f"  {printable(limitation)}")
