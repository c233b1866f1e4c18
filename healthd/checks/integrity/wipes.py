"""A file is valid, but may have lost much of itself. That is never more than a suspicion.

A suspect version never becomes the last good copy, so the version from before the wipe stays until someone decides.
"""

import contextlib
import functools
import time
from dataclasses import dataclass, replace

from fallbacks.formats import Format, LimitError
from fallbacks.shapes import is_cut_mid_line
from healthd.chains.copies import own_backups
from healthd.checks.integrity.case import Case
from healthd.model import Damage, FileState, Finding, FindingWith, Intent, Kind, Resource, Role
from healthd.probes.files import read_state
from healthd.store import JournalEntry, State, StoreError, Version
from healthd.workspace import losses
from healthd.workspace.intent import DAY
from healthd.workspace.validity import fault_in, suspected_wipes

_SHRINKING = "shrinking"
_STEPS_WITHIN_SECONDS = 600
_OLDEST_BACKUP_SECONDS = 7 * DAY
_SMALLEST_WIPE = 512
_LEFT_AFTER_A_STEP = 0.9
_LINES_OF_A_REVERT = 3


def judge_wipe(case: Case) -> Finding | None:
    traits = case.resource.traits
    if traits.secret or (traits.shrinks and not _is_a_config(case.resource)):
        return None
    past = _Past(case, case.good) if case.good else None
    redaction = _redaction(case, past)
    # What else went is judged as if the values were back.
    present = redaction.restored if redaction else case.state.data
    predicate, stale_sha = None, ""
    if past and not traits.shrinks:
        predicate, stale_sha = _against_history(case, past, present)
        if predicate and traits.excuses_loss and traits.excuses_loss(past.earlier or b"", present):
            predicate = None
    elif traits.backups and not traits.shrinks:
        predicate = _against_own_backups(case, present)
    if not predicate and not redaction:
        return None
    return _finding(case, predicate, losses.Suspicion(redaction, bool(predicate), stale_sha))


def before_shrinking(case: Case) -> int | None:
    """The version from before a loss that was too small for a wipe, but may be the first step of one."""
    note = case.scope.store.notes.get(case.scope.key, _SHRINKING, str(case.resource.path))
    return int(note["version"]) if note and abs(time.time() - note["at"]) < _STEPS_WITHIN_SECONDS else None


class _Past:
    """What the history and the journal say of a file that has a good copy."""

    def __init__(self, case: Case, good: Version) -> None:
        self._case = case
        self.good = good
        self.versions = case.scope.store.versions.of(case.resource.path)
        self.ours = _our_latest_change(case, good, self.versions)
        self.is_ours = self.ours is not None and self.ours.after.fingerprint == case.state.sha

    @functools.cached_property
    def suspects(self) -> list[Version]:
        """Newest first. While there is one, a wipe is open."""
        since = max(self.good.seen_at, self.ours.at if self.ours else 0)
        return list(suspected_wipes(self._case.scope, self._case.resource, self.versions, since))

    @functools.cached_property
    def earlier(self) -> bytes | None:
        """Another writer may follow ours before any pass has seen the file."""
        case = self._case
        return (self.ours and case.scope.store.versions.read(self.ours.after.fingerprint)) or case.good_bytes()

    @property
    def is_an_undo(self) -> bool:
        """An undo of ours brought back a version that was never under suspicion."""
        sha, journal = self._case.state.sha, self._case.scope.store.journal
        latest = journal.of(self._case.resource.path, self.good.seen_at)[:1]
        was_good = next((one.good for one in self.versions if one.sha == sha), False)
        return was_good and any(one.undoes and one.after.fingerprint == sha for one in latest)


def _is_a_config(resource: Resource) -> bool:
    return resource.role is Role.CONFIG and resource.format in losses.STRUCTURED


def _finding(case: Case, predicate: str | None, suspicion: losses.Suspicion) -> Finding:
    redaction, advice, impact = suspicion.redaction, "", ""
    clauses = [predicate] if predicate else []
    if redaction:
        names = [*redaction.known, *redaction.accounts, *redaction.unknown]
        clauses.append(f"has a redaction placeholder instead of the real value of {losses.some(names)}")
        impact = "The agent will send the placeholder as if it were the real value, so whatever needs it will fail."
        if redaction.unknown:
            advice = f"healthd has no copy with the real value of {losses.some(redaction.unknown)}. Enter it again."
    found = case.finding(Damage.WIPED, ". It also ".join(clauses))
    found.intent = Intent.GIT if redaction and not predicate and case.is_gits_doing else None
    return FindingWith(**{**vars(found), "advice": advice, "impact": impact or found.impact}, evidence=suspicion)


def _redaction(case: Case, past: _Past | None) -> losses.Redaction | None:
    if not _is_a_config(case.resource) or not (past or losses.has_sentinel(case.state.data)):
        return None
    from healthd.workspace.placeholders import may_have_placeholder

    if not may_have_placeholder(case.state.data, (past and past.earlier) or b""):
        return None
    from healthd.checks.integrity._quiet_losses import find_redaction

    found = find_redaction(case, past.earlier, past.suspects) if past and not past.is_ours else None
    return found if found and not case.is_gits_doing else find_redaction(case, None, [])


def _against_history(case: Case, past: _Past, present: bytes) -> tuple[str | None, str]:
    """With the hash of the version that a stale rewrite went back to."""
    resource, traits = case.resource, case.resource.traits
    if past.is_ours or past.is_an_undo:
        _note_shrinking(case, None)
        return None, ""
    is_config = _is_a_config(resource)
    if len(present) >= past.good.size and not (
        is_config or past.suspects or traits.key_sections or traits.blank_template
    ):
        return None, ""
    step = _Shrinkage(resource, past.earlier, past.good.size, present)
    shrunk = _shrinkage(case, past, step)
    if not (is_config and step.comparison) or case.good is not past.good:
        return shrunk, ""
    from healthd.checks.integrity._quiet_losses import describe, find_rewrite

    rewrite = find_rewrite(case, step.comparison, past.suspects)
    if rewrite is None or (shrunk and not rewrite.back_to) or case.is_gits_doing:
        return shrunk, ""
    return describe(rewrite), rewrite.back_to.sha if rewrite.back_to else ""


def _shrinkage(case: Case, past: _Past, step: "_Shrinkage") -> str | None:
    store, resource, present, earlier = case.scope.store, case.resource, step.present, step.earlier
    good, versions, ours, is_open = past.good, past.versions, past.ours, bool(past.suspects)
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
        whole = _Shrinkage(resource, data, peak.size, present).as_wipe()
        if whole and _make_last_good(case, replace(peak.as_state(data), link=peak.link), peak.git_oid):
            return whole
    return predicate


def _against_own_backups(case: Case, present: bytes) -> str | None:
    """healthd has never seen the file, but its agent may have kept a copy from before the wipe."""
    for path in own_backups(case.resource):
        backup = read_state(path, follow=False)
        if backup.kind is not Kind.FILE or time.time() - backup.mtime_ns / 1e9 > _OLDEST_BACKUP_SECONDS:
            continue
        with contextlib.suppress(LimitError):
            predicate = _Shrinkage(case.resource, backup.data, len(backup.data), present).as_wipe()
            if predicate and not fault_in(case.resource, backup.data):
                _make_last_good(case, replace(case.state, data=backup.data, inode=backup.inode), case.git_oid)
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
    if is_of_other_damage and any(suspected_wipes(case.scope, case.resource, versions, good.seen_at)):
        return None
    if (
        is_mend
        or entry.remedy in ("join-keys", "correct-key", "remove-key")
        or (was_wiped and not entry.code and entry.remedy != "restore")
    ):
        return None
    undone = journal.get(entry.undoes) if entry.undoes else None
    return None if undone and (undone.code or undone.undoes or undone.remedy == "restore") else entry


@dataclass
class _Shrinkage:
    """Tells a wipe from an edit, and names what went."""

    resource: Resource
    earlier: bytes | None
    """None where only its size was recorded."""
    recorded_size: int
    present: bytes

    def as_wipe(self, *, is_open: bool = False, is_first_version: bool = False) -> str | None:
        """What to say of the file, if this is a wipe. While one `is_open`, new content does not end it."""
        comparison = self.comparison
        sections = comparison.lost_sections(even_if_refilled=is_open) if comparison else []
        went = "; ".join(sections[:4]) + (f"; and {len(sections) - 4} more sections" if sections[4:] else "")
        if self._has_gone_blank(is_first_version):
            return f"has gone back to a blank template, and lost {self._what_went()}"
        if self._size >= _SMALLEST_WIPE and self._has_less_than(0.5):
            lost = went or self._what_went()
            return f"has shrunk from {self._size:,} bytes to {len(self.present):,}" + (lost and f", and lost {lost}")
        if sections:
            return f"has lost {went}"
        if is_open and self._share_missing() > 0.5:
            return f"was wiped, and is still without {self._what_went()}"
        if is_open and self._still_holds_template():
            return f"went back to a blank template, and is still without {self._what_went()}"
        return None

    def is_a_step(self) -> bool:
        """Whether so much went that a few more such changes would make a wipe."""
        if self._size < _SMALLEST_WIPE / 2 or not self._has_less_than(_LEFT_AFTER_A_STEP):
            return False
        return self.comparison is not None or len(self._missing_lines) != 1

    @property
    def _size(self) -> int:
        return self.recorded_size if self.earlier is None else len(self.earlier)

    @functools.cached_property
    def comparison(self) -> losses.Comparison | None:
        return None if self.earlier is None else losses.Comparison.of(self.resource, self.earlier, self.present)

    @functools.cached_property
    def _missing_lines(self) -> list[str]:
        is_text = self.earlier is not None and self.resource.format is not Format.BINARY
        return losses.missing_lines(self.earlier or b"", self.present) if is_text else []

    def _has_less_than(self, share: float) -> bool:
        if len(self.present) >= self._size * share:
            return False
        comparison = self.comparison
        if comparison is None:
            return True
        # In the other formats, what went may be the comments.
        is_only_tidied = self.resource.format is Format.JSON and comparison.share_left() >= share
        return not (is_only_tidied or comparison.is_one_entry_removed() or comparison.is_only_pruned())

    def _share_missing(self) -> float:
        if self.comparison:
            return 0 if self.comparison.is_one_entry_removed() else self.comparison.share_missing()
        return losses.share_missing(self.earlier, self.present) if self.earlier and self._missing_lines else 0

    def _has_gone_blank(self, is_first_version: bool) -> bool:
        template = self.resource.traits.blank_template
        if template is None or self.earlier is None:
            return False
        # An agent that ships templates wrote the first version, whichever release it was.
        if is_first_version and template.phrases and len(self._missing_lines) >= _LINES_OF_A_REVERT:
            return True
        return losses.has_gone_blank(template, self.earlier, self.present)

    def _still_holds_template(self) -> bool:
        """Where the earlier version grew from the template, all that was added to it is what went."""
        template = self.resource.traits.blank_template
        if template is None or self.earlier is None:
            return False
        blank = set(losses.template_lines(template, self.present))
        added = [line for line in losses.lines_of(self.earlier) if line not in blank]
        return bool(blank) and len(self._missing_lines) * 2 > len(added)

    def _what_went(self) -> str:
        """Keys and headings only: values and lines may be secrets."""
        if self.comparison:
            return losses.some(self.comparison.missing_names())
        count, titles = len(self._missing_lines), losses.headings(self._missing_lines)
        lines = f"{count:,} line{'s' * (count != 1)}" if count else ""
        is_markdown = self.resource.path.suffix.lower() in (".md", ".mdc")
        return f"{lines}, with the headings {losses.some(titles)}" if titles and is_markdown else lines
