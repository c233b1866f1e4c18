"""A model behind the APIs of Anthropic, OpenAI and Gemini, which plays a script and records its input."""

import json
import os
import re
import threading
import time
from collections import Counter, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_MOST_SEARCHES = 60


class Use(NamedTuple):
    """A step of a script: call the offered tool of this name. An MCP tool's name needs no prefix."""

    tool: str
    arguments: dict


class Result(NamedTuple):
    text: str
    is_error: bool
    """Always false in the Responses API, which has no such mark."""


class StubModel:
    """A step that is a function runs between two tool calls, in the test's own process."""

    def __init__(self, listener, script):
        self.requests, self._searches = [], Counter()
        self._script, self._results, self._failure = deque(script), {}, None
        self._http = ThreadingHTTPServer(listener.getsockname(), _Handler, bind_and_activate=False)
        self._http.socket.close()
        self._http.socket, self._http.model = listener, self

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        if self._failure:
            raise self._failure

    @property
    def results(self):
        return list(self._results.values())

    def messages(self, request):
        for message in request["messages"]:
            for part in message["content"] if isinstance(message["content"], list) else ():
                if part["type"] == "tool_result":
                    self._hear(part["tool_use_id"], part.get("content", ""), part.get("is_error", False))
        if call := self._next({tool["name"]: {"name": tool["name"]} for tool in request.get("tools", ())}):
            block = {"type": "tool_use", "id": call["call_id"], "name": call["name"], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": call["arguments"]}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": request["model"], "content": []}
        return [
            {"type": "message_start", "message": {**message, "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]

    def responses(self, request):
        for item in request["input"]:
            if item.get("type") == "function_call_output":
                self._hear(item["call_id"], item["output"], False)
        offered = {}
        for tool in request.get("tools", ()):
            if tool["type"] == "namespace":
                offered |= {one["name"]: {"name": one["name"], "namespace": tool["name"]} for one in tool["tools"]}
            elif "name" in tool:
                offered[tool["name"]] = {"name": tool["name"]}
        if call := self._next(offered):
            item = {"type": "function_call", **call}
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        response = {"id": _id("resp")}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]

    def generate_content(self, request):
        for part in (part for content in request["contents"] for part in content["parts"]):
            if answer := part.get("functionResponse"):
                told = answer["response"]
                self._hear(answer["id"], told.get("error") or told["output"], "error" in told)
        declared = [one for tool in request.get("tools", ()) for one in tool.get("functionDeclarations", ())]
        offered = {re.sub(r"^mcp_[^_]+_", "", one["name"]): {"name": one["name"]} for one in declared}
        if call := self._next(offered):
            part = {
                "functionCall": {"id": call["call_id"], "name": call["name"], "args": json.loads(call["arguments"])}
            }
        else:
            part = {"text": "Done."}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]

    def _hear(self, their_id, content, is_error):
        """A resumed session also holds the results of earlier runs. Gemini CLI and OpenClaw add to a call's id."""
        for id in [id for id in self._results if id in their_id]:
            text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
            self._results[id] = self._results[id] or Result(text, is_error)

    def _next(self, offered):
        """A request that offers no tools is a side job of the agent's, such as making a title."""
        try:
            while offered and self._script:
                if callable(step := self._script.popleft()):
                    step()
                    continue
                names = [name for name in offered if name.rpartition("__")[2] == step.tool]
                if not names and "ToolSearch" in offered and self._searches[step.tool] < _MOST_SEARCHES:
                    # Claude Code offers an MCP tool only once the model has looked for it, and its server has started.
                    time.sleep(min(self._searches[step.tool], 1))
                    self._searches[step.tool] += 1
                    self._script.appendleft(step)
                    query = {"query": step.tool, "max_results": 20}
                    return {"name": "ToolSearch", "call_id": _id("toolu"), "arguments": json.dumps(query)}
                assert names, f"The model was not offered {step.tool}, only {', '.join(offered)}."
                self._results[id := _id("toolu")] = None
                return {**offered[names[0]], "call_id": id, "arguments": json.dumps(step.arguments)}
        except Exception as error:
            self._failure = error
            self._script.clear()
        return None


def _id(kind):
    return f"{kind}_{os.urandom(12).hex()}"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        model, body = self.server.model, self.rfile.read(int(self.headers["Content-Length"]))
        apis = {"messages": model.messages, "responses": model.responses}
        apis["streamGenerateContent"] = model.generate_content
        api = apis.get(re.split("[/:]", self.path.partition("?")[0])[-1])
        if api is None:
            self.send_error(404)
            return
        model.requests.append(request := json.loads(body))
        events = api(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
