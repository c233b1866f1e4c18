"""BMAD as people really have it: forked, moved, translated, and saved on Windows."""

import codecs
import subprocess
import unicodedata

import pytest

from tests.support import bmad
from tests.support.needs import cached
from tests.support.world import codes, content, snapshot, write

FORK = """# Agents

## Data Resolution

agent-root: (project-root)/bmad-agent
personas: (agent-root)/personas
quality-tasks: (agent-root)/quality-tasks

Example: with `tasks: (agent-root)/tasks`, [Plan](plan.md) is in that folder.

### Limits
```yaml
modes:
  - name: "greenfield"
    guide: "[not a link](nowhere.md)"
```

memory-provider: "openmemory-mcp"

## Persona Configurations

### Quality Enforcer
- Name: QualityEnforcer
- Examples: "quality-enforcer-examples.md"

### Product Manager
- Name: Jack

### Developer
- Name: Rodney/Jonsey

### Scrum Master
- Name: SallySM
"""


def test_the_fork_names_no_files_yet_its_personas_are_found_and_required(world):
    base = world.project / "bmad-agent"
    write(base / "ide-bmad-orchestrator.cfg.md", FORK)
    for stem in ("quality_enforcer", "pm", "po", "dev.ide", "sm.ide", "sm"):
        write(base / f"personas/{stem}.md", bmad.prose(stem))
    write(base / "quality-tasks/review.md", "# Review\n")
    state = write(world.project / ".bmad/state/orchestrator-state.md", bmad.STATE)
    whole = snapshot(world.project)
    assert codes(world.json("diagnose")) == []
    asked = {"Quality Enforcer": "quality_enforcer", "Jack": "pm", "Jonsey": "dev.ide", "Scrum Master": "sm"}
    for name, stem in asked.items():
        assert world.json("resolve", "persona", name)["path"] == str(base / f"personas/{stem}.md")
    assert world.json("resolve", "task", "review")["source"] == "exact"
    (base / "personas/pm.md").unlink()
    write(state, bmad.STATE[:42])
    assert codes(world.json("diagnose")) == ["persona.missing", "state.truncated"]
    world.run("recover")
    assert snapshot(world.project) == whole


@pytest.mark.parametrize("value", ["(project-root)/my team", "my team/", "`(agent-root)/../my team`", ".\\my team"])
def test_moved_folders_are_followed(world, v3, value):
    moved = (v3.base / "personas").rename(v3.root / "my team")
    write(v3.config, v3.config.read_text().replace("(agent-root)/personas", value))
    assert codes(world.json("diagnose")) == []
    whole = snapshot(v3.root)
    (moved / "pm.md").unlink()
    v3.config.write_text("")
    world.run("recover")
    assert snapshot(v3.root) == whole


SAVED_AS = {
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "NFD": lambda text: unicodedata.normalize("NFD", text).encode(),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_translated_and_tiny_files_are_healthy_however_they_are_saved(world, v3, way):
    text = v3.config.read_text().replace("Product Manager", "Chef de produit délégué")
    write(v3.config, SAVED_AS[way](text[text.index("## Data") :]))
    write(v3.pm, SAVED_AS[way]("Réponds en français.\n"))
    write(v3.po, "产品负责人")
    write(v3.task, "x")
    whole = snapshot(v3.root)
    assert codes(world.json("diagnose")) == []
    assert world.json("resolve", "persona", "chef de produit delegue")["path"] == str(v3.pm)
    for path in (v3.pm, v3.po, v3.task, v3.config):
        path.unlink()
        world.run("recover")
    assert snapshot(v3.root) == whole


@pytest.mark.parametrize("version", [bmad.V4, bmad.V6])
def test_an_install_that_was_checked_out_with_crlf_is_healthy(world, version):
    root = bmad.real(version, world.project)
    for name, data in snapshot(root).items():
        write(root / name, data.replace(b"\n", b"\r\n"))
    assert codes(world.json("diagnose")) == []
    assert world.json("resolve", "persona", "John")["source"] == "alias"


def test_v6_for_another_tool_is_guarded_in_that_tools_folder(world, registry):
    def install(folder):
        command = ["cursor" if word == "claude-code" else word for word in bmad.installer(bmad.V6, folder)]
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True)

    whole = snapshot(cached("bmad-v6-for-cursor", install))
    for name, data in whole.items():
        write(world.project / name, data)
    persona = world.project / ".agents/skills/bmad-agent-pm/SKILL.md"
    assert world.json("resolve", "persona", "Product Manager")["path"] == str(persona)
    lost = persona.with_name("customize.toml")
    lost.unlink()
    assert codes(world.json("diagnose")) == ["resource.missing"]
    registry.publish(bmad.V6)
    assert codes(world.json("recover", "--yes")) == []
    assert snapshot(world.project) == whole


def test_a_lost_skill_manifest_makes_no_skill_look_missing(world):
    (bmad.real(bmad.V6, world.project) / "_bmad/_config/skill-manifest.csv").unlink()
    assert codes(world.json("diagnose")) == []


def test_a_v4_folder_written_by_hand_needs_no_manifest(world):
    write(world.project / ".bmad-core/core-config.yaml", "devStoryLocation: docs\n")
    agent = write(world.project / ".bmad-core/agents/pm.md", "# pm\n\n```yaml\nagent:\n  name: Jo\n```\n")
    assert codes(world.json("diagnose")) == []
    assert content(world.json("resolve", "persona", "Jo")["path"]) == content(agent)
