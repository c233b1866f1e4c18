"""Have all of healthd's state follow a project: the store in one transaction, and then what lies beside it."""

import contextlib
import os
from pathlib import Path

from healthd.app.hook_files import HookFiles
from healthd.app.relocation_of_files import move_memory, move_redirects
from healthd.learning import lessons
from healthd.moves.following import Follower
from healthd.store import Store
from healthd.store.relocating import Relocation, rekey
from healthd.triage.ledger import Ledger
from healthd.workspace.identity import IDENTITY, Folder, Identity, identity_of


def follow(store: Store, root: Path, folder: Folder | None) -> bool:
    """`folder` is what is at `root` now. Returns whether any history has moved."""
    follower, place = Follower(store), root if folder else None
    if folder is None:
        place = follower.has_gone_to(root)
    elif identity_of(store, root) is None and not follower.has_news(root, folder):
        return False
    if place is None:
        return False
    with store.db.transaction():
        follower.look_at(place)
    # In this order, since a project may have taken the path of one that was set aside a moment ago.
    for move in follower.moves:
        if move not in follower.splits:
            _move_the_rest(store, move)
    _finish(store, follower.moves)
    return bool(follower.moves)


def _finish(store: Store, done: list[Relocation]) -> None:
    """Also what a crash left undone."""
    for key, _, note in store.notes.everywhere(IDENTITY):
        if (identity := Identity(**note)).unfinished:
            if (move := Relocation(Path(identity.unfinished), key)) not in done:
                _move_the_rest(store, move)
            with store.db.transaction():
                if store.notes.get(key, IDENTITY, identity.folder.name) == note:
                    identity._replace(unfinished="").save(store, key)
    for move in done:
        for key in move:
            store.status_files.poke(key)


def _move_the_rest(store: Store, move: Relocation) -> None:
    """Each step can be taken twice."""
    if os.path.exists(store.home / "triage/triage.db"):
        with contextlib.closing(Ledger(store.home, move.old).db) as ledger:
            for table in ("cases", "streaks"):
                rekey(ledger, table, move, has_paths=False)
    if lessons.has_learned(store):
        rekey(lessons.database(store), "lessons", move)
        rekey(lessons.database(store), "episodes", move, has_paths=False)
    move_memory(store, move)
    move_redirects(store, move)
    store.status_files.move(move.old, move.new)
    for key in move:
        HookFiles(str(store.home)).forget(str(key))
