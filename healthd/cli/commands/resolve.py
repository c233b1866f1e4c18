import click

from healthd.app.resolve import KINDS, resolve
from healthd.cli.common import emit_json, open_session, say, wants_json
from healthd.redact import printable


@click.command("resolve")
@click.argument("kind", type=click.Choice(KINDS))
@click.argument("name", required=False)
def command(kind: str, name: str | None) -> None:
    """Print the path of a usable file, without changing the workspace.

    For `state` it is a file that can be written, and what is saved there moves back later.

    \b
    Examples:
      healthd resolve config
      healthd resolve persona "Product Manager" --json
    """
    answer = resolve(open_session(), kind, name)
    if wants_json():
        emit_json(answer)
        return
    say(answer["path"])
    if answer["degraded"]:
        others = f" Also here: {', '.join(answer['suggestions'])}." if answer["suggestions"] else ""
        say(printable(answer["note"] + others), "yellow", error=True)
