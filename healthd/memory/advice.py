"""What to tell the user to do about one server. A command is named only where it would work."""

import json
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from healthd.memory import health, profiles
from healthd.memory.models.graph import records_in
from healthd.memory.servers import Server
from healthd.settings import FILE_NAME
from healthd.workspace.scope import Scope

ON_A_LOST_ENTRY = "Put its entry back, or move its writes: `healthd memory queue retry ID... --to NAME`."
_ADD = 'add = { path = "/notes", json = { note = "{text}" } }'
_PROBE = 'probe = { path = "/notes" }'


def on_an_outage(server: Server) -> str:
    start = "Start the server, or correct its entry." if server.source else "Start the server."
    if _can_be_protected(server):
        return f"{start} {command_for('protect', server)} makes the agent's writes wait in a queue."
    if server.config is None and server.source and not server.lacks_add:
        return f"{start} Meanwhile, what is given to `healthd memory add` waits in a queue."
    return start


def on_credentials(server: Server) -> str:
    if server.config or not server.source or not server.target.url:
        return "Correct the credentials in its entry."
    return f"Give it the right credentials, in `headers` {_table(server)}."


def on_signing_in(server: Server) -> str:
    if server.config is None:
        return on_credentials(server)
    return "healthd cannot sign in as an agent does. Give the entry a token, or list it in `exclude` under [memory]."


def on_speaking_to(server: Server) -> str:
    """What answers at the server's URL is not what its entry says."""
    if not server.source:
        return ""
    if server.target.requests:
        return f"Correct `url`, `headers` or the requests' paths, {_table(server)}."
    settings = f'`{_PROBE}` and `{_ADD}`, or for self-hosted mem0 `profile = "mem0-rest"`'
    if server.config:
        where = f"with its `url` under [memory.servers.NAME] in {FILE_NAME}"
        return f"Correct its URL. A plain HTTP API belongs in no MCP config: describe it {where}, such as {settings}."
    return (
        f"If it is a plain HTTP API, describe its requests {_table(server)}, such as {settings}. If not, correct `url`."
    )


def on_adding(server: Server) -> str:
    """healthd knows no way to store a text in it."""
    if server.target.requests:
        return f"Say how it stores one, {_table(server)}, such as `{_ADD}`." if server.source else ""
    return f"Name its tools under [calls], in a profile in {profiles.user_folder()}."


def on_a_backlog(scope: Scope, server: Server, *, is_down: bool) -> str:
    if server.obstacle:
        return f"They cannot be sent, because {server.obstacle}."
    if server.lacks_add:
        return f"They cannot be sent, because it has no `add` request. {on_adding(server)}"
    if scope.switches.safe_mode:
        return "Safe mode holds them back. `healthd fallback --off` ends it."
    when = "Once healthd can reach the server, " * is_down
    return f"{when}`healthd memory sync` delivers them, and so does the daemon."


def on_a_failed_delivery(scope: Scope, server: Server) -> str:
    """The server passes its check, which does not show that it takes writes."""
    first = f"{on_credentials(server)} " * health.refuses_credentials(server.state_in(scope))
    return f"{first}Once the server takes writes, `healthd memory sync` delivers them, and so does the daemon."


def on_moving(server: Server, servers: Iterable[Server]) -> str:
    """Empty unless the entry for which its writes were made now leads elsewhere, or cannot be followed."""
    namesakes = (one for one in servers if one.source and one.name == server.name and not one.lacks_add)
    if server.source or (successor := next(namesakes, None)) is None:
        return ""
    if successor.missing:
        return f"Run `healthd memory sync` in a shell that has {', '.join(successor.missing)}."
    command = f"healthd memory queue retry --server {server.target.key} --to {successor.target.key}"
    return f"The entry has changed since they were made. If it leads to the same memory, run `{command}`."


def on_an_empty_server(scope: Scope, server: Server) -> str:
    return f"{_on_rebuilding(scope, server, 'brought back')} If you emptied it yourself, add `--forget`."


def on_a_damaged_file(scope: Scope, server: Server, file: Path) -> str:
    if server.fingerprint and not scope.holds(file):
        salvage = f"healthd salvage --format jsonl {shlex.quote(str(file))}"
        then = _on_rebuilding(scope, server, "brought back")
        return (
            f"Its file is damaged, and outside this workspace. First put in its place what `{salvage}` prints. {then}"
        )
    # A rebuild leaves alone a file that may never have been this server's.
    if not any(records_in(file)) and not server.state_in(scope).record_file.exists():
        return f"Its file {file} holds no whole entry. Mend it, or move it away for the server to start empty."
    return f"Its file {file} is damaged. {_on_rebuilding(scope, server, 'saved')}"


def _on_rebuilding(scope: Scope, server: Server, done: str) -> str:
    first = "After `healthd fallback --off`, " * scope.switches.safe_mode
    return f"{first}{command_for('rebuild', server)} shows what can be {done}."


def _can_be_protected(server: Server) -> bool:
    config, entry = server.config, server.entry
    if config is None or entry is None or entry.is_proxied:
        return False
    is_own = not config.in_project or (config.private is not None and server.is_trusted)
    return is_own and bool(entry.command or (not entry.sign_in and server.target.url.startswith("http")))


def command_for(name: str, server: Server) -> str:
    return f"`healthd memory {name} --server {shlex.quote(server.name if server.source else server.target.key)}`"


def _table(server: Server) -> str:
    key = server.name if re.fullmatch(r"[A-Za-z0-9_-]+", server.name) else json.dumps(server.name, ensure_ascii=False)
    return f"under [memory.servers.{key}] in {server.source}"
