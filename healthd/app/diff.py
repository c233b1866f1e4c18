"""What has changed on disk since an earlier time or version."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.app.arrivals import Arrivals
from healthd.app.file_change import FileChange, change_of, change_of_link
from healthd.app.guard import Guard
from healthd.app.session import Session
from healthd.app.times import moment_in
from healthd.errors import HealthdError
from healthd.model.wording import spoken
from healthd.probes.files import answers, is_credentials, is_within, or_none
from healthd.recovery.settling import settle_all
from healthd.store import Version
from healthd.store.database import as_path
from healthd.store.timeline import Timeline
from healthd.workspace.scope import Scope

_DAY = 86400


class Difference(NamedTuple):
    path: Path | None
    since: float
    changes: list[FileChange]
    notes: list[str]
    """Sentences on what the comparison could not do as asked."""
    timeline: Timeline
    moment: float | None
    """The time at which the timeline has what was compared with. None if one version was asked for."""


def diff(session: Session, name: str | None = None, since: str | None = None, number: int | None = None) -> Difference:
    if since is not None and number is not None:
        raise HealthdError("usage", "Give either --since or --version, not both.")
    moment = time.time() - _DAY if since is None else moment_in(since)
    if moment > time.time() + 1:
        raise HealthdError("usage", f"{since!r} is in the future.")
    settle_all(session.store)
    guards, path = (session.guards, None) if name is None else _locate(session, name)
    if number is None:
        difference = _Comparison(session, guards, path, moment).run()
    else:
        guard, difference = _since_version(session, path, number)
        guards = [guard]
    # Last, since recording the present may thin away the very version that it is compared with.
    for guard in guards:
        if guard.scope.has_settings:
            guard.examine(slow=False)
    if number is not None:
        return difference
    # A time to go back to must lie before what has only now been recorded.
    before, now = difference.timeline.versions, _timeline_of(session, guards, path)
    newer = [one for one in now.versions if not before or one.id > before[-1].id]
    return difference._replace(timeline=Timeline([*before, *newer], now.deletions, now.links))


def _timeline_of(session: Session, guards: list[Guard], path: Path | None) -> Timeline:
    store = session.store
    parts = [Timeline.under(store, path)] if path else [Timeline.of_scope(store, one.scope.key) for one in guards]
    return Timeline(
        sorted((one for part in parts for one in part.versions), key=lambda one: one.id),
        [one for part in parts for one in part.deletions],
        [one for part in parts for one in part.links],
    )


def _locate(session: Session, name: str) -> tuple[list[Guard], Path]:
    try:
        guards, path = session.locate_all(name)
    except HealthdError:
        # It may be new in another workspace, and so have no history yet.
        path = Path(os.path.normpath(session.start / os.path.expanduser(name)))
        roots = {*session.store.registry.registered(), *session.store.versions.scopes_under(path.parent)}
        above = (root for root in roots if name and is_within(path, root) and session.reaches(root))
        for guard in map(session.guard_of, above):
            if any(is_within(known, path) for known in guard.scope.inventory.resources):
                return [guard], path
        raise
    # As in a restore, the projects below the home go by their own names.
    if any(guard.scope.is_home and guard.scope.root == path for guard in guards):
        guards = [guard for guard in guards if guard.scope.root == path]
    return guards, path


def _since_version(session: Session, within: Path | None, number: int) -> tuple[Guard, Difference]:
    store = session.store
    for key, raw in store.db.rows("SELECT scope, path FROM versions WHERE id = ?", number):
        if not session.reaches(as_path(key)):
            break
        path, guard = as_path(raw), session.guard_of(as_path(key))
        version = next((one for one in store.versions.of(path) if one.id == number), None)
        if version and is_within(path, within or path) and not is_secret(guard.scope, str(path)):
            change = change_of(guard.scope, path, version)
            return guard, Difference(path, version.at, [change] if change else [], [], Timeline([], [], []), None)
    of = f" of {within}" if within else ""
    raise HealthdError("usage", f"There is no version {number}{of}. `healthd history PATH` lists a file's versions.")


class _Comparison:
    def __init__(self, session: Session, guards: list[Guard], path: Path | None, since: float) -> None:
        self._scopes, self._path, self._since = [guard.scope for guard in guards], path, since
        self._arrivals = Arrivals(session)
        self._timeline = _timeline_of(session, guards, path)
        self._then = self._timeline.at(since)
        self._first = {one.path: one for one in reversed(self._timeline.versions)}
        self._pruned_before = time.time() - self._scopes[0].settings.history.max_age_days * _DAY
        self._met: list[Version] = []
        """The first versions of the files that were there before healthd saw them."""
        self._unseen = 0
        self._secrets = 0

    def run(self) -> Difference:
        owners: dict[str, Scope] = {}
        for scope in reversed(self._scopes):
            owners |= dict.fromkeys(map(str, scope.store.versions.paths_in(scope.key)), scope)
        for scope in reversed(self._scopes):
            owners |= dict.fromkeys(scope.inventory.resources, scope)
        wanted = [(name, scope) for name, scope in owners.items() if is_within(name, self._path or name)]
        changes = [change for name, scope in wanted if (change := self._of_file(scope, name))]
        told = {one.path for one in changes}
        changes += {one.path: one for one in self._of_links() if one.path not in told}.values()
        changes.sort(key=lambda change: change.path)
        # One time can name what was first seen only if nothing is compared with anything earlier.
        moment = self._since if self._then.files else max([self._since, *(one.at for one in self._met)])
        return Difference(self._path, self._since, changes, list(self._notes()), self._timeline, moment)

    def _of_file(self, scope: Scope, name: str) -> FileChange | None:
        if is_secret(scope, name):
            self._secrets += 1
            return None
        if scope.inventory.ignores(name) or (name in self._then.links and not os.path.isfile(name)):
            return None
        path, old, first = Path(name), self._then.files.get(name), self._first.get(name)
        if first is None:
            if not self._arrivals.is_new(scope.key, path, None, self._since):
                self._unseen += os.path.lexists(path)
                return None
        elif first.at > self._since and (
            first.at < self._pruned_before or not self._arrivals.is_new(scope.key, path, first, self._since)
        ):
            self._met.append(old := first)
        return change_of(scope, path, old)

    def _of_links(self) -> Iterator[FileChange]:
        for scope in self._scopes:
            known = scope.store.folder_links.in_scope(scope.key)
            first = {str(one.path): one for one in reversed(known)}
            folders = (scope.inventory.folders | scope.inventory.links) - {str(scope.root)}
            for name in {*first, *(one for one in folders if scope.is_home or is_within(one, scope.root))}:
                if not is_within(name, self._path or name) or not answers(name):
                    continue
                old, new = self._then.links.get(name), or_none(os.readlink, name)
                if old is None and name in first and first[name].at > self._since:
                    old = first[name].link if self._was_met(scope, name, first[name].at) else None
                elif name not in first and new and not self._arrivals.is_new(scope.key, Path(name), None, self._since):
                    continue
                if old != new:
                    yield change_of_link(scope, Path(name), old, new)

    def _was_met(self, scope: Scope, link: str, seen: float) -> bool:
        if (status := or_none(os.lstat, link)) and status.st_ctime <= seen:
            return not self._arrivals.is_new(scope.key, Path(link), None, self._since)
        return self._arrivals.is_in_first_look(scope.key, seen)

    def _notes(self) -> Iterator[str]:
        if self._met and not self._then.files:
            began = spoken(min(one.at for one in self._met))
            yield f"healthd's history here begins at {began}, so this compares with what it first saw."
        elif self._met:
            yield f"The history of {_files(len(self._met))} begins later, so this compares with what healthd first saw."
        if self._unseen:
            yield f"healthd has no earlier version of {_files(self._unseen)} to compare with."
        if self._secrets and self._path:
            yield "Credentials are never copied or shown."


def is_secret(scope: Scope, name: str) -> bool:
    resource = scope.inventory.resources.get(name)
    return is_credentials(os.path.basename(name)) or bool(resource and resource.traits.secret)


def _files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"
