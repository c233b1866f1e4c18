"""GoodVibes' `failures.json`: five shapes of entry, in an array or under `failures`."""

import itertools
import re
import time
from typing import Any

from fallbacks.formats import Format, ParseError, parse
from healthd.triage.ledger import RESOLVED, Case
from healthd.triage.protocols.editing import dump_like
from healthd.triage.protocols.known_errors import KnownError, iso, parse_time

_STATUS = re.compile(r"(?i)\s*(UNRESOLVED|RESOLVED|WORKAROUND)\s*(?:[-:–—]\s*|$)")
_DESCRIBING = ("reason", "root_cause", "description")


def entries(document: Any) -> list[KnownError]:
    return [_entry(item) for item in _items(document) or () if isinstance(item, dict)]


def split_status(resolution: str) -> tuple[str, str]:
    """`RESOLVED - did this` as its two parts."""
    prefix = _STATUS.match(resolution)
    return (prefix[1].lower(), resolution[prefix.end() :]) if prefix else ("", resolution)


def with_case(before: bytes | None, case: Case) -> bytes:
    document = [] if before is None else parse(before, Format.JSON)
    items = _items(document)
    if items is None:
        raise ParseError("it is neither an array nor an object with `failures`")
    outcome = {"resolution": f"{case.state.upper()} - {case.resolution}".removesuffix(" - ")}
    identity = {"signature": case.signature, "date": iso(case.opened_at)}
    tables = [item for item in items if isinstance(item, dict)]
    own = [item for item in tables if all(item.get(key) == identity[key] for key in identity)]
    if own and str(own[-1].get("resolution")).startswith("UNRESOLVED"):
        own[-1].update(outcome)
    else:
        taken = {str(item.get("id")) for item in tables}
        stem = time.strftime("fail_%Y%m%d_%H%M%S", time.localtime(case.opened_at))
        ids = itertools.chain([stem], (f"{stem}{number:06}" for number in itertools.count(1)))
        entry = {
            "id": next(name for name in ids if name not in taken),
            "date": identity["date"],
            "error": case.error,
            "context": case.command or case.category,
            "root_cause": case.cause,
            **outcome,
            "prevention": case.advice,
            "keywords": [case.category, *dict.fromkeys(re.findall(r"[a-z][\w-]{3,}", case.error.lower()))][:8],
            "signature": case.signature,
        }
        items.append(entry)
    # One of its writers gives up on an object, so that form stays only where it holds something more.
    return dump_like(document if isinstance(document, dict) and len(document) > 1 else items, before)


def _items(document: Any) -> list[Any] | None:
    items = document.get("failures") if isinstance(document, dict) else document
    return items if isinstance(items, list) else None


def _entry(item: dict[str, Any]) -> KnownError:
    def text(*keys: str) -> str:
        return next((item[key] for key in keys if isinstance(item.get(key), str) and item[key].strip()), "")

    status, resolution = split_status(text("resolution", "workaround", "suggestion"))
    if item.get("resolved") is False or not resolution:
        status = "unresolved"
    elif not status:
        status = RESOLVED if text("resolution") else "workaround" if text("workaround") else "suggested"
    error = text("error", "error_message") or re.sub(r"^\S+ failed: ", "", text("approach"))
    keywords = item.get("keywords")
    words = tuple(word for word in keywords if isinstance(word, str)) if isinstance(keywords, list) else ()
    at = parse_time(item.get("date") or item.get("timestamp"))
    # Where there is no field for the error, agents put what they tried in `approach`, and the error in `reason`.
    descriptions = () if text("error", "error_message") else tuple(filter(None, map(text, _DESCRIBING)))
    return KnownError(error or text(*_DESCRIBING), resolution, status, at, text("signature"), words, descriptions)
