"""Put a snapshot in a database's place, as ordinary changes.

The side files go first and the database last. So, wherever healthd is stopped, no log lies beside a file that it does
not belong to; and an undo, which goes backwards, has the old file in place before its log.
"""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from healthd.databases.catalog import TOPIC, databases_of, is_superseded, kind_of
from healthd.databases.findings import database_findings
from healthd.databases.owners import running_owner
from healthd.databases.records import SIDE_FILES, Record
from healthd.databases.tracking import Database, looked_up, turn_at_databases
from healthd.errors import HealthdError
from healthd.layouts import databases as declared
from healthd.model import MISSING, Change, FileState, Finding, Kind, Proposal, evidence_in
from healthd.probes.files import exists, has_content, read_state
from healthd.store import JournalEntry, State, Version
from healthd.workspace.scope import Scope

_MOST_BACKED_UP = 2**30


def is_database(what: Path | str | Version) -> bool:
    return declared.is_database(what.path if isinstance(what, Version) else what)


def database_of(path: Path | str) -> Path | None:
    """The database that a file is, or is a side file of."""
    names = (str(path).removesuffix(suffix) for suffix in SIDE_FILES)
    return next((Path(name) for name in names if is_database(name)), None)


def changes_for(scope: Scope, path: Path, version: Version) -> list[Change]:
    """To be made in this order, in one change set. Empty if it is that snapshot already. Raises HealthdError."""
    now = _looked_up(scope, path)
    if not scope.holds(now.real):
        raise HealthdError("outside_workspace", f"{path} leads outside the workspace, to {now.real}.")
    if (now.record.copied, now.record.sha, now.record.fault) == (now.signature, version.sha, ""):
        return []
    if why := _why_in_use(scope, [path]):
        raise HealthdError("in_use", why)
    if version.link is not None and not os.path.lexists(path) and has_content(path.parent / version.link):
        return [Change.replace_entry(path, MISSING, FileState(Kind.LINK, link=version.link))]
    before, removals = _to_back_up(path, follow=True), _removals(now.real)
    if before.fingerprint == version.sha and not any(map(_holds_data, removals)):
        return []
    data = scope.store.versions.read(version.sha)
    if data is None:
        raise HealthdError("no_copy", f"The store has no copy of version {version.id} of {path}.")
    return [*removals, Change.write(path, before, data, version.as_state())]


def restoring_database(scope: Scope, path: Path, version: Version) -> Proposal | None:
    """For `healthd restore`. None if it is that snapshot already. Raises HealthdError."""
    if not (changes := changes_for(scope, path, version)):
        return None
    summary, lost = _summary(scope, path, version), _lost_by(scope, path, version)
    return Proposal("restore", summary, change=changes[-1], also=tuple(changes[:-1]), lost=lost)


def wanted_of(scope: Scope, files: Mapping[str, Version], at: float | None) -> Iterator[Version]:
    """The snapshots that the restore of a tree puts back. Without a time, only of those that are lost or damaged."""
    held = {name: one for name, one in files.items() if is_database(name) and not scope.inventory.ignores(name)}
    if at is not None or not held:
        yield from held.values()
        return
    troubled = {str(one.path) for one in database_findings(scope) if evidence_in(one, Database)}
    # One that was imported, or whose loss was accepted, has no finding.
    known = [path for path, _ in databases_of(scope)]
    gone = (path for path in map(Path, held) if not exists(path))
    troubled.update(str(one) for one in gone if not (kind_of(scope, one).is_numbered and is_superseded(one, known)))
    yield from scope.store.versions.last_good_of([name for name in held if name in troubled]).values()


def _summary(scope: Scope, path: Path, version: Version) -> str:
    return f"Restore the database {scope.show(path)} from its snapshot of {_when(version)}."


def _lost_by(scope: Scope, path: Path, version: Version) -> tuple[str, ...]:
    """What a restore of this snapshot does not bring back."""
    database = _looked_up(scope, path)
    record, lost = database.record, []
    if record.sha != version.sha or record.copied != record.signature or record.full:
        lost.append(f"whatever was written to it after {_when(version)}")
    if database.kind.secrets and (record.is_partial or record.sha != version.sha):
        lost.append("its sign-ins, secrets and paired devices, unless `copy_credentials` was on")
    return tuple(lost)


def proposals(scope: Scope, finding: Finding, name: str) -> Iterator[Proposal]:
    database = evidence_in(finding, Database)
    version = scope.store.versions.last_good(database.path) if database else None
    if database is None or version is None:
        return
    path, owner = database.path, database.kind.owner

    def prepare() -> Proposal:
        changes = changes_for(scope, path, version)
        if not changes or _looked_up(scope, path).signature != database.signature:
            raise HealthdError("changed", f"{path} has changed since it was diagnosed, so it was left alone.")
        return replace(proposal, change=changes[-1], also=tuple(changes[:-1]))

    kept = " The present file and its log will be kept as backups." * os.path.lexists(path)
    proposal = Proposal(
        name,
        _summary(scope, path, version),
        f"It will hold what it held then.{kept} {owner.afterwards}".rstrip(),
        prepare=prepare,
        lost=_lost_by(scope, path, version),
        acts_on=(database.signature, version.sha),
        why_ask="it takes the whole database back to that time",
    )
    yield proposal


def _why_in_use(scope: Scope, paths: Iterable[Path]) -> str:
    """A sentence, if one of these is a database or a side file whose owner is running."""
    for path in dict.fromkeys(filter(None, map(database_of, paths))):
        # Otherwise healthd's own check could be taken for the owner.
        with turn_at_databases(scope):
            if who := running_owner(os.path.realpath(path), kind_of(scope, path).owner):
                return f"The database {scope.show(path)} was left alone, because {who}. Close that, and try again."
    return ""


def with_side_files(scope: Scope, entries: Sequence[JournalEntry]) -> list[JournalEntry]:
    """A database and its log are undone together, whichever of them was named. Newest first."""
    whole = {entry.id: entry for entry in entries}
    for entry in entries:
        if database := database_of(entry.target):
            others = (one for one in scope.store.journal.set_of(entry) if one.state is State.APPLIED)
            whole |= {one.id: one for one in others if database_of(one.target) == database and one.id not in whole}
    return sorted(whole.values(), key=lambda entry: -entry.id)


def before_undo(scope: Scope, entries: Sequence[JournalEntry], *, force: bool) -> list[Change]:
    """The removal of side files that were made since, to be done first. Raises HealthdError."""
    if why := _why_in_use(scope, [entry.path for entry in entries]):
        raise HealthdError("in_use", why)
    removals, made = [], {(one.target, one.after.fingerprint) for one in entries}
    for entry in (one for one in entries if is_database(one.path) and one.after.kind != Kind.LINK):
        own = [one for one in _removals(entry.target) if (str(one.target), one.before.fingerprint) not in made]
        is_edited = any(map(_holds_data, own)) or _to_back_up(Path(entry.target)).fingerprint != entry.after.fingerprint
        if own and is_edited and not force:
            message = f"{entry.path} has been written to since change {entry.id}, so it was left alone."
            raise HealthdError("edited_since", f"{message} With --force it is backed up and replaced.")
        removals += own
    return removals


def _looked_up(scope: Scope, path: Path) -> Database:
    return looked_up(
        scope, path, kind_of(scope, path), Record.of_note(scope.store.notes.get(scope.key, TOPIC, str(path)))
    )


def _removals(real: str) -> list[Change]:
    states = {file: _to_back_up(file) for file in (Path(real + suffix) for suffix in SIDE_FILES)}
    return [
        Change.replace_entry(file, state, MISSING) for file, state in states.items() if state.kind is not Kind.MISSING
    ]


def _holds_data(removal: Change) -> bool:
    return not removal.path.name.endswith("-shm") and any(removal.before.data[:1])


def _to_back_up(path: Path, *, follow: bool = False) -> FileState:
    state = read_state(path, follow=follow, limit=_MOST_BACKED_UP)
    if state.problem:
        raise HealthdError("no_backup", f"{path} cannot be backed up: {state.problem}. Move it away, and try again.")
    return state


def _when(version: Version) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(version.seen_at))
