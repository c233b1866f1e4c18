"""HTTP on a real daemon's Unix socket."""

import os
import shutil
import signal
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import openapi_spec_validator
import psutil

from healthd.web.request_context import Shared
from tests.support import bmad, driven
from tests.support.http import Client
from tests.support.world import codes, wait_for, write

TOKEN = "ghp_" + "a1B2" * 9


def paused_daemon(world):
    """It leaves the repairs to the test."""
    daemon = driven.start(world)
    world.run("pause")
    return daemon, Client(world.state)


def test_same_findings_as_the_command_line_and_the_same_consent(world, v3):
    write(world.project / "healthd.toml", '[[files]]\npath = "keys.json"\n')
    keys = write(world.project / "keys.json", f'{{"name": "shop", "token": "{TOKEN}"}}\n')
    _, ask = paused_daemon(world)
    whole = v3.po.read_bytes()
    v3.pm.unlink()
    v3.po.write_text("# Product Owner\n")
    keys.write_text("")

    report = ask("GET /diagnose")
    assert (report.status, report.json) == (200, world.json("diagnose"))
    assert codes(report.json) == ["config.empty", "persona.missing", "persona.wiped"]
    jsonschema.validate(report.json, world.json("schema", "report"))

    planned = ask("POST /recover", {"dry_run": True})
    assert planned.json["actions"] == world.json("recover", "--dry-run")["actions"]
    assert not v3.pm.exists() and TOKEN not in planned.text

    actions = {one["path"]: one for one in ask("POST /recover").json["actions"]}
    assert [actions[str(path)]["outcome"] for path in (v3.pm, keys, v3.po)] == ["applied", "applied", "needs_consent"]
    diff = ask("GET /diff", id=actions[str(keys)]["id"]).json["diff"]
    assert '+{"name": "shop", "token": "[masked]"}' in diff
    assert ask("GET /history").json == world.json("history")

    for not_consent in ("true", 1, "no"):
        assert ask("POST /recover", {"yes": not_consent}).error == (400, "usage")
    assert v3.po.read_bytes() != whole
    assert ask("POST /recover", {"yes": True, "only": [str(v3.po)]}).json["status"] == "healthy"
    assert v3.po.read_bytes() == whole

    assert ask("POST /undo").json["actions"][0]["path"] == str(v3.po)
    assert ask("POST /accept", {"path": str(v3.po)}).json["accepted"] == [str(v3.po)]
    v3.pm.write_bytes(v3.pm.read_bytes() + b"An edit.\n")
    assert ask("POST /undo", {"id": int(actions[str(v3.pm)]["id"])}).error == (409, "edited_since")

    assert ask("POST /fallback").json["mode"] == world.json("diagnose")["mode"] == "safe"
    wait_for(lambda: ask("GET /report").json["mode"] == "safe")
    assert ask("DELETE /fallback").json["mode"] == "normal"


def test_the_home_apart_and_a_restore_of_what_was_shown(world, v3):
    settings = write(world.home / ".claude/settings.json", f'{{"env": {{"GITHUB_TOKEN": "{TOKEN}"}}}}\n')
    credentials = write(world.home / ".claude/.credentials.json", '{"accessToken": "quite private"}\n')
    credentials.chmod(0o600)
    _, ask = paused_daemon(world)
    whole = settings.read_bytes()
    write(settings, whole.replace(b":", b": =", 1))
    write(credentials, '{"accessToken": "still private"}\n')
    found = {scope: codes(ask("GET /diagnose", scope=scope).json) for scope in ("home", "workspace")}
    assert found == {"home": ["config.syntax"], "workspace": []}
    assert codes(ask("GET /diagnose").json) == ["config.syntax"]

    assert [one["path"] for one in ask("GET /files", scope="home").json["files"]] == [str(settings)]
    changes = ask("GET /diff", scope="home")
    assert [one["diff"] for one in changes.json["changes"]] == [one["diff"] for one in world.json("diff")["changes"]]
    assert ask("GET /diff", scope="home", path=credentials).json["changes"] == []
    refused = ask("POST /restore", scope="home", path=credentials, at="1h")
    assert refused.error == (404, "no_copy") and "never copies" in refused.text

    wish = {"scope": "home", "path": "~/.claude", "at": changes.json["restore_at"]}
    planned = ask("POST /restore", {**wish, "dry_run": True})
    assert TOKEN not in changes.text + planned.text
    unseen = write(settings, '{"model": "opus"}\n').read_bytes()
    assert ask("POST /restore", {**wish, "seen": [planned.json["actions"][0]["fingerprint"]]}).error == (409, "changed")
    assert settings.read_bytes() == unseen
    planned = ask("POST /restore", {**wish, "dry_run": True})
    assert ask("POST /restore", {**wish, "seen": [planned.json["actions"][0]["fingerprint"]]}).status == 200
    assert settings.read_bytes() == whole

    assert ask("POST /fallback", scope="home").status == 200
    assert [ask("GET /status").json["home"]["mode"], world.json("diagnose")["mode"]] == ["safe", "normal"]
    world.run("fallback", "--off", world.home)
    assert ask("GET /status").json["home"]["mode"] == "normal"


def test_a_hundred_clients_at_once_and_many_recoveries_make_one_repair(world, v3):
    _, ask = paused_daemon(world)
    v3.pm.unlink()
    replies = ask.together(["GET /diagnose"] * 80 + ["GET /metrics", "GET /healthz"] * 10)
    assert {reply.status for reply in replies} == {200}
    assert {tuple(codes(reply.json)) for reply in replies[:80]} == {("persona.missing",)}

    reports = [reply.json for reply in ask.together(["POST /recover"] * 4)]
    assert [action["outcome"] for report in reports for action in report["actions"]] == ["applied"]
    assert {report["status"] for report in reports} == {"healthy"}
    assert len(world.repairs()) == 1


def test_latecomers_share_the_next_run_and_never_the_one_under_way():
    runs, release = [], threading.Event()
    shared = Shared(lambda: (runs.append(1), release.wait(20), len(runs))[-1])
    with ThreadPoolExecutor(6) as pool:
        first = pool.submit(shared)
        wait_for(lambda: runs)
        late = [pool.submit(shared) for _ in range(5)]
        wait_for(lambda: all(one.running() for one in late))
        release.set()
    assert first.result() == 1
    assert min(one.result() for one in late) == 2 and len(runs) < 6


def test_only_the_daemons_workspaces_and_clear_errors(world, v3):
    second = bmad.small_v3(world.base / os.fsdecode(b"caf\xc3\xa9 & \xff+"))
    stranger = bmad.small_v3(world.base / "stranger")
    world.run("diagnose", stranger.root)
    stranger.pm.unlink()
    change = world.json("recover", stranger.root)["actions"][0]["id"]
    driven.start(world, v3.root, second.root)
    ask, mine = Client(world.state), {"workspace": v3.root}

    assert ask("GET /diagnose").error == (400, "workspace_needed")
    assert ask("GET /diagnose", workspace=second.root).json["workspace"] == str(second.root)
    assert "caf\u00e9 & \\\\xff+" in ask("GET /metrics").text
    assert ask("GET /diagnose", workspace=f"{v3.root}/").json["workspace"] == str(v3.root)
    for name in (stranger.root, f"{v3.root}/../../stranger", "/", "~", ".", world.home):
        assert ask("POST /recover", workspace=name).error == (404, "no_such_workspace")
    assert ask("GET /diff", id=change, **mine).error == (404, "no_such_change")
    assert ask("POST /undo", id=change, **mine).error == (404, "no_such_change")
    for line in ("POST /accept", "DELETE /accept", "GET /history", "GET /diff", "POST /restore"):
        assert ask(line, path=stranger.pm, **mine).error == (404, "not_guarded")
    version = world.json("history", stranger.pm)["versions"][0]["id"]
    for place in ({}, {"path": v3.pm}, {"path": world.base}):
        assert ask("GET /diff", version=version, **place, **mine).error == (400, "usage")
    assert ask("POST /restore", path=v3.pm, version=version, **mine).error == (404, "no_copy")
    for more in ({"to": world.base}, {"at": "soon"}, {"at": "1h", "version": 1}, {"scope": "home"}, {"scope": "all"}):
        assert ask("POST /restore", path=v3.pm, **more, **mine).error == (400, "usage")

    for body in ("{", "[]", "[" * 30_000, b"\xff\xfe{", '{"yse": true}', '{"only": "x"}', '{"only": ["\\u0000"]}'):
        assert ask("POST /recover", body, **mine).error == (400, "usage"), body[:20]
    assert ask("POST /recover", remedy="wish", **mine).error == (400, "usage")
    assert ask("GET /diff", id=2**70, **mine).error == (400, "usage")
    assert ask("POST /recover", b"\xef\xbb\xbf{}" + b" " * 65_531, **mine).status == 200
    assert ask("POST /recover", iter([b'{"dry_run"', b": true}"]), **mine).status == 200
    assert ask("POST /recover", headers={"Content-Length": str(65_537)}, **mine).status == 413
    assert ask("GET /nowhere").error == (404, "no_such_route")
    assert (reply := ask("GET /recover")).error == (405, "no_such_method") and reply.headers["Allow"] == "POST"

    description = ask("GET /openapi.json").json
    openapi_spec_validator.validate(description)
    assert {f"{method.upper()} {path}" for path, of in description["paths"].items() for method in of} == {
        *(f"GET /{name}" for name in ("diagnose", "report", "status", "history", "diff", "insights", "series")),
        *("GET /files", "GET /accept", "DELETE /accept", "GET /fallback", "POST /restore"),
        *("GET /metrics", "GET /healthz", "GET /openapi.json", "DELETE /fallback"),
        *(f"POST /{name}" for name in ("recover", "fallback", "undo", "accept", "ui", "ui/token")),
    }


def test_the_socket_is_private_lazy_and_outlasts_accidents(world, v3, monkeypatch):
    path = world.state / "healthd.sock"
    world.state.mkdir()
    with socket.socket(socket.AF_UNIX) as left_by_a_dead_daemon:
        left_by_a_dead_daemon.bind(str(path))
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    daemon, ask = world.daemon(), Client(world.state)
    monkeypatch.delenv("PYTHONPROFILEIMPORTTIME")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert psutil.Process(daemon.process.pid).net_connections("inet") == []
    assert not any(name in daemon.log for name in ("bottle", "waitress", "prometheus"))
    assert ask("GET /healthz").json == {"schema": 1, "ready": True, "status": "healthy"}
    assert "waitress" in daemon.log

    connection = ask.connect()
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log("Reloading")
    assert ask("GET /diagnose", over=connection).status == 200

    path.unlink()
    wait_for(ask.answers, "a new socket")
    shutil.rmtree(world.state, ignore_errors=True)
    wait_for(ask.answers, "a socket in a new state directory")
    assert ask("GET /diagnose").json["workspace"] == str(v3.root)
    assert daemon.stop() == 0 and not path.exists()
    assert "Traceback" not in daemon.log


def test_a_state_directory_too_long_for_a_socket_address(world, v3, monkeypatch):
    state = world.base / ("long " * 30)
    monkeypatch.setenv("HEALTHD_HOME", str(state))
    driven.start(world)
    assert world.json("ui")["url"].startswith("http://127.0.0.1:")
    monkeypatch.chdir(state)
    assert Client(Path())("GET /diagnose").json["status"] == "healthy"
