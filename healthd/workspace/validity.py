"""Would a file's owner accept these bytes? Checks ask this of files, and remedies of copies and older versions."""

import contextlib
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from fallbacks.editing import MISSING
from fallbacks.formats import Format, LimitError, ParseError, parse, parse_state, parses
from fallbacks.shapes import is_cut_at_line_end, shape_fault
from healthd.layouts.validators import MAPPING
from healthd.model import Content, Damage, Resource, Role
from healthd.store import Version
from healthd.workspace import verdicts
from healthd.workspace.scope import Scope


class Fault(NamedTuple):
    damage: Damage
    reason: str
    line: int | None = None
    column: int | None = None
    is_read_past: bool = False
    """Only a model reads the file, and this does not stop it. The bytes are as good a copy as any."""
    is_refusal: bool = False
    """It parses, and its agent objects to what it says."""


def copy_fault(scope: Scope, resource: Resource, data: bytes) -> Fault | None:
    """Why the bytes are no good copy: they cannot be read, or their agent refuses them. Raises LimitError."""
    fault, value = read(resource, data)
    if fault is None and (refusals := verdicts.on_value(scope, resource, value).refusals):
        return Fault(Damage.INVALID, f"is refused: {refusals[0].place} {refusals[0].problem}", is_refusal=True)
    return fault


def value_in(resource: Resource, data: bytes) -> Any:
    """What its owner reads in the bytes, or MISSING."""
    with contextlib.suppress(LimitError):
        fault, value = read(resource, data.removeprefix(BOM_UTF8) if resource.traits.skips_bom else data)
        return MISSING if fault else value
    return MISSING


def fault_in(resource: Resource, data: bytes, format: Format | None = None) -> Fault | None:
    """What keeps its owner from reading it. Raises LimitError if the bytes are past a limit."""
    return read(resource, data, format)[0]


def read(resource: Resource, data: bytes, format: Format | None = None) -> tuple[Fault | None, Any]:
    """That fault, or else what the bytes parse to."""
    format = format or resource.format
    if shape := shape_fault(data, format):
        return Fault(Damage(shape.kind), shape.reason, shape.line, shape.line and 1), None
    if format is Format.BINARY:
        return None, None
    is_own_format = format is resource.format
    reader = resource.traits.reader if is_own_format else None
    try:
        value = reader(data) if reader else parse(data, format)
    except ParseError as error:
        if (corrected := _without_shipped_slips(resource, data)) != data:
            return read(replace(resource, traits=replace(resource.traits, shipped_slips=())), corrected, format)
        is_read_past = resource.traits.read_by_model and b"\0" not in data
        return Fault(Damage.SYNTAX, f"does not parse: {error}", error.line, error.column, is_read_past), None
    for validator in resource.traits.validators:
        applies = is_own_format or not validator.needs_value
        if applies and (reason := validator.fault(Content(resource.role, data, value))):
            # State that its reader refuses cannot be loaded at all. A config may be an edit in progress, and a
            # user's schema may itself be what is wrong.
            is_unloadable = resource.role is Role.STATE and not validator.version
            return Fault(Damage.SYNTAX if is_unloadable else Damage.INVALID, reason), None
    return None, value


def takes_any_like(resource: Resource, value: Any) -> bool:
    """Whether its owner reads all strict JSON that is of the same type as `value`, so that it need not be tried."""
    reader, validators = resource.traits.reader, resource.traits.validators
    is_usual = reader is None or getattr(reader, "func", None) is parse_state
    return is_usual and all(one is MAPPING and isinstance(value, dict) for one in validators)


def may_be_blank(resource: Resource) -> bool:
    """Whether its reader accepts an empty file."""
    strict = resource.format in (Format.JSON, Format.JSONC, Format.JSON5)
    return not strict and not any(validator.refuses_blank for validator in resource.traits.validators)


def may_be_unfinished_edit(resource: Resource, start: bytes, whole: bytes) -> bool:
    """For the start of a good copy. An editor saves whole lines; a crash or a full disk stops anywhere."""
    if resource.is_program_written:
        return False
    # Or the last lines were deleted, and the closing mark of the one before them went too.
    closed, rest = whole[: len(start) + 1], whole[len(start) + 1 :]
    lacks_a_mark = closed[-1:] in b"\"']}" and rest[:1] in b"\r\n" and bool(rest.strip())
    return is_cut_at_line_end(start, whole) or (lacks_a_mark and parses(closed, resource.format))


def _without_shipped_slips(resource: Resource, data: bytes) -> bytes:
    for pattern, correction in resource.traits.shipped_slips:
        data = re.sub(pattern, correction, data)
    return data


def suspected_wipes(scope: Scope, resource: Resource, history: Iterable[Version], since: float) -> Iterator[Version]:
    """The valid versions since the last good copy. While there is one, a wipe is open."""
    return (version for version, fault in _suspects(scope, resource, history, since) if fault is None)


def accepted_suspects(scope: Scope, resource: Resource, history: Iterable[Version], since: float) -> Iterator[Version]:
    """The suspected wipes, and the edits with a slip that does not stop the file's reader."""
    suspects = _suspects(scope, resource, history, since)
    return (version for version, fault in suspects if fault is None or fault.is_read_past)


def _suspects(
    scope: Scope, resource: Resource, history: Iterable[Version], since: float
) -> Iterator[tuple[Version, Fault | None]]:
    for version in history:
        if not version.good and version.seen_at > since:
            data, fault = scope.store.versions.read(version.sha), None
            with contextlib.suppress(LimitError):
                fault = None if data is None else copy_fault(scope, resource, data)
            yield version, fault
