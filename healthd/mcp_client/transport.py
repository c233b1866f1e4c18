"""What the transports have in common: how to start or reach a server, and how that can fail."""

import ipaddress
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol
from urllib.parse import urlsplit

from healthd.mcp_client.messages import Json

LONGEST_MESSAGE = 2**26
Cause = Literal["down", "credentials", "environment", "transport", "unsupported"]
"""`transport`: what answers is not what was expected. That is `unsupported` where it has never been anything else."""


@dataclass(frozen=True)
class Launch:
    """A command, a URL, or both where the command is only a bridge to the URL."""

    command: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the environment of whoever starts it."""
    cwd: str = ""
    url: str = ""
    transport: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    profile: str = ""

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, **self.env}


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Outage(Exception):
    """The server cannot be used. The message is a phrase, such as "it exited with status 1"."""

    def __init__(self, reason: str, cause: Cause = "down", *, unsent: object = None) -> None:
        super().__init__(reason)
        self.cause = cause
        self.unsent = unsent
        """The id of a request that the server surely did not act on."""
        self.retry_after = 0.0
        """The seconds for which the server asked to be left alone."""
        self.phrase = reason
        """The message, without any quote from the server's output."""
        self.output = ""
        """The end of the server's standard error, for a caller that shows more of it."""


class NoHttp(Outage):
    """Something may listen, but no HTTP can be exchanged with it."""

    def __init__(self, reason: str, *, unsent: object = None) -> None:
        super().__init__(reason, "transport", unsent=unsent)


OnMessage = Callable[[Json, bytes], None]
OnLoss = Callable[[Outage], None]


class Link(Protocol):
    pid: int | None

    @property
    def is_busy(self) -> bool:
        """The server has taken a connection and not yet said a word on it."""

    def send(self, message: Json, line: bytes) -> None:
        """`line` is the message, encoded. A failure goes to the link's `on_loss`."""

    def close(self, *, gently: bool) -> None: ...
