"""What one command works on: a workspace, and the user's home beside it."""

import contextlib
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from healthd.app.guard import Guard
from healthd.app.reporting import merge
from healthd.databases.catalog import databases_of
from healthd.errors import HealthdError
from healthd.model.report import Action, Report
from healthd.probes.files import is_within, read_state
from healthd.settings import FILE_NAME
from healthd.store import Store, StoreError
from healthd.workspace.discovery import find_root
from healthd.workspace.scope import HOME_KEY


class Session:
    def __init__(
        self,
        start: Path,
        *,
        home: bool = True,
        lenient: bool = False,
        store: Store | None = None,
        roams: bool = False,
        is_gone: bool = False,
    ) -> None:
        """`lenient` is for commands that must work even while the settings are broken.

        One that `roams` also takes paths in other workspaces. A client of HTTP or MCP is held to its own.
        With `is_gone`, `start` was a workspace, registered or not.
        """
        self._roams = roams
        self.store = store or Store()
        self.start = Path(os.path.realpath(start))
        self.workspace = Guard(self.store, self.start if is_gone else find_root(start, self.store), lenient=True)
        if (problem := self.workspace.scope.settings_problem) and not lenient:
            raise HealthdError("bad_settings", problem + self._how_to_restore(problem))
        self.guards = [self.workspace, *([Guard(self.store, None, lenient=lenient)] if home else [])]
        self.workspace.scope.home = self.guards[1].scope if home else None
        self._others: list[Guard] = []
        for guard in self.guards:
            guard.scope.visited = self.root

    @property
    def root(self) -> Path:
        return self.workspace.scope.root

    def keep_to(self, guard: Guard) -> None:
        """Work on one of the two scopes alone. The home then stands where the workspace did."""
        self.workspace, self.guards = guard, [guard]

    def publish(self, actions: Mapping[Guard, Sequence[Action]] | None = None) -> Report:
        return merge([guard.publish((actions or {}).get(guard, ())) for guard in self.guards])

    def tell_daemon(self) -> None:
        for guard in (*self.guards, *self._others):
            self.store.status_files.poke(guard.scope.key)

    def _how_to_restore(self, problem: str) -> str:
        file = self.root / FILE_NAME
        with contextlib.suppress(StoreError):
            good = self.store.versions.last_good(file)
            if str(file) in problem and good and good.sha != read_state(file).fingerprint:
                return f" Correct it, or bring back its last good copy with `healthd restore {shlex.quote(str(file))}`."
        return ""

    def locate(self, name: str) -> tuple[Guard, Path]:
        """The scope that a path belongs to, and the path as that scope knows it. It may be of another workspace."""
        paths = self._readings_of(name)
        for path in paths:
            for guard in self.guards:
                if any(is_within(known, path) for known in guard.scope.inventory.resources):
                    return guard, path
        for path in paths:
            if guards := self._guards_of(path):
                return guards[0], path
        # A database with no snapshot has no history.
        for path in paths:
            for guard in self.guards:
                if any(is_within(known, path) for known, _ in databases_of(guard.scope)):
                    return guard, path
        raise HealthdError("not_guarded", f"{paths[0]} is not a file that healthd guards in {self.root}.")

    def locate_all(self, name: str) -> tuple[list[Guard], Path]:
        """Each scope that has a history of the path, or of something below it. No scope is surveyed, if one has."""
        for path in self._readings_of(name):
            if guards := self._guards_of(path):
                return guards, path
        guard, path = self.locate(name)
        return [guard], path

    def guard_of(self, key: Path) -> Guard:
        """For any scope that the store knows, even if its folder is gone."""
        known = next((guard for guard in (*self.guards, *self._others) if guard.scope.key == key), None)
        if known is None:
            self._others.append(known := Guard(self.store, None if key == HOME_KEY else key, lenient=True))
        return known

    def reaches(self, key: Path) -> bool:
        return self._roams or any(guard.scope.key == key for guard in self.guards)

    def _guards_of(self, path: Path) -> list[Guard]:
        """This session's own come first."""
        keys = {*self.store.versions.scopes_under(path), *(one.scope for one in self.store.journal.of(path))}
        keys.update(self.store.folder_links.scopes_under(path))
        own = [guard.scope.key for guard in self.guards]
        others = sorted(keys - {*own, HOME_KEY}, reverse=True) if self._roams else []
        return [self.guard_of(key) for key in (*own, *others) if key in keys]

    def _readings_of(self, name: str) -> list[Path]:
        if not name:
            raise HealthdError("usage", "The path is empty.")
        typed = [Path(os.path.normpath(base / os.path.expanduser(name))) for base in (self.start, self.root)]
        return list(dict.fromkeys([*typed, *(Path(os.path.realpath(path.parent)) / path.name for path in typed)]))
