"""Paths as a person would type them."""

from pathlib import Path

from healthd.probes.files import is_within
from healthd.system import places


def shown_path(path: Path | str, root: Path | None = None) -> str:
    """From the workspace's root, or else from the home."""
    if root and is_within(path, root):
        return str(Path(path).relative_to(root))
    home = places.user_home()
    return str("~" / Path(path).relative_to(home)) if is_within(path, home) else str(path)
