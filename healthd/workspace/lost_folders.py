"""A scope's big losses. The code that searches for them is loaded only once something has gone."""

import threading
import time
from pathlib import Path
from typing import NamedTuple

from healthd.layouts.declarations import PreciousFolder
from healthd.model import Intent, Kind
from healthd.store import State, StoreError
from healthd.store.timeline import Tree
from healthd.workspace.intent import DAY
from healthd.workspace.scope import Memo, Scope


class LostFolder(NamedTuple):
    path: Path
    declared: PreciousFolder | None
    is_gone: bool
    """The folder itself went, even if there is a new one now."""
    tree: Tree
    """What is still missing, less the files that have findings of their own."""
    begun_anew: frozenset[str]
    """The files that went with it, and have been written again."""
    intent: Intent | None
    set_aside: Path | None = None
    """Its new name, under which no agent reads it."""

    @property
    def size(self) -> str:
        return in_words(len(self.tree.files), len(self.tree.links))


def in_words(files: int, links: int) -> str:
    counts = [
        f"{number:,} {noun}{'s' * (number != 1)}" for number, noun in ((files, "file"), (links, "link")) if number
    ]
    return " and ".join(counts) or "nothing"


class Losses(NamedTuple):
    folders: tuple[LostFolder, ...] = ()
    files: frozenset[str] = frozenset()
    begun_anew: frozenset[str] = frozenset()


_FOUND = Memo[tuple[object, object, Losses] | None](lambda: None)
_LOCK = Memo(threading.Lock)


def losses_in(scope: Scope) -> Losses:
    """As of the outline's last look."""
    with _LOCK[scope]:
        known, inventory, gone = _FOUND[scope], scope.inventory, scope.outline.gone
        if known is None or known[:2] != (inventory, gone):
            try:
                folders = _search(scope)
            except StoreError:
                return Losses()
            files = frozenset(path for one in folders for path in one.tree.files)
            anew = frozenset(path for one in folders for path in one.begun_anew)
            known = _FOUND[scope] = (inventory, gone, Losses(folders, files, anew))
        return known[2]


def _search(scope: Scope) -> tuple[LostFolder, ...]:
    folders: tuple[LostFolder, ...] = ()
    if not scope.outline.gone.isdisjoint(scope.inventory.resources):
        from healthd.workspace.loss_search import Search

        folders = tuple(Search(scope).run())
    if any(one.batch for one in scope.store.folder_links.in_scope(scope.key)):
        from healthd.workspace.lost_links import lost_links

        folders += tuple(lost_links(scope, folders))
    return folders


def in_journal(scope: Scope, path: Path, seen_at: float) -> tuple[bool, Intent | None]:
    """Whether healthd removed the file as it was asked to, and else what its repairs say of the user's wish."""
    journal = scope.store.journal
    latest = next((one for one in journal.of(path) if one.state is State.APPLIED), None)
    if latest is None:
        return False, None
    if latest.after.kind == Kind.MISSING and latest.at >= seen_at:
        undone = journal.get(latest.undoes) if latest.undoes else None
        was_a_restore = undone is not None and (bool(undone.code) or undone.remedy == "restore")
        return not was_a_restore, Intent.UNDONE
    was_repaired = latest.code and latest.before.kind == Kind.MISSING and time.time() - latest.at < DAY
    return False, Intent.DELETED_AGAIN if was_repaired else None
