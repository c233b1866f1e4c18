"""One workspace, or the user's home: its settings, its files, and where healthd may write."""

import contextlib
import os
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

from healthd.layouts.survey import Survey
from healthd.model import Intent, Kind, Resource, Tag
from healthd.probes.files import answers, exists, is_credentials, is_inside, is_within
from healthd.probes.git import GitError, IndexEntry, Repository
from healthd.settings import Settings
from healthd.store import Label, PathMarks, Store, StoreError, Switches, Version
from healthd.system import places
from healthd.workspace.git_intent import GitIntent
from healthd.workspace.inventory import Inventory
from healthd.workspace.outline import Outline

T = TypeVar("T")
HOME_KEY = Path("~")
DELETED_IS_SHOWN_FOR = 3600.0


class Memo(Generic[T]):
    """What one part keeps about each scope from one run to the next, as `MEMO[scope]`. It ends with the process."""

    def __init__(self, at_first: Callable[[], T]) -> None:
        self._at_first = at_first

    def __getitem__(self, scope: "Scope") -> T:
        value: T = scope.memos.setdefault(self, self._at_first())
        return value

    def __setitem__(self, scope: "Scope", value: T) -> None:
        scope.memos[self] = value


class Scope:
    def __init__(self, root: Path, store: Store, settings: Settings, *, is_home: bool = False) -> None:
        self.root = root
        self.key = HOME_KEY if is_home else root
        """Names the scope in the store. The home can also be a workspace's root."""
        self.is_home = is_home
        self.store = store
        self.settings = settings
        self.settings_problem = ""
        """Why the settings on disk are not the ones in use."""
        self.has_settings = True
        """False while the settings have never loaded, so that the defaults are in use."""
        self.visited = root
        """The workspace that a command was run for, also in the home's scope."""
        self.home: Scope | None = None
        """The home's scope beside a workspace's, unless the home is left out."""
        self.healthy: dict[str, tuple[int, str | None]] = {}
        """Each file's signature, and its id in git's index, when it was last found healthy and copied."""
        self.links: dict[str, str] = {}
        """The guarded path behind each symlink's target."""
        self.memos: dict[Memo[Any], Any] = {}
        self.repository: Repository | None = None
        self.repositories: list[Repository] = []
        """That one, and those inside the scope that hold a guarded folder."""
        self.git = GitIntent(root, self.key, store, self.repository_of)
        self.outline = Outline(self.key, store)
        self._let_go: set[str] = set()
        self._intents: dict[str, Intent | None] = {}
        self._near_git: dict[str, bool] = {}
        self._inner: dict[str, Repository | None] = {}
        """For each folder asked about since the last survey, the submodule or other inner repository that holds it."""
        self._inventory: Inventory | None = None

    @property
    def inventory(self) -> Inventory:
        return self._inventory or self.survey()

    @property
    def is_surveyed(self) -> bool:
        return self._inventory is not None

    @property
    def switches(self) -> Switches:
        return self.store.registry.of(self.key)

    def survey(self, *, at_a_glance: bool = False) -> Inventory:
        """A glance is for bringing back a whole folder. It records nothing, and omits lost files that are only kept."""
        found = Repository.holding(self.root)
        if found is None or self.repository is None or found.git_dir != self.repository.git_dir:
            self.repository = found
        self._inner, self._intents, self._near_git = {}, {}, {}
        remembered, self._let_go = (
            (self.store.versions.names_in(self.key), set()) if at_a_glance else self._remembered()
        )
        inventory = self._take_inventory(remembered, self._let_go, remembers_kept=not at_a_glance)
        was, now = self._inventory.resources if self._inventory else {}, inventory.resources
        self.healthy = {
            path: seen
            for path, seen in self.healthy.copy().items()
            if path in now and (path not in was or was[path].basis == now[path].basis)
        }
        self.links = {real: path for real, path in self.links.copy().items() if path in inventory.resources}
        inner = map(self._inner_repository, inventory.folders)
        self.repositories = list(dict.fromkeys(filter(None, [self.repository, *inner])))
        if not at_a_glance:
            self.record_folders(inventory, [path for path in self.outline.dangling if not inventory.ignores(path)])
        self._inventory = inventory
        return inventory

    def record_folders(self, inventory: Inventory, more_links: Collection[str]) -> None:
        folders = (inventory.folders | inventory.links).union(more_links) - {str(self.root)}
        self.outline.record_folders(one for one in folders if self.is_home or is_within(one, self.root))

    def resources_of(self, paths: Collection[str]) -> dict[str, Resource]:
        """What is known of those of these files that a layout names, among others, even if they were let go."""
        known = self.inventory.resources
        if self._let_go.isdisjoint(paths):
            return known
        return known | self._take_inventory([*known, *paths], (), remembers_kept=False).resources

    def holds(self, real: Path | str) -> bool:
        """Whether a path, with its symlinks resolved, is this scope's to copy and to change."""
        return self.is_home or is_inside(real, self.root)

    def comes_back_unasked(self, resource: Resource) -> bool:
        """Whether the settings have it restored when it is deleted, emptied or wiped."""
        return resource.traits.is_identity and self.settings.remedies.get(Tag.IDENTITY) == "auto"

    def may_copy(self, real: str) -> bool:
        """A cloned link must not pull credentials, or a file from elsewhere, into the repository or the store."""
        return self.holds(real) and not is_credentials(real.rpartition("/")[2])

    def repository_of(self, path: Path) -> Repository | None:
        """Git's word counts only for a path in its work tree."""
        if inner := self._inner_repository(os.path.dirname(path)):
            return inner
        return self.repository if self.repository and is_within(path, self.repository.top) else None

    def index_entry(self, path: Path) -> IndexEntry | None:
        """What git's index has for the file. Raises GitError."""
        repository = self.repository_of(path)
        return repository.entry(path, self.root) if repository else None

    def gits_intent(self, path: str, good: Version | None) -> Intent | None:
        """Whether git removed the file. The answer stands until the next survey."""
        if not self._is_near_git(path.rpartition("/")[0]):
            return None
        if path not in (intents := self._intents):
            try:
                intents[path] = self.git.of_absence(Path(path), good)
            except GitError:
                intents[path] = Intent.UNSURE
        return intents[path]

    def show(self, path: Path) -> str:
        """A path as a person would type it here."""
        if path == self.root or not is_within(path, self.root):
            return str(path)
        return ("~/" if self.is_home else "") + str(path.relative_to(self.root))

    def _take_inventory(self, remembered: list[str], let_go: Collection[str], *, remembers_kept: bool) -> Inventory:
        survey = Survey(
            self.root, self.settings, remembered, lambda path: iter(()) if str(path) in let_go else self._copies(path)
        )
        survey.remembers_kept = remembers_kept
        return Inventory(survey, is_home=self.is_home, root_is_home=str(self.root) == places.user_home())

    def _is_near_git(self, folder: str) -> bool:
        """Whether a repository holds the folder, or may hold what it leads to."""
        if folder not in (known := self._near_git):
            above = folder.rpartition("/")[0]
            is_held = bool(self.repository or self._inner_repository(folder))
            known[folder] = is_held or (bool(above) and self._is_near_git(above)) or os.path.islink(folder)
        return known[folder]

    def _inner_repository(self, folder: str) -> Repository | None:
        known = self._inner
        if folder not in known:
            below = str(self.root).rstrip("/") + "/"
            above, asked = folder, []
            while above not in known and above.startswith(below) and above != below:
                asked.append(above)
                above = os.path.dirname(above)
            found = known.get(above)
            for one in reversed(asked):
                has_own = answers(f"{one}/.git") and exists(f"{one}/.git")
                # What is left of a clone, as in a skill that was copied in part, is no repository.
                has_own = has_own and (os.path.isfile(f"{one}/.git") or exists(f"{one}/.git/objects"))
                found = known[one] = (has_own and Repository.at(Path(one))) or found
        return known.get(folder)

    def _remembered(self) -> tuple[list[str], set[str]]:
        """The paths that have history, split in two: those that are still guarded, and those that were let go."""
        try:
            paths = self.outline.look()
            marks = self.store.marks.in_scope(self.key) if self.outline.gone else {}
            missing = self.outline.gone - self.outline.dangling
            let_go = {path for path in missing & marks.keys() if _was_let_go(marks[path])}
            near_git = [path for path in missing - let_go if self._is_near_git(path.rpartition("/")[0])]
            good = self.store.versions.last_good_of(near_git)
            let_go.update(path for path in near_git if self.gits_intent(path, good.get(path)) is Intent.GIT)
        except StoreError:
            return [], set()
        return [path for path in paths if path not in let_go], let_go

    def _copies(self, path: Path) -> Iterator[bytes]:
        with contextlib.suppress(StoreError, GitError):
            if (data := self.store.versions.last_good_bytes(path)) is not None:
                yield data
            repository, entry = self.repository_of(path), self.index_entry(path)
            if repository and entry and not entry.skip_worktree and (data := repository.read(entry.oid)):
                yield data


def _was_let_go(marks: PathMarks) -> bool:
    if Label.ACCEPTED in marks and marks[Label.ACCEPTED].value == Kind.MISSING:
        return True
    return Label.SPARE in marks and time.time() - marks[Label.SPARE].at > DELETED_IS_SHOWN_FOR
