"""Put a text into a request, where it is only ever data."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit, urlunsplit

from healthd.settings.tables import TEXT, HttpRequest
from healthd.variables import MCP, expand


class Filled(NamedTuple):
    method: str
    url: str
    body: bytes | None


def filled(request: HttpRequest, base: str, variables: Mapping[str, str], text: str) -> Filled:
    def fill(template: str, escape: Callable[[str], str] = str) -> str:
        # Variables are expanded around the text, and never in it.
        values = {name: escape(value) for name, value in variables.items()}
        return escape(text).join(expand(part, values, MCP) for part in template.split(TEXT))

    def fill_all(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: fill_all(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(fill_all, value))
        return fill(value) if isinstance(value, str) else value

    url = urlsplit(base)
    path, _, own_query = fill(request.path, _escaped).partition("?")
    pairs = [
        f"{_escaped(name)}={_escaped(fill(one) if isinstance(one, str) else json.dumps(one))}"
        for name, value in request.query.items()
        for one in (value if isinstance(value, list) else [value])
    ]
    path = f"{url.path.rstrip('/')}/{path.removeprefix('/')}" if path else url.path
    query = "&".join(filter(None, [url.query, own_query, *pairs]))
    body = None if request.body is None else json.dumps(fill_all(request.body)).encode()
    return Filled(request.verb, urlunsplit((url.scheme, url.netloc, path, query, "")), body)


def _escaped(text: str) -> str:
    escaped = quote(text, safe="", errors="surrogatepass")
    # As a segment of a path, `..` would lead to the parent.
    return escaped if escaped.strip(".") else escaped.replace(".", "%2E")
