from typing import Any

import click

from healthd.app import trust
from healthd.cli.options import folder_argument, open_session, wants_json
from healthd.cli.output import can_ask, emit_json, say
from healthd.errors import HealthdError
from healthd.redact import printable


@click.command("trust")
@folder_argument
@click.option("--revoke", is_flag=True, help="Take back all that was allowed here.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Needed without a terminal.")
def command(folder: str | None, revoke: bool, yes: bool) -> None:
    """Allow healthd to run the memory servers that this workspace's files name.

    Trust is for each command, with its variables, as it stands now. A changed one asks again.

    \b
    Examples:
      healthd trust
      healthd trust --revoke
    """
    session = open_session(folder, lenient=revoke)
    servers = [] if revoke else trust.named_by_workspace(session)
    facts = [trust.described(server) for server in servers]
    for one in () if wants_json() else facts:
        _show(one)
    if revoke:
        trust.revoke(session)
    elif not yes and not all(server.is_trusted for server in servers):
        if wants_json() or not can_ask():
            raise HealthdError("needs_consent", "Nothing was trusted. Without a terminal, add --yes.")
        click.confirm("May healthd run these, and send these requests?", abort=True, err=True)
    if servers:
        trust.grant(session, servers)
    if wants_json():
        emit_json({"workspace": str(session.root), "trusted": not revoke, "servers": facts})
    elif servers:
        say("Trusted. If one of them changes, healthd asks again.", "green")
    else:
        say(
            f"Nothing that {printable(str(session.root))} names will run."
            if revoke
            else "There is nothing to trust here."
        )


def _show(server: dict[str, Any]) -> None:
    say(printable(f"{server['name']}, in {server['source']}"), bold=True)
    lines = [(label, server[key]) for key, label in (("command", "runs"), ("url", "contacts"), ("cwd", "in"))]
    for label, text in [*lines, *(("with", one) for one in [*server["env"], *server["headers"]])]:
        if text:
            say(f"  {label} {printable(text)}")
