"""Claude Desktop. It does not install for tests, so these files are model-written, after its users' reports."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from healthd.agents.claude_desktop import AGENT
from tests.support.transcripts import backdate
from tests.support.world import codes, content, snapshot, write

MAC, LINUX = "Library/Application Support/Claude", ".config/Claude"
SERVERS = {"files": {"command": "sh", "args": ["-c", "true"]}}
CLOSED = "Server transport closed unexpectedly, this is likely due to the process exiting early."


def configure(world, folder=LINUX, **document):
    return backdate(write(world.home / folder / "claude_desktop_config.json", json.dumps(document, indent=2)))


@pytest.mark.parametrize("folder", [MAC, LINUX])
def test_servers_that_an_update_wiped_come_back_beside_the_new_preferences(world, folder):
    configure(world, folder, mcpServers=SERVERS, preferences={"sidebarMode": "chat"})
    assert codes(world.json("diagnose")) == []
    path = configure(world, folder, preferences={"sidebarMode": "code"})
    assert codes(world.json("diagnose")) == ["config.wiped"]
    world.run("recover", "--yes")
    assert json.loads(content(path)) == {"mcpServers": SERVERS, "preferences": {"sidebarMode": "code"}}


def test_an_entry_needs_a_command_that_can_be_found_from_anywhere(world):
    bad = {"relative": {"command": "bin/serve"}, "remote": {"url": "https://docs.example/mcp"}}
    configure(world, mcpServers={**SERVERS, **bad})
    said = " ".join(one["message"] for one in world.json("diagnose")["findings"] if one["severity"] == "warning")
    assert all(words in said for words in ("mcpServers.relative.command", "absolute path", "mcpServers.remote"))
    assert "mcpServers.files" not in said


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["spawn sh ENOENT", CLOSED], "give the absolute path"),
        ([None, CLOSED], "Cannot find module"),
        (["spawn sh ENOENT", "Initializing server...", "Message from server: {}", CLOSED], None),
    ],
)
def test_its_log_tells_which_server_did_not_start(world, lines, words):
    configure(world, MAC, mcpServers=SERVERS)
    world.run("diagnose")
    start = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}Z [files] [info] "
    log = [start + line if line else "Error: Cannot find module" for line in ("Initializing server...", *lines)]
    write(world.home / "Library/Logs/Claude/mcp-server-files.log", "\r\n".join(log))
    report = world.json("diagnose")
    assert codes(report) == ["server.failed"] * bool(words)
    assert not words or words in json.dumps(report)


def test_the_list_of_sessions_comes_back_and_the_sign_in_is_never_copied(world):
    folder = configure(world).parent
    entry = json.dumps({"cliSessionId": "a", "cwd": "/shop/.claude/worktrees/a", "originCwd": "/shop"})
    first, second = (write(folder / f"claude-code-sessions/me/org/local_{name}.json", entry) for name in "ab")
    for name in ("config.json", "Cookies", "Local Storage/leveldb/1.ldb"):
        write(folder / name, '{"oauth:tokenCache": "plain-words-of-a-sign-in"}')
    assert codes(world.json("diagnose")) == []
    assert [one.read(one.path) for one in AGENT.project_lists(world.home)] == [["/shop"]]
    write(first, b"\0" * len(entry))
    world.run("recover")
    assert content(first) == entry.encode()
    shutil.rmtree(folder / "claude-code-sessions")
    assert "list of sessions" in world.run("diagnose").out
    world.run("recover", "--yes")
    assert content(second) == entry.encode()
    assert not any(b"plain-words" in data for data in snapshot(world.state).values())


def test_integration_is_removed_byte_for_byte(world):
    path = configure(world, preferences={"sidebarMode": "chat"})
    before = snapshot(world.home)
    assert world.run("integrate", "claude-desktop").status == 0
    assert json.loads(content(path))["mcpServers"]["healthd"]["command"].startswith("/")
    world.run("integrate", "claude-desktop", "--remove")
    assert snapshot(world.home) == before
    assert codes(world.json("diagnose")) == []
