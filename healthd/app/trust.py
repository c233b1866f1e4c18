"""Allow what a workspace's own files name to run, or take that back."""

import shlex
from typing import Any

from healthd.app.session import Session
from healthd.memory.servers import Server, configured
from healthd.memory.target import masked_words
from healthd.redact import mask, mask_url
from healthd.workspace import trust


def named_by_workspace(session: Session) -> list[Server]:
    return [server for server in configured(session.workspace.scope) if server.fingerprint]


def grant(session: Session, servers: list[Server]) -> None:
    """For these very entries, which the user has seen, even if their files have changed since."""
    trust.grant(session.store, session.root, [server.fingerprint for server in servers])
    session.tell_daemon()


def revoke(session: Session) -> None:
    trust.revoke(session.store, session.root)
    session.tell_daemon()


def described(server: Server) -> dict[str, Any]:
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
    }


def _shown(word: str, masked: str) -> str:
    return word if any(sign in word for sign in "$`;|&(<>\n") else masked
