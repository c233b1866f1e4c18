"""State shared by all HTTP requests."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from healthd.app.diagnose import diagnose
from healthd.app.reporting import merge
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.model.report import Capabilities, Report
from healthd.web.arguments import Place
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


class Choice(NamedTuple):
    root: Path
    keys: tuple[Path, ...]
    """Of the scopes that a request is about."""


class RequestContext:
    def __init__(self, daemon: DaemonView, tokens: Tokens, page_url: Callable[[], str]) -> None:
        self.daemon = daemon
        self.tokens = tokens
        self.page_url = page_url
        self.metrics = Shared(Metrics(daemon).render)
        self._diagnoses: dict[Choice, Shared[Report]] = {}
        self._changing: dict[Path, threading.Lock] = {}
        self._diagnosing = threading.Semaphore(_DIAGNOSES_AT_ONCE)

    def choose(self, asked: Place) -> Choice:
        """What a request names, which must be one of the daemon's own workspaces, or the home that it guards."""
        scopes = self.daemon.scopes()
        home = [HOME_KEY] if HOME_KEY in scopes else []
        if asked.scope != "home":
            root = _workspace_among([key for key in scopes if key != HOME_KEY], asked.workspace)
            return Choice(root, (root,) if asked.scope else (root, *home))
        if not home:
            raise HealthdError("no_such_workspace", "The daemon does not guard the home.")
        root = scopes[HOME_KEY].scope.root
        # After `init` in the home, that folder is two scopes.
        return Choice(root, (root, HOME_KEY) if root in scopes else (HOME_KEY,))

    def session(self, asked: Place) -> Session:
        return self._open(self.choose(asked), lenient=True)

    def diagnose(self, asked: Place) -> Report:
        choice = self.choose(asked)

        def run() -> Report:
            with self._diagnosing:
                return diagnose(self._open(choice, lenient=False))

        return self._diagnoses.setdefault(choice, Shared(run))()

    @contextlib.contextmanager
    def changing(self, asked: Place, *, lenient: bool = False) -> Iterator[Session]:
        """A session for one request at a time, so that each request sees what the one before it did."""
        choice = self.choose(asked)
        with self._changing.setdefault(choice.root, threading.Lock()):
            yield self._open(choice, lenient=lenient)

    def latest(self, asked: Place) -> Report:
        """What the daemon last found. No check is run."""
        root, keys = self.choose(asked)
        scopes = self.daemon.scopes()
        own, *others = (scopes[key].report if key in scopes else None for key in keys)
        if own is None:
            raise HealthdError("not_ready", f"The daemon has not finished its first check of {root}.")
        # Until the home has had its first check, no area is known to work there.
        unchecked = own.model_copy(
            update={"files": 0, "capabilities": Capabilities(unchecked=own.capabilities.working)}
        )
        return merge([own, *(other or unchecked for other in others)]).with_actions([])

    def _open(self, choice: Choice, *, lenient: bool) -> Session:
        # A workspace's checks read the home's scope, even where its findings are not asked for.
        has_home, is_gone = HOME_KEY in self.daemon.scopes(), lenient and not os.path.lexists(choice.root)
        session = Session(choice.root, home=has_home, lenient=lenient, store=self.daemon.store, is_gone=is_gone)
        if session.root != choice.root:
            raise HealthdError("no_such_workspace", f"{choice.root} is no longer a workspace of its own.")
        if len(choice.keys) == 1:
            session.keep_to(session.guard_of(choice.keys[0]))
        return session


def _workspace_among(roots: list[Path], name: str | None) -> Path:
    if name:
        if os.path.isabs(name) and (root := Path(os.path.realpath(name))) in roots:
            return root
        raise HealthdError("no_such_workspace", f"The daemon does not guard {name}. /status lists what it does.")
    if not roots:
        raise HealthdError("no_such_workspace", "The daemon guards no workspace. Run `healthd init` in one.")
    if len(roots) > 1:
        message = f"The daemon guards {len(roots)} workspaces. Name one with ?workspace=PATH; /status lists them."
        raise HealthdError("workspace_needed", message)
    return roots[0]
