"""Read and make the requests and replies of `tools/call`."""

import json
from typing import Any, NamedTuple

from healthd.mcp_client.transport import Json, params_of, stateless_version
from healthd.redact import mask


class Call(NamedTuple):
    tool: str
    arguments: Json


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
