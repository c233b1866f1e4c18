"""The real OpenClaw gateway is harmed, and nobody but healthd's daemon attends to it.

Both run under a real systemd, in the units that `openclaw gateway install` and `healthd service install` write, with
the settings in docs/guides/unattended.md. Then the gateway runs with no manager, and a `[services]` entry restarts it.
"""

import json
import math
import re
import subprocess
import time

from benchmarks.base.figure import Figure
from healthd.store import Label, Store
from healthd.workspace.scope import HOME_KEY
from tests.support import needs
from tests.support.booted import booted
from tests.support.world import HEALTHD, REPOSITORY, write

_PORT = 19555
_UNIT = "openclaw-gateway.service"
_LIMIT, _WATCHED_FOR = 180, 60
_TOOLS = ("sh", "env", "git", "ps", "kill", "curl", "systemctl", "systemd-run", "busctl")
_ENTRY = f"""
[services.gateway]
url = "http://127.0.0.1:{_PORT}/healthz"
restart = ["sh", "-c", "openclaw gateway &"]
"""


class _Rig:
    def __init__(self, world, machine):
        self.world, self.machine = world, machine
        self.config = write(
            world.home / ".openclaw/openclaw.json", json.dumps({"gateway": {"mode": "local", "port": _PORT}})
        )
        self.store = Store(world.home / ".local/state/healthd")

    def systemctl(self, *words):
        return self.machine.run("systemctl", "--user", *words)

    def healthd(self, *words):
        return self.machine.run(HEALTHD, *words, check=False)

    def serves(self):
        url = f"http://127.0.0.1:{_PORT}/startupz"
        return '"started"' in self.machine.run("curl", "-s", "-m", "2", url, check=False)

    def pid(self):
        [lock] = self.config.parent.glob("tmp/*/gateway.state.lock")
        return json.loads(lock.read_text())["pid"]

    def signal(self, name):
        self.machine.run("kill", f"-{name}", self.pid())

    def settle(self):
        """Each trial starts with a gateway that serves, and with no earlier restart or repair counted against it."""
        assert _seconds_until(self.serves) < math.inf, "The gateway does not start."
        self.store.notes.clear(HOME_KEY, "service 1")
        self.store.marks.put(HOME_KEY, self.config, Label.RESET)
        found = [one for one in json.loads(self.healthd("diagnose", "--json"))["findings"] if one["severity"] != "info"]
        assert not found, found

    def back(self, name):
        return Figure(f"{name}: serving again after", _seconds_until(self.serves), "s", at_most=_LIMIT)

    def stays_stopped(self, name):
        assert _seconds_until(lambda: not self.serves()) < math.inf
        came_back = _seconds_until(self.serves, _WATCHED_FOR) < math.inf
        grave = [one for one in json.loads(self.healthd("diagnose", "--json"))["findings"] if one["severity"] != "info"]
        return Figure(f"{name}: restarts and alarms in {_WATCHED_FOR} s", came_back + len(grave), "", at_most=0)

    def add_bad_key(self):
        document = json.loads(self.config.read_text())
        document["gateway"]["prot"] = 1
        self.config.write_text(json.dumps(document, indent=2))

    def restart_until_refused(self):
        self.systemctl("restart", _UNIT)
        status = ["show", "--value", "-p", "ExecMainStatus", _UNIT]
        return _seconds_until(lambda: self.systemctl(*status) == "78" or self.serves())


def _seconds_until(condition, limit=_LIMIT):
    began = time.monotonic()
    while not condition():
        if time.monotonic() - began > limit:
            return math.inf
        time.sleep(0.5)
    return time.monotonic() - began


def _under_systemd(rig, quick):
    rig.settle()
    rig.signal("KILL")
    yield rig.back("systemd, SIGKILL")

    rig.settle()
    rig.signal("STOP")
    yield rig.back("systemd, SIGSTOP")

    rig.settle()
    rig.add_bad_key()
    rig.restart_until_refused()
    yield rig.back("systemd, a bad key and a restart")

    # Unless it is paused, healthd has the file back before the gateway reads it.
    rig.settle()
    rig.healthd("-C", rig.world.home, "pause")
    rig.config.write_text("")
    rig.restart_until_refused()
    rig.healthd("-C", rig.world.home, "resume")
    yield rig.back("systemd, an emptied config and a restart")

    if not quick:
        rig.settle()
        while rig.systemctl("show", "--value", "-p", "ActiveState", _UNIT) != "failed":
            rig.machine.run("systemctl", "--user", "kill", "--signal=KILL", _UNIT, check=False)
            time.sleep(0.2)
        yield rig.back("systemd, killed until its start limit")

        for command in ("recover", "fallback"):
            rig.settle()
            rig.systemctl("stop", "healthd")
            rig.config.write_bytes(rig.config.read_bytes()[:50])
            rig.restart_until_refused()
            rig.healthd(command)
            yield rig.back(f"systemd, a truncated config, no daemon, `{command}` has ended")
            rig.healthd("fallback", "--off")
            rig.systemctl("start", "healthd")

    rig.settle()
    rig.machine.run("openclaw", "gateway", "stop", "--force")
    yield rig.stays_stopped("systemd, `openclaw gateway stop`")


def _with_no_manager(rig):
    def start():
        output = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return rig.world.start(rig.machine.command("openclaw", "gateway"), **output)

    start()
    rig.settle()
    rig.signal("KILL")
    yield rig.back("No manager, SIGKILL")

    pid = rig.pid()
    rig.systemctl("restart", "healthd")
    has_survived = rig.serves() and rig.pid() == pid
    yield Figure("No manager: gateways that ended with healthd's unit", not has_survived, "", at_most=0)

    rig.settle()
    rig.signal("STOP")
    yield rig.back("No manager, SIGSTOP")

    rig.settle()
    rig.add_bad_key()
    rig.signal("TERM")
    assert _seconds_until(lambda: not any(rig.config.parent.glob("tmp/*/gateway.state.lock"))) < math.inf
    process = start()
    _seconds_until(lambda: process.poll() is not None or rig.serves())
    yield rig.back("No manager, a bad key and a restart")

    rig.settle()
    rig.signal("INT")
    yield rig.stays_stopped("No manager, Ctrl-C")


def measure(world, quick):
    programs = world.base / "bin"
    programs.mkdir()
    (programs / "node").symlink_to(needs.npm_install("node@24.16.0") / "node/bin/node")
    (programs / "openclaw").symlink_to(needs.npm_install("openclaw@2026.9.6") / ".bin/openclaw")
    for name in _TOOLS:
        (programs / name).symlink_to(needs.need_program(name))
    page = (REPOSITORY / "docs/guides/unattended.md").read_text()
    [settings, *_] = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    with booted(world, programs) as machine:
        rig = _Rig(world, machine)
        world.settings(settings)
        machine.run("openclaw", "gateway", "install")
        machine.run(HEALTHD, "service", "install")
        yield from _under_systemd(rig, quick)
        machine.run("openclaw", "gateway", "uninstall")
        world.settings(settings + _ENTRY)
        rig.systemctl("reload", "healthd")
        yield from _with_no_manager(rig)
