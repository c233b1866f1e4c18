"""A file is valid, but may have lost much of itself. That is never more than a suspicion.

A suspect version never becomes the last good copy, so the version from before the wipe stays until someone decides.
"""

import contextlib
import time
from dataclasses import replace

from fallbacks.formats import LimitError
from fallbacks.shapes import is_cut_mid_line
from healthd.checks.integrity.case import Case
from healthd.model.codes.files import Damage
from healthd.model.file_state import FileState, Kind
from healthd.model.finding import Finding
from healthd.probes.files import read_state
from healthd.store import StoreError
from healthd.store.journal import JournalEntry, State
from healthd.store.versions import Version
from healthd.workspace.intent import DAY
from healthd.workspace.validity import fault_in, suspected_wipes

_SHRINKING = "shrinking"
_STEPS_WITHIN_SECONDS = 600
_OLDEST_BACKUP_SECONDS = 7 * DAY


def judge_wipe(case: Case) -> Finding | None:
    if case.resource.traits.secret:
        return None
    if case.good is None:
        predicate = _against_own_backups(case) if case.resource.traits.backups else None
    else:
        predicate = _against_history(case, case.good)
    return case.finding(Damage.WIPED, predicate) if predicate else None


def before_shrinking(case: Case) -> int | None:
    """The version from before a loss that was too small for a wipe, but may be the first step of one."""
    note = case.scope.store.notes.get(case.scope.key, _SHRINKING, str(case.resource.path))
    return int(note["version"]) if note and abs(time.time() - note["at"]) < _STEPS_WITHIN_SECONDS else None


def _against_history(case: Case, good: Version) -> str | None:
    from healthd.checks.integrity.shrinkage import Shrinkage

    store, resource, present = case.scope.store, case.resource, case.state.data
    versions = store.versions.of(resource.path)
    ours = _our_latest_change(case, good, versions)
    if ours and ours.after.fingerprint == case.state.sha:
        _note_shrinking(case, None)
        return None
    since = max(good.seen_at, ours.at if ours else 0)
    is_open = any(suspected_wipes(store, resource, versions, since))
    traits = resource.traits
    if len(present) >= good.size and not (is_open or traits.key_sections or traits.blank_template):
        return None
    # Another writer may follow ours before any pass has seen the file.
    earlier = (ours and store.versions.read(ours.after.fingerprint)) or case.good_bytes()
    step = Shrinkage(resource, earlier, good.size, present)
    predicate = step.as_wipe(is_open=is_open, is_first_version=len(versions) > 1 and versions[-1].sha == case.state.sha)
    if not predicate and earlier and is_cut_mid_line(present, earlier):
        predicate = f"stops in the middle of a line, at byte {len(present):,} of {len(earlier):,}"
    peak_id = before_shrinking(case)
    peak = next((version for version in versions if version.id == peak_id), None)
    if not predicate and not step.is_a_step():
        return None
    # Last, since asking git costs more than all the above.
    if case.is_gits_doing:
        _note_shrinking(case, None)
        return None
    if not predicate:
        _note_shrinking(case, peak or good)
    if peak and not ours and (data := store.versions.read(peak.sha)) is not None:
        whole = Shrinkage(resource, data, peak.size, present).as_wipe()
        if whole and _make_last_good(case, replace(peak.as_state(data), link=peak.link), peak.git_oid):
            return whole
    return predicate


def _against_own_backups(case: Case) -> str | None:
    """healthd has never seen the file, but its agent may have kept a copy from before the wipe."""
    from healthd.chains.copies import own_backups
    from healthd.checks.integrity.shrinkage import Shrinkage

    for path in own_backups(case.resource):
        backup = read_state(path, follow=False)
        if backup.kind is not Kind.FILE or time.time() - backup.mtime_ns / 1e9 > _OLDEST_BACKUP_SECONDS:
            continue
        with contextlib.suppress(LimitError):
            predicate = Shrinkage(case.resource, backup.data, len(backup.data), case.state.data).as_wipe()
            if predicate and not fault_in(case.resource, backup.data):
                _make_last_good(case, replace(case.state, data=backup.data, inode=0), case.git_oid)
                return f"{predicate}, going by {case.scope.show(path)}"
    return None


def _make_last_good(case: Case, state: FileState, git_oid: str | None) -> bool:
    store, path = case.scope.store, case.resource.path
    try:
        store.versions.add(case.scope.key, path, state, git_oid)
    except StoreError:
        return False
    _note_shrinking(case, None)
    case.good = store.versions.last_good(path)
    return True


def _note_shrinking(case: Case, peak: Version | None) -> None:
    notes, place = case.scope.store.notes, (case.scope.key, _SHRINKING, str(case.resource.path))
    with contextlib.suppress(StoreError):
        if peak:
            notes.put(*place, {"version": peak.id, "at": time.time()})
        elif notes.get(*place):
            notes.clear(*place)


def _our_latest_change(case: Case, good: Version, versions: list[Version]) -> JournalEntry | None:
    """healthd's latest change, if that clears the file of suspicion. Undoing a repair or a restore does not."""
    journal = case.scope.store.journal
    entries = [one for one in journal.of(case.resource.path, good.seen_at) if one.state is not State.FAILED]
    entry = next((one for one in entries if not one.mode_only), None)
    if entry is None or (entry.state is State.PENDING and entry.after.fingerprint != case.state.sha):
        return None
    # A mended config is still its writer's, and an edit of ours to a wiped file decides nothing about the wipe.
    is_mend = entry.remedy in ("mend", "salvage") and bool(case.resource.traits.key_sections)
    was_wiped = any(not one.good and one.sha == entry.before.fingerprint for one in versions)
    # Nor does the repair of other damage.
    is_of_other_damage = bool(entry.code) and not entry.code.endswith(f".{Damage.WIPED}")
    if is_of_other_damage and any(suspected_wipes(case.scope.store, case.resource, versions, good.seen_at)):
        return None
    if is_mend or entry.remedy == "join-keys" or (was_wiped and not entry.code and entry.remedy != "restore"):
        return None
    undone = journal.get(entry.undoes) if entry.undoes else None
    return None if undone and (undone.code or undone.undoes or undone.remedy == "restore") else entry
