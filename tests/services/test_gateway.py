import json
import os
import plistlib
import signal
import time

import pytest

from healthd.agents.openclaw.gateway import GATEWAYS
from healthd.system import clock
from tests.support import driven
from tests.support.services import AUTO, DEAD, HUNG, QUICK, UNCHECKED, found, grant, is_alive, outcomes, said
from tests.support.world import freeze, write

STOPPED, LOOP = ("service.stopped", "info"), ("service.crash_loop", "critical")
UNIT = "openclaw-gateway.service"


def shown(state, result="success", code=0, status=0, *, retried=False, in_stop=False, **more):
    """As systemd 252 was seen to show each case. A property that is None is left out."""
    active, _, sub = state.partition("/")
    began = int(time.monotonic() * 1e6)
    times = {
        "ExecMainStart": began,
        "ExecMainExit": began + 20 if code else 0,
        "InactiveExit": began + 10 + 20 * retried,
        "ActiveExit": began + (15 if in_stop else 25) if code else 0,
    }
    facts = {"LoadState": "loaded", "UnitFileState": "enabled", "Restart": "always", "MainPID": 0, "NRestarts": 0}
    facts |= {"ActiveState": active, "SubState": sub, "Result": result, "ExecMainCode": code, "ExecMainStatus": status}
    facts |= {f"{name}TimestampMonotonic": value for name, value in times.items()} | more
    return "".join(f"{name}={value}\n" for name, value in facts.items() if value is not None)


NO_TIMES = {
    f"{name}TimestampMonotonic": None for name in ("ExecMainStart", "ExecMainExit", "InactiveExit", "ActiveExit")
}


@pytest.fixture
def unit(world, gateway, manager):
    text = f"[Service]\nExecStart=/usr/bin/node openclaw/dist/index.js gateway --port {gateway.port}\n"
    return write(world.home / ".config/systemd/user" / UNIT, text)


def test_a_gateway_that_was_never_seen_is_not_looked_for(world, gateway, servers):
    stranger = servers(world.base / "stranger").start()
    write(gateway.config, json.dumps({"gateway": {"port": stranger.port}}))
    report = world.json("diagnose")
    assert (said(report), stranger.requests) == ([], [])
    assert "services" not in report["capabilities"]["working"]


@pytest.mark.parametrize(
    ("state", "more", "expected", "is_offered"),
    [
        (("inactive/dead", "success", 2, 15), {}, STOPPED, False),
        (("inactive/dead", "exit-code", 1, 1), {"retried": True}, STOPPED, False),
        (("inactive/dead",), {"LoadState": "bad-setting"}, UNCHECKED, False),
        (("failed/failed", "timeout", 2, 9), {"in_stop": True}, STOPPED, False),
        (("failed/failed", "exit-code", 1, 1), {"in_stop": True, "NRestarts": 12}, STOPPED, False),
        (("failed/failed", "exit-code", 1, 1), {"in_stop": True, "Restart": "no"}, STOPPED, False),
        (("failed/failed", "watchdog", 2, 6), {"in_stop": True, "Restart": "no"}, DEAD, True),
        (("failed/failed", "timeout", 2, 15), {"in_stop": True, "RuntimeMaxUSec": "1h"}, UNCHECKED, False),
        (("failed/failed", "exit-code", 1, 1), {"ActiveExitTimestampMonotonic": None}, UNCHECKED, False),
        (("failed/failed", "exit-code", 1, 3), {"RestartPreventExitStatus": "3 78"}, DEAD, True),
        (("failed/failed", "exit-code"), {"NRestarts": 3}, LOOP, True),
        (("failed/failed", "exit-code", 1, 1), NO_TIMES, DEAD, True),
        (("failed/failed", "signal", 2, 9), NO_TIMES | {"NRestarts": None}, DEAD, True),
        (("failed/failed", "oom-kill", 2, 9), NO_TIMES, DEAD, True),
        (("failed/failed", "start-limit"), NO_TIMES, LOOP, True),
        (("failed/failed", None), NO_TIMES, UNCHECKED, False),
        (("failed/failed", "exit-code", 1, 1), {"retried": True, "UnitFileState": "disabled"}, LOOP, True),
        (("failed/failed", "exit-code", 1, 78), {"UnitFileState": "disabled"}, DEAD, False),
        (("failed/failed", "exit-code", 1, 78), {"LoadState": "masked"}, STOPPED, False),
        (("deactivating/stop-sigterm",), {}, UNCHECKED, False),
        (("activating/auto-restart", "signal", 2, 9), {"retried": True}, UNCHECKED, False),
        (("activating/auto-restart", "exit-code", 1, 1), {"retried": True, "NRestarts": 2}, LOOP, False),
        (("failed/failed", "exit-code", 1, 78), {}, DEAD, False),
        (("failed/failed", "exit-code", 1, 1), {"Restart": "no"}, DEAD, True),
        (("failed/failed", "exit-code", 1, 1), {"retried": True, "NRestarts": 10}, LOOP, True),
        (("failed/failed", "start-limit-hit", 2, 15), {}, LOOP, True),
    ],
)
def test_what_systemd_says(world, unit, manager, state, more, expected, is_offered):
    manager.show(shown(*state, **more))
    report = world.json("recover", "--yes", "--dry-run")
    assert (said(report), outcomes(report), manager.orders) == ([expected], ["planned"] * is_offered, [])


def test_a_suspended_gateway_is_ended_and_restarted_through_systemd(world, gateway, unit, manager):
    world.settings("[checks.services]\ntimeout = 2\n")
    [pid] = gateway.start().pids
    manager.show(shown("active/running", MainPID=pid))
    assert said(world.json("diagnose")) == []
    freeze(pid)
    report = world.json("recover", "--yes")
    assert (said(report), outcomes(report), is_alive(pid)) == ([], ["applied"], False)
    assert [order.split()[2] for order in manager.orders] == ["reset-failed", "restart"]


def test_a_new_process_has_time_to_start_and_a_draining_one_to_end(world, gateway, unit, manager):
    manager.show(shown("active/running", MainPID=world.start(["sleep", "100"]).pid))
    assert said(world.json("recover", "--yes")) == [UNCHECKED]
    clock.advance(302)
    assert said(world.json("diagnose")) == [HUNG]
    gateway.start().answer("draining")
    assert (said(world.json("recover", "--yes")), manager.orders) == ([UNCHECKED], [])


def test_restarts_by_systemd_are_counted(world, gateway, unit, manager):
    for count in range(5):
        assert count == 0 or said(world.json("diagnose")) == []
        if count:
            gateway.end()
        manager.show(shown("active/running", MainPID=gateway.start().pids[-1], NRestarts=40 + count))
    assert said(world.json("diagnose")) == [("service.crash_loop", "warning")]


def break_config(world, gateway, manager, **more):
    manager.show(shown("inactive/dead"))
    world.run("diagnose")
    write(gateway.config, "")
    manager.show(shown("failed/failed", "exit-code", 1, 78, **more))


@pytest.mark.parametrize("more", [{}, {"UnitFileState": "disabled"}, NO_TIMES])
def test_it_comes_back_unasked_once_healthd_has_repaired_its_config(world, gateway, unit, manager, more):
    break_config(world, gateway, manager, **more)
    [finding] = found(world.json("recover", "--yes", "--remedy", "restart-service"))
    assert ("until ~/.openclaw/openclaw.json is repaired" in finding["message"], manager.orders) == (True, [])
    report = world.json("recover")
    assert (said(report), outcomes(report)) == ([], ["applied"])


def test_safe_mode_brings_it_back_too(world, gateway, unit, manager):
    break_config(world, gateway, manager)
    assert (outcomes(world.json("fallback")), gateway.listens()) == (["applied"], True)


def test_a_setting_can_make_that_start_ask(world, gateway, unit, manager):
    world.settings('[remedies]\nrestart-service = "ask"\n')
    break_config(world, gateway, manager)
    report = world.json("recover")
    assert (said(report), outcomes(report)) == ([("service.left_down", "critical")], ["needs_consent"])


def test_the_daemon_brings_it_back_too(world, gateway, unit, manager):
    # systemd's clock is not driven, so each second that is let pass makes its start seem a second later.
    break_config(world, gateway, manager, ExecMainStartTimestampMonotonic=int((time.monotonic() - 10) * 1e6))
    daemon = driven.start(world)
    daemon.clock.let_pass(1)
    daemon.clock.let_pass(6)
    assert (gateway.listens(), len(gateway.pids)) == (True, 1)


def test_a_config_that_its_user_corrected_is_an_ordinary_restart(world, gateway, unit, manager):
    good = gateway.config.read_bytes()
    break_config(world, gateway, manager)
    os.utime(write(gateway.config, good), (time.time() + 1,) * 2)
    assert outcomes(world.json("recover")) == ["needs_consent"]


def test_a_missing_include_holds_the_restart_back(world, gateway, unit, manager):
    write(gateway.config, '{"$include": "more.json"}')
    manager.show(shown("failed/failed", "start-limit-hit"))
    [finding] = found(world.json("recover", "--yes"))
    assert ("more.json is repaired" in finding["message"], manager.orders) == (True, [])


def test_a_manager_that_does_not_answer_is_no_alarm(world, unit, manager):
    assert said(world.json("recover", "--yes")) == [UNCHECKED]


def test_launchd(world, gateway, manager):
    job = {"ProgramArguments": ["node", "index.js", "gateway", "--port", str(gateway.port)]}
    write(world.home / "Library/LaunchAgents/ai.openclaw.gateway.plist", plistlib.dumps(job))
    assert said(world.json("diagnose")) == [STOPPED]
    manager.show("job = {\n\tstate = not running\n\truns = 3\n\tlast exit code = 1\n\tx = {\n\t\tpid = 9\n\t}\n}\n")
    assert said(world.json("diagnose")) == [DEAD]
    world.run("recover", "--yes")
    assert manager.orders == [f"kickstart -k gui/{os.getuid()}/ai.openclaw.gateway"]


def test_with_no_manager_a_crash_is_told_and_a_clean_end_is_not(world, gateway):
    world.settings(QUICK)
    gateway.start()
    assert "services" in world.json("diagnose")["capabilities"]["working"]
    freeze(gateway.pids[0])
    assert outcomes(world.json("recover", "--yes")) == ["applied"]
    assert (said(world.json("diagnose")), len(gateway.pids)) == ([], 1)
    gateway.end()
    report = world.json("recover", "--yes")
    assert (said(report), outcomes(report)) == ([DEAD], [])
    gateway.start().end(signal.SIGTERM)
    assert said(world.json("diagnose")) == []


def test_a_process_that_only_has_the_locks_pid_is_never_signalled(world, gateway):
    gateway.start().end()
    other = world.start(["sleep", "100"])
    write(gateway.lock, json.dumps({"pid": other.pid, "port": gateway.port, "startTime": 1}))
    world.settings(gateway.entry())
    world.run("recover", "--yes")
    assert other.poll() is None


@pytest.mark.parametrize("is_the_users", [True, False])
def test_an_entry_supplies_the_restart_and_a_stop_still_holds(world, gateway, is_the_users):
    world.settings(AUTO + gateway.entry() * is_the_users)
    if not is_the_users:
        write(world.project / "healthd.toml", gateway.entry())
    gateway.start().end()
    assert len(said(world.json("diagnose"))) == 1
    grant(world)
    assert said(world.json("diagnose")) == [DEAD]
    assert outcomes(world.json("recover")) == ["applied"]
    gateway.end(signal.SIGTERM)
    write(gateway.config, "")
    world.run("recover", "--yes")
    assert (said(world.json("recover", "--yes")), len(gateway.pids)) == ([STOPPED], 2)


def test_an_entry_means_the_profile_that_uses_its_port(world, gateway, servers):
    work = servers(world.home / ".openclaw-work")
    for config in (gateway.config, work.config):
        write(config, json.dumps({"gateway": {"port": work.port}}))
    world.settings(work.start().entry())
    work.end()
    [finding] = found(world.json("diagnose"))
    assert ("profile work" in finding["message"], len(finding["remedies"])) == (True, 1)


def test_revoked_trust_takes_the_restart_back(world, gateway):
    write(world.project / "healthd.toml", gateway.entry())
    gateway.start().end()
    grant(world)
    assert outcomes(world.json("recover")) == ["needs_consent"]
    world.run("trust", "--revoke")
    assert outcomes(world.json("recover", "--yes")) == []


def test_with_no_manager_a_start_that_its_config_stopped_is_made_good(world, gateway):
    world.settings(gateway.start().entry())
    world.run("diagnose")
    write(gateway.config, gateway.config.read_text().replace("local", "lokal"))
    gateway.end(signal.SIGTERM)
    assert said(world.json("diagnose")) == [STOPPED]
    gateway.start()
    [finding] = found(world.json("diagnose"))
    assert ("openclaw.json is repaired" in finding["message"], finding["remedies"]) == (True, [])
    world.run("recover", "--yes")
    assert (gateway.listens(), len(gateway.pids)) == (True, 3)


def put_back_an_old_bad_config(gateway, monkeypatch):
    os.utime(write(gateway.config, gateway.config.read_text().replace("local", "lokal")), (1, 1))


def delete_the_config(gateway, monkeypatch):
    gateway.config.unlink()


def delete_the_include(gateway, monkeypatch):
    (gateway.folder / "more.json").unlink()


def refuse_the_same_bytes(gateway, monkeypatch):
    """As after an upgrade that retires a key."""
    monkeypatch.setattr("healthd.services.configs.Configs.refused", lambda _: gateway.config)


@pytest.mark.parametrize("ran_unseen", [False, True])
@pytest.mark.parametrize(
    "harm", [put_back_an_old_bad_config, delete_the_config, delete_the_include, refuse_the_same_bytes]
)
def test_harm_to_the_config_of_a_stopped_gateway_starts_nothing(world, gateway, monkeypatch, harm, ran_unseen):
    write(gateway.folder / "more.json", "{}")
    write(gateway.config, gateway.config.read_text().replace("{", '{"$include": "more.json", ', 1))
    world.settings(AUTO + gateway.start().entry())
    world.run("diagnose")
    gateway.end(signal.SIGTERM)
    if ran_unseen:
        gateway.start().end(signal.SIGTERM)
    harm(gateway, monkeypatch)
    assert said(world.json("recover", "--yes")) == [STOPPED]
    assert (said(world.json("recover", "--yes")), len(gateway.pids)) == ([STOPPED], 1 + ran_unseen)


def test_a_start_that_served_was_not_refused_whatever_healthd_makes_of_its_config(world, gateway, monkeypatch):
    world.settings(gateway.entry())
    refuse_the_same_bytes(gateway, monkeypatch)
    world.run("diagnose")
    gateway.start()
    world.run("diagnose")
    gateway.end(signal.SIGTERM)
    assert said(world.json("diagnose")) == [STOPPED]


def test_an_old_failure_of_its_unit_does_not_undo_a_stop_by_hand(world, gateway, unit, manager):
    manager.show(shown("failed/failed", "start-limit-hit", 1, 1, UnitFileState="disabled"))
    gateway.start()
    assert said(world.json("diagnose")) == []
    gateway.end(signal.SIGTERM)
    assert (said(world.json("recover", "--yes")), manager.orders) == ([STOPPED], [])
    manager.show(shown("failed/failed", "start-limit-hit", 1, 1))
    assert said(world.json("diagnose")) == [LOOP]


def test_one_that_is_run_by_hand_beside_its_stopped_unit_is_followed(world, gateway, unit, manager):
    manager.show(shown("inactive/dead"))
    world.settings(gateway.start().entry())
    assert said(world.json("diagnose")) == []
    gateway.end()
    assert (outcomes(world.json("recover", "--yes")), manager.orders) == (["applied"], [])


@pytest.mark.parametrize("spell", [str.encode, lambda text: f"\ufeff{text}".replace("\n", "\r\n").encode()])
@pytest.mark.parametrize(
    ("name", "text", "port", "folder"),
    [
        (
            UNIT,
            "ExecStart=claw gateway \\\n --port=1001\nEnvironment=OPENCLAW_GATEWAY_PORT=1002",
            1001,
            ".openclaw",
        ),
        (UNIT, 'Environment="A=b c" "OPENCLAW_GATEWAY_PORT=[::1]:1002"', 1002, ".openclaw"),
        (UNIT, "EnvironmentFile=-%h/é nv", 1003, ".openclaw"),
        (UNIT, "#Environment=OPENCLAW_GATEWAY_PORT=1002\nExecStart='", 1004, ".openclaw"),
        (UNIT, 'Environment="OPENCLAW_STATE_DIR=%h/my claw"', 18789, "my claw"),
        # What OpenClaw 2026.9.6 itself works out for this profile.
        ("openclaw-gateway-work.service", "", 41984, ".openclaw-work"),
    ],
)
def test_the_port_and_folder_of_a_unit(world, manager, name, text, port, folder, spell):
    write(world.home / ".openclaw/openclaw.json", spell("{gateway: {port: 1004}, // mine\n}"))
    write(world.home / "é nv", spell("OPENCLAW_GATEWAY_PORT='1003'\n"))
    write(world.home / ".config/systemd/user" / name, spell(f"[Service]\n{text}\n"))
    [service] = GATEWAYS.find(world.home, False)
    assert (service.url, service.key) == (f"http://127.0.0.1:{port}/healthz", str(world.home / folder))


def test_a_system_unit_counts_only_if_it_is_this_users(world, manager):
    write(world.base / "system" / UNIT, "[Service]\nUser=somebody-else\n")
    assert list(GATEWAYS.find(world.home, False)) == []
    write(world.base / "system" / UNIT, f"[Service]\nUser={os.getuid()}\n")
    assert [one.unit.is_system for one in GATEWAYS.find(world.home, False)] == [True]
