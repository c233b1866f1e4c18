import functools
import json
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from healthd.cli.common import can_ask, emit_json, folder_argument, open_session, say, wants_json
from healthd.errors import HealthdError
from healthd.mcp_client.secrets import masked_words
from healthd.mcp_entries.entry import McpEntry
from healthd.memory.servers import configured, pin
from healthd.model import Role
from healthd.redact import mask, mask_url, printable
from healthd.servers.configured import for_handshakes
from healthd.services.listing import needing_trust
from healthd.settings import FILE_NAME
from healthd.settings.tables import HttpRequest
from healthd.workspace import trust
from healthd.workspace.scope import Scope


class _Grant(NamedTuple):
    """One thing that the workspace asks to be trusted with."""

    fingerprint: str
    heading: str
    lines: list[str]
    facts: object
    """For `--json`."""
    when_granted: Callable[[], None] = lambda: None


@click.command("trust")
@folder_argument
@click.option("--revoke", is_flag=True, help="Take back all that was allowed here.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Needed without a terminal.")
def command(folder: str | None, revoke: bool, yes: bool) -> None:
    """Allow healthd to run or contact the MCP and memory servers that this workspace's files name.

    Memory servers are checked all the time, and the others only by `diagnose --deep`. It also allows the
    commands under [services], and a config under [[files]] to be linked to a parent folder's. Trust is for each
    command, request and path, with its variables, as it stands now. A changed one asks again.

    \b
    Examples:
      healthd trust
      healthd trust --revoke
    """
    session = open_session(folder, lenient=revoke)
    by_kind = {kind: [] if revoke else list(find(session.workspace.scope)) for kind, find in _KINDS.items()}
    grants = [grant for of_kind in by_kind.values() for grant in of_kind]
    if not wants_json():
        _show(grants)
    if revoke:
        trust.revoke(session.store, session.root)
        session.tell_daemon()
    elif not yes and not all(trust.is_trusted(session.store, session.root, one.fingerprint) for one in grants):
        if wants_json() or not can_ask():
            raise HealthdError("needs_consent", "Nothing was trusted. Without a terminal, add --yes.")
        click.confirm("May healthd do all of this?", abort=True, err=True)
    if grants:
        # For these very entries, which the user has seen, even if their files have changed since.
        trust.grant(session.store, session.root, [grant.fingerprint for grant in grants])
        for grant in grants:
            grant.when_granted()
        session.tell_daemon()
    if wants_json():
        facts = {kind: [grant.facts for grant in of_kind] for kind, of_kind in by_kind.items()}
        emit_json({"workspace": str(session.root), "trusted": not revoke, **facts})
    elif grants:
        say("Trusted. If one of them changes, healthd asks again.", "green")
    elif revoke:
        say(f"Nothing that {printable(str(session.root))} names will run.")
    else:
        say("There is nothing to trust here.")


def _show(grants: list[_Grant]) -> None:
    for index, grant in enumerate(grants):
        if not index or grant.heading != grants[index - 1].heading:
            say(printable(grant.heading), bold=True)
        for line in grant.lines:
            say(f"  {printable(line)}")


def _servers(scope: Scope) -> Iterator[_Grant]:
    for one in configured(scope):
        if one.fingerprint and one.entry:
            grant = _of_a_server(one.fingerprint, one.name, one.source, one.entry, one.entry.requests)
            yield grant._replace(when_granted=functools.partial(pin, one.state_in(scope), one, scope.key))
    for other in for_handshakes(scope):
        if other.config.in_project:
            grant = _of_a_server(other.fingerprint, other.name, other.config.path, other.entry, {})
            yield grant._replace(heading=f"{grant.heading}, only for `healthd diagnose --deep`")


def _links(scope: Scope) -> Iterator[_Grant]:
    for config in scope.inventory.of_role(Role.CONFIG):
        if config.required and config.traits.is_listed and not config.traits.secret:
            name = scope.show(config.path)
            line = f"if {name} is lost, links it to the file of that name in a parent folder"
            yield _Grant(trust.of_link(name), f"The configs in {FILE_NAME}", [line], name)


def _services(scope: Scope) -> Iterator[_Grant]:
    for one in needing_trust(scope):
        url, restart = mask_url(one.url), _command(one.restart)
        lines = [f"contacts {url}", *([f"is restarted with {restart}"] if restart else [])]
        facts = {"name": one.name, "source": str(one.source), "url": url, "restart": restart}
        yield _Grant(one.fingerprint, f"The service {one.name}, in {one.source}", lines, facts)


_KINDS: dict[str, Callable[[Scope], Iterator[_Grant]]] = {"servers": _servers, "links": _links, "services": _services}
"""By their key in `--json`."""


def _of_a_server(
    fingerprint: str, name: str, source: Path | None, entry: McpEntry, requests: Mapping[str, HttpRequest]
) -> _Grant:
    facts: dict[str, Any] = {
        "name": name,
        "source": str(source),
        "command": _command(entry.command),
        "url": (mask(entry.url) if "$" in entry.url else mask_url(entry.url)) or None,
        "cwd": entry.cwd or None,
        "env": [_shown(pair, mask(pair)) for pair in map("=".join, entry.env.items())],
        "headers": [f"{header}: {value if '$' in value else '[masked]'}" for header, value in entry.headers.items()],
        "requests": [_request(purpose, request) for purpose, request in requests.items()],
    }
    lines = [(label, facts[key]) for key, label in (("command", "runs"), ("url", "contacts"), ("cwd", "in"))]
    lines += [("with", one) for one in [*facts["env"], *facts["headers"]]]
    lines += [("sends", one) for one in facts["requests"]]
    return _Grant(fingerprint, f"{name}, in {source}", [f"{label} {text}" for label, text in lines if text], facts)


def _command(words: Sequence[str]) -> str | None:
    """It is shown whole: what a mask hid from the reader would still run."""
    return shlex.join(map(_shown, words, masked_words(words))) or None


def _request(name: str, request: HttpRequest) -> str:
    parts = {key: json.dumps(value, ensure_ascii=False) for key, value in request.as_written.items()}
    words = [request.verb, request.path, *(f"with {key} {parts[key]}" for key in ("query", "json") if key in parts)]
    return _shown(line := f"{' '.join(filter(None, words))}, to {name}", mask(line))


def _shown(word: str, masked: str) -> str:
    return word if any(sign in word for sign in "$`;|&(<>\n") else masked
