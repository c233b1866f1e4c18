"""What a survey saw of a folder, so that a change to names it does not care about calls for no other."""

import os
from collections.abc import Callable
from operator import attrgetter

from healthd.probes.files import is_folder, or_none, signature, signature_from
from healthd.system.deadline import entries_of

Wants = Callable[[str, bool], bool]
"""Takes a name, and whether it is a folder or a link to one."""
Entry = os.DirEntry[str]
_NAME = attrgetter("name")


class View:
    __slots__ = ("_digest", "_has_changed", "_signature", "folder", "wants")

    def __init__(self, folder: str, wants: Wants) -> None:
        self.folder, self.wants = folder, wants
        self._signature: int | None = None
        self._digest, self._has_changed = 0, False

    def read(self, *, may_hang: bool = True) -> tuple[list[Entry], list[str]]:
        """The entries that are wanted, in order, and the names of all."""
        everything: list[Entry] = []
        try:
            self._signature = signature(self.folder) if may_hang else signature_from(os.stat(self.folder))
            everything = entries_of(self.folder) if may_hang else list(os.scandir(self.folder))
        except OSError:
            pass
        wants = self.wants
        entries = [
            one for one in everything if wants(one.name, is_folder(one.path) if one.is_symlink() else one.is_dir())
        ]
        entries.sort(key=_NAME)
        self._digest = hash(tuple([one.name if one.is_file(follow_symlinks=False) else _key(one) for one in entries]))
        return entries, [one.name for one in everything]

    def has_changed(self) -> bool:
        """Once it has, the folder is not listed again, however many more files arrive."""
        if not self._has_changed and signature(self.folder) != self._signature:
            now = View(self.folder, self.wants)
            now.read()
            self._has_changed |= now._digest != self._digest
            self._signature = now._signature
        return self._has_changed


def _key(entry: Entry) -> tuple[str, str | None]:
    return entry.name, or_none(os.readlink, entry.path) if entry.is_symlink() else None
