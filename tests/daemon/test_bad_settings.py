"""A typo never leaves the daemon dead, and never lets it do what the settings may forbid."""

import os
import signal
import socket
import subprocess

import pytest

from healthd.app.guard import Guard
from healthd.daemon import settings_files
from healthd.system import clock
from tests.support import driven
from tests.support.unprivileged import Unprivileged
from tests.support.world import HEALTHD, content, wait_for, write

GOOD = "[history]\nmax_age_days = 20\n"


@pytest.fixture
def whole(world, v3):
    """What a persona held, which was emptied while no daemon ran."""
    world.run("init")
    was = content(v3.pm)
    v3.pm.write_text("")
    return was


@pytest.fixture
def manager(world, monkeypatch):
    """systemd's end of the notification socket."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.bind(str(world.base / "notify"))
        line.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", str(world.base / "notify"))
        monkeypatch.setenv("WATCHDOG_USEC", "300000")
        monkeypatch.setenv("JOURNAL_STREAM", "8:1")
        yield line


def errors_in(daemon):
    return [line for line in daemon.log.splitlines() if line.startswith("<3>")]


@pytest.mark.parametrize(
    ("whose", "text", "cause"),
    [
        ("user", '[history]\nmax_age_days = "many"\n', "max_age_days"),
        ("workspace", '[remedies]\nrestore-last-god = "never"\n', "restore-last-god"),
    ],
)
def test_it_stays_up_repairs_nothing_says_why_and_resumes(world, v3, whole, manager, whose, text, cause):
    file = world.settings(text) if whose == "user" else write(v3.root / "healthd.toml", text)
    daemon = driven.start(world)
    while manager.recv(100) != b"READY=1":
        pass
    assert manager.recv(100) == b"WATCHDOG=1"
    assert content(v3.pm) == b""
    (error,) = errors_in(daemon)
    assert cause in error and str(file) in error and "repairs nothing" in error
    assert error.removeprefix("<3>") in world.run("status").out
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(world.state / "healthd.sock"))

    file.write_text("[histroy]\nmax_age_days = 20\n")
    daemon.wait_for_log("histroy")
    assert content(v3.pm) == b""

    file.write_text(GOOD)
    wait_for(lambda: content(v3.pm) == whole, "the repair")
    wait_for(lambda: not world.json("status")["settings_problems"])
    assert len(errors_in(daemon)) == 2


def test_settings_that_cannot_be_read_are_awaited_too(world, v3, whole):
    file = world.settings(GOOD)
    user = Unprivileged(world)
    file.parent.chmod(0)
    daemon = user.daemon()
    assert f"Permission denied: {file}" in daemon.log
    assert content(v3.pm) == b""
    file.parent.chmod(0o700)
    wait_for(lambda: content(v3.pm) == whole, "the repair")


def test_the_corrected_settings_are_the_ones_in_force(world, v3, whole, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    text = f'[ignore]\npaths = ["bmad-agent/personas/pm.md"]\n[http]\nport = {port}\n'
    file = world.settings(text + "[")
    monkeypatch.chdir(world.base)
    daemon = driven.start(world)
    daemon.process.send_signal(signal.SIGHUP)
    assert "is not valid TOML" in daemon.log
    assert [one["path"] for one in world.json("status")["workspaces"]] == [str(v3.root)]
    other = content(v3.po)
    v3.po.write_text("")
    # By a rename, since a SIGHUP that is handled late would read a file that is being rewritten as empty, and valid.
    write(file.with_suffix(".new"), text).replace(file)
    wait_for(lambda: content(v3.po) == other, "the repair")
    daemon.wait_for_log(f"Listening on http://127.0.0.1:{port}")
    assert content(v3.pm) == b""


def test_a_file_that_an_editor_has_emptied_to_save_it_is_not_taken_for_the_correction(world):
    file = world.settings("[history\n")
    files = settings_files.SettingsFiles(Guard(world.store(), None, lenient=True))
    with clock.stopped():
        for text in ("", GOOD):
            file.write_text(text)
            assert not files.reread()
            clock.advance(0.39)
            assert (files.reread(), files.scope.has_settings) == (False, False)
        clock.advance(0.02)
        assert (files.reread(), files.scope.has_settings) == (True, True)


def test_what_does_end_the_daemon_is_an_error_in_the_journal(world):
    environment = {**os.environ, "JOURNAL_STREAM": "8:1"}
    done = subprocess.run([HEALTHD, "run", "nowhere"], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (3, f"<3>{world.project}/nowhere is not a folder.\n")
