import shutil

from tests.support import driven
from tests.support.agent_samples import SERVERS, SETTINGS, dumps
from tests.support.world import codes, content, wait_for, write

MCP = dumps({"mcpServers": SERVERS})


def repository(world):
    write(world.project / ".mcp.json", MCP)
    write(world.project / ".gitignore", "*.local.*\n.env\n")
    world.commit()
    return write(world.project / ".claude/settings.local.json", dumps(SETTINGS))


def listed(world):
    return [one["path"] for one in world.json("status")["workspaces"]]


def test_worktrees_are_guarded_as_they_appear_and_dropped_when_removed(world):
    repository(world)
    world.run("init")
    daemon = driven.start(world, "--no-home")
    trees = [world.base / "one", world.project / ".claude/worktrees/two", world.base / "three"]
    for tree in trees:
        world.git("worktree", "add", "-q", tree)
        daemon.wait_for_copy(tree / ".mcp.json")
    wait_for(lambda: set(listed(world)) == set(map(str, [world.project, *trees])), "the worktrees to be listed")
    write(trees[0] / ".mcp.json", "")
    wait_for(lambda: content(trees[0] / ".mcp.json") == MCP.encode(), "the repair")
    world.git("worktree", "remove", trees[0])
    shutil.rmtree(trees[1])
    world.run("forget", "-C", trees[2])
    wait_for(lambda: listed(world) == [str(world.project)], "the worktrees to be dropped")
    assert not trees[0].exists() and not trees[1].exists()


def test_diagnose_all_covers_the_worktrees_of_a_registered_repository(world):
    repository(world)
    world.run("init")
    tree = world.base / "tree"
    world.git("worktree", "add", "-q", tree)
    write(tree / ".mcp.json", "")
    assert codes(world.json("diagnose", "--all")) == ["config.empty"]
    world.run("forget", "-C", tree)
    assert codes(world.json("diagnose", "--all")) == []


def test_a_worktree_is_offered_the_ignored_files_of_the_main_one(world):
    local = repository(world)
    local.chmod(0o600)
    write(world.project / ".env", "TOKEN=1\n")
    write(world.project / "GEMINI.md", "Untracked, but not ignored.\n")
    tree = world.base / "tree"
    world.git("worktree", "add", "-q", tree)
    copy = tree / ".claude/settings.local.json"
    report = world.json("recover", "-C", tree)
    assert report["status"] == "healthy"
    assert [(one["path"], one["outcome"]) for one in report["actions"]] == [(str(copy), "needs_consent")]
    assert "worktree.ignored_file" not in codes(world.json("recover", "--yes", "-C", tree), "info")
    assert copy.read_bytes() == local.read_bytes() and copy.stat().st_mode & 0o777 == 0o600
    copy.unlink()
    assert world.json("recover", "--yes", "-C", tree)["actions"] == []
