"""The versions since the last good copy: suspected wipes, which their owner accepts, and broken edits."""

import contextlib
from collections.abc import Iterable, Iterator

from fallbacks.formats import LimitError
from healthd.model.resource import Resource
from healthd.store import Store
from healthd.store.versions import Version
from healthd.workspace.validity import fault_in


def accepted_suspects(store: Store, resource: Resource, history: Iterable[Version], since: float) -> Iterator[Version]:
    """While there is one, a wipe is open."""
    for version in history:
        if not version.good and version.seen_at > since and not _is_broken(store, resource, version):
            yield version


def _is_broken(store: Store, resource: Resource, version: Version) -> bool:
    data = store.versions.read(version.sha)
    with contextlib.suppress(LimitError):
        return data is not None and fault_in(resource, data) is not None
    return False
