"""A self-recovery skill's `state.yaml`: one flat mapping, which an agent writes by hand."""

import json
import re
import time
from collections.abc import Sequence
from typing import Any

from fallbacks.formats import Format, LimitError, ParseError, parse
from fallbacks.text import with_line_ends_of
from healthd.triage.blocked_report import one_line
from healthd.triage.ledger import APPLIED, Attempt
from healthd.triage.protocols.editing import iso

_MOST_TRIED = 50


def in_progress(text: str) -> list[str]:
    """What the recovery that is under way has tried. Raises ParseError or LimitError."""
    state = _state(text.encode())
    return _tried(state) if _goes_on(state) else []


def with_progress(before: bytes | None, attempts: Sequence[Attempt], status: str, loop: str) -> bytes:
    tried = [one.strategy for one in attempts if one.outcome != APPLIED]
    trying = next((one.strategy for one in attempts[::-1] if one.outcome == APPLIED), "")
    before = before or b""
    state = _state(before)
    goes_on = _goes_on(state)
    earlier = _tried(state) if goes_on else []
    new = [step for step in map(one_line, tried) if step not in earlier]
    count = state["attempts"] if goes_on and isinstance(state.get("attempts"), int) else 0
    values: dict[str, Any] = {
        "status": status,
        "attempts": max(count + len(new), len(tried)),
        "what_tried": [*earlier, *dict.fromkeys(new)][-_MOST_TRIED:],
        "what_trying": one_line(trying),
    }
    if tried:
        values["last_approach"] = one_line(tried[-1])
    if loop:
        values["loop_type"] = loop
    if not state.get("started_at"):
        values["started_at"] = iso(time.time())
    after = _with_values(before, {key: value for key, value in values.items() if state.get(key) != value})
    if _state(after) != {**state, **values}:
        raise LimitError("its YAML is of a form that healthd cannot edit in place")
    return after


def _state(data: bytes) -> dict[str, Any]:
    state = parse(data, Format.YAML)
    if state is not None and not isinstance(state, dict):
        raise ParseError("it is not a mapping")
    return state or {}


def _goes_on(state: dict[str, Any]) -> bool:
    return str(state.get("status")).strip(". ").lower() in ("recovering", "escalated")


def _tried(state: dict[str, Any]) -> list[str]:
    tried = state.get("what_tried") or []
    return [str(step) for step in (tried if isinstance(tried, list) else [tried])]


def _with_values(before: bytes, values: dict[str, Any]) -> bytes:
    """Only the values change, so that comments, order and unknown keys stay."""
    import yaml

    text = before.decode("utf-8-sig")
    mark = before[: len(before) - len(text.encode())]
    node: Any = yaml.compose(text, yaml.SafeLoader)
    is_mapping = isinstance(node, yaml.MappingNode)
    is_flow = is_mapping and bool(node.flow_style)
    edits = []
    for key, old in node.value if is_mapping else ():
        if isinstance(key.value, str) and key.value in values:
            end = len(text[: _end_of(old)].rstrip())
            edits.append((key.end_mark.index, end, f": {_scalar(values[key.value])}"))
    present = {str(key.value) for key, _ in node.value} if is_mapping else set()
    added = [f"{key}: {_scalar(value)}" for key, value in values.items() if key not in present]
    if is_flow:
        at = node.start_mark.index + 1
        edits.append((at, at, "".join(f"{pair}, " for pair in added)))
    elif added:
        margin = " " * node.start_mark.column if is_mapping else ""
        lines = "\n" * (bool(text) and not text.endswith("\n")) + "".join(f"{margin}{pair}\n" for pair in added)
        edits.append((len(text), len(text), with_line_ends_of(before, lines)))
        if node is not None and not is_mapping:
            edits.append((node.start_mark.index, node.end_mark.index, ""))
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return mark + text.encode()


def _end_of(node: Any) -> int:
    """A block's own end lies after the comments that follow it."""
    if isinstance(node.value, list) and node.value and not node.flow_style:
        last = node.value[-1]
        return _end_of(last[1] if isinstance(last, tuple) else last)
    return int(node.end_mark.index)


def _scalar(value: Any) -> str:
    is_plain = isinstance(value, str) and re.fullmatch(r"recover(?:ing|ed)|escalated|[a-z]+(?:-[a-z]+)+", value)
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)
