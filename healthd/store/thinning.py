"""Which of a file's versions are worth keeping."""

import itertools
from pathlib import Path

from healthd.store import Store


def thin(store: Store, path: Path, keep: int) -> None:
    """Drop the shortest-lived versions first, so that churn never pushes out one that stood for long."""
    if store.db.rows("SELECT count(*) FROM versions WHERE path = ?", path)[0][0] <= keep:
        return
    versions = store.versions.of(path)
    needed = {versions[0].id, next((version.id for version in versions if version.good), 0)}
    lives = [(newer.at - older.at, older) for newer, older in itertools.pairwise(versions)]
    spare = [version for _, version in sorted(lives) if version.id not in needed]
    with store.db.transaction():
        for version in spare[: len(versions) - keep]:
            store.versions.drop(version.id, version.sha)
