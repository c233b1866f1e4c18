import json
import shlex
from typing import Any

import click

from healthd.cli.common import can_ask, emit_json, folder_argument, open_session, say, wants_json
from healthd.errors import HealthdError
from healthd.memory.servers import Server, configured, pin
from healthd.memory.target import masked_words
from healthd.model import Role
from healthd.redact import mask, mask_url, printable
from healthd.settings import FILE_NAME
from healthd.settings.tables import HttpRequest
from healthd.workspace import trust
from healthd.workspace.scope import Scope


@click.command("trust")
@folder_argument
@click.option("--revoke", is_flag=True, help="Take back all that was allowed here.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Needed without a terminal.")
def command(folder: str | None, revoke: bool, yes: bool) -> None:
    """Allow healthd to run or contact the memory servers that this workspace's files name.

    It also allows a config under [[files]] to be linked to a parent folder's. Trust is for each command,
    request and path, with its variables, as it stands now. A changed one asks again.

    \b
    Examples:
      healthd trust
      healthd trust --revoke
    """
    session = open_session(folder, lenient=revoke)
    servers = [] if revoke else [server for server in configured(session.workspace.scope) if server.fingerprint]
    facts = [_described(server) for server in servers]
    scope = session.workspace.scope
    links = {} if revoke else {name: trust.of_link(name) for name in _linkable(scope)}
    if not wants_json():
        for one in facts:
            _show(one)
        _show_links(list(links))
    is_trusted = all(server.is_trusted for server in servers) and all(
        trust.is_trusted(session.store, session.root, one) for one in links.values()
    )
    if revoke:
        trust.revoke(session.store, session.root)
        session.tell_daemon()
    elif not yes and not is_trusted:
        if wants_json() or not can_ask():
            raise HealthdError("needs_consent", "Nothing was trusted. Without a terminal, add --yes.")
        click.confirm("May healthd do all of this?", abort=True, err=True)
    if servers or links:
        # For these very entries, which the user has seen, even if their files have changed since.
        trust.grant(session.store, session.root, [*(server.fingerprint for server in servers), *links.values()])
        for server in servers:
            pin(server.state_in(scope), server, scope.key)
        session.tell_daemon()
    if wants_json():
        emit_json({"workspace": str(session.root), "trusted": not revoke, "servers": facts, "links": list(links)})
    elif servers or links:
        say("Trusted. If one of them changes, healthd asks again.", "green")
    elif revoke:
        say(f"Nothing that {printable(str(session.root))} names will run.")
    else:
        say("There is nothing to trust here.")


def _linkable(scope: Scope) -> list[str]:
    configs = scope.inventory.of_role(Role.CONFIG)
    return [scope.show(one.path) for one in configs if one.required and one.traits.is_listed and not one.traits.secret]


def _show_links(names: list[str]) -> None:
    if names:
        say(f"The configs in {FILE_NAME}", bold=True)
    for name in names:
        say(f"  if {printable(name)} is lost, links it to the file of that name in a parent folder")


def _described(server: Server) -> dict[str, Any]:
    """A command is shown whole: what a mask hid from the reader would still run."""
    entry = server.entry
    assert entry is not None
    return {
        "name": server.name,
        "source": str(server.source),
        "command": shlex.join(map(_shown, entry.command, masked_words(entry.command))) or None,
        "url": (mask(entry.url) if "$" in entry.url else mask_url(entry.url)) or None,
        "cwd": entry.cwd or None,
        "env": [_shown(pair, mask(pair)) for pair in map("=".join, entry.env.items())],
        "headers": [f"{name}: {value if '$' in value else '[masked]'}" for name, value in entry.headers.items()],
        "requests": [_request(name, request) for name, request in entry.requests.items()],
    }


def _request(name: str, request: HttpRequest) -> str:
    parts = {key: json.dumps(value, ensure_ascii=False) for key, value in request.as_written.items()}
    words = [request.verb, request.path, *(f"with {key} {parts[key]}" for key in ("query", "json") if key in parts)]
    return _shown(line := f"{' '.join(filter(None, words))}, to {name}", mask(line))


def _shown(word: str, masked: str) -> str:
    return word if any(sign in word for sign in "$`;|&(<>\n") else masked


def _show(server: dict[str, Any]) -> None:
    say(printable(f"{server['name']}, in {server['source']}"), bold=True)
    lines = [(label, server[key]) for key, label in (("command", "runs"), ("url", "contacts"), ("cwd", "in"))]
    lines += [("with", one) for one in [*server["env"], *server["headers"]]]
    for label, text in [*lines, *(("sends", one) for one in server["requests"])]:
        if text:
            say(f"  {label} {printable(text)}")
