"""Read and make MCP's messages, among them the requests and replies of `tools/call`."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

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


def call_in(request: Json) -> Call:
    params = params_of(request)
    arguments = params.get("arguments")
    return Call(str(params.get("name")), arguments if isinstance(arguments, dict) else {})


def reply_to(request: Json, result: Json) -> Json:
    kind = {"resultType": "complete"} if stateless_version(request) else {}
    return {"jsonrpc": "2.0", "id": request["id"], "result": {**result, **kind}}


def refusal(request: Json, text: str) -> Json:
    return reply_to(request, {"content": [{"type": "text", "text": mask(text)}], "isError": True})


def text_of(reply: Json) -> str:
    if isinstance(error := reply.get("error"), dict):
        return str(error.get("message", ""))
    result = reply.get("result")
    content = result.get("content") if isinstance(result, dict) else None
    parts = [part.get("text") for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    return "\n".join(part for part in parts if isinstance(part, str))


def data_of(reply: Json) -> Any:
    """The reply's JSON, in its text or else its structured content."""
    try:
        return json.loads(text_of(reply))
    except (ValueError, RecursionError):
        result = reply.get("result")
        data = result.get("structuredContent") if isinstance(result, dict) else None
        return data["result"] if isinstance(data, dict) and set(data) == {"result"} else data
