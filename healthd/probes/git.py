"""What git knows about a file. Nothing here takes a lock, or runs a program that a repository names."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.probes.files import is_within, signature

_TIMEOUT = 5
_SAFE = (
    *("--no-optional-locks", "--literal-pathspecs"),
    *("-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "-c", "log.showSignature=false"),
    *("-c", "log.follow=false"),
)
_WRITES = ("log", "--format=%H", "--no-renames", "--diff-filter=AM")
_OLDER_COMMITS = 5
_STASHES = 10
_STASH_RECORDS = ("logs/refs/stash", "reftable/tables.list")
_SUBMODULE_MODE = 0o160000
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class GitError(OSError):
    """git could not answer."""


class IndexEntry(NamedTuple):
    oid: str
    skip_worktree: bool
    unmerged: bool
    mode: int


def blob_id(data: bytes, like: str) -> str:
    """The id that git gives these bytes, in the hash that `like` uses."""
    algorithm = "sha256" if len(like) == 64 else "sha1"
    return hashlib.new(algorithm, b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


class Repository:
    def __init__(self, top: Path, git_dir: Path) -> None:
        self.top = top
        self.git_dir = git_dir
        common = _first_line(git_dir / "commondir")
        self.common_dir = Path(os.path.realpath(git_dir / common)) if common else git_dir
        self.index_file = git_dir / "index"
        self._listings: dict[str, tuple[int | None, dict[str, IndexEntry]]] = {}
        self._answers: tuple[list[int | None], dict[tuple[str, ...], bytes]] = ([], {})

    @classmethod
    def at(cls, folder: Path) -> "Repository | None":
        """The repository whose work tree starts exactly at `folder`."""
        git_dir = folder / ".git"
        if os.path.isfile(git_dir):
            git_dir = Path(os.path.realpath(folder / _first_line(git_dir).removeprefix("gitdir: ")))
        return cls(folder, git_dir) if os.path.isfile(git_dir / "HEAD") else None

    @classmethod
    def holding(cls, folder: Path) -> "Repository | None":
        return next(filter(None, map(cls.at, (folder, *folder.parents))), None)

    @property
    def main_worktree(self) -> Path:
        return self.common_dir.parent if self.common_dir != self.git_dir else self.top

    def is_genuine(self) -> bool:
        """False where `.git` merely points at some other folder, as a file in an unpacked archive could."""
        if self.git_dir == self.top / ".git":
            return not self.git_dir.is_symlink() and self.common_dir == self.git_dir
        if back := _first_line(self.git_dir / "gitdir"):
            is_worktree = self.git_dir.parent == self.common_dir / "worktrees"
            return is_worktree and os.path.realpath(self.git_dir / back) == str(self.top / ".git")
        outer = Repository.holding(self.top.parent)
        return outer is not None and is_within(self.common_dir, outer.common_dir / "modules")

    def relative(self, path: Path) -> str:
        return str(path)[len(str(self.top).rstrip("/")) + 1 :]

    def entry(self, path: Path, base: Path) -> IndexEntry | None:
        """The index's entry. One listing serves all the files in `base`, and one each folder in it."""
        name = self.relative(path)
        names = name.split("/")
        depth = max(0, len(base.parts) - len(self.top.parts)) if is_within(path, base) else len(names) - 1
        folder = re.sub(r"([][*?\\])", r"\\\1", "".join(f"{part}/" for part in names[:-1][: depth + 1]))
        pattern = f":(glob){folder}{'**' if len(names) > depth + 1 else '*'}"
        now = signature(self.index_file)
        cached = self._listings.get(pattern)
        if cached is None or cached[0] != now:
            cached = self._listings[pattern] = (now, self._list(pattern))
        return cached[1].get(name)

    def read(self, name: str) -> bytes | None:
        """A blob by id, or by `revision:path`."""
        return self._run("cat-file", "blob", name, may_fail=True)

    def checked_out(self, name: str, path: Path) -> bytes | None:
        """A blob with the line ends that a checkout would give it. No filter is run."""
        data = self.read(name)
        if data is None or data.startswith(_LFS_POINTER):
            return None
        is_plain = b"\r" not in data and b"\0" not in data
        return data.replace(b"\n", b"\r\n") if is_plain and self._wants_crlf(path) else data

    def is_in_submodule(self, path: Path, base: Path) -> bool:
        folders = (folder for folder in path.parents if folder != self.top and is_within(folder, self.top))
        return any((entry := self.entry(folder, base)) and entry.mode == _SUBMODULE_MODE for folder in folders)

    def committed_copies(self, path: Path) -> Iterator[bytes]:
        """The file in the latest commits that changed it, newest first."""
        log = self._run(*_WRITES, f"-{_OLDER_COMMITS}", "HEAD", "--", self.relative(path), may_fail=True)
        for commit in (log or b"").decode().split():
            if (data := self.checked_out(f"{commit}:{self.relative(path)}", path)) is not None:
                yield data

    def was_committed(self, path: Path, since: float | None) -> bool:
        """Whether a commit has added or changed the file: anywhere after `since`, or else on this branch."""
        reach = ["HEAD"] if since is None else ["--all", "--reflog", f"--since=@{int(since) - 1} +0000"]
        log = (*_WRITES, "-1", *reach, "--")
        return bool(self._recall(*log, self._top_folder(path)) and self._recall(*log, self.relative(path)))

    def is_stashed(self, path: Path, since: float) -> bool:
        if not any(os.path.exists(self.common_dir / name) for name in _STASH_RECORDS):
            return False
        listing = self._recall("log", "-g", f"-{_STASHES}", "--format=%H %ct", "refs/stash", "--")
        stashes = [line.split() for line in listing.decode().splitlines()]
        trees = [commit + parent for commit, made in stashes if int(made) >= int(since) for parent in ("^3", "")]
        name, folder = b"\0" + os.fsencode(self.relative(path)) + b"\0", self._top_folder(path)
        return any(name in b"\0" + self._recall("ls-tree", "-rz", "--name-only", tree, "--", folder) for tree in trees)

    def is_at_work(self) -> bool:
        """Whether a live git holds the index, which may then lag behind the files."""
        if not os.path.lexists(self.git_dir / "index.lock"):
            return False
        import psutil

        for process in psutil.process_iter(["name"]):
            try:
                if str(process.info["name"]).startswith("git") and is_within(process.cwd(), self.top):
                    return True
            except psutil.Error:
                continue
        return False

    def _top_folder(self, path: Path) -> str:
        return self.relative(path).partition("/")[0]

    def _recall(self, *arguments: str) -> bytes:
        """One answer serves a whole vanished folder. It holds until git moves the index or the stash."""
        now = [signature(self.index_file), *(signature(self.common_dir / name) for name in _STASH_RECORDS)]
        was, answers = self._answers
        if was != now:
            answers = {}
            self._answers = (now, answers)
        if arguments not in answers:
            answers[arguments] = self._run(*arguments, may_fail=True) or b""
        return answers[arguments]

    def _wants_crlf(self, path: Path) -> bool:
        answer = self._run("check-attr", "-z", "text", "eol", "--", self.relative(path), may_fail=True) or b""
        text, eol = answer.split(b"\0")[2::3] or (b"unset", b"")
        if text == b"unset" or eol in (b"lf", b"crlf"):
            return text != b"unset" and eol == b"crlf"
        return self._run("config", "--type=bool", "core.autocrlf", may_fail=True) == b"true\n"

    def _list(self, pattern: str) -> dict[str, IndexEntry]:
        entries = {}
        listing = self._run("--no-literal-pathspecs", "ls-files", "-t", "-s", "-z", "--", pattern)
        for record in (listing or b"").split(b"\0")[:-1]:
            facts, _, name = record.partition(b"\t")
            tag, mode, oid, stage = facts.decode().split()
            entries[os.fsdecode(name)] = IndexEntry(oid, tag == "S", stage != "0", int(mode, 8))
        return entries

    def _run(self, *arguments: str, may_fail: bool = False) -> bytes | None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        try:
            done = subprocess.run(
                ["git", *_SAFE, *arguments],
                cwd=self.top,
                env={**environment, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitError(f"git could not be run: {error}") from None
        if done.returncode and not may_fail:
            raise GitError(done.stderr.decode(errors="replace").partition("\n")[0])
        return None if done.returncode else done.stdout


def _first_line(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes().partition(b"\n")[0].strip()) if os.path.isfile(path) else ""
    except OSError:
        return ""
