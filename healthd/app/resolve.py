"""Answer "which file should the agent open?" as a repair would, without touching the workspace."""

from pathlib import Path
from typing import Any

from fallbacks.chain import Candidate, Outcome
from fallbacks.durable import write_atomic
from fallbacks.formats import Format
from fallbacks.matching import spelling, spelling_variant, suggestions
from fallbacks.roles import role_of
from healthd.app.session import Session
from healthd.checks.integrity.judge import Judge
from healthd.errors import HealthdError
from healthd.model.codes.files import BROKEN, Damage
from healthd.model.file_state import MISSING, FileState, Kind
from healthd.model.finding import Finding
from healthd.model.resource import Resource, Role
from healthd.recovery.planning import make_plans
from healthd.remedies.base.chains import FileChain
from healthd.remedies.base.generic import available, stand_in_for
from healthd.store.locks import private_folder
from healthd.workspace.scope import Scope

KINDS = ("config", "persona", "task", "template", "checklist", "state")
_PUBLIC_SOURCE = {"worktree": "parent", "fresh": "generic"}


def resolve(session: Session, kind: str, name: str | None) -> dict[str, Any]:
    role = Role(kind)
    if not name and role not in (Role.CONFIG, Role.STATE):
        raise HealthdError("usage", f"Name the {kind}: healthd resolve {kind} NAME")
    scopes = [guard.scope for guard in session.guards]
    matches = [(match, scope) for scope in scopes if (match := _find(scope, role, name))]
    scope = scopes[0]
    if matches:
        (resource, source), scope = min(matches, key=lambda match: match[0][1] == "similar")
        path, source = _usable(scope, resource, source)
    elif name or role is Role.STATE:
        resource = Resource(Path(name or "state.md"), role, Format.TEXT, required=True)
        path, source = _placed(scope, resource, next(stand_in_for(scope, resource))), "generic"
    else:
        raise HealthdError("not_guarded", f"There is no config to resolve in {session.root}.")
    others = [one.name for one in available(scope, role, resource)]
    degraded = source != "exact" and (source != "alias" or path != resource.path)
    near = (suggestions(name or "", others) or others[:10]) if degraded else []
    return {"path": str(path), "source": source, "degraded": degraded, "suggestions": near}


def _find(scope: Scope, role: Role, name: str | None) -> tuple[Resource, str] | None:
    """The resource that a name stands for, and how it does."""
    known = sorted(scope.inventory.of_role(role), key=lambda one: (not one.traits.minimal, not one.required))
    if not name:
        return (known[0], "exact") if known else None
    for one in known:
        if name in (one.name, one.path.name, scope.show(one.path)):
            return one, "exact"
    for one in known:
        if any(name.casefold() == other.casefold() for other in one.names[1:]):
            return one, "alias"
    for one in known:
        if spelling(name) in map(spelling, one.names[1:]):
            return one, "alias"
    by_name = {other: one for one in reversed(known) for other in (one.name, *one.names[1:2])}
    if variant := spelling_variant(name, (one.name for one in known)) or spelling_variant(name, by_name):
        return by_name[variant], "similar"
    wanted = role_of(name) if role is Role.PERSONA else None
    of_role = [one for one in known if wanted and role_of(one.name) == wanted]
    return (of_role[0], "alias") if of_role else None


def _usable(scope: Scope, resource: Resource, source: str) -> tuple[Path, str]:
    findings = Judge(scope).judge([resource]).get(str(resource.path), [])
    finding = findings[0] if findings else None
    unusable = (*BROKEN, Damage.DELETED, Damage.STAND_IN, Damage.UNCHECKED)
    if resource.path.is_file() and (finding is None or finding.code.kind not in unusable):
        return resource.path, source
    if resource.traits.secret:
        raise HealthdError("no_copy", f"{resource.path} is unusable, and healthd keeps no copy of credentials.")
    candidate = _salvaged(scope, finding) or _from_chain(scope, resource, finding).candidate
    candidate = candidate or next(stand_in_for(scope, resource), None)
    if candidate is None:
        raise HealthdError("no_copy", f"{resource.path} is unusable, and nothing can stand in for it.")
    if candidate.source == "generic" and finding and finding.code.kind == Damage.STAND_IN:
        return resource.path, "generic"
    return candidate.origin or _placed(scope, resource, candidate), _PUBLIC_SOURCE.get(
        candidate.source, candidate.source
    )


def _from_chain(scope: Scope, resource: Resource, finding: Finding | None) -> Outcome:
    # A fresh state names its backup, and resolving makes none.
    return FileChain(scope, resource, (finding and finding.state) or MISSING).run(real_only=True)


def _salvaged(scope: Scope, finding: Finding | None) -> Candidate | None:
    """What is left of a damaged file is newer than any copy."""
    for plan in make_plans(scope, [finding] if finding and finding.code.kind == Damage.SYNTAX else []):
        for proposal in plan.recommended[:1]:
            if proposal.change and proposal.name in ("mend", "salvage") and not proposal.consent:
                return Candidate(proposal.change.after.data, "last_good")
    return None


def _placed(scope: Scope, resource: Resource, candidate: Candidate) -> Path:
    """A readable file in the store that holds the candidate."""
    sha = FileState(Kind.FILE, candidate.data).sha
    path = private_folder(scope.store.home / "resolved") / f"{sha[:16]}{resource.path.suffix[:10] or '.md'}"
    write_atomic(path, candidate.data)
    return path
