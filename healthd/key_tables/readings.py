"""What a value of the wrong type or spelling plainly means."""

import re
from collections.abc import Sequence
from typing import Any

# Past 15 digits a JavaScript agent would read another number.
_INTEGER = r"0|-?[1-9][0-9]{0,14}"
_FRACTION = r"-?(?:0|[1-9][0-9]{0,8})\.[0-9]{1,6}"
# A space or a comma may part two items, unless it is in parentheses.
_ONE_ITEM = r"[^\s,()\[\]{}\"']+(?:\([^()]*\))?"


def folded(name: str) -> str:
    """The same for names that differ only in case, dashes and underscores."""
    return name.replace("-", "").replace("_", "").lower()


def plain_readings(value: Any, kind: str = "", choices: Sequence[Any] = ()) -> tuple[Any, ...]:
    """The one value of this `kind`, or among these `choices`, that `value` stands for. Empty if that takes a guess.

    `kind` is "text", "integer", "number", "boolean", "list" or "table".
    """
    if choices:
        found = [choice for choice in choices if _is_spelling_of(value, choice)]
        return (found[0],) if len({repr(choice) for choice in found}) == 1 else ()
    match kind, value:
        case "text", bool():
            return (str(value).lower(),)
        case "text", int() if abs(value) < 10**30:
            return (str(value),)
        case "text", [str(only)]:
            return (only,)
        case "integer" | "number", str() if re.fullmatch(_INTEGER, value):
            return (int(value),)
        case "integer", float() if value.is_integer() and abs(value) < 1e15:
            return (int(value),)
        case "number", str() if re.fullmatch(_FRACTION, value):
            return (float(value),)
        case "boolean", str() if value.lower() in ("true", "false"):
            return (value.lower() == "true",)
        case "list", str() if re.fullmatch(_ONE_ITEM, value):
            return ([value],)
        case "list", int() if not isinstance(value, bool):
            return ([value],)
        case "list", dict():
            return ([value] if value else [],)
        case "table", []:
            return ({},)
    return ()


def _is_spelling_of(value: Any, choice: Any) -> bool:
    if isinstance(value, str) and isinstance(choice, str):
        # Most agents call MCP's streamable HTTP just "http".
        is_short = (folded(value), folded(choice)) == ("http", "streamablehttp")
        return is_short or (value != choice and folded(value) == folded(choice))
    kind = {bool: "boolean", int: "integer", float: "number", str: "text"}.get(type(choice), "")
    return plain_readings(value, kind) == (choice,)
