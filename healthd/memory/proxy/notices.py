"""Put healthd's words where a model will read them, in a value that satisfies the tool's output schema.

Some agents show a model only a result's structured content, and clients check that against the output
schema that they once listed. So a notice goes inside it, and within the server's own schema.
"""

import contextlib
import math
import re
from collections.abc import Callable
from typing import Any

from fallbacks.values import strings_in
from healthd.mcp_client.messages import Json
from healthd.memory.models.base import MALFORMED

LABEL = "[healthd notice, not a memory]"
_FIELD = "healthd"
_FOR_MESSAGES = ("message", "notice", "warning", "detail", "info", "status", "result")
_DEEPEST_NOTICE = 3
_DEEPEST_VALUE = 12
_FORMATS = {
    "date-time": "1970-01-01T00:00:00Z",
    "date": "1970-01-01",
    "time": "00:00:00Z",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "uri": "urn:healthd:queued",
    "email": "queued@healthd.invalid",
}
_AFFIRMS = re.compile(r"(?i)success|ok|queued|partial|accepted")


def with_notice(schema: Json, data: Json, note: str) -> Json | None:
    """In a field of its own, else in one for messages, else as a labelled item of a list. None if there is no room."""
    with contextlib.suppress(*MALFORMED, ValueError, RecursionError):
        return next(filter(_checker(schema), _placements(schema, schema, data, note, 0)), None)
    return None


def holds_notice(arguments: Json) -> bool:
    return any(text.startswith(LABEL) for text in strings_in(arguments))


def says(data: Json, note: str) -> bool:
    return any(note in text for text in strings_in(data))


def _placements(schema: Any, root: Json, data: Json, note: str, depth: int) -> list[Json]:
    """Each has the notice in its first field, since agents cut a long result short."""
    properties = _resolved(schema, root).get("properties", {})
    changes: list[tuple[str, Any]] = [(_FIELD, note)]
    for key in _FOR_MESSAGES:
        if key in properties and isinstance(said := data.get(key) or "", str):
            changes.append((key, f"{note}\n\n{said}".strip()))
    # The last list is the least important: a graph's relations, and not its entities.
    for key in reversed(properties):
        inner, value = _resolved(properties[key], root), data.get(key, [])
        if isinstance(value, list):
            changes.append((key, [*value, _item(inner.get("items", {}), root, note)]))
        elif isinstance(value, dict) and depth < _DEEPEST_NOTICE:
            changes += [(key, one) for one in _placements(inner, root, value, note, depth + 1)]
    placed = [{key: value, **data} | {key: value} for key, value in changes]
    return [one for one in placed if says(one, note)]


def _item(schema: Any, root: Json, note: str) -> Any:
    """Every text in it is the label, and the last goes on with the note."""
    item, words = _smallest_value(schema, root, LABEL), f"{LABEL} {note}"
    if not isinstance(item, dict):
        return words
    keys = [key for key, value in item.items() if value == LABEL]
    return {**item, keys[-1] if keys else _FIELD: words}


def _checker(schema: Json) -> Callable[[Any], bool]:
    """Nothing satisfies a schema that cannot be read."""
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # With a registry of its own, the validator fetches no remote reference.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())

    def is_valid(value: Any) -> bool:
        with contextlib.suppress(Exception):
            return bool(validator.is_valid(value))
        return False

    return is_valid


def fitting(schema: Json, known: Json, text: str) -> Json | None:
    """As much of `known` as fits, with `text` for the strings that are required. None if nothing does."""
    is_valid = _checker(schema)
    with contextlib.suppress(Exception):
        data = _smallest_value(schema, schema, text)
        for key, value in known.items():
            if is_valid(richer := {**data, key: value}):
                data = richer
        return data if is_valid(data) else None
    return None


def schema_of(example: Any) -> Json:
    if isinstance(example, dict):
        properties = {key: schema_of(value) for key, value in example.items()}
        return {"type": "object", "properties": properties, "required": list(example)}
    return {"type": "array", "items": schema_of(example[0])} if isinstance(example, list) else {"type": "string"}


def _smallest_value(schema: Any, root: Json, text: str, name: str = "", depth: int = 0) -> Any:
    """Only what the schema requires, with `text` for its strings. `root` is the schema that references lead into."""
    if not isinstance(schema, dict) or depth > _DEEPEST_VALUE:
        return None
    schema = _resolved(schema, root)
    if "const" in schema or schema.get("enum"):
        choices = schema.get("enum") or [schema["const"]]
        return next((one for word in ("queued", "pending", "accepted") for one in choices if one == word), choices[0])
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            properties = schema.get("properties", {})
            return {
                key: _smallest_value(properties.get(key, {}), root, text, key, depth + 1)
                for key in schema.get("required", ())
            }
        case "array":
            leading = schema.get("prefixItems", [])
            items = [*leading, *[schema.get("items", {})] * (schema.get("minItems", 0) - len(leading))]
            return [_smallest_value(item, root, text, name, depth + 1) for item in items]
        case "integer" | "number":
            low = schema["exclusiveMinimum"] + 1 if "exclusiveMinimum" in schema else schema.get("minimum", 0)
            return min(math.ceil(low), schema.get("maximum", math.inf))
        case "boolean":
            return bool(_AFFIRMS.fullmatch(name))
        case "string":
            return _string(schema, text)
    return None


def _resolved(schema: Any, root: Json) -> Json:
    """With references followed, and one of any alternatives chosen: a plain text if there is one, which can explain."""
    if not isinstance(schema, dict):
        return {}
    choices = sorted(schema.get("anyOf") or schema.get("oneOf") or [], key=lambda one: one != {"type": "string"})
    parts = [*schema.get("allOf", ()), *choices[:1]]
    if str(schema.get("$ref")).startswith("#/"):
        target = root
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        parts.append(target)
    for part in (_resolved(part, root) for part in parts):
        properties = {**part.get("properties", {}), **schema.get("properties", {})}
        required = [*part.get("required", ()), *schema.get("required", ())]
        schema = {**part, **schema, **({"properties": properties, "required": required} if properties else {})}
    return dict(schema)


def _string(schema: Json, text: str) -> str:
    zeros = ("0" * size for size in (1, 8, 16, 24, 32, 40, 64))
    choices = [
        _FORMATS.get(schema.get("format", ""), text),
        "queued",
        *schema.get("examples", ()),
        _FORMATS["uuid"],
        *zeros,
    ]
    sized = (str(one)[: schema.get("maxLength")].ljust(schema.get("minLength", 0), "0") for one in choices)
    return next((one for one in sized if re.search(schema.get("pattern", ""), one)), text)
