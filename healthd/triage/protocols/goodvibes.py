"""GoodVibes' two files.

`failures.json` has five shapes of entry, in an array or under `failures`. `errors.md` has two layouts: one is
appended to, the other has the newest entry first.
"""

import codecs
import itertools
import re
import time
from dataclasses import dataclass
from typing import Any

from fallbacks.formats import Format, ParseError, parse
from fallbacks.text import with_line_ends_of
from healthd.triage.blocked_report import headline, one_line
from healthd.triage.ledger import RESOLVED, Case
from healthd.triage.protocols.editing import dump_like, iso, parse_time
from healthd.triage.rules import BUILD, CATEGORIES, RUNTIME, TYPE

_STATUS = re.compile(r"(?i)\s*(UNRESOLVED|RESOLVED|WORKAROUND)\s*(?:[-:–—]\s*|$)")
_ERRORS = ("error", "error_message", "pattern")
_DESCRIBING = ("reason", "root_cause", "description", "diagnostic")
_HEADING = re.compile(r"^## +", re.MULTILINE)
_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d)?"
_APPENDED = re.compile(rf"^## +\[{_DATE}".encode(), re.MULTILINE)
_NEWEST_FIRST = re.compile(rf"(?:^|(?<=\A\xef\xbb\xbf))## +{_DATE}".encode(), re.MULTILINE)
_LABEL = re.compile(r"^(?:- )?\*\*([\w ()]{1,30})(?:\*\*:|:\*\*)", re.MULTILINE)
_RULE = re.compile(r"^---\s*$", re.MULTILINE)
# The second layout has no such categories.
_NEAREST = {TYPE: BUILD, RUNTIME: "UNKNOWN"}


@dataclass(frozen=True)
class KnownError:
    """An entry of either file."""

    error: str
    resolution: str
    status: str
    """`resolved`, `workaround`, `suggested` or `unresolved`."""
    at: float | None = None
    signature: str = ""
    """healthd's own, in an entry that it wrote."""
    keywords: tuple[str, ...] = ()
    descriptions: tuple[str, ...] = ()
    """Other fields in which its writer may have quoted the error."""


def failures_entries(document: Any) -> list[KnownError]:
    return [_from_item(item) for item in _items(document) or () if isinstance(item, dict)]


def failures_with(before: bytes | None, case: Case) -> bytes:
    document = [] if before is None else parse(before, Format.JSON)
    items = _items(document)
    if items is None:
        raise ParseError("it is neither an array nor an object with `failures`")
    identity = {"signature": case.signature, "date": iso(case.opened_at)}
    tables = [item for item in items if isinstance(item, dict)]
    own = [item for item in tables if all(item.get(key) == identity[key] for key in identity)]
    if own and str(own[-1].get("resolution")).startswith("UNRESOLVED"):
        own[-1]["resolution"] = _outcome(case)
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
            "resolution": _outcome(case),
            "prevention": case.advice,
            "keywords": [case.category, *_words_of(case.error)],
            "signature": case.signature,
        }
        items.append(entry)
    # One of its writers gives up on an object, so that form stays only where it holds something more.
    return dump_like(document if isinstance(document, dict) and len(document) > 1 else items, before)


def _items(document: Any) -> list[Any] | None:
    items = document.get("failures") if isinstance(document, dict) else document
    return items if isinstance(items, list) else None


def _from_item(item: dict[str, Any]) -> KnownError:
    def text(*keys: str) -> str:
        return next((item[key] for key in keys if isinstance(item.get(key), str) and item[key].strip()), "")

    status, resolution = _split_status(text("resolution", "workaround", "suggestion"))
    if item.get("resolved") is False or not resolution:
        status = "unresolved"
    elif not status:
        status = RESOLVED if text("resolution") else "workaround" if text("workaround") else "suggested"
    error = text(*_ERRORS) or re.sub(r"^\S+ failed: ", "", text("approach"))
    words = _keywords(item.get("keywords"))
    if text("signature"):
        # Those that healthd wrote only repeat the error, which the signature tells better.
        words = tuple(word for word in words if word not in (*CATEGORIES, *_words_of(error)))
    at = parse_time(item.get("date") or item.get("timestamp"))
    # Where there is no field for the error, agents put what they tried in `approach`, and the error in `reason`.
    descriptions = () if text(*_ERRORS) else tuple(filter(None, map(text, _DESCRIBING)))
    return KnownError(error or text(*_DESCRIBING), resolution, status, at, text("signature"), words, descriptions)


def _keywords(written: object) -> tuple[str, ...]:
    """A list, or one text with commas, as a person may write them."""
    texts = [str(one) for one in (written if isinstance(written, list) else [written]) if isinstance(one, str | int)]
    return tuple(filter(None, (word.strip()[:100] for text in texts for word in re.split("[,;]", text))))


def _words_of(error: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[a-z][\w-]{3,}", error.lower())))[:7]


def log_entries(text: str) -> list[KnownError]:
    text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")
    return [_from_section(section) for section in _HEADING.split(text)[1:]]


def log_with(before: bytes | None, case: Case) -> bytes:
    """The other entries keep their bytes."""
    before = before or b""
    if b"\0" in before:
        raise ParseError("it is not UTF-8 text")
    newest = _NEWEST_FIRST.search(before)
    if newest and not _APPENDED.search(before):
        at, text = newest.start(), _newest_first(case) + "\n"
    else:
        ending = before.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"")
        gap = "" if not ending or ending.endswith(b"\n\n") else "\n" if ending.endswith(b"\n") else "\n\n"
        at, text = len(before), gap + _appended(case)
    return before[:at] + with_line_ends_of(before, text).encode(errors="replace") + before[at:]


def _appended(case: Case) -> str:
    minutes = max(round((time.time() - case.opened_at) / 60), 1)
    fields = {
        "Error": case.error,
        "Context": case.command or "not recorded",
        "Resolution": _outcome(case),
        "Time to resolve": f"{minutes} min" if case.state == RESOLVED else "not resolved",
        "Signature": case.signature,
    }
    return _section(f"[{_now()}] {case.category}: {headline(case)}", fields)


def _newest_first(case: Case) -> str:
    fields = {
        "Error": case.error,
        "Context": "",
        "Root Cause": case.cause,
        "Resolution": case.resolution,
        "Prevention": case.advice,
        "Status": case.state.upper(),
        "Signature": case.signature,
    }
    section = _section(f"{_now()} - {_NEAREST.get(case.category, case.category)}", fields)
    return section.replace("\n**Context**: \n", f"\n**Context**:\n- Task: {one_line(case.command) or 'not recorded'}\n")


def _section(heading: str, fields: dict[str, str]) -> str:
    body = "".join(f"**{label}**: {one_line(text)}\n\n" for label, text in fields.items())
    return f"## {heading}\n\n{body}---\n"


def _now() -> str:
    return time.strftime("%Y-%m-%d %H:%M")


def _from_section(section: str) -> KnownError:
    heading, _, body = section.partition("\n")
    parts = _LABEL.split(_RULE.split(body, 1)[0])[1:]
    fields = {
        label.lower(): text.strip().strip("`").strip() for label, text in zip(parts[::2], parts[1::2], strict=True)
    }
    prefix, resolution = _split_status(fields.get("resolution", ""))
    status = _split_status(fields.get("status", ""))[0] or prefix or RESOLVED
    date = re.search(_DATE, heading)
    error = fields.get("error") or heading.partition(": ")[2]
    at = parse_time(date[0]) if date else None
    status = status if resolution else "unresolved"
    return KnownError(error, resolution, status, at, fields.get("signature", ""), _keywords(fields.get("keywords")))


def _outcome(case: Case) -> str:
    return f"{case.state.upper()} - {case.resolution}".removesuffix(" - ")


def _split_status(resolution: str) -> tuple[str, str]:
    """`RESOLVED - did this` as its two parts."""
    prefix = _STATUS.match(resolution)
    return (prefix[1].lower(), resolution[prefix.end() :]) if prefix else ("", resolution)
