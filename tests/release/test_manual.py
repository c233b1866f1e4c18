"""The manual's links lead somewhere, its settings are valid, and the README works when it is pasted."""

import os
import re
import sys
import tomllib
from pathlib import Path

from healthd.settings import Settings
from tests.support.world import REPOSITORY, content, snapshot, write

README = REPOSITORY / "README.md"
PAGES = [README, *sorted((REPOSITORY / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_and_anchor_resolves():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))]
    assert len(links) > 10
    assert [f"{page.name}: {link}" for page, link in links if not leads_somewhere(page, link)] == []


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(REPOSITORY)})" not in prose(README)] == []


def test_the_guides_settings_are_valid():
    tables = [tomllib.loads(block) for page in PAGES if page.parent.name == "guides" for block in blocks(page, "toml")]
    # The one with `known_by` is a memory profile.
    assert len([Settings.model_validate(table) for table in tables if "known_by" not in table]) > 5


def test_the_readmes_blocks_have_no_comment_and_prompt_only_at_their_end():
    """An interactive zsh takes a comment for arguments, and a prompt would swallow the next pasted line."""
    trouble = re.compile(r"#|healthd (setup|init|trust|recover).*\n.")
    assert [block for block in blocks(README, "sh") if trouble.search(block)] == []


def test_the_readmes_loss_is_reported_and_restored_and_touches_nothing_of_the_readers(world, monkeypatch):
    [block] = [block for block in blocks(README, "sh") if "healthd restore" in block]
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    (temporary := world.base / "temporary files").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    write(world.project / ".claude/skills/deploy/SKILL.md", "The reader's own.\n")
    before = snapshot(world.project)

    script = "".join(f'{line}\necho "status $?"\n' for line in block.splitlines())
    result = world.spawn(program="bash", input=script + "pwd\n", cwd=world.project)

    steps = re.findall(r"(?ms)(.*?)^status (\d+)\n", result.out)
    assert len(steps) == len(block.splitlines())
    [loss] = [said for said, status in steps if status != "0"]
    assert "Claude Code" in loss
    assert "deleted" in loss
    [skill] = temporary.glob("*/.claude/skills/deploy/SKILL.md")
    assert content(skill) == b"Run the tests, then deploy.\n"
    assert world.json("diagnose", skill.parents[3])["status"] == "healthy"
    assert (snapshot(world.project), result.out.splitlines()[-1]) == (before, str(world.project))
