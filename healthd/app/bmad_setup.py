"""Set up a new install, or complete one, from its release. Offline, it gets stand-ins."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from fallbacks.stand_ins import is_stand_in
from healthd.app.guard import Guard
from healthd.app.recover import RecoverOptions, recover
from healthd.app.session import Session
from healthd.chains.file_chain import FileChain
from healthd.chains.stand_ins import stand_in_for
from healthd.download.cache import Fetched
from healthd.errors import HealthdError
from healthd.layouts.bmad._common import version_in
from healthd.layouts.bmad.releases import Release, Starter
from healthd.layouts.bmad.tools import DEFAULT_TOOL
from healthd.layouts.bmad.versions import MAJORS, module_of
from healthd.model import MISSING, Change, Damage, Kind, Proposal, Resource, Role
from healthd.model.report import Action, Report
from healthd.probes.files import read_state
from healthd.recovery.actions import action_of
from healthd.recovery.policy import PERSON
from healthd.recovery.writing import Denied, new_change_set, require, write
from healthd.redact import mask
from healthd.remedies import download
from healthd.workspace.scope import Scope


@dataclass(frozen=True)
class SetupOptions:
    bmad: str = ""
    """A major or an exact version. Without one, whatever is installed."""
    tool: str = DEFAULT_TOOL
    source: str = ""
    sha256: str = ""


def starters() -> dict[str, Starter]:
    return {str(major): module_of(major).STARTER for major in MAJORS}


def installs(scope: Scope) -> list[Release]:
    return scope.inventory.declared(Release)


def check_version(text: str) -> tuple[str, str]:
    """The major version, and the exact one if that is given."""
    name = text.lower().removeprefix("v")
    major, version = name.partition(".")[0], version_in(name)
    if major not in starters() or name not in (major, version):
        raise HealthdError("usage", f"--bmad takes {', '.join(starters())}, or an exact version such as 6.12.0.")
    return major, version


def wanted_releases(scope: Scope, options: SetupOptions) -> list[Release]:
    """Raises HealthdError for options that cannot be met."""
    if not options.bmad:
        return installs(scope)
    major, version = check_version(options.bmad)
    present = [one for one in installs(scope) if str(one.major) == major]
    for one in present:
        if version and one.version not in ("", version):
            raise HealthdError("usage", f"{one.title} is installed. healthd completes an install, but upgrades none.")
    found = present or [starters()[major].release(scope.root, options.tool)]
    return [replace(one, version=one.version or version) if one.package else one for one in found]


def root_at(session: Session, folder: Path) -> None:
    """Take this very folder for the workspace, whatever lies above it."""
    session.workspace = session.guards[0] = Guard(session.store, Path(os.path.realpath(folder)))


def lacking(guard: Guard) -> int:
    """How many files a download could bring."""
    guard.examine(slow=False)
    return sum(any(one.name == download.NAME for one in plan.proposals) for plan in guard.plans())


def set_up(session: Session, options: SetupOptions) -> Report:
    """The caller has the user's consent."""
    session.workspace.examine(slow=False)
    actions = _install(session.workspace, options)
    # What is still missing has a copy of its own, or can only have a stand-in.
    session.guards = [session.workspace]
    report = recover(session, RecoverOptions(yes=True, only=["*.missing"]))
    return report.with_actions([*actions, *report.actions])


def _install(guard: Guard, options: SetupOptions) -> list[Action]:
    from healthd.download.fetcher import fetch

    scope, actions, change_set = guard.scope, [], new_change_set()
    require(scope, Proposal(download.NAME, "Download the release."), PERSON)
    for release in wanted_releases(scope, options):
        is_new = all(one.base != release.base for one in installs(scope))
        try:
            fetched = fetch(scope, release, options.source, options.sha256)
        except HealthdError as error:
            if error.code != "offline":
                raise
            summary = f"Download {release.title}. The templates stand in until `healthd init --yes` can."
            actions.append(
                Action(remedy=download.NAME, outcome="failed", path=None, summary=summary, reason=mask(str(error)))
            )
            if is_new:
                actions += _from_templates(scope, starters()[str(release.major)], options.tool, change_set)
            continue
        if is_new and not fetched.files:
            raise HealthdError("bad_archive", f"{options.source or 'The download'} holds no {release.title}.")
        actions += _from_release(guard, fetched, is_new, change_set)
    return actions


def _from_release(guard: Guard, fetched: Fetched, is_new: bool, change_set: str) -> Iterator[Action]:
    scope = guard.scope
    meant = {one.path for one in guard.runner.findings() if one.intent or one.code.kind == Damage.ACCEPTED}
    for path in fetched.files:
        state, resource = read_state(path), scope.inventory.resources.get(str(path))
        is_free = (state.kind is Kind.MISSING and state.link is None) or is_stand_in(state.data)
        if not is_free or scope.inventory.ignores(path):
            continue
        # The user's own last copy, or git's, is truer than the release's.
        if not is_new and (path in meant or (resource and _has_copy(scope, resource))):
            continue
        summary = download.summary_of(scope, fetched, path)
        try:
            change = download.change_from(fetched, path, state, resource.digest if resource else "")
            yield action_of(write(scope, Proposal(download.NAME, summary, change=change), change_set=change_set))
        except HealthdError as error:
            yield Action(remedy=download.NAME, outcome="failed", path=str(path), summary=summary, reason=str(error))


def _has_copy(scope: Scope, resource: Resource) -> bool:
    own = FileChain(scope, replace(resource, copies=()), MISSING)
    return own.earlier_version() is not None


def _from_templates(scope: Scope, starter: Starter, tool: str, change_set: str) -> Iterator[Action]:
    personas = starter.personas(scope.root, tool)
    yield from _stand_ins(scope, personas, "generic-stand-in", change_set)
    # Once the install's folder is there, its layout knows which config it needs.
    starter.release(scope.root, tool).base.mkdir(exist_ok=True)
    configs = [one for one in scope.survey().of_role(Role.CONFIG) if one.traits.minimal]
    yield from _stand_ins(scope, configs, "minimal-config", change_set)


def _stand_ins(scope: Scope, resources: list[Resource], remedy: str, change_set: str) -> Iterator[Action]:
    for resource in resources:
        for one in stand_in_for(scope, resource) if not os.path.lexists(resource.path) else ():
            summary = f"Put {one.note} at {scope.show(resource.path)}."
            proposal = Proposal(remedy, summary, change=Change.write(resource.path, MISSING, one.data))
            # The `recover` that follows reports what the policy held back.
            with contextlib.suppress(Denied):
                yield action_of(write(scope, proposal, change_set=change_set))
