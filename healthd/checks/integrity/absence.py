"""A file is gone. Is that damage, or what someone wanted?"""

import contextlib
import os
from dataclasses import replace
from pathlib import Path

from fallbacks.files import is_backup_name
from healthd.checks.integrity.case import Case
from healthd.model import OTHER_DAMAGE_PATIENCE, Damage, Finding, Intent, Kind, Role
from healthd.probes.files import is_folder
from healthd.probes.git import GitError
from healthd.store import Label, StoreError, Version
from healthd.workspace.intent import RenameSearch, deleted_again, former_links


def judge_absence(case: Case, renames: RenameSearch) -> Finding | None:
    scope, resource = case.scope, case.resource
    intent = _gits_intent(case)
    # As between `stow -D` and the next `stow`.
    is_unlinked = case.good is not None and bool(former_links(scope.store, scope.key, case.good))
    new_name = None if intent is Intent.GIT or is_unlinked else _new_name(case, renames)
    saving = new_name is not None and is_backup_name(new_name.name)
    if new_name and not saving:
        intent = Intent.RENAMED

    if not resource.required:
        _mark_once(case, Label.SPARE)
        if case.state.link is None and (case.newest is None or intent in (Intent.GIT, Intent.RENAMED)):
            return None
        finding = case.finding(Damage.DELETED, "was deleted" if case.state.link is None else "is a link to nothing")
        if scope.comes_back_unasked(resource):
            again = Intent.DELETED_AGAIN if deleted_again(scope.store, resource.path, case.marks) else None
            finding.intent, finding.patience = intent or again, OTHER_DAMAGE_PATIENCE * (saving or is_unlinked)
        return finding

    if intent is Intent.RENAMED and new_name and resource.traits.is_a_match and _was_a_draft(resource.path, new_name):
        _mark_once(case, Label.ACCEPTED, Kind.MISSING)
        return None
    if resource.role is Role.STATE and not (case.good or case.git_oid or case.state.link):
        # Its owner has not saved any yet.
        return None
    if intent is None and deleted_again(scope.store, resource.path, case.marks):
        intent = Intent.DELETED_AGAIN
    predicate = "is missing" if case.state.link is None else f"is a link to {case.state.link}, which is missing"
    if new_name:
        predicate = f"was renamed to {scope.show(new_name)}"
    if resource.named_by:
        predicate += f", but {scope.show(resource.named_by)} still names it"
    # All that a link led to may have been moved.
    is_adrift = case.state.link is not None and not is_folder(os.path.dirname(os.path.realpath(resource.path)))
    patience = OTHER_DAMAGE_PATIENCE if saving or is_unlinked or is_adrift else 0
    return replace(case.finding(Damage.MISSING, predicate), intent=intent, patience=patience)


def _was_a_draft(path: Path, new_name: Path) -> bool:
    """As `pm.md.new` is, when a program saves `pm.md`."""
    return path.parent == new_name.parent and path.name.startswith(new_name.name + ".")


def _gits_intent(case: Case) -> Intent | None:
    try:
        return case.scope.git.of_absence(case.resource.path, case.good)
    except GitError:
        return Intent.UNSURE


def _new_name(case: Case, renames: RenameSearch) -> Path | None:
    # Once the file is edited under its new name it cannot be found again, so that name is kept as a mark.
    if (mark := case.marks.get(Label.RENAMED)) and os.path.lexists(mark.value):
        return Path(mark.value)
    if case.good is None or case.state.link is not None:
        return None
    found = renames.new_name(case.good)
    if found is None and case.resource.required and case.good.link is None:
        found = renames.new_name_after_an_edit(case.resource.path, *_last_known(case, case.good))
    if found and not is_backup_name(found.name):
        _mark_once(case, Label.RENAMED, str(found))
    return found


def _last_known(case: Case, good: Version) -> tuple[int, bytes]:
    """The file's inode and bytes. git may have written it anew since healthd last saw it."""
    path, repository = case.resource.path, case.scope.repository_of(case.resource.path)
    with contextlib.suppress(GitError):
        entry = case.scope.index_entry(path)
        if repository and entry and (entry.mtime_ns or 0) > good.mtime_ns:
            return entry.inode, repository.read(entry.oid) or b""
    return good.inode, case.good_bytes() or b""


def _mark_once(case: Case, label: Label, value: str = "") -> None:
    if case.newest and (label not in case.marks or case.marks[label].value != value):
        with contextlib.suppress(StoreError):
            case.scope.store.marks.put(case.scope.key, case.resource.path, label, value)
