"""A damaged or foreign archive is refused whole, and no entry escapes."""

import contextlib
import gzip
import io
import os
import random
import tarfile
import zipfile
from pathlib import Path

import pytest

from healthd.archive.container import ArchiveError
from healthd.archive.exporting import export
from healthd.archive.reading import read_archive
from healthd.model import FileState, Kind
from healthd.workspace.scope import HOME_KEY
from tests.support.archives import (
    OLD_HOME,
    change_machine,
    deletion,
    file,
    header,
    held,
    link,
    made_up,
    members_of,
    packed,
    tables,
)
from tests.support.world import content, snapshot, write

SHOP = f"{OLD_HOME}/shop"
ESCAPES = {
    "dots": [file("~/../x")],
    "dots at the end": [file("~/a/..")],
    "relative": [file("a/b")],
    "doubled slash": [file("~//a")],
    "NUL": [file("~/a\0b")],
    "not a name": [file("~/\ud800")],
    "too long": [file("~" + "/a" * 3000)],
    "the home itself": [link("~", "/etc")],
    "a relative scope": [file("~/a", scope="a")],
    "outside its scope": [file("~/shopping/a", scope=SHOP)],
    "a deletion with dots": [deletion("~/../x", 5)],
    "setuid": [file("~/a", mode=0o4755)],
    "git": [file("~/shop/.GIT/hooks/pre-commit", scope=SHOP)],
    "a workspace in git": [file("~/shop/.git/config", scope=f"{SHOP}/.git")],
    "own cache": [file("~/.cache/healthd/x")],
    "below a link out": [link("~/a", "/etc"), file("~/a/passwd")],
    "below a relative link out": [link("~/a/b", "../.."), file("~/a/b/x")],
    "a file's link out": [file("~/a", link="/etc/passwd")],
    "a file that was a link out": [file("~/a"), file("~/a", b"", copied=False, link="/etc/passwd")],
    "a file's link as a folder": [file("~/a", b"", copied=False, link="/etc"), file("~/a/passwd")],
    "a chain": [link("~/a", "b"), link("~/b/c", "/etc"), file("~/a/c/passwd")],
    "a link under another name": [link("~/a", "b"), link("~/a/c", "/etc"), file("~/b/c/passwd")],
    "dots after a link": [link("~/a/b", ".."), link("~/c", "a/b/.."), file("~/c/x")],
    "another case": [link("~/A", "/etc"), file("~/a/passwd")],
    "a link below a link out": [link("~/a", "/etc"), link("~/a/b", "c")],
    "a link into git": [link("~/a", "shop/.git"), file("~/a/config")],
    "a link into own state": [link("~/a", ".cache/healthd"), file("~/a/x")],
    "a link out of a workspace": [link("~/shop/a", "..", SHOP), file("~/shop/a/.bashrc", scope=SHOP)],
    "a workspace behind a link out": [link("~/shop", "/etc"), file("~/shop/passwd", scope=SHOP)],
    "a workspace around the home": [link("~/a", "/etc", "/"), file("~/a/passwd", scope="/")],
    "endless links": [*(link(f"~/{n}", f"{n + 1}/{n + 1}") for n in range(60)), file("~/0/x")],
    "a time that is no number": [file("~/a", seen_at=float("nan"))],
    "a size that is wrong": [file("~/a", size=1)],
    "an owner": [file("~/a", uid=0)],
    "a journal entry": [{"kind": "journal", "path": "/etc/passwd"}],
}


def refusal(world, archive):
    error = world.json("backup", "import", archive).get("error", {"message": "It was imported."})
    assert "nothing was imported" in error["message"], error
    return error


@pytest.fixture
def untouched(world):
    """A store with a history, and a file that it has not seen yet."""
    write(world.home / ".claude/CLAUDE.md", "# Notes\n")
    world.run("backup", "export", world.base / "own.tar")
    write(world.home / ".claude/CLAUDE.md", "# More notes\n")
    before = tables(world), snapshot(world.home)
    yield
    assert (tables(world), snapshot(world.home)) == before


def test_no_entry_escapes(world, untouched):
    accepted = [
        name
        for name, records in {**ESCAPES, "own state": [file(f"{world.state}/store.db")]}.items()
        if "nothing was imported" not in world.run("backup", "import", made_up(world, file("~/fine"), *records)).err
    ]
    assert accepted == []


def test_links_that_stay_inside_or_lead_no_file_out_are_no_escape(world):
    swapped = [file("~/A.md", link="B.md"), file("~/B.md", link="A.md")]
    archive = made_up(world, *swapped, link("~/out", "/etc"), link("~/a", "b/c"), file("~/a/x"), file("~/.github/x"))
    assert world.json("backup", "import", archive)["links_left_out"] == []


def test_every_flipped_byte_and_every_cut_is_noticed(world, untouched):
    data = content(world.base / "own.tar")
    flipped = (data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in range(len(data)))
    for damaged in (*flipped, *(data[:at] for at in range(0, len(data), 64)), data[:-1], data + b"\0", data * 2):
        with pytest.raises(ArchiveError):
            read_archive(io.BytesIO(damaged), io.BytesIO())
    assert len(read_archive(io.BytesIO(data), io.BytesIO()).records) == 1
    assert "cut off" in refusal(world, write(world.base / "cut.tar", data[:-512]))["message"]


def test_a_member_too_few_or_too_many(world, untouched):
    members = members_of(content(world.base / "own.tar"))
    stray = members_of(content(made_up(world, file("~/a"))))[1]
    assert packed(members) == content(world.base / "own.tar")
    for at, member in enumerate(members):
        refusal(world, write(world.base / "x", packed(members[:at] + members[at + 1 :])))
        for extra in (member, stray, ("../x", b"")):
            refusal(world, write(world.base / "x", packed([*members[: at + 1], extra, *members[at + 1 :]])))


def test_foreign_files(world, untouched):
    with tarfile.open(world.base / "tar", "w") as tar, zipfile.ZipFile(world.base / "zip", "w") as zipped:
        tar.add(world.home, "home")
        zipped.writestr("manifest.json", "{}" * 500)
    noise, squeezed = random.Random(1).randbytes(5000), gzip.compress(content(world.base / "own.tar"))
    others = [packed([("manifest.json", text)]) for text in (b'{"format": 1}', b"[" * 100_000)]
    for data in (content(world.base / "tar"), content(world.base / "zip"), noise, squeezed, bytes(10240), *others):
        assert "not an archive that `healthd" in refusal(world, write(world.base / "x", data))["message"]
    assert refusal(world, made_up(world, format=2, more="news"))["code"] == "newer_archive"


def test_a_bomb_is_refused_by_its_header(world, untouched):
    start = packed(members_of(content(world.base / "own.tar"))[:1])[:-1024]
    for before, name in ((b"", "manifest.json"), (start, f"contents/{'0' * 64}"), (start, "history.jsonl")):
        assert refusal(world, write(world.base / "x", before + header(name, 2**32)))["code"] == "limit"


def test_an_import_that_fails_halfway_leaves_nothing(world):
    archive = made_up(world, file("~/a"), link("~/b", "c"))
    world.store().db.write("CREATE TRIGGER fails BEFORE INSERT ON folder_links BEGIN SELECT RAISE(ABORT, 'full'); END")
    before = tables(world)
    assert (world.run("backup", "import", archive).status, tables(world)) == (3, before)


@pytest.mark.parametrize("seed", range(10))
def test_whatever_the_links_an_export_imports_and_leads_no_file_out(world, monkeypatch, seed):
    """The judge is the system's own `realpath`, once the imported links are made."""
    rng, store, old = random.Random(seed), world.store(), world.home

    def name(parts="abc", most=3):
        return "/".join(rng.choices(parts, k=rng.randint(1, most)))

    texts = (rng.choice(["", "", f"{old}/", f"{world.base}/"]) + name([*"abc", ".."]) for _ in range(4))
    store.folder_links.record(HOME_KEY, {old / name(most=2): text for text in texts})
    paths = {f"{name()}/file" for _ in range(6)}
    for path in paths:
        store.versions.add(HOME_KEY, old / path, FileState(Kind.FILE, b"text"), None)
    with open(world.base / "a.tar", "wb") as archive:
        export(store, archive)
    change_machine(world, monkeypatch)
    assert world.run("backup", "import", archive.name).status == 0
    came = held(world, world.home)
    assert paths == {path for path, what in came.items() if what == b"text"}
    for path in sorted(came):
        assert Path(os.path.realpath((world.home / path).parent)).is_relative_to(world.home)
        if path not in paths:
            with contextlib.suppress(OSError):
                os.makedirs(os.path.realpath((world.home / path).parent), exist_ok=True)
                (world.home / path).symlink_to(came[path])
    assert all(Path(os.path.realpath(world.home / path)).is_relative_to(world.home) for path in paths)
