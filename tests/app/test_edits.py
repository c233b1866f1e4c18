import shutil
import time

import pytest

from healthd.store.versions import Versions
from tests.support.agent_samples import SERVERS, SETTINGS, dumps, prose
from tests.support.world import write


@pytest.fixture
def look(world):
    """Let ten minutes pass, and have healthd look."""

    def later(command="diagnose", *arguments):
        db = world.store().db
        with db.transaction():
            db.write("UPDATE versions SET at = at - 600, seen_at = seen_at - 600")
            db.write("UPDATE deletions SET at = at - 600, until = until - 600")
            db.write("UPDATE journal SET at = at - 600")
        world.run(command, *arguments)

    return later


def told(world, *arguments):
    return [one["summary"] for one in world.json("history", *arguments)["edits"]]


def test_each_edit_has_a_few_words_and_no_value(world, files, look):
    write(files.mcp, dumps({"mcpServers": {**SERVERS, "acme": {"command": "true", "env": {"A": "hunter-two"}}}}))
    look()
    permissions = {**SETTINGS["permissions"], "deny": ["WebFetch", "Bash(rm:*)", "Bash(dd:*)"]}
    write(files.settings, dumps({**SETTINGS, "permissions": permissions, "model": "haiku"}))
    look()
    write(files.instructions, prose("Shop").replace("topic 3", "three") + "## Deploys\n```\n# A comment\n```\n")
    look()
    files.subagent.rename(files.subagent.with_name("critic.md"))
    look()
    files.skill.unlink()
    look()
    write(files.instructions, "Gone.\n")
    look()
    wipe, *rest = told(world, "--no-home")
    assert wipe.startswith("suspected wipe: +1 -53 lines; removed the headings")
    assert rest == [
        "deleted",
        "renamed from .claude/agents/review.md",
        '+5 -1 lines; added the heading "Deploys"',
        "added 2 deny rules; changed model",
        "added the MCP server acme",
        "6 files first seen",
    ]
    assert told(world, files.subagent) == ["renamed to .claude/agents/critic.md", "first seen"]
    assert told(world, ".claude/skills") == ["deleted", "first seen"]
    look("accept", files.instructions)
    assert told(world, files.instructions)[0] == wipe


def test_what_healthd_did_appears_once_in_one_timeline(world, v3, look):
    world.run("diagnose")
    whole = v3.pm.read_text()
    write(v3.pm, whole + "More.\n")
    look()
    look("restore", v3.pm, "--version", world.json("history", v3.pm)["versions"][-1]["id"])
    v3.pm.unlink()
    look()
    look("recover")
    write(v3.pm, whole + "More.\n")
    look()
    assert told(world, v3.pm) == ["+1 -0 lines", "deleted", "+1 -0 lines", "first seen"]
    text = world.run("history", v3.pm).out
    places = [
        text.index(words) for words in ("+1 -0", "restore-last-good", ": deleted", "restore, applied", "first seen")
    ]
    assert places == sorted(places)


def test_many_files_and_a_large_change_set_are_one_line_each(world, look):
    write(world.project / "healthd.toml", '[[files]]\npath = "data/"\n')
    world.run("diagnose")
    for number in range(80):
        write(world.project / f"data/{number}.md", f"Note {number}.\n")
    look()
    shutil.rmtree(world.project / "data")
    look()
    look("restore", "data")
    lines = world.run("history", "--limit", 3).out.splitlines()[1:]
    assert [line.rpartition(": ")[2] for line in lines] == ["80 changes in data", "80 files deleted", "80 files added"]
    assert len(world.json("history", "data")["repairs"]) == 50


def test_an_editors_save_is_hidden_and_only_listed_versions_are_read(world, look, monkeypatch):
    path = world.project / "CLAUDE.md"
    for number in range(8):
        write(path, prose("Shop") + "More.\n" * number)
        look()
    row = world.project, path, time.time(), time.time() + 0.3
    world.store().db.write("INSERT INTO deletions (scope, path, at, until) VALUES (?, ?, ?, ?)", *row)
    reads = []
    monkeypatch.setattr(Versions, "read", lambda *given, read=Versions.read: reads.append(1) or read(*given))
    assert (told(world, "--limit", 2), len(reads)) == (["+1 -0 lines"] * 2, 4)
