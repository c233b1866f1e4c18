"""Damage and repair, on what BMAD's own installers write."""

import pytest

from tests.support import bmad, driven
from tests.support.world import codes, content, snapshot, wait_for, write

SPRINT = 'project: "shop"\ndevelopment_status:\n  "1-1-sign-in": "done"\n  "1-2-basket": "in-progress"\n'
INSTALLS = {
    "3": ("bmad-agent/personas/pm.md", "bmad-agent/ide-bmad-orchestrator.cfg.md", ".ai/orchestrator-state.md"),
    bmad.V4: (".bmad-core/agents/pm.md", ".bmad-core/core-config.yaml", None),
    bmad.V6: (
        ".claude/skills/bmad-agent-pm/SKILL.md",
        "_bmad/config.toml",
        "_bmad-output/implementation-artifacts/sprint-status.yaml",
    ),
    "6.0.4": ("_bmad/bmm/agents/pm.md", "_bmad/bmm/config.yaml", None),
}


@pytest.mark.parametrize("version", INSTALLS)
def test_a_pristine_install_is_healthy_from_a_subfolder_and_is_left_untouched(world, version):
    root = bmad.real(version, world.project)
    before = snapshot(root)
    result = world.run("diagnose", (root / INSTALLS[version][0]).parent, "--json")
    assert (result.status, result.json["workspace"], codes(result.json)) == (0, str(root), [])
    assert result.json["files"] > 50
    assert world.json("recover", "--yes")["actions"] == []
    assert snapshot(root) == before


@pytest.mark.parametrize("version", INSTALLS)
def test_the_daemon_heals_each_kind_of_damage_and_undo_takes_it_back(world, version):
    root = bmad.real(version, world.project)
    persona, config, state = (name and root / name for name in INSTALLS[version])
    damages = [(persona, None), (config, b"")]
    if state:
        write(state, bmad.STATE if version == "3" else SPRINT)
        damages.append((state, content(state)[:42]))
    whole = snapshot(root)
    daemon = driven.start(world)
    for number, (path, damaged) in enumerate(damages, 1):
        path.unlink() if damaged is None else path.write_bytes(damaged)
        daemon.wait_for_log("Done:", number)
        assert snapshot(root) == whole
    assert [(one["path"], one["remedy"], one["by"]) for one in world.repairs()] == [
        (str(path), "restore-last-good", "daemon") for path, _ in damages
    ]
    for path, damaged in reversed(damages):
        assert world.run("undo").status == 0
        assert content(path) == damaged
    wait_for(lambda: world.json("status")["workspaces"][0]["status"] == "critical")
    assert daemon.stop() == 0
    assert [content(path) for path, _ in damages] == [damaged for _, damaged in damages]


@pytest.mark.parametrize(("name", "line_end"), [("agents/pm.md", b"\n"), ("tasks/create-doc.md", b"\r\n")])
def test_v4_restores_from_the_installers_copy_when_the_manifest_vouches_for_it(world, name, line_end):
    path = bmad.real(bmad.V4, world.project) / ".bmad-core" / name
    whole = content(path).replace(b"\n", line_end)
    copy = world.project / ".claude/commands/BMad" / name
    copy.write_bytes(content(copy).replace(b"\n", line_end))
    path.unlink()
    assert [action["remedy"] for action in world.json("recover")["actions"]] == ["restore-sibling"]
    assert content(path) == whole


def test_v4_customising_is_no_fault_but_a_dangling_reference_is(world):
    agent = bmad.real(bmad.V4, world.project) / ".bmad-core/agents/pm.md"
    text = agent.read_text().replace("name: John", "name: Jo")
    agent.write_text(text)
    assert codes(world.json("diagnose")) == []
    agent.write_text(text.replace("- shard-doc.md", "- my-task.md").replace(".bmad-core/core", "bmad-core/core"))
    assert codes(world.json("diagnose")) == ["config.dangling_reference", "task.missing"]
    world.run("recover", "--yes", "--only", "config.dangling_reference")
    assert agent.read_text() == text.replace("- shard-doc.md", "- my-task.md")


@pytest.mark.parametrize("version", INSTALLS)
def test_a_lost_config_with_no_history_becomes_a_minimal_one(world, version):
    config = bmad.real(version, world.project) / INSTALLS[version][1]
    config.unlink()
    report = world.json("recover")
    assert (report["status"], codes(report)) == ("degraded", ["config.stand_in"])
    assert str(world.project) in config.read_text()
    assert world.json("resolve", "persona", "pm")["path"] == str(world.project / INSTALLS[version][0])
