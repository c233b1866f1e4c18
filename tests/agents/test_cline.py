"""Cline. `benchmarks/cline.py` checks the same against its real CLI."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from healthd.agents.cline import AGENT
from tests.support.transcripts import backdate
from tests.support.world import codes, content, snapshot, write

EXTENSION = "User/globalStorage/saoudrizwan.claude-dev"
CODE = f".config/Code/{EXTENSION}"
SERVERS = "settings/cline_mcp_settings.json"
TOKEN = "plain-words-of-a-sign-in"
DOCS = {"transport": {"type": "streamableHttp", "url": "https://docs.example/mcp"}}
ENTRIES = {"docs": DOCS, "local": {"command": "sh", "args": ["-c", "true"], "autoApprove": []}}
SIGNED_IN = {**ENTRIES, "docs": {**DOCS, "oauth": {"tokens": {"access_token": TOKEN, "id_token": "e" * 900}}}}
MESSAGES = [{"role": "user", "content": "Café?"}, {"role": "assistant", "content": "Yes, at nine."}]


def put(path, value):
    return backdate(write(path, json.dumps(value, indent=2)))


def read(path):
    return json.loads(content(path))


def stored(world):
    return b"".join(snapshot(world.state).values())


@pytest.mark.parametrize(
    "folder",
    [
        f"Library/Application Support/Code - Insiders/{EXTENSION}",
        f".config/Any Fork/{EXTENSION}",
        f".vscode-server/data/{EXTENSION}",
    ],
)
def test_wiped_servers_come_back_without_their_sign_in(world, folder):
    path = put(world.home / folder / SERVERS, {"mcpServers": SIGNED_IN})
    assert codes(world.json("diagnose")) == []
    put(path, {"mcpServers": {}})
    assert codes(world.json("diagnose")) == ["config.wiped"]
    assert TOKEN not in world.run("diff", path).out
    assert "mcpServers.docs.oauth; sign in again" in world.run("recover", "--yes").out
    assert read(path) == {"mcpServers": ENTRIES}


def test_a_sign_out_is_no_wipe_and_an_emptied_file_brings_no_token_back(world):
    path = put(world.home / ".cline/data" / SERVERS, {"mcpServers": SIGNED_IN})
    world.run("diagnose")
    write(path, "")
    world.run("recover", "--yes")
    assert read(path) == {"mcpServers": ENTRIES}
    for entries in (SIGNED_IN, ENTRIES):
        put(path, {"mcpServers": entries})
        assert not {"config.wiped", "config.invalid"} & {*codes(world.json("diagnose"))}


def test_one_bad_entry_costs_every_server(world):
    remote = {"type": "http", "url": "https://docs.example/mcp"}
    path = put(world.home / ".cline/data" / SERVERS, {"mcpServers": {**ENTRIES, "a": remote}})
    assert codes(world.json("diagnose"), "critical") == ["config.invalid"]
    world.run("recover", "--yes")
    assert read(path)["mcpServers"]["a"] == {**remote, "type": "streamableHttp"}


def test_an_editors_old_servers_are_not_judged_once_they_were_moved(world):
    entry = {"transport": {"type": "stdio", "command": str(world.base / "gone")}}
    put(world.home / CODE / SERVERS, {"mcpServers": {"old": entry}})
    assert codes(world.json("diagnose")) == ["reference.missing"]
    put(world.home / ".cline/data/globalState.json", {"__vscodeMigrationVersion": 3})
    assert codes(world.json("diagnose")) == []


@pytest.fixture
def history(world):
    for number in range(5):
        put(world.home / CODE / f"tasks/{number}/api_conversation_history.json", MESSAGES)
    items = [{"id": str(number), "task": "x" * 200, "cwdOnTaskInitialization": "/shop"} for number in range(5)]
    path = put(world.home / CODE / "state/taskHistory.json", items)
    assert codes(world.json("diagnose")) == []
    return path


@pytest.mark.parametrize("damaged", [b"", b'[{"id": "0", "ta'], ids=["empty", "cut"])
def test_a_lost_task_history_comes_back(world, history, damaged):
    before = read(history)
    write(history, damaged)
    assert len(codes(world.json("diagnose"))) == 1
    world.run("recover", "--yes")
    assert read(history) == before


def test_a_history_that_was_reset_comes_back_beside_the_new_task(world, history):
    before = read(history)
    put(history, [{"id": "new"}])
    assert codes(world.json("recover")) == ["resource.wiped"]
    world.run("recover", "--yes")
    assert read(history) == [*before, {"id": "new"}]


def test_tasks_that_the_user_deletes_are_no_loss(world, history):
    put(history, [])
    world.run("diagnose")
    shutil.rmtree(world.home / CODE / "tasks")
    assert codes(world.json("recover")) == []
    assert read(history) == []


@pytest.mark.parametrize(
    ("name", "holding"),
    [
        (".cline/data/sessions/17_a/17_a.messages.json", lambda messages: {"version": 1, "messages": messages}),
        (f"{CODE}/tasks/17/ui_messages.json", list),
    ],
    ids=["session", "task"],
)
def test_a_cut_session_keeps_its_whole_messages(world, name, holding):
    path = backdate(write(world.home / name, json.dumps(holding(MESSAGES))[:-12]))
    assert codes(world.json("recover")) == ["transcript.damaged"]
    assert codes(world.json("recover", "--yes")) == ["transcript.data_lost"]
    assert read(path) == holding(MESSAGES[:1])


def test_a_running_session_is_left_alone(world):
    path = backdate(write(world.home / ".cline/data/sessions/17_a/17_a.messages.json", '{"messages": [{}, {'))
    write(path.with_name("17_a.json"), json.dumps({"pid": os.getpid(), "status": "running"}))
    assert "transcript.live" in codes(world.json("recover", "--yes"), "info")
    assert content(path).endswith(b"{")


def test_deleted_folders_come_back_without_credentials(world):
    kept = [".cline/rules/a.md", ".cline/data/workspaces/chat/plan.md", "Documents/Cline/Rules/b.md"]
    paths = [*(world.home / name for name in kept), world.project / ".clinerules/workflows/ship.md"]
    for path in paths:
        write(path, "Test first.\n")
    put(world.home / CODE / SERVERS, {"mcpServers": ENTRIES})
    for name in ("secrets.json", "settings/providers.json", "locks/hub/production.json", "connectors/settings.json"):
        put(world.home / ".cline/data" / name, {"key": TOKEN}).chmod(0o600)
    assert codes(world.json("diagnose")) == []
    for folder in (*(world.home / one for one in (".cline", "Documents", ".config/Code")), paths[-1].parents[1]):
        shutil.rmtree(folder)
    assert len(codes(world.json("diagnose"))) >= 4
    world.run("recover", "--yes")
    assert {content(path) for path in paths} == {b"Test first.\n"}
    assert read(world.home / CODE / SERVERS) == {"mcpServers": ENTRIES}
    assert TOKEN.encode() not in stored(world) + b"".join(snapshot(world.home).values())


def test_a_file_of_rules_is_guarded_and_may_become_a_folder(world):
    rules = write(world.project / ".clinerules", "Test first.\n" * 60)
    world.run("diagnose")
    write(rules, "")
    world.run("recover", "--yes")
    assert content(rules) == b"Test first.\n" * 60
    rules.unlink()
    write(rules / "default-rules.md", "Test first.\n" * 60)
    assert codes(world.json("diagnose")) == []


def test_it_lists_the_projects_of_both_and_changes_nothing(world, history):
    with closing(sqlite3.connect(write(world.home / ".cline/data/db/sessions.db", b""))) as database, database:
        database.execute("CREATE TABLE sessions (workspace_root)")
        database.execute("INSERT INTO sessions VALUES ('/blog'), (?)", [f"{world.home}/.cline/data/workspaces/chat"])
    before = snapshot(world.home)
    lists = [one for one in AGENT.project_lists(world.home) if one.path.exists()]
    assert [folder for one in lists for folder in one.read(one.path)] == ["/blog", "/shop"]
    assert snapshot(world.home) == before


def test_integration_reaches_the_editor_and_is_removed_byte_for_byte(world):
    path = put(world.home / CODE / SERVERS, {"mcpServers": {}})
    before = snapshot(world.home)
    assert world.run("integrate", "cline").status == 0
    assert "healthd" in read(path)["mcpServers"]
    assert "healthd" in read(world.home / ".cline/data" / SERVERS)["mcpServers"]
    world.run("integrate", "cline", "--remove")
    assert snapshot(world.home) == before
    assert codes(world.json("diagnose")) == []
