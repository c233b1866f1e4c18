"""The files here are model-written. `benchmarks/opencode.py` holds the same against the real OpenCode."""

import json

import pytest

from healthd.agents.opencode import AGENT
from tests.support import databases
from tests.support.agent_samples import age, finding
from tests.support.world import codes, content, snapshot, write

CONFIG = """\
{
  // Mine
  "model": "a/b",
  "mcp": {"shop": {"type": "local", "command": ["true", "x"], "environment": {"region": "walnut"}}}
}
"""
TABLES = """
CREATE TABLE project (id, worktree); CREATE TABLE credential (value);
CREATE TABLE session (id, project_id, parent_id, directory, time_created);
INSERT INTO project VALUES ('global', '/'), ('new', '/shop'); INSERT INTO credential VALUES ('walnut');
INSERT INTO session VALUES ('ses_1', 'global', NULL, '/notes', 1), ('ses_3', 'new', NULL, '/shop', 3);
"""


@pytest.fixture
def config(world):
    return write(world.home / ".config/opencode/opencode.json", CONFIG)


@pytest.fixture
def data(world):
    (folder := world.home / ".local/share/opencode").mkdir(parents=True)
    return folder


def test_shared_names_and_an_installed_program_are_no_layout(world):
    write(world.project / "AGENTS.md", "Use tabs.\n")
    write(world.home / ".opencode/bin/opencode", "a program")
    report = world.json("diagnose")
    assert "opencode" not in report["layouts"] and codes(report) == []


def test_all_that_its_dialect_allows_is_sound(world):
    write(world.project / "opencode.jsonc", '\ufeff{\r\n"instructions": ["é,]",], /* a */ "autoupdate": {env:U},\r\n}')
    write(world.project / "opencode.json", "")
    report = world.json("diagnose")
    assert (report["layouts"], codes(report)) == (["opencode"], [])


@pytest.mark.parametrize("damaged", [CONFIG.replace('"a/b"', "'a/b'"), CONFIG[:60], "", "\0" * 99])
def test_a_config_that_stops_it_is_repaired_unasked(world, config, damaged):
    world.run("diagnose")
    age(write(config, damaged))
    assert len(codes(world.json("diagnose"), "critical")) == 1
    world.run("recover")
    assert config.read_text() == CONFIG


def test_a_server_in_another_agents_shape_stops_it(world):
    write(world.project / "opencode.json", '{"mcp": {"a": {"command": "true", "args": []}}}')
    assert "OpenCode does not start" in finding(world.json("diagnose"), "config.invalid")["message"]


@pytest.mark.parametrize("nested", [False, True])
def test_a_servers_program_is_looked_for_and_its_variables_are_masked(world, config, nested):
    world.run("diagnose")
    entry = {"type": "local", "command": [str(world.home / "gone")], "environment": {"region": "almond"}}
    write(config, json.dumps({"model": "a/b", "mcp": {"servers": {"shop": entry}} if nested else {"shop": entry}}))
    assert "MCP server shop" in finding(world.json("diagnose"), "reference.missing")["message"]
    shown = world.run("diff", config).out
    assert "region" in shown and "almond" not in shown and "walnut" not in shown


def test_a_memory_server_is_protected_in_its_shape_and_given_back(world, config):
    command = ["npx", "-y", "@modelcontextprotocol/server-memory"]
    entry = {"type": "local", "command": command, "environment": {"MEMORY_FILE_PATH": "{env:HOME}/m.jsonl"}}
    write(config, json.dumps({"mcp": {"memory": entry}}))
    world.run("memory", "protect")
    wrapped = json.loads(config.read_text())["mcp"]["memory"]
    assert wrapped.keys() == entry.keys() and wrapped["command"][-5:] == ["proxy", "--", *command]
    world.run("memory", "protect", "--remove")
    assert json.loads(config.read_text()) == {"mcp": {"memory": entry}}


def test_its_moved_folder_comes_back_and_no_credentials_are_copied(world, data, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(world.home / "my config"))
    folder = world.home / "my config/opencode"
    for name in ("AGENTS.md", "agent/a.md", "skills/b/SKILL.md", "skills/b/run.sh", "plugins/c.ts", "tui.json"):
        write(folder / name, '{"a": 1}\n')
    precious = snapshot(folder)
    write(folder / "node_modules/a/index.js", "built")
    secrets = [write(path, '{"key": "walnut"}') for path in (data / "auth.json", folder / "service.json")]
    for path in secrets:
        path.chmod(0o600)
    assert codes(world.json("diagnose")) == []
    assert not any(world.store().versions.of(path) for path in secrets)
    folder.rename(world.base / "away")
    assert codes(world.json("diagnose"))
    world.run("recover", "--yes")
    assert snapshot(folder) == precious


def test_its_database_lists_projects_and_is_restored_without_credentials(world, data):
    databases.run(path := data / "opencode.db", f"PRAGMA journal_mode = wal; {TABLES}")
    before = snapshot(data)
    assert [folder for one in AGENT.project_lists(world.home) for folder in one.read(one.path)] == ["/notes", "/shop"]
    assert snapshot(data) == before
    databases.run(path, "INSERT INTO session VALUES ('ses_2', 'old', NULL, '/shop', 2)")
    said = finding(world.json("diagnose"), "database.misfiled")["message"]
    assert "1 session of /shop" in said
    write(path, bytes(8192))
    assert codes(world.json("diagnose")) == ["database.corrupt"]
    world.run("recover", "--yes")
    assert b"ses_3" in content(path) and b"walnut" not in content(path)


def test_an_old_session_file_that_hides_the_others_is_set_aside_on_consent(world, data):
    good, bad = (data / f"storage/session/p/ses_{name}.json" for name in "ab")
    age(write(good, '{"id": "ses_a"}'))
    age(write(bad, bytes(80)))
    assert "list none" in finding(world.json("diagnose"), "transcript.damaged")["impact"]
    world.run("recover")
    assert bad.exists()
    assert codes(world.json("recover", "--yes")) == []
    assert [*bad.parent.glob("*.json")] == [good] and bytes(80) in snapshot(bad.parent).values()


@pytest.mark.parametrize("has_library", [False, True])
def test_the_plugin_goes_only_where_it_cannot_hold_up_a_start(world, config, has_library):
    write(config, CONFIG.replace("}}}", "}}},"))
    if has_library:
        write(config.parent / "node_modules/@opencode-ai/plugin/package.json", "{}")
    before, plugin = snapshot(world.home), config.parent / "plugins/healthd.js"
    assert ("can reach npm" in world.run("integrate", "opencode").out) != has_library
    assert plugin.exists() == has_library and '"type": "local"' in config.read_text().partition('"healthd"')[2]
    assert not has_library or plugin.read_text().splitlines()[-1].startswith("// ")
    assert codes(world.json("diagnose"), "warning", "critical", "unknown") == []
    world.run("integrate", "opencode", "--remove")
    assert snapshot(world.home) == before
