"""Read and make MCP's messages, among them the requests and replies of `tools/call`."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from healthd.documents import at, json_in, list_at, table_at
from healthd.redact import mask

Json = dict[str, Any]
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"


class Call(NamedTuple):
    tool: str
    arguments: Json


def encode(message: Json | list[Json]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def messages_in(data: bytes) -> Iterator[tuple[Json, bytes]]:
    """Each with its own line. What is no message, such as a banner, is passed over."""
    value = json_in(data)
    is_a_line = isinstance(value, dict) and data.find(b"\n") == len(data) - 1
    for message in value if isinstance(value, list) else [value]:
        if (
            isinstance(message, dict)
            and "jsonrpc" in message
            and isinstance(message.get("id"), str | int | float | None)
        ):
            yield message, data if is_a_line else encode(message)


def params_of(message: Json) -> Json:
    return table_at(message, "params")


def stateless_version(message: Json) -> str:
    """The revision that a request names for itself, as all do since 2026-07-28."""
    return str(table_at(message, "params", "_meta").get(VERSION_KEY, ""))


def error_reply(id: object, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def call_in(request: Json) -> Call:
    params = params_of(request)
    return Call(str(params.get("name")), table_at(params, "arguments"))


def reply_to(request: Json, result: Json) -> Json:
    kind = {"resultType": "complete"} if stateless_version(request) else {}
    return {"jsonrpc": "2.0", "id": request["id"], "result": {**result, **kind}}


def refusal(request: Json, text: str) -> Json:
    return reply_to(request, {"content": [{"type": "text", "text": mask(text)}], "isError": True})


def text_of(reply: Json) -> str:
    if isinstance(error := reply.get("error"), dict):
        return str(error.get("message", ""))
    parts = [at(part, "text") for part in list_at(reply, "result", "content")]
    return "\n".join(part for part in parts if isinstance(part, str))


def data_of(reply: Json) -> Any:
    """The reply's JSON, in its text or else its structured content."""
    data = at(reply, "result", "structuredContent")
    structured = data["result"] if isinstance(data, dict) and set(data) == {"result"} else data
    return json_in(text_of(reply), otherwise=structured)
