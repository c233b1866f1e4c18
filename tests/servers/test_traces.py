"""The logs have the shapes that Claude Code 2.1.358, Codex 0.177.3 and OpenClaw 2026.9.6 wrote."""

import contextlib
import json
import os
import re
import sqlite3
import time

import pytest

from tests.support import needs
from tests.support.mcp_servers import CLOSED, claude_log, entry, name, now, of_servers, started
from tests.support.world import codes, snapshot, write

CONNECTED = {"debug": "Successfully connected (transport: stdio) in 165ms"}
SPAN = 'session_init:session_init.mcp_manager_init{otel.name="session_init.mcp_manager_init"}:mcp.runtime.refresh:'


def said(text):
    return {"error": f"Server stderr: {text}", "event": "server_stderr"}


def severities(world):
    return [one["severity"] for one in of_servers(world.json("diagnose"))]


@pytest.mark.parametrize("file", ["project", "home"])
def test_a_failed_start_is_told_with_its_last_lines_until_one_succeeds(world, file):
    config = world.project / ".mcp.json" if file == "project" else world.home / ".claude.json"
    name(config, my_db=entry(world, env={"DB_PASSWORD": "plain words"}))
    stack = "".join(f"    at frame{number} (node:internal)\n" for number in range(9))
    claude_log(world, "my_db", said(f"tried plain words\n\x1b[31mError: no database\x1b[0m\n{stack}"), CLOSED)
    report = world.json("diagnose")
    (finding,) = of_servers(report)
    assert finding["code"] == "server.failed" and finding["path"] == str(config)
    assert re.search(r"Claude Code .* `my_db` .* tried \S+ \| Error: no database\.$", finding["message"])
    assert "plain words" not in str(world.store().db.rows("SELECT value FROM notes")) + str(report)
    claude_log(world, "my_db", {"debug": "Connection abandoned after 2389ms (Claude Code is shutting down)"}, ago=-1)
    assert severities(world) == ["warning"]
    claude_log(world, "my_db", said("listening"), CONNECTED, ago=-2)
    report = world.json("diagnose")
    assert of_servers(report) == [] and "servers" not in report["capabilities"]["working"] and not started(world)


@pytest.mark.parametrize("change", ["removed", "disabled", "edited", "turned down", "switched off", "handshake"])
def test_a_failure_that_no_longer_counts_is_not_told(world, change):
    config = name(world.project / ".mcp.json", db=entry(world))
    claude_log(world, "db", CLOSED)
    assert severities(world) == ["warning"]
    if change == "turned down":
        write(world.project / ".claude/settings.local.json", '{"disabledMcpjsonServers": ["db"]}')
    elif change == "switched off":
        write(
            world.home / ".claude.json", json.dumps({"projects": {str(world.project): {"disabledMcpServers": ["db"]}}})
        )
    elif change == "handshake":
        world.run("trust", "--yes")
        world.run("diagnose", "--deep")
    else:
        entries = {"removed": {"other": entry(world)}, "disabled": {"db": entry(world, disabled=True)}}
        name(config, **entries.get(change, {"db": entry(world, "edited")}))
    assert severities(world) == ["unknown"] * (change == "handshake")
    claude_log(world, "db", CLOSED, ago=-1)
    assert severities(world) == ["warning"] * (change in ("edited", "handshake"))


def test_a_rewrite_of_the_busy_file_is_no_change_of_an_entry(world):
    claude_log(world, "db", CLOSED, ago=60)
    server = entry(world)
    name(world.home / ".claude.json", db=server)
    assert severities(world) == ["warning"]
    name(world.home / ".claude.json", other=server, db=dict(reversed(server.items())))
    assert severities(world) == ["warning"]
    name(world.home / ".claude.json", other=server, db=entry(world, "edited"))
    assert severities(world) == []


def test_a_failure_from_before_the_files_last_edit_is_unknown_at_first_sight(world):
    claude_log(world, "db", CLOSED, ago=60)
    name(world.project / ".mcp.json", db=entry(world))
    assert severities(world) == ["unknown"]


def test_another_projects_server_of_the_same_name_is_another_server(world):
    name(world.home / ".claude.json", db=entry(world))
    name(world.project / ".mcp.json", db=entry(world, "own"))
    for other in (world.project.with_name("my shop 2"), world.project / "inner"):
        name(other / ".mcp.json", db=entry(world, "other"))
        claude_log(world, "db", CLOSED, folder=other)
    assert severities(world) == []
    claude_log(world, "db", CLOSED, folder=world.project / "src")
    assert [one["path"] for one in of_servers(world.json("diagnose"))] == [str(world.project / ".mcp.json")]


def test_a_wish_for_a_sign_in_is_unknown(world):
    name(world.project / ".mcp.json", web={"type": "http", "url": "http://127.0.0.1:1/mcp"})
    claude_log(
        world, "web", {**CLOSED, "error": "Connection failed: Dynamic Client Registration rejected (HTTP 404): "}
    )
    assert severities(world) == ["unknown"]


def test_damaged_and_huge_logs_do_no_harm(world):
    name(world.project / ".mcp.json", db=entry(world))
    log = claude_log(world, "db", CLOSED)
    end = b'\n[]\n{"error": 3}\n\xff\n' + log.read_bytes().replace(b"\n", b"\r\n") + b'{"debug": "Succ'
    os.truncate(log, 2**32)
    with log.open("ab") as file:
        file.write(end)
    os.mkfifo(log.with_name("9999.jsonl"))
    assert severities(world) == ["warning"]


def codex_log(world):
    database = sqlite3.connect(world.home / ".codex/logs_2.sqlite", isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    columns = "id INTEGER PRIMARY KEY, ts, ts_nanos, target, feedback_log_body, process_uuid"
    database.execute(f"CREATE TABLE IF NOT EXISTS logs ({columns})")
    return contextlib.closing(database)


def log_row(database, target, body, process="pid:1"):
    database.execute(
        "INSERT INTO logs VALUES (NULL, ?, ?, ?, ?, ?)", (*divmod(time.time_ns(), 10**9), target, body, process)
    )


def codex_fails(database, process="pid:1"):
    body = f'{SPAN}mcp.request: MCP server startup failed server_name="db" error=connection closed: initialize response'
    log_row(database, "codex_mcp::rmcp_client", body, process)


@pytest.mark.parametrize("codex", ["running", "ended", "killed"])
def test_codexs_database_is_read_and_left_as_it_is(world, codex):
    folder = name(world.home / ".codex/config.toml", db={"command": "sh"}).parent
    with codex_log(world) as database:
        log_row(database, "codex_rmcp_client::stdio_server_launcher", "MCP server stderr (sh): no such table")
        log_row(database, "codex_rmcp_client::stdio_server_launcher", "MCP server stderr (node): all is well")
        codex_fails(database)
        left = snapshot(folder)
        if codex == "running":
            database.execute("BEGIN IMMEDIATE")
        else:
            database.close()
        for file, data in left.items() if codex == "killed" else ():
            if "sqlite" in file:
                write(folder / file, data)
        before = snapshot(folder)
        (finding,) = of_servers(world.spawn("diagnose", "--json").json)
        assert finding["severity"] == "warning" and finding["message"].endswith("Its last lines: no such table.")
        assert snapshot(folder) == before
    with codex_log(world) as database:
        log_row(
            database,
            "rmcp::service",
            f"{SPAN}start_server_task{{server_name=db}}:serve_inner: Service initialized as client",
        )
    assert severities(world) == []


def test_codexs_next_turn_tells_which_project_failed(world):
    name(world.project / ".codex/config.toml", db={"command": "sh"})
    (world.home / ".codex").mkdir()
    for process, folder, expected in (("a", world.base, []), ("b", world.project, ["warning"])):
        with codex_log(world) as database:
            codex_fails(database, process)
            log_row(database, "feedback_tags", f"run_sampling_request{{model=m cwd={folder}}}:try_run: x", process)
        assert severities(world) == expected


def test_a_database_that_cannot_be_read_is_unknown(world):
    name(world.home / ".codex/config.toml", db={"command": "sh"})
    write(world.home / ".codex/logs_2.sqlite", "not a database " * 100)
    assert severities(world) == ["unknown"]


def openclaw_log(world, log, program="sh", ago=0):
    message = (
        f'failed to start server "db" ({program} -c serve --token=abc123456789): MCP error -32000: Connection closed'
    )
    return write(log, json.dumps({"0": '{"subsystem":"bundle-mcp"}', "time": now(ago), "message": message}) + "\n")


def test_openclaws_log_counts_for_a_day_and_for_the_same_program(world):
    config = name(world.home / ".openclaw/openclaw.json", db={"command": "sh"})
    os.utime(config, (0, 0))
    log = world.base / "t/openclaw/openclaw-2026-12-31.log"
    for options, expected in (({"ago": 90_000}, []), ({"program": "node"}, []), ({}, ["warning"])):
        openclaw_log(world, log, **options)
        assert severities(world) == expected
    assert "abc123" not in world.run("diagnose").out
    write(config, json.dumps({**json.loads(config.read_text()), "logging": {"file": "~/own.log"}}))
    assert severities(world) == []
    openclaw_log(world, world.home / "own.log")
    assert codes(world.json("diagnose")) == ["server.failed"]


@pytest.mark.parametrize("what", ["file", "folder"])
def test_another_users_log_in_the_shared_folder_does_not_count(world, what):
    needs.need_root()
    name(world.home / ".openclaw/openclaw.json", db={"command": "sh"})
    log = openclaw_log(world, world.base / "t/openclaw/openclaw-2026-12-31.log")
    os.chown(log if what == "file" else log.parent, 12345, 12345)
    assert severities(world) == []


def test_siblings_do_not_crowd_out_the_projects_own_log(world):
    name(world.project / ".mcp.json", db=entry(world))
    claude_log(world, "db", CLOSED)
    for number in range(1, 8):
        claude_log(world, "db", CONNECTED, folder=f"{world.project}-{number}", ago=-number)
    assert severities(world) == ["warning"]


@pytest.mark.parametrize("file", ["project", "home"])
def test_the_newest_transcript_tells_of_a_server_that_has_no_log(world, file):
    name(world.project / ".mcp.json" if file == "project" else world.home / ".claude.json", db=entry(world))
    folder = world.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(world.project))
    failed = [{"name": "db", "errorCode": "CONNECTION_CLOSED", "error": "Connection closed"}]
    record = {"timestamp": now(), "cwd": str(world.project), "attachment": {"failedMcpServers": failed}}
    os.utime(write(folder / "b.jsonl", json.dumps(record) + "\n"), (time.time() - 5,) * 2)
    assert severities(world) == ["warning"]
    write(folder / "a.jsonl", "{}\n")
    assert severities(world) == []


def test_a_handshake_does_not_erase_the_agents_own_failure(world):
    name(world.home / ".claude.json", db=entry(world))
    claude_log(world, "db", CLOSED, ago=60)
    report = world.json("diagnose", "--deep")
    assert "starts for healthd, but last failed for Claude Code" in of_servers(report)[0]["message"]
    assert "servers" not in report["capabilities"]["working"] and severities(world) == ["unknown"]
    claude_log(world, "db", CONNECTED, ago=30)
    assert severities(world) == []
