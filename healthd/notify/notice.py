"""What in a report is worth telling, and the notice that tells it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from healthd.model import Severity
from healthd.model.codes.files import FILE_CODES
from healthd.model.codes.guard import CHECK_FAILED
from healthd.model.codes.quiet_losses import GRAPH_IN_CACHE, SESSIONS_EXPIRING
from healthd.model.report import Report
from healthd.redact import mask, printable
from healthd.remedies import all_remedies
from healthd.workspace.scope import HOME_KEY

MEMORY = "memory"
_MOST_LINES, _LONGEST_LINE = 8, 400


class Item(NamedTuple):
    """A trouble, or a repair."""

    scope: str
    area: str
    path: str
    severity: str
    text: str


@dataclass(frozen=True)
class Notice:
    title: str
    body: str
    severity: str
    """`critical`, `warning`, or `info` for good news."""
    scopes: tuple[str, ...]


def memory_key(scope: str) -> str:
    return f"{MEMORY} {scope}"


def troubles_in(scope: str, report: Report) -> dict[str, Item]:
    """A key outlasts a change of message. That of a path is the same in every scope, as is that of a shared disk."""
    troubles: dict[str, Item] = {}
    for finding in report.findings:
        if finding.severity in (Severity.WARNING, Severity.CRITICAL):
            item = Item(scope, finding.check, finding.path or "", str(finding.severity), finding.message)
            of_files = (GRAPH_IN_CACHE, *FILE_CODES.values())
            is_outage = finding.check == MEMORY and all(code.name != finding.code for code in of_files)
            troubles.setdefault(memory_key(scope) if is_outage else f"{finding.code} {finding.path or scope}", item)
    return troubles


def advisories_in(scope: str, report: Report) -> dict[str, Item]:
    """What is no trouble, and yet cannot wait for the next `diagnose`. Each is told only once, ever."""
    return {
        f"{one.code} {one.path}": Item(scope, one.check, one.path or "", "info", f"{one.message} {one.advice}")
        for one in report.findings
        if one.code == SESSIONS_EXPIRING.name
    }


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


def compose(
    told: Mapping[str, Item], now: Mapping[str, Item], repairs: Sequence[Item], advisories: Sequence[Item] = ()
) -> Notice | None:
    """None if nothing has changed since `told`."""
    new = [item for key, item in now.items() if _is_news(key, item, told.get(key))]
    new.sort(key=lambda item: item.severity != "critical")
    accounted_for = {item.path for item in (*new, *repairs)} - {""}
    ended = [
        item._replace(text="Memory is back, and has caught up." if _is_outage(key, item) else f"Over: {item.text}")
        for key, item in told.items()
        if key not in now and (_is_outage(key, item) or item.path not in accounted_for)
    ]
    items = [*new, *(item._replace(text=f"Repaired: {item.text}") for item in repairs), *ended]
    if not items:
        lines, scopes = [_shown(item.text) for item in advisories], tuple({item.scope for item in advisories})
        return Notice("Old sessions are about to be deleted", "\n".join(lines), "info", scopes) if lines else None
    scopes = tuple(dict.fromkeys(item.scope for item in items))
    lines = [f"{_name(item.scope)}: {item.text}" if len(scopes) > 1 else item.text for item in items[:_MOST_LINES]]
    if len(items) > _MOST_LINES:
        lines.append("There is more: see `healthd diagnose` and `healthd history`.")
    lines += [item.text for item in advisories]
    left = {item.severity for item in now.values() if item.scope in scopes}
    state = "critical" if "critical" in left else "degraded" if left else "healthy again"
    if len(scopes) > 1:
        title = f"News of {len(scopes)} places, of which the worst is {state}" if left else "All is healthy again"
    else:
        title = f"{_name(scopes[0])} {'was repaired, and is' if repairs else 'is' if new or not left else 'is still'} "
        title += state
    return Notice(_shown(title), "\n".join(map(_shown, lines)), new[0].severity if new else "info", scopes)


def _is_news(key: str, item: Item, told: Item | None) -> bool:
    return told is None or ((told.severity, item.severity) == ("warning", "critical") and not _is_outage(key, item))


def _is_outage(key: str, item: Item) -> bool:
    return key == memory_key(item.scope)


def _name(scope: str) -> str:
    return "Your home" if scope == str(HOME_KEY) else os.path.basename(scope) or scope


def _shown(text: str) -> str:
    text = printable(mask(text))
    return text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 1]}…"
