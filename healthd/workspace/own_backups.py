"""The copies that an agent keeps of its own config."""

import os
from pathlib import Path

from healthd.model.resource import Resource
from healthd.probes import globs


def own_backups(resource: Resource) -> list[Path]:
    """Newest first."""
    folder = str(resource.path.parent)
    found = {path for one in resource.traits.backups for path in globs.find(folder, one.split("/"), lambda *_: None)}
    return sorted(map(Path, sorted(found, reverse=True)), key=newest_first)


def newest_first(path: Path) -> float:
    try:
        return -os.stat(path).st_mtime
    except OSError:
        return 0
