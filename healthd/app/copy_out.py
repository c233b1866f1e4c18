"""Write a tree from the history into another folder. It only creates, so there is nothing to back up or undo."""

import os
from pathlib import Path

from fallbacks.durable import write_new
from healthd.errors import HealthdError, describe
from healthd.probes.files import is_within
from healthd.store import Store
from healthd.store.timeline import Tree
from healthd.system import progress
from healthd.system.platform import PLATFORM
from healthd.workspace.losses import some


def copy_out(store: Store, top: Path, tree: Tree, to: Path, *, dry_run: bool) -> tuple[list[str], list[str]]:
    """`to` takes the place of the folder `top`, or of the file's folder. Returns the new paths, and what is lost."""
    base = top.parent if str(top) in tree.files else top
    data = store.versions.read_all({one.sha for one in tree.files.values()})
    links = _links(top, tree, data)
    files = {path: one for path, one in tree.files.items() if not any(is_within(path, link) for link in links)}
    lacking = [path for path, one in files.items() if one.sha not in data]
    places = {path: to / Path(path).relative_to(base) for path in (*files, *links) if path not in lacking}
    for place in places.values():
        behind_a_link = (folder for folder in place.parents if folder != to and is_within(folder, to))
        if taken := place if os.path.lexists(place) else next(filter(Path.is_symlink, behind_a_link), None):
            raise HealthdError("exists", f"{taken} is there already, so nothing was copied. Name an empty folder.")
    try:
        for path, place in progress.each("Copying files", () if dry_run else places.items()):
            # Configs are verbatim, and may hold tokens.
            to.mkdir(0o700, parents=True, exist_ok=True)
            place.parent.mkdir(parents=True, exist_ok=True)
            if path in links:
                place.symlink_to(links[path])
            else:
                write_new(place, data[files[path].sha], files[path].mode or 0o600, durable=False)
        PLATFORM.flush_all([str(place) for path, place in places.items() if path in files and not dry_run])
    except OSError as error:
        raise HealthdError("write_failed", f"The copy in {to} is not whole: {describe(error)}.") from None
    return list(map(str, places.values())), [f"{some(lacking)}, since the store has no copy"] * bool(lacking)


def _links(top: Path, tree: Tree, data: dict[str, bytes]) -> dict[str, str]:
    """A link out of the tree would show the present, so what it led to is copied instead, if the store has that."""
    copied = [path for path, one in tree.files.items() if one.sha in data]
    links = {**tree.links, **{path: one.link for path, one in tree.files.items() if one.link}}
    kept: dict[str, str] = {}
    for path, text in sorted(links.items()):
        target = os.path.normpath(os.path.join(os.path.dirname(path), text))
        stays_inside = (
            not os.path.isabs(text) and is_within(target, top) and any(is_within(one, target) for one in copied)
        )
        is_inside = path != str(top) and is_within(path, top) and not any(is_within(path, one) for one in kept)
        if is_inside and (stays_inside or not any(is_within(one, path) for one in copied)):
            kept[path] = text
    return kept
