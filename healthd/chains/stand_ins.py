"""Stand-ins, from the shipped templates."""

from collections.abc import Iterator
from pathlib import Path

from fallbacks.chain import Candidate
from fallbacks.formats import Format
from fallbacks.matching import role_of
from fallbacks.stand_ins import fill, is_stand_in, make_stand_in
from healthd.assets import template
from healthd.model import Resource, Role
from healthd.probes.files import has_content, read_state
from healthd.workspace.scope import Scope

_PROSE = (Format.TEXT, Format.FRONT_MATTER, Format.FENCED_YAML)
_MOST_LISTED = 40
_LARGEST_STAND_IN = 16384


def stand_in_for(scope: Scope, resource: Resource) -> Iterator[Candidate]:
    """There is no stand-in for a script, a manifest or a table."""
    role, format = resource.role, resource.format
    if role is Role.RESOURCE or format in (Format.BINARY, Format.CSV):
        return
    others = list(dict.fromkeys(one.name for one in available(scope, role, resource)))
    fields = {
        "name": resource.name,
        "root": str(scope.root),
        "project": scope.root.name,
        "get_from": resource.traits.get_from or "your version control or backups",
        "available": ", ".join(others[:_MOST_LISTED]) or "none",
    }
    if role is Role.CONFIG and resource.traits.minimal:
        rows = list(_persona_rows(scope, resource))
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
