"""Serve HTTP, and keep its socket in place."""

from pathlib import Path

from healthd.daemon.services import Service
from healthd.daemon.supervisor import Supervisor
from healthd.web.daemon_view import DaemonView, ScopeState
from healthd.web.server import Server


class Http(Service):
    """Its server outlives a reload, which therefore drops no client and no open page."""

    name = "HTTP"

    def __init__(self, supervisor: Supervisor) -> None:
        super().__init__(supervisor)
        self._server = Server(DaemonView(supervisor.store, self._states))
        self.files = {str(self._server.path), str(self._server.tokens.file)}

    def start(self) -> None:
        self._server.configure(self.supervisor.settings.http)

    def mend(self) -> None:
        self._server.mend()

    def stop(self) -> None:
        self._server.close()

    def _states(self) -> dict[Path, ScopeState]:
        return {key: ScopeState(one.scope, one.report) for key, one in self.supervisor.workers.items()}
