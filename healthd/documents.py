"""Read a document of any shape. What is absent, or of another type, reads as empty."""

from typing import Any

from fallbacks.formats import Format, LimitError, ParseError, decode_text, parse


def parsed(data: bytes, format: Format) -> Any:
    """None if it does not parse. It may be in any encoding that `decode_text` knows."""
    try:
        return parse(decode_text(data).encode(), format)
    except (ParseError, LimitError):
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
