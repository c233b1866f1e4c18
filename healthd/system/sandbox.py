"""Run another program in a passing home, with an empty environment, a time limit, and where possible no network."""

import contextlib
import functools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import psutil

_PREFIX = "healthd-asking-"
_SYSTEM_PATH = "/usr/bin:/bin"
_NO_NETWORK = ("--map-current-user", "--net")
# For where no namespace can be had. Nothing can listen on port 0.
_NO_PROXY_ANSWERS = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), "http://127.0.0.1:0")
_MOST_OUTPUT = 2**21
_MOST_MEMORY = 2**31
_LOOK_SECONDS = 0.2
_LEFT_OVER_SECONDS = 7200


class Output(NamedTuple):
    status: int
    out: str
    err: str


class Sandbox:
    """Only `helpers`, such as its interpreter, are on the program's PATH. A shell script also gets the system's."""

    def __init__(self, program: Path, helpers: Sequence[Path], seconds: float, is_script: bool) -> None:
        self._program, self._helpers, self._is_script = program, helpers, is_script
        self._ends = time.monotonic() + seconds

    def __enter__(self) -> "Sandbox":
        _remove_left_overs()
        self._root = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self.home, self.work = self._root / "home", self._root / "work"
        try:
            for name in ("home", "work/.git", "tmp", "bin"):
                (self._root / name).mkdir(parents=True)
            # With these, a program does not look for a project's files in the folders above, which anyone can write.
            self.write(self.work / ".git/HEAD", "ref: refs/heads/main\n")
            self.write(self.work / ".env", "")
            for helper in self._helpers:
                (self._root / "bin" / helper.name).symlink_to(helper)
        except OSError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._root, ignore_errors=True)

    @property
    def seconds_left(self) -> float:
        return self._ends - time.monotonic()

    def write(self, path: Path, text: str) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", "replace", newline="")
        return path

    def run(self, *arguments: str, variables: Mapping[str, str] | None = None, input: str = "") -> Output:
        """In `work`. Raises TimeoutError once the sandbox's time is up, or another OSError."""
        path = f"{self._root}/bin" + (f":{_SYSTEM_PATH}" if self._is_script else "")
        folders = {"HOME": str(self.home), "PATH": path, "TMPDIR": f"{self._root}/tmp"}
        environment = {**_NO_PROXY_ANSWERS, "NO_COLOR": "1", **folders, **(variables or {})}
        with (
            self.write(self._root / "in", input).open("rb") as stdin,
            (self._root / "out").open("w+b") as out,
            (self._root / "err").open("w+b") as err,
        ):
            process = subprocess.Popen(
                [*_without_network(), self._program, *arguments],
                stdin=stdin,
                stdout=out,
                stderr=err,
                cwd=self.work,
                env=environment,
                start_new_session=True,
            )
            try:
                return Output(self._wait(process), _read(out), _read(err))
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def _wait(self, process: "subprocess.Popen[bytes]") -> int:
        while self.seconds_left > 0:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(min(_LOOK_SECONDS, self.seconds_left))
            if _memory_of(process.pid) > _MOST_MEMORY:
                raise ChildProcessError(f"it took over {_MOST_MEMORY >> 30} GiB of memory")
        raise TimeoutError


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MOST_OUTPUT).decode(errors="replace")


def _memory_of(pid: int) -> int:
    try:
        process = psutil.Process(pid)
        return sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
    except psutil.Error:
        return 0


@functools.cache
def _without_network() -> tuple[str, ...]:
    """The words that start a command in a network namespace of its own, where the system allows that."""
    if unshare := shutil.which("unshare", path=_SYSTEM_PATH):
        probe = subprocess.run([unshare, *_NO_NETWORK, "true"], env={"PATH": _SYSTEM_PATH}, capture_output=True)
        if probe.returncode == 0:
            return unshare, *_NO_NETWORK
    return ()


def _remove_left_overs() -> None:
    """A healthd that was killed may have left a copy of a config."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            status = folder.lstat()
            if status.st_uid == os.geteuid() and time.time() - status.st_mtime > _LEFT_OVER_SECONDS:
                shutil.rmtree(folder)
