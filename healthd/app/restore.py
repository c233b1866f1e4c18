"""Bring back an earlier state of a file or folder."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from fallbacks.formats import LimitError
from healthd.app import past
from healthd.app.guard import Guard
from healthd.app.refills import Refills
from healthd.app.session import Session
from healthd.app.undo import finish
from healthd.chains.trees import Restoration
from healthd.checks.integrity.check_files import check_file
from healthd.databases.restoring import is_database, restoring_database, wanted_of
from healthd.errors import HealthdError
from healthd.model import Change, Damage, Finding, Kind, Proposal, Resource
from healthd.model.codes.files import BROKEN
from healthd.model.report import Action, Outcome
from healthd.model.wording import spoken
from healthd.probes.files import exists, is_within, read_state
from healthd.recovery.actions import diff_of
from healthd.recovery.consent import fingerprint_of_plan
from healthd.recovery.policy import PERSON
from healthd.recovery.settling import settle_all
from healthd.recovery.undo import restoring
from healthd.recovery.writing import new_change_set, require, write_each
from healthd.store import JournalEntry, Version
from healthd.store.timeline import Tree
from healthd.workspace.losses import some
from healthd.workspace.lost_folders import in_words
from healthd.workspace.scope import Scope
from healthd.workspace.validity import accepted_suspects, fault_in


@dataclass(frozen=True)
class RestoreOptions:
    version: int | None = None
    at: float | None = None
    force: bool = False
    dry_run: bool = False
    to: Path | None = None
    """A folder that gets a copy, while the files themselves stay as they are."""
    seen: Collection[str] = ()
    """The fingerprint of a dry run's actions, which all share one. If the plan is another by now, nothing is done."""


class Restored(NamedTuple):
    path: Path
    actions: list[Action]
    kept: list[str]
    """The guarded files that were made since."""
    lost: list[str]
    """What could not be brought back."""
    is_whole: bool = True
    """False if that includes a whole file."""


class _Part(NamedTuple):
    """What is to be done in one scope."""

    scope: Scope
    proposal: Proposal
    finding: Finding | None = None
    """As the repair of one, a restore leaves an open wipe open."""


def restore(session: Session, name: str, options: RestoreOptions) -> Restored:
    settle_all(session.store)
    guards, path = session.locate_all(name)
    is_folder = past.is_a_folder(session.store, path)
    if not (is_folder or session.store.versions.of(path)):
        from healthd.app.diff import is_secret

        if is_secret(guards[0].scope, str(path)):
            raise HealthdError("no_copy", f"{path} holds credentials, which healthd never copies or restores.")
    if options.version is not None and is_folder and not session.store.versions.of(path):
        raise HealthdError("usage", f"{path} is a folder, and only a file has versions. Use --at TIME.")
    if options.at is None and (options.version is not None or not is_folder):
        return _restore_file(session, guards[0].scope, path, options)
    # The projects below the home are restored by their own names.
    if any(guard.scope.is_home and guard.scope.root == path for guard in guards):
        guards = [guard for guard in guards if guard.scope.root == path]
    return _restore_folder(session, guards, path, options)


def _restore_file(session: Session, scope: Scope, path: Path, options: RestoreOptions) -> Restored:
    versions, number = scope.store.versions.of(path), options.version
    resource = scope.inventory.resources.get(str(path))
    version = next((one for one in versions if (one.good if number is None else one.id == number)), None)
    if version is None and number is None and versions and not os.path.lexists(path):
        # Its agent refused every version, and the newest is still better than no file.
        version = versions[0]
    if version is None:
        which = "good copy" if number is None else f"version {number}"
        raise HealthdError("no_copy", f"healthd has no {which} of {path}.")
    damage = None
    # Only where the suspected wipe is itself what lies there does the user ask for the version before it.
    if resource and number is None:
        newer = next(accepted_suspects(scope, resource, versions, version.seen_at), None)
        if newer and (damage := _damage_to(scope, resource)):
            version = newer
    if options.to:
        return _copy_out(session, path, Tree({str(path): version}, {}), options)
    if is_database(path):
        proposal = restoring_database(scope, path, version)
    else:
        damaged = resource is not None and _is_damaged(resource, version)
        proposal = restoring(scope, path, version, force=options.force, is_damaged=damaged)
    return Restored(path, _carry_out(session, [_Part(scope, proposal, damage)] if proposal else [], options), [], [])


def _restore_folder(session: Session, guards: list[Guard], path: Path, options: RestoreOptions) -> Restored:
    at, scopes = options.at, [guard.scope for guard in guards]
    trees = past.last_held(scopes, path) if at is None else past.held_at(scopes, path, at)
    if options.to:
        whole = Tree({}, {})
        for tree in trees:
            whole.files.update(tree.files)
            whole.links.update(tree.links)
        return _copy_out(session, path, whole, options)
    parts, kept, lost, unseen = [], [], list[str](), list[str]()
    is_whole, refused = True, list[str]()
    for guard, tree in zip(guards, trees, strict=True):
        scope = guard.scope
        files = {name: one for name, one in tree.files.items() if not is_database(name)}
        restoration = Restoration(scope, path, Tree(files, tree.links), at)
        refills = Refills(guard, tree if at is None else Tree({}, {}))
        changes, its_lost = [*restoration.changes, *refills.changes], (*restoration.lost, *dict.fromkeys(refills.lost))
        lost += its_lost
        is_whole &= restoration.is_whole
        unseen += map(scope.show, restoration.unseen)
        guarded = (one for one in scope.inventory.resources.values() if not one.traits.secret)
        kept += [
            name
            for one in guarded
            if (name := str(one.path)) not in tree.files and is_within(name, path) and exists(name)
        ]
        links = sum(change.after.kind is Kind.LINK for change in changes)
        what = f"{in_words(len(changes) - links, links)} in {scope.show(path)}"
        what = scope.show(path) if str(path) in tree.files else what
        summary = f"Bring back {what}." if at is None else f"Restore {what} as of {spoken(at)}."
        if changes:
            proposal = Proposal("restore", summary, also=tuple(changes), is_batch=True, lost=its_lost)
            parts.append(_Part(scope, proposal))
    for guard, tree in zip(guards, trees, strict=True):
        parts += _of_databases(guard.scope, path, tree, at, refused)
    # A dry run shows the edits that it would replace, so `seen` answers for them.
    if unseen and not (options.force or options.dry_run or options.seen):
        raise HealthdError(
            "edited_since",
            f"{some(unseen)} {'has' if len(unseen) == 1 else 'have'} been edited since healthd last looked, so nothing"
            " was restored. `healthd diff` shows what changed and keeps a copy; then run this again, or add --force.",
        )
    return Restored(path, _carry_out(session, parts, options), kept, [*lost, *refused], is_whole and not refused)


def _of_databases(scope: Scope, path: Path, tree: Tree, at: float | None, refused: list[str]) -> Iterator[_Part]:
    """They are no part of the batch, since the order of each one's changes matters."""
    for version in wanted_of(scope, tree.files, at):
        try:
            if proposal := restoring_database(scope, Path(version.path), version):
                yield _Part(scope, proposal)
        except HealthdError as error:
            if version.path == str(path):
                raise
            refused.append(str(error).rstrip("."))


def _carry_out(session: Session, parts: list[_Part], options: RestoreOptions) -> list[Action]:
    fingerprint = fingerprint_of_plan(part.proposal for part in parts) if options.dry_run or options.seen else ""
    if options.seen and fingerprint not in options.seen:
        raise HealthdError("changed", "The files have changed since the restore was shown, so nothing was restored.")
    for scope, proposal, finding in parts if options.dry_run or parts[1:] else ():
        require(scope, proposal, replace(PERSON, rehearses=options.dry_run), finding)
    if options.dry_run:
        return [_planned(part.proposal, change, fingerprint) for part in parts for change in part.proposal.changes]
    change_set = new_change_set() if parts[1:] or any(part.proposal.also for part in parts) else ""

    def entries() -> Iterator[JournalEntry]:
        for scope, proposal, finding in parts:
            yield from write_each(scope, proposal, PERSON, finding=finding, change_set=change_set)

    return finish(session, entries())


def _planned(proposal: Proposal, change: Change, fingerprint: str) -> Action:
    is_new = proposal.is_batch and change.before.kind is Kind.MISSING
    return Action(
        remedy=proposal.name,
        outcome="planned",
        path=str(change.path),
        summary=proposal.summary,
        lost=[] if proposal.is_batch else list(proposal.lost),
        diff=None if is_new else diff_of(change),
        fingerprint=fingerprint,
    )


def _copy_out(session: Session, path: Path, tree: Tree, options: RestoreOptions) -> Restored:
    from healthd.app.copy_out import copy_out

    assert options.to
    written, lost = copy_out(session.store, path, tree, options.to, dry_run=options.dry_run)
    summary = f"Copy {in_words(len(written), 0)} from the history of {path} to {options.to}."
    outcome: Outcome = "planned" if options.dry_run else "applied"
    return Restored(
        path,
        [Action(remedy="restore", outcome=outcome, path=one, summary=summary) for one in written],
        [],
        lost,
        not lost,
    )


def _damage_to(scope: Scope, resource: Resource) -> Finding | None:
    findings = check_file(scope, resource)
    return next((one for one in findings if one.code.kind in (*BROKEN, Damage.DELETED)), None)


def _is_damaged(resource: Resource, version: Version) -> bool:
    state = read_state(resource.path)
    try:
        return state.kind is Kind.FILE and (len(state.data) * 2 < version.size or bool(fault_in(resource, state.data)))
    except LimitError:
        return False
