"""The part of the daemon's state that HTTP can read."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from healthd.model.report import Report
from healthd.store import Store
from healthd.workspace.scope import Scope


class ScopeState(NamedTuple):
    scope: Scope
    report: Report | None
    """The latest, of that scope alone. None until its first pass ends."""


@dataclass(frozen=True)
class DaemonView:
    store: Store
    scopes: Callable[[], dict[Path, ScopeState]]
    """By scope key."""
    started_at: float = field(default_factory=time.time)
