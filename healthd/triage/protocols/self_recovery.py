"""A self-recovery skill's `state.yaml`: one flat mapping, which an agent writes by hand.

It describes one recovery, so healthd starts it anew when it turns to another error.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence, Set
from typing import Any, NamedTuple

from fallbacks.formats import Format, LimitError, ParseError, parse
from fallbacks.text import with_line_ends_of
from healthd.triage.blocked_report import headline, one_line
from healthd.triage.ledger import Attempt, Case
from healthd.triage.likeness import ALIKE, Likeness
from healthd.triage.protocols.editing import iso
from healthd.triage.subjects import mentions, subject_of

_MOST_TRIED = 50
_LONGEST_COMMAND = 200
_SIGNED = re.compile(r"\(signature ([0-9a-f]{16})\)")


class Progress(NamedTuple):
    case: Case
    attempts: Sequence[Attempt]
    status: str
    loop: str = ""
    failures: int = 0
    """How often the error has come, where that is known apart from the attempts."""


class Recovery(NamedTuple):
    goal: str
    tried: list[str]

    @property
    def signature(self) -> str:
        """Of its error, if healthd wrote the goal."""
        return found[1] if (found := _SIGNED.search(self.goal)) else ""

    def is_about_another(self, case: Case) -> bool:
        if self.signature:
            return self.signature != case.signature
        quoted = subject_of(self.goal)
        return bool(quoted and not mentions(case.error, quoted.name))

    def is_about(self, case: Case) -> bool:
        """An agent's own words may show neither this nor `is_about_another`."""
        subject = subject_of(case.error)
        is_named = subject and mentions("\n".join([self.goal, *self.tried]), subject.name)
        is_shown = self.signature or is_named or Likeness(case.error).of(self.goal) >= ALIKE
        return bool(is_shown) and not self.is_about_another(case)


def in_progress(text: str) -> Recovery:
    """The recovery that is under way, or an empty one. Raises ParseError or LimitError."""
    return _recovery(_state(text.encode()))


def with_progress(before: bytes | None, progress: Progress, tried_on_others: Set[str]) -> bytes:
    before = before or b""
    state = _state(before)
    values = _values(state, progress, tried_on_others)
    after = _with_values(before, {key: value for key, value in values.items() if state.get(key) != value})
    if _state(after) != {**state, **values}:
        raise LimitError("its YAML is of a form that healthd cannot edit in place")
    return after


def _values(state: dict[str, Any], progress: Progress, tried_on_others: Set[str]) -> dict[str, Any]:
    case, own = progress.case, [one_line(one.strategy) for one in progress.attempts]
    goes_on = _goes_on(state, case, own, tried_on_others)
    goal, earlier = _recovery(state if goes_on else {})
    new = _not_listed(own[-_MOST_TRIED:] if goes_on else own, earlier)
    count = _count(state) if goes_on else 0
    values: dict[str, Any] = {
        "status": progress.status,
        # An agent's own goal says more than healthd knows.
        "what_trying": state["what_trying"] if goal and goal not in own else _goal(case),
        # A loop's steps are commands and edits, several to one attempt.
        "attempts": max(count + (0 if progress.loop else len(new)), progress.failures),
        "what_tried": [*earlier, *new][-_MOST_TRIED:],
    }
    for key, value in (("last_approach", "".join(own[-1:])), ("loop_type", progress.loop)):
        if value or (state.get(key) and not goes_on):
            values[key] = value
    if not (goes_on and state.get("started_at")):
        values["started_at"] = iso(case.opened_at)
    return values


def _goes_on(state: dict[str, Any], case: Case, own: list[str], tried_on_others: Set[str]) -> bool:
    """Whether the file's recovery is this case's. One that an agent began is taken up by the first error to come."""
    recovery = _recovery(state)
    if recovery.is_about_another(case) or tried_on_others & (set(recovery.tried) - set(own)):
        return False
    is_own = bool(recovery.signature) or not set(own).isdisjoint(recovery.tried)
    return _status(state) == "recovering" or (_status(state) == "escalated" and is_own)


def _goal(case: Case) -> str:
    what = f"Get `{one_line(case.command)[:_LONGEST_COMMAND]}` past" if case.command else "Resolve"
    return f"{what} this error: {headline(case)} (signature {case.signature})"


def _not_listed(steps: list[str], listed: list[str]) -> list[str]:
    """A step that was taken twice and is listed once is still to be added once."""
    left, new = Counter(listed), []
    for step in steps:
        left[step] -= 1
        if left[step] < 0:
            new.append(step)
    return new


def _count(state: dict[str, Any]) -> int:
    written = str(state.get("attempts")).strip()
    return int(written) if re.fullmatch("[0-9]{1,9}", written) else len(_recovery(state).tried)


def _state(data: bytes) -> dict[str, Any]:
    state = parse(data, Format.YAML)
    if state is not None and not isinstance(state, dict):
        raise ParseError("it is not a mapping")
    return state or {}


def _status(state: dict[str, Any]) -> str:
    return str(state.get("status")).strip(". ").lower()


def _recovery(state: dict[str, Any]) -> Recovery:
    if _status(state) not in ("recovering", "escalated"):
        return Recovery("", [])
    tried = state.get("what_tried") or []
    steps = [str(step) for step in (tried if isinstance(tried, list) else [tried])]
    return Recovery(str(state.get("what_trying") or "").strip(), steps)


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
