"""One notice, in words."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from healthd.notify.troubles import Item, memory_key
from healthd.redact import mask, printable
from healthd.workspace.scope import HOME_KEY

_MOST_LINES, _LONGEST_LINE = 8, 400


@dataclass(frozen=True)
class Notice:
    title: str
    body: str
    severity: str
    """`critical`, `warning`, or `info` for good news."""
    scopes: tuple[str, ...]


def compose(told: Mapping[str, Item], now: Mapping[str, Item], repairs: Sequence[Item]) -> Notice | None:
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
        return None
    scopes = tuple(dict.fromkeys(item.scope for item in items))
    lines = [f"{_name(item.scope)}: {item.text}" if len(scopes) > 1 else item.text for item in items[:_MOST_LINES]]
    if len(items) > _MOST_LINES:
        lines.append("There is more: see `healthd diagnose` and `healthd history`.")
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
