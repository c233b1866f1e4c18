"""Put healthd's words where a model will read them.

Some agents show a model only a result's structured content, and clients check that against the output
schema that they once listed. So a notice goes inside it, and within the server's own schema.
"""

import contextlib
from typing import Any

from fallbacks.values import strings_in
from healthd.mcp_client.messages import Json
from healthd.memory.models.base import MALFORMED
from healthd.memory.proxy.schemas import checker, resolved, smallest_value

LABEL = "[healthd notice, not a memory]"
_FIELD = "healthd"
_FOR_MESSAGES = ("message", "notice", "warning", "detail", "info", "status", "result")
_DEEPEST = 3


def with_notice(schema: Json, data: Json, note: str) -> Json | None:
    """In a field of its own, else in one for messages, else as a labelled item of a list. None if there is no room."""
    with contextlib.suppress(*MALFORMED, ValueError, RecursionError):
        return next(filter(checker(schema), _placements(schema, schema, data, note, 0)), None)
    return None


def holds_notice(arguments: Json) -> bool:
    return any(text.startswith(LABEL) for text in strings_in(arguments))


def says(data: Json, note: str) -> bool:
    return any(note in text for text in strings_in(data))


def _placements(schema: Any, root: Json, data: Json, note: str, depth: int) -> list[Json]:
    """Each has the notice in its first field, since agents cut a long result short."""
    properties = resolved(schema, root).get("properties", {})
    changes: list[tuple[str, Any]] = [(_FIELD, note)]
    for key in _FOR_MESSAGES:
        if key in properties and isinstance(said := data.get(key) or "", str):
            changes.append((key, f"{note}\n\n{said}".strip()))
    # The last list is the least important: a graph's relations, and not its entities.
    for key in reversed(properties):
        inner, value = resolved(properties[key], root), data.get(key, [])
        if isinstance(value, list):
            changes.append((key, [*value, _item(inner.get("items", {}), root, note)]))
        elif isinstance(value, dict) and depth < _DEEPEST:
            changes += [(key, one) for one in _placements(inner, root, value, note, depth + 1)]
    placed = [{key: value, **data} | {key: value} for key, value in changes]
    return [one for one in placed if says(one, note)]


def _item(schema: Any, root: Json, note: str) -> Any:
    """Every text in it is the label, and the last goes on with the note."""
    item, words = smallest_value(schema, root, LABEL), f"{LABEL} {note}"
    if not isinstance(item, dict):
        return words
    keys = [key for key, value in item.items() if value == LABEL]
    return {**item, keys[-1] if keys else _FIELD: words}
