import pytest

from healthd.app.session import Session
from healthd.mcp_entries.config import McpConfig
from tests.support.agent_samples import SKILL, dumps, prose, set_up
from tests.support.world import codes, write

BODY = "---\nBody\n"


def guarded(start):
    return [set(guard.scope.inventory.resources) for guard in Session(start).guards]


def test_each_agents_files_are_guarded_with_no_settings(world, files):
    assert set().union(*guarded(world.project)) == set(map(str, vars(files).values()))
    assert sorted(world.json("diagnose")["layouts"]) == ["claude", "codex", "cursor", "gemini", "openclaw"]
    configs = [one for guard in Session(world.project).guards for one in guard.scope.inventory.declared(McpConfig)]
    assert (files.main, ("projects", str(world.project), "mcpServers")) in [(one.path, one.table) for one in configs]
    assert {one.agent for one in configs} == {"claude", "codex", "cursor", "gemini", "openclaw"}


@pytest.mark.parametrize(
    ("variable", "value", "name"),
    [
        ("CLAUDE_CONFIG_DIR", "", ".claude.json"),
        ("CLAUDE_CONFIG_DIR", "", "settings.json"),
        ("CODEX_HOME", "", "config.toml"),
        ("GEMINI_CLI_HOME", "", ".gemini/settings.json"),
        ("OPENCLAW_HOME", "", ".openclaw/openclaw.json"),
        ("OPENCLAW_STATE_DIR", "", "workspace/SOUL.md"),
        ("OPENCLAW_CONFIG_PATH", "my.json", "my.json"),
        ("OPENCLAW_WORKSPACE_DIR", "", "MEMORY.md"),
    ],
)
def test_a_variable_moves_the_home(world, monkeypatch, variable, value, name):
    monkeypatch.setenv(variable, str(world.base / "else where" / value))
    path = write(world.base / "else where" / name, "{}")
    assert guarded(world.project) == [set(), {str(path)}]


def test_each_config_is_judged_as_its_own_parser_would(world):
    comment, comma = '{"a": 1 // b\n}', '{"a": 1,}'
    for text, broken in (
        (comment, [".claude"]),
        (comma, [".claude", ".gemini"]),
        ('{"a": NaN}', [".claude", ".gemini"]),
    ):
        for name in (".claude/settings.json", ".gemini/settings.json", ".openclaw/openclaw.json"):
            write(world.home / name, text)
        found = [one["path"] for one in world.json("diagnose")["findings"] if one["code"] == "config.syntax"]
        assert found == [str(world.home / folder / "settings.json") for folder in broken]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\nname: a\ndescription: Use when: this: or that\n" + BODY, []),
        ("---\nname: a\ndescription: b\nargument-hint: [file] [line]\n" + BODY, []),
        ("\ufeff" + SKILL.replace("\n", "\r\n"), []),
        ("---\nname: a\n" + BODY, ["persona.invalid"]),
        ("\n" + SKILL, ["persona.invalid"]),
        ("---\nname: a\ndescription: b\nBody\n", ["persona.syntax"]),
        ('---\nname: a\ndescription: "b\n' + BODY, ["persona.syntax"]),
        ("---\nname: a\ndescription: b\ntools: [Read, Grep\n" + BODY, ["persona.syntax"]),
    ],
)
def test_front_matter_that_keeps_a_subagent_from_loading_is_a_warning(world, text, expected):
    write(world.project / ".claude/agents/a.md", text)
    write(world.project / ".claude/agents/README.md", "Our subagents.\n")
    report = world.json("diagnose")
    assert codes(report) == codes(report, "warning") == expected


def test_a_skill_that_was_cut_in_its_front_matter_is_restored(world, files):
    write(files.skill, SKILL[:25])
    assert codes(world.json("recover")) == [] and files.skill.read_text() == SKILL


def test_only_what_an_agent_cannot_do_without_comes_back_after_a_deletion(world, files):
    for path in vars(files).values():
        path.unlink()
    world.run("recover")
    assert [path for path in vars(files).values() if path.exists()] == [files.openclaw]


@pytest.mark.parametrize("start", ["", ".openclaw/workspace", ".claude"])
def test_a_command_run_in_the_home_guards_nothing_twice(world, start):
    files = set_up(world)
    for name in (".openclaw/workspace/AGENTS.md", ".claude/CLAUDE.md"):
        write(world.home / name, prose("Rules"))
    workspace, home = guarded(world.home / start)
    assert workspace == set() and str(files.soul) in home


def test_a_linked_dotfile_belongs_to_the_home_and_stays_a_link(world):
    real = write(world.project / ".claude/settings.json", dumps({"model": "opus"}))
    link = world.home / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)
    assert guarded(world.project) == [set(), {str(link)}]
    world.run("diagnose")
    write(real, "")
    assert len(world.json("recover")["actions"]) == 1
    assert link.is_symlink() and real.read_text() == dumps({"model": "opus"})


def test_one_file_under_two_names_is_guarded_once(world):
    real = write(world.project / "AGENTS.md", prose("Rules"))
    (world.project / "CLAUDE.md").symlink_to("AGENTS.md")
    assert guarded(world.project)[0] == {str(real)}


def test_a_repository_is_not_swallowed_by_an_agents_folder_above_it(world):
    write(world.project.parent / ".claude/settings.json", "{}")
    world.commit()
    assert world.json("diagnose")["workspace"] == str(world.project)


def test_transcripts_plugins_and_node_modules_are_not_looked_into(world, files):
    for folder in (".claude/projects/a", ".claude/plugins/cache/a/skills/b", ".claude/commands/node_modules/a"):
        write(world.home / folder / "SKILL.md", SKILL)
    folders = Session(world.project).guards[1].scope.inventory.folders
    assert not [name for name in folders if any(part in name for part in ("/projects/", "plugins/", "node_modules"))]


def test_a_skill_needs_front_matter_only_where_its_agent_does(world):
    write(world.project / ".claude/skills/a/SKILL.md", "Just do it.\n")
    path = write(world.project / ".codex/skills/a/SKILL.md", "Just do it.\n")
    assert [one["path"] for one in world.json("diagnose")["findings"] if one["code"] == "task.invalid"] == [str(path)]
