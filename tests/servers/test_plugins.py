"""The files have the shapes that Claude Code 2.1.358 wrote, and that Gemini CLI 0.72.0 reads."""

import json

import pytest

from healthd.app.session import Session
from tests.support.mcp_servers import CLOSED, claude_log, deep, entry, found, name, of_servers, started
from tests.support.world import codes, snapshot, write

UNCLOSED = "if true; then\n"


def dump(path, document):
    return write(path, json.dumps(document))


def hooks(*commands):
    return {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": one} for one in commands]}]}}


def install(world, enabled_in=None, **more):
    root = world.home / ".claude/plugins/cache/market/tools/1.0 é"
    dump(root / ".claude-plugin/plugin.json", {"name": "tools"})
    record = {"scope": "user", "installPath": str(root), **more}
    dump(world.home / ".claude/plugins/installed_plugins.json", {"version": 2, "plugins": {"tools@market": [record]}})
    dump((enabled_in or world.home) / ".claude/settings.json", {"enabledPlugins": {"tools@market": True}})
    return root


def test_a_plugins_failed_start_and_broken_hooks_are_told_while_it_is_enabled(world):
    root = install(world)
    name(root / ".mcp.json", db=entry(world))
    commands = ('bash -e "${CLAUDE_PLUGIN_ROOT}/a.sh"', 'node "$CLAUDE_PLUGIN_ROOT"/gone.js', "bash ~/made-later.sh")
    write(root / "hooks/hooks.json", "\ufeff" + json.dumps(hooks(*commands), indent=1).replace("\n", "\r\n"))
    write(root / "a.sh", UNCLOSED)
    claude_log(world, "plugin:tools:db", CLOSED)
    assert sorted(codes(world.json("diagnose"))) == ["hook.broken", "reference.missing", "server.failed"]
    dump(world.home / ".claude/settings.json", {"enabledPlugins": {"tools@market": False}})
    assert codes(deep(world)) == [] and not started(world)


def test_servers_are_found_wherever_a_plugin_names_them(world):
    crashes = entry(world, "crashes")
    root = install(world, entryDeclarations={"mcpServers": {"d": crashes}})
    write(root / "run.sh", f'test -f "$CLAUDE_PLUGIN_ROOT/run.sh" && exec {crashes["command"]} "$@"')
    fine = {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/run.sh", *entry(world)["args"]]}
    dump(root / ".mcp.json", {"a": crashes, "fine": fine})
    name(root / "more.json", b=crashes)
    dump(root / ".claude-plugin/plugin.json", {"name": "own", "mcpServers": ["./more.json", {"c": crashes}]})
    report = deep(world)
    assert sorted(one["message"].split("`")[1] for one in of_servers(report)) == [f"plugin:own:{one}" for one in "abcd"]
    assert codes(report) == ["server.failed"] * 4 and len(started(world)) == 5


def test_a_plugin_of_a_local_marketplace_runs_from_there(world):
    name(install(world, entryDeclarations={"relativeSource": "./tools"}) / ".mcp.json", db=entry(world))
    config = name(world.base / "market/tools/.mcp.json", db=entry(world, "crashes"))
    market = {"source": {"source": "directory"}, "installLocation": str(world.base / "market")}
    dump(world.home / ".claude/plugins/known_marketplaces.json", {"market": market})
    assert [one["path"] for one in of_servers(deep(world))] == [str(config)]


def test_a_plugin_that_a_workspace_enables_needs_trust(world):
    name(install(world, world.project) / ".mcp.json", db=entry(world))
    assert found(deep(world)) == ["server.untrusted"] and not started(world)
    world.run("trust", "--yes")
    assert found(deep(world)) == [] and len(started(world)) == 1


def test_a_plugin_is_neither_guarded_nor_watched_nor_a_memory_server(world):
    root = install(world)
    name(root / ".mcp.json", memory=entry(world))
    dump(root / "hooks/hooks.json", hooks('sh "${CLAUDE_PLUGIN_ROOT}/a.sh"'))
    write(root / "a.sh", "true\n")
    before = snapshot(root)
    assert world.json("diagnose")["status"] == "healthy"
    world.run("memory", "protect", "--yes")
    assert not started(world) and snapshot(root) == before
    folders = [folder for guard in Session(world.project).guards for folder in guard.scope.inventory.folders]
    assert str(root.parents[3]) in folders and not any("/plugins/cache" in one for one in folders)
    assert "servers" in deep(world)["capabilities"]["working"] and len(started(world)) == 1


@pytest.mark.parametrize("what", ["bundle", "damaged", "setting", "codex", "openclaw"])
def test_what_cannot_be_tried_is_not_listed_as_working(world, what):
    name(world.home / ".claude.json", fine=entry(world))
    root = install(world)
    if what == "bundle":
        dump(root / ".claude-plugin/plugin.json", {"name": "tools", "mcpServers": "./db.mcpb"})
    elif what == "damaged":
        write(root / ".mcp.json", '{"mcpServers": ')
    elif what == "setting":
        name(root / ".mcp.json", db=entry(world, "${user_config.token}"))
    elif what == "codex":
        write(world.home / ".codex/config.toml", '[plugins."tools@market"]\nenabled = true\n')
        name(world.home / ".codex/plugins/cache/market/tools/local/.mcp.json", db=entry(world))
    else:
        name(world.home / ".openclaw/extensions/tools/.mcp.json", db=entry(world))
    assert found(world.json("diagnose")) == []
    report = deep(world)
    assert found(report) == ["server.unchecked"] and len(started(world)) == 1
    assert "servers" not in report["capabilities"]["working"]


def test_an_extension_counts_where_it_is_enabled(world):
    base, root = world.home / ".gemini/extensions", world.base / "linked"
    dump(base / "tools/.gemini-extension-install.json", {"type": "link", "source": str(root)})
    server = {"command": "sh", "args": ["${extensionPath}${/}run.sh"]}
    dump(root / "gemini-extension.json", {"name": "tools", "version": "1", "mcpServers": {"db": server}})
    write(root / "run.sh", "echo no database >&2; exit 1")
    dump(root / "hooks/hooks.json", hooks('bash "${extensionPath}${/}a.sh"'))
    write(root / "a.sh", UNCLOSED)
    report = deep(world)
    assert sorted(codes(report)) == ["hook.broken", "server.failed"] and "no database" in str(report)
    dump(base / "extension-enablement.json", {"tools": {"overrides": ["!/*"]}})
    assert codes(report := deep(world)) == found(report) == []
    dump(base / "extension-enablement.json", {"tools": {"overrides": ["!/*", f"{world.project}/*"]}})
    report = deep(world)
    assert codes(report) == ["hook.broken"] and found(report) == ["server.untrusted"]
