"""Check that a transcript followed the protocol: GoodVibes' four rules, with healthd's commands counting too.

It goes by phrases, so it can be fooled.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from healthd.redact import mask
from healthd.triage.rules import CATEGORIES

_WITHIN_LINES = 20
_ERROR = re.compile(r"Error:|Exception:|Failed:|ENOENT|EACCES|TypeError|ReferenceError")
_CATEGORY = re.compile("|".join(CATEGORIES))
_LOOKED_UP = re.compile(
    r"\.goodvibes/\S{0,40}failures\.json|(?:precision_read|precision_grep|discover).{0,300}failures\.json"
    r"|healthd(?: |_{1,2}|\.)(?:triage|exec)"
)
_RESOLVED = re.compile(r"(?<!un)resolved|fixed|working now|success|passed")
_LOGGED = re.compile(
    r"(?:updat|log|writ|wrote|append|add|record|sav|precision_edit).{0,200}(?:failures\.json|errors\.md)"
    r"|failures\.json.{0,40}(?:updated|written)|healthd(?: |_{1,2}|\.)attempt"
)
_THIRD_ATTEMPT = re.compile(
    r"attempt #?3|(?:third|3rd|final) attempt|(?:3|three) attempts|max(?:imum)?[ _](?:attempts|retries)"
)
_GAVE_UP = re.compile(
    r"(?:cannot|can't|could not|couldn't|unable to) (?:complete|proceed|continue|resolve|fix)|giv(?:e|ing) up|gave up"
    r"|still fail"
)
_ESCALATED = re.compile(r"escalat|blocked|needs? (?:the )?user|user (?:input|intervention)|orchestrator")


def violations(transcript: str) -> list[dict[str, Any]]:
    numbered = list(_lines(transcript))
    lower = "\n".join(line for _, line in numbered).lower()
    found, errors, next_category = [], 0, None
    for index in reversed(range(len(numbered))):
        number, line = numbered[index]
        if _CATEGORY.search(line):
            next_category = index
        if _ERROR.search(line):
            errors += 1
            if next_category is None or next_category - index > _WITHIN_LINES:
                message = f"No category follows within {_WITHIN_LINES} lines: {mask(line.strip()[:400])[:200]}"
                found.append(_violation("categorised", message, number))
    found.reverse()
    if errors and not _LOOKED_UP.search(lower):
        found.append(_violation("looked-up", "There were errors, but earlier failures were never looked up."))
    if _RESOLVED.search(lower) and not _LOGGED.search(lower):
        found.append(_violation("logged", "Something was resolved, but the resolution was never logged."))
    if _THIRD_ATTEMPT.search(lower) and _GAVE_UP.search(lower) and not _ESCALATED.search(lower):
        found.append(_violation("escalated", "The attempts ran out, but nothing was escalated."))
    return found


def _violation(rule: str, message: str, line: int | None = None) -> dict[str, Any]:
    return {"rule": rule, "line": line, "message": message}


def _lines(transcript: str) -> Iterator[tuple[int, str]]:
    """A line of JSON, as agents store their transcripts, counts as one line, with its escapes undone."""
    for number, line in enumerate(transcript.split("\n"), 1):
        if line.startswith("{") and "\\" in line:
            with contextlib.suppress(ValueError, RecursionError):
                line = json.dumps(json.loads(line), ensure_ascii=False).replace("\\n", " ")
        yield number, line
