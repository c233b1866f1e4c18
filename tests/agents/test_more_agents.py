"""What holds for several of OpenCode, Copilot CLI, Hermes, Qwen Code and Cline."""

import json
import os

import pytest

from tests.support.transcripts import backdate
from tests.support.world import codes, content, write


def test_a_credentials_file_that_was_set_aside_is_not_kept(world):
    for name in (".hermes/auth.json.corrupt", ".config/opencode/service.json.bak", ".qwen/oauth_creds.json.1"):
        write(world.home / name, '{"a": "walnut"')
    kept = write(world.home / ".hermes/pairing/users.json", "{}")
    write(kept.with_name("slack-pending.json"), "{}")
    world.run("diagnose")
    assert [one["path"] for one in world.json("status", "--files")["files"]] == [str(kept)]


def test_a_file_that_a_variable_names_is_checked_without_the_agents_folder(world, monkeypatch):
    names = ("OPENCODE_CONFIG", "COPILOT_PROVIDERS_CONFIG", "CLINE_MCP_SETTINGS_PATH", "CLINE_GLOBAL_SETTINGS_PATH")
    for name in names:
        monkeypatch.setenv(name, str(backdate(write(world.home / f"moved/{name}.json", '{"a" 1'))))
    assert codes(world.json("diagnose")) == ["config.syntax"] * len(names)


def test_qwen_takes_a_byte_order_mark(world):
    path = write(world.home / ".qwen/settings.json", '\ufeff// Mine\n{"mcpServers": {"a": {"command": "/gone"}}}')
    assert codes(world.json("diagnose")) == ["reference.missing"]
    backdate(write(path, "{}"))
    assert codes(world.json("diagnose")) == ["config.wiped"]
    world.run("recover", "--yes")
    assert b"/gone" in content(path)


@pytest.mark.parametrize(("folders", "found"), [(["/usr", "/etc"], ["config.wiped"]), (["/usr", "/gone"], [])])
def test_copilots_approvals_may_go_only_with_their_folders(world, folders, found):
    approvals = {"locations": {one: {"tool_approvals": [{"kind": "write"}] * 20} for one in folders}}
    path = write(world.home / ".copilot/permissions-config.json", json.dumps(approvals))
    world.run("diagnose")
    backdate(write(path, '{"locations": {}}'))
    assert codes(world.json("diagnose")) == found


def test_session_files_that_stop_a_resume_are_mended_or_set_aside(world):
    whole = b"id: a\ncwd: /shop\n"
    damage = {"sound": whole, "tail": whole + bytes(9), "zeroed": bytes(40), "empty": b"", "cut": whole[:-3] + bytes(3)}
    sessions = world.home / ".copilot/session-state"
    for name, data in damage.items():
        backdate(write(sessions / name / "workspace.yaml", data))
    messages = backdate(write(world.home / ".cline/data/sessions/a/a.messages.json", '[{"role": "user"}, {"ro'))
    assert codes(world.json("diagnose")) == ["transcript.damaged"] * 5
    world.run("recover", "--yes")
    assert {one.parent.name: content(one) for one in sessions.glob("*/*.yaml")} == {"sound": whole, "tail": whole}
    assert len(list(sessions.glob("*/*.damaged"))) == 3
    assert json.loads(content(messages)) == [{"role": "user"}]


def test_an_empty_lock_belongs_to_the_process_in_its_name(world):
    dead = write(world.home / ".copilot/session-state/a/inuse.99999999.lock", "")
    live = write(dead.with_name(f"inuse.{os.getpid()}.lock"), "")
    assert codes(world.json("diagnose")) == ["lock.stale"]
    world.run("recover")
    assert list(dead.parent.iterdir()) == [live]


def test_opencodes_leaked_databases_are_reported(world, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    write(world.home / ".config/opencode/opencode.json", "{}")
    for number in range(10):
        write(tmp_path / f"opencode-wal-{number}.db", "a")
    assert codes(world.json("diagnose")) == ["disk.piled_up"]


def test_integrating_claude_says_that_it_hides_copilots_servers(world):
    write(world.project / ".github/mcp.json", '{"mcpServers": {}}')
    assert "in place of .github/mcp.json" in json.dumps(world.json("integrate", "claude", "--project"))
