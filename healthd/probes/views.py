"""What a survey saw of a folder, so that a change to names it does not care about calls for no other."""

import os
from collections.abc import Callable
from operator import attrgetter

from healthd.probes.files import or_none, signature
from healthd.system.deadline import entries_of

Wants = Callable[[str, bool], bool]
"""Takes a name, and whether it is a folder."""
Entry = os.DirEntry[str]
_NAME = attrgetter("name")


class View:
    __slots__ = ("_digest", "_signature", "folder", "wants")

    def __init__(self, folder: str, wants: Wants) -> None:
        self.folder, self.wants = folder, wants
        self._signature: int | None = None
        self._digest = 0

    def read(self) -> tuple[list[Entry], list[str]]:
        """The entries that are wanted, in order, and the names of all."""
        self._signature = signature(self.folder)
        everything = [] if self._signature is None else or_none(entries_of, self.folder) or []
        wants = self.wants
        entries = sorted([one for one in everything if wants(one.name, one.is_dir(follow_symlinks=False))], key=_NAME)
        self._digest = hash(tuple([one.name if one.is_file(follow_symlinks=False) else _key(one) for one in entries]))
        return entries, [one.name for one in everything]

    def has_changed(self) -> bool:
        if signature(self.folder) == self._signature:
            return False
        now = View(self.folder, self.wants)
        now.read()
        if now._digest == self._digest:
            self._signature = now._signature
        return now._digest != self._digest


def _key(entry: Entry) -> tuple[str, str | None]:
    return entry.name, or_none(os.readlink, entry.path) if entry.is_symlink() else None
