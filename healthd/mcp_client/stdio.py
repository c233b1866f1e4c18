"""A server as a child process."""

import contextlib
import os
import select
import signal
import subprocess
import threading
import time

from healthd.errors import describe
from healthd.mcp_client.messages import Json, messages_in
from healthd.mcp_client.transport import LONGEST_MESSAGE, Cause, Launch, OnLoss, OnMessage, Outage

_NOT_FOUND = 127
_EXIT_SECONDS = 1.0
_KEPT_OF_STDERR = 8000


class StdioLink:
    is_busy = False

    def __init__(self, launch: Launch, on_message: OnMessage, on_loss: OnLoss, seconds: float, *, loud: bool) -> None:
        """`loud` passes the server's standard error on."""
        self._process = _start(launch)
        self.pid: int | None = self._process.pid
        self._on_message, self._on_loss = on_message, on_loss
        self._seconds, self._loud = seconds, loud
        self._writing, self._closing = threading.Lock(), threading.Lock()
        self._is_closed = False
        self._said = b""
        assert self._process.stdin
        self._input = self._process.stdin
        os.set_blocking(self._input.fileno(), False)
        self._errors = threading.Thread(target=self._read_errors, daemon=True)
        self._errors.start()
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, message: Json, line: bytes) -> None:
        try:
            with self._writing:
                self._write(memoryview(line))
        except TimeoutError:
            self._on_loss(Outage("it has stopped reading its input", unsent=message.get("id")))
        except (OSError, ValueError):
            self._on_loss(self._why_gone(message.get("id")))

    def close(self, *, gently: bool) -> None:
        """Returns once the process is gone, so that it cannot write behind its successor's back."""
        with self._closing:
            if self._is_closed:
                return
            self._is_closed = True
            if gently:
                with self._writing, contextlib.suppress(OSError):
                    self._input.close()
                self._wait()
            for number in (signal.SIGTERM, signal.SIGKILL):
                # A launcher such as npx leaves the real server in its process group.
                with contextlib.suppress(OSError):
                    os.killpg(self._process.pid, number)
                self._wait()
            with self._writing, contextlib.suppress(OSError):
                self._input.close()

    def last_output(self) -> str:
        """The end of its standard error. A line that was cut is left out, since a secret in it would not be known."""
        self._errors.join(0.1)
        said = self._said
        return (said.partition(b"\n")[2] if len(said) == _KEPT_OF_STDERR else said).decode(errors="replace")

    def _write(self, rest: memoryview) -> None:
        deadline = time.monotonic() + self._seconds
        while rest:
            try:
                rest = rest[os.write(self._input.fileno(), rest) :]
            except BlockingIOError:
                waiting = select.poll()
                waiting.register(self._input, select.POLLOUT)
                if not waiting.poll(max(0.0, deadline - time.monotonic()) * 1000):
                    raise TimeoutError from None

    def _wait(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            while line := output.readline(LONGEST_MESSAGE):
                if len(line) == LONGEST_MESSAGE:
                    self._on_loss(Outage(f"it sent a message of over {LONGEST_MESSAGE >> 20} MiB"))
                    return
                for message, own_line in messages_in(line):
                    self._on_message(message, own_line)
        self._on_loss(self._why_gone())

    def _read_errors(self) -> None:
        assert self._process.stderr
        with self._process.stderr as errors:
            while data := os.read(errors.fileno(), 65536):
                self._said = (self._said + data)[-_KEPT_OF_STDERR:]
                if self._loud:
                    with contextlib.suppress(OSError):
                        os.write(2, data)

    def _why_gone(self, unsent: object = None) -> Outage:
        self._wait()
        output = self.last_output()
        status = self._process.returncode
        if status is not None and status < 0:
            return Outage(f"it was killed by signal {-status}", unsent=unsent)
        lines = [line.strip() for line in output.splitlines() if line.strip()]
        said = next((line for line in reversed(lines) if "error" in line.lower()), "".join(lines[-1:]))
        reason = "it closed its output" if status is None else f"it exited with status {status}"
        cause: Cause = "environment" if status == _NOT_FOUND else "down"
        outage = Outage(f"{reason} ({said[:200]})" if said else reason, cause, unsent=unsent)
        outage.phrase = reason
        return outage


def _start(launch: Launch) -> "subprocess.Popen[bytes]":
    program, pipe = launch.command[0], subprocess.PIPE
    # These are the daemon's own line to its service manager.
    env = {
        name: value for name, value in launch.environment.items() if not name.startswith(("NOTIFY_SOCK", "WATCHDOG_"))
    }
    try:
        return subprocess.Popen(
            launch.command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=launch.cwd or None,
            env=env,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        if isinstance(error, FileNotFoundError) and error.filename == program and "/" not in program:
            raise Outage(f"`{program}` is not on healthd's PATH", "environment") from None
        raise Outage(f"it could not be started ({describe(error)})") from None
