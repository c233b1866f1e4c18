"""Carry MCP between stdio and a URL, for an agent whose healthd has gone: `URL [--transport sse|http]`.

This is the one MCP client beside `healthd.mcp_client`. `memory protect` turns a URL's entry into a command, which must
still reach the server once healthd is uninstalled. So this file is copied to the state directory, and runs on whichever
Python 3 is left, with the standard library alone. It only passes messages on, and queues nothing.
"""

from __future__ import annotations

import json
import os
import re
import sys
import threading
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterable, Iterator
from typing import Any

_VERSION = "io.modelcontextprotocol/protocolVersion"
_printing = threading.Lock()


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, request: Any, file: Any, code: int, why: str, headers: Any, url: str) -> Any:
        """The headers hold tokens, which must reach no other origin."""
        if code in (307, 308) and _origin(url) == _origin(request.full_url):
            return urllib.request.Request(url, request.data, request.headers)
        return None

    http_error_308 = urllib.request.HTTPRedirectHandler.http_error_302


class Bridge:
    def __init__(self, url: str, transport: str) -> None:
        self._url, self._transport, self._endpoint = url, transport, ""
        self._hello: dict[str, Any] = {}
        lines = [value for name, value in sorted(os.environ.items()) if name.startswith("HEALTHD_MEMORY_HEADER")]
        self._headers = {name: _expanded(value.strip()) for name, _, value in (one.partition(":") for one in lines)}
        is_local = urllib.parse.urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if is_local else None))

    def pass_on(self, message: dict[str, Any]) -> None:
        try:
            try:
                self._post(message)
            except urllib.error.HTTPError as error:
                if error.code == 404 and self._headers.pop("Mcp-Session-Id", ""):
                    # The session has expired.
                    self._post(self._hello, tells=False)
                    self._post({"jsonrpc": "2.0", "method": "notifications/initialized"})
                elif self._transport or error.code not in (404, 405):
                    raise
                else:
                    self._transport = "sse"
                self._post(message)
        except Exception as error:
            if "id" in message and "method" in message:
                problem = {"code": -32603, "message": f"The memory server failed: {error}"}
                _tell({"jsonrpc": "2.0", "id": message["id"], "error": problem})

    def _post(self, message: dict[str, Any], tells: bool = True) -> None:
        if self._transport == "sse":
            self._endpoint = self._endpoint or self._listen()
            self._open(self._endpoint, message).close()
            return
        with self._open(self._url, message) as response:
            self._transport = "http"
            if session := response.headers.get("Mcp-Session-Id"):
                self._headers["Mcp-Session-Id"] = session
            is_stream = response.headers.get_content_type() == "text/event-stream"
            for reply in map(json.loads, _events(response) if is_stream else filter(None, [response.read().strip()])):
                if message.get("method") == "initialize" and "result" in reply:
                    self._headers["MCP-Protocol-Version"] = reply["result"]["protocolVersion"]
                    self._hello = message
                if tells:
                    _tell(reply)

    def _listen(self) -> str:
        events = _events(self._open(self._url, None))
        endpoint = urllib.parse.urljoin(self._url, next(events).decode())
        if _origin(endpoint) != _origin(self._url):
            raise ValueError("it names an endpoint on another origin")
        threading.Thread(target=self._relay, args=(events,), daemon=True).start()
        return endpoint

    def _relay(self, events: Iterator[bytes]) -> None:
        try:
            for data in events:
                _tell(json.loads(data))
        finally:
            # The session ends with its stream, and the agent must see that.
            os._exit(1)

    def _open(self, url: str, message: dict[str, Any] | None) -> Any:
        headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        params = (message or {}).get("params") or {}
        if message and (version := params.get("_meta", {}).get(_VERSION)):
            headers.update({"MCP-Protocol-Version": version, "Mcp-Method": message["method"]})
            if name := params.get("name") or params.get("uri"):
                headers["Mcp-Name"] = name
        data = None if message is None else json.dumps(message).encode()
        return self._opener.open(urllib.request.Request(url, data, {**headers, **self._headers}))


def _events(lines: Iterable[bytes]) -> Iterator[bytes]:
    parts = []
    for line in lines:
        if line.startswith(b"data:"):
            parts.append(line[5:].strip())
        elif not line.strip():
            if data := b"\n".join(parts).strip():
                yield data
            parts = []


def _expanded(text: str) -> str:
    pattern = r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}|(?<!\S)\$([A-Z_][A-Z0-9_]*)$"
    return re.sub(pattern, lambda one: os.environ.get(one[1] or one[3]) or one[2] or "", text)


def _origin(url: str) -> tuple[str, str]:
    return urllib.parse.urlsplit(url)[:2]


def _tell(message: object) -> None:
    with _printing:
        print(json.dumps(message), flush=True)


def main() -> None:
    bridge = Bridge(sys.argv[1], sys.argv[3] if sys.argv[2:] else "")
    for message in map(json.loads, filter(bytes.strip, sys.stdin.buffer)):
        # During a call, the server may ask the agent something, or the agent may cancel.
        if message.get("method") == "tools/call":
            threading.Thread(target=bridge.pass_on, args=(message,)).start()
        else:
            bridge.pass_on(message)


if __name__ == "__main__":
    main()
