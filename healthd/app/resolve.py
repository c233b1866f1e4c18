"""Answer "which file should the agent open?" as a repair would, without touching the workspace."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from fallbacks.chain import Candidate, Outcome, Step
from fallbacks.formats import Format
from fallbacks.matching import near_name, role_of, spelling, spelling_variant, suggestions
from healthd.app.session import Session
from healthd.chains.file_chain import UNTRUSTED, FileChain
from healthd.chains.slow_loading import is_slow, load_slowly
from healthd.chains.stand_ins import available, stand_in_for
from healthd.checks.integrity.check_files import check_file
from healthd.checks.writability import check_writability
from healthd.errors import HealthdError
from healthd.layouts.validators import MAPPING
from healthd.model import MISSING, Damage, Finding, Kind, Resource, Role
from healthd.model.codes.files import BROKEN
from healthd.probes.files import read_state, signature
from healthd.recovery.planning import make_plans
from healthd.redact import mask
from healthd.state_redirect.redirects import keep_for_reading, redirect_state, redirects
from healthd.workspace.scope import Scope

KINDS = ("config", "persona", "task", "template", "checklist", "state")
_PUBLIC_SOURCE = {"worktree": "parent", "fresh": "generic", "retry": "exact", "chunks": "exact"}
_UNUSABLE = (*BROKEN, Damage.DELETED, Damage.STAND_IN, Damage.UNCHECKED)
_OFF = "Persistence is off: nothing written to this file is kept, so hold the state in the conversation."
_MOVES_BACK = "What is written here moves back once it can."
_LONGEST_NAME = 1000
_MOST_SUGGESTED = 12


class Match(NamedTuple):
    scope: Scope
    resource: Resource
    source: str
    """`exact`, `alias` or `similar`."""


@dataclass(frozen=True)
class Answer:
    path: Path
    source: str
    note: str = ""
    """What is wrong, and what was given instead. Only a degraded answer has one."""
    steps: tuple[Step, ...] = ()
    suggestions: tuple[str, ...] = ()
    persistence: str = ""
    """For state: `normal`, `elsewhere`, `memory` or `off`."""

    @property
    def degraded(self) -> bool:
        return bool(self.note)

    def as_json(self) -> dict[str, Any]:
        return {
            "path": str(self.path),
            "source": _PUBLIC_SOURCE.get(self.source, self.source),
            "degraded": self.degraded,
            "suggestions": list(self.suggestions),
            "note": mask(self.note),
            **({"persistence": self.persistence} if self.persistence else {}),
            "steps": [{**asdict(step), "detail": mask(step.detail)} for step in self.steps],
        }


def resolve(session: Session, kind: str, name: str | None) -> dict[str, Any]:
    if kind not in KINDS:
        raise HealthdError("usage", f"The kind must be one of {', '.join(KINDS)}.")
    return answer(session, Role(kind), name).as_json()


def answer(session: Session, role: Role, name: str | None) -> Answer:
    name = (name or "").strip()
    if not name and role not in (Role.CONFIG, Role.STATE):
        raise HealthdError("usage", f"Name the {role}: healthd resolve {role} NAME")
    if len(name) > _LONGEST_NAME:
        raise HealthdError("usage", f"A name may have at most {_LONGEST_NAME} characters.")
    match = _look_up(session, role, name)
    scope = match.scope if match else session.workspace.scope
    found = _usable(match, name) if match else _unknown(scope, role, name)
    if role is Role.STATE:
        found = _for_writing(match, found) if match else replace(found, note=f"{found.note} {_OFF}", persistence="off")
    if not found.degraded:
        return found
    others = list(dict.fromkeys(one.name for one in available(scope, role, match.resource if match else None)))
    near = [*suggestions(name, others), *(others if found.source == "generic" else ())]
    return replace(found, suggestions=tuple(dict.fromkeys(near))[:_MOST_SUGGESTED])


def _look_up(session: Session, role: Role, name: str) -> Match | None:
    """The workspace comes before the home, but a spelling variant comes last."""
    matches = [Match(guard.scope, *found) for guard in session.guards if (found := _find(guard.scope, role, name))]
    return min(matches, key=lambda match: match.source == "similar", default=None)


def _find(scope: Scope, role: Role, name: str) -> tuple[Resource, str] | None:
    known = scope.inventory.of_role(role)
    known.sort(key=lambda one: (not one.traits.minimal, not one.required, MAPPING not in one.traits.validators))
    if not name:
        # The home's files belong to no workspace, so only a name picks one.
        return (known[0], "exact") if known and not scope.is_home else None
    for one in known:
        if name in (one.name, one.path.name, scope.show(one.path), str(one.path)):
            return one, "exact"
    for same in (str.casefold, spelling):
        for one in known:
            if same(name) and same(name) in map(same, one.names[1:]):
                return one, "alias"
    # People say "the prd template" for `prd-tmpl`.
    with_kind = [spelling(name) + word for word in (role, *(["tmpl"] if role is Role.TEMPLATE else []))]
    for one in known:
        if spelling(one.name) in with_kind:
            return one, "alias"
    by_name = {one.name: one for one in reversed(known)}
    if variant := spelling_variant(name, by_name):
        return by_name[variant], "similar"
    wanted = role_of(name) if role is Role.PERSONA else None
    # A file's own name tells its role better than a title does.
    for names in (slice(1), slice(None)) if wanted else ():
        for one in known:
            if role_of(*(one.names or (one.name,))[names]) == wanted:
                return one, "alias"
    # One letter turns a person's name into another's, so only the short name and the title may be merely near.
    by_title = {title: one for one in reversed(known) for title in one.names[1:2]}
    for names_of in (by_name, {} if wanted else by_title):
        if near := near_name(name, names_of):
            return names_of[near], "similar"
    return None


def _unknown(scope: Scope, role: Role, name: str) -> Answer:
    if role is Role.CONFIG and not name:
        raise HealthdError("not_guarded", f"There is no config in {scope.root}. `healthd init --help` sets one up.")
    plain = re.sub(r"\.md$", "", name) or "state"
    resource = Resource(scope.root / f"{role}.md", role, Format.TEXT, required=True, names=(plain,))
    candidate = next(stand_in_for(scope, resource))
    note = f"No {role} is called {plain}. This is {candidate.note}."
    steps = (Step("exact", "nothing"), Step("similar", "nothing"), Step("generic", "used", candidate.note))
    return Answer(_placed(scope, resource, candidate), "generic", note, steps)


def _usable(match: Match, name: str) -> Answer:
    scope, resource, source = match
    finding = next(iter(check_file(scope, resource)), None)
    variant = f"No {resource.role} is called {name}. This is {resource.name}, the one near name."
    itself = Answer(resource.path, source, variant if source == "similar" else "")
    if finding and is_slow(finding) and not resource.traits.secret:
        return _loaded_slowly(scope, resource, finding, itself)
    if (finding is None or finding.code.kind not in _UNUSABLE) and signature(resource.path) is not None:
        return itself
    if finding is None and resource.role is Role.STATE and resource.traits.is_listed:
        # There is none yet, and this is where to save it.
        return itself
    fault = finding.message if finding else f"{scope.show(resource.path)} is not there."
    if resource.traits.secret:
        raise HealthdError("no_copy", f"{fault} healthd keeps no copy of credentials.")
    outcome = _salvaged(scope, finding) or _from_chain(scope, resource, finding)
    candidate = outcome.candidate
    if any((step.source, step.detail) == ("parent", UNTRUSTED) for step in outcome.steps):
        fault += " A parent folder has one, which `healthd trust` would allow."
    if candidate is None:
        raise HealthdError("no_copy", f"{fault} Nothing can stand in for it.")
    if candidate.source == "generic" and finding and finding.code.kind == Damage.STAND_IN:
        return Answer(resource.path, "generic", fault, outcome.steps)
    path = candidate.origin or _placed(scope, resource, candidate)
    return Answer(path, candidate.source, f"{fault} This is {candidate.note}.", outcome.steps)


def _loaded_slowly(scope: Scope, resource: Resource, finding: Finding, itself: Answer) -> Answer:
    outcome = load_slowly(scope, resource, finding)
    candidate = outcome.candidate
    if candidate is None:
        raise HealthdError("no_copy", f"{finding.message} Nothing can stand in for it.")
    if candidate.origin:
        return replace(itself, steps=outcome.steps)
    note = f"{finding.message} This is {candidate.note}."
    return Answer(_placed(scope, resource, candidate), candidate.source, note, outcome.steps)


def _for_writing(match: Match, found: Answer) -> Answer:
    """An agent writes its state too, so it needs a path from which that is not lost."""
    scope, resource, _ = match
    blocked = next((one.message for one in check_writability.run(scope) if one.path == resource.path), "")
    waiting = [one.file for one in redirects(scope) if one.path == resource.path and one.is_waiting(scope)]
    if resource.traits.secret or not (blocked or waiting or found.path != resource.path):
        return replace(found, persistence="normal")
    why = " ".join(filter(None, (found.note, blocked))) or "The latest state has not been moved back yet."
    seed = read_state(found.path)
    redirect, steps = redirect_state(scope, resource.path, seed.data) if seed.kind is Kind.FILE else (None, ())
    steps = (*found.steps, *steps)
    if redirect is None:
        return replace(found, path=[found.path, *waiting][-1], note=f"{why} {_OFF}", steps=steps, persistence="off")
    source = "sibling" if found.path == resource.path else found.source
    if redirect.spare.in_memory:
        note = f"{why} No disk can be written, so this is in memory only, and is lost at a restart. {_MOVES_BACK}"
        return Answer(redirect.file, source, note, steps, persistence="memory")
    return Answer(
        redirect.file, source, f"{why} Save to this file instead. {_MOVES_BACK}", steps, persistence="elsewhere"
    )


def _from_chain(scope: Scope, resource: Resource, finding: Finding | None) -> Outcome:
    # A fresh state names its backup, and resolving makes none. Whoever asks for a file requires it.
    chain = FileChain(scope, replace(resource, required=True), (finding and finding.state) or MISSING)
    return chain.run(fresh=bool(resource.traits.template), also=chain.why_untrusted)


def _salvaged(scope: Scope, finding: Finding | None) -> Outcome | None:
    """What is left of a damaged file is newer than any copy."""
    for plan in make_plans(scope, [finding] if finding and finding.code.kind == Damage.SYNTAX else []):
        for proposal in plan.recommended[:1]:
            if proposal.change and proposal.name in ("mend", "salvage") and not plan.asks(proposal):
                note = "a mended copy" if proposal.name == "mend" else "what could be salvaged of it"
                return Outcome(Candidate(proposal.change.after.data, "last_good", note=note), proposal.steps)
    return None


def _placed(scope: Scope, resource: Resource, candidate: Candidate) -> Path:
    return keep_for_reading(scope.store, candidate.data, resource.path.suffix[:10] or ".md")
