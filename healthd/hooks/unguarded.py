"""Tell a session that no daemon guards its workspace.

No stored report can say so, since a daemon may have died or started since. A quiet call has no time for the store's
own reader of the registry.
"""

import contextlib
import os

from healthd.app.hook_files import decode
from healthd.system.lock_probe import is_held

_NOTICE = (
    "healthd (info): this workspace is registered, but no daemon is guarding it, so nothing is repaired by itself. "
    "The user can start one with `healthd run`, or `healthd service install`."
)


def notice(state: str, root: str) -> str:
    """Empty unless it is sure."""
    with contextlib.suppress(OSError, LookupError, TypeError):
        if _is_registered(state, root) and not is_held(f"{state}/daemon.lock"):
            return _NOTICE
    return ""


def _is_registered(state: str, root: str) -> bool:
    with open(os.open(f"{state}/workspaces.json", os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        registry = decode(file.read())
    return registry["format"] == 1 and bool(registry["scopes"][root]["registered"])
