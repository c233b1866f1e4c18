"""State that an agent saves elsewhere, and copies that it reads, because its own file cannot be used.

It is all in plain files, since the store may be as unwritable as the workspace.
"""

import contextlib
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from fallbacks.chain import Step
from fallbacks.durable import write_atomic
from healthd.errors import HealthdError, describe
from healthd.model import FileState, Kind, sha_of
from healthd.probes.disks import usage
from healthd.probes.files import read_state
from healthd.store import State, Store, StoreError, scope_id
from healthd.system import versioned
from healthd.system.folders import SpareFolder, private_folder, spares_for_agents
from healthd.workspace.scope import Scope

MOVE_BACK = "move-back"
SOURCE = "elsewhere"
_KEPT_SECONDS = 86400
_READABLE_FOR = 7 * 86400


@dataclass(frozen=True)
class Redirect:
    spare: SpareFolder
    folder: Path
    path: Path
    """The state's own file."""
    since: float

    @property
    def file(self) -> Path:
        return self.folder / "state" / self.path.name

    def beside(self, saved: FileState) -> Path:
        """Where what was saved goes, if it cannot be merged."""
        return self.path.with_name(f"{self.path.name}.elsewhere-{saved.sha[:8]}")

    def receipt(self, saved: FileState) -> Step:
        """For a move's journal entry, which is the one record that the move was made."""
        return Step(SOURCE, "used", f"{self.folder.name}/{saved.sha}")

    def base(self, scope: Scope) -> bytes | None:
        """What both sides last had in common: the latest content moved back, or else the first."""
        moved = self._moved(scope, self.path)
        return scope.store.versions.read(moved[0]) if moved else read_state(self.folder / "base").data

    def is_waiting(self, scope: Scope) -> bool:
        """Whether it holds anything that the workspace does not."""
        saved = read_state(self.file)
        if saved.kind is not Kind.FILE or not saved.data:
            return saved.kind is Kind.UNREAD
        common = self._moved(scope, self.path)[:1] or [read_state(self.folder / "base").sha]
        moved_beside = self._moved(scope, self.beside(saved))
        return saved.sha not in (*common, *moved_beside, read_state(self.path).fingerprint)

    def drop_if_spent(self, scope: Scope) -> None:
        """It outlives the move by a day, as its agent may go on saving there."""
        touched = max(self.since, read_state(self.file).mtime_ns / 1e9)
        if time.time() - touched > _KEPT_SECONDS and not self.is_waiting(scope):
            shutil.rmtree(self.folder, ignore_errors=True)

    def _moved(self, scope: Scope, path: Path) -> list[str]:
        """Newest first. A move that was undone counts, so that it is not made again."""
        try:
            entries = scope.store.journal.of(path, self.since)
        except StoreError:
            return []
        return [
            step["detail"].partition("/")[2]
            for entry in entries
            if entry.state in (State.APPLIED, State.UNDONE)
            for step in entry.steps
            if step["source"] == SOURCE and step["detail"].startswith(f"{self.folder.name}/")
        ]


def redirects(scope: Scope) -> list[Redirect]:
    """Oldest first."""
    found = []
    for spare in spares_for_agents(scope.store.home):
        top = spare.path / SOURCE / scope_id(scope.key)
        for name in os.listdir(top) if os.path.isdir(top) and spare.is_ours() else ():
            with contextlib.suppress(ValueError, LookupError, TypeError):
                about = versioned.read(top / name / "about.json")
                found.append(Redirect(spare, top / name, Path(about["path"]), float(about["since"])))
    return sorted(found, key=lambda one: one.since)


def redirect_state(scope: Scope, path: Path, data: bytes) -> tuple[Redirect | None, tuple[Step, ...]]:
    """A writable file that holds the latest state: `data`, or what still waits to be moved back."""
    known = [one for one in redirects(scope) if one.path == path]
    waiting = [one for one in known if one.is_waiting(scope)]
    for one in (waiting or [one for one in known if read_state(one.file).data == data])[-1:]:
        if can_write(one.file.parent):
            return one, (Step(_name(one.spare), "used", str(one.file)),)
        data = read_state(one.file).data
    steps = []
    for spare in spares_for_agents(scope.store.home):
        try:
            made = _start(spare, scope, path, data)
        except OSError as error:
            steps.append(Step(_name(spare), "failed", f"{spare.path}: {describe(error)}"))
        else:
            return made, (*steps, Step(_name(spare), "used", str(made.file)))
    return None, (*steps, Step("off", "used"))


def can_write(folder: Path) -> bool:
    try:
        return os.access(folder, os.W_OK | os.X_OK) and not usage(folder).is_full
    except OSError:
        return False


def _start(spare: SpareFolder, scope: Scope, path: Path, data: bytes) -> Redirect:
    """Each has a folder of its own, so that nothing is ever written over what an agent saved."""
    made = Redirect(spare, spare.folder(SOURCE) / scope_id(scope.key) / os.urandom(6).hex(), path, time.time())
    try:
        private_folder(made.file.parent)
        write_atomic(made.folder / "base", data)
        write_atomic(made.file, data)
        versioned.write(made.folder / "about.json", {"path": str(path), "since": made.since})
    except OSError:
        shutil.rmtree(made.folder, ignore_errors=True)
        raise
    return made


def _name(spare: SpareFolder) -> str:
    return "memory" if spare.in_memory else "temporary" if spare.is_shared else "store"


def keep_for_reading(store: Store, data: bytes, suffix: str) -> Path:
    """A file that holds `data`, for a week from when it was last asked for."""
    problems = []
    for spare in spares_for_agents(store.home):
        try:
            path = spare.folder("resolved") / f"{sha_of(data)[:16]}{suffix}"
            write_atomic(path, data)
        except OSError as error:
            problems.append(describe(error))
            continue
        for other in path.parent.iterdir():
            with contextlib.suppress(OSError):
                if time.time() - other.stat().st_mtime > _READABLE_FOR:
                    other.unlink()
        return path
    raise HealthdError("write_failed", f"There is nowhere to put a fallback: {'; '.join(problems)}.")
