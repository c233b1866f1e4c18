"""One listening socket. It costs a sleeping thread until the first client comes."""

import contextlib
import logging
import selectors
import socket
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from healthd.errors import describe

if TYPE_CHECKING:
    from wsgiref.types import WSGIApplication

_log = logging.getLogger(__name__)


class Listener:
    def __init__(
        self, bound: socket.socket, make_application: Callable[[], "WSGIApplication"], idle: float | None = None
    ) -> None:
        """With `idle`, it closes itself after that many seconds without a client."""
        self.address = bound.getsockname()
        self.is_open = True
        self._socket = bound
        self._make_application = make_application
        self._idle = idle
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
            self.is_open = False
            for one in (self._socket, self._stop, self._stop_sender):
                with contextlib.suppress(OSError):
                    one.close()

    def _await_client(self) -> bool:
        with selectors.DefaultSelector() as selector:
            for one in (self._socket, self._stop):
                selector.register(one, selectors.EVENT_READ)
            return [key.fileobj for key, _ in selector.select(self._idle)] == [self._socket]
