"""Find the workspace that holds a folder."""

import os
from pathlib import Path

from healthd.agents import all_layouts
from healthd.errors import HealthdError
from healthd.probes.git import Repository
from healthd.store import Store
from healthd.system import places
from healthd.workspace.identity import is_a_moved_workspace


def find_root(start: Path, store: Store | None) -> Path:
    """The nearest folder with a layout's marker, or that the store knows as a workspace; else the repository."""
    start = Path(os.path.realpath(start))
    if not os.path.isdir(start):
        if store and store.registry.of(start).registered:
            return start
        raise HealthdError("no_such_folder", f"{start} is not a folder.")
    home = Path(places.user_home())
    weak = repository = None
    for folder in (start, *start.parents):
        layouts = [layout for layout in all_layouts() if folder != home or not layout.home_has_markers]
        # An agent that is started in a repository looks no higher.
        layouts = [layout for layout in layouts if repository is None or not layout.home_has_markers]
        if any(os.path.lexists(folder / name) for layout in layouts for name in layout.markers):
            # A marker in the home must not swallow every project below it.
            return (weak or repository or folder) if folder == home else folder
        if folder == home:
            break
        if store and _knows(store, folder):
            return folder
        if any(os.path.lexists(folder / name) for layout in layouts for name in layout.weak_markers):
            weak = folder
        if os.path.lexists(folder / ".git"):
            repository = repository or folder
            if weak or ((found := Repository.at(folder)) and found.main_worktree != folder):
                break
    return weak or repository or start


def _knows(store: Store, folder: Path) -> bool:
    return store.registry.of(folder).registered or store.versions.knows(folder) or is_a_moved_workspace(store, folder)
