"""A JSON config is valid, but a key that it has twice hides part of it from its agent."""

import contextlib

from fallbacks.formats import Format, LimitError, ParseError
from healthd.checks.integrity.case import Case
from healthd.model.codes.files import REPEATED_KEY
from healthd.model.finding import Finding
from healthd.model.resource import Role
from healthd.redact import mask
from healthd.store import StoreError

_FORMATS = (Format.JSON, Format.JSONC, Format.JSON5)
_TOPIC = "repeated keys 1"
_NOTED_FROM_BYTES = 2**16
_NAMED = 3


def judge_repeats(case: Case) -> Finding | None:
    resource, state = case.resource, case.state
    if resource.role is not Role.CONFIG or resource.format not in _FORMATS or resource.traits.secret:
        return None
    if resource.is_as_installed(state.sha):
        return None
    line, what = _noted(case) if len(state.data) >= _NOTED_FROM_BYTES else _hidden(case)
    if not what:
        return None
    message = f"The config {case.scope.show(resource.path)} has {what}. Its agent reads only the last."
    return Finding(REPEATED_KEY, message, resource.path, resource=resource, state=state, line=line)


def _noted(case: Case) -> tuple[int, str]:
    """A large file is read once for each version, by whichever process sees it first."""
    notes, place = case.scope.store.notes, (case.scope.key, _TOPIC, str(case.resource.path))
    note = notes.get(*place)
    if note and note["sha"] == case.state.sha:
        return note["line"], note["what"]
    line, what = _hidden(case)
    with contextlib.suppress(StoreError):
        notes.put(*place, {"sha": case.state.sha, "line": line, "what": what})
    return line, what


def _hidden(case: Case) -> tuple[int, str]:
    """The line of the first key that hides another, and the words for all of them."""
    from fallbacks.editing.json_repeats import find_repeats

    try:
        repeats = find_repeats(case.state.data, case.resource.format)
    except (ParseError, LimitError):
        return 0, ""
    if not repeats:
        return 0, ""
    named = [f"`{one.name}` twice, {one.place}" for one in repeats[:_NAMED]]
    more = [f"and {len(repeats) - _NAMED:,} more keys twice"] * (len(repeats) > _NAMED)
    return repeats[0].last, mask("; ".join([*named, *more]))
