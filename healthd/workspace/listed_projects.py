"""The projects that agents list, and which of them may become workspaces without being named."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.agents import all_agents
from healthd.agents.base import Agent, ProjectList
from healthd.errors import describe
from healthd.layouts.runtime_files import OwnFolder
from healthd.layouts.survey import Survey
from healthd.probes.files import is_folder, is_within, or_none
from healthd.probes.git import Repository
from healthd.settings import Settings
from healthd.store import Store
from healthd.system import places
from healthd.workspace.discovery import find_root
from healthd.workspace.worktrees import MainWorktree

_SHARED = stat.S_ISVTX | stat.S_IWOTH
MOST_LISTED = 5000
"""Of one list. No person has more projects, and each costs a search for its root."""


class Listing(NamedTuple):
    folders: list[str]
    problem: str = ""
    """Why the list could not be read."""


def project_lists() -> Iterator[tuple[Agent, ProjectList]]:
    home = Path(places.user_home())
    return ((agent, one) for agent in all_agents() for one in agent.project_lists(home))


def read(project_list: ProjectList) -> Listing:
    try:
        folders = list(dict.fromkeys(project_list.read(project_list.path)))
    except Exception as error:
        problem = str(error) if type(error) is ValueError else describe(error)
        return Listing([], problem if os.path.lexists(project_list.path) else "")
    if len(folders) > MOST_LISTED:
        return Listing([], f"it names more than {MOST_LISTED:,} folders")
    return Listing([one for one in folders if isinstance(one, str) and os.path.isabs(one) and "\0" not in one])


def own_folders(agent: Agent) -> list[Path]:
    survey = Survey(Path(places.user_home()), Settings.defaults(), follows_references=False)
    if declare := agent.runtime_files or agent.home:
        declare(survey)
    return [one.path for one in survey.declarations if isinstance(one, OwnFolder)]


class Roots:
    """Finds the workspace for a listed folder."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # The home's scope guards what lies in an agent's own folder.
        taken = [store.home, *(folder for agent in all_agents() for folder in own_folders(agent))]
        self._taken = [real for real in map(os.path.realpath, taken) if not is_within(places.user_home(), real)]

    def of(self, listed: str) -> Path | None:
        """None if it is gone, or is no project."""
        if not is_folder(listed):
            return None
        folder = _in_main_worktree(Path(os.path.realpath(listed)))
        if not self._may_be_a_project(folder):
            return None
        # Without the store, so that a folder of many projects, once registered, does not swallow the later ones.
        repository = Repository.holding(folder)
        roots = (find_root(folder, None), repository and repository.top, folder)
        return next(root for root in roots if root and self._may_be_a_project(root))

    def was_forgotten(self, root: Path) -> bool:
        """It, or the repository's workspace that it lies in."""
        repository, registry = Repository.holding(root), self._store.registry
        above = [one for one in root.parents if repository and is_within(one, repository.top)]
        for switches in map(registry.of, [root, *filter(self._may_be_a_project, above)]):
            if switches.registered or switches.forgotten_at:
                return not switches.registered
        return False

    def _may_be_a_project(self, folder: Path) -> bool:
        status = or_none(os.stat, folder)
        is_everyones = status is None or status.st_mode & _SHARED == _SHARED
        is_taken = any(is_within(folder, one) for one in self._taken)
        return not (is_everyones or is_taken or folder == folder.parent or is_within(places.user_home(), folder))


def _in_main_worktree(folder: Path) -> Path:
    """The daemon follows a workspace's worktrees as they come and go, so none needs to be registered."""
    linked = Repository.holding(folder)
    if linked and (main := MainWorktree.of(linked)):
        twin = main.top / folder.relative_to(linked.top)
        return twin if is_folder(twin) else main.top
    return folder
