"""A JSON config that has a key twice is valid, but its agent reads only the last."""

import json

import pytest

from tests.support import driven
from tests.support.agent_samples import SERVERS, SETTINGS, age, dumps, finding, load, main_config
from tests.support.world import codes, content, wait_for, write

CODE = "config.repeated_key"
NEW = {"new": {"command": "true"}}


def pasted(path, key, value):
    """Add a last top-level member, as a person does with a snippet. Returns its line."""
    head = path.read_text().rstrip().removesuffix("}").rstrip()
    write(path, f"{head},{dumps({key: value})[1:]}")
    return head.count("\n") + 2


def test_a_pasted_section_is_a_warning_and_is_joined_on_consent(world, files):
    line = pasted(files.mcp, "mcpServers", NEW)
    twice, report = content(files.mcp), world.json("diagnose")
    assert codes(report) == [CODE] and finding(report, CODE)["line"] == line
    assert f"`mcpServers` twice, on lines 2 and {line}" in finding(report, CODE)["message"]
    assert [(one["remedy"], one["outcome"]) for one in world.json("recover")["actions"]] == [
        ("join-keys", "needs_consent")
    ]
    assert content(files.mcp) == twice
    assert codes(world.json("recover", "--yes")) == []
    assert files.mcp.read_text() == dumps({"mcpServers": SERVERS | NEW})
    world.run("undo")
    assert content(files.mcp) == twice and codes(world.json("diagnose")) == [CODE]


def test_it_is_found_without_history_and_in_each_dialect(world):
    gemini = '// Mine\r\n{\r\n  "ui": {"theme": "x"}, // dark\r\n  "ui": {"hideTips": true}\r\n}\r\n'
    gemini = write(world.home / ".gemini/settings.json", gemini)
    openclaw = write(world.home / ".openclaw/openclaw.json", "{gateway: {mode: 'local'}, 'gateway': {port: 1},}")
    assert codes(world.json("diagnose")) == codes(world.json("diagnose")) == [CODE, CODE]
    assert codes(world.json("recover", "--yes")) == []
    assert content(gemini) == b'// Mine\r\n{\r\n  "ui": {"theme": "x", "hideTips": true} // dark\r\n}\r\n'
    assert content(openclaw) == b"{gateway: {mode: 'local', port: 1},}"


def test_a_value_that_loses_is_named_but_not_shown(world, files):
    write(files.settings, '{"env": {"PASS": "hunter2", "A": "1"},\n "env": {"PASS": "x"}, ' + dumps(SETTINGS)[1:])
    report = world.json("recover", "--yes")
    assert load(files.settings) == {"env": {"PASS": "x", "A": "1"}, **SETTINGS}
    assert "the earlier value of `env.PASS` (line 1)" in finding(report, "config.data_lost")["message"]
    assert "hunter2" not in json.dumps(report)


@pytest.mark.parametrize(("key", "value"), [("model", "opus"), ("hooks", SETTINGS["hooks"]), ("//", "two")])
def test_a_repeat_that_hides_nothing_is_healthy(world, files, key, value):
    pasted(files.settings, "//", "one")
    pasted(files.settings, key, value)
    assert codes(world.json("diagnose")) == []


def test_an_empty_twin_is_no_wipe(world, files):
    pasted(files.settings, "hooks", {})
    assert codes(world.json("diagnose")) == [CODE]
    assert codes(world.json("recover", "--yes")) == [] and files.settings.read_text() == dumps(SETTINGS)


def test_a_join_does_not_settle_a_real_wipe(world, files):
    write(files.settings, '{"env": {"A": "1"}, "env": {"B": "2"}}')
    assert codes(world.json("diagnose")) == [CODE]
    assert codes(world.json("recover", "--remedy", "join-keys", "--yes")) == ["config.wiped"]
    world.run("recover", "--yes")
    assert load(files.settings) == {**SETTINGS, "env": {"A": "1", "B": "2"}}


def test_such_a_version_is_what_comes_back_after_a_crash(world, files):
    pasted(files.mcp, "mcpServers", NEW)
    twice = content(files.mcp)
    world.run("diagnose")
    write(files.mcp, bytes(len(twice)))
    world.run("recover")
    assert content(files.mcp) == twice


def test_accept_lasts_until_the_file_changes(world, files):
    pasted(files.mcp, "mcpServers", NEW)
    world.run("accept", files.mcp)
    assert codes(world.json("diagnose")) == codes(world.json("recover", "--yes")) == []
    assert load(files.mcp) == {"mcpServers": NEW}
    pasted(files.mcp, "mcpServers", {"newer": {"command": "true"}})
    assert codes(world.json("diagnose")) == [CODE]


def test_the_daemon_warns_changes_nothing_and_clears_the_warning(world, files):
    daemon, whole = driven.start(world), content(files.mcp)
    pasted(files.mcp, "mcpServers", NEW)
    age(files.mcp)
    daemon.clock.let_pass(driven.A_WHILE)
    daemon.wait_for_log(f"[{CODE}]")
    daemon.wait_for_copy(files.mcp)
    pasted(files.settings, "theme", "dark")
    daemon.clock.let_pass(driven.A_WHILE)
    daemon.wait_for_copy(files.settings)
    assert "degraded" in world.run("status").out and world.repairs() == []
    write(files.mcp, whole)
    daemon.clock.let_pass(driven.A_WHILE)
    wait_for(lambda: "degraded" not in world.run("status").out, "the warning to clear")


def test_each_version_of_a_large_file_is_read_once(world, files, monkeypatch):
    from fallbacks.editing import json_repeats

    sizes, find = [], json_repeats.find_repeats
    monkeypatch.setattr(
        json_repeats, "find_repeats", lambda data, format: sizes.append(len(data)) or find(data, format)
    )
    write(files.main, dumps(main_config(cachedChangelog="x" * 100_000)))
    assert codes(world.json("diagnose")) == codes(world.json("diagnose")) == []
    pasted(files.main, "mcpServers", NEW)
    assert codes(world.json("diagnose")) == codes(world.json("diagnose")) == [CODE]
    assert sum(size > 100_000 for size in sizes) == 2
