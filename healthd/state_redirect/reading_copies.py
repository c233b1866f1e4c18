"""Copies outside the workspace, for an agent to read instead of a file that is damaged."""

import contextlib
import hashlib
import time
from pathlib import Path

from fallbacks.durable import write_atomic
from healthd.errors import HealthdError, describe
from healthd.store import Store
from healthd.system.folders import spares_for_agents

_READABLE_FOR = 7 * 86400


def keep_for_reading(store: Store, data: bytes, suffix: str) -> Path:
    """A file that holds `data`, for a week from when it was last asked for."""
    problems = []
    for spare in spares_for_agents(store.home):
        try:
            path = spare.folder("resolved") / f"{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
            write_atomic(path, data)
        except OSError as error:
            problems.append(describe(error))
            continue
        for other in path.parent.iterdir():
            with contextlib.suppress(OSError):
                if time.time() - other.stat().st_mtime > _READABLE_FOR:
                    other.unlink()
        return path
    raise HealthdError("write_failed", f"There is nowhere to put a fallback: {'; '.join(problems)}.")
