"""Read what an agent replies when it is asked about a copy: which key it means, and what it expects there."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fallbacks.editing.paths import MISSING, lookup, with_value
from fallbacks.values import strings_in
from healthd.key_tables.judging import kind_of
from healthd.key_tables.readings import plain_readings
from healthd.key_tables.rules import Form
from healthd.key_tables.wording import must_be
from healthd.model import Complaint, Effect, Key, NoAnswerError
from healthd.redact import mask
from healthd.system.sandbox import Output

_KINDS = {
    "text": "a string|string|path string",
    "integer": r"int|integer|[ui](?:8|16|32|64|size)",
    "number": "number|f32|f64",
    "boolean": "a boolean|boolean",
    "list": "a sequence|array",
    "table": r"a map|object|record|struct \w+",
}
_LONGEST_SAID = 240
_SHORTEST_SECRET = 8


def key_in(document: Any, dotted: str) -> Key:
    """Agents join keys with dots, and a key may have dots in it, so only the document tells them apart."""
    key: Key = ()
    rest = "." + dotted if dotted else ""
    while rest:
        holder = lookup(document, key)
        names = [name for name in holder if isinstance(name, str)] if isinstance(holder, dict) else []
        spellings = [(spelt, name) for name in names for spelt in (f".{name}", f'."{name}"', f'["{name}"]')]
        fitting = [one for one in spellings if rest.startswith(one[0]) and rest[len(one[0]) :][:1] in ("", ".", "[")]
        if isinstance(holder, list) and (index := re.match(r"\.?\[?(\d{1,9})\]?(?=$|[.\[])", rest)):
            key, rest = (*key, int(index[1])), rest[index.end() :]
        elif fitting:
            spelt, name = max(fitting, key=lambda one: len(one[0]))
            key, rest = (*key, name), rest[len(spelt) :]
        else:
            return (*key, *re.findall(r"[^.\[\]]+", rest)[:1]) if isinstance(holder, dict) else key
    return key


def narrowed(document: Any, key: Key, is_meant: Callable[[Any], bool]) -> Key:
    """The one key at or below `key` whose value fits what the agent quoted. Else `key`."""
    found = [inner for inner, value in _leaves(lookup(document, key), key) if is_meant(value)]
    return found[0] if len(found) == 1 else key


def complaint(document: Any, key: Key, said: str, effect: Effect, choices: Sequence[Any] = ()) -> Complaint:
    """In our own words where it is a plain matter of type or choice, and else in the agent's, without the values."""
    value = lookup(document, key)
    kind = next(
        (kind for kind, words in _KINDS.items() if re.search(rf"(?i)(?:expected|must be) (?:{words})\b(?! to)", said)),
        "",
    )
    if key and value is MISSING and (kind or choices or re.search("(?i)required|missing field", said)):
        return Complaint(key, "is required" + (f", and {must_be([Form(kind)], kind)}" if kind else ""), effect)
    if choices:
        problem = must_be([Form("text", choices=tuple(map(str, choices)))], "text")
        return Complaint(key, problem, effect, plain_readings(value, choices=choices))
    if kind and kind_of(value) != kind and not (kind == "number" and kind_of(value) == "integer"):
        return Complaint(key, must_be([Form(kind)], kind_of(value)), effect, plain_readings(value, kind))
    for text in sorted(strings_in(None if value is MISSING else value), key=len, reverse=True):
        # A value that the agent also has for a word of its own is no secret.
        if len(text) >= _SHORTEST_SECRET:
            said = said.replace(f'"{text}"', "…").replace(f"`{text}`", "…").replace(f"'{text}'", "…")
    return Complaint(key, f"is not accepted ({mask(' '.join(said.split()))[:_LONGEST_SAID].rstrip('.')})", effect)


def without(document: Any, *keys: Key) -> Any:
    """An item of a list goes with its list, so that no other item moves."""
    for key in keys:
        whole = key[: next((depth for depth, part in enumerate(key) if isinstance(part, int)), len(key))]
        if whole and lookup(document, whole) is not MISSING:
            document = with_value(document, whole, MISSING)
    return document


def has_variable(document: Any, key: Key, pattern: str) -> bool:
    """The copy is judged with an empty environment."""
    value = lookup(document, key)
    return isinstance(value, str) and re.search(pattern, value) is not None


def no_answer(output: Output) -> NoAnswerError:
    lines = [line.strip() for line in (output.err or output.out).splitlines() if line.strip()]
    said = next((line for line in lines if "error" in line.lower()), lines[0] if lines else "")
    return NoAnswerError(f"it ended with status {output.status}" + (f' and said "{said[:120]}"' if said else ""))


def _leaves(value: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, dict | list):
        for part, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*key, part))
    else:
        yield key, value
