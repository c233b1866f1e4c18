"""The versions since the last good copy: suspected wipes, which their owner accepts, and broken edits."""

import contextlib
from collections.abc import Iterable, Iterator

from fallbacks.formats import LimitError
from healthd.model.resource import Resource
from healthd.store import Store
from healthd.store.versions import Version
from healthd.workspace.validity import Fault, fault_in


def suspected_wipes(store: Store, resource: Resource, history: Iterable[Version], since: float) -> Iterator[Version]:
    """While there is one, a wipe is open."""
    return (version for version, fault in _suspects(store, resource, history, since) if fault is None)


def accepted_suspects(store: Store, resource: Resource, history: Iterable[Version], since: float) -> Iterator[Version]:
    """Those, and the edits with a slip that does not stop the file's reader."""
    suspects = _suspects(store, resource, history, since)
    return (version for version, fault in suspects if fault is None or fault.is_read_past)


def _suspects(
    store: Store, resource: Resource, history: Iterable[Version], since: float
) -> Iterator[tuple[Version, Fault | None]]:
    for version in history:
        if not version.good and version.seen_at > since:
            data, fault = store.versions.read(version.sha), None
            with contextlib.suppress(LimitError):
                fault = None if data is None else fault_in(resource, data)
            yield version, fault
