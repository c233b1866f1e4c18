"""The daemon's listeners: its Unix socket, the port in the settings, and the port that `healthd ui` asks for."""

import contextlib
import logging
import os
import selectors
import socket
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING
from wsgiref.types import WSGIApplication

from healthd.errors import HealthdError, describe
from healthd.probes.files import or_none
from healthd.settings.tables import HttpSettings
from healthd.web.daemon_view import DaemonView
from healthd.web.sockets import listen_on_path, listen_on_port, socket_path
from healthd.web.tokens import Tokens

if TYPE_CHECKING:
    from healthd.web.request_context import RequestContext

_PAGE_IDLE_SECONDS = 3600
_log = logging.getLogger(__name__)


class Listener:
    """One listening socket. It costs a sleeping thread until the first client comes."""

    def __init__(
        self,
        bound: socket.socket,
        make_application: Callable[[], WSGIApplication],
        idle: float | None = None,
        on_close: Callable[[], None] = lambda: None,
    ) -> None:
        """With `idle`, it closes itself after that many seconds without a client."""
        self.address = bound.getsockname()
        self.is_open = True
        self._socket = bound
        self._make_application = make_application
        self._idle = idle
        self._on_close = on_close
        self._stop_sender, self._stop = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="http", daemon=True)
        self._thread.start()

    @property
    def url(self) -> str:
        host, port = self.address[:2]
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def close(self) -> None:
        self._stop_sender.close()
        self._thread.join(1)

    def _run(self) -> None:
        try:
            if self._await_client():
                from healthd.web.wsgi_server import serve

                serve(self._make_application(), self._socket, self._stop, self._idle)
        except Exception as error:
            _log.error("HTTP has stopped: %s", describe(error), exc_info=_log.isEnabledFor(logging.DEBUG))
        finally:
            self._on_close()
            self.is_open = False
            for one in (self._socket, self._stop, self._stop_sender):
                with contextlib.suppress(OSError):
                    one.close()

    def _await_client(self) -> bool:
        with selectors.DefaultSelector() as selector:
            for one in (self._socket, self._stop):
                selector.register(one, selectors.EVENT_READ)
            return [key.fileobj for key, _ in selector.select(self._idle)] == [self._socket]


class Server:
    def __init__(self, daemon: DaemonView) -> None:
        self.path = socket_path(daemon.store.home)
        self.tokens = Tokens(daemon.store.home)
        self._daemon = daemon
        self._lock = threading.Lock()
        self._settings = HttpSettings()
        self._private: Listener | None = None
        self._inode: tuple[int, int] | None = None
        self._port: Listener | None = None
        self._page: Listener | None = None
        self._context: RequestContext | None = None
        self._problems: dict[str, str] = {}

    def configure(self, settings: HttpSettings) -> None:
        """A listener that stays the same keeps its clients."""
        if self._port and (settings.host, settings.port) != self._port.address[:2]:
            self._port.close()
        self._settings = settings
        self.tokens.drop_token()
        if settings.port and self._port and self._port.is_open:
            with self._doing_without("a token"):
                self.tokens.load_token()
        self.mend()

    def mend(self) -> None:
        """Open what should be open and is not, as after the state directory was deleted."""
        settings = self._settings
        with self._doing_without("the HTTP socket"):
            if not (self._private and self._private.is_open and self._has_its_socket()):
                bound = listen_on_path(self.path)
                self._inode = self._inode_now()
                was, self._private = self._private, Listener(bound, lambda: self._application(private=True))
                if was:
                    was.close()
        with self._doing_without(f"HTTP on port {settings.port}"):
            if settings.port and not (self._port and self._port.is_open):
                self.tokens.load_token()
                self._port = self._listen(settings.host, settings.port)
                _log.info("Listening on %s. The token is in %s.", self._port.url, self.tokens.file)
            self.tokens.keep_token()

    def close(self) -> None:
        if self._has_its_socket():
            with contextlib.suppress(OSError):
                self.path.unlink()
        for listener in filter(None, (self._private, self._port, self._page)):
            listener.close()

    def page_url(self) -> str:
        """A browser cannot use a Unix socket, so this opens a port if none is open."""
        with self._lock:
            listener = next((listener for listener in (self._port, self._page) if listener and listener.is_open), None)
            if listener is None:
                listener = self._page = self._listen("127.0.0.1", 0, _PAGE_IDLE_SECONDS)
            return listener.url

    def _listen(self, host: str, port: int, idle: float | None = None) -> Listener:
        return Listener(listen_on_port(host, port), self._application, idle, self.tokens.sign_pages_out)

    def _application(self, *, private: bool = False) -> WSGIApplication:
        with self._lock:
            from healthd.web.application import make_application
            from healthd.web.request_context import RequestContext

            self._context = self._context or RequestContext(self._daemon, self.tokens, self.page_url)
            return make_application(self._context, private=private)

    def _has_its_socket(self) -> bool:
        return self._inode is not None and self._inode_now() == self._inode

    def _inode_now(self) -> tuple[int, int] | None:
        status = or_none(os.lstat, self.path)
        return (status.st_dev, status.st_ino) if status else None

    @contextlib.contextmanager
    def _doing_without(self, what: str) -> Iterator[None]:
        """Repairs matter more than HTTP, so a failure is logged, once, and tried again later."""
        try:
            yield
        except (OSError, HealthdError) as error:
            if self._problems.get(what) != describe(error):
                self._problems[what] = describe(error)
                _log.warning("Running without %s: %s.", what, describe(error))
        else:
            self._problems.pop(what, None)
