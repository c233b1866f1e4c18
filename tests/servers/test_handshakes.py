import signal
import subprocess

import pytest

from tests.support import driven
from tests.support.mcp_servers import deep, entry, found, is_running, name, of_servers, started
from tests.support.memory.openmemory import OpenMemory
from tests.support.memory.rig import free_port
from tests.support.world import HEALTHD, codes, wait_for, write


@pytest.fixture
def web():
    server = OpenMemory()
    yield server
    server.stop()


def test_only_deep_starts_servers_all_at_once_and_lists_them_as_working(world):
    name(world.home / ".claude.json", a=entry(world, "meets"), off=entry(world, disabled=True))
    name(world.home / ".codex/config.toml", b=entry(world, "meets"))
    name(world.project / ".mcp.json", c=entry(world, "meets"))
    world.run("trust", "--yes")
    daemon = driven.start(world, world.project)
    report = world.json("diagnose")
    assert report["status"] == "healthy" and "servers" not in str(report["capabilities"])
    daemon.stop()
    assert not started(world)
    report = deep(world)
    assert report["status"] == "healthy" and "servers" in report["capabilities"]["working"]
    assert len(started(world)) == 3 and not any(map(is_running, started(world)))


def test_failures_show_their_last_lines_and_leave_no_process(world):
    world.settings("[checks.handshakes]\ntimeout = 2\n")
    servers = {
        "crash": entry(world, "crashes", "forks", env={"DB_PASSWORD": "plain words"}),
        "hang": entry(world, "hangs", "stubborn", "forks"),
        "late": entry(world, "dies-late"),
        "fine": entry(world, "stays", "forks"),
    }
    name(world.home / ".claude.json", **servers)
    report = deep(world)
    crash, hang, late = (one["message"] for one in of_servers(report))
    assert codes(report) == ["server.failed"] * 3 and report["capabilities"]["limited"] == ["servers"]
    assert "status 1. Its last lines: connecting with" in crash and "database is gone" in crash and "plain" not in crash
    assert "no answer within 2 s. Its last lines: waiting for a lock" in hang and "no tools" in late
    assert len(started(world)) == 7 and not any(map(is_running, started(world)))
    assert found(world.json("diagnose")) == ["server.unchecked"] * 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_process(world, number):
    name(world.home / ".claude.json", hang=entry(world, "hangs", "stubborn", "forks"))
    process = world.start(["env", "--default-signal=INT", HEALTHD, "diagnose", "--deep"], stderr=subprocess.DEVNULL)
    wait_for(lambda: len(started(world)) == 2, "the server to start")
    process.send_signal(number)
    assert process.wait(20) == 3 and not any(map(is_running, started(world)))
    assert found(world.json("diagnose")) == []


def test_a_workspaces_server_needs_trust_in_its_present_form(world, web):
    world.settings('[memory]\nexclude = ["b"]\n')
    config = name(world.project / ".mcp.json", a=entry(world), b={"type": "http", "url": web.url("http")})
    report = deep(world)
    assert found(report) == ["server.untrusted"] * 2 and report["status"] == "healthy"
    assert "servers" in report["capabilities"]["unchecked"] and not started(world) and not web.requests
    assert world.run("trust").status == 3
    assert [one["name"] for one in world.json("trust", "--yes")["servers"]] == ["a", "b"]
    assert found(deep(world)) == [] and len(started(world)) == 1
    name(config, a=entry(world, env={"NODE_OPTIONS": "x"}))
    assert found(deep(world)) == ["server.untrusted"] and len(started(world)) == 1


def test_trust_in_a_handshake_and_in_a_memory_server_do_not_give_each_other(world):
    for granted, then, code in (("files", "memory", "memory.untrusted"), ("memory", "files", "server.untrusted")):
        name(world.project / ".mcp.json", **{granted: entry(world)})
        world.run("trust", "--revoke")
        world.run("trust", "--yes")
        name(world.project / ".mcp.json", **{then: entry(world)})
        assert codes(deep(world), "unknown") == [code] and not started(world)


def test_a_memory_server_is_started_afresh_and_once(world):
    name(world.home / ".claude.json", memory=entry(world))
    for arguments, starts in (((), 1), ((), 1), (("--deep",), 2)):
        world.run("diagnose", *arguments)
        assert len(started(world)) == starts


@pytest.mark.parametrize(
    "more",
    [
        {"env": {"KEY": "${NOT_SET}"}},
        {"env_vars": ["NOT_SET"]},
        {"command": "no-such-launcher"},
        {"args": ["tools/serve.py"]},
    ],
)
def test_what_healthd_lacks_is_unknown(world, more):
    name(world.home / ".codex/config.toml", a={**entry(world, "crashes"), **more})
    report = deep(world)
    assert found(report) == ["server.unchecked"] and report["status"] == "healthy"


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_url_that_wants_a_sign_in_is_unknown_and_one_that_is_down_has_failed(world, web, transport):
    web.token = "right-token"
    url, down = web.url(transport), f"http://127.0.0.1:{free_port()}/mcp"
    for server, expected in (
        ({"url": url}, ["server.unchecked"]),
        ({"url": url, "headers": {"Authorization": "Bearer right-token"}}, []),
        ({"url": url, "headers": {"Authorization": "Bearer wrong-token"}}, ["server.failed"]),
        ({"url": down}, ["server.failed"]),
    ):
        name(world.home / ".cursor/mcp.json", web=server)
        world.settings('[memory]\nexclude = ["web"]\n')
        assert found(deep(world)) == expected


def test_all_covers_each_registered_workspace(world):
    other = name(world.base / "other/.mcp.json", a=entry(world, "crashes")).parent
    world.store().registry.register(other)
    world.run("trust", "--yes", other)
    report = deep(world, "--all")
    assert [found(one) for one in report["workspaces"]] == [[], ["server.failed"]] and len(started(world)) == 1


def test_what_the_agent_has_switched_off_is_not_started(world):
    name(world.home / ".gemini/settings.json", Files=entry(world))
    write(world.home / ".gemini/mcp-server-enablement.json", '{"files": {"enabled": false}}')
    assert found(deep(world)) == [] and not started(world)


def test_an_entrys_own_start_limit_takes_the_place_of_the_setting(world):
    world.settings("[checks.handshakes]\ntimeout = 0.2\n")
    slow = {"command": "sh", "args": ["-c", 'sleep 1; exec "$0" "$@"', entry(world)["command"], *entry(world)["args"]]}
    name(
        world.home / ".codex/config.toml", a={**slow, "startup_timeout_sec": 60}, b={**slow, "startup_timeout_ms": 500}
    )
    (finding,) = of_servers(deep(world))
    assert finding["code"] == "server.failed" and "`b`" in finding["message"]
    assert "within 0.5 s, the limit that its entry sets" in finding["message"]
