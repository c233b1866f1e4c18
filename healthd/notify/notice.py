"""What in a report is worth telling, and the notice that tells it."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from healthd.model import Severity, Subject
from healthd.model.codes.files import FILE_CODES
from healthd.model.codes.folders import FOLDER_LOST
from healthd.model.codes.guard import CHECK_FAILED
from healthd.model.codes.quiet_losses import GRAPH_IN_CACHE, SESSIONS_EXPIRING
from healthd.model.report import Report, as_acts
from healthd.redact import mask, printable
from healthd.remedies import all_remedies
from healthd.workspace.scope import HOME_KEY

MEMORY = "memory"
_MEMORY_IS_BACK = "Memory is back, and has caught up."
_MOST_LINES, _LONGEST_LINE = 8, 400


class Item(NamedTuple):
    """A trouble, or a repair."""

    scope: str
    area: str
    path: str
    severity: str
    text: str
    subject: Subject | None = None
    """It is not stored."""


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
            item = Item(
                scope, finding.check, finding.path or "", str(finding.severity), finding.message, finding.subject
            )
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
    for *others, action in as_acts(one for one in report.actions if one.outcome == "applied"):
        if action.id or not _tends_memory(action.remedy):
            from healthd.model.wording import as_done

            lost = f" Lost: {'; '.join(action.lost)}." if action.lost else ""
            undo = f" (healthd undo{'' if others else f' {action.id}'})" if action.id else ""
            path = os.path.commonpath([one.path or "/" for one in (*others, action)]) if others else action.path
            yield Item(scope, action.remedy, path or "", "info", f"{as_done(action.summary)}{lost}{undo}")


def _tends_memory(name: str) -> bool:
    treated = [code for remedy in all_remedies() if name in remedy.names for code in remedy.treats]
    return any(code.startswith(f"{MEMORY}.") for code in treated)


def compose(
    told: Mapping[str, Item], now: Mapping[str, Item], repairs: Sequence[Item], advisories: Sequence[Item] = ()
) -> Notice | None:
    """None if nothing has changed since `told`."""
    news = {key: item for key, item in now.items() if _is_news(key, item, told.get(key))}
    new = sorted(_grouped(news), key=lambda item: item.severity != "critical")
    accounted_for = {item.path for item in (*news.values(), *repairs)} - {""}
    lost = tuple(f"{item.path}/" for key, item in now.items() if key.startswith(f"{FOLDER_LOST.name} "))
    over = {key: item for key, item in told.items() if key not in now}
    ended = [item._replace(text=_MEMORY_IS_BACK) for key, item in over.items() if _is_outage(key, item)]
    over = {key: item for key, item in over.items() if not (_is_outage(key, item) or item.path in accounted_for)}
    # What has become part of a larger loss is not over.
    over = {key: item for key, item in over.items() if not item.path.startswith(lost)}
    ended += [item._replace(text=f"Over: {item.text}") for item in _grouped(over)]
    items = [*new, *(item._replace(text=f"Repaired: {item.text}") for item in _grouped_repairs(repairs)), *ended]
    if not items:
        lines, scopes = [_shown(item.text) for item in advisories], tuple({item.scope for item in advisories})
        return Notice("Old sessions are about to be deleted", "\n".join(lines), "info", scopes) if lines else None
    scopes = tuple(dict.fromkeys(item.scope for item in items))
    lines = [f"{_name(item.scope)}: {item.text}" if len(scopes) > 1 else item.text for item in items[:_MOST_LINES]]
    if len(items) > _MOST_LINES:
        lines.append(f"There {'are' if items[_MOST_LINES + 1 :] else 'is'} {len(items) - _MOST_LINES:,} more.")
    if new:
        lines.append(f"To see what to do, run: {_diagnose(new[0].scope)}")
    elif len(items) > _MOST_LINES:
        lines.append("`healthd history` lists the repairs.")
    lines += [item.text for item in advisories]
    left = {item.severity for item in now.values() if item.scope in scopes}
    state = "critical" if "critical" in left else "degraded" if left else "healthy again"
    if len(scopes) > 1:
        title = f"News of {len(scopes)} places, of which the worst is {state}" if left else "All is healthy again"
    else:
        title = f"{_name(scopes[0])} {'was repaired, and is' if repairs else 'is' if new or not left else 'is still'} "
        title += state
    return Notice(_shown(title), "\n".join(map(_shown, lines)), new[0].severity if new else "info", scopes)


def _grouped(troubles: Mapping[str, Item]) -> Iterator[Item]:
    """One item for those of a scope that are alike. A key begins with its code."""
    if not troubles:
        return
    from healthd.model.groups import alike, headline

    for scope in dict.fromkeys(item.scope for item in troubles.values()):
        own = [(key.partition(" ")[0], item) for key, item in troubles.items() if item.scope == scope]
        for some in alike(own, lambda one: (one[0], one[1].severity, one[1].subject)):
            items = [item for _, item in some]
            text = headline([item.text for item in items], [item.subject for item in items])
            yield min(items, key=lambda item: item.severity != "critical")._replace(text=text)


def _grouped_repairs(repairs: Sequence[Item]) -> Iterator[Item]:
    if not repairs:
        return
    from healthd.model.groups import alike

    # What lost something is never hidden behind what did not.
    for some in alike(repairs, lambda one: (f"{one.scope} {one.area} {' Lost: ' in one.text}", "info", None)):
        more = f" There are {len(some) - 1:,} more like it, which `healthd history` lists." * (len(some) > 1)
        yield some[0]._replace(text=some[0].text + more)


def _diagnose(scope: str) -> str:
    return f"healthd diagnose {'~' if scope == str(HOME_KEY) else shlex.quote(scope)}"


def _is_news(key: str, item: Item, told: Item | None) -> bool:
    return told is None or ((told.severity, item.severity) == ("warning", "critical") and not _is_outage(key, item))


def _is_outage(key: str, item: Item) -> bool:
    return key == memory_key(item.scope)


def _name(scope: str) -> str:
    return "Your home" if scope == str(HOME_KEY) else os.path.basename(scope) or scope


def _shown(text: str) -> str:
    text = printable(mask(text))
    return text if len(text) <= _LONGEST_LINE else f"{text[: _LONGEST_LINE - 1]}…"
