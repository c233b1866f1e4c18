"""Calls to a plain HTTP server, which has no handshake and no list of tools."""

import functools
import json
import os
from typing import Any

from healthd.mcp_client.client import Connection, Pending
from healthd.mcp_client.messages import Call, Json, data_of, text_of
from healthd.mcp_client.transport import Outage
from healthd.memory.client import Client, failure
from healthd.memory.dialect import Hit, Verdict
from healthd.memory.models.base import matches
from healthd.memory.plain_http.dialect import results_in
from healthd.memory.plain_http.link import LONGEST_SEARCH_MIB, PlainLink, as_reply
from healthd.memory.profiles import Purpose
from healthd.memory.state import ServerState
from healthd.memory.target import Target

_PROBE_TEXT = "healthd probe"
_WRITE_FACTOR = 3
"""How many timeouts a write may take. There is no ping by which to tell a slow server from a hung one."""
_CREDENTIALS = 403


class PlainClient(Client):
    def __init__(self, target: Target, state: ServerState, seconds: float) -> None:
        connection = Connection(target, seconds, make_link=functools.partial(PlainLink, target, seconds))
        super().__init__(target, connection, state.dialect(target))
        self._state = state

    def await_write(self, pending: Pending, timeouts: float = 1) -> Json:
        return self.connection.wait(pending, self.connection.seconds * max(timeouts, _WRITE_FACTOR))

    def search(self, call: Call) -> list[Hit]:
        reply = self.read(call)
        if reply["is_cut"]:
            raise Outage(f"its answer is longer than the limit of {LONGEST_SEARCH_MIB} MiB")
        if data_of(reply) is None and text_of(reply).lstrip().startswith("<"):
            raise Outage("it answers with a web page, which healthd cannot read")
        hits, query = self.dialect.hits(reply), call.arguments["text"]
        if not self.target.requests["search"].takes_text:
            return [hit for hit in hits if matches(query, hit.text)]
        if isinstance(results_in(data := data_of(reply)), dict) and any(hit.text == query for hit in hits):
            # One hit, or the query repeated? What comes back for a word that nobody has stored tells which.
            word = f"healthd{os.urandom(6).hex()}"
            own = _without_echo(data, data_of(self.call(Call("search", {"text": word}))), word)
            return self.dialect.hits(as_reply(reply["status"], json.dumps(own)))
        return hits

    def look_up(self, purpose: Purpose, text: str = "", beside: Call | None = None) -> list[Hit] | None:
        """A search that fails on one text tells nothing, and must not hold up the queue."""
        if purpose == "find":
            # A probe often lists what is stored. That can show that a text is there, though not that it is absent.
            is_sound = self.target.probe_name == "probe" and self._state.has_spoken_to(self.target)
            return self.probe() if is_sound else None
        if purpose != "search" or (call := self.dialect.call_to(purpose, text)) is None:
            return None
        try:
            return self.search(call)
        except Outage:
            if self.connection.loss:
                raise
            return None

    def probe(self) -> list[Hit] | None:
        name = self.target.probe_name
        reply = self.call(Call(name, {"text": _PROBE_TEXT}))
        verdict, status = self.dialect.verdict(reply), reply["status"]
        if verdict is Verdict.DONE:
            self._state.note(spoken=self.target.probe_digest)
            return self.dialect.hits(reply) if isinstance(data_of(reply), dict | list) else None
        is_refused = status >= 300 and (verdict is not Verdict.RETRY or status == _CREDENTIALS)
        if is_refused and name != "probe":
            # Nobody said that this request would succeed. That it is answered is all that it can show.
            return None
        if is_refused and status != _CREDENTIALS:
            raise Outage(f"it answers its probe with {' '.join(text_of(reply).split())[:200]}", "transport")
        raise failure(reply)


def _without_echo(data: Any, control: Any, word: str) -> Any:
    """Leave out the places at which `control`, the answer to a search for `word`, repeats that."""
    if not isinstance(data, dict) or not isinstance(control, dict):
        return data
    kept = (key for key, inner in data.items() if isinstance(inner, dict) or word not in str(control.get(key)))
    return {key: _without_echo(data[key], control.get(key), word) for key in kept}
