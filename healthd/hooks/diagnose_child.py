"""Diagnose for a hook, in a child process that the hook need not wait for."""

import contextlib
import multiprocessing
import os
import signal
import sqlite3
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

from healthd.app.hook_files import Facts, HookFiles, stamp
from healthd.system import places

_FILES_SECONDS = 4.0
_SERVICES_SECONDS = 1.0
_LOCKED_SECONDS = 0.3
_CHILD_SECONDS = 60


def diagnose_in_child(folder: str, with_home: bool) -> list[Facts]:
    """The child answers after the files, and again after the checks that wait on services. The latest counts."""
    reading, writing = multiprocessing.Pipe(duplex=False)
    multiprocessing.get_context("fork").Process(target=_diagnose, args=(Path(folder), with_home, writing)).start()
    writing.close()
    limits: list[Facts] = []
    deadline = time.monotonic() + _FILES_SECONDS
    with contextlib.suppress(EOFError):
        while reading.poll(deadline - time.monotonic()):
            limits = reading.recv()
            deadline = min(deadline, time.monotonic() + _SERVICES_SECONDS)
    return limits


def _detach() -> None:
    """Let go of the hook's standard streams, since an agent waits until they close."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    os.setsid()
    signal.alarm(_CHILD_SECONDS)


def _diagnose(folder: Path, with_home: bool, hook: Connection) -> None:
    # The child holds the pipe's other end too, so it can answer a hook that has gone.
    _detach()
    from healthd.app.report_handlers.briefing import limits_in
    from healthd.app.session import Session
    from healthd.store import Store

    def examined(store: Store) -> Session:
        session = Session(folder, home=with_home, lenient=True, store=store)
        for guard in session.guards:
            guard.examine(slow=False)
        hook.send([limits_in(guard.scope, guard.report()) for guard in session.guards])
        return session

    if _is_locked(Path(places.state_home(), "store.db")):
        # Most damage shows without any history.
        with tempfile.TemporaryDirectory(prefix="healthd-") as scratch:
            examined(Store(Path(scratch)))
        return
    session = examined(Store())
    for guard in session.guards:
        guard.runner.run(check for check in guard.runner.checks() if check.slow and not check.after_change)
        guard.follow_up()
    hook.send([limits_in(guard.scope, guard.publish()) for guard in session.guards])
    hook_files = HookFiles(str(session.store.home))
    if folder != session.root:
        between = [str(one) for one in (folder, *folder.parents) if session.root in one.parents]
        facts = {"root": str(session.root), "folders": between, "stamp": stamp([], between)}
        hook_files.write("root", str(folder), facts)
    hook_files.prune()


def _is_locked(database: Path) -> bool:
    try:
        with contextlib.closing(
            sqlite3.connect(f"{database.as_uri()}?mode=rw", timeout=_LOCKED_SECONDS, uri=True)
        ) as probe:
            probe.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
    return False
