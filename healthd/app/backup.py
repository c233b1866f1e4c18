"""Export the history as one archive, and import one."""

import contextlib
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from healthd.app.guard import Guard
from healthd.app.session import Session
from healthd.archive import schedule
from healthd.archive.container import ArchiveError
from healthd.archive.destination import new_archive
from healthd.archive.exporting import Exported, export
from healthd.archive.merging import Merged, merge
from healthd.archive.placing import Placed, place
from healthd.archive.reading import read_archive
from healthd.archive.records import HOME_SCOPE, File, Manifest
from healthd.archive.rotation import Rotation
from healthd.archive.snapshot import name_of
from healthd.errors import HealthdError
from healthd.model import Damage
from healthd.model.codes.guard import CHECK_FAILED, STORE_UNAVAILABLE
from healthd.moves import note_move
from healthd.probes.files import is_folder, is_within
from healthd.settings import load_settings
from healthd.settings.tables import BackupSettings
from healthd.store import Store
from healthd.store.pruning import size_of
from healthd.system import places, progress
from healthd.system.locks import locked
from healthd.workspace.scope import HOME_KEY
from healthd.workspace.worktrees import twins_of

_SNAPSHOTS = "databases"
"""The check that copies agents' databases. Those that copy files have roles."""


@dataclass(frozen=True)
class Imported:
    manifest: Manifest
    placed: Placed
    merged: Merged
    registered: list[Path]
    absent: list[Path]
    """The workspaces that were registered there, and are not here."""
    is_over_size: bool
    """The history is now larger than the settings allow, so its oldest versions will be pruned."""

    @property
    def files(self) -> int:
        return len({one.path for one in self.placed.records if isinstance(one, File)})

    @property
    def to_restore(self) -> list[str]:
        """The folders that lack files: `~` first, and then each that a restore of the home leaves alone."""
        home, folders = places.user_home(), set()
        for path, scope in self.merged.missing.items():
            if scope != HOME_SCOPE:
                folders.add(HOME_SCOPE if scope == home else scope)
            elif is_within(path, home):
                folders.add(HOME_SCOPE)
            else:
                folders.update(folder for folder in self.placed.outside if is_within(path, folder))
        return sorted(folders, key=lambda folder: (folder != HOME_SCOPE, folder))

    @property
    def moved(self) -> list[tuple[Path, Path]]:
        """Each workspace whose path has changed: there, and here."""
        return [(Path(old), Path(new)) for old, new in self.placed.workspaces.items() if old != new]


def export_history(session: Session, to: Path | IO[bytes]) -> tuple[Exported, list[str]]:
    """Also returns a sentence for each thing whose present state could not be recorded first."""
    with progress.doing("Exporting the history"):
        return _export(session.store, to, [session.root], home=_covers_home(session))


def export_on_schedule(settings: BackupSettings, roots: Iterable[Path], now: float, *, home: bool) -> float:
    """Write an archive, unless the folder has a recent one. Returns the time of the newest."""
    store = Store()
    rotation = Rotation(schedule.folder_in(settings), name_of(store.db))
    # The child of an earlier daemon may still be at it.
    with locked(store.home / "locks" / "backup"):
        if recent := [at for at, _ in rotation.own() if not schedule.is_due(settings, at, now)]:
            return recent[-1]
        _export(store, rotation.path_for(now), roots, home=home)
        rotation.trim(rotation.path_for(now), settings.keep)
    return now


def import_history(session: Session, source: IO[bytes], name: str) -> Imported:
    """`name` is for messages. An archive that is refused leaves the store as it was."""
    store, home = session.store, _covers_home(session)
    with tempfile.TemporaryFile(dir=store.db.writable_home()) as spool, progress.doing("Importing the history"):
        try:
            archive = read_archive(source, spool)
            placed = place(store, archive, with_home=home)
        except ArchiveError as error:
            raise HealthdError(error.code, f"{name} was refused, and nothing was imported: {error}.") from None
        roots = list(map(Path, placed.workspaces.values()))
        _record(store, roots, home=home)
        merged = merge(store, archive, placed.records)
    # Whoever has forgotten a workspace here since the export does not want it back.
    wanted = [Path(placed.workspaces[root]) for root in archive.manifest.registered]
    wanted = [root for root in wanted if store.registry.of(root).forgotten_at < archive.manifest.at]
    registered = list(filter(is_folder, wanted))
    for root in registered:
        store.registry.register(root)
    for key in (HOME_KEY, *registered):
        store.status_files.poke(key)
    absent = [root for root in wanted if root not in registered]
    done = Imported(archive.manifest, placed, merged, registered, absent, _is_over_size(store))
    if home:
        # Agents also keep things for projects that were never workspaces.
        note_move(store, Path(archive.manifest.home), Path(places.user_home()), key=HOME_KEY)
    for old, new in done.moved:
        note_move(store, old, new)
    return done


def _export(store: Store, to: Path | IO[bytes], roots: Iterable[Path], *, home: bool) -> tuple[Exported, list[str]]:
    with new_archive(to, name_of(store.db)) if isinstance(to, Path) else contextlib.nullcontext(to) as stream:
        registered = [one for top in store.registry.registered() for one in (top, *twins_of(top, store))]
        gaps = _record(store, [*roots, *registered], home=home)
        return export(store, stream, home=home), gaps


def _record(store: Store, roots: Iterable[Path], *, home: bool) -> list[str]:
    """Copy what is there now. It repairs nothing, and starts no server or agent."""
    gaps = []
    # A folder that is not mounted has not been deleted.
    for root in [*[None] * home, *filter(is_folder, dict.fromkeys(roots))]:
        guard = Guard(store, root, lenient=True)
        if not guard.scope.has_settings:
            gaps.append(f"{guard.scope.root}: {guard.scope.settings_problem}")
            continue
        guard.runner.survey()
        guard.runner.run(check for check in guard.runner.checks() if check.roles or check.name == _SNAPSHOTS)
        for finding in guard.runner.findings():
            if finding.code in (CHECK_FAILED, STORE_UNAVAILABLE) or finding.code.kind == Damage.UNCHECKED:
                gaps.append(f"{guard.scope.root}: {finding.message}")
    return gaps


def _covers_home(session: Session) -> bool:
    return any(guard.scope.is_home for guard in session.guards)


def _is_over_size(store: Store) -> bool:
    with contextlib.suppress(HealthdError):
        return size_of(store) > load_settings().history.max_mib * 2**20
    return False
