import os
import signal
import sys

import pytest

from healthd.system import clock
from tests.support import driven
from tests.support.services import AUTO, DEAD, HUNG, QUICK, UNCHECKED, found, grant, is_alive, outcomes, said
from tests.support.world import content, freeze, wait_for, write


def test_a_dead_service_is_restarted_on_consent_and_outlives_the_command(world, worker):
    world.settings(worker.start().entry())
    assert "services" in world.json("diagnose")["capabilities"]["working"]
    assert len(worker.requests) == 1
    worker.end()
    report = world.json("recover")
    assert (said(report), outcomes(report)) == ([DEAD], ["needs_consent"])
    report = world.spawn("recover", "--yes", "--json").json
    assert (said(report), outcomes(report), len(worker.pids)) == ([], ["applied"], 2)
    assert worker.listens()


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("error", HUNG), ("drip", HUNG), ("draining", UNCHECKED), ("absent", UNCHECKED), ("/healthz", UNCHECKED)],
)
def test_only_a_service_that_fails_is_offered_a_restart(world, worker, mode, expected):
    world.settings(QUICK + worker.start().entry())
    worker.answer(mode)
    report = world.json("diagnose")
    assert said(report) == [expected]
    assert bool(found(report)[0]["remedies"]) == (expected == HUNG)


def test_draining_does_not_last_for_ever(world, worker):
    world.settings(worker.start().entry())
    worker.answer("draining")
    assert said(world.json("diagnose")) == [UNCHECKED]
    clock.advance(601)
    assert said(world.json("diagnose")) == [HUNG]


def test_no_proxy_is_used_and_no_redirect_leads_elsewhere(world, worker, servers, monkeypatch):
    other = servers(world.base / "other").start()
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    world.settings(worker.start().entry())
    worker.answer(other.url)
    assert said(world.json("diagnose")) == [UNCHECKED]
    assert (len(worker.requests), other.requests) == (1, [])


def test_a_restart_that_is_the_service_itself_is_left_running(world, worker):
    world.settings(worker.entry(worker.command))
    assert outcomes(world.json("recover", "--yes")) == ["applied"]
    assert worker.listens()


def test_a_restart_that_hangs_is_ended_with_its_children(world, worker):
    world.settings(QUICK + worker.entry(["sh", "-c", "sleep 100 & echo $! > child; wait"]))
    [action] = world.json("recover", "--yes")["actions"]
    assert "was ended after 1 s" in action["reason"]
    wait_for(lambda: not is_alive(int(content(world.home / "child"))))


def test_a_failed_restart_says_why_and_has_no_shell(world, worker):
    script = "import sys; sys.exit(sys.argv[1] + ' password=hunter2hunter2')"
    world.settings(worker.entry([sys.executable, "-ISc", script, "$HOME;x"]))
    [action] = world.json("recover", "--yes")["actions"]
    assert action["outcome"] == "failed"
    assert "status 1" in action["reason"]
    assert "$HOME;x" in action["reason"]
    assert "hunter2" not in action["reason"]


def test_restarts_that_do_not_help_pause_and_then_stop_for_good(world, worker):
    world.settings(AUTO + worker.entry(["sh", "-c", "echo >> tries; exit 1"]))

    def tries_after(seconds, *options):
        clock.advance(seconds)
        world.run("recover", *options)
        return len(content(world.home / "tries"))

    assert [tries_after(seconds) for seconds in (0, 5, 10, 0, 20, 20, 20, 300, 86400)] == [1, 2, 3, 3, 4, 4, 5, 5, 5]
    assert said(world.json("diagnose")) == [("service.crash_loop", "critical")]
    assert tries_after(0, "--yes") == tries_after(0, "--remedy", "restart-service") == 5
    assert tries_after(0, "--yes", "--remedy", "restart-service") == 6
    worker.start()
    assert said(world.json("diagnose")) == []
    worker.end()
    assert tries_after(3601) == 7


def test_two_processes_make_one_restart(world, worker):
    world.settings(worker.entry())
    for process in [world.start_command("recover", "--yes") for _ in range(2)]:
        process.wait()
    assert len(worker.pids) == 1


def test_a_service_that_may_be_starting_is_not_restarted_again(world, worker):
    world.settings(QUICK + worker.entry(["sh", "-c", "echo >> tries"]))
    assert outcomes(world.json("recover", "--yes")) == ["failed"]
    clock.advance(30)
    report = world.json("recover", "--yes")
    assert (outcomes(report), said(report), content(world.home / "tries")) == ([], [DEAD], b"\n")


def test_a_service_that_keeps_going_down_is_a_warning_for_a_while(world, worker):
    world.settings(worker.start().entry([]))
    for _ in range(3):
        assert said(world.json("diagnose")) == []
        worker.end()
        assert said(world.json("diagnose")) == [DEAD]
        worker.start()
    assert said(world.json("diagnose")) == [("service.crash_loop", "warning")]
    clock.advance(301)
    assert said(world.json("diagnose")) == []


def test_a_workspaces_command_runs_only_as_it_was_trusted(world, worker):
    world.settings(AUTO)
    write(world.project / "healthd.toml", worker.entry())
    report = world.json("recover", "--yes", "--remedy", "restart-service")
    assert (said(report), worker.pids) == ([DEAD], [])
    assert "healthd trust" in found(report)[0]["advice"] and "is restarted with" in world.run("trust").out
    grant(world)
    write(world.project / "healthd.toml", worker.entry(worker.command))
    assert outcomes(world.json("recover", "--yes")) == []
    write(world.project / "healthd.toml", worker.entry())
    assert outcomes(world.json("recover")) == ["applied"]


def test_a_workspaces_url_off_loopback_is_contacted_only_once_trusted(world, worker, monkeypatch):
    # So that the test's own server can play the other machine.
    for module in ("listing", "health"):
        monkeypatch.setattr(f"healthd.services.{module}.is_loopback", lambda _: False)
    write(world.project / "healthd.toml", worker.start().entry([]))
    assert (said(world.json("diagnose")), worker.requests) == ([UNCHECKED], [])
    grant(world)
    assert (said(world.json("diagnose")), len(worker.requests)) == ([], 1)


@pytest.mark.parametrize(
    "entry",
    [
        'restart = ["true"]',
        'url = "file:///etc/passwd"',
        'url = "http://127.0.0.1:port/"',
        'url = "http://me:secret@127.0.0.1:1/"',
        'url = "http://127.0.0.1:1/"\nrestart = "systemctl restart x"',
        'url = "http://127.0.0.1:1/"\nrestart = [""]',
    ],
)
def test_a_bad_entry_is_refused_by_name(world, entry):
    world.settings(f"[services.worker]\n{entry}\n")
    result = world.run("diagnose")
    assert (result.status, "services.worker" in result.err, "secret" in result.err) == (3, True, False)


def test_the_daemon_restarts_each_service_once_it_is_sure_and_not_in_a_pause(world, worker, servers):
    second = servers(world.base / "second").start()
    world.settings(AUTO + worker.start().entry() + second.entry(name="second"))
    daemon = driven.start(world)
    world.run("-C", world.home, "pause")
    worker.end()
    second.end()
    daemon.clock.run_periodic_jobs()
    daemon.clock.let_pass(40)
    assert (len(worker.pids), len(second.pids)) == (1, 1)
    world.run("-C", world.home, "resume")
    daemon.clock.let_pass(6)
    assert (len(worker.pids), len(second.pids)) == (2, 2)
    with daemon.clock.stopped():
        worker.end()
        daemon.clock.run_periodic_jobs()
        daemon.clock.let_pass(20)
        assert len(worker.pids) == 2
        daemon.clock.let_pass(15)
        daemon.clock.let_pass(1)
        assert len(worker.pids) == 3
    os.kill(daemon.process.pid, signal.SIGKILL)
    assert worker.listens()


def test_a_suspended_service_is_hung(world, worker):
    world.settings(QUICK + worker.start().entry([]))
    freeze(worker.pids[0])
    assert said(world.json("diagnose")) == [HUNG]
