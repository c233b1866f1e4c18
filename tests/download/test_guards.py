"""The guards around a download, on a tiny package in v4's shape."""

import hashlib
import io
import json
import os
import zipfile

import pytest

from fallbacks.stand_ins import is_stand_in
from healthd.download.npm import Package
from healthd.download.transfer import Client
from healthd.errors import HealthdError
from tests.support import driven
from tests.support.npm_registry import Registry, tarball
from tests.support.world import codes, content, snapshot, wait_for, write

VERSION = "4.1.0"
SHIPPED = {
    "core-config.yaml": b"devStoryLocation: docs\n",
    "agents/pm.md": b"# pm\n\nSee {root}/tasks.\n\n```yaml\nagent:\n  name: Jo\n```\n",
    "tasks/plan.md": b"# Plan\n",
    "tasks/review.md": b"# Review\n",
}
PM = SHIPPED["agents/pm.md"].replace(b"{root}", b".bmad-core")


def package(**more):
    return tarball({**{f"package/bmad-core/{name}": data for name, data in SHIPPED.items()}, **more})


@pytest.fixture
def pm(world, registry):
    """The path of the one file that the install lacks."""
    rows = []
    for name, data in SHIPPED.items():
        path = write(world.project / ".bmad-core" / name, data.replace(b"{root}", b".bmad-core"))
        rows.append({"path": f".bmad-core/{name}", "hash": hashlib.sha256(content(path)).hexdigest()[:16]})
    write(world.project / ".bmad-core/install-manifest.yaml", json.dumps({"version": VERSION, "files": rows}))
    registry.publish("4.2.0", b"not the installed version")
    registry.publish(VERSION, package())
    (path := world.project / ".bmad-core/agents/pm.md").unlink()
    return path


def refusal(world, pm):
    """The download fails, and the template stands in."""
    report = world.json("recover", "--yes")
    assert is_stand_in(content(pm)) and report["status"] == "degraded"
    (failed,) = [one for one in report["actions"] if one["outcome"] == "failed"]
    return failed["reason"]


def test_nothing_is_downloaded_without_consent_and_a_download_replaces_the_stand_in(world, pm, registry):
    (finding,) = [one for one in world.json("diagnose")["findings"] if one["code"] == "persona.missing"]
    assert [(one["name"], one["consent"]) for one in finding["remedies"]] == [
        ("download", True),
        ("generic-stand-in", False),
    ]
    world.run("recover", "--dry-run", "--yes")
    world.run("recover")
    assert is_stand_in(stand_in := content(pm)) and registry.requests == []
    customised = write(pm.parents[1] / "tasks/plan.md", "# My own plan\n")
    assert (codes(world.json("recover", "--yes")), content(pm), content(customised)) == ([], PM, b"# My own plan\n")
    world.run("undo")
    assert content(pm) == stand_in


def test_only_the_users_own_settings_make_it_automatic(world, pm, registry):
    write(world.project / "healthd.toml", automatic := '[remedies]\ndownload = "auto"\n')
    world.run("recover")
    assert registry.requests == []
    (world.project / "healthd.toml").unlink()
    world.settings(automatic)
    driven.start(world)
    wait_for(lambda: content(pm) == PM, "the download")


def test_an_automatic_download_that_fails_gives_way_to_the_stand_in(world, pm, registry):
    world.settings('[remedies]\ndownload = "auto"\n')
    registry.versions.clear()
    driven.start(world)
    wait_for(lambda: is_stand_in(content(pm) or b""), "the stand-in")


def test_the_workspaces_npmrc_is_never_followed(world, pm, registry, monkeypatch):
    theirs = Registry()
    write(world.project / ".npmrc", f"registry={theirs.url}\n")
    # As `npm run` would have it.
    monkeypatch.setenv("npm_config_local_prefix", str(world.project))
    monkeypatch.setenv("npm_config_registry", theirs.url)
    world.run("recover", "--yes")
    theirs.stop()
    assert (content(pm), theirs.requests) == (PM, [])


@pytest.mark.parametrize("way", ["variable", "userconfig", "windows"])
def test_the_registry_is_the_users_however_it_is_set(world, pm, registry, monkeypatch, way):
    write(world.home / ".npmrc", f"registry={registry.origin}/wrong/\n")
    if way == "variable":
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", registry.url.rstrip("/"))
    elif way == "userconfig":
        monkeypatch.setenv("MIRROR", registry.url)
        monkeypatch.setenv("npm_config_userconfig", str(write(world.home / "rc", "registry=${MIRROR} ; ours\n")))
    else:
        write(world.home / ".npmrc", f'\ufeffregistry = "{registry.url}"\r\n;registry=x\r\n')
    world.run("recover", "--yes")
    assert content(pm) == PM


def test_a_token_goes_only_to_the_address_that_it_was_saved_for(world, pm, registry):
    write(world.home / ".npmrc", f"registry={registry.url}\n{registry.url[5:]}:_authToken=s3cret\n")
    registry.files["/files/a.tgz"] = registry.files[f"/npm/bmad-method/-/bmad-method-{VERSION}.tgz"]
    registry.versions[VERSION]["dist"]["tarball"] = f"{registry.origin}/files/a.tgz"
    world.run("recover", "--yes")
    assert registry.requests == [("/npm/bmad-method", "Bearer s3cret"), ("/files/a.tgz", None)]


@pytest.mark.parametrize(
    ("noproxy", "is_direct"), [("", False), ("27.0.0.1,127.0.0.1:1", False), ("a, .127.0.0.1", True), ("*", True)]
)
def test_npms_proxy_is_used_unless_noproxy_names_the_registry(world, registry, noproxy, is_direct):
    proxy = Registry()
    write(world.home / ".npmrc", f"registry={registry.url}\nproxy={proxy.url}\nnoproxy={noproxy}\n")
    with pytest.raises(HealthdError):
        Package("bmad-method", Client(5, 2**20)).versions(4)
    proxy.stop()
    assert (bool(registry.requests), bool(proxy.requests)) == (is_direct, not is_direct)


def test_a_passing_failure_is_tried_again(world, pm, registry):
    registry.failures = [503]
    assert (codes(world.json("recover", "--yes")), content(pm)) == ([], PM)


def test_offline_it_says_so_and_uses_the_templates(world, pm, registry):
    registry.stop()
    assert "offline" in refusal(world, pm)


def test_a_tarball_without_the_registrys_hash_is_refused(world, pm, registry):
    registry.files[registry.publish(VERSION, package())] = package(**{"package/extra": b"1"})
    assert "hash that the registry gives" in refusal(world, pm)


@pytest.mark.parametrize(
    "more, reason",
    [
        ({"package/bmad-core/agents/pm.md": b"# Altered\n"}, "manifest's hash"),
        ({"package/bmad-core/../../../escaped": b"x"}, "leads outside"),
        ({"package/bmad-core/agents/pm.md": "../tasks/plan.md"}, "has no pm.md"),
        ({"package/padding": bytes(2**21)}, "holds over 1 MiB"),
        ({"package/padding": os.urandom(2**20 + 1)}, "it is over 1 MiB"),
    ],
    ids=["altered", "escaping", "link", "inflating", "large"],
)
def test_a_bad_package_is_refused(world, pm, registry, more, reason):
    world.settings("[download]\nmax_mib = 1\n")
    registry.publish(VERSION, package(**more))
    assert reason in refusal(world, pm)
    assert not list(world.base.rglob("escaped"))


def test_nothing_in_the_package_is_run(world, pm, registry):
    scripts = {"scripts": dict.fromkeys(("preinstall", "postinstall", "prepare"), f"touch '{world.base}/ran'")}
    registry.publish(VERSION, package(**{"package/package.json": json.dumps(scripts).encode()}))
    world.run("recover", "--yes")
    assert content(pm) == PM and not (world.base / "ran").exists()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize("form", ["folder", "tar", "zip", "url"])
def test_v3_comes_from_an_archive_or_a_folder(world, v3, registry, form):
    whole = snapshot(v3.root)
    files = {f"BMAD-METHOD-V3/{name}": data for name, data in whole.items()}
    registry.files["/V3.tar.gz"] = data = zipped(files) if form == "zip" else tarball(files)
    source = f"{registry.origin}/V3.tar.gz" if form == "url" else world.home / "v3"
    for name, own in files.items() if form == "folder" else [("", data)]:
        write(world.home / "v3" / name, own)
    sha = "" if form == "folder" else hashlib.sha256(data).hexdigest()
    world.settings(f'[download]\nv3_source = "{source}"\nv3_sha256 = "{sha}"\n')
    for path in (v3.pm, v3.task, v3.config):
        path.unlink()
    assert (codes(world.json("recover", "--yes")), snapshot(v3.root)) == ([], whole)


def test_a_v3_archive_with_another_hash_is_refused(world, v3):
    archive = write(world.home / "v3.tgz", tarball({"bmad-agent/personas/pm.md": b"# PM\n"}))
    world.settings(f'[download]\nv3_source = "{archive}"\nv3_sha256 = "{"0" * 64}"\n')
    v3.pm.unlink()
    assert "expected hash" in refusal(world, v3.pm)


def test_with_no_source_set_v3s_download_is_only_an_alternative_and_a_workspace_cannot_set_one(world, v3, registry):
    write(v3.root / "healthd.toml", f'[download]\nv3_source = "{registry.origin}/theirs.tgz"\n')
    v3.pm.unlink()
    (finding,) = [one for one in world.json("diagnose")["findings"] if one["code"] == "persona.missing"]
    (offer,) = [one for one in finding["remedies"] if one["name"] == "download"]
    assert not offer["recommended"] and registry.origin not in offer["summary"]
