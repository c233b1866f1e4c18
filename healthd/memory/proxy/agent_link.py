"""The proxy's side towards the agent: messages on standard input and output."""

import contextlib
import os
import threading
from collections.abc import Iterator

from healthd.mcp_client.messages import Json, encode, error_reply, messages_in
from healthd.mcp_client.transport import LONGEST_MESSAGE


class AgentLink:
    def __init__(self) -> None:
        self._writing = threading.Lock()
        self._batches: dict[object, tuple[set[object], list[Json]]] = {}
        """For each request in a batch: the ids still unanswered, and the replies so far."""

    def messages(self) -> Iterator[tuple[Json, bytes]]:
        with open(0, "rb", closefd=False) as stream:
            while line := stream.readline(LONGEST_MESSAGE):
                if len(line) == LONGEST_MESSAGE:
                    while line and not line.endswith(b"\n"):
                        line = stream.readline(LONGEST_MESSAGE)
                    self.send(error_reply(None, -32600, f"The message is over {LONGEST_MESSAGE >> 20} MiB."))
                    continue
                found = list(messages_in(line))
                if not found and line.strip():
                    self.send(error_reply(None, -32700, "Parse error"))
                if line.startswith(b"["):
                    ids: set[object] = {one["id"] for one, _ in found if "id" in one and "method" in one}
                    self._batches.update(dict.fromkeys(ids, (ids, [])))
                yield from found

    def send(self, message: Json, line: bytes = b"") -> None:
        with self._writing, contextlib.suppress(OSError):
            if self._batches and "method" not in message and (batch := self._batches.pop(message.get("id"), None)):
                batch[0].discard(message["id"])
                batch[1].append(message)
                if batch[0]:
                    return
                line = encode(batch[1])
            rest = memoryview(line or encode(message))
            while rest:
                rest = rest[os.write(1, rest) :]
