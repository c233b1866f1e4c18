"""What the transports have in common."""

import json
from collections.abc import Callable, Iterator
from typing import Any, Literal, Protocol

Json = dict[str, Any]
LONGEST_MESSAGE = 2**26
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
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


def encode(message: Json | list[Json]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def messages_in(data: bytes) -> Iterator[tuple[Json, bytes]]:
    """Each with its own line. What is no message, such as a banner, is passed over."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return
    is_a_line = isinstance(value, dict) and data.find(b"\n") == len(data) - 1
    for message in value if isinstance(value, list) else [value]:
        if (
            isinstance(message, dict)
            and "jsonrpc" in message
            and isinstance(message.get("id"), str | int | float | None)
        ):
            yield message, data if is_a_line else encode(message)


def params_of(message: Json) -> Json:
    params = message.get("params")
    return params if isinstance(params, dict) else {}


def stateless_version(message: Json) -> str:
    """The revision that a request names for itself, as all do since 2026-07-28."""
    meta = params_of(message).get("_meta")
    return str(meta.get(VERSION_KEY, "")) if isinstance(meta, dict) else ""


def error_reply(id: object, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
