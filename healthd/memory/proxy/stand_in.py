"""The answers that the proxy gives by itself while the server is away."""

import contextlib
import json

from healthd import __version__
from healthd.memory.dialect import Call
from healthd.memory.models.base import MALFORMED
from healthd.memory.profiles import Json
from healthd.memory.proxy.shapes import fitting, schema_of
from healthd.memory.proxy.site import Site
from healthd.memory.wire.base import error_reply, params_of, stateless_version
from healthd.memory.wire.client import LATEST_WITH_HANDSHAKE
from healthd.redact import mask

LISTS = {"prompts/list": "prompts", "resources/list": "resources", "resources/templates/list": "resourceTemplates"}
_NEED_NO_SERVER = ("ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe")


class StandIn:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.has_listed_tools = False

    def remember(self, method: str, result: object) -> None:
        if isinstance(result, dict):
            self._site.folder.note(**{method.replace("/", "-"): result})

    def answer(self, request: Json, why: str) -> Json:
        """To anything but a write."""
        method, params = request["method"], params_of(request)
        cached = self._site.folder.fact(method.replace("/", "-")) if method in (*LISTS, *OPENINGS) else None
        fresh = {"ttlMs": 0, "cacheScope": "private"} if stateless_version(request) else {}
        if method == "tools/call":
            return self._read(request, why)
        if method == "initialize":
            return reply_to(request, _handshake(cached, params))
        if method == "tools/list":
            self.has_listed_tools = True
            return reply_to(request, {"tools": self._tools(), **fresh})
        if method in LISTS:
            return reply_to(request, {LISTS[method]: (cached or {}).get(LISTS[method], []), **fresh})
        if method in _NEED_NO_SERVER or cached:
            return reply_to(request, cached or {})
        # A client that is refused `server/discover` goes on to `initialize`.
        return error_reply(request["id"], -32601 if method in OPENINGS else -32603, _away(why))

    def queued(self, request: Json, why: str) -> Json:
        note = f"Queued by healthd, because {mask(why)}. The write is safe on disk and will be delivered in order."
        call, note = call_in(request), f"{note} Do not send it again."
        listed = self._site.dialect.listed.get(call.tool, {}).get("outputSchema") or {}
        echoed = {key: value for key, value in call.arguments.items() if key in listed.get("properties", ())}
        return self._result(request, [note], {**echoed, "queued": True}, note, "queued")

    def _read(self, request: Json, why: str) -> Json:
        note = f"healthd: this answer is partial, because {mask(why)}. It holds only the writes that healthd saw."
        with contextlib.suppress(*MALFORMED):
            data = {**self._site.recall.expected().answer(call_in(request)), "partial": True}
            text = json.dumps({**data, "note": note}, ensure_ascii=False)
            return self._result(request, [text, note], data, text, "partial")
        return refusal(request, f"The arguments are not what the tool takes. {_away(why)}")

    def _result(self, request: Json, texts: list[str], known: Json, text: str, mark: str) -> Json:
        result: Json = {"content": [{"type": "text", "text": one} for one in texts], "_meta": {f"healthd/{mark}": True}}
        if schema := self._site.dialect.listed.get(call_in(request).tool, {}).get("outputSchema"):
            structured = fitting(schema, known, text)
            # Only an error may come without it, and then the text still gets through.
            result.update({"isError": True} if structured is None else {"structuredContent": structured})
        return reply_to(request, {"isError": False, **result})

    def _tools(self) -> list[Json]:
        dialect = self._site.dialect
        return list(dialect.listed.values()) or [
            {"name": name, "description": name.replace("_", " ").capitalize(), "inputSchema": schema_of(tool.takes)}
            for name, tool in dialect.profile.tools.items()
            if tool.takes is not None
        ]


OPENINGS = ("initialize", "server/discover")


def call_in(request: Json) -> Call:
    params = params_of(request)
    arguments = params.get("arguments")
    return Call(str(params.get("name")), arguments if isinstance(arguments, dict) else {})


def reply_to(request: Json, result: Json) -> Json:
    kind = {"resultType": "complete"} if stateless_version(request) else {}
    return {"jsonrpc": "2.0", "id": request["id"], "result": {**result, **kind}}


def refusal(request: Json, text: str) -> Json:
    return reply_to(request, {"content": [{"type": "text", "text": mask(text)}], "isError": True})


def with_note(reply: Json, note: str, mark: str) -> Json:
    result = reply.get("result")
    if not isinstance(result, dict) or not isinstance(result.get("content"), list):
        return reply
    content, meta = [*result["content"], {"type": "text", "text": note}], result.get("_meta") or {}
    return {**reply, "result": {**result, "content": content, "_meta": {**meta, f"healthd/{mark}": True}}}


def _away(why: str) -> str:
    return f"healthd cannot pass this on, because {mask(why)}."


def _handshake(cached: Json | None, params: Json) -> Json:
    """It promises news of the tools, since the real ones may differ once the server is back."""
    cached = cached or {"serverInfo": {"name": "healthd-memory-proxy", "version": __version__}}
    version = min(str(params.get("protocolVersion", LATEST_WITH_HANDSHAKE)), LATEST_WITH_HANDSHAKE)
    capabilities = {**cached.get("capabilities", {}), "tools": {"listChanged": True}}
    return {**cached, "protocolVersion": version, "capabilities": capabilities}
