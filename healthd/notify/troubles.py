"""What in a report is worth telling, named so that it stays the same while its message changes."""

from collections.abc import Iterator
from typing import NamedTuple

from healthd.model import Report, Severity
from healthd.model.codes.files import FILE_CODES
from healthd.model.codes.guard import CHECK_FAILED
from healthd.remedies import all_remedies

MEMORY = "memory"


class Item(NamedTuple):
    """A trouble, or a repair."""

    scope: str
    area: str
    path: str
    severity: str
    text: str


def memory_key(scope: str) -> str:
    return f"{MEMORY} {scope}"


def troubles_in(scope: str, report: Report) -> dict[str, Item]:
    """A trouble with a path has the same key in every scope, as has a disk that they share."""
    troubles: dict[str, Item] = {}
    for finding in report.findings:
        if finding.severity in (Severity.WARNING, Severity.CRITICAL):
            item = Item(scope, finding.check, finding.path or "", str(finding.severity), finding.message)
            is_outage = finding.check == MEMORY and all(code.name != finding.code for code in FILE_CODES.values())
            troubles.setdefault(memory_key(scope) if is_outage else f"{finding.code} {finding.path or scope}", item)
    return troubles


def is_unchecked(trouble: Item, report: Report) -> bool:
    """Whether its own check or subject could not be checked. Something else in its area may never be."""
    return any(
        one.code == CHECK_FAILED.name or _subject(one.path, one.message) == _subject(trouble.path, trouble.text)
        for one in report.findings
        if one.severity is Severity.UNKNOWN and one.check == trouble.area
    )


def _subject(path: str | None, message: str) -> object:
    """The first name in backticks, as of a memory server; or else the file."""
    return message.split("`")[1:2] or path or ""


def repairs_in(scope: str, report: Report) -> Iterator[Item]:
    """Reconnecting and replaying are left out: memory is heard of when it has caught up."""
    for action in report.actions:
        if action.outcome == "applied" and (action.id or not _tends_memory(action.remedy)):
            lost = f" Lost: {'; '.join(action.lost)}." if action.lost else ""
            undo = f" (healthd undo {action.id})" if action.id else ""
            yield Item(scope, "", action.path or "", "info", f"{action.summary}{lost}{undo}")


def _tends_memory(name: str) -> bool:
    treated = [code for remedy in all_remedies() if name in remedy.names for code in remedy.treats]
    return any(code.startswith(f"{MEMORY}.") for code in treated)
