"""BMAD as people have it, and as its releases came. Nothing here is damage, so nothing may change unasked."""

import re
import shutil

import pytest

from tests.support import bmad
from tests.support.world import codes, content, snapshot, write

FAULTY, UNPARSABLE = "4.43.1", "4.36.2"
WITHOUT_DOT = re.compile(rb"(?<![\w./-])bmad-core/")
SLIP = 'notes:\n  - Use this: "a phrase" -> and more\n'


def left_alone(world, *options):
    """The warnings, after `recover` has changed nothing."""
    before = snapshot(world.project)
    report = world.json("recover", *options)
    assert snapshot(world.project) == before
    return codes(report)


def edit(path, old, new):
    assert old in path.read_text()
    return write(path, path.read_text().replace(old, new))


def orchestrator(v3, config):
    write(v3.base / "ide-bmad-orchestrator.md", f"# Orchestrator\n\n`configFile`: `{config}`\n\nLoad it first.\n")


@pytest.mark.parametrize(
    "written",
    ['["pm.md"]', "['po.md', 'pm.md']", "[po.md, pm.md]", "[PM](pm.md)", '"pm.md" # ours', '"pm.md",', "`pm.md` (new)"],
)
def test_v3_a_persona_is_understood_however_it_is_written(world, v3, written):
    edit(v3.config, '"pm.md"', written)
    assert left_alone(world, "--yes") == []
    whole = snapshot(v3.root)
    v3.pm.unlink()
    world.run("recover")
    assert snapshot(v3.root) == whole


@pytest.mark.parametrize("written", ["{persona}.md", "N/A", "none", "[]", "(none)", "pm.md or po.md", "*.md", "-"])
def test_v3_no_file_is_made_under_a_name_that_was_not_understood(world, v3, written):
    write(v3.config, v3.config.read_text() + f"\n## Title: Poet\n\n- Persona: {written}\n- [Rhyme]({{task}}.md)\n")
    assert left_alone(world, "--yes") == []


def test_v3_a_config_in_a_form_of_its_own_is_read_but_makes_no_file(world, v3):
    entries = "".join(f"- `Name:` `{name}`\n  `Persona:` `{name}.md` # ours\n" for name in ("unheard-of", "pm"))
    write(v3.config, f"## Data Resolution:\n\n- `personas:` `bmad-agent/personas/` # here\n\n## Team\n\n{entries}")
    assert left_alone(world, "--yes") == ["reference.missing"]
    v3.pm.unlink()
    assert codes(world.json("diagnose")) == ["persona.missing", "reference.missing"]


@pytest.mark.parametrize("folder", ["(project-root)/bmad-agent/", "bmad-agent/", "C:\\work\\bmad-agent\\", ""])
def test_v3_the_config_is_the_one_that_the_orchestrator_names(world, v3, folder):
    config = v3.config.rename(v3.base / "ide-bmad-orchestrator-cfg.md")
    orchestrator(v3, folder + config.name)
    assert left_alone(world, "--yes") == []
    whole = snapshot(v3.root)
    config.unlink()
    v3.pm.unlink()
    world.run("recover")
    assert snapshot(v3.root) == whole


@pytest.mark.parametrize("folders", [["tasks"], ["tasks", "personas"]])
def test_v3_only_an_orchestrator_needs_a_config(world, folders):
    for folder in folders:
        write(world.project / f"bmad-agent/{folder}/plan.md", bmad.prose("Plan"))
    assert left_alone(world, "--yes") == []
    write(world.project / "bmad-agent/ide-bmad-orchestrator.md", bmad.prose("Orchestrator"))
    assert codes(world.json("diagnose")) == ["config.missing"]


@pytest.mark.parametrize(("above", "expected"), [("my shop", []), ("elsewhere", ["reference.missing"])])
def test_v3_no_second_install_is_made_where_the_root_is_said_to_be(world, v3, above, expected):
    edit(v3.config, "(project-root)/bmad-agent", f"(project-root)/{above}/bmad-agent")
    assert left_alone(world, "--yes") == expected


@pytest.mark.parametrize("name", ["core-config.yaml", "templates/story-tmpl.yaml"])
def test_v4_a_slip_that_only_a_model_reads_is_a_warning_and_stays(world, name):
    path = bmad.real(bmad.V4, world.project) / ".bmad-core" / name
    world.run("diagnose")
    write(path, path.read_text() + SLIP)
    assert len(left_alone(world, "--yes")) == 1
    report = world.json("diagnose")
    assert report["status"] == "degraded" and "cannot start" not in world.run("diagnose").out


def test_v4_a_release_with_wrong_references_is_one_note_and_one_change_set(world):
    root = bmad.real(FAULTY, world.project)
    edit(root / ".bmad-core/agents/pm.md", "name: John", "name: Jo")
    edit(root / ".bmad-core/agents/dev.md", "name: James", "name: Jay")
    before = snapshot(root)
    assert left_alone(world) == []
    assert codes(world.json("diagnose"), "info") == ["structure.release_fault"]
    report = world.json("recover", "--yes")
    assert report["findings"] == []
    assert snapshot(root) == {name: WITHOUT_DOT.sub(b".bmad-core/", data) for name, data in before.items()}
    assert any("/.claude/commands/" in action["path"] for action in report["actions"])
    world.run("undo")
    assert snapshot(root) == before
    edit(root / ".bmad-core/agents/pm.md", "name: Jo", "name: Jo\n  style: see bmad-core/data/bmad-kb.md")
    assert codes(world.json("diagnose")) == ["config.dangling_reference"]


def test_v4_an_edit_does_not_make_a_releases_faults_the_users(world):
    base = bmad.real(UNPARSABLE, world.project) / ".bmad-core"
    template = base / "templates/fullstack-architecture-tmpl.yaml"
    for path in (template, *base.glob("agents/*.md")):
        write(path, path.read_text() + "\n# Ours\n")
    assert left_alone(world) == []
    assert codes(world.json("diagnose"), "info") == ["structure.release_fault"]
    edited = content(template)
    write(template, edited + SLIP.encode())
    assert codes(world.json("diagnose")) == ["template.syntax"]
    write(template, edited)
    assert world.json("recover", "--yes")["findings"] == []
    assert content(template).replace(b"template: |2", b"template: |") == edited != content(template)


def test_v4_an_aside_of_the_last_release_is_no_dangling_reference(world):
    agent = bmad.real(bmad.V4, world.project) / ".bmad-core/agents/bmad-master.md"
    write(agent, agent.read_text() + "\nOurs.\n")
    assert left_alone(world, "--yes") == []


def test_v4_early_releases_have_other_extensions(world):
    base = world.project / ".bmad-core"
    needs = "dependencies:\n  workflows: [plan]\n  utils: [agent-switcher.ide]\n"
    write(base / "agents/pm.md", f"# pm\n\nRead core-config.\n\n```yaml\n{needs}```\n")
    files = [write(base / name, "name: ours\n") for name in ("core-config.yml", "workflows/plan.yml")]
    rows = "".join(f"  - path: {path.relative_to(world.project)}\n    hash: abc\n" for path in files)
    write(base / "install-manifest.yml", f"version: 4.21.1\ninstall_type: full\nfiles:\n{rows}")
    assert left_alone(world, "--yes") == []
    files[0].unlink()
    assert codes(world.json("diagnose")) == ["config.missing"]


def test_v4_the_manifest_may_list_backups_that_git_ignores(world):
    manifest = bmad.real(bmad.V4, world.project) / ".bmad-core/install-manifest.yaml"
    names = ("agents/pm.md.bak", "tasks/create-doc.md.bak1", ".DS_Store")
    edit(manifest, "files:\n", "files:\n" + "".join(f"  - path: .bmad-core/{name}\n    hash: abc\n" for name in names))
    assert left_alone(world, "--yes") == []


def test_v4_a_few_borrowed_files_need_no_config(world):
    write(world.project / ".bmad-core/checklists/done.md", bmad.prose("Done"))
    assert left_alone(world, "--yes") == []


def test_v6_a_fresh_clone_does_without_personal_and_unread_files(world):
    root = bmad.real(bmad.V6, world.project)
    for path in [*root.glob("_bmad/**/*.user.toml"), *root.glob("_bmad/*/.gitignore")]:
        path.unlink()
    assert left_alone(world, "--yes") == []


def test_v6_a_teams_overrides_alone_are_no_broken_install(world):
    path = write(world.project / "_bmad/custom/config.toml", '[core]\nproject_name = "shop"\n')
    assert left_alone(world, "--yes") == []
    write(path, "[core\n")
    assert codes(world.json("diagnose")) == ["config.syntax"]


@pytest.mark.parametrize(
    ("line", "expected"), [("story_location: {project-root}/stories\n", []), (SLIP, ["state.syntax"])]
)
def test_v6_a_sprint_status_that_no_script_reads_is_not_rewritten(world, line, expected):
    root = bmad.real("6.0.4", world.project)
    write(root / "_bmad-output/implementation-artifacts/sprint-status.yaml", f"project: shop\n{line}done: 3\n")
    assert left_alone(world, "--yes") == expected
    assert codes(world.json("diagnose"), "critical") == []


def test_v6_the_agent_manifest_that_an_upgrade_leaves_behind_names_no_persona(world):
    left = "_bmad/_config/agent-manifest.csv"
    old, root = bmad.real("6.0.4", world.base / "old"), bmad.real(bmad.V6, world.project)
    shutil.copy(old / left, root / left)
    assert codes(world.json("diagnose")) == []
    (old / "_bmad/bmm/agents/pm.md").unlink()
    assert codes(world.json("diagnose", "-C", old)) == ["persona.missing"]


def worktree_of_a_bare_repository(world, bare):
    write(world.project / "README.md", "A shop.\n")
    world.commit()
    above = world.base / "all of it"
    world.git("clone", "-q", "--bare", world.project, above / bare)
    world.git("worktree", "add", "-q", above / "main", "main", cwd=above / bare)
    return above, above / "main"


@pytest.mark.parametrize(("bare", "remedy"), [(".bare", "copy-install"), (".git", "link-install")])
def test_an_install_above_a_worktree_is_named_and_brought_in_on_consent(world, bare, remedy):
    above, tree = worktree_of_a_bare_repository(world, bare)
    names = ("_bmad/config.toml", "_bmad/notes/a.md", ".claude/skills/bmad-agent-pm/SKILL.md")
    texts = ('[agents.bmad-agent-pm]\nname = "Jo"\n', "Notes.\n", "---\nname: bmad-agent-pm\ndescription: Plans\n---\n")
    for name, text in zip(names, texts, strict=True):
        write(above / name, text)
    write(above / "_bmad/.env", "TOKEN=1\n")
    own = write(tree / ".claude/skills/ours/SKILL.md", "Ours.\n")
    before = snapshot(above)
    assert codes(world.json("recover", "-C", tree)) == ["worktree.install_above"]
    assert snapshot(above) == before
    assert codes(world.json("recover", "--yes", "--remedy", remedy, "-C", tree)) == []
    for name in names:
        assert content(tree / name) == content(above / name)
    assert (tree / "_bmad").is_symlink() == (tree / "_bmad/.env").exists() == (remedy == "link-install")
    assert not own.parents[1].is_symlink()
    world.run("undo", "-C", tree)
    assert snapshot(above) == before


def test_a_worktree_with_an_install_of_its_own_is_not_told_of_the_one_above(world):
    above, tree = worktree_of_a_bare_repository(world, "shop.git")
    bmad.small_v3(above)
    assert codes(world.json("diagnose", "-C", tree)) == ["worktree.install_above"]
    shutil.copytree(above / "bmad-agent", tree / "bmad-agent")
    assert codes(world.json("diagnose", "-C", tree)) == []
