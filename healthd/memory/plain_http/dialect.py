"""What a plain HTTP server's responses mean."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from fallbacks.values import strings_in
from healthd.documents import json_in
from healthd.mcp_client.messages import Call, Json, data_of, text_of
from healthd.memory.dialect import Dialect, Hit, Verdict, hits_in, is_failure, of_an_error
from healthd.memory.profiles import Kind, Profile, Purpose, Tool
from healthd.settings.tables import TEXT, HttpRequest

_TOOLS = {"add": Tool(kind=Kind.ADD, text="text"), "search": Tool(kind=Kind.READ, query="text")}
_LISTS = ("results", "hits", "matches", "memories", "notes", "items", "documents", "data")
_TEXT_KEYS = ("body", "value", "document", "message")
_AN_ERROR = re.compile(r"(?i)\s*((error|failed|failure)\b|false\s*$)")
_MAY_PASS = (403, 423, 425)
_CONFLICT, _NOT_IMPLEMENTED = 409, 501


class PlainDialect(Dialect):
    def __init__(self, profile: Profile, requests: Mapping[str, HttpRequest]) -> None:
        super().__init__(profile.model_copy(update={"model": "notes", "calls": {}, "tools": _TOOLS}))
        self._requests = requests
        add = requests.get("add")
        self._key, template = next(_places_of_text([add.body, add.query] if add else []), ("", TEXT))
        self._before, _, self._after = template.partition(TEXT)

    def call_to(self, purpose: Purpose, text: str = "") -> Call | None:
        return Call(purpose, {"text": text}) if purpose in self._requests else None

    def verdict(self, reply: Json, write: Call | None = None) -> Verdict:
        """The status decides, unless the profile knows the body, or that reports a failure."""
        status, text = reply["status"], text_of(reply)
        if stated := self.stated_refusal(text):
            return stated
        if status in _MAY_PASS or (status >= 500 and status != _NOT_IMPLEMENTED):
            return Verdict.RETRY
        if status >= 300:
            return Verdict.UNKNOWN if write and (status < 400 or status == _CONFLICT) else Verdict.UNCLEAR
        data = data_of(reply)
        if self.profile.says("failed", text) or (isinstance(data, dict) and is_failure(text, data)):
            return of_an_error(text)
        if write and _AN_ERROR.match(text) and not _AN_ERROR.match(write.arguments["text"]):
            return of_an_error(text)
        is_unconfirmed = write and "done" in self.profile.replies and not self.profile.says("done", text)
        return Verdict.UNKNOWN if is_unconfirmed else Verdict.DONE

    def knows_success_of(self, write: Call) -> bool:
        return True

    def hits(self, reply: Json) -> list[Hit]:
        text = text_of(reply).strip()
        if "hit" in self.profile.replies or self.profile.says("empty", text):
            return super().hits(reply)
        data = json_in(text, otherwise=text)
        if isinstance(data, str):
            # Lines of text, or of JSON. A web page holds no memories that healthd could tell apart.
            lines = [] if data.startswith("<") else filter(str.strip, data.splitlines())
            data = [json_in(line, otherwise=line) if line.startswith("{") else line for line in lines]
        found = hits_in(results_in(data), (self._key, *_TEXT_KEYS) if self._key else _TEXT_KEYS)
        return [hit._replace(text=hit.text.removeprefix(self._before).removesuffix(self._after)) for hit in found]


def results_in(data: Any) -> Any:
    """Beside its list of results, a response may repeat the query or hold a message. Those are no hits."""
    if not isinstance(data, dict):
        return data
    if named := next((key for key in _LISTS if isinstance(data.get(key), list | dict)), None):
        return results_in(data[named])
    if all(key.isdecimal() for key in data):
        return list(data.values())
    return {key: value for key, value in data.items() if key != "message"}


def _places_of_text(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """The key under which `add` sends the text, with its template. A search is likely to return it there."""
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else ((key, one) for one in value):
            yield from _places_of_text(inner, name)
    else:
        yield from ((key, one) for one in strings_in(value) if TEXT in one)
