"""Which files are kept, beyond the configs and instructions that are judged."""

import json
import os
import shutil

import pytest

from fallbacks.formats import Format
from healthd.app.session import Session
from healthd.layouts import nested, trees
from healthd.layouts.declarations import PreciousFolder
from healthd.model import MAX_FILE_BYTES
from tests.support.agent_samples import SKILL, prose
from tests.support.world import codes, write

ALARMS = ("critical", "warning", "unknown")
AT_HOME = """
.claude/projects/-work-shop/memory/MEMORY.md .claude/projects/-work-shop/memory/deep/note.md .claude/plans/a.md
.claude/agent-memory/tester/MEMORY.md .claude/hooks/unnamed.sh .claude/rules/_draft.md .claude/agents/README.md
.claude/output-styles/a.md .claude/themes/a.json .claude/keybindings.json .claude/workflows/a.js .claude/statusline.sh
.claude/clear-cache.sh
.claude/plugins/data/a/notes.jsonl .claude/my-notes/a.txt .claude/commands/logs/tail.sh .agents/AGENTS.md
.codex/memories/MEMORY.md .codex/memories/skills/a/b.py .codex/agents/a.toml .codex/automations/a/automation.toml
.gemini/tmp/shop/memory/MEMORY.md .gemini/tmp/shop/.project_root .gemini/tmp/shop/1234/plans/a.md .gemini/projects.json
.gemini/extensions/a/commands/b.txt .gemini/system.md .cursor/skills/a/b.txt .cursor/agents/a.md
.openclaw/workspace/memory/2026-01-01.md .openclaw/workspace/DREAMS.md .openclaw/workspace/notes/a.csv
.openclaw/workspace-ops/SOUL.md .openclaw/cron/jobs.json .openclaw/agents/main/agent/codex-home/memories/MEMORY.md
.openclaw-work/workspace/HEARTBEAT.md .npm/_npx/1/node_modules/@modelcontextprotocol/server-memory/dist/memory.jsonl
""".split()  # noqa: SIM905
NOT_AT_HOME = """
.claude/projects/-work-shop/a/subagents/b.txt .claude/history.jsonl .claude/stats-cache.json .claude/todos/a.json
.claude/plugins/cache/a/b.md .claude/plugins/marketplaces/a/b.md .claude/plugins/data/a/node_modules/b/c.js
.claude/shell-snapshots/a.sh .claude/hooks/run.log .claude/clone/.git/HEAD .claude/clone/a.md .claude/other/cache/a
.codex/memories/.git/config .codex/memories/raw_memories.md .codex/memories/rollout_summaries/a.md .codex/a.sqlite
.codex/skills/.system/a/b.md .codex/models_cache.json .codex/auth.json.bak .gemini/tmp/shop/chats/a.json
.gemini/google_accounts.json .claude/.credentials.json.old
.cursor/extensions/a/b.js .openclaw/credentials/whatsapp/a.json .openclaw/identity/device.json .openclaw/gateway.token
.openclaw/agents/main/agent/models.json .openclaw/agents/main/agent/codex-home/auth.json .openclaw/media/a.png
.openclaw/workspace/memory/.dreams/a.json .openclaw-backup/workspace/SOUL.md
""".split()  # noqa: SIM905


def inventories(world):
    return [guard.scope.inventory for guard in Session(world.project).guards]


def guarded(world):
    return {one.path: one for inventory in inventories(world) for one in inventory.resources.values()}


def precious(world):
    return {one.path for inventory in inventories(world) for one in inventory.declared(PreciousFolder)}


def fill(folder, names):
    return {write(folder / name, f"The file {name}.\n") for name in names}


def left_out(world):
    report = world.json("diagnose")
    assert codes(report, *ALARMS) == []
    return [one["path"] for one in report["findings"] if one["code"] == "workspace.left_out"]


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


def test_a_home_is_kept_without_its_caches_and_stays_declared_once_gone(world):
    kept = fill(world.home, AT_HOME)
    fill(world.home, NOT_AT_HOME)
    assert codes(world.json("diagnose"), *ALARMS) == []
    files, folders = guarded(world), precious(world)
    assert set(files) == kept
    assert {world.home / name for name in (".claude", ".codex/memories", ".openclaw-work/workspace")} < folders
    note, plan = files[world.home / AT_HOME[1]], files[world.home / AT_HOME[2]]
    assert (note.format, note.traits.is_identity, note.traits.is_tidied) == (Format.TEXT, True, False)
    assert (plan.format, plan.traits.is_identity, plan.traits.is_tidied) == (Format.BINARY, False, True)
    for folder in world.home.iterdir():
        shutil.rmtree(folder)
    assert guarded(world) == files and precious(world) == folders


def test_a_skill_is_kept_whole_but_for_dependencies_and_credentials(world):
    skill = world.project / ".claude/skills/cache"
    names = ("README.md", ".config", "uv.lock", "broken.json", "build/a.py", "credentials.py", "é ü/tokens.json")
    kept = fill(skill, [*names, "inner/SKILL.md", "secrets/how.md", "docs/venv/how.txt", "C#", "design-token.json"])
    fill(skill, ("secrets/prod.txt", "credentials/github.json", "venv/lib/a.py", "#SKILL.md#"))
    kept |= {write(skill / "SKILL.md", SKILL), write(skill / "a.png", b"\0\xff"), write(skill / "__init__.py", "")}
    fill(skill, ("node_modules/a.js", "any/pyvenv.cfg", "any/bin/pip", ".git/config", ".SKILL.md.swp", "__pycache__/a"))
    fill(skill, (".env", "prod.env", "id_rsa", "credentials.json", "token.json", "api_key.txt", ".ssh/config"))
    write(skill / "tokens.json", '{"refresh_token": "a"}')
    os.mkfifo(skill / "pipe")
    assert codes(world.json("diagnose"), "info", *ALARMS) == []
    assert set(guarded(world)) == kept and precious(world) == {skill, skill / "inner", skill.parents[1]}


def test_what_only_a_lost_config_named_stays_declared(world):
    own, notes, graph = world.home / ".openclaw", world.home / "my notes", world.home / "graph.json"
    entry = {"command": "no-such-server", "env": {"MEMORY_FILE_PATH": "${HOME}/graph.json"}}
    kept = {
        write(own / "openclaw.json", '{agents: {$include: "./state/agents.json5"}}'),
        write(own / "state/agents.json5", '{defaults: {workspace: "~/bot"}}'),
        write(world.home / ".claude/settings.json", '{"autoMemoryDirectory": "~/my notes"}'),
        write(world.home / ".claude.json", json.dumps({"projects": {"/work": {"mcpServers": {"graph": entry}}}})),
        write(graph, '{"type": "entity"}\n{"type": "relation"}'),
        *fill(notes, ["a.md"]),
        *fill(world.home / "bot", ["SOUL.md", "memory/2026-01-01.md"]),
    }
    assert codes(world.json("diagnose"), *ALARMS) == [] and set(guarded(world)) == kept
    for path in world.home.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert set(guarded(world)) == kept and {notes, world.home / "bot", own} < precious(world)


def test_links_are_followed_to_skills_and_files_and_else_kept_as_links(world):
    own, dotfiles = world.home / ".claude", world.base / "dotfiles"
    fill(dotfiles, ("a/run.py", "hooks/b.sh", "c.txt", "id_rsa", "large/d.txt"))
    write(dotfiles / "a/SKILL.md", SKILL)
    skill, hooks = link(own / "skills/auth", dotfiles / "a"), link(own / "hooks", dotfiles / "hooks")
    targets = {"up": "..", "same": ".", "nothing": "gone", "folder": "../large", "key": "../id_rsa", "twin": "run.py"}
    alone = {str(link(skill / name, target)) for name, target in targets.items()}
    kept = {skill / "SKILL.md", skill / "run.py", hooks / "b.sh", link(skill / "c", "../c.txt")}
    home = inventories(world)[1]
    assert set(guarded(world)) == kept and home.links == alone and {str(skill), str(hooks)} < home.folders


def test_nothing_in_a_project_has_an_outside_file_copied(world):
    outside, own = world.base / "outside", world.project / ".claude"
    fill(outside, ("a.md", "CLAUDE.md", "graph.json", "skill/b.py"))
    write(outside / "skill/SKILL.md", SKILL)
    for name, target in {"hooks": "", "skills/a": "skill", "notes/a.md": "a.md", "agent-memory/a": ""}.items():
        link(own / name, outside / target)
    link(world.project / "src/CLAUDE.md", outside / "CLAUDE.md")
    entry = {"command": "no-such-server", "env": {"MEMORY_FILE_PATH": str(outside / "graph.json")}}
    kept = {
        write(own / "settings.json", json.dumps({"autoMemoryDirectory": str(outside), "plansDirectory": "../.."})),
        write(world.project / ".mcp.json", json.dumps({"mcpServers": {"graph": entry}})),
    }
    report = world.json("diagnose")
    assert [one["path"] for one in report["findings"] if one["code"] == "workspace.left_out"] == [str(outside)]
    assert set(guarded(world)) == {*kept, own / "skills/a/SKILL.md"}
    assert world.store().versions.last_good_bytes(own / "skills/a/SKILL.md") is None


def test_a_projects_skill_that_the_home_links_to_is_guarded_once(world):
    write(world.project / ".claude/skills/a/SKILL.md", SKILL)
    fill(world.project / ".claude/skills/a", ["b.py"])
    skill = link(world.home / ".claude/skills/a", world.project / ".claude/skills/a")
    assert set(guarded(world)) == {skill / "SKILL.md", skill / "b.py"}


def test_nested_instructions_are_found_but_not_those_of_others(world, monkeypatch):
    names = ("src/auth/CLAUDE.md", "src/CLAUDE.local.md", "a/b/c/AGENTS.override.md", ".github/GEMINI.md")
    kept = fill(world.project, names)
    fill(world.project, ("node_modules/a/CLAUDE.md", "dist/AGENTS.md", "py/pyvenv.cfg", "py/AGENTS.md", "src/a.md"))
    fill(world.project, ("clone/.git", "clone/AGENTS.md", "app/.claude/a.md", "app/CLAUDE.md"))
    assert not guarded(world)
    write(world.project / ".gitignore", "*.local.md\n")
    world.git("init", "-q")
    assert left_out(world) == [str(world.project / "app")] and set(guarded(world)) == kept
    world.run("-C", str(world.project / "app"), "diagnose")
    assert left_out(world) == []
    inventory = inventories(world)[0]
    fill(world.project, ["a/b/code.py"])
    assert not inventory.is_stale()
    fill(world.project, ["a/b/AGENTS.md"])
    assert inventory.is_stale()
    monkeypatch.setattr(nested, "MOST_FOLDERS", 2)
    assert left_out(world) == [str(world.project)] and kept <= set(guarded(world))


def test_what_is_past_a_limit_is_said_once(world, monkeypatch):
    monkeypatch.setattr(trees, "BUDGET", (5, 1000))
    skills = world.project / ".claude/skills"
    kept = {write(skills / name / "SKILL.md", SKILL) for name in ("many", "heavy", "huge")}
    fill(skills / "many", [f"data/{number}" for number in range(9)])
    write(skills / "heavy/a.bin", b"a" * 1001)
    grown = write(skills / "huge/model.bin", "a")
    world.run("diagnose")
    inventory = inventories(world)[0]
    os.truncate(grown, MAX_FILE_BYTES + 1)
    assert inventory.is_altered_by(str(grown), False)
    assert sorted(left_out(world)) == [str(skills / name) for name in ("heavy", "huge/model.bin", "many")]
    assert kept < set(guarded(world)) and grown not in guarded(world)


def test_a_folder_that_is_too_deep_is_said(world):
    fill(world.project / ".claude/skills/a", ["d/" * 120 + "file"])
    assert [path.count("/") for path in left_out(world)] == [101]


@pytest.mark.parametrize("trace", ["none", "config", "new config", "mark"])
def test_a_purged_projects_memory_is_no_loss(world, trace):
    project, main = world.home / ".claude/projects/-work-a-b", world.home / ".claude.json"
    note = write(project / "memory/MEMORY.md", prose("Notes"))
    write(main, json.dumps({"firstStartTime": 1, "projects": {"/work/a.b": {}} if "config" in trace else {}}))
    world.run("diagnose")
    shutil.rmtree(project)
    write(main, json.dumps({"firstStartTime": 2 if trace == "new config" else 1, "projects": {}}))
    if trace == "mark":
        write(world.home / ".claude/state/deleted-transcripts/0a", "")
    is_purged = trace in ("config", "mark")
    assert (guarded(world)[note].traits.is_tidied, note.parent not in precious(world)) == (is_purged, is_purged)


def test_sessions_call_for_no_watch_and_no_survey_but_a_new_memory_does(world):
    projects = world.home / ".claude/projects"
    fill(projects, ("a/1.txt", "b/memory/MEMORY.md"))
    home = inventories(world)[1]
    assert {one for one in home.folders if "/projects/" in one} == {str(projects / "b/memory")}
    for path in fill(world.home, (".claude/projects/a/2.txt", ".claude/history.jsonl", ".claude/a.tmp.1", ".bashrc")):
        assert not home.is_altered_by(str(path), False)
    assert not home.is_stale()
    fill(projects, ["a/memory/a.md"])
    assert home.is_stale() and home.is_altered_by(str(write(projects / "b/memory/b.md", "B\n")), False)


@pytest.mark.parametrize(
    ("config", "text", "names"),
    [
        ("bmad-agent/personas/pm.md", "A persona.\n", ["docs/prd.md", "docs/stories/1.1.story.md"]),
        (".bmad-core/core-config.yaml", "prd: {prdFile: a/b.md}\ndevStoryLocation: c\n", ["a/b.md", "c/1.md"]),
        ("_bmad/bmm/config.yaml", "planning_artifacts: '{project-root}/a'\n", ["a/b/prd.md", "_bmad-output/c.md"]),
        ("_bmad/config.toml", "[modules.tea]\ntest_artifacts = '{output_folder}/../a'\n", ["a/plan.md"]),
    ],
)
def test_bmads_documents_are_kept_where_its_config_puts_them(world, config, text, names):
    write(world.project / config, text)
    kept, others = fill(world.project, names), fill(world.project, ["docs/site/logo.png"])
    assert kept <= set(guarded(world)) and others.isdisjoint(guarded(world))


def test_status_lists_the_files_of_the_home_and_of_each_registered_workspace(world):
    other = world.base / "other"
    kept = fill(other, ["CLAUDE.md"]) | fill(world.home, [".claude/hooks/a\x1b.sh"])
    write(world.home / ".claude/.credentials.json", "{}")
    world.store().registry.register(other)
    assert {one["path"] for one in world.json("status", "--files")["files"]} == set(map(str, kept))
    shown = world.run("status", "--files").out
    assert f"1 guarded file of {other}:\n  {other}/CLAUDE.md\n" in shown and "\x1b" not in shown
    assert "files" not in world.json("status")


def test_a_project_that_is_also_an_agents_workspace_still_has_its_configs_judged(world):
    write(
        world.home / ".openclaw/openclaw.json", json.dumps({"agents": {"defaults": {"workspace": str(world.project)}}})
    )
    write(world.project / ".claude/settings.json", "{]")
    assert codes(world.json("diagnose")) == ["config.syntax"]
