"""What the transports have in common."""

from collections.abc import Callable
from typing import Literal, Protocol

from healthd.mcp_client.messages import Json

LONGEST_MESSAGE = 2**26
Cause = Literal["down", "credentials", "environment", "transport"]


class Outage(Exception):
    """The server cannot be used. The message is a phrase, such as "it exited with status 1"."""

    def __init__(self, reason: str, cause: Cause = "down", *, unsent: object = None) -> None:
        super().__init__(reason)
        self.cause = cause
        self.unsent = unsent
        """The id of a request that the server surely did not act on."""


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
