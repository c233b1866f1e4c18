"""Run a command with its input, output and signals passed through, and keep a copy of what it printed."""

import contextlib
import os
import selectors
import signal
import stat
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from healthd.system.waiting import wait_until

TIMED_OUT, NOT_EXECUTABLE, NOT_FOUND = 124, 126, 127
_CHUNK = 2**16
_KEPT_BYTES = 2 * 2**20
_GRACE_SECONDS = 2.0
_LINGER_SECONDS = 0.2
_TICK_SECONDS = 0.05
_PASSED_ON = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


class Run(NamedTuple):
    status: int
    """As a shell gives it."""
    output: str


class Runner:
    """Runs one command, as often as asked, each time with the same standard input."""

    def __init__(self, command: Sequence[str], folder: Path, out: IO[bytes], err: IO[bytes]) -> None:
        self._command, self._folder, self._out, self._err = command, folder, out, err
        self._process: subprocess.Popen[bytes] | None = None
        self._cleanup = contextlib.ExitStack()
        self._spool: IO[bytes] | None = None
        self._start: int | None = None
        self.interrupted = 0
        """The signal that told healthd to stop."""

    def __enter__(self) -> "Runner":
        with contextlib.suppress(OSError):
            mode = os.fstat(0).st_mode
            if stat.S_ISREG(mode):
                self._start = os.lseek(0, 0, os.SEEK_CUR)
            elif stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
                self._spool = self._cleanup.enter_context(tempfile.TemporaryFile(buffering=0))
        if threading.current_thread() is threading.main_thread():
            for number in (one for one in _PASSED_ON if signal.getsignal(one) != signal.SIG_IGN):
                self._cleanup.callback(signal.signal, number, signal.signal(number, self._pass_on))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def sleep(self, seconds: float) -> None:
        wait_until(lambda: self.interrupted, seconds, _TICK_SECONDS)

    def run(self, timeout: float | None) -> Run:
        if self.interrupted:
            return Run(128 + self.interrupted, "")
        if self._start is not None:
            os.lseek(0, self._start, os.SEEK_SET)
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                self._command, 0, cwd=self._folder, stdin=pipe if self._spool else None, stdout=pipe, stderr=pipe
            )
        except OSError as error:
            is_absent = isinstance(error, FileNotFoundError)
            message = f"{self._command[0]}: {'command not found' if is_absent else error.strerror}\n"
            self._err.write(os.fsencode(message))
            self._err.flush()
            return Run(NOT_FOUND if is_absent else NOT_EXECUTABLE, message)
        self._process = process
        if self.interrupted:
            # It came while the process was starting.
            process.send_signal(self.interrupted)
        with process:
            output, timed_out = self._relay(process, time.monotonic() + timeout if timeout else float("inf"))
        status = TIMED_OUT if timed_out else process.returncode if process.returncode >= 0 else 128 - process.returncode
        return Run(status, output.decode(errors="replace"))

    def _relay(self, process: subprocess.Popen[bytes], deadline: float) -> tuple[bytearray, bool]:
        output, timed_out, ended = bytearray(), False, float("inf")
        feed = _Feed(self._spool, process.stdin) if self._spool and process.stdin else None
        with selectors.PollSelector() as selector:
            for source, sink in ((process.stdout, self._out), (process.stderr, self._err)):
                selector.register(source, selectors.EVENT_READ, sink)  # type: ignore[arg-type]
            while process.poll() is None or selector.get_map():
                if process.returncode is None and time.monotonic() > deadline:
                    timed_out = True
                    _end(process)
                is_feeding = feed is not None and feed.step()
                ready = selector.select(0 if is_feeding else _TICK_SECONDS if selector.get_map() else 0.002)
                for key, _ in ready:
                    data = os.read(key.fd, _CHUNK)
                    output += data
                    if not data or not _forward(data, key.data):
                        selector.unregister(key.fileobj)
                        key.fileobj.close()  # type: ignore[union-attr]
                if len(output) > 2 * _KEPT_BYTES:
                    del output[_KEPT_BYTES // 2 : -_KEPT_BYTES // 2]
                if process.returncode is not None:
                    # Something that it left in the background may hold the pipes for ever.
                    if time.monotonic() > ended + _LINGER_SECONDS:
                        break
                    ended = min(ended, time.monotonic())
        return output, timed_out

    def _pass_on(self, number: int, _: object) -> None:
        self.interrupted = number
        if self._process:
            self._process.send_signal(number)


class _Feed:
    """Gives a process what has come from standard input so far, and then what still comes."""

    def __init__(self, spool: IO[bytes], pipe: IO[bytes]) -> None:
        self._spool, self._pipe, self._sent = spool, pipe, 0
        os.set_blocking(pipe.fileno(), False)

    def step(self) -> bool:
        """Returns whether there may be more to do at once."""
        if self._pipe.closed:
            return False
        data = os.pread(self._spool.fileno(), _CHUNK, self._sent)
        if not data:
            if not _is_ready(0, selectors.EVENT_READ, 0):
                return False
            data = os.read(0, _CHUNK)
            self._spool.write(data)
        try:
            if data and _is_ready(self._pipe.fileno(), selectors.EVENT_WRITE, 0.002):
                self._sent += os.write(self._pipe.fileno(), data)
        except BlockingIOError:
            pass
        except BrokenPipeError:
            data = b""
        if not data:
            self._pipe.close()
        return bool(data)


def _is_ready(descriptor: int, event: int, seconds: float) -> bool:
    with selectors.PollSelector() as selector:
        selector.register(descriptor, event)
        return bool(selector.select(seconds))


def _forward(data: bytes, sink: IO[bytes]) -> bool:
    try:
        sink.write(data)
        sink.flush()
    except BrokenPipeError:
        # Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sink.fileno())
        return False
    return True


def _end(process: subprocess.Popen[bytes]) -> None:
    """End it and all that it started, one by one: it shares healthd's process group, so as to use the terminal."""
    family: list[psutil.Process | subprocess.Popen[bytes]] = [process]
    with contextlib.suppress(psutil.Error):
        family += psutil.Process(process.pid).children(recursive=True)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
    process.wait()
