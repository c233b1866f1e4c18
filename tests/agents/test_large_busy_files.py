"""A large file is judged by what changed. That must find all that reading it whole does."""

import json
import sys

import psutil
import pytest

from fallbacks.formats import readers
from healthd.app.guard import Guard
from healthd.checks.integrity import check_files
from healthd.checks.integrity.check_files import check_file
from healthd.mcp_entries.config import McpConfig
from healthd.system import clock
from tests.support import driven
from tests.support.agent_activity import by_rename
from tests.support.busy_config import BusyConfig, as_claude_does, slowly_in_place
from tests.support.world import codes, content, wait_for, write


class Watched:
    """One process sees every version, as the daemon does."""

    def __init__(self, world):
        self.config = BusyConfig(200_000, [world.project])
        self.value, self.path = self.config.value, write(world.home / ".claude.json", self.config.text())
        self.guard = Guard(world.store(), None)
        self.guard.examine(slow=False)
        self.versions = self.guard.scope.store.versions
        assert self.save() == self.save() == []

    def save(self, text=None):
        by_rename(self.path, text or self.config.advance())
        scope = self.guard.scope
        return [one.code.name for one in check_file(scope, scope.inventory.resources[str(self.path)])]

    def servers(self):
        return list(self.guard.scope.inventory.declared(McpConfig)[0].entries())


@pytest.fixture
def watched(world):
    return Watched(world)


def test_an_ordinary_rewrite_is_not_parsed_whole_but_a_new_server_is_seen(watched, monkeypatch):
    known, read, parsed = watched.servers(), readers._read, []
    monkeypatch.setattr(readers, "_read", lambda data, *more: (parsed.append(len(data)), read(data, *more))[1])
    for _ in range(3):
        assert (watched.save(), watched.servers(), parsed) == ([], known, [])
    assert watched.versions.last_good_bytes(watched.path) == content(watched.path)
    watched.value["mcpServers"]["new"] = {"command": "true"}
    assert (watched.save(), watched.servers()) == ([], [*known, "new"])


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ('"cachedGates": {', '"cachedGates": {,', "config.syntax"),
        ('"cachedGates": {', '"mcpServers": {"late": {"command": "true"}}, "cachedGates": {', "config.repeated_key"),
        ('"mcpServers": {\n    "github"', '"other": {\n    "github"', "config.wiped"),
        ('"mcpServers": {\n        "github"', '"other": {\n        "github"', "config.wiped"),
        ('"REGION": "eu"', '"REGION": "[REDACTED]"', "config.wiped"),
        ('"mcpServers": {}', '"mcpServers": {"odd": {"command": 5}}', "config.ignored_key"),
    ],
)
def test_a_small_fault_is_found_and_lasts_through_rewrites(watched, old, new, code):
    for _ in range(3):
        assert watched.save(watched.config.advance().replace(old, new, 1)) == [code]
    assert watched.save() == []


def test_a_version_is_copied_though_the_next_arrives_while_it_is_judged(watched, monkeypatch):
    judge, text = check_files.judge_damage, watched.config.advance()
    monkeypatch.setattr(
        check_files, "judge_damage", lambda case: (by_rename(watched.path, watched.config.advance()), judge(case))[1]
    )
    assert watched.save(text) == []
    assert watched.versions.last_good_bytes(watched.path) == text.encode()


def test_a_wipe_in_steps_is_found(watched):
    projects = watched.value["projects"]
    for project in projects.values():
        project["notes"] = "n" * 8000
    assert watched.save() == []
    found = []
    for size in (6500, 5000, 3800, 2800):
        for project in projects.values():
            project["notes"] = "n" * size
        found.append(watched.save())
    assert found == [[], [], [], ["config.wiped"]]


def test_a_stale_rewrite_is_found(watched):
    stale = content(watched.path).decode()
    for name in ("one", "two"):
        watched.value["mcpServers"][name] = {"command": "true"}
        assert watched.save() == []
    assert watched.save(stale) == ["config.wiped"]


def test_the_last_version_that_held_a_project_stays(watched):
    held = content(watched.path)
    del watched.value["projects"][list(watched.value["projects"])[30]]
    for _ in range(3):
        assert watched.save() == []
    newest, kept, _first = (watched.versions.read(one.sha) for one in watched.versions.of(watched.path))
    assert (newest, kept) == (content(watched.path), held)


def test_a_damaged_base_is_noticed_and_replaced(watched):
    watched.guard.scope.store.db.write("UPDATE blobs SET data = zeroblob(length(data))")
    clock.advance(300)
    assert watched.save() == []
    assert watched.versions.last_good_bytes(watched.path) == content(watched.path)


def test_a_listed_state_file_and_a_graph_are_kept_as_differences(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "data/"\nrole = "state"\n')
    records = list(BusyConfig(250_000).value["projects"].values())
    for _ in range(3):
        records.append({"count": len(records)})
        state = write(world.project / "data/state.json", json.dumps(records))
        graph = write(world.project / "data/graph.jsonl", "".join(json.dumps(one) + "\n" for one in records))
        assert codes(world.json("diagnose")) == []
    assert world.store().db.rows("SELECT count(*) FROM differences") == [(4,)]
    wanted = [content(state), content(graph)]
    write(state, ""), write(graph, "")
    world.run("recover", "--yes")
    assert [content(state), content(graph)] == wanted


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts what a process writes.")
def test_the_daemon_writes_little_and_loses_nothing_when_killed(world):
    config = BusyConfig(2_000_000)
    path = write(world.home / ".claude.json", config.text())
    daemon = driven.start(world)
    process, versions = psutil.Process(daemon.process.pid), world.store().versions

    def rewrite(save=as_claude_does):
        save(path, config.advance())
        wait_for(lambda: versions.last_good(path).mtime_ns == path.stat().st_mtime_ns, "a copy")

    def written():
        return process.io_counters().write_chars

    before = written()
    for save in (as_claude_does, slowly_in_place) * 3:
        rewrite(save)
    assert written() - before < 0.05 * 6 * len(newest := content(path))
    write(path, "")
    wait_for(lambda: content(path) == newest, "the repair")

    config.value["mcpServers"]["new"] = {"command": str(world.base / "gone")}
    rewrite()
    daemon.wait_for_log("but it is not there")
    rewrite()
    newest = content(path)
    process.kill()
    daemon.process.wait()
    write(path, "")
    world.run("recover")
    assert content(path) == newest
