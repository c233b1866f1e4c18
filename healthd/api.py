"""The three actions, from Python. They need no daemon, and do what the commands of the same names do.

The names in `__all__` are public. All else in `healthd` is private.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from healthd.app import diagnose as diagnosing
from healthd.app import fallback as safe_mode
from healthd.app import recover as recovering
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model.report import Report

__all__ = ["HealthdError", "Report", "diagnose", "fallback", "recover"]


def diagnose(path: str | Path, *, home: bool = True) -> Report:
    """Check the workspace that holds the folder `path`. Nothing in it is written.

    Without `home`, the agents' user-level files are left out, as with `--no-home`.
    """
    with _session(path, home) as session:
        return diagnosing.diagnose(session)


def recover(path: str | Path, *, yes: bool = False, dry_run: bool = False, home: bool = True) -> Report:
    """Make the automatic repairs, and with `yes` each recommended one. It never prompts."""
    with _session(path, home) as session:
        return recovering.recover(session, recovering.RecoverOptions(dry_run=dry_run, yes=yes))


def fallback(path: str | Path, *, off: bool = False, home: bool = True) -> Report:
    """Enter safe mode, or with `off` leave it."""
    with _session(path, home) as session:
        return (safe_mode.leave_safe_mode if off else safe_mode.enter_safe_mode)(session)


@contextlib.contextmanager
def _session(path: str | Path, home: bool) -> Iterator[Session]:
    session = Session(Path(os.path.abspath(path)), home=home)
    with contextlib.closing(session.store.db):
        yield session
