"""The secrets that let a client in over TCP, where any user of the machine can connect.

Once a port has closed, anyone may take it, read what an open page sends, and serve a script that reads what the page
has stored. So the page's token ends with the port, and a daemon never reopens a page's random port.
"""

import contextlib
import secrets
from pathlib import Path

from fallbacks.durable import write_atomic
from healthd.errors import HealthdError
from healthd.system import clock
from healthd.system.folders import private_folder

_SECRET_BYTES = 24
_SHORTEST_TOKEN = 16
_TICKET_SECONDS = 120


class Tokens:
    def __init__(self, home: Path) -> None:
        self.file = home / "http-token"
        self.page_token = secrets.token_hex(_SECRET_BYTES)
        self._token = ""
        self._tickets: dict[str, float] = {}

    def sign_pages_out(self) -> None:
        self.page_token, self._tickets = secrets.token_hex(_SECRET_BYTES), {}

    def load_token(self) -> None:
        """The file's token, or a new one if there is no file."""
        self._token = ""
        with contextlib.suppress(FileNotFoundError):
            token = self.file.read_text("utf-8-sig", errors="replace").strip()
            if token and (len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable())):
                raise HealthdError("bad_token", f"{self.file} must hold one line of 16 or more ASCII characters")
            if self.file.stat().st_mode & 0o077:
                self.file.chmod(0o600)
            self._token = token
        if not self._token:
            self._token = secrets.token_hex(_SECRET_BYTES)
            self._write_token()

    def drop_token(self) -> None:
        self._token = ""

    def keep_token(self) -> None:
        """Clients go on with the same token after the state directory was deleted."""
        if self._token and not self.file.exists():
            self._write_token()

    def admits(self, token: str) -> bool:
        valid = filter(None, (self._token, self.page_token))
        return any(secrets.compare_digest(own.encode(), token.encode()) for own in valid)

    def new_ticket(self) -> str:
        """It buys the page's token, once. Other users can read a browser's command line, so no token goes there."""
        now, ticket = clock.now(), secrets.token_hex(_SECRET_BYTES)
        self._tickets = {one: end for one, end in self._tickets.copy().items() if end > now}
        self._tickets[ticket] = now + _TICKET_SECONDS
        return ticket

    def redeem(self, ticket: str) -> bool:
        return self._tickets.pop(ticket, 0) > clock.now()

    def _write_token(self) -> None:
        private_folder(self.file.parent)
        write_atomic(self.file, f"{self._token}\n".encode())
