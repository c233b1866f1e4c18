"""Which services a scope has: its `[services]` entries and, for the home, the agents' own."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from healthd.errors import HealthdError
from healthd.layouts.services import LENDERS, Service, ServiceFinder
from healthd.mcp_client.transport import is_loopback
from healthd.model import sha_of
from healthd.model.codes.services import REMEDY
from healthd.modules import instances_in
from healthd.services import record
from healthd.settings import FILE_NAME, Settings, load_settings
from healthd.settings.tables import ServiceEntry
from healthd.store import Store, StoreError
from healthd.system import places
from healthd.workspace import trust
from healthd.workspace.scope import HOME_KEY, Scope


class Untrusted(NamedTuple):
    """What `healthd trust` shows of an entry, and grants. Nothing in it is masked yet."""

    name: str
    source: Path
    url: str
    restart: tuple[str, ...]
    fingerprint: str


def needing_trust(scope: Scope) -> list[Untrusted]:
    """The workspace's entries that run something, or lead off this machine, whether or not they are trusted by now."""
    return [
        Untrusted(name, scope.root / FILE_NAME, entry.url, tuple(entry.restart), _fingerprint(entry))
        for name, entry in scope.settings.services.items()
        if not scope.is_home and _needs_trust(entry)
    ]


def services_of(scope: Scope) -> list[Service]:
    """An agent's service is the home's, also where an entry names it, so that it has one finding."""
    store, home = scope.store, Path(places.user_home())
    entries = list(_entries(store, scope.settings, None if scope.is_home else scope.root))
    lenders = _lenders(store)
    finders, even_idle = instances_in("healthd.agents", ServiceFinder), bool(entries or lenders)
    services = []
    found = [service for finder in finders for service in finder.find(home, even_idle)]
    # Several profiles may name one port. An entry means the one that uses it.
    for own in sorted(found, key=lambda one: not (one.unit or one.holder or record.read(store, one.key).url)):
        same = _naming(store, own, entries)
        if scope.is_home:
            lent = _lent(store, own, lenders.get(own.key))
            if same or lent or own.unit or own.holder:
                services.append(_joined(own, [*same, *lent]))
        elif any(map(_can_restart, same)) and _may_lend(scope.settings):
            if lenders.get(own.key) != str(scope.root):
                with contextlib.suppress(StoreError):
                    store.notes.put(HOME_KEY, LENDERS, own.key, str(scope.root))
        elif not (own.unit or own.holder):
            # The home does not know of it, so it is checked here.
            services += [_joined(own, same)] if same else []
        entries = [entry for entry in entries if entry not in same]
    return [*services, *{entry.key: entry for entry in sorted(entries, key=_can_restart)}.values()]


def _entries(store: Store, settings: Settings, root: Path | None) -> Iterator[Service]:
    for name, entry in settings.services.items():
        yield Service(
            # The worktrees of a repository have the same entries, for one service.
            key=sha_of(entry.url.encode()),
            title=f"the service `{name}`",
            source=root / FILE_NAME if root else Path(places.user_settings_file()),
            url=entry.url,
            is_listed=True,
            restart=tuple(entry.restart),
            folder=root or Path(places.user_home()),
            is_trusted=not (root and _needs_trust(entry)) or trust.is_trusted(store, root, _fingerprint(entry)),
        )


def _naming(store: Store, own: Service, entries: list[Service]) -> list[Service]:
    if not entries:
        return []
    # Once it has ended, only the record knows a port that was given on its command line.
    url = own.url if own.unit or own.holder else record.read(store, own.key).url or own.url
    return [entry for entry in entries if _is_here(entry.url) and urlsplit(entry.url).port == urlsplit(url).port]


def _is_here(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def _joined(own: Service, entries: list[Service]) -> Service:
    if not entries:
        return own
    entry = next(filter(_can_restart, entries), entries[0])
    return own._replace(
        url=urlsplit(entry.url)._replace(path=urlsplit(own.url).path, query="").geturl(),
        source=own.source if own.unit else entry.source,
        is_listed=True,
        restart=entry.restart,
        folder=entry.folder,
        is_trusted=entry.is_trusted,
    )


def _lenders(store: Store) -> dict[str, str]:
    try:
        return store.notes.on(HOME_KEY, LENDERS)
    except StoreError:
        return {}


def _lent(store: Store, own: Service, root: str | None) -> list[Service]:
    """The entry is read again, since it may have been changed, or its trust revoked."""
    with contextlib.suppress(HealthdError):
        if root and _may_lend(settings := load_settings(Path(root))):
            return list(filter(_can_restart, _naming(store, own, list(_entries(store, settings, Path(root))))))
    return []


def _may_lend(settings: Settings) -> bool:
    """The home would not heed a workspace's stricter consent."""
    return settings.remedies.get(REMEDY) == load_settings().remedies.get(REMEDY)


def _can_restart(service: Service) -> bool:
    return service.has_command


def _needs_trust(entry: ServiceEntry) -> bool:
    return bool(entry.restart) or not is_loopback(entry.url)


def _fingerprint(entry: ServiceEntry) -> str:
    return trust.fingerprint({"service": entry.url, "restart": entry.restart})
