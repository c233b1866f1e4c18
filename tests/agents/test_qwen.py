"""Qwen Code. benchmarks/hermes_and_qwen.py holds the same facts against the real program."""

import json
import shutil

from healthd.agents.qwen import AGENT
from tests.support.transcripts import backdate
from tests.support.world import codes, content, snapshot, write

SETTINGS = '{\n  // Mine.\n  "model": {"name": "small"}\n}\n'


def test_a_trailing_comma_is_mended(world):
    settings = write(world.home / ".qwen/settings.json", SETTINGS)
    assert codes(world.json("diagnose")) == []
    write(settings, SETTINGS.replace('"}', '"},'))
    assert codes(world.json("diagnose")) == ["config.syntax"]
    world.run("recover", "--yes")
    assert content(settings) == SETTINGS.encode()


def test_a_reset_of_a_projects_settings_is_a_wipe(world):
    settings = write(world.project / ".qwen/settings.json", SETTINGS)
    world.run("diagnose")
    write(settings.with_name("settings.json.corrupted"), SETTINGS[:-4])
    write(settings, "{}")
    assert codes(world.json("diagnose")) == ["config.wiped"]
    world.run("recover", "--yes")
    assert content(settings) == SETTINGS.encode()
    assert codes(world.json("diagnose")) == []


def test_a_reset_from_before_healthd_names_the_copy(world):
    write(world.project / ".qwen/settings.json.corrupted", SETTINGS[:-4])
    write(world.project / ".qwen/settings.json", '{"$version": 4}')
    for _ in range(2):
        assert "settings.json.corrupted" in world.run("diagnose").out


def test_lost_folders_come_back_without_credentials(world, monkeypatch):
    for name, folder in (("QWEN_HOME", "élan vital"), ("QWEN_RUNTIME_DIR", "run")):
        monkeypatch.setenv(name, str(world.home / folder))
    for name in ("QWEN.md", "rules/a.md", "output-styles/a.md"):
        write(world.home / "élan vital" / name, "Be brief.\n")
    for name in ("memories/a.md", "projects/-shop/memory/MEMORY.md"):
        write(world.home / "run" / name, "Likes tea.\n")
    kept = snapshot(world.home)
    for name in ("oauth_creds.json", "mcp-oauth-tokens-v2.json", "channels/a-credentials.json", "ide/1.lock"):
        write(world.home / "élan vital" / name, "{}").chmod(0o600)
    assert codes(world.json("diagnose")) == []
    for name in ("élan vital", "run"):
        shutil.rmtree(world.home / name)
    world.run("recover", "--yes")
    assert snapshot(world.home) == kept


def test_what_its_files_name_is_followed(world):
    servers = {"a": {"command": "/no/a"}, "b": {"command": "/no/b"}}
    write(world.project / ".qwen/settings.json", json.dumps({"mcpServers": servers}))
    write(world.project / "QWEN.md", "See @docs/rules.md\n")
    assert codes(world.json("diagnose")) == ["reference.missing", "reference.missing", "resource.missing"]


def test_a_session_that_lost_a_record_is_linked_again(world):
    records = [{"uuid": own, "parentUuid": parent, "cwd": str(world.project)} for own, parent in (("a", None), "cb")]
    lines = [json.dumps(records[0]), '{"uuid": "b", "paren', json.dumps(records[1]), ""]
    chat = backdate(write(world.home / ".qwen/projects/-shop/chats/1.jsonl", "\n".join(lines)))
    assert [path for one in AGENT.project_lists(world.home) for path in one.read(one.path)] == [str(world.project)]
    assert codes(world.json("diagnose")) == ["transcript.damaged"]
    world.run("recover", "--yes")
    assert [json.loads(line)["parentUuid"] for line in content(chat).splitlines()] == [None, "a"]


def test_integration_goes_without_a_trace(world):
    settings = write(world.home / ".qwen/settings.json", SETTINGS.replace("\n", "\r\n"))
    before = snapshot(world.home)
    world.run("integrate", "qwen")
    assert b"hook qwen" in content(settings)
    world.run("integrate", "qwen", "--remove")
    assert snapshot(world.home) == before
