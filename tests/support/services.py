"""Small real services, a stand-in for their managers, and what a report says of them."""

import contextlib
import json
import os
import shlex
import socket
import sys

import psutil

from tests.support.world import REPOSITORY, content, wait_for, write

DEAD, HUNG, UNCHECKED = ("service.dead", "critical"), ("service.hung", "critical"), ("service.unchecked", "unknown")
AUTO = '[remedies]\nrestart-service = "auto"\n'


class Server:
    """A real process, on a port that is free."""

    def __init__(self, world, folder):
        self.world, self.folder = world, folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/healthz"
        script = REPOSITORY / "tests/support/small_service.py"
        self.command = [sys.executable, "-IS", str(script), str(self.port), str(folder)]
        self.in_background = ["sh", "-c", f"{shlex.join(self.command)} &"]
        self.config = folder / "openclaw.json"
        self.lock = folder / f"tmp/openclaw-{os.getuid()}/gateway.state.lock"

    @property
    def pids(self):
        """One for each start."""
        return [int(pid) for pid in (content(self.folder / "pids") or b"").split()]

    @property
    def requests(self):
        return (content(self.folder / "requests") or b"").decode().splitlines()

    def listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        process = self.world.start(self.command)
        wait_for(lambda: self.listens() or process.poll() is not None)
        return self

    def end(self, number=9):
        os.kill(self.pids[-1], number)
        wait_for(lambda: not is_alive(self.pids[-1]))

    def answer(self, mode):
        write(self.folder / "mode", mode)

    def entry(self, restart=None, name="worker"):
        words = self.in_background if restart is None else restart
        return f'[services.{name}]\nurl = "{self.url}"\nrestart = {json.dumps(words)}\n'


def is_alive(pid):
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def found(report):
    return [one for one in report["findings"] if one["check"] == "services"]


def said(report):
    return [(one["code"], one["severity"]) for one in found(report)]


def outcomes(report):
    return [one["outcome"] for one in report["actions"] if one["remedy"] == "restart-service"]


QUICK = "[checks.services]\ntimeout = 1\n"
"""For a test that waits out a time limit."""


class Manager:
    """Stands in for systemctl and launchctl: it shows what it is given, and a restart starts the gateway."""

    def __init__(self, world, gateway):
        self._folder = world.base / "bin"
        script = f"""#!/bin/sh
cd "${{0%/*}}"
echo "$*" >> calls
case "$*" in
  *show*|print*) cat shown || exit 113 ;;
  *restart*|kickstart*) echo ActiveState=active > shown; {shlex.join(gateway.command)} > /dev/null 2>&1 & ;;
esac
"""
        for name in ("systemctl", "launchctl"):
            write(self._folder / name, script).chmod(0o755)

    def show(self, text):
        write(self._folder / "shown", text)

    @property
    def orders(self):
        calls = (content(self._folder / "calls") or b"").decode().splitlines()
        return [call for call in calls if "show" not in call and not call.startswith("print")]


def grant(world):
    assert world.run("trust", "--yes").status == 0
