"""Stand-ins, from the user's own template or a shipped one."""

import os
from collections.abc import Iterator
from pathlib import Path

from fallbacks.chain import Candidate
from fallbacks.files import without_bom
from fallbacks.formats import Format, LimitError
from fallbacks.stand_ins import fill, generic_text, is_stand_in, listed, make_stand_in, mark, template
from healthd.model import Kind, Resource, Role
from healthd.probes.files import has_content, read_state
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in

_UNMARKABLE = (Format.BINARY, Format.CSV)
_OF_PROGRAMS = (".py", ".sh", ".js", ".cfg", ".ini", ".html", ".xml")
_LARGEST_STAND_IN = 16384


def stand_in_for(scope: Scope, resource: Resource) -> Iterator[Candidate]:
    """There is none for a script, a manifest or a table, nor for a config or state that a program parses."""
    if resource.traits.template:
        note = f"the template {scope.show(resource.traits.template)}"
        try:
            data = from_template(scope, resource)
        except ValueError as error:
            raise ValueError(f"{note} {error}") from None
        # State is its owner's to overwrite, so it starts from the template unmarked.
        yield Candidate(data if resource.role is Role.STATE else mark(data, resource.format), "generic", note=note)
    elif resource.role is not Role.RESOURCE and resource.format not in _UNMARKABLE:
        yield from (one for one in _shipped(scope, resource) if not (resource.rules and fault_in(resource, one.data)))


def from_template(scope: Scope, resource: Resource) -> bytes:
    """Raises ValueError, with words that follow the template's name, if the file's reader would not take it."""
    path = resource.traits.template
    if path is None or not scope.may_copy(os.path.realpath(path)):
        raise ValueError("lies outside the workspace")
    if resource.format in _UNMARKABLE and resource.role is not Role.STATE:
        raise ValueError(f"cannot be marked as a stand-in, since it counts as {resource.format}. Text needs a `format`")
    if (state := read_state(path)).kind is not Kind.FILE:
        raise ValueError("is not there" if state.kind is Kind.MISSING else f"cannot be read: {state.problem}")
    data = state.data if resource.format is Format.BINARY else without_bom(state.data)
    try:
        fault = fault_in(resource, data)
    except LimitError as error:
        raise ValueError(f"is {error}") from None
    if fault:
        raise ValueError(fault.reason)
    return data


def _shipped(scope: Scope, resource: Resource) -> Iterator[Candidate]:
    role, format, traits = resource.role, resource.format, resource.traits
    suffix = resource.path.suffix.lower()
    others = list(dict.fromkeys(one.name for one in available(scope, role, resource)))
    fields = {
        "name": resource.name,
        "root": str(scope.root),
        "project": scope.root.name,
        "get_from": traits.get_from or "your version control or backups",
        "available": listed(others),
    }
    if role is Role.CONFIG and traits.minimal:
        body = fill(template(f"configs/{traits.minimal}"), fields, list(_persona_rows(scope, resource)))
        yield Candidate(make_stand_in(body, format), "generic", note="a minimal config")
    elif role not in (Role.CONFIG, Role.STATE):
        if not (traits.is_listed and suffix in _OF_PROGRAMS):
            body, note = generic_text(role, [*resource.names, resource.path.name], "notice", fields)
            yield Candidate(make_stand_in(body, format, resource.name, prose=True), "generic", note=note)
    elif format is Format.TEXT and suffix in (".md", ".markdown"):
        body = fill(template("generic/notice.md"), fields)
        yield Candidate(make_stand_in(body, format), "generic", note=f"a notice that there is no {role}")
    elif traits.blocks_start and os.path.lexists(resource.path):
        # Its agent is known to start with no settings, and does not start with what is there.
        yield Candidate(_empty(resource), "generic", note=f"an empty {role}")


def _empty(resource: Resource) -> bytes:
    acceptance = resource.traits.acceptance
    if acceptance is None or resource.format is Format.TOML:
        return make_stand_in("", resource.format)
    # A marker in a key of its own, or in a comment of another language, could be refused in its turn.
    return mark(f"{acceptance.least}\n".encode(), Format.TOML if resource.format is Format.TEXT else resource.format)


def available(scope: Scope, role: Role, other_than: Resource | None = None) -> list[Resource]:
    """The files of a role that are really there."""
    skipped = other_than.path if other_than else None
    return [one for one in scope.inventory.of_role(role) if one.path != skipped and _is_real(one.path)]


def _is_real(path: Path) -> bool:
    return has_content(path) and not is_stand_in(read_state(path, limit=_LARGEST_STAND_IN).data)


def _persona_rows(scope: Scope, config: Resource) -> Iterator[dict[str, str]]:
    """Those of the config's own install. One that lies beside the config is its reader, not one of its team."""
    for persona in available(scope, Role.PERSONA):
        if persona.traits.get_from == config.traits.get_from and persona.path.parent != config.path.parent:
            file = persona.path.name if persona.path.parent.name == "personas" else scope.show(persona.path)
            yield {"name": persona.name, "title": persona.names[-1] if persona.names else persona.name, "file": file}
