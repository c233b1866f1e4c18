"""What a workspace's files name runs only after its user has seen it and agreed. Nothing else decides that."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path

from healthd.model import sha_of
from healthd.probes.git import Repository
from healthd.store import Store, StoreError

_TOPIC = "trust"


def fingerprint(named: object) -> str:
    """Of all that decides what runs, or where a request goes, as the file spells it."""
    return sha_of(json.dumps(named, sort_keys=True).encode())


def of_link(name: str) -> str:
    """For a link to the config of this name in a parent folder."""
    return fingerprint({"link to a parent's": name})


def is_trusted(store: Store, root: Path, fingerprint: str) -> bool:
    with contextlib.suppress(StoreError):
        if (own := store.notes.get(root, _TOPIC, fingerprint)) is not None:
            return bool(own)
        main = _in_main_worktree(root)
        return main is not None and bool(store.notes.get(main, _TOPIC, fingerprint))
    return False


def grant(store: Store, root: Path, fingerprints: Iterable[str]) -> None:
    with store.db.transaction():
        for one in fingerprints:
            store.notes.put(root, _TOPIC, one, True)


def revoke(store: Store, root: Path) -> None:
    """A linked worktree also gives up what it has inherited so far."""
    main = _in_main_worktree(root)
    with store.db.transaction():
        store.notes.clear(root, _TOPIC)
        for one in store.notes.on(main, _TOPIC) if main else ():
            store.notes.put(root, _TOPIC, one, False)


def _in_main_worktree(root: Path) -> Path | None:
    """The same folder there, if `root` is in a linked worktree that git itself made."""
    repository = Repository.holding(root)
    if repository is None or repository.main_worktree == repository.top or not repository.is_genuine():
        return None
    # A bare repository has no main worktree: the folder around it is someone else's.
    return repository.main_worktree / root.relative_to(repository.top) if repository.common_dir.name == ".git" else None
