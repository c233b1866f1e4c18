"""Read a document of any shape. What is absent, or of another type, reads as empty."""

import json
from datetime import UTC, datetime, tzinfo
from typing import Any

from fallbacks.formats import Format, decode_text, parse_or_none


def parsed(data: bytes, format: Format) -> Any:
    """None if it does not parse. It may be in any encoding that `decode_text` knows."""
    return parse_or_none(decode_text(data).encode(), format)


def json_in(data: bytes | str, otherwise: Any = None) -> Any:
    """A record or a message, read as leniently as Python reads JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return otherwise


def time_in(text: str, zone: tzinfo | None = UTC) -> float | None:
    """An ISO date or time, in Unix seconds. `zone` is for one that names none, and None is the local zone."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        return None


def at(document: Any, *keys: str) -> Any:
    """The value under `keys`, or None where the document has another shape."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def text_at(document: Any, *keys: str) -> str:
    value = at(document, *keys)
    return value if isinstance(value, str) and "\0" not in value else ""


def list_at(document: Any, *keys: str) -> list[Any]:
    value = at(document, *keys)
    return value if isinstance(value, list) else []


def table_at(document: Any, *keys: str) -> dict[Any, Any]:
    value = at(document, *keys)
    return value if isinstance(value, dict) else {}
