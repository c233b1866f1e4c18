"""`healthd setup`, its removal, and the projects that the daemon takes up afterwards."""

import json
import shutil

import pytest

from healthd.agents import all_agents
from healthd.app import setup
from healthd.daemon.take_up import TakeUp
from healthd.system import clock
from tests.support.service_manager import record_service_manager
from tests.support.trees import tree_of
from tests.support.world import codes, content, wait_for, write

MEMORY = '{ "command":"npx",\n      "args": [ "-y",\n        "@modelcontextprotocol/server-memory" ] }'
CODEX = """# Mine.
model = "small"

[mcp_servers.memory]
command = 'npx'   # the reference server
args = [
  '-y', # no questions
  '@modelcontextprotocol/server-memory',
]
"""


@pytest.fixture(autouse=True)
def service_manager(world, monkeypatch):
    record_service_manager(world, monkeypatch)
    world.settings("[checks.memory]\nenabled = false\n")


def project(world, name):
    return write(world.home / "code" / name / ".claude/settings.json", '{"model": "small"}\n').parents[1]


def claude_lists(world, *folders):
    write(world.home / ".claude.json", json.dumps({"projects": {str(one): {} for one in folders}}, indent=2))


def registered(world):
    return world.store().registry.registered()


def test_one_command_guards_all_and_its_removal_gives_back_every_byte(world):
    shop, blog, notes, wiki = (project(world, name) for name in ("my shop", "blög", "notes", "wiki"))
    own = {"mcpServers": {"notes-memory": {"command": "mcp-memory", "args": [], "env": {}}}}
    projects = json.dumps({str(shop): own, str(blog): {}})
    write(world.home / ".claude.json", f'{{\n  "mcpServers": {{"memory": {MEMORY}}},\n  "projects": {projects}\n}}')
    write(world.home / ".codex/config.toml", f'{CODEX}\n[projects."{notes}"]\n'.replace("\n", "\r\n"))
    write(world.home / ".gemini/projects.json", json.dumps({"projects": {str(wiki): "wiki"}}))
    write(blog / ".mcp.json", f'{{"mcpServers": {{"memory": {MEMORY}}}}}')
    before = tree_of(world.home)

    unasked = world.run("setup")
    assert (unasked.status, tree_of(world.home), registered(world)) == (3, before, [])
    assert all(word in unasked.out for word in ("Claude Code, Codex and Gemini CLI", "~/code/my shop", "healthd trust"))

    done = world.json("setup", "--yes")
    assert (done["agents"], registered(world)) == (["claude", "codex", "gemini"], [blog, shop, notes, wiki])
    assert {one["outcome"] for one in done["actions"]} == {"applied"}
    assert [content(world.home / name).count(b'"proxy"') for name in (".claude.json", ".codex/config.toml")] == [2, 1]
    assert b"hook gemini" in content(world.home / ".gemini/settings.json")
    assert (world.home / ".config/systemd/user/healthd.service").exists()
    assert ["blög" in one for one in done["not_guarded"]] == [True]
    assert tree_of(world.home / "code") == {key[5:]: one for key, one in before.items() if key.startswith("code/")}
    assert world.json("setup", "--no-service")["actions"] == []

    world.run("forget", shop)
    assert world.run("setup", "--remove").status == 0
    assert (tree_of(world.home), registered(world)) == (before, [])
    assert codes(world.json("diagnose", notes)) == []
    shutil.rmtree(notes / ".claude")
    assert world.run("restore", notes / ".claude").status == 0
    assert tree_of(world.home) == before

    assert world.json("setup", "--yes")["plan"]["register"] == [str(blog), str(notes), str(wiki)]
    assert world.run("undo").status == 0
    assert tree_of(world.home) == before


def test_removal_keeps_what_was_changed_since(world):
    config = write(world.home / ".codex/config.toml", CODEX)
    world.run("setup", "--yes", "--no-service")
    write(config, content(config).replace(b'"small"', b'"large"'))
    world.run("setup", "--remove", "--no-service")
    assert config.read_text() == CODEX.replace("small", "large")


def test_every_agent_is_set_up_and_leaves_no_folder_behind(world, monkeypatch):
    monkeypatch.setattr(setup, "_is_installed", lambda *_: True)
    before = sorted(world.home.rglob("*"))
    assert world.json("setup")["plan"]["integrate"] == [one.name for one in all_agents() if one.integration]
    monkeypatch.setattr(setup, "_is_installed", lambda agent, _: agent.name == "opencode")
    assert [world.run("setup", flag).status for flag in ("--yes", "--remove")] == [0, 0]
    assert sorted(world.home.rglob("*")) == before


def test_removal_gives_back_each_shape_of_entry_with_what_was_set_in_it_since(world):
    servers = {
        "memory": {"command": "npx -y mcp-memory"},
        "memory-2": {"command": "mcp-memory", "args": ["--port", 80], "env": None},
        "mem0": {"url": "http://127.0.0.1:${MEMORY_PORT}/mcp", "oauth": False},
    }
    config = write(world.home / ".cursor/mcp.json", json.dumps({"mcpServers": servers}))
    world.run("setup", "--yes", "--no-service")
    assert (content(config).count(b'"proxy"'), b"oauth" in content(config)) == (3, False)
    edited = json.loads(content(config))
    for table in (servers, edited["mcpServers"]):
        table["memory"]["disabled"] = table["mem0"]["disabled"] = True
    write(config, json.dumps(edited))
    world.run("setup", "--remove", "--no-service")
    assert json.loads(content(config)) == {"mcpServers": servers}


def test_removal_keeps_an_own_entry_that_is_like_a_shared_one(world):
    shop, servers = project(world, "shop"), {"mcpServers": {"memory": {"command": "mcp-memory"}}}
    write(shop / ".mcp.json", json.dumps(servers))
    config = write(world.home / ".claude.json", text := json.dumps({"projects": {str(shop): servers}}))
    assert world.json("setup", "--yes", "--no-service")["plan"]["protect"] == ["memory"]
    world.run("setup", "--remove", "--no-service")
    assert config.read_text() == text


def test_removal_says_so_where_a_variable_no_longer_leads_to_the_agent(world, monkeypatch):
    config = write(world.home / "moved/config.toml", "")
    with monkeypatch.context() as moved:
        moved.setenv("CODEX_HOME", str(config.parent))
        world.run("setup", "--yes", "--no-service")
    result = world.run("setup", "--remove", "--no-service")
    assert (result.status, "CODEX_HOME" in result.out, "~/moved/config.toml" in result.out) == (1, True, True)


def test_removal_ends_the_warning_of_a_stale_write_only_if_that_lost_nothing_of_the_users(world):
    servers = {"memory": {"command": "mcp-memory"}}
    config = write(world.home / ".gemini/settings.json", first := json.dumps({"mcpServers": servers}))
    world.run("setup", "--yes", "--no-service")
    newer = json.loads(set_up := content(config))
    newer["mcpServers"] |= {"db": {"command": "cat"}, "web": {"command": "cat"}}
    write(config, json.dumps(newer))
    world.run("diagnose")
    write(config, set_up)
    assert (world.run("setup", "--remove", "--no-service").status, content(config)) == (1, set_up)
    assert world.run("accept", config).status == 0
    write(config, first)
    assert [world.run("setup", flag, "--no-service").status for flag in ("--yes", "--remove")] == [0, 0]
    assert world.json("diagnose")["status"] == "healthy"


def test_an_entry_that_is_edited_while_the_plan_waits_is_left_alone(world):
    config = write(world.home / ".codex/config.toml", CODEX)
    plan = setup.make_plan(world.store(), world.home, with_service=False)
    plan.integrations.clear()
    write(config, edited := CODEX.replace("-y", "--yes"))
    assert ["has changed" in one for one in setup.carry_out(plan).not_guarded] == [True]
    assert config.read_text() == edited


def test_a_broken_config_stops_only_its_own_agent(world):
    write(world.home / ".claude.json", '{"projects": {')
    write(world.home / ".codex/config.toml", f'[projects."{project(world, "shop")}"]\n')
    result = world.run("setup", "--yes", "--no-service")
    text = " ".join(result.out.split())
    assert (result.status, len(registered(world))) == (1, 1)
    assert all(one in text for one in ("not add healthd to Claude Code", "lists in ~/.claude.json", "now in Codex"))
    assert content(world.home / ".claude.json") == b'{"projects": {'


def test_only_projects_are_taken_up(world, monkeypatch):
    shop, forgotten, scratch = project(world, "shop"), project(world, "old"), world.home / "scratch"
    for folder in (shop / "src", forgotten / "web/.claude", scratch, world.home / ".claude/skills"):
        folder.mkdir(parents=True)
    for repository in (shop, forgotten):
        world.commit(cwd=repository)
    world.git("worktree", "add", world.base / "branch", cwd=shop)
    (shared := world.base / "shared").mkdir()
    shared.chmod(0o1777)
    (world.base / "link").symlink_to(world.home)
    claude_lists(world, shop)
    assert not TakeUp(world.store()).look()
    claude_lists(world)
    world.run("forget", forgotten)
    world.run("setup", "--yes", "--no-service")
    # The list of forgotten ones has to outlive the database.
    for file in world.state.glob("store.db*"):
        file.unlink()
    never = ["/", world.home, world.base, world.base / "link", shared, world.home / ".claude/skills", world.state]
    never += [write(world.home / ".hermes/SOUL.md", "Be kind.\n").parent]
    never += [forgotten, forgotten / "web", world.base / "gone", "relative", "/a\0b"]
    claude_lists(world, *never, shop / "src", world.base / "branch", scratch)
    take_up = TakeUp(world.store())
    assert (take_up.look(), registered(world)) == (True, [shop, scratch])

    scratch.rmdir()
    later = clock.now() + 601
    monkeypatch.setattr(clock, "now", lambda: later)
    assert (take_up.look(), registered(world)) == (True, [shop])


def test_the_daemon_takes_up_a_project_after_setup_and_does_not_trust_it(world):
    shop, mark = project(world, "shop"), world.base / "ran"
    write(shop / ".mcp.json", json.dumps({"mcpServers": {"memory": {"command": "touch", "args": [str(mark)]}}}))
    world.settings("")
    claude_lists(world)
    daemon = world.daemon()
    world.run("setup", "--yes", "--no-service")
    write(world.home / ".claude/projects/-shop/1.jsonl", json.dumps({"type": "user", "cwd": str(shop)}) + "\n")
    daemon.wait_for_copy(shop / ".claude/settings.json")
    write(shop / ".claude/settings.json", "")
    wait_for(lambda: content(shop / ".claude/settings.json"))
    assert "Claude Code has worked in" in daemon.log
    assert not mark.exists()


def test_init_takes_several_folders_or_none_of_them(world):
    shop, blog = project(world, "shop"), project(world, "blog")
    assert (world.run("init", shop, world.base / "typo").status, registered(world)) == (3, [])
    report = world.json("init", shop, blog, shop / ".claude")
    assert [one["workspace"] for one in report["workspaces"]] == [str(shop), str(blog)]
    assert registered(world) == [blog, shop]


def test_a_remote_memory_server_that_cannot_be_asked_keeps_its_own_sign_in(world):
    entry = {"type": "http", "url": "https://${UNSET_HOST}/mcp"}
    config = write(world.home / ".claude.json", json.dumps({"mcpServers": {"memory": entry}}))
    [why] = world.json("setup", "--yes", "--no-service")["not_guarded"]
    assert ("sign-in" in why, json.loads(content(config))["mcpServers"]["memory"]) == (True, entry)
