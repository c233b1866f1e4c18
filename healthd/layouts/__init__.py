"""A layout declares which files a kind of workspace has. Agents' layouts are in `healthd.agents`."""

from collections.abc import Callable
from dataclasses import dataclass

from healthd.layouts.survey import Survey


@dataclass(frozen=True)
class Layout:
    name: str
    project: Callable[[Survey], None] | None = None
    """Declares what it finds in a workspace. It is called for every one."""
    home: Callable[[Survey], None] | None = None
    """The same for the user's home."""
    markers: tuple[str, ...] = ()
    """A folder that holds one of these is a workspace's root."""
    weak_markers: tuple[str, ...] = ()
    """Names that also lie in subfolders, so they mark a root only where nothing else does."""
    home_has_markers: bool = False
    """Its user-level files have the same names as a project's, yet the home is no project of this layout."""
    precedence: int = 50
    """Where two layouts declare one file, the lower number wins."""
    path_variables: tuple[str, ...] = ()
    """The environment variables that move its files. A service does not inherit them, so its unit is given them."""
    name_variables: tuple[str, ...] = ()
    """Those that do so by a name, not a path."""
