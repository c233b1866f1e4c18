"""A temporary home, state directory and project, with ways to run healthd in them."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from healthd import cli
from healthd.agents import all_agents
from healthd.store import Store
from healthd.system.folders import spares_of_own

REPOSITORY = Path(__file__).parents[2]
HEALTHD = str(Path(sys.executable).with_name("healthd"))
# With HEALTHD_VENV, a test that runs the scripts of a copy would install that copy over the healthd under test.
ORIGINAL_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "HEALTHD_VENV"}
"""For package managers alone, which need the machine's own settings."""
_LONGEST_PAUSE = 0.2
_TEMPORARY = tempfile.gettempdir()
_LEAKY = ("XDG_", "GIT_", "HEALTHD_", "DBUS_", "NOTIFY_SOCKET", "DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "HIVE_")
_LEAKY += tuple(name for agent in all_agents() for name in (agent.name.upper(), *agent.path_variables))
_GIT_IDENTITY = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def wait_for(condition, what="the condition", seconds=20, every=0.01):
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while True:
        used = time.thread_time()
        if value := condition():
            return value
        assert time.monotonic() < deadline, f"Timed out waiting for {what}."
        # A costly condition must not take the processor from what it waits for.
        time.sleep(max(every, min(_LONGEST_PAUSE, 10 * (time.thread_time() - used))))


def freeze(pid):
    """SIGSTOP. Until one of its threads has taken the signal, the others run on."""
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: psutil.Process(pid).status() == psutil.STATUS_STOPPED, f"process {pid} to stop")


def content(path):
    """The file's bytes, or None if it is not there."""
    try:
        return Path(path).read_bytes()
    except FileNotFoundError:
        return None


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def cut_mid_line(data, at):
    """The start of `data`, up to about `at`. One that ends at a line's end would be an unfinished edit."""
    places = sorted(range(max(1, at - 8), min(at + 8, len(data))), key=lambda end: abs(end - at))
    return data[: next(end for end in places if not set(data[end - 1 : end + 1]) & set(b"\r\n"))]


def snapshot(folder):
    """Every file and link under a folder."""
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_symlink() or path.is_file()
    }


def codes(report, *severities):
    """The codes of the report's findings: by default its warnings and critical ones."""
    return sorted(
        one["code"] for one in report["findings"] if one["severity"] in (severities or ("warning", "critical"))
    )


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class World:
    def __init__(self, monkeypatch, show_logs=True):
        # Short, because the path of a Unix socket is limited to about 100 bytes.
        self.base = Path(tempfile.mkdtemp(prefix="hd-", dir=_TEMPORARY)).resolve()
        self.home = self.base / "home"
        self.state = self.base / "state"
        self.project = self.base / "work" / "my shop"
        self.journal = self.base / "journal"
        self.home.mkdir()
        self.project.mkdir(parents=True)
        self._processes = []
        self._show_logs = show_logs
        for name in [name for name in os.environ if name.startswith(_LEAKY) and name != "HEALTHD_PORTABLE"]:
            monkeypatch.delenv(name)
        for name, value in {"HOME": self.home, "HEALTHD_HOME": self.state, "HEALTHD_DEBUG": 1, **_GIT_IDENTITY}.items():
            monkeypatch.setenv(name, str(value))
        (self.base / "t").mkdir()
        monkeypatch.setenv("PATH", os.pathsep.join(map(self._without_agents, os.environ["PATH"].split(os.pathsep))))
        monkeypatch.setenv("TMPDIR", str(self.base / "t"))
        monkeypatch.setenv("HEALTHD_JOURNAL_SOCKET", str(self.journal))
        # No test may reach a real registry through a download.
        monkeypatch.setenv("npm_config_registry", "http://127.0.0.1:0")
        monkeypatch.chdir(self.project)

    def _without_agents(self, folder):
        """healthd would ask an agent that it finds on the PATH, so a folder that has one gives way to a copy."""
        agents = {name for agent in all_agents() for name in (agent.name, *agent.programs)}
        if not any(os.path.lexists(os.path.join(folder, name)) for name in agents):
            return folder
        copy = Path(tempfile.mkdtemp(prefix="path-", dir=self.base))
        for name in set(os.listdir(folder)) - agents:
            (copy / name).symlink_to(Path(folder, name).absolute())
        return str(copy)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()
        for log in self.base.glob("daemon-*.log") if self._show_logs else ():
            print(*log.read_text(errors="replace").splitlines()[-25:], sep="\n")
        shutil.rmtree(self.base, ignore_errors=True)
        # Some of the store's spare folders lie outside the world.
        for folder in (self.state, self.state / "locks"):
            for spare in (one.path for one in spares_of_own(folder, durable=False)):
                for of_any_user in spare.parent.glob(f"healthd-*-{spare.name.rpartition('-')[2]}"):
                    shutil.rmtree(of_any_user, ignore_errors=True)

    def run(self, *arguments, input=""):
        """A command, in this process, which is quick. `spawn` runs the installed script."""
        streams = [io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="") for data in (input.encode(), b"", b"")]
        was = sys.stdin, sys.stdout, sys.stderr
        sys.stdin, sys.stdout, sys.stderr = streams
        try:
            status = cli.run([str(argument) for argument in arguments])
        finally:
            sys.stdin, sys.stdout, sys.stderr = was
        for stream in streams[1:]:
            stream.flush()
        return Result(status, *(stream.buffer.getvalue().decode(errors="surrogateescape") for stream in streams[1:]))

    def json(self, *arguments, **options):
        return self.run(*arguments, "--json", **options).json

    def spawn(self, *arguments, input="", program=HEALTHD, **options):
        command = [program, *map(str, arguments)]
        done = subprocess.run(command, input=input, capture_output=True, text=True, timeout=120, **options)
        return Result(done.returncode, done.stdout, done.stderr)

    def start(self, command, **options):
        """A process that ends with the test."""
        return self.adopt(subprocess.Popen([str(part) for part in command], **options))

    def adopt(self, process):
        self._processes.append(process)
        return process

    def start_command(self, *arguments):
        return self.start([HEALTHD, *arguments], stdout=subprocess.DEVNULL)

    def daemon(self, *arguments, program=(HEALTHD,), **options):
        """A real daemon, ready."""
        log = self.base / f"daemon-{len(self._processes)}.log"
        with log.open("wb") as file:
            process = self.start([*program, "run", *arguments], stdout=file, stderr=file, **options)
        daemon = Daemon(self, process, log)
        daemon.wait_until_ready()
        return daemon

    def store(self):
        return Store(self.state)

    def repairs(self, outcome="applied"):
        """Oldest first."""
        return [one for one in reversed(self.json("history", "--limit", 1000)["repairs"]) if one["outcome"] == outcome]

    def settings(self, text):
        """Write the user's own settings file."""
        return write(self.home / ".config/healthd/healthd.toml", text)

    def git(self, *arguments, cwd=None, check=True):
        command = ["git", "-c", "init.defaultBranch=main", *map(str, arguments)]
        return subprocess.run(command, cwd=cwd or self.project, check=check, capture_output=True, text=True).stdout

    def commit(self, message="Work", cwd=None):
        for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--allow-empty", "-m", message]):
            self.git(*arguments, cwd=cwd)


class Daemon:
    def __init__(self, world, process, log):
        self.world = world
        self.process = process
        self._log = log

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def wait_until_ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log
            status = self.world.json("status")
            return status["ready"] and status["pid"]

        wait_for(is_ready, "the daemon to be ready", 180, every=0.05)

    def wait_for_log(self, text, times=1, seconds=20):
        wait_for(lambda: self.log.count(text) >= times, f"{text!r} in the daemon's log", seconds)

    def wait_for_copy(self, path):
        """Until the file's present bytes are its last good copy."""
        store = self.world.store()
        wait_for(lambda: store.versions.last_good_bytes(path) == content(path), f"a copy of {path}")
        store.db.close()

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(20)
