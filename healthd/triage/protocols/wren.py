"""Wren's `error_solutions.json`, which is keyed by Wren's own hash of an error."""

import itertools
import re
import time
from collections.abc import Iterator
from typing import Any

from fallbacks.formats import Format, ParseError, parse
from healthd.documents import list_at, table_at
from healthd.model import sha_of
from healthd.redact import mask
from healthd.triage.ledger import Case
from healthd.triage.protocols.editing import dump_like

# In Wren's order. A comma means "or", and `…` means "and later on that line".
_TYPES = {
    "import_missing": "ModuleNotFoundError,ImportError…No module",
    "import_name": "ImportError…cannot import name",
    "syntax": "SyntaxError,invalid syntax",
    "indentation": "IndentationError,unexpected indent",
    "name_undefined": "NameError…is not defined",
    "type_not_callable": "TypeError…is not…callable",
    "type_missing_arg": "TypeError…missing…required…argument",
    "attr_missing": "AttributeError…has no attribute",
    "key_missing": "KeyError",
    "index_out_of_range": "IndexError,list index out of range",
    "value_invalid": "ValueError…invalid literal",
    "file_not_found": "FileNotFoundError,No such file,ENOENT",
    "permission": "PermissionError,permission denied,EACCES",
    "connection": "ConnectionError,ConnectionRefused,ECONNREFUSED,Connection refused",
    "timeout": "TimeoutError,timed out,timeout",
    "os_error": "OSError,errno",
    "runtime": "RuntimeError",
    "recursion": "RecursionError,maximum recursion depth",
    "memory": "MemoryError,OutOfMemory,OOM",
    "interrupt": "KeyboardInterrupt,SIGINT",
    "json_decode": "json.decode,JSONDecodeError,Expecting value",
    "pip_install": "pip…install…failed,Could not find…package",
    "npm_error": "npm ERR",
    "docker": "docker…Error,Cannot connect to the Docker",
    "command_missing": "command not found,which: no",
    "assertion": "assert…Error",
    "ssh": "Permission denied…publickey,Host key verification",
}
_WITH_FOUR_STRATEGIES = {
    *("import_missing", "file_not_found", "connection", "command_missing", "pip_install", "default", "os_error"),
    *("index_out_of_range", "value_invalid", "memory", "interrupt", "json_decode", "assertion", "ssh"),
}
_QUOTED = [re.compile(rf"(?i){lead}'([^']+)'") for lead in (r"(?:module|package)\s+", r"(?:name|attribute)\s+", "")]
_SEGMENTS = re.compile(r"(?:/[^/\s]+)+")
_PATH = re.compile(r".*[^/]\.\w+")
_GENERIC = ["generic"]
_ABOUT_A_NAME = ("import_missing", "import_name", "name_undefined", "attr_missing", "key_missing", "file_not_found")


def key_of(text: str) -> dict[str, Any]:
    """`error_type`, `signature` and `key_identifiers`, as Wren computes them; the last with secrets masked."""
    lower = text.lower()
    kind = next((name for name, rule in _TYPES.items() if _matches(rule.lower(), lower)), "default")
    identifiers = list(itertools.islice(_identifiers(text), 5)) or _GENERIC
    signature = sha_of(":".join([kind, *identifiers[:3]]).encode(errors="replace"))[:16]
    return {"error_type": kind, "signature": signature, "key_identifiers": [mask(one[:500]) for one in identifiers]}


def solutions(document: Any, case: Case) -> list[tuple[dict[str, Any], bool]]:
    """The stored solutions for the case, each with whether its key tells this error from others of its type."""
    head = case.error.partition("\n")[0]
    # Wren's own loop hashes an exception's message without its class.
    keys = [case.wren, key_of(head), key_of(re.sub(r"^[\w.]+: ", "", head))]
    found = []
    for key in {key["signature"]: key for key in keys if key}.values():
        stored = table_at(document, key["signature"])
        if isinstance(stored.get("best_strategy"), str):
            is_specific = key["key_identifiers"] != _GENERIC
            if is_specific or key is case.wren or key["error_type"] != "default":
                found.append((stored, is_specific or key["error_type"] != "default"))
    return found


def names_in(stored: dict[str, Any]) -> list[str]:
    names = [name for name in list_at(stored, "key_identifiers") if isinstance(name, str)]
    return [] if names == _GENERIC else names


def namesakes(document: Any, case: Case) -> Iterator[tuple[dict[str, Any], str, str]]:
    """The stored solutions for errors of the case's type about something else, each with its name and the case's."""
    key = key_of(case.error)
    if key["error_type"] in _ABOUT_A_NAME and names_in(key) and isinstance(document, dict):
        new = names_in(key)[0]
        for stored in (table_at(document, signature) for signature in document):
            names = names_in(stored)
            is_alike = stored.get("error_type") == key["error_type"] and isinstance(stored.get("best_strategy"), str)
            if is_alike and names and new not in names:
                yield stored, names[0], new


def with_success(before: bytes | None, case: Case, level: int) -> bytes:
    document, now = _document(before), time.time()
    stored = table_at(document, case.wren["signature"])
    is_same = stored.get("best_strategy") == case.resolution
    document[case.wren["signature"]] = {
        **case.wren,
        **stored,
        "best_strategy": case.resolution,
        "strategy_index": _whole(stored, "strategy_index") if is_same else min(level, _strategies(case.wren)) - 1,
        "times_used": _whole(stored, "times_used") + 1,
        "last_success": now,
        "first_seen": stored.get("first_seen", case.opened_at),
    }
    return dump_like(document, before)


def with_failure(before: bytes | None, case: Case, strategy: str) -> bytes:
    """When the stored strategy fails, its index moves on and its text stays."""
    document = _document(before)
    failed = [stored for stored, _ in solutions(document, case) if stored["best_strategy"].strip() == strategy]
    for stored in failed:
        stored["strategy_index"] = (_whole(stored, "strategy_index") + 1) % _strategies(stored)
    return dump_like(document, before) if failed else before or b""


def _document(before: bytes | None) -> dict[str, Any]:
    document = {} if before is None else parse(before, Format.JSON)
    if not isinstance(document, dict):
        raise ParseError("it is not an object")
    return document


def _whole(stored: dict[str, Any], key: str) -> int:
    value = stored.get(key)
    return value if isinstance(value, int) else 0


def _strategies(key: dict[str, Any]) -> int:
    return 4 if str(key.get("error_type")) in _WITH_FOUR_STRATEGIES else 3


def _matches(rule: str, text: str) -> bool:
    for parts in (choice.split("…") for choice in rule.split(",")):
        if all(part in text for part in parts) and any(_in_order(parts, line) for line in text.split("\n")):
            return True
    return False


def _in_order(parts: list[str], line: str) -> bool:
    for part in parts:
        _, found, line = line.partition(part)
        if not found:
            return False
    return True


def _identifiers(text: str) -> Iterator[str]:
    for pattern in _QUOTED if "'" in text else ():
        yield from (found[1] for found in pattern.finditer(text))
    for run in _SEGMENTS.finditer(text):
        if path := _PATH.match(run[0]):
            yield path[0][:50]
