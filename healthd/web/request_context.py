"""State shared by all HTTP requests."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Generic, TypeVar

from healthd.app.diagnose import diagnose
from healthd.app.reporting import merge
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model.report import Capabilities, Report
from healthd.web.daemon_view import DaemonView
from healthd.web.metrics import Metrics
from healthd.web.tokens import Tokens
from healthd.workspace.scope import HOME_KEY

T = TypeVar("T")
_DIAGNOSES_AT_ONCE = 4


class Shared(Generic[T]):
    """Callers share the next run, never the one under way, which may have read a file before it was damaged."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._joining = threading.Lock()
        self._running = threading.Lock()
        self._next: Future[T] | None = None

    def __call__(self) -> T:
        with self._joining:
            leads = self._next is None
            run = self._next = self._next or Future()
        if leads:
            with self._running:
                with self._joining:
                    self._next = None
                try:
                    run.set_result(self._work())
                except BaseException as error:
                    run.set_exception(error)
        return run.result()


class RequestContext:
    def __init__(self, daemon: DaemonView, tokens: Tokens, page_url: Callable[[], str]) -> None:
        self.daemon = daemon
        self.tokens = tokens
        self.page_url = page_url
        self.metrics = Shared(Metrics(daemon).render)
        self._diagnoses: dict[Path, Shared[Report]] = {}
        self._changing: dict[Path, threading.Lock] = {}
        self._diagnosing = threading.Semaphore(_DIAGNOSES_AT_ONCE)

    def choose(self, name: str | None) -> Path:
        """The workspace that a request names, which must be one of the daemon's own."""
        roots = [key for key in self.daemon.scopes() if key != HOME_KEY]
        if name:
            if os.path.isabs(name) and "\0" not in name and (root := Path(os.path.realpath(name))) in roots:
                return root
            raise HealthdError("no_such_workspace", f"The daemon does not guard {name}. /status lists what it does.")
        if not roots:
            raise HealthdError("no_such_workspace", "The daemon guards no workspace. Run `healthd init` in one.")
        if len(roots) > 1:
            message = f"The daemon guards {len(roots)} workspaces. Name one with ?workspace=PATH; /status lists them."
            raise HealthdError("workspace_needed", message)
        return roots[0]

    def session(self, root: Path, *, lenient: bool = True) -> Session:
        session = Session(root, home=HOME_KEY in self.daemon.scopes(), lenient=lenient, store=self.daemon.store)
        if session.root != root:
            raise HealthdError("no_such_workspace", f"{root} is no longer a workspace of its own.")
        return session

    def diagnose(self, root: Path) -> Report:
        def run() -> Report:
            with self._diagnosing:
                return diagnose(self.session(root, lenient=False))

        return self._diagnoses.setdefault(root, Shared(run))()

    @contextlib.contextmanager
    def changing(self, name: str | None, *, lenient: bool = False) -> Iterator[Session]:
        """A session for one request at a time, so that each request sees what the one before it did."""
        root = self.choose(name)
        with self._changing.setdefault(root, threading.Lock()):
            yield self.session(root, lenient=lenient)

    def latest(self, root: Path) -> Report:
        """What the daemon last found there and in the home. No check is run."""
        scopes = self.daemon.scopes()
        own, home = (scopes[key].report if key in scopes else None for key in (root, HOME_KEY))
        if own is None:
            raise HealthdError("not_ready", f"The daemon has not finished its first check of {root}.")
        if home is None and HOME_KEY in scopes:
            # Until the home has had its first check, no area is known to work there.
            home = own.model_copy(update={"files": 0, "capabilities": Capabilities(unchecked=own.capabilities.working)})
        return merge([own, *([home] if home else [])]).with_actions([])
