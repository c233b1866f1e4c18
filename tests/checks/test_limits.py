"""Files that are whole, but past a limit. What is cut is what the real agents show, in benchmarks/load_limits.py."""

import json
import os
import re

import pytest

from healthd.app.guard import Guard
from healthd.system import clock
from tests.support.world import codes, snapshot, write


def lines(count, width=100, fill="x", headings=()):
    text = [
        (f"## Part {at}" if at in headings else "").ljust(width - 1, " " if at in headings else fill)
        for at in range(1, count + 1)
    ]
    return "\n".join(text) + "\n"


def cuts(world):
    report = world.json("diagnose")
    assert codes(report, "unknown") == []
    found = [one for one in report["findings"] if one["code"] == "resource.partly_loaded"]
    return [(os.path.basename(one["path"]), one["line"]) for one in found]


def index_of(world):
    return world.home / ".claude/projects" / re.sub("[^a-zA-Z0-9]", "-", str(world.project)) / "memory/MEMORY.md"


INDEXES = {
    "200 lines between blank ones": ("\n\n" + lines(200, 20) + "\n\n", None),
    "201 lines": (lines(201, 20), 201),
    "25,000 characters": ("x" + lines(125, 200), None),
    "one more": ("xx" + lines(125, 200), 125),
    "accents are one character": (lines(120, 200, "é"), None),
    "emoji are two": (lines(120, 100, "😀") + lines(20, 100, "😀"), 126),
    "a BOM and CRLF": ("\ufeff" + lines(201, 20).replace("\n", "\r\n"), 201),
    "front matter and comments are free": ("---\na: b\n---\n<!--\na\n-->\n" + lines(200, 20), None),
    "but count as lines of the file": ("---\na: b\n---\n<!--\na\n-->\n" + lines(201, 20), 207),
    "not UTF-8": (b"\xff\n" * 201, 201),
}


@pytest.mark.parametrize(("text", "line"), INDEXES.values(), ids=INDEXES)
def test_a_memory_index_is_measured_as_claude_code_does(world, text, line):
    write(index_of(world), text)
    assert cuts(world) == [("MEMORY.md", line)] * bool(line)


def test_the_warning_names_what_is_cut_and_memory_is_not_changed(world):
    write(index_of(world), lines(230, 20, headings=(190, 210, 220)) + "```\n# A comment\n```\n")
    before = snapshot(world.home)
    report = world.json("recover", "--yes")
    [finding] = [one for one in report["findings"] if one["severity"] == "warning"]
    assert finding["message"].endswith('so lines 201 to 233 are cut, with the headings "Part 210", "Part 220".')
    assert (report["status"], report["files"], snapshot(world.home)) == ("degraded", 1, before)


def test_only_the_index_that_claude_code_would_load_counts(world):
    write(index_of(world), lines(300, 20))
    write(world.home / "notes/MEMORY.md", "\n" + lines(300, 20))
    settings = world.project / ".claude/settings.local.json"
    write(settings, '{"autoMemoryDirectory": "~/notes"}')
    assert cuts(world) == [("MEMORY.md", 202)]
    write(settings, '{"autoMemoryEnabled": false}')
    assert cuts(world) == []


@pytest.mark.parametrize("folder", ["home/.claude/agent-memory", "work/my shop/.claude/agent-memory-local"])
def test_a_subagents_index_counts_its_front_matter(world, folder):
    write(world.base / folder / "reviewer/MEMORY.md", "---\na: b\n---\n" + lines(199, 20))
    assert cuts(world) == [("MEMORY.md", 201)]


def test_agents_md_is_cut_only_for_a_user_of_codex_and_at_that_users_limit(world):
    write(world.project / "AGENTS.md", lines(500))
    assert cuts(world) == []
    config = write(world.home / ".codex/config.toml", 'model = "m"\n')
    write(world.home / ".codex/AGENTS.md", lines(500))
    assert cuts(world) == [("AGENTS.md", 328)]
    [advice] = [one["advice"] for one in world.json("diagnose")["findings"] if one["line"]]
    write(config, "\ufeff" + re.search("`(.*)`", advice)[1] + "\r\n")
    assert cuts(world) == []
    write(world.project / "AGENTS.override.md", lines(700))
    assert cuts(world) == [("AGENTS.override.md", 656)]
    write(world.project / ".codex/config.toml", "project_doc_max_bytes = 80000\n")
    assert cuts(world) == []


def test_codex_shares_one_limit_along_a_chain_of_folders(world):
    (world.home / ".codex").mkdir()
    for folder in (".", "api", "web/app", "node_modules/big"):
        write(world.project / folder / "AGENTS.md", lines(100 if folder == "api" else 200))
    assert cuts(world) == []
    world.git("init", "-q")
    [finding] = [one for one in world.json("diagnose")["findings"] if one["severity"] == "warning"]
    assert (finding["path"], finding["line"]) == (str(world.project / "web/app/AGENTS.md"), 128)


def test_a_cloned_link_brings_no_outside_text_into_the_report(world):
    (world.project / ".codex").mkdir()
    (world.project / "AGENTS.md").symlink_to(write(world.home / "private.md", lines(500, headings=(400,))))
    result = world.run("diagnose")
    assert "lines 328 to 500 are cut" in result.out and "Part 400" not in result.out


def openclaw(world, agents=None, folder=".openclaw/workspace", **texts):
    write(world.home / ".openclaw/openclaw.json", json.dumps({"agents": agents or {}}))
    for name, text in texts.items():
        write(world.home / folder / f"{name}.md", text)


def test_openclaw_leaves_out_the_middle(world):
    openclaw(world, SOUL=lines(300, headings=(100, 200, 290)), USER=lines(60), MEMORY=lines(200), TOOLS=lines(300))
    assert cuts(world) == [("SOUL.md", 150), ("USER.md", 30)]
    assert 'about lines 150 to 251 are cut, with the heading "Part 200".' in world.run("diagnose").out


def test_openclaws_total_falls_on_the_last_files(world):
    openclaw(world, **dict.fromkeys(("AGENTS", "SOUL", "IDENTITY", "MEMORY"), lines(180)))
    assert cuts(world) == [("MEMORY.md", 45)]


@pytest.mark.parametrize(
    "agents",
    [
        {"defaults": {"bootstrapMaxChars": 50_000}},
        {"entries": {"main": {"bootstrapMaxChars": 50_000}}},
        {"defaults": {"contextInjection": "never"}},
        {"$include": "agents.json5"},
        {"defaults": {"workspace": "~/elsewhere"}},
    ],
    ids=range(5),
)
def test_openclaws_settings_are_honoured(world, agents):
    openclaw(world, agents, SOUL=lines(300))
    write(world.home / ".openclaw/agents.json5", "{defaults: {bootstrapMaxChars: 50000}} // Raised")
    assert cuts(world) == []


def test_a_soul_alone_is_no_sign_of_openclaw(world):
    write(world.project / "SOUL.md", lines(300))
    assert cuts(world) == []
    write(world.project / "IDENTITY.md", "# Me\n")
    assert cuts(world) == [("SOUL.md", 150)]


def test_a_long_lived_guard_sees_instructions_at_once_and_memory_within_minutes(world, monkeypatch):
    (world.home / ".codex").mkdir()
    instructions = write(world.project / "AGENTS.md", lines(5))
    guard = Guard(world.store(), world.project)

    def found():
        guard.runner.run(guard.runner.checks())
        return [one.path.name for one in guard.runner.findings()]

    guard.examine()
    write(instructions, lines(500))
    write(world.project / ".claude/agent-memory/reviewer/MEMORY.md", lines(300, 20))
    assert found() == ["AGENTS.md"]
    later = clock.now() + 300
    monkeypatch.setattr(clock, "now", lambda: later)
    assert sorted(found()) == ["AGENTS.md", "MEMORY.md"]


def test_a_config_over_32_mib_is_one_warning_and_is_left_alone(world):
    config = write(world.home / ".claude.json", '{"projects": {}}')
    world.run("diagnose")
    os.truncate(config, 32 * 2**20 + 1)
    report = world.json("recover", "--yes")
    assert [(one["code"], one["severity"]) for one in report["findings"] if one["path"] == str(config)] == [
        ("config.too_large", "warning")
    ]
    assert (report["capabilities"]["limited"], config.stat().st_size) == (["config"], 32 * 2**20 + 1)
