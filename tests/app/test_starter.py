import tomllib

import pytest

from tests.support.terminal import on_a_terminal
from tests.support.world import codes, content, write

FILES = {
    "agent.py": "print()\n",
    "config.yaml": "name: a\n",
    "config.example.yaml": "name: b\n",
    "config.schema.json": '{"required": ["name"]}',
    "session.json": "{}",
    "personas/researcher.md": "# R\n",
    'src/my "bot" é/prompts/system.txt': "Be brief.\n",
    "src/agents/planner.py": "",
    "src/agents/README.md": "# Code\n",
    "prompts/base/coder.txt": "Code.\n",
    "tasks/1.json": "{}",
    "package.json": "{}",
    "credentials.json": "{}",
    "tests/config.yaml": "a: 1\n",
    "env/pyvenv.cfg": "",
    "env/config.json": "{}",
}
ENTRIES = [
    {"path": "config.yaml", "role": "config", "template": "config.example.yaml", "schema": "config.schema.json"},
    {"path": "session.json", "role": "state"},
    {"path": "personas/", "role": "persona", "required": True},
    {"path": "prompts/", "role": "persona", "required": True},
    {"path": "tasks/", "role": "task"},
    {"path": 'src/my "bot" é/prompts/', "role": "persona", "required": True},
]


@pytest.fixture
def settings(world):
    for name, text in FILES.items():
        write(world.project / name, text)
    return world.project / "healthd.toml"


def test_without_consent_it_is_only_shown(world, settings):
    result = world.run("init")
    assert result.status == 0 and 'path = "personas/"' in result.out and not settings.exists()


def test_with_consent_it_guards_what_it_saw_and_can_be_undone(world, settings):
    report = world.json("init", "--yes")
    assert tomllib.loads(settings.read_text())["files"] == ENTRIES and (codes(report), report["files"]) == ([], 9)
    assert world.json("init", "--yes")["actions"] == []
    (persona := world.project / "personas/researcher.md").unlink()
    world.run("recover")
    assert content(persona) == b"# R\n"
    assert world.run("undo", report["actions"][0]["id"]).status == 0 and not settings.exists()


@pytest.mark.parametrize("answers", [["y", "y"], ["y", "n", "none"]])
def test_a_terminal_shows_it_and_asks(world, settings, answers):
    status, shown = on_a_terminal(world, answers, "init")
    assert (status, 'path = "config.yaml"' in shown, settings.exists()) == (0, True, answers[1] == "y")


def test_instructions_for_a_coding_agent_do_not_hide_an_agent_of_ones_own(world, settings):
    write(world.project / "AGENTS.md", "# Rules\n")
    world.run("init", "--yes")
    assert tomllib.loads(settings.read_text())["files"] == ENTRIES


@pytest.mark.parametrize("names", [["templates/a.html"], ["config.yaml", "CLAUDE.md"]])
def test_a_project_that_is_no_agent_gets_none(world, names):
    for name in names:
        write(world.project / name, "a: 1\n")
    assert world.json("init", "--yes")["actions"] == []


@pytest.mark.parametrize(("name", "text"), [("healthd.toml", "# Mine\n"), (".claude/settings.json", "{}")])
def test_none_is_proposed_beside_settings_or_a_known_agent(world, settings, name, text):
    write(world.project / name, text)
    before = content(settings)
    assert world.json("init", "--yes")["actions"] == [] and content(settings) == before
