"""Stand-ins, from the shipped templates."""

import os
from collections.abc import Iterator

from fallbacks.chain import Candidate
from fallbacks.formats import Format
from fallbacks.roles import role_of
from fallbacks.stand_ins import fill, make_stand_in
from healthd.assets import template
from healthd.model.resource import Resource, Role
from healthd.workspace.scope import Scope

_PROSE = (Format.TEXT, Format.FRONT_MATTER, Format.FENCED_YAML)
_MOST_LISTED = 40


def stand_in_for(scope: Scope, resource: Resource) -> Iterator[Candidate]:
    """Nothing can stand in for a script, a manifest or a table."""
    role, format = resource.role, resource.format
    if role is Role.RESOURCE or format in (Format.BINARY, Format.CSV):
        return
    fields = {
        "name": resource.name,
        "root": str(scope.root),
        "project": scope.root.name,
        "path": scope.show(resource.path),
        "get_from": resource.traits.get_from or "your version control or backups",
        "available": ", ".join(one.name for one in available(scope, role, resource)[:_MOST_LISTED]) or "none",
    }
    if role is Role.CONFIG and resource.traits.minimal:
        rows = [_persona_row(scope, persona) for persona in available(scope, Role.PERSONA)]
        body = fill(template(f"configs/{resource.traits.minimal}"), fields, rows)
        yield Candidate(make_stand_in(body, format), "generic", note="a minimal config")
    elif role in (Role.CONFIG, Role.STATE):
        body = fill(template("generic/notice.md"), fields) if format in _PROSE else ""
        yield Candidate(make_stand_in(body, format, resource.name), "generic", note=f"an empty {role}")
    else:
        known = role_of(*resource.names, resource.path.name) if role is Role.PERSONA else None
        text = template(f"personas/{known}.md" if known else f"generic/{role}.md")
        body = fill(f"{text}\n{template('generic/notice.md')}", fields)
        data = make_stand_in(body, format, resource.name, prose=True)
        yield Candidate(data, "generic", note=f"a generic {known + ' ' if known else ''}{role}")


def available(scope: Scope, role: Role, other_than: Resource | None = None) -> list[Resource]:
    """The files of a role that are really there."""
    found = scope.inventory.of_role(role)
    return [
        one
        for one in found
        if (other_than is None or one.path != other_than.path)
        and os.path.isfile(one.path)
        and os.path.getsize(one.path)
    ]


def _persona_row(scope: Scope, persona: Resource) -> dict[str, str]:
    file = persona.path.name if persona.path.parent.name == "personas" else scope.show(persona.path)
    return {"name": persona.name, "title": persona.names[-1] if persona.names else persona.name, "file": file}
