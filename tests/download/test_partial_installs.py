"""Real installs that have lost files, and have no history to bring them back from."""

import csv
import hashlib
import random
import subprocess

import pytest
import yaml

from tests.support import bmad
from tests.support.installs import V4_MANIFEST, V6_MANIFESTS, V6_RESHAPED, V6_STAMPED, differing
from tests.support.needs import cached
from tests.support.npm_registry import members, packed, tarball
from tests.support.world import codes, content, snapshot, write


def lose_a_third(root, seed, also=(), keep=()):
    names = sorted(snapshot(root))
    lost = {*random.Random(seed).sample(names, len(names) // 3), *also} - set(keep)
    for name in lost:
        (root / name).unlink()
    return lost


def regenerated(report, root):
    return {one["path"].removeprefix(f"{root}/") for one in report["actions"] if "regenerated" in one["summary"]}


def v4_hashes(data):
    return {row["path"]: row["hash"] for row in yaml.safe_load(data)["files"]}


def v6_hashes(data):
    rows = csv.DictReader(data.decode().splitlines())
    return {row["path"]: row["hash"] for row in rows if f"_bmad/{row['path']}" not in V6_STAMPED}


@pytest.mark.parametrize("manifest_too", [False, True])
def test_v4_comes_back_to_its_manifests_hashes(world, registry, manifest_too):
    root = bmad.real(bmad.V4, world.project)
    registry.publish(bmad.V4)
    whole = snapshot(root)
    lose_a_third(root, manifest_too, **{"also" if manifest_too else "keep": [V4_MANIFEST]})
    report = world.json("recover", "--yes")
    assert (report["status"], {one["outcome"] for one in report["actions"]}) == ("healthy", {"applied"})
    assert differing(root, whole) == regenerated(report, root) == ({V4_MANIFEST} if manifest_too else set())
    hashes = {name: hashlib.sha256(content(root / name)).hexdigest()[:16] for name in v4_hashes(whole[V4_MANIFEST])}
    assert hashes == v4_hashes(whole[V4_MANIFEST]) == v4_hashes(content(root / V4_MANIFEST))
    assert len(registry.requests) == 2


@pytest.mark.parametrize(
    "also, keep",
    [
        (["_bmad/config.toml", "_bmad/config.user.toml"], [*V6_MANIFESTS, "_bmad/bmm/config.yaml"]),
        ([*V6_MANIFESTS, *V6_STAMPED], ["_bmad/config.toml", "_bmad/config.user.toml"]),
    ],
    ids=["configs too", "all that names the version too"],
)
def test_v6_comes_back_to_its_manifests_hashes(world, registry, also, keep):
    root = bmad.real(bmad.V6, world.project)
    registry.publish(bmad.V6)
    whole = snapshot(root)
    lost = lose_a_third(root, len(also), also, keep)
    report = world.json("recover", "--yes")
    assert (report["status"], {one["outcome"] for one in report["actions"]}) == ("healthy", {"applied"})
    assert differing(root, whole) == lost & V6_RESHAPED
    assert regenerated(report, root) >= {*also, *differing(root, whole)}
    assert v6_hashes(content(root / V6_MANIFESTS[1])) == v6_hashes(whole[V6_MANIFESTS[1]])
    for name in V6_STAMPED[1:]:
        assert yaml.safe_load(content(root / name)) == yaml.safe_load(whole[name])


def test_answers_that_survive_nowhere_are_reported_as_lost(world, registry):
    root = bmad.real(bmad.V6, world.project)
    registry.publish(bmad.V6)
    for name in ("_bmad/config.user.toml", *V6_STAMPED[1:]):
        (root / name).unlink()
    report = world.json("recover", "--yes")
    assert report["status"] == "degraded"
    assert any("the answer for user_name" in one["lost"] for one in report["actions"])


def test_defaults_that_give_the_manifests_hash_are_not_lost(world, registry):
    root = bmad.real(bmad.V6, world.project / f"bmad-{bmad.V6}")
    registry.publish(bmad.V6)
    whole = content(root / "_bmad/config.toml")
    for name in ("_bmad/config.toml", *V6_STAMPED[1:]):
        (root / name).unlink()
    assert (codes(world.json("recover", root, "--yes")), content(root / "_bmad/config.toml")) == ([], whole)


def test_with_no_manifest_the_version_is_told_from_the_files_that_are_left(world, registry):
    root = bmad.real(bmad.V4, world.project)
    real = {name: data for name, data in members(packed(bmad.V4)).items() if "/dist/" not in name}
    for version, changed in (("4.45.0", ("/pm.md", "/po.md")), ("4.9.0", ("/pm.md", "/po.md", "/qa.md"))):
        registry.publish(version, tarball({name: data + b"!" * name.endswith(changed) for name, data in real.items()}))
    registry.publish(bmad.V4)
    customised = write(root / ".bmad-core/agents/sm.md", content(root / ".bmad-core/agents/sm.md") + b"\nBe brief.\n")
    whole = snapshot(root)
    for name in (V4_MANIFEST, ".bmad-core/agents/pm.md"):
        (root / name).unlink()
    world.run("recover", "--yes")
    assert differing(root, whole) == {V4_MANIFEST}
    assert yaml.safe_load(content(root / V4_MANIFEST))["version"] == bmad.V4
    assert content(customised).endswith(b"Be brief.\n")


def test_an_early_v6_gets_back_what_its_package_holds(world, registry):
    root = bmad.real("6.0.4", world.project)
    registry.publish("6.0.4")
    whole = snapshot(root)
    for name in [name for name in sorted(whole) if "/workflows/" in name and name.startswith("_bmad")][::9]:
        (root / name).unlink()
    assert codes(world.json("recover", "--yes")) == []
    assert differing(root, whole) == set()


def test_an_expansion_pack_is_guarded_and_comes_back(world, registry):
    def install(folder):
        command = [*bmad.installer(bmad.V4, folder), "-e", "bmad-2d-phaser-game-dev"]
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True)

    whole = snapshot(cached("bmad-v4-with-a-pack", install))
    for name, data in whole.items():
        write(world.project / name, data)
    registry.publish(bmad.V4)
    in_pack = sorted(name for name in whole if name.startswith(".bmad-2d") and "install-manifest" not in name)
    for name in in_pack[::2]:
        (world.project / name).unlink()
    assert codes(world.json("recover", "--yes")) == []
    assert differing(world.project, whole) == set()
    assert world.json("resolve", "persona", "game-designer")["source"] == "exact"
