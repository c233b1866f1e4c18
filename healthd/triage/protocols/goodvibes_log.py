"""GoodVibes' `errors.md`, in its two layouts: one is appended to, the other has the newest entry first."""

import codecs
import re
import time

from fallbacks.formats import ParseError
from healthd.triage.blocked_report import headline, one_line
from healthd.triage.ledger import RESOLVED, Case
from healthd.triage.protocols.editing import with_line_ends_of
from healthd.triage.protocols.goodvibes_failures import split_status
from healthd.triage.protocols.known_errors import KnownError, parse_time
from healthd.triage.rules import BUILD, RUNTIME, TYPE

_HEADING = re.compile(r"^## +", re.MULTILINE)
_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d)?"
_APPENDED = re.compile(rf"^## +\[{_DATE}".encode(), re.MULTILINE)
_NEWEST_FIRST = re.compile(rf"(?:^|(?<=\A\xef\xbb\xbf))## +{_DATE}".encode(), re.MULTILINE)
_LABEL = re.compile(r"^(?:- )?\*\*([\w ()]{1,30})(?:\*\*:|:\*\*)", re.MULTILINE)
_RULE = re.compile(r"^---\s*$", re.MULTILINE)
# The second layout has no such categories.
_NEAREST = {TYPE: BUILD, RUNTIME: "UNKNOWN"}


def entries(text: str) -> list[KnownError]:
    text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")
    return [_entry(section) for section in _HEADING.split(text)[1:]]


def with_case(before: bytes | None, case: Case) -> bytes:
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
        "Resolution": f"{case.state.upper()} - {case.resolution}".removesuffix(" - "),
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
    return (
        f"## {heading}\n\n" + "".join(f"**{label}**: {one_line(text)}\n\n" for label, text in fields.items()) + "---\n"
    )


def _now() -> str:
    return time.strftime("%Y-%m-%d %H:%M")


def _entry(section: str) -> KnownError:
    heading, _, body = section.partition("\n")
    parts = _LABEL.split(_RULE.split(body, 1)[0])[1:]
    fields = {
        label.lower(): text.strip().strip("`").strip() for label, text in zip(parts[::2], parts[1::2], strict=True)
    }
    prefix, resolution = split_status(fields.get("resolution", ""))
    status = split_status(fields.get("status", ""))[0] or prefix or RESOLVED
    date = re.search(_DATE, heading)
    error = fields.get("error") or heading.partition(": ")[2]
    at = parse_time(date[0]) if date else None
    return KnownError(error, resolution, status if resolution else "unresolved", at, fields.get("signature", ""))
