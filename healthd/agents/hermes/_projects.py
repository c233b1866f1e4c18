"""The folders that a profile of Hermes has worked in, or that its user has named as projects."""

import functools
from pathlib import Path

from healthd.agents.base import ProjectList
from healthd.probes.logs import database

_QUERIES = {
    "state.db": "SELECT DISTINCT cwd FROM sessions",
    "projects.db": "SELECT path FROM project_folders JOIN projects ON id = project_id WHERE NOT archived",
}


def lists_in(profile: Path) -> list[ProjectList]:
    return [ProjectList(profile / name, functools.partial(_folders, query)) for name, query in _QUERIES.items()]


def _folders(query: str, path: Path) -> list[str]:
    if not path.is_file():
        return []
    with database(path) as connection:
        return [folder for (folder,) in connection.execute(query) if folder and isinstance(folder, str)]
