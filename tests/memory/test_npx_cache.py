"""A graph in npx's cache. `scripts/benchmark quiet_losses` does the same with npx itself."""

import json
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.agent_samples import dumps, finding, load
from tests.support.memory.rig import REFERENCE
from tests.support.world import codes, snapshot, write

CODE = "memory.in_cache"
ENTRY = {"command": "npx", "args": ["-y", REFERENCE]}
# The name that npm 11 gives the folder for this package.
INSTALL = ".npm/_npx/15b07286cbcc3329"


def graph(name, *observations):
    return json.dumps({"type": "entity", "name": name, "entityType": "note", "observations": observations})


def cached(world, text, name="memory.jsonl", install=INSTALL):
    return write(world.home / install / "node_modules" / REFERENCE / "dist" / name, text)


def file_of(entry):
    return Path(entry["env"]["MEMORY_FILE_PATH"])


@pytest.fixture(autouse=True)
def no_probe(world, monkeypatch):
    world.settings("[checks.memory]\nenabled = false\n")
    for name in ("npm_config_cache", "NPM_CONFIG_CACHE"):
        monkeypatch.delenv(name, raising=False)


def test_every_entry_that_shares_the_graph_moves_with_it_and_back(world):
    blog = world.base / "blog"
    blog.mkdir()
    projects = {str(blog): {"mcpServers": {"notes": ENTRY}}}
    main = write(world.home / ".claude.json", dumps({"mcpServers": {"memory": ENTRY}, "projects": projects}))
    codex = write(
        world.home / ".codex/config.toml", f'[mcp_servers.m] # Mine\ncommand = "npx"\nargs = ["{REFERENCE}"]\n'
    )
    local = write(world.project / ".cursor/mcp.json", dumps({"mcpServers": {"memory": ENTRY}}))
    old, before = cached(world, graph("café", "one")), snapshot(world.home)
    cached(world, graph("of another version"), install=".npm/_npx/0123456789abcdef")
    report = world.json("recover")
    assert str(old) in finding(report, CODE)["message"] and report["actions"][0]["outcome"] == "needs_consent"
    assert codes(world.json("recover", "--yes")) == []
    entries = [
        *(one["mcpServers"]["memory"] for one in (load(main), load(local))),
        load(main)["projects"][str(blog)]["mcpServers"]["notes"],
        tomllib.loads(codex.read_text())["mcp_servers"]["m"],
    ]
    (new,) = set(map(file_of, entries))
    assert new.read_bytes() == old.read_bytes() and "# Mine" in codex.read_text()
    world.run("undo")
    assert before.items() <= snapshot(world.home).items() and not new.exists()


def test_an_entry_that_comes_to_light_later_joins_the_moved_graph(world):
    relative = {"mcpServers": {"memory": {**ENTRY, "env": {"MEMORY_FILE_PATH": "./mine.json"}}}}
    first = write(world.home / ".cursor/mcp.json", dumps(relative))
    cached(world, graph("a", "one"), "mine.json")
    world.run("recover", "--yes")
    new = write(file_of(load(first)["mcpServers"]["memory"]), graph("a", "one", "two"))
    cached(world, f"{graph('a', 'one', 'three')}\n{graph('b')}", "mine.json")
    second = write(world.project / ".mcp.json", dumps(relative))
    assert codes(world.json("recover", "--yes")) == [] and load(second) == load(first)
    assert new.read_text() == f"{graph('a', 'one', 'two', 'three')}\n{graph('b')}"


def test_nothing_moves_under_a_running_server(world):
    config = write(world.home / ".cursor/mcp.json", dumps({"mcpServers": {"memory": ENTRY}}))
    cached(world, graph("a"))
    script = write(world.home / INSTALL / "node_modules/.bin/server", "input()")
    world.start([sys.executable, script], stdin=-1)
    (action,) = world.json("recover", "--yes")["actions"]
    assert "Close your agents" in action["reason"] and load(config)["mcpServers"]["memory"] == ENTRY


def test_an_entry_that_teammates_share_is_overridden_once_it_is_trusted(world):
    shared = write(world.project / ".mcp.json", dumps({"mcpServers": {"memory": ENTRY}}))
    world.commit()
    cached(world, graph("a"))
    assert "healthd trust" in finding(world.json("recover", "--yes"), CODE)["advice"]
    world.run("trust", "--yes")
    assert codes(world.json("recover", "--yes")) == [] and load(shared)["mcpServers"]["memory"] == ENTRY
    own = load(world.home / ".claude.json")["projects"][str(world.project)]["mcpServers"]["memory"]
    assert file_of(own).read_text() == graph("a")


@pytest.mark.parametrize(
    ("name", "told"), [("/srv/graph.jsonl", []), ("../" * 7 + "private.json", [CODE]), ("", [CODE])]
)
def test_with_no_graph_in_the_cache_there_is_no_warning(world, name, told):
    write(world.home / "private.json", "{}")
    cached(world, "")
    write(world.project / ".mcp.json", dumps({"mcpServers": {"memory": {**ENTRY, "env": {"MEMORY_FILE_PATH": name}}}}))
    report = world.json("recover", "--yes")
    assert codes(report) == report["actions"] == [] and [one for one in codes(report, "info") if one == CODE] == told
