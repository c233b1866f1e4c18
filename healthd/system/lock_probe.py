"""Whether a lock is held, for a hook, which has no time for the imports of `system.locks`."""

import fcntl
import os


def is_held(lock: str) -> bool:
    """Raises OSError if it cannot tell."""
    return any(map(_is_locked, [lock] if os.path.exists(lock) else _spares(lock)))


def _spares(lock: str) -> list[str]:
    from pathlib import Path

    from healthd.system.folders import existing_spares

    return [str(folder / Path(lock).name) for folder in existing_spares(Path(lock).parent, durable=False)]


def _is_locked(path: str) -> bool:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError) as error:
        return isinstance(error, BlockingIOError)
    return False
