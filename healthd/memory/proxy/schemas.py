"""Values that satisfy a tool's output schema, since clients reject a reply that does not."""

import contextlib
import math
import re
from collections.abc import Callable
from typing import Any

from healthd.mcp_client.messages import Json

_DEEPEST = 12
_FORMATS = {
    "date-time": "1970-01-01T00:00:00Z",
    "date": "1970-01-01",
    "time": "00:00:00Z",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "uri": "urn:healthd:queued",
    "email": "queued@healthd.invalid",
}
_AFFIRMS = re.compile(r"(?i)success|ok|queued|partial|accepted")


def checker(schema: Json) -> Callable[[Any], bool]:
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
    is_valid = checker(schema)
    with contextlib.suppress(Exception):
        data = smallest_value(schema, schema, text)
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


def smallest_value(schema: Any, root: Json, text: str, name: str = "", depth: int = 0) -> Any:
    """Only what the schema requires, with `text` for its strings. `root` is the schema that references lead into."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return None
    schema = resolved(schema, root)
    if "const" in schema or schema.get("enum"):
        choices = schema.get("enum") or [schema["const"]]
        return next((one for word in ("queued", "pending", "accepted") for one in choices if one == word), choices[0])
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            properties = schema.get("properties", {})
            return {
                key: smallest_value(properties.get(key, {}), root, text, key, depth + 1)
                for key in schema.get("required", ())
            }
        case "array":
            leading = schema.get("prefixItems", [])
            items = [*leading, *[schema.get("items", {})] * (schema.get("minItems", 0) - len(leading))]
            return [smallest_value(item, root, text, name, depth + 1) for item in items]
        case "integer" | "number":
            low = schema["exclusiveMinimum"] + 1 if "exclusiveMinimum" in schema else schema.get("minimum", 0)
            return min(math.ceil(low), schema.get("maximum", math.inf))
        case "boolean":
            return bool(_AFFIRMS.fullmatch(name))
        case "string":
            return _string(schema, text)
    return None


def resolved(schema: Any, root: Json) -> Json:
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
    for part in (resolved(part, root) for part in parts):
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
