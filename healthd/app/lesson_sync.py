"""Share lessons through a workspace's memory server, so that another machine starts with them."""

import json
import re
import time
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, Field

from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.learning.lessons import Lesson, Lessons
from healthd.memory import texts
from healthd.workspace.scope import Scope

_HEADING = "healthd lessons v1"
_IN_ONE_MEMORY = 25
_SEARCH_SECONDS = 10
_PATH = re.compile(r"""(?<![\w.:/])(?:~|[A-Z]:)?[/\\][^\s"']*[/\\]""")
_Text = Annotated[str, Field(min_length=1, max_length=500, pattern=r"^[^\x00-\x08\x0b-\x1f\x7f]*$")]


class _Shared(BaseModel):
    """Anyone who can write to the server can write one of these."""

    uid: _Text
    kind: _Text
    fault: _Text
    action: _Text
    at: float = Field(ge=0, allow_inf_nan=False)
    seconds: float = Field(ge=0, le=1e9)
    succeeded: bool
    held: bool | None
    undone: bool
    rating: int | None = Field(ge=1, le=5)
    revision: int = Field(ge=1, le=2**31)


def share_lessons(session: Session) -> dict[str, Any] | None:
    """What came of it, or None unless the user has turned it on."""
    if not session.workspace.scope.settings.learning.sync:
        return None
    outcome: dict[str, Any] = {"sent": 0, "received": 0, "problem": ""}
    for guard in session.guards:
        try:
            sent, received = sync_lessons(guard.scope)
        except HealthdError as error:
            outcome["problem"] = outcome["problem"] or str(error)
        else:
            outcome.update(sent=outcome["sent"] + sent, received=outcome["received"] + received)
    return outcome


def sync_lessons(scope: Scope) -> tuple[int, int]:
    """How many were sent, and how many taken in. Raises HealthdError if there is no server to send to."""
    lessons = Lessons(scope.store)
    unshared = lessons.unshared(scope.key)
    for start in range(0, len(unshared), _IN_ONE_MEMORY):
        batch = unshared[start : start + _IN_ONE_MEMORY]
        # A folder's name can tell who its user is, and means nothing on another machine.
        told = [lesson._replace(action=_PATH.sub(".../", lesson.action))._asdict() for lesson in batch]
        texts.add(scope, f"{_HEADING} {json.dumps(told)}")
        lessons.set_shared(batch)
    found = [lesson for text in texts.search(scope, _HEADING, _SEARCH_SECONDS) for lesson in _lessons_in(text)]
    return len(unshared), lessons.adopt(found)


def _lessons_in(text: str) -> Iterator[Lesson]:
    for heading in re.finditer(f"{_HEADING} (?=\\[)", text):
        try:
            rows = json.JSONDecoder().raw_decode(text, heading.end())[0]
            shared = [_Shared.model_validate(row) for row in rows]
        except (ValueError, RecursionError):
            continue
        yield from (Lesson(**{**dict(one), "at": min(one.at, time.time())}) for one in shared)
