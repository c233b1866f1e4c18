"""One server's tools and replies, read by its profile or else by its tools' annotations and names."""

import json
import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from fallbacks.values import strings_in
from healthd.mcp_client.messages import Call, Json, data_of, text_of
from healthd.memory.profiles import Kind, Meaning, Profile, Purpose, Tool
from healthd.model import sha_of

_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])")
_FINDS = {"search", "recall", "find", "query", "retrieve"}
_READS = {"get", "list", "read", "open", "fetch", "show", "view", "count", "stats", "status", "health", *_FINDS}
_ADDS = {"add", "store", "save", "remember", "create", "write", "append", "insert"}
_DELETES = {"delete", "remove", "forget", "clear", "reset", "wipe", "purge", "drop", "erase"}
_OVERWRITES = {"update", "set", "replace", "edit", "put", "overwrite"}
_ALL = {"all", "everything"}
_TEXT_KEYS = ("memory", "content", "text", "note", "fact")
_BAD_REQUEST = (-32600, -32601, -32602)
_TITLE_LENGTH = 60
# How servers commonly word the outcome of a write. This decides where a profile does not.
_TRANSIENT = re.compile(
    r"(?i)\b(ENOSPC|EROFS|EACCES|EPERM|EIO|EMFILE|EDQUOT|ENOENT|ECONN\w+|unavailable|timed out|try again|rate.limit"
    r"|connection (refused|reset|error|failed)|database is locked|no space left|bad gateway|too many requests"
    r"|disk is full|disk I/O error|read-?only (database|file system))"
)
"""Said in an error, these mean that a later try may succeed."""
_FAILS = re.compile(
    r"(?i)\W*(\w+ ){0,3}?(\w*error|\w*exception|fail(ed|ure)|unable|(could|can) ?not|couldn't|can't|invalid|denied"
    r"|refused|rejected|not (found|stored|saved|added|created|updated|deleted))\b"
)
_SUCCEEDS = re.compile(
    r"(?i)\b(ok|okay|done|success\w*|stored|saved|added|created|written|wrote|appended|inserted|remembered|noted"
    r"|recorded|kept|updated|edited|replaced|deleted|removed|forgot|forgotten|cleared)\b"
)
_NEGATES = re.compile(r"(?i)\b(no|not|never|nothing|none|cannot|0)\b|n't\b")
_BAD_STATUS = re.compile(r"(?i)error|fail|reject|denied|not.found|[45]\d\d$")
_LEAD = 200


class Verdict(Enum):
    """What a reply means."""

    DONE = auto()
    APPLIED = auto()
    """Refused because it has been done already."""
    RETRY = auto()
    PERMANENT = auto()
    UNCLEAR = auto()
    """An error that may be the call's or the server's. A probe tells which."""
    UNKNOWN = auto()
    """The reply to a write that is known neither as a success nor as an error."""


_REFUSALS: dict[Meaning, Verdict] = {"applied": Verdict.APPLIED, "retry": Verdict.RETRY, "permanent": Verdict.PERMANENT}


class Hit(NamedTuple):
    text: str
    id: str = ""
    changed_at: str = ""


class Dialect:
    def __init__(self, profile: Profile, listed: Sequence[Json] = ()) -> None:
        self.profile = profile
        self.listed = {tool["name"]: tool for tool in listed}
        self._tools = dict(profile.tools)

    def tool(self, name: str) -> Tool:
        if name not in self._tools:
            self._tools[name] = _guess_tool(name, self.listed.get(name, {}))
        return self._tools[name]

    def kind(self, call: Call) -> Kind:
        return self.tool(call.tool).kind_for(call.arguments)

    def arguments(self, call: Call) -> Json:
        return self.tool(call.tool).by_own_names(call.arguments)

    def scope(self, call: Call) -> dict[str, str]:
        """The store within the server that the call names."""
        pairs = [*_pairs_in(call.arguments.get(self.profile.scope_in)), *call.arguments.items()]
        return {key: value for key, value in pairs if key in self.profile.scope and isinstance(value, str) and value}

    def unlisted_arguments(self, call: Call) -> list[str]:
        """The arguments that the tool does not declare, and that a server may heed all the same."""
        declared = (self.listed.get(call.tool, {}).get("inputSchema") or {}).get("properties")
        return [name for name, value in self.arguments(call).items() if value and declared and name not in declared]

    def in_scope_of(self, read: Call, write: Call) -> Call | None:
        """The read, aimed at the store that the write names. None if it cannot be."""
        if not (scope := self.scope(write)):
            return read
        aimed = {self.profile.scope_in: scope} if self.profile.scope_in else scope
        return None if self.unlisted_arguments(Call(read.tool, aimed)) else Call(read.tool, read.arguments | aimed)

    def call_to(self, purpose: Purpose, text: str = "") -> Call | None:
        """The call for one of a profile's purposes, such as `search` or `add`. None if the server has no such tool."""
        for call in self.profile.calls.get(purpose, ()):
            if not self.listed or call.tool in self.listed:
                return Call(call.tool, _filled(call.arguments, text))
        return None if self.profile.calls.get(purpose) else self._guess_call(purpose, text)

    def verdict(self, reply: Json, write: Call | None = None) -> Verdict:
        """A read may return any text. The reply to a `write` is a success only if it is recognised as one."""
        text, profile = text_of(reply), self.profile
        if stated := self.stated_refusal(text):
            return stated
        error, result = reply.get("error"), reply.get("result")
        if isinstance(error, dict) and error.get("code") in _BAD_REQUEST:
            return Verdict.PERMANENT
        if not isinstance(result, dict) or result.get("isError") or profile.says("failed", text):
            return of_an_error(text)
        if write is None or result.get("resultType") == "input_required":
            return Verdict.DONE
        data = data_of(reply)
        is_an_echo = text.strip() in map(str.strip, strings_in(write.arguments))
        if not is_an_echo and is_failure(text, data):
            return of_an_error(text or json.dumps(data))
        is_data = data is not None and not isinstance(data, str)
        if profile.says("done", text) or (not is_data and _is_success(text)):
            return Verdict.DONE
        is_plausible = is_data or is_an_echo or not text.strip()
        return Verdict.DONE if is_plausible and not self.knows_success_of(write) else Verdict.UNKNOWN

    def stated_refusal(self, text: str) -> Verdict | None:
        return next((verdict for meaning, verdict in _REFUSALS.items() if self.profile.says(meaning, text)), None)

    def knows_success_of(self, write: Call) -> bool:
        is_described = "done" in self.profile.replies and write.tool in self.profile.tools
        return is_described and self.kind(write) is not Kind.DIRECT

    def hits(self, reply: Json) -> list[Hit]:
        text = text_of(reply).strip()
        if self.profile.says("empty", text):
            return []
        if found := [one for pattern in self.profile.replies.get("hit", ()) for one in pattern.finditer(text)]:
            return [Hit(one.groupdict().get("text", one[0]), one.groupdict().get("id", "")) for one in found]
        data = data_of(reply)
        return list(hits_in(data)) if isinstance(data, dict | list) else [Hit(text)] * bool(text)

    def ids(self, reply: Json) -> list[str]:
        """What the server calls the things that a write made."""
        if patterns := self.profile.replies.get("id"):
            return [found for pattern in patterns for found in pattern.findall(text_of(reply))]
        data = data_of(reply)
        own = [str(data["id"])] if isinstance(data, dict) and "id" in data else []
        return own or [hit.id for hit in hits_in(data) if hit.id]

    def _guess_call(self, purpose: Purpose, text: str) -> Call | None:
        if purpose == "probe":
            return self._guess_call("search", "healthd") or self._guess_call("list", "")
        wanted = {"add": _ADDS, "search": _FINDS, "list": {"list", "all"}}.get(purpose, set())
        kind = Kind.ADD if purpose == "add" else Kind.READ
        for name, listed in self.listed.items():
            if _words(name) & wanted and (tool := self.tool(name)).kind is kind:
                argument = {"add": tool.text, "search": tool.query}.get(purpose, "")
                required = set(listed.get("inputSchema", {}).get("required") or ())
                if required <= {argument} and (argument or purpose == "list"):
                    return Call(name, {argument: text} if argument else {})
        return None


def of_an_error(text: str) -> Verdict:
    return Verdict.RETRY if _TRANSIENT.search(text) else Verdict.UNCLEAR


def is_failure(text: str, data: Any) -> bool:
    if isinstance(data, dict):
        is_denied = any(data.get(key) is False for key in ("success", "ok"))
        return bool(is_denied or data.get("error") or data.get("errors") or _BAD_STATUS.match(str(data.get("status"))))
    found = _FAILS.match(text[:_LEAD])
    # "Stored invalid dates" quotes the memory.
    return data is False or (found is not None and not _affirms(found[0]))


def _is_success(text: str) -> bool:
    return _affirms(text.strip()[:_LEAD].partition("\n")[0])


def _affirms(words: str) -> bool:
    found = _SUCCEEDS.search(words)
    return found is not None and not _NEGATES.search(words[: found.end() + 2])


def _pairs_in(filters: Any) -> Iterator[tuple[str, Any]]:
    """What a filter requires. Alternatives, negations and wildcards require nothing."""
    for one in filters if isinstance(filters, list) else [filters]:
        for key, value in one.items() if isinstance(one, dict) else ():
            yield from _pairs_in(value) if key == "AND" else [(key, value)] * (value != "*")


def hits_in(data: Any, more_keys: Sequence[str] = ()) -> Iterator[Hit]:
    """`more_keys` may hold a hit's text, beside the usual ones."""
    if isinstance(data, list):
        for inner in data:
            if isinstance(inner, str):
                yield Hit(inner)
            elif found := list(hits_in(inner, more_keys)):
                yield from found
            elif inner:
                yield Hit(json.dumps(inner, ensure_ascii=False))
    elif isinstance(data, dict):
        text = next((data[key] for key in (*_TEXT_KEYS, *more_keys) if isinstance(data.get(key), str)), None)
        if text is not None:
            yield Hit(text, str(data.get("id", data.get("content_hash", ""))), str(data.get("updated_at") or ""))
        elif isinstance(data.get("observations"), list):
            for one in strings_in(data["observations"] or data.get("name")):
                yield Hit(one, str(data.get("name", "")))
        else:
            yield from (hit for key, inner in data.items() if key != "relations" for hit in hits_in(inner, more_keys))


def _words(name: str) -> set[str]:
    return {word.lower() for word in _WORD_BREAK.split(name)}


def _guess_tool(name: str, listed: Json) -> Tool:
    hints, words = listed.get("annotations") or {}, _words(name)
    schema = listed.get("inputSchema") or {}
    properties = schema.get("properties") or {}
    strings = [key for key in schema.get("required") or () if _is_string(properties.get(key))]
    only = strings[0] if len(strings) == 1 else ""
    if hints.get("readOnlyHint", bool(words & _READS) and not words & (_ADDS | _DELETES | _OVERWRITES)):
        query = next((key for key in ("query", "q") if key in properties), only if words & _FINDS else "")
        return Tool(kind=Kind.READ, query=query)
    text = next((key for key in _TEXT_KEYS if key in properties), only)
    repeatable = bool(hints.get("idempotentHint"))
    if words & _DELETES or hints.get("destructiveHint"):
        if words & _ALL or (listed and not schema.get("required")):
            return Tool(kind=Kind.WIPE)
        if words & _DELETES:
            return Tool(kind=Kind.DELETE, repeatable=repeatable)
    if words & _OVERWRITES or hints.get("destructiveHint"):
        return Tool(kind=Kind.OVERWRITE, repeatable=repeatable, text=text)
    return Tool(kind=Kind.ADD, repeatable=repeatable, text=text)


def _is_string(schema: object) -> bool:
    return isinstance(schema, dict) and schema.get("type", "string") == "string"


def _filled(template: Any, text: str) -> Any:
    if isinstance(template, dict):
        return {key: _filled(value, text) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, text) for value in template]
    if template == "{title}":
        # Servers that know a note by its title would drop a second text that begins alike.
        digest = sha_of(text.encode(errors="replace"))[:8]
        return " ".join([*re.findall(r"\w+", text[:_TITLE_LENGTH]), digest])
    return text if template == "{text}" else template
