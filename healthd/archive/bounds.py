"""Where a record may lead a restore. The export keeps to these rules, and the import refuses what does not."""

import functools
import os
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from healthd.archive.records import HOME_SCOPE, File, FolderLink, Record, is_path
from healthd.probes.files import answers, is_within, or_none
from healthd.store import Store
from healthd.system import places
from healthd.system.folders import spares_of_own

_MOST_STEPS, _MOST_ROUNDS, _MOST_NESTED = 20_000, 8, 40
_CACHED_FOLDERS = 256


class Link(NamedTuple):
    path: str
    text: str


_Places = dict[str, Link | None]
"""Where a name may lead, each with the last of the archive's links on the way there."""


class _TangleError(Exception):
    """There are too many ways through the links to try them all."""


def links_in(records: Iterable[Record]) -> set[Link]:
    return {Link(one.path, one.link) for one in records if isinstance(one, File | FolderLink) and one.link is not None}


def own_state(store: Store) -> list[str]:
    """What healthd keeps for itself on this machine."""
    spares = [spare.path for spare in spares_of_own(store.home, durable=False)]
    registry = Path(places.user_settings_file()).with_name("workspaces.json")
    own = [store.home, *spares, Path(places.cache_home()), registry]
    return sorted({name for path in own for name in (str(path), os.path.realpath(path))})


class Bounds:
    """A restore may mix times, and may find a link's place taken. So each link counts as both there and not there."""

    def __init__(self, home: str, own: Sequence[str], links: set[Link], *, on_disk: bool = False) -> None:
        """With `on_disk`, this machine's links are followed too. Where they alone lead is their owner's choice."""
        self.cut: set[Link] = set()
        self._home = home
        self._own = tuple(f"{_folded(path)}/" for path in own)
        self._on_disk = on_disk
        self._is_tangled, self._steps = False, 0
        self._links = {link for link in links if self._text_on_disk(link.path) != link.text}
        self._of_folder = functools.lru_cache(_CACHED_FOLDERS)(lambda folder: self._walk({"/": None}, folder, ()))
        self._index()

    def fault_in(self, record: Record) -> str:
        """What is wrong with its path, by name alone."""
        if not is_path(record.path):
            return "is not a plain, absolute path"
        if is_within(self._home, record.path):
            return "would take the place of the home"
        if record.scope != HOME_SCOPE and (record.path == record.scope or not is_within(record.path, record.scope)):
            return f"lies outside its workspace {record.scope}"
        return self.why_forbidden(record.path)

    def why_forbidden(self, place: str) -> str:
        folded = f"{_folded(place)}/"
        if "/.git/" in folded:
            return "lies inside .git"
        return "lies inside healthd's own state" if folded.startswith(self._own) else ""

    def escapes(self, record: Record) -> dict[Link, str]:
        """The links that could lead a restore of it out of bounds, and where to."""
        has_bytes = isinstance(record, File) and record.copied
        if not self._links or not isinstance(record, File | FolderLink) or not (has_bytes or record.link):
            return {}
        if self._is_tangled:
            return dict.fromkeys(self._links, "more places than can be checked")
        # A plain file whose name is a link at another time: healthd never writes through that out of a workspace.
        is_followed = has_bytes and (record.link or record.scope == HOME_SCOPE or is_within(self._home, record.scope))
        try:
            reached = self._places(record.path, follow=bool(is_followed))
        except _TangleError:
            self._is_tangled = True
            return self.escapes(record)
        return {link: place for place, link in reached.items() if link and not self._allows(record, place)}

    def cut_links(self, files: Callable[[], Iterable[File]]) -> None:
        """Give up each link that would take a file's bytes out of bounds."""
        while self._links and (links := {link for one in files() if one.copied for link in self.escapes(one)}):
            self.cut |= links
            self._links -= links
            self._index()

    def confined(self, record: Record) -> Record | None:
        """After `cut_links`. A link that would itself be made out of bounds is dropped."""
        if not isinstance(record, File | FolderLink) or record.link is None:
            return record
        if Link(record.path, record.link) in self.cut:
            return None if isinstance(record, FolderLink) else record._replace(link=None)
        return None if self.escapes(record) else record

    def _allows(self, record: Record, place: str) -> bool:
        if place == record.path:
            return True
        if self.why_forbidden(place):
            return False
        if record.scope != HOME_SCOPE and not is_within(place, record.scope):
            return False
        return is_within(place, self._home) or (record.scope != HOME_SCOPE and not is_within(record.path, self._home))

    def _index(self) -> None:
        """A link that lies below another is also found where that one leads."""
        self._at: dict[str, set[Link]] = {}
        self._is_tangled = True
        for _ in range(_MOST_ROUNDS):
            self._of_folder.cache_clear()
            found: dict[str, set[Link]] = {}
            try:
                for link in sorted(self._links):
                    for place in self._places(link.path, follow=False):
                        found.setdefault(_folded(place), set()).add(link)
            except _TangleError:
                return
            if found == self._at:
                self._is_tangled = False
                return
            self._at = found

    def _places(self, path: str, *, follow: bool) -> _Places:
        folder, name = os.path.split(path)
        self._steps = 0
        folders = self._of_folder(folder)
        self._steps = 0
        if follow:
            return self._walk(folders, name, ())
        return {os.path.join(place, name): link for place, link in folders.items()}

    def _walk(self, start: _Places, text: str, inside: tuple[str, ...]) -> _Places:
        """`inside` holds the links that are being followed. To meet one again is a loop, which leads nowhere."""
        for name in text.split("/"):
            if name in ("", "."):
                continue
            reached: _Places = {}
            for folder, via in start.items():
                self._steps += 1
                if self._steps > _MOST_STEPS or len(inside) > _MOST_NESTED:
                    raise _TangleError
                entry = {os.path.dirname(folder): via} if name == ".." else self._enter(folder, name, via, inside)
                _add(reached, entry)
            start = reached
        return start

    def _enter(self, folder: str, name: str, via: Link | None, inside: tuple[str, ...]) -> _Places:
        place = os.path.join(folder, name)
        reached: _Places = {place: via}
        if place not in inside:
            ways: list[tuple[str | None, Link | None]] = [(self._text_on_disk(place), via)]
            ways += [(link.text, link) for link in sorted(self._at.get(_folded(place), ()))]
            for text, last in ways:
                if text:
                    _add(reached, self._walk({"/" if text[0] == "/" else folder: last}, text, (*inside, place)))
        return reached

    def _text_on_disk(self, path: str) -> str | None:
        return or_none(os.readlink, path) if self._on_disk and answers(path) else None


def _add(reached: _Places, more: _Places) -> None:
    for place, link in more.items():
        reached[place] = reached.get(place) or link


def _folded(path: str) -> str:
    """Some file systems take two spellings for one name."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFD", path).casefold()
