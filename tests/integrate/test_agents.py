import json
import shutil
import subprocess

import pytest

from fallbacks.editing import set_value
from fallbacks.formats import parse
from healthd.app.integrate import take_out_of_project
from healthd.app.session import Session
from tests.support.world import HEALTHD, codes, content, snapshot, wait_for, write

AGENTS = ["claude", "codex", "gemini", "openclaw", "cursor"]
SETTINGS = {
    "model": "café",
    "permissions": {"ask": ["Bash(healthd trust:*)"], "deny": []},
    "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo mine"}]}], "PostToolUse": []},
}
CONFIGS = {
    ".claude/settings.json": json.dumps(SETTINGS, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
    ".claude.json": '{"numStartups":3,"mcpServers":{}}',
    ".mcp.json": "{}",
    ".codex/config.toml": '# mine\nmodel = "o" # why\n\n[mcp_servers.docs]\nurl = "http://127.0.0.1:1"\n\n[tui]',
    ".codex/hooks.json": '{\n  "hooks": {\n  }\n}\n',
    ".gemini/settings.json": '{\n    // mine\n    "ui": {"theme": "dark"} // last\n}\n',
    ".openclaw/openclaw.json": "{\n  gateway: { mode: 'local' }, // mine\n}\n",
    ".cursor/hooks.json": '{"hooks": {"stop": [{"command": "true"}]}}',
}


def tree(world):
    """With folders and modes."""
    roots = (world.home, world.project)
    return [snapshot(root) for root in roots], {
        path: path.lstat().st_mode for root in roots for path in root.rglob("*")
    }


def edit(path, keys, value):
    path.write_bytes(set_value(path.read_bytes(), "json", keys, value))


def handlers(path, event):
    groups = parse(path.read_bytes(), "jsonc")["hooks"][event]
    return [handler["command"] for group in groups for handler in group.get("hooks", [group])]


def shell(command, text="", **options):
    return subprocess.run(["/bin/sh", "-c", command], input=text, capture_output=True, text=True, **options)


@pytest.mark.parametrize("lived_in", [False, True])
@pytest.mark.parametrize("flags", [[], ["--project"]])
@pytest.mark.parametrize("agent", AGENTS)
def test_it_is_repeatable_and_removal_leaves_no_trace(world, agent, flags, lived_in):
    root, other = (world.project, world.home) if flags else (world.home, world.project)
    for name, text in CONFIGS.items() if lived_in else ():
        write(root / name, text).chmod(0o640)
    before, elsewhere = tree(world), snapshot(other)

    assert len(world.json("integrate", agent, *flags)["actions"]) >= 3
    assert snapshot(other) == elsewhere
    assert codes(world.json("diagnose")) == []
    assert world.json("integrate", agent, *flags)["actions"] == []

    assert world.json("integrate", agent, *flags, "--remove")["notes"] == []
    assert tree(world) == before
    assert [one for one in world.json("diagnose")["findings"] if one["check"] in ("config", "resources")] == []
    assert world.json("recover", "--yes")["actions"] == []
    assert world.json("integrate", agent, *flags, "--remove")["actions"] == []
    assert tree(world) == before


def test_claude_code_gets_commands_hooks_rules_and_the_server(world, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder := world.base / "moved"))
    world.run("integrate", "claude")
    assert sorted(path.stem for path in folder.glob("commands/*.md")) == ["diagnose", "fallback", "recover"]
    assert parse((folder / "commands/fallback.md").read_bytes(), "front-matter")["description"].startswith("Enter")
    settings = json.loads((folder / "settings.json").read_text())
    assert list(settings["hooks"]) == ["SessionStart", "PostToolUse", "PostToolUseFailure"]
    assert "Bash(healthd recover --yes:*)" in settings["permissions"]["ask"]
    entry = json.loads((folder / ".claude.json").read_text())["mcpServers"]["healthd"]
    assert (entry["command"], entry["args"]) == (HEALTHD, ["mcp"])
    assert (folder / ".claude.json").stat().st_mode & 0o777 == 0o600
    assert snapshot(world.home) == {}


def test_removal_keeps_what_the_user_changed_since(world):
    world.run("integrate", "claude", "--project")
    settings, servers = world.project / ".claude/settings.json", world.project / ".mcp.json"
    mine = {"type": "command", "command": "echo mine"}
    edit(settings, ["hooks", "SessionStart", 0, "hooks", 1], mine)
    edit(settings, ["model"], "other")
    edit(servers, ["mcpServers", "healthd", "env"], {"A": "1"})
    command = world.project / ".claude/commands/recover.md"
    edited = write(command, command.read_text().replace("Tell the user", "Tell me")).read_bytes()

    assert world.json("integrate", "claude", "--project")["actions"] == []
    assert len(world.json("integrate", "claude", "--project", "--remove")["notes"]) == 2
    assert json.loads(settings.read_text()) == {"hooks": {"SessionStart": [{"hooks": [mine]}]}, "model": "other"}
    assert json.loads(servers.read_text())["mcpServers"]["healthd"]["env"] == {"A": "1"}
    assert snapshot(command.parent) == {"recover.md": edited}


def test_the_users_own_command_hook_and_server_of_the_same_name_stay(world):
    write(world.home / ".claude/commands/diagnose.md", "Mine.\n")
    write(world.home / ".claude.json", '{"mcpServers": {"healthd": {"command": "healthd", "args": ["mcp"]}}}')
    by_hand = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "healthd hook claude"}]}]}}
    settings = write(world.home / ".claude/settings.json", json.dumps(by_hand))
    before = tree(world)
    assert len(world.json("integrate", "claude")["notes"]) == 2
    assert handlers(settings, "SessionStart") == ["healthd hook claude"]
    world.run("integrate", "claude", "--remove")
    assert tree(world) == before


@pytest.mark.parametrize(
    "broken", [b'{"hooks": ', b"", b"[]", b'{"hooks": []}', b'{"permissions": {"ask": "x"}}', b"\xef\xbb\xbf{}"]
)
def test_a_broken_config_is_refused_before_anything_is_written(world, broken):
    settings = write(world.home / ".claude/settings.json", broken)
    before = tree(world)
    result = world.run("integrate", "claude", "--json")
    assert (result.status, result.json["error"]["code"]) == (3, "broken_config")
    assert str(settings) in result.json["error"]["message"]
    assert tree(world) == before


def test_a_wipe_is_not_hidden_under_an_integration(world):
    config = write(world.home / ".claude.json", json.dumps({"mcpServers": {"a": {"url": "x" * 900}}}))
    world.run("diagnose")
    write(config, "{}")
    assert world.json("integrate", "claude")["error"]["code"] == "broken_config"
    assert codes(world.json("diagnose")) == ["config.wiped"]


def test_entries_that_were_taken_out_by_hand_can_be_put_back(world):
    settings = write(world.home / ".claude/settings.json", '{"model": "x"}')
    world.run("integrate", "claude")
    integrated = settings.read_bytes()
    write(settings, '{"model": "x"}')
    assert world.run("integrate", "claude").status == 0
    assert settings.read_bytes() == integrated


def test_a_dotfiles_link_is_followed_but_a_repositorys_link_is_not(world):
    real = write(world.home / "dotfiles/settings.json", "{}\n")
    for root in (world.home, world.project):
        (root / ".gemini").mkdir()
        (root / ".gemini/settings.json").symlink_to(real)
    before = tree(world)
    assert world.json("integrate", "gemini", "--project")["error"]["code"] == "outside_workspace"
    assert tree(world) == before
    world.run("integrate", "gemini")
    assert "healthd" in json.loads(real.read_text())["mcpServers"]
    world.run("integrate", "gemini", "--remove")
    assert tree(world) == before


@pytest.mark.parametrize("agent", AGENTS)
def test_a_teammate_with_another_install_and_no_record_can_remove_it(world, agent):
    world.run("integrate", agent, "--project")
    shutil.rmtree(world.state)
    for name in [name for name in CONFIGS if (world.project / name).exists()]:
        write(world.project / name, (world.project / name).read_text().replace(HEALTHD, "/opt/theirs/healthd"))
    world.run("integrate", agent, "--project", "--remove")
    assert list(world.project.iterdir()) == []


def test_a_moved_install_replaces_its_entries(world, monkeypatch):
    world.run("integrate", "codex")
    moved = world.base / "it's here/healthd"
    write(moved, "#!/bin/sh\necho $@").chmod(0o755)
    monkeypatch.setattr("sys.argv", [str(moved)])
    world.run("integrate", "codex")
    [command] = handlers(world.home / ".codex/hooks.json", "SessionStart")
    assert shell(command).stdout == "hook codex\n"
    assert not any(HEALTHD.encode() in data for data in snapshot(world.home).values())

    moved.unlink()
    uninstalled = shell(command)
    assert (uninstalled.returncode, uninstalled.stdout, uninstalled.stderr) == (0, "", "")


def test_a_projects_hook_finds_a_teammates_healthd_and_does_without_one(world, monkeypatch):
    mine = write(world.home / ".local/bin/healthd", "#!/bin/sh\necho mine")
    theirs = write(world.base / "bin/healthd", "#!/bin/sh\necho theirs")
    mine.chmod(0o755)
    theirs.chmod(0o755)
    monkeypatch.setattr("sys.argv", [str(mine)])
    monkeypatch.setenv("PATH", str(mine.parent), prepend=":")
    world.run("integrate", "claude", "--project")
    assert not any(str(world.home).encode() in data for data in snapshot(world.project).values())
    [command] = handlers(world.project / ".claude/settings.json", "PostToolUse")
    assert shell(command).stdout == "mine\n"
    assert shell(command, env={"HOME": "/nowhere", "PATH": str(theirs.parent)}).stdout == "theirs\n"
    without = shell(command, env={"HOME": "/nowhere", "PATH": "/nowhere"})
    assert (without.returncode, without.stdout, without.stderr) == (0, "", "")


def test_the_asking_hook_stops_consent_and_nothing_else(world):
    world.run("integrate", "cursor")
    [command] = handlers(world.home / ".cursor/hooks.json", "beforeShellExecution")
    asks = ["healthd recover --yes", "cd x && healthd -C . recover . -y", "'/a b/healthd' trust", "healthd accept a"]
    others = ["healthd recover", "healthd status; apt install -y x", "git commit -m 'healthd: accept it'"]
    asks += ["healthd restore .claude --at 1h", "healthd recover --remedy=end-orphans"]
    others += ["healthd diff restored.md", "healthd diff && git restore a"]
    for line in asks + others:
        reply = json.loads(shell(command, json.dumps({"command": line, "cwd": "/we trust"})).stdout)
        assert reply.get("permission") == ("ask" if line in asks else None), line


@pytest.mark.parametrize("upgrade", [False, True])
def test_the_asking_hook_of_an_earlier_release_is_still_ours(world, upgrade):
    world.run("integrate", "cursor")
    hooks = world.home / ".cursor/hooks.json"
    present = hooks.read_text()
    write(hooks, present.replace("restore, ", "").replace("restore|", ""))
    assert hooks.read_text() != present
    if upgrade:
        world.run("integrate", "cursor")
        assert hooks.read_text() == present
    world.run("integrate", "cursor", "--remove")
    assert not hooks.exists()


def test_forgetting_a_project_takes_out_its_integrations_alone(world, v3):
    world.run("integrate", "claude")
    before = tree(world)
    for agent in ("claude", "cursor"):
        world.run("integrate", agent, "--project")
    assert {action.outcome for action in take_out_of_project(Session(world.project))} == {"applied"}
    assert tree(world) == before


def test_a_daemon_does_not_bring_back_what_was_removed(world, v3):
    (world.home / ".openclaw").mkdir()
    daemon = world.daemon(world.project)
    world.run("integrate", "openclaw")
    daemon.wait_for_copy(world.home / ".openclaw/openclaw.json")
    world.run("integrate", "openclaw", "--remove")
    wait_for(lambda: world.json("status")["home"]["files"] == 0, "the daemon to let go")
    assert world.json("status")["home"]["status"] == "healthy"
    assert content(world.home / ".openclaw/openclaw.json") is None


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_a_hook_that_names_an_absent_install_does_not_degrade_a_teammates_workspace(world, monkeypatch, agent):
    monkeypatch.setenv("PATH", HEALTHD.removesuffix("/healthd"), prepend=":")
    world.run("integrate", agent, "--project")
    settings = world.project / f".{agent}/settings.json"
    write(settings, settings.read_text().replace(HEALTHD, "/opt/theirs/healthd"))
    assert codes(world.json("diagnose")) == []
