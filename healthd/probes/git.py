"""What git knows about a file. Nothing here takes a lock, or runs a program that a repository names."""

import hashlib
import os
import re
import stat
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.model import FileState
from healthd.probes.files import is_within, or_none, signature

_TIMEOUT = 5
_SAFE = (
    *("--no-optional-locks", "--literal-pathspecs"),
    *("-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "-c", "log.showSignature=false"),
    *("-c", "log.follow=false"),
)
_LOG = ("log", "--format=%H", "--no-renames")
_WRITES = (*_LOG, "--diff-filter=AM")
_EVERYWHERE = ("--all", "--reflog")
_OLDER_COMMITS = 5
_STASHES = 10
_STASH_RECORDS = ("logs/refs/stash", "reftable/tables.list")
_SUBMODULE_MODE = 0o160000
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_CONVERSIONS = ("filter", "working-tree-encoding", "ident")
_INTENT_TO_ADD = 1 << 29
# `--debug` adds indented lines after each name. Should a git drop or reword them, the entries are still read.
_RECORD = re.compile(
    rb"(\S) (\d+) (\w+) (\d)\t([^\0]*)\0"
    rb"(?:  ctime.*\n  mtime: (\d+):(\d+)\n.*\tino: (\d+)\n.*\n  size: (\d+)\tflags: (\w+)\n)?(?:  .*\n)*"
)


class GitError(OSError):
    """git could not answer."""


class IndexEntry(NamedTuple):
    oid: str
    skip_worktree: bool
    unmerged: bool
    mode: int
    mtime_ns: int | None
    """Of the file that git last wrote or found to match. 0 if there has been none."""
    size: int
    inode: int

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_without_file(self) -> bool:
        """git put the entry there without writing the file, as `reset` and `stash pop` do."""
        return self.mtime_ns == 0

    def describes(self, state: FileState) -> bool:
        # git sets the size to 0 where the time alone could mislead it.
        return self.mtime_ns == state.mtime_ns and self.size in (0, len(state.data))


def blob_ids(data: bytes, like: str) -> list[str]:
    """The ids that git may give these bytes, in the hash that `like` uses. A checkout may convert the line ends."""
    algorithm = "sha256" if len(like) == 64 else "sha1"
    return [
        hashlib.new(algorithm, b"blob %d\0" % len(one) + one, usedforsecurity=False).hexdigest()
        for one in dict.fromkeys((data, data.replace(b"\r\n", b"\n")))
    ]


class Repository:
    def __init__(self, top: Path, git_dir: Path) -> None:
        self.top = top
        self.git_dir = git_dir
        common = _first_line(git_dir / "commondir")
        self.common_dir = Path(os.path.realpath(git_dir / common)) if common else git_dir
        self.index_file = git_dir / "index"
        self.refusal = ""
        """Why git could not list the index, when it was last asked to."""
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
    def is_linked_worktree(self) -> bool:
        return self.common_dir != self.git_dir

    @property
    def main_worktree(self) -> Path:
        return self.common_dir.parent if self.is_linked_worktree else self.top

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
        self.refusal = ""
        return cached[1].get(name)

    def read(self, name: str) -> bytes | None:
        """A blob by id, or by `revision:path`."""
        return self._run("cat-file", "blob", name, may_fail=True)

    def blob_of(self, data: bytes, like: IndexEntry | None = None) -> str | None:
        """The id under which git has these bytes. Any entry saves asking git for its hash."""
        is_sha256 = len(like.oid) == 64 if like else self._recall("rev-parse", "--show-object-format") == b"sha256\n"
        ids = blob_ids(data, "0" * (64 if is_sha256 else 40))
        return next((oid for oid in ids if self._run("cat-file", "-e", oid, may_fail=True) is not None), None)

    def conversion_of(self, path: Path) -> str:
        """The attribute, if there is one, by which the file's bytes differ from its blob's in more than line ends."""
        return _conversion(self._attributes(path))

    def checked_out(self, name: str, path: Path) -> bytes | None:
        """A blob with the line ends that a checkout would give it. Raises GitError where it would do more than that."""
        attributes = self._attributes(path)
        if attribute := _conversion(attributes):
            raise GitError(f"git's copy is not used, because the file has the {attribute} attribute")
        data = self.read(name)
        if data is None or data.startswith(_LFS_POINTER):
            return None
        is_plain = b"\r" not in data and b"\0" not in data
        return data.replace(b"\n", b"\r\n") if is_plain and self._wants_crlf(attributes) else data

    def is_in_submodule(self, path: Path, base: Path) -> bool:
        folders = (folder for folder in path.parents if folder != self.top and is_within(folder, self.top))
        return any((entry := self.entry(folder, base)) and entry.mode == _SUBMODULE_MODE for folder in folders)

    def committed_copies(self, path: Path) -> Iterator[bytes]:
        """The file in the latest commits that changed it, newest first."""
        log = self._run(*_WRITES, f"-{_OLDER_COMMITS}", "HEAD", "--", self.relative(path), may_fail=True)
        for commit in (log or b"").decode().split():
            if (data := self.checked_out(f"{commit}:{self.relative(path)}", path)) is not None:
                yield data

    def was_committed(self, path: Path, since: float | None, *, anywhere: bool = False) -> bool:
        """Whether a commit has added or changed the file: anywhere after `since`, or else on this branch."""
        reach = _after(since) if since is not None else _EVERYWHERE if anywhere else ("HEAD",)
        log = (*_WRITES, "-1", *reach, "--")
        return bool(self._recall(*log, self._top_folder(path)) and self._recall(*log, self.relative(path)))

    def was_deleted(self, path: Path, since: float) -> bool:
        """Whether a commit after `since` deleted the file, even one that has been taken back."""
        return self._is_in_log(path, "--diff-filter=D", *_after(since))

    def has_revision_without(self, path: Path) -> bool:
        return self._is_in_log(path, "--diff-filter=AD", "--min-parents=1", *_EVERYWHERE)

    def once_had(self, path: Path, oid: str) -> bool:
        return bool(self._recall(*_LOG, "-1", "-m", f"--find-object={oid}", *_EVERYWHERE, "--", self.relative(path)))

    def is_stashed(self, path: Path, since: float) -> bool:
        if not any(os.path.exists(self.common_dir / name) for name in _STASH_RECORDS):
            return False
        listing = self._recall("log", "-g", f"-{_STASHES}", "--format=%H %ct", "refs/stash", "--")
        stashes = [line.split() for line in listing.decode().splitlines()]
        trees = [commit + parent for commit, made in stashes if int(made) >= int(since) for parent in ("^3", "")]
        name, folder = b"\0" + os.fsencode(self.relative(path)) + b"\0", self._top_folder(path)
        return any(name in b"\0" + self._recall("ls-tree", "-rz", "--name-only", tree, "--", folder) for tree in trees)

    def ignores(self, path: Path) -> bool:
        name = f"./{self.relative(path)}"
        return self._run("--no-literal-pathspecs", "check-ignore", "-q", "--", name, may_fail=True) is not None

    def is_locked(self) -> bool:
        return os.path.lexists(self.git_dir / "index.lock")

    def tracked_names(self) -> list[str]:
        return os.fsdecode(self._run("ls-files", "-z") or b"").split("\0")[:-1]

    def _is_in_log(self, path: Path, *which: str) -> bool:
        log = ("log", "--format=", "--no-renames", "--name-only", "-z", "--full-history", *which)
        return os.fsencode(self.relative(path)) in self._recall(*log, "--", self._top_folder(path)).split(b"\0")

    def _top_folder(self, path: Path) -> str:
        return self.relative(path).partition("/")[0]

    def _recall(self, *arguments: str) -> bytes:
        """One answer serves a whole vanished folder. It holds until git's next command that writes."""
        now = [signature(self.git_dir), signature(self.index_file)]
        now += [signature(self.common_dir / name) for name in _STASH_RECORDS]
        was, answers = self._answers
        if was != now:
            answers = {}
            self._answers = (now, answers)
        if arguments not in answers:
            answers[arguments] = self._run(*arguments, may_fail=True) or b""
        return answers[arguments]

    def _attributes(self, path: Path) -> dict[str, str]:
        answer = self._run("check-attr", "-z", "text", "eol", *_CONVERSIONS, "--", self.relative(path))
        fields = os.fsdecode(answer or b"").split("\0")
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def _wants_crlf(self, attributes: dict[str, str]) -> bool:
        text, eol = attributes.get("text"), attributes.get("eol")
        if text == "unset" or eol in ("lf", "crlf"):
            return text != "unset" and eol == "crlf"
        return self._run("config", "--type=bool", "core.autocrlf", may_fail=True) == b"true\n"

    def _list(self, pattern: str) -> dict[str, IndexEntry]:
        entries = {}
        try:
            listing = self._run("--no-literal-pathspecs", "ls-files", "-t", "-s", "-z", "--debug", "--", pattern)
        except GitError as error:
            self.refusal = str(error)
            raise
        for tag, mode, oid, stage, name, seconds, nanoseconds, inode, size, flags in _RECORD.findall(listing or b""):
            has_time = seconds and not int(flags, 16) & _INTENT_TO_ADD
            mtime_ns = int(seconds) * 10**9 + int(nanoseconds) if has_time else None
            facts = (tag == b"S", stage != b"0", int(mode, 8), mtime_ns, int(size or 0), int(inode or 0))
            entries[os.fsdecode(name)] = IndexEntry(oid.decode(), *facts)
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


def _after(moment: float) -> tuple[str, ...]:
    return (*_EVERYWHERE, f"--since=@{int(moment) - 1} +0000")


def _conversion(attributes: dict[str, str]) -> str:
    return next((name for name in _CONVERSIONS if attributes.get(name, "unset") not in ("unspecified", "unset")), "")


def _first_line(path: Path) -> str:
    data = or_none(Path.read_bytes, path) if os.path.isfile(path) else None
    return os.fsdecode(data.partition(b"\n")[0].strip()) if data else ""
