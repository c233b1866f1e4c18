"""What agents keep under a moved project's old path."""

import contextlib
import json
import os
import shutil
import time
from pathlib import Path

import pytest

from healthd.agents.claude._left_behind import key_of
from healthd.moves import note_move
from healthd.recovery import settling
from tests.support.archives import change_machine
from tests.support.moving import claude_folder, claude_session, enter, furnish, gemini_project, moved_findings, rename
from tests.support.world import codes, content, snapshot, write


@pytest.fixture(autouse=True)
def known(world):
    furnish(world.project)
    world.run("diagnose", "--no-home")


def names_in(world, path):
    return sorted(snapshot(claude_folder(world, path)))


def projects(world, entries=None):
    file = world.home / ".claude.json"
    if entries is not None:
        write(file, json.dumps({"projects": {str(path): entry for path, entry in entries.items()}}, indent=2))
    return json.loads(file.read_text())["projects"]


def test_claude_follows_with_its_subfolders_and_one_undo_takes_it_back(world):
    old, sibling = world.project, world.project.with_name("my shop-api")
    for folder in (old / "web", sibling):
        folder.mkdir()
    for path, name in ((old, "one"), (old / "web", "two"), (sibling, "three")):
        claude_session(world, path, name)
    note = write(claude_folder(world, old) / "memory/MEMORY.md", "- Prices are in cents.\n")
    server = {"command": "sh", "args": [f"{old}/serve.sh", f"{sibling}/data"]}
    write(old / "serve.sh", "exit\n")
    projects(world, {old: {"mcpServers": {"own": server}}, sibling: {"allowedTools": []}})
    prompts = [{"display": f"cd {old}", "project": str(path)} for path in (old, sibling)]
    history = write(world.home / ".claude/history.jsonl", "".join(json.dumps(one) + "\r\n" for one in prompts) + "{cut")
    rename(world, "störe")
    new, before = world.project, snapshot(world.home)
    [finding] = moved_findings(world)
    assert finding["severity"] == "warning" and "Claude Code" in finding["message"]
    world.run("recover")
    assert snapshot(world.home) == before

    world.run("recover", "--yes")
    assert codes(world.json("diagnose"), "warning", "info") == [] and not claude_folder(world, old).exists()
    assert names_in(world, new) == ["memory/MEMORY.md", "one.jsonl"]
    assert (names_in(world, new / "web"), names_in(world, sibling)) == (["two.jsonl"], ["three.jsonl"])
    assert list(projects(world)) == [str(new), str(sibling)]
    assert projects(world)[str(new)]["mcpServers"]["own"]["args"] == [f"{new}/serve.sh", f"{sibling}/data"]
    first, second, cut = history.read_bytes().split(b"\r\n")
    assert [json.loads(first), json.loads(second), cut] == [{**prompts[0], "project": str(new)}, prompts[1], b"{cut"]
    versions = world.store().versions
    assert versions.of(claude_folder(world, new) / "memory/MEMORY.md") and not versions.of(note)

    assert world.run("undo").status == 0
    assert snapshot(world.home) == before and versions.of(note)
    world.run("recover", "--yes")
    assert snapshot(world.home) == before
    world.run("recover", "--yes", "--only", finding["path"])
    assert names_in(world, new) == ["memory/MEMORY.md", "one.jsonl"]


def test_it_merges_with_what_the_agent_has_made_in_the_new_place(world):
    old = rename(world)
    new = world.project
    for path, name in ((old, "old"), (new, "new")):
        claude_session(world, path, name)
        write(claude_folder(world, path) / "memory/MEMORY.md", f"- [{name}](topic.md)\n")
        write(claude_folder(world, path) / "memory/topic.md", f"---\nname: {name}\n---\n")
    entries = {
        path: {"mcpServers": {path.name: {"command": "sh"}, "both": {"command": path.name}}} for path in (old, new)
    }
    projects(world, entries)
    before, report = snapshot(world.home), world.json("recover", "--yes")
    assert codes(world.json("diagnose"), "warning", "info") == []
    assert [len(one["lost"]) for one in report["actions"] if one["lost"]] == [1]
    kept = ["memory/MEMORY.md", "memory/topic.before-move.md", "memory/topic.md", "new.jsonl", "old.jsonl"]
    assert names_in(world, new) == kept and not claude_folder(world, old).exists()
    assert content(claude_folder(world, new) / "memory/MEMORY.md") == b"- [old](topic.md)\n- [new](topic.md)\n"
    assert projects(world)[str(new)]["mcpServers"].keys() == {old.name, new.name, "both"}
    assert world.run("undo").status == 0 and snapshot(world.home) == before


def test_a_sibling_with_the_same_key_keeps_its_sessions_and_the_shared_memory(world):
    twin = world.project.with_name("my-shop")
    twin.mkdir()
    claude_session(world, world.project, "ours")
    claude_session(world, twin, "theirs")
    write(claude_folder(world, twin) / "memory/MEMORY.md", "- Whose?\n")
    rename(world)
    assert f"{twin} shares" in moved_findings(world)[0]["advice"]
    world.run("recover", "--yes")
    assert names_in(world, world.project) == ["ours.jsonl"]
    assert names_in(world, twin) == ["memory/MEMORY.md", "theirs.jsonl"]


def test_a_new_project_at_the_old_path_keeps_what_is_its_own(world):
    os.utime(claude_session(world, world.project, "earlier"), (time.time() - 60,) * 2)
    old = rename(world)
    old.mkdir()
    os.utime(claude_session(world, old, "later"), (time.time() + 1,) * 2)
    projects(world, {old: {"allowedTools": []}})
    world.run("recover", "--yes")
    assert (names_in(world, world.project), names_in(world, old)) == (["earlier.jsonl"], ["later.jsonl"])
    assert list(projects(world)) == [str(old)]


def test_two_moves_and_a_move_back(world):
    first = world.project
    claude_session(world, first, "one")
    gemini_project(world, first, "shop")
    write(claude_folder(world, first) / "memory/MEMORY.md", "- One.\n")
    rename(world, "second")
    world.run("history")
    claude_session(world, world.project, "two")
    write(claude_folder(world, world.project) / "memory/MEMORY.md", "- Two.\n")
    rename(world, "third")
    before = snapshot(world.home)
    world.run("recover", "--yes")
    assert names_in(world, world.project) == ["memory/MEMORY.md", "one.jsonl", "two.jsonl"]
    assert world.run("undo").status == 0 and snapshot(world.home) == before
    world.run("recover", "--yes", "--only", first, "--only", first.with_name("second"))
    rename(world, first.name)
    world.run("recover", "--yes")
    assert list((world.home / ".claude/projects").iterdir()) == [claude_folder(world, first)]


def test_nothing_moves_while_the_agent_runs_there_or_goes_back_once_it_has_written(world):
    claude_session(world, world.project, "one")
    program = world.base / "claude"
    program.symlink_to(shutil.which("sleep"))
    agent = world.start([program, "60"], cwd=world.project)
    old = rename(world)
    [action] = world.json("recover", "--yes")["actions"]
    assert f"process {agent.pid}" in action["reason"] and names_in(world, old) == ["one.jsonl"]
    agent.kill()
    agent.wait()
    world.run("recover", "--yes")
    os.utime(claude_session(world, world.project, "two"), (time.time() + 1,) * 2)
    assert world.json("undo")["error"]["code"] == "edited_since"


def test_a_rename_that_a_crash_left_unrecorded_is_settled(world, monkeypatch):
    def crash(*_):
        raise SystemExit(9)

    claude_session(world, world.project, "one")
    old = rename(world)
    with monkeypatch.context() as patch:
        patch.setattr(settling, "conclude", crash)
        with contextlib.suppress(SystemExit):
            world.run("recover", "--yes")
    assert len(world.store().journal.pending()) == 1
    assert world.run("undo").status == 0 and names_in(world, old) == ["one.jsonl"]


def test_a_noted_move_is_a_warning_until_it_is_accepted(world):
    claude_session(world, "/Users/x/shop", "one")
    note_move(world.store(), Path("/Users/x/shop"), world.project)
    assert world.json("diagnose", "--no-home")["status"] == "healthy"
    [finding] = moved_findings(world)
    assert world.run("accept", finding["path"]).status == 0 and moved_findings(world) == []


def test_memory_that_was_imported_into_another_home_follows(world, monkeypatch):
    old, archive = enter(world, furnish(world.home / "shop")), world.base / "history.tar"
    write(claude_folder(world, old) / "memory/MEMORY.md", "- Prices are in cents.\n")
    world.run("backup", "export", archive)
    world.home = world.base / "another"
    monkeypatch.setenv("HOME", str(world.home))
    monkeypatch.setenv("HEALTHD_HOME", str(world.base / "its state"))
    enter(world, furnish(world.home / "shop"))
    for command in (["backup", "import", archive], ["diagnose"], ["restore", "~"], ["recover", "--yes"]):
        world.run(*command)
    assert names_in(world, world.project) == ["memory/MEMORY.md"] and codes(world.json("diagnose")) == []


def test_imported_memory_follows_a_project_that_was_no_workspace_once_it_is_here(world, monkeypatch):
    old, archive = world.home, world.base / "history.tar"
    for name in ("shop", "shop-api"):
        write(claude_folder(world, old / name) / "memory/MEMORY.md", f"- A fact from {name}.\n")
    world.run("backup", "export", archive)
    change_machine(world, monkeypatch)
    world.run("backup", "import", archive)
    world.run("restore", "~")
    assert moved_findings(world) == []
    (world.home / "shop").mkdir()
    assert codes(world.json("recover", "--yes")) == []
    assert names_in(world, world.home / "shop") == names_in(world, old / "shop-api") == ["memory/MEMORY.md"]
    (world.home / "shop-api").mkdir()
    [finding] = moved_findings(world)
    assert world.run("accept", finding["path"]).status == 0 and moved_findings(world) == []


def test_a_long_path_has_the_key_that_the_real_agent_gave_it():
    path = f"/tmp/hd-y8ktfzyb/work/my shop/é😀{'a' * 120}/{'b' * 100}"
    assert key_of(path) == f"-tmp-hd-y8ktfzyb-work-my-shop----{'a' * 120}-{'b' * 46}-t7mvbu"


@pytest.mark.parametrize("was_started", [False, True])
def test_gemini(world, was_started):
    own, sibling = world.home / ".gemini", f"{world.project}-api"
    gemini_project(world, world.project, "shop")
    gemini_project(world, sibling, "api")
    write(own / "trustedFolders.json", f'\ufeff{{\r\n  // Mine\r\n  "{world.project}": "TRUST_FOLDER"\r\n}}\r\n')
    old = rename(world)
    new, name = world.project, "store" if was_started else "shop"
    if was_started:
        gemini_project(world, new, name)
    before = snapshot(world.home)
    world.run("recover", "--yes", "--only", "workspace.moved")
    assert json.loads((own / "projects.json").read_text())["projects"] == {str(new): name, sibling: "api"}
    assert {path.read_text() for path in own.glob("*/*/.project_root")} == {str(new), sibling}
    assert (own / "tmp" / name / "chats/session-shop.jsonl").exists()
    assert "from shop" in (own / "tmp" / name / "memory/MEMORY.md").read_text()
    trusted = before[".gemini/trustedFolders.json"].replace(bytes(old), bytes(new))
    assert content(own / "trustedFolders.json") == trusted and moved_findings(world) == []
    assert world.run("undo").status == 0 and snapshot(world.home) == before


def test_codex_gets_its_trust_and_says_that_its_sessions_stay(world):
    old = world.project
    text = f'[projects."{old}"] # Mine\ntrust_level = "trusted"\n\n[projects."{old}-api"]\ntrust_level = "untrusted"\n'
    config = write(world.home / ".codex/config.toml", text)
    meta = {"timestamp": "2026-01-01T00:00:00Z", "type": "session_meta", "payload": {"cwd": str(old)}}
    write(world.home / ".codex/sessions/2026/01/01/rollout-1.jsonl", json.dumps(meta) + "\n")
    rename(world)
    world.run("recover", "--yes")
    assert config.read_text() == text.replace(f'"{old}"', f'"{world.project}"')
    [finding] = moved_findings(world)
    assert finding["severity"] == "info" and "codex resume --all" in finding["advice"]
