import os

import pytest

from tests.support import bmad
from tests.support.installs import V4_MANIFEST, V6_RESHAPED, differing
from tests.support.npm_registry import packed
from tests.support.terminal import on_a_terminal
from tests.support.world import codes, content, snapshot, write


def registered(world):
    return [one["path"] for one in world.json("status")["workspaces"]]


def test_plain_init_only_registers_the_root_found_in_a_parent(world, v3, registry):
    v3.pm.unlink()
    before = snapshot(v3.root)
    assert world.run("init", v3.task.parent).status == 0
    assert (registered(world), snapshot(v3.root), registry.requests) == ([str(v3.root)], before, [])


def test_here_takes_the_folder_itself(world, v3):
    (inner := v3.root / "service").mkdir()
    world.run("init", inner, "--here")
    assert registered(world) == [str(inner)]


@pytest.mark.parametrize(
    "arguments, code",
    [(["--bmad", "6"], "needs_consent"), (["--bmad", "5", "-y"], "usage"), (["--bmad", "^6.1", "-y"], "usage")],
)
def test_an_order_that_cannot_be_met_changes_nothing(world, arguments, code):
    result = world.run("init", "new", *arguments, "--json")
    assert (result.status, result.json["error"]["code"], os.listdir(world.project), registered(world)) == (
        3,
        code,
        [],
        [],
    )


def test_a_new_v6_is_what_its_installer_writes(world, registry):
    registry.publish(bmad.V6)
    world.commit()
    result = world.run("init", "new", "--bmad", "6", "--yes", "--json")
    assert (result.status, result.json["status"], registered(world)) == (0, "healthy", [str(world.project / "new")])
    theirs = snapshot(bmad.real(bmad.V6, world.base / "theirs"))
    # These hold the project's name and the user's.
    assert differing(world.project / "new", theirs) == {*V6_RESHAPED, "_bmad/config.toml", "_bmad/config.user.toml"}
    assert os.access(world.project / "new/_bmad/scripts/resolve_customization.py", os.X_OK)


def test_the_wizard_confirms_the_root_shows_progress_and_sets_up_v4(world, registry):
    registry.publish(bmad.V4)
    (root := world.project / "real root").mkdir()
    status, shown = on_a_terminal(world, ["n", root, "4", "y"], "init")
    assert (status, registered(world)) == (0, [str(root)]), shown
    assert f"Is {world.project} the project's root?" in shown and f"Downloading bmad-method@{bmad.V4}" in shown
    assert "100%" in shown
    assert differing(root, snapshot(bmad.real(bmad.V4, world.base / "theirs"))) == {V4_MANIFEST}


def test_the_wizard_downloads_nothing_when_declined(world, registry):
    (bmad.real(bmad.V4, world.project) / ".bmad-core/templates/prd-tmpl.yaml").unlink()
    status, shown = on_a_terminal(world, ["", "n"], "init")
    assert (status, "lacks 1 file" in shown, registry.requests, len(registered(world))) == (0, True, [], 1)


def test_init_completes_an_install_from_a_tarball_and_keeps_what_is_customised(world, registry):
    root = bmad.real(bmad.V4, world.project)
    write(root / ".bmad-core/tasks/create-doc.md", "# Ours\n")
    whole = snapshot(root)
    for name in (".bmad-core/templates/prd-tmpl.yaml", ".claude/commands/BMad/agents/pm.md"):
        (root / name).unlink()
    assert world.run("init", "--bmad", "4.1.0", "--yes").status == 3
    assert world.run("init", "--from", write(world.home / "b.tgz", packed(bmad.V4)), "--yes").status == 0
    assert (snapshot(root), registry.requests) == (whole, [])


def test_a_new_v3_comes_from_a_folder(world):
    source = bmad.real("3", world.base / "source")
    assert codes(world.json("init", "--bmad", "3", "--from", source, "--yes")) == []
    assert snapshot(world.project / "bmad-agent") == snapshot(source / "bmad-agent")


@pytest.mark.parametrize("version", [bmad.V4, bmad.V6])
def test_offline_the_templates_stand_in_until_a_download_can_replace_them(world, registry, version):
    registry.failures = [503] * 3
    result = world.run("init", "--bmad", version[0], "--yes", "--json")
    assert (result.status, set(codes(result.json))) == (1, {"config.stand_in", "persona.stand_in"})
    persona = world.json("resolve", "persona", "pm")["path"]
    assert persona.startswith(str(world.project)) and b"# Product Manager" in content(persona)
    registry.publish(version)
    assert codes(world.json("init", "--yes")) == []
    assert b"John" in content(persona)
