"""The units, `healthd service`, and what the daemon tells its service manager."""

import os
import plistlib
import pwd
import re
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from healthd.assets import DATA
from healthd.integrate import service
from healthd.integrate.service_managers import Launchd
from tests.support.needs import need_program
from tests.support.service_manager import record_service_manager
from tests.support.world import HEALTHD, write


@pytest.fixture(autouse=True)
def calls(world, monkeypatch):
    return record_service_manager(world, monkeypatch)


def analyze(*arguments, **environment):
    command = [need_program("systemd-analyze"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment})


def values(unit, key):
    return re.findall(rf"^{key}=(.*)$", Path(unit).read_text(), re.MULTILINE)


@pytest.mark.parametrize("name", ["healthd.service", "healthd@.service"])
def test_shipped_units_verify_and_leave_room_to_work(name):
    unit = DATA / "systemd" / name
    done = analyze("verify", "--recursive-errors=no", unit)
    assert (done.returncode, done.stderr) == (0, "")
    assert (values(unit, "Type"), values(unit, "NoNewPrivileges")) == (["notify"], ["yes"])
    assert values(unit, "WatchdogSec")
    assert not values(unit, "(?:ProtectHome|PrivateTmp|PrivateUsers|MemoryDenyWriteExecute|PrivateNetwork)")
    assert values(unit, "ProtectSystem") != ["strict"]


def test_system_unit_is_hardened():
    assert analyze("security", "--offline=true", "--threshold=45", DATA / "systemd/healthd@.service").returncode == 0


def test_install_starts_it_is_repeatable_and_uninstall_removes_it(world, calls, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "hunter2")
    first = world.json("service", "install")
    unit = world.home / ".config/systemd/user/healthd.service"
    link = unit.parent / "default.target.wants/healthd.service"
    assert (first["path"], first["started"], first["lingering"]) == (str(unit), True, False)
    assert "loginctl enable-linger" in " ".join(first["notes"])
    assert link.resolve() == unit
    assert shlex.split(values(unit, "ExecStart")[0]) == [HEALTHD, "run"]
    assert "hunter2" not in unit.read_text()
    assert calls()[-1] == "systemctl --user restart healthd.service"

    monkeypatch.setenv("LINGER", "yes")
    again = world.json("service", "install")
    assert (again["actions"], again["lingering"]) == ([], True)

    removed = world.json("service", "uninstall")
    assert not os.path.lexists(unit) and not os.path.lexists(link)
    assert "Type=notify" in Path(removed["actions"][-1]["backup"]).read_text()
    assert "systemctl --user stop healthd.service" in calls()
    assert "No service is installed" in world.run("service", "uninstall").out


@pytest.mark.parametrize("odd", ["two words é 100%h", "a \"b\" 'c' \\n $HOME ${X};"])
def test_systemd_reads_odd_paths_as_they_were(world, monkeypatch, odd):
    script = write(world.base / odd / "healthd", "#!/bin/sh\n")
    script.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(script)])
    monkeypatch.setenv("CODEX_HOME", odd)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:.:{script.parent}")
    unit = world.json("service", "install")["path"]
    done = analyze("verify", "--recursive-errors=no", unit, SYSTEMD_LOG_LEVEL="debug")
    assert done.returncode == 0, done.stderr
    read = dict(re.findall(r"^\s*Environment: (\w+)=(.*)$", done.stdout, re.MULTILINE))
    assert (read["CODEX_HOME"], read["HEALTHD_HOME"]) == (f"{world.project}/{odd}", str(world.state))
    assert str(script.parent) in read["PATH"].split(":") and "." not in read["PATH"].split(":")
    words = [word.replace("%%", "%").replace("$$", "$") for word in shlex.split(values(unit, "ExecStart")[0])]
    assert words[-2:] == [str(script), "run"]
    assert subprocess.run(words).returncode == 0


def test_a_line_break_cannot_add_to_the_unit(world, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", "/a\nExecStartPre=/bin/false")
    assert world.json("service", "install")["error"]["code"] == "bad_environment"
    assert not (world.home / ".config/systemd").exists()


def test_without_systemd_it_is_written_and_says_what_to_do(world, monkeypatch):
    monkeypatch.setenv("PATH", str(world.base / "nothing"))
    result = world.run("service", "install")
    assert result.status == 0
    assert "was not started" in result.out and "healthd run" in result.out
    assert len(world.json("service", "uninstall")["actions"]) == 2


def test_a_unit_of_the_users_own_can_be_had_back(world):
    unit = write(world.home / ".config/systemd/user/healthd.service", "[Service]\nExecStart=/bin/true\n")
    world.run("undo", world.json("service", "install")["actions"][0]["id"])
    assert unit.read_text() == "[Service]\nExecStart=/bin/true\n"


def test_a_failed_start_is_an_error(world, monkeypatch):
    monkeypatch.setenv("FAILING", "restart")
    result = world.run("service", "install")
    assert result.status == 3
    assert "It would not" in result.err and "journalctl" in result.err


def test_launchd(world, calls, monkeypatch):
    monkeypatch.setattr(service, "this_systems_manager", Launchd)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "/a <&> b")
    path = Path(world.json("service", "install")["path"])
    plist = plistlib.loads(path.read_bytes())
    assert path.parent == world.home / "Library/LaunchAgents"
    assert plist["ProgramArguments"] == [HEALTHD, "run"]
    assert plist["EnvironmentVariables"]["CLAUDE_CONFIG_DIR"] == "/a <&> b"
    assert calls()[-1] == f"launchctl bootstrap gui/{os.getuid()} {path}"
    world.run("service", "uninstall")
    assert not path.exists() and "bootout" in calls()[-1]


def test_daemon_reports_ready_pings_reloads_and_stops(world, v3, calls):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(world.base / "notify"))
        manager.settimeout(60)

        def until(start):
            while not (message := manager.recv(4096).decode()).startswith(start):
                assert message == "WATCHDOG=1"
            return message

        environment = {**os.environ, "NOTIFY_SOCKET": str(world.base / "notify"), "WATCHDOG_USEC": "900000"}
        daemon = world.start([HEALTHD, "run"], env=environment)
        until("READY=1")
        assert world.store().versions.last_good_bytes(v3.pm) == v3.pm.read_bytes()
        until("WATCHDOG=1")
        until("WATCHDOG=1")
        daemon.send_signal(signal.SIGHUP)
        assert re.fullmatch(r"RELOADING=1\nMONOTONIC_USEC=\d+", until("RELOADING=1"))
        until("READY=1")

        assert "running already" in world.run("service", "install").out
        assert not any("restart" in call for call in calls())
        daemon.terminate()
        until("STOPPING=1")
        assert daemon.wait(20) == 0


# What systemd 252's systemctl prints and returns. The user's manager answers only at its own runtime directory.
SYSTEMCTL = """#!/bin/sh
if [ "$1" = --user ]; then
  if [ -z "$XDG_RUNTIME_DIR" ]; then echo "Failed to connect to bus: No medium found" >&2; exit 1; fi
  if [ "$XDG_RUNTIME_DIR" != "/run/user/$(id -u)" ] || [ -e "$HOME/no-manager" ]; then
    echo "Failed to connect to bus: No such file or directory" >&2; exit 1
  fi
  case "$2" in
    restart) touch "$HOME/active" ;;
    stop) rm -f "$HOME/active" ;;
    is-active) if [ -e "$HOME/active" ]; then echo active; else echo inactive; exit 3; fi ;;
  esac
elif [ "$1" = is-active ]; then
  [ "$2" = "$UNIT" ] && state=$ACTIVE || state=inactive; echo "$state"; [ "$state" = active ] || exit 3
else
  [ "$2" = "$UNIT" ] && state=$ENABLED || state=disabled; echo "$state"; [ "$state" = enabled ]
fi
"""


@pytest.fixture
def systemctl(world, calls):
    write(world.base / "bin/systemctl", SYSTEMCTL)


@pytest.mark.parametrize("runtime", [None, "/run/user/of-whoever-ran-su"])
def test_it_reaches_the_users_manager_from_outside_a_login(world, systemctl, monkeypatch, runtime):
    if runtime:
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
    assert world.json("service", "install")["started"] and (world.home / "active").exists()
    assert "uninstalled" in world.run("service", "uninstall").out
    assert not (world.home / "active").exists()


def test_uninstall_stops_a_service_that_has_outlived_its_file(world, systemctl):
    write(world.home / "active", "")
    assert "uninstalled" in world.run("service", "uninstall").out
    assert not (world.home / "active").exists()


def test_where_the_manager_does_not_answer_it_says_why_and_what_runs_on(world, systemctl):
    write(world.home / "no-manager", "")
    assert "Failed to connect to bus" in world.run("service", "install").out
    daemon = world.daemon()
    said = world.run("service", "uninstall").out
    assert f"still running (pid {daemon.process.pid})" in said and "Failed to connect to bus" in said


@pytest.mark.parametrize(
    ("instance", "active", "enabled"),
    [("name", "active", "disabled"), ("name", "inactive", "enabled"), ("uid", "activating", "disabled")],
)
def test_install_refuses_beside_the_system_unit(world, systemctl, monkeypatch, instance, active, enabled):
    unit = f"healthd@{pwd.getpwuid(os.getuid()).pw_name if instance == 'name' else os.getuid()}.service"
    for name, value in {"UNIT": unit, "ACTIVE": active, "ENABLED": enabled}.items():
        monkeypatch.setenv(name, value)
    result = world.run("service", "install")
    assert (result.status, f"sudo systemctl disable --now {unit}" in result.err) == (3, True)
    assert not (world.home / ".config/systemd").exists()
    assert unit in world.run("service", "uninstall").out
