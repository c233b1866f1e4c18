"""The secrets that let a client in over TCP, where any user of the machine can connect.

The page's token ends with the daemon, since anyone may then take the port and read what an open page sends. So that
such a page can still sign in to the next daemon, the token is an HMAC of a salt, which is public and new at each start,
under a key that the page holds in memory and never sends.
"""

import contextlib
import hmac
import secrets
import time
from collections.abc import Callable
from pathlib import Path

from fallbacks.durable import write_atomic
from healthd.errors import HealthdError
from healthd.system import clock, versioned
from healthd.system.folders import private_folder

_SECRET_BYTES = 24
_SHORTEST_TOKEN = 16
_TICKET_SECONDS = 120
PAGE_IDLE_SECONDS = 3600


class Tokens:
    def __init__(self, home: Path) -> None:
        self.file = home / "http-token"
        self.salt = secrets.token_hex(_SECRET_BYTES)
        self._key = secrets.token_hex(_SECRET_BYTES)
        self._key_file = home / "page.json"
        self._token = ""
        self._tickets: dict[str, float] = {}

    @property
    def page_token(self) -> str:
        """Lasts as long as this daemon."""
        return hmac.new(self._key.encode(), self.salt.encode(), "sha256").hexdigest()

    def leave_key_for(self, port: int) -> str:
        """Tell the next daemon that a page is open on this port. Returns the key."""
        with contextlib.suppress(OSError):
            versioned.write(self._key_file, {"port": port, "key": self._key, "at": time.time()}, durable=False)
        return self._key

    def take_over_page(self, listen: Callable[[int], object]) -> None:
        """If a page was lately open, listen on its port again, and only then take its key. Raises OSError."""
        match versioned.read(self._key_file):
            case {"port": int(port), "key": str(key), "at": float(at)} if 0 < port < 2**16 and key.isalnum():
                if abs(time.time() - at) < PAGE_IDLE_SECONDS:
                    listen(port)
                    self._key = key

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

    def admits(self, token: str, *, page_only: bool = False) -> bool:
        valid = filter(None, ("" if page_only else self._token, self.page_token))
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
