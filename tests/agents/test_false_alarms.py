"""Files that the real agents load, and text that they do not take for an import."""

import os
import tempfile

import pytest

from tests.support.mounts import tmpfs
from tests.support.world import codes, content, write

CARD = "agent_card_url: https://example.com/card.json"
CLAUDE, CODEX = ".claude/agents/a.md", ".agents/skills/a/SKILL.md"
GEMINI, GEMINI_SKILL = ".gemini/agents/a.md", ".gemini/skills/a/SKILL.md"
OPENCLAW = "skills/a/SKILL.md"
PLAIN = "name: a\ndescription: Does it\n"


@pytest.mark.parametrize(
    ("name", "front_matter"),
    [
        (GEMINI, f"kind: remote\nname: a\n{CARD}\n"),
        (GEMINI, "name: a\nagent_card_json: '{}'\n"),
        (GEMINI, f"- kind: remote\n  name: a\n  {CARD}\n- name: b\n  {CARD}\n"),
        (GEMINI_SKILL, 'name: a\ndescription: "Does "it" now"\nSome prose\n'),
        (CLAUDE, f"color: red\n{PLAIN}color: blue\n"),
        (CLAUDE, f"{PLAIN}description: Does more\n"),
        (CLAUDE, 'name: a\ndescription: "Review" is when: it runs\n'),
        (OPENCLAW, 'name: a\ndescription: "Does "it" in C:\\work"\n'),
        (CODEX, f"{PLAIN}tag: a\ntag: b\n"),
        (CODEX, f"{PLAIN}steps:\n  - first: this: then that\n"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_edit_that_its_agent_loads_is_healthy_and_stays(world, name, front_matter, line_end):
    write(world.project / "SOUL.md", "Be kind.\n")
    path = write(world.project / name, f"---\n{PLAIN}---\nBody\n")
    world.run("diagnose")
    edited = content(write(path, f"---\n{front_matter}---\nBody\n".replace("\n", line_end)))
    assert codes(world.json("recover", "--yes")) == [] and content(path) == edited


@pytest.mark.parametrize(
    ("name", "front_matter", "code"),
    [
        (GEMINI, "kind: remote\nname: a\n", "persona.invalid"),
        (GEMINI, f"- {CARD}\n", "persona.invalid"),
        (GEMINI, "name: a\n", "persona.invalid"),
        (GEMINI, f"{PLAIN}model: a\nmodel: b\n", "persona.syntax"),
        (CLAUDE, f"- name: a\n  {CARD}\n", "persona.invalid"),
        (CLAUDE, 'name: a\ndescription: "Does "it" now"\n', "persona.syntax"),
        (CODEX, f"{PLAIN}description: Does more\n", "task.syntax"),
    ],
)
def test_what_its_agent_leaves_out_is_still_a_warning(world, name, front_matter, code):
    write(world.project / name, f"---\n{front_matter}---\nBody\n")
    assert codes(world.json("diagnose")) == [code]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("GEMINI.md", "Read @docs/a.md, then start."),
        ("GEMINI.md", "Read @./docs/a.md."),
        ("GEMINI.md", "Read @docs/a.md#intro"),
        ("GEMINI.md", "Read @~/n.md"),
        ("GEMINI.md", "Read @../outside.md"),
        ("GEMINI.md", "Read @_docs/a.md"),
        ("GEMINI.md", "Write `this\nand @docs/a.md too`"),
        ("CLAUDE.md", "For example:\n\n    @docs/a.md"),
        ("CLAUDE.md", "<example>\n@docs/a.md\n</example>"),
    ],
)
def test_what_its_agent_does_not_import_may_be_deleted(world, name, text):
    write(world.project / name, f"{text}\n")
    path = write(world.project / "docs/a.md", "Notes.\n")
    world.run("diagnose")
    path.unlink()
    assert codes(world.json("recover", "--yes")) == [] and not path.exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("GEMINI.md", "Read @docs/a.md first."),
        ("GEMINI.md", "`code` and\r\n@./docs/a.md\r"),
        ("GEMINI.md", "<!-- @docs/a.md -->"),
        ("CLAUDE.md", "- Notes:\n\n    @docs/a.md"),
        ("CLAUDE.md", "<notes>\n\n@docs/a.md, first.\n\n</notes>"),
    ],
)
def test_what_its_agent_imports_comes_back(world, name, text):
    write(world.project / name, f"{text}\n")
    path = write(world.project / "docs/a.md", "Notes.\n")
    world.run("diagnose")
    path.unlink()
    assert codes(world.json("recover")) == [] and content(path) == b"Notes.\n"


def test_a_roomy_disk_that_fills_elsewhere_blames_nothing_here(world, v3):
    with tmpfs(world.base, size="400m", inodes=200_000):
        world.run("diagnose")
        write(world.project / "build.log", b"x" * 2**21)
        # No walk finds a file that has no name.
        with tempfile.TemporaryFile(dir=world.base) as elsewhere:
            os.posix_fallocate(elsewhere.fileno(), 0, 50 * 2**20)
            assert codes(world.json("diagnose"), "info", "warning") == []
