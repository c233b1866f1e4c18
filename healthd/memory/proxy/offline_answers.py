"""The answers that the proxy makes or amends by itself, while the server is down or behind."""

import contextlib
import json

from healthd import __version__
from healthd.documents import table_at
from healthd.mcp_client import messages
from healthd.mcp_client.client import LATEST_WITH_HANDSHAKE
from healthd.mcp_client.messages import Call, Json, call_in, error_reply, params_of, refusal, reply_to
from healthd.memory.models.base import MALFORMED
from healthd.memory.proxy.context import ProxyContext
from healthd.memory.proxy.notices import fitting, says, schema_of, with_notice
from healthd.redact import mask

GREETINGS = ("initialize", "server/discover")
LISTS = {"prompts/list": "prompts", "resources/list": "resources", "resources/templates/list": "resourceTemplates"}
_NEED_NO_SERVER = ("ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe")


class OfflineAnswers:
    def __init__(self, context: ProxyContext) -> None:
        self._context = context
        self.has_listed_tools = False

    def remember(self, method: str, result: object) -> None:
        if isinstance(result, dict):
            self._context.state.note(**{method.replace("/", "-"): result})

    def answer(self, request: Json, why: str) -> Json:
        """The answer to anything but a write. `why` says why the server cannot give it."""
        method, params = request["method"], params_of(request)
        cached = self._context.state.fact(method.replace("/", "-")) if method in (*LISTS, *GREETINGS) else None
        fresh = {"ttlMs": 0, "cacheScope": "private"} if messages.stateless_version(request) else {}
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
        return error_reply(request["id"], -32601 if method in GREETINGS else -32603, _away(why))

    def queued(self, request: Json, why: str) -> Json:
        note = f"Queued by healthd, because {mask(why)}. The write is safe on disk and will be delivered in order."
        call, note = call_in(request), f"{note} Do not send it again."
        result = _marked({"content": [], "isError": False}, note, "queued")
        if schema := self._schema(call):
            echoed = {key: value for key, value in call.arguments.items() if key in schema.get("properties", ())}
            if (data := fitting(schema, {**echoed, "queued": True}, note)) is None:
                # Only an error may come without it, and then the text still gets through.
                return reply_to(request, {**result, "isError": True})
            result["structuredContent"] = data if says(data, note) else with_notice(schema, data, note) or data
        return reply_to(request, result)

    def amended(self, call: Call, reply: Json, note: str, mark: str, data: Json | None = None) -> Json:
        """The server's reply with a note, and with `data` in the place of its own."""
        result = reply.get("result")
        if not isinstance(result, dict) or not isinstance(result.get("content"), list):
            return reply
        if data is not None:
            result = {**result, "content": [_text(json.dumps(data, ensure_ascii=False))]}
        if isinstance(structured := result.get("structuredContent"), dict):
            result = _structured(result, with_notice(self._schema(call), data or structured, note))
        return {**reply, "result": _marked(result, note, mark)}

    def with_queued(self, read: Call, reply: Json, waiting: list[Json]) -> Json:
        """The server's reply to a read that overtook these writes."""
        local, merged = self._context.local, None
        count = "1 queued write has" if len(waiting) == 1 else f"{len(waiting):,} queued writes have"
        note = f"healthd: this answer is partial, because {count} not reached the server yet."
        with contextlib.suppress(*MALFORMED):
            if (merged := local.as_if_delivered(read, reply, waiting)) is not None:
                note += " What is queued has been worked in."
            elif any((found := local.apply(local.empty(), waiting).answer(read)).values()):
                note += f" In the queue, this matches: {json.dumps(found, ensure_ascii=False)}"
        return self.amended(read, reply, note, "partial", merged)

    def _read(self, request: Json, why: str) -> Json:
        call, note = call_in(request), f"healthd: this answer is partial, because {mask(why)}."
        try:
            found = self._context.local.expected().answer(self._context.with_scope(call))
        except MALFORMED:
            return refusal(request, f"The arguments are not what the tool takes. {_away(why)}")
        if not any(found.values()):
            note += " None of the writes that healthd saw matches, but the server may well hold more. Ask again later."
            return reply_to(request, _marked({"content": [], "isError": True}, note, "partial"))
        note += " It holds only the writes that healthd saw."
        text = json.dumps({**found, "partial": True, "note": note}, ensure_ascii=False)
        result = {"content": [_text(text)], "isError": False}
        if schema := self._schema(call):
            data = fitting(schema, {**found, "partial": True}, text)
            if data is not None and not says(data, text):
                has_hits = all(data.get(key) == hits for key, hits in found.items())
                notice = note if has_hits else f"{note} {json.dumps(found, ensure_ascii=False)}"
                data = with_notice(schema, data, notice)
            result = _structured(result, data)
        return reply_to(request, _marked(result, note, "partial"))

    def _schema(self, call: Call) -> Json:
        return table_at(self._context.dialect.listed, call.tool, "outputSchema")

    def _tools(self) -> list[Json]:
        dialect = self._context.dialect
        return list(dialect.listed.values()) or [
            {"name": name, "description": name.replace("_", " ").capitalize(), "inputSchema": schema_of(tool.takes)}
            for name, tool in dialect.profile.tools.items()
            if tool.takes is not None
        ]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _marked(result: Json, note: str, mark: str) -> Json:
    meta = {**(result.get("_meta") or {}), f"healthd/{mark}": True}
    return {**result, "content": [*result["content"], _text(note)], "_meta": meta}


def _structured(result: Json, data: Json | None) -> Json:
    """Where the schema leaves no room for the notice, only an error's text reaches the model."""
    rest = {key: value for key, value in result.items() if key != "structuredContent"}
    return {**rest, "isError": True} if data is None else {**rest, "structuredContent": data}


def _away(why: str) -> str:
    return f"healthd cannot pass this on, because {mask(why)}."


def _handshake(cached: Json | None, params: Json) -> Json:
    """It promises news of the tools, since the real ones may differ once the server is back."""
    cached = cached or {"serverInfo": {"name": "healthd-memory-proxy", "version": __version__}}
    version = min(str(params.get("protocolVersion", LATEST_WITH_HANDSHAKE)), LATEST_WITH_HANDSHAKE)
    capabilities = {**cached.get("capabilities", {}), "tools": {"listChanged": True}}
    return {**cached, "protocolVersion": version, "capabilities": capabilities}
