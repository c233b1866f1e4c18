"""What healthd remembers of each server: since when its entry has stood, and its latest handshake."""

import contextlib
import time
from typing import NamedTuple

from healthd.probes.files import modified_ns
from healthd.servers.configured import Server
from healthd.store import StoreError
from healthd.workspace import trust

_TOPIC = "server 1"
_SLACK_SECONDS = 2.0
"""A log's times may be rounded."""


class Record(NamedTuple):
    entry: str
    """Its digest."""
    old_until: float = 0
    """A start up to this time was of an earlier entry."""
    sure_from: float = 0
    """One from this time on was of the present entry. Between the two, nobody knows."""
    newest_trace: float = 0
    shaken_at: float = 0
    failure: str = ""
    """Of that handshake."""


def record_of(server: Server) -> Record:
    scope, digest = server.scope, trust.fingerprint(ascii(_in_order(server.table)))
    known = None
    with contextlib.suppress(StoreError):
        known = (note := scope.store.notes.get(scope.key, _TOPIC, server.key)) and Record(**note)
    if known and known.entry == digest:
        return known
    written = min(modified_ns(server.config.path) / 1e9, time.time())
    # The agent rewrites a busy file in every session, so its time says little of one entry.
    resource = scope.inventory.resources.get(str(server.config.path))
    is_busy = resource.traits.busy if resource else not (scope.is_home or server.config.in_project)
    if known:
        # A plugin's files may keep the times that their author gave them.
        old_until = known.newest_trace if is_busy else max(written, known.newest_trace if server.plugin else 0)
        return keep(server, Record(digest, old_until, written, known.newest_trace))
    return keep(server, Record(digest, sure_from=0 if is_busy else written - _SLACK_SECONDS))


def keep(server: Server, record: Record) -> Record:
    with contextlib.suppress(StoreError):
        server.scope.store.notes.put(server.scope.key, _TOPIC, server.key, record._asdict())
    return record


def _in_order(value: object) -> object:
    """An agent may write the keys back in another order."""
    return sorted((str(key), ascii(_in_order(one))) for key, one in value.items()) if isinstance(value, dict) else value
