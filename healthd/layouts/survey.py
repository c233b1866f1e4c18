"""A layout's view of a folder, and what it declares there.

A layout reads only through its Survey. That way a damaged config still names its files, from an earlier
copy, and the daemon knows which changes call for a new survey.
"""

import bisect
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from fallbacks.formats import Format, LimitError, ParseError, decode_text, format_for, parse
from fallbacks.shapes import is_blank, is_garbage, is_zero_filled
from healthd.errors import HealthdError
from healthd.layouts.declarations import Declaration
from healthd.layouts.keeping import Keep
from healthd.model import Resource, Role
from healthd.probes import globs
from healthd.probes.files import answers, exists, is_folder, read_state, signature
from healthd.probes.names import is_wanted_folder
from healthd.probes.views import Entry, View, Wants
from healthd.system import places

if TYPE_CHECKING:
    # A hook may need the agents' declarations, and cannot afford pydantic.
    from healthd.settings import Settings

T = TypeVar("T")
MAX_FILES = 100_000
MAX_DEPTH = 100
"""Of the folders in a path that is walked."""


class Survey:
    def __init__(
        self,
        root: Path,
        settings: "Settings",
        remembered: Iterable[Path | str] = (),
        earlier_copies: Callable[[Path], Iterable[bytes]] = lambda _: (),
        *,
        follows_references: bool = True,
    ) -> None:
        self.root = root
        self.is_at_home = str(root) == places.user_home()
        self.settings = settings
        self.follows_references = follows_references
        """Without it, no file is read for the scripts and imports that it names."""
        self.remembers_kept = True
        """Without it, of a folder that is kept whole only the files that are there are declared."""
        self.resources: dict[str, Resource] = {}
        self.declarations: list[Declaration] = []
        self.links: set[str] = set()
        """Links inside guarded folders that are kept as links alone: they lead to a folder, or to nothing."""
        self.inputs: dict[str, int | None] = {}
        """The signature of each file that was read."""
        self.probes: dict[str, bool] = {}
        """Whether each path that was asked about was there."""
        self.listings: dict[str, tuple[int | None, set[str]]] = {}
        """For each folder that was listed, its signature and the names looked for."""
        self.trees: list[tuple[str, Keep]] = []
        """The folders that are kept whole. They are walked last, so any other declaration of a file stands."""
        self.views: list[View] = []
        self.unwatched: set[str] = set()
        """Folders on the way to guarded ones, in which other things change all the time."""
        self.awaited: set[str] = set()
        """Folders that may appear in those."""
        self.sought: dict[str, str] = {}
        """The names of instructions that count in any subfolder, each with its layout."""
        self.searched: list[View] = []
        """Folders that were only searched. They are not watched, but looked at in turn."""
        self.doubts: list[Callable[[], bool]] = []
        """Each says whether an answer of `asking` has changed."""
        self._real_folders = {"/": "/"}
        self._remembered = sorted(map(str, remembered))
        self.earlier_copies = earlier_copies

    def exists(self, path: Path) -> bool:
        return self.probes.setdefault(str(path), exists(path))

    def has(self, path: Path) -> bool:
        """Whether the file or folder is there, or was, and nobody meant it to go."""
        return self.exists(path) or self.remembers(path) or self._remembers_under(str(path))

    def remembers(self, path: Path | str) -> bool:
        index = bisect.bisect_left(self._remembered, str(path))
        return self._remembered[index : index + 1] == [str(path)]

    def files(self, folder: Path, pattern: str) -> list[Path]:
        """The files that match a glob pattern, and those that did until they vanished."""
        parts, depth = globs.split(pattern), len(str(folder).rstrip("/")) + 1
        found = set(globs.find(str(folder), parts, self._looked_into))
        gone = (path for path in self.remembered_under(folder) if path not in found)
        found.update([path for path in gone if globs.path_matches(path[depth:].split("/"), parts)])
        return [Path(path) for path in sorted(found)]

    def look(self, folder: str, wants: Wants, *, may_hang: bool = True) -> tuple[list[Entry], list[str]]:
        """The entries that are wanted, and the names of all. Only a change to the former calls for a new survey."""
        self.views.append(view := View(folder, wants))
        return view.read(may_hang=may_hang)

    def folders_in(self, folder: Path | str, start: str = "") -> list[str]:
        """Those whose names have that start, and those that did until they vanished."""
        stem = f"{str(folder).rstrip('/')}/"
        entries = self.look(str(folder), lambda name, _: name.startswith(start) and is_wanted_folder(name))[0]
        found = {one.path for one in entries if one.is_dir(follow_symlinks=False) or is_folder(one.path)}
        index = bisect.bisect_left(self._remembered, stem + start)
        while index < len(self._remembered) and (path := self._remembered[index]).startswith(stem + start):
            name, slash, _ = path[len(stem) :].partition("/")
            found.update([stem + name] * bool(slash))
            index = bisect.bisect_left(self._remembered, f"{stem}{name}0") if slash else index + 1
        return sorted(found)

    def has_unwatched(self, folder: str) -> bool:
        """`has`, for a path whose folder is too busy to be watched."""
        self.unwatched.add(os.path.dirname(folder))
        if exists(folder):
            return True
        self.awaited.add(folder)
        return self._remembers_under(folder)

    def real_folder(self, folder: str) -> str:
        """`os.path.realpath`, which looks at each folder only once."""
        if folder not in self._real_folders:
            above, name = os.path.split(folder)
            path = os.path.join(self.real_folder(above), name)
            self._real_folders[folder] = os.path.realpath(path) if answers(path) and os.path.islink(path) else path
        return self._real_folders[folder]

    def asking(self, question: Callable[[], T]) -> T:
        """Its answer now. Nothing is watched for it: it is asked again on schedule."""
        answer = question()
        self.doubts.append(lambda: question() != answer)
        return answer

    def search_for(self, layout: str, *names: str) -> None:
        self.sought = dict.fromkeys(names, layout) | self.sought

    def keep(self, folder: Path | str, rule: Keep) -> None:
        self.trees.append((str(folder), rule))

    def text(self, path: Path) -> str:
        return next((decode_text(data) for data in self._copies(path) if not is_garbage(data)), "")

    def document(self, path: Path, format: Format | None = None) -> Any:
        """The parsed content, or None."""
        for data in self._copies(path):
            try:
                return parse(decode_text(data).encode(), format or format_for(path.name))
            except (ParseError, LimitError):
                continue
        return None

    def guard(self, path: Path, role: Role, format: Format | None = None, **facts: Any) -> None:
        """Declare a file; `facts` are the other fields of Resource. The first declaration of a path stands."""
        if str(path) not in self.resources:
            if len(self.resources) >= MAX_FILES:
                raise HealthdError("limit", f"{self.root} has over {MAX_FILES} files to guard.")
            self.resources[str(path)] = Resource(path, role, format or format_for(path.name), **facts)

    def guard_if_present(self, path: Path, role: Role, format: Format | None = None, **facts: Any) -> None:
        if self.has(path):
            self.guard(path, role, format, **facts)

    def declare(self, declaration: Declaration) -> None:
        self.declarations.append(declaration)

    def _copies(self, path: Path) -> Iterator[bytes]:
        self.inputs.setdefault(str(path), signature(path))
        data = read_state(path).data
        if not is_blank(data) and not is_zero_filled(data):
            yield data
        yield from self.earlier_copies(path)

    def _looked_into(self, folder: str, part: str) -> None:
        if folder not in self.listings:
            self.listings[folder] = (signature(folder), set())
        self.listings[folder][1].add(part)

    def _remembers_under(self, folder: str) -> bool:
        stem = f"{folder.rstrip('/')}/"
        index = bisect.bisect_left(self._remembered, stem)
        return index < len(self._remembered) and self._remembered[index].startswith(stem)

    def remembered_under(self, folder: Path | str) -> list[str]:
        stem = str(folder).rstrip("/")
        # "0" is the character after "/".
        start, end = (bisect.bisect_left(self._remembered, stem + last) for last in "/0")
        return self._remembered[start:end]


def moved_to(variable: str, home: Path | None = None) -> Path | None:
    """Where a variable has moved some files, if it is set. List it in the layout's `path_variables`."""
    value = os.environ.get(variable, "").strip()
    return absolute(value, home) if value not in ("", "undefined", "null") else None


def absolute(name: str, home: Path | None = None) -> Path:
    """`home` is what `~` stands for, where that is not the user's home."""
    if home and (name == "~" or name.startswith("~/")):
        name = f"{home}{name[1:]}"
    return Path(os.path.abspath(os.path.expanduser(name)))


def join(folder: Path, reference: str) -> Path:
    """A path as a file names it, with either kind of slash."""
    return Path(os.path.normpath(folder / reference.replace("\\", "/").replace("\0", "")))
