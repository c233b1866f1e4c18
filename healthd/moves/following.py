"""Bring the store in line with where the projects' folders are. The caller holds one transaction around it."""

import math
import os
import time
from pathlib import Path

from healthd.model import Kind
from healthd.moves import note_move
from healthd.moves.evidence import Known, Proof, is_a_stranger, is_put_back, is_same_folder, proof_for
from healthd.moves.nearby import find_nearby
from healthd.probes.files import exists, is_within, or_none
from healthd.store import Label, Store
from healthd.store.relocating import Relocation, move_history, move_notes, renew, withdraw_deletion
from healthd.system.deadline import entries_of, status_of
from healthd.workspace import trust
from healthd.workspace.identity import (
    IDENTITY,
    MOVED_FROM,
    SET_ASIDE,
    Folder,
    Identity,
    identities_of,
    identity_of,
    is_newer_than_history,
)
from healthd.workspace.scope import HOME_KEY

_MOST_REPLACED = 3


class Follower:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.moves: list[Relocation] = []
        """Those made so far, by the store's keys."""
        self.splits: list[Relocation] = []
        """Those of them in which the old path keeps the later part of the history, and all else."""

    def has_news(self, root: Path, folder: Folder) -> bool:
        """For a folder with no identity yet. It only reads, so it needs no transaction."""
        return is_newer_than_history(self._store, root, folder) or self._arrival(root, folder) is not None

    def look_at(self, root: Path) -> None:
        """A folder is at `root`. Its history may be under another path, and this path's may be another folder's."""
        folder, noted = Folder.at(root), identity_of(self._store, root)
        if folder is None or (noted and noted.folder == folder):
            return
        if noted is None and is_newer_than_history(self._store, root, folder):
            noted = Identity.new(root, Folder(0, 0))._replace(origin="", at=0)
            noted.save(self._store, root)
        if noted:
            known = Known(root, noted)
            if known.may_be_unmounted() and not or_none(entries_of, str(root)):
                return
            if not is_put_back(self._store, known) and (place := find_nearby(self._store, known)):
                self._send(known, place)
                noted = None
        if arrival := self._arrival(root, folder):
            self._follow(*arrival, root)
        elif noted:
            self._replace(root, noted, folder)

    def has_gone_to(self, root: Path) -> Path | None:
        """No folder is at `root`. It only reads."""
        return find_nearby(self._store, Known(root, identity_of(self._store, root)))

    def _send(self, known: Known, place: Path) -> None:
        # It may have changed places with the project that was there, which needs this path free.
        if identity_of(self._store, place) and known.identity:
            self._set_aside(known.key, known.identity, stays_registered=False)
        self.look_at(place)

    def _arrival(self, root: Path, folder: Folder) -> tuple[Known, Proof] | None:
        store = self._store
        noted = [Known(key, Identity(**note)) for key, _, note in store.notes.everywhere(IDENTITY)]
        keys = {*store.versions.scopes_under(Path("/")), *store.registry.registered()} - {one.key for one in noted}
        others = [one for one in (*noted, *(Known(key, None) for key in keys)) if one.key not in (root, HOME_KEY)]
        left = [one for one in others if is_same_folder(one, folder) and one.has_left(store)]
        left = left or [one for one in others if one.has_left(store)]
        proofs = [(one, proof) for one in left if (proof := proof_for(store, one, root, folder))]
        best = max((proof for _, proof in proofs), default=Proof.NONE)
        found = [one for one, proof in proofs if proof is best]
        if best is Proof.COPIED:
            # A copy that was in use beside its original is a project of its own.
            if store.versions.knows(root) and not identity_of(store, root):
                return None
            # If the original was only renamed, this is a mere copy.
            found = [one for one in found if not find_nearby(store, one)]
            found = [one for one in found if one.path.name == root.name] or found
        return (found[0], best) if len(found) == 1 else None

    def _follow(self, known: Known, proof: Proof, root: Path) -> None:
        store, identity, folder = self._store, known.identity, Folder.at(root)
        assert folder
        move, until = Relocation(known.key, root), identity.until if identity else 0
        theirs = store.versions.last_good_of(store.versions.paths_in(root))
        ours = {move.of(one.path): one for one in store.versions.in_scope(known.key) if one.good}
        ours = {path: one for path, one in ours.items() if not until or one.at < until}
        if is_replacing := identity_of(store, root) is not None:
            trust.revoke(store, root)
        move_history(store, move, before=until or math.inf)
        if identity and until:
            # The notes and switches are those of the folder that took its place.
            store.notes.clear(known.key, IDENTITY, identity.folder.name)
            self.splits.append(move)
        else:
            if proof is not Proof.SAME_FOLDER:
                trust.revoke(store, known.key)
            move_notes(store, move, HOME_KEY, verbatim=(MOVED_FROM, IDENTITY))
            store.registry.move(known.key, root)
        if identity and identity.was_registered:
            store.registry.register(root)
        for path, own in theirs.items():
            status = or_none(status_of, path)
            if is_replacing and status is None and path not in ours:
                store.marks.put(root, Path(path), Label.ACCEPTED, Kind.MISSING)
            elif path in ours and ours[path].id < own.id and not (status and status.st_mtime_ns == own.mtime_ns):
                renew(store, ours[path].id)
        for path in filter(exists, store.deletions.lasting(root)):
            withdraw_deletion(store, Path(path))
        store.notes.clear(root, IDENTITY)
        note_move(store, known.path, root, seen=identity.at if identity else 0)
        now = Identity.new(root, folder)
        earlier = list(dict.fromkeys([*(identity.earlier if identity else ()), str(known.path)]))
        since = identity.since_ns if identity else 0
        now._replace(earlier=earlier, since_ns=since, unfinished="" if until else str(known.key)).save(store, root)
        self.moves.append(move)
        self._follow_inner(known.path, root)

    def _follow_inner(self, old: Path, new: Path) -> None:
        store = self._store
        keys = {*store.versions.scopes_under(old), *store.registry.registered()}
        for key in sorted(one for one in keys if one not in (old, new) and is_within(one, old)):
            self.look_at(new / key.relative_to(old))

    def _replace(self, root: Path, noted: Identity, folder: Folder) -> None:
        """The earlier folder may have been deleted or moved far away. Either way its history can still be had."""
        store = self._store
        if not identity_of(store, root):
            return
        if is_put_back(store, Known(root, noted)):
            store.notes.clear(root, IDENTITY, noted.folder.name)
            Identity.new(root, folder)._replace(earlier=noted.earlier, since_ns=noted.since_ns).save(store, root)
            return
        if is_a_stranger(store, root):
            self._set_aside(root, noted, stays_registered=True)
            Identity.new(root, folder).save(store, root)
            return
        for one in identities_of(store, root)[_MOST_REPLACED:]:
            store.notes.clear(root, IDENTITY, one.folder.name)
        noted._replace(until=time.time(), was_registered=store.registry.of(root).registered).save(store, root)
        Identity.new(root, folder)._replace(earlier=noted.earlier).save(store, root)

    def _set_aside(self, root: Path, noted: Identity, *, stays_registered: bool) -> None:
        """Under a path beside it, where nothing is."""
        store, stamp = self._store, time.strftime("%Y%m%dT%H%M%S")
        names = (root.with_name(f"{root.name}.before-{stamp}{f'-{count}' * bool(count)}") for count in range(1000))
        aside = next(one for one in names if not os.path.lexists(one) and not identities_of(store, one))
        move, is_registered = Relocation(root, aside), store.registry.of(root).registered
        move_history(store, move)
        move_notes(store, move, HOME_KEY, verbatim=(MOVED_FROM, IDENTITY))
        store.registry.move(root, aside, is_registered=False)
        if is_registered and stays_registered:
            store.registry.register(root)
        store.notes.put(root, SET_ASIDE, str(aside), time.time())
        noted._replace(was_at=str(root), was_registered=is_registered, unfinished=str(root)).save(store, aside)
        self.moves.append(move)
