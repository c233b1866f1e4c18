"""A second machine, and archives taken apart and put together with `tarfile`, not with healthd's own code."""

import hashlib
import io
import json
import os
import tarfile
import time
from pathlib import Path

from healthd.store.timeline import Timeline
from tests.support.world import write

OLD_HOME = "/home/old"


def change_machine(world, monkeypatch, name="new hôme"):
    """An empty home with another path, and an empty store."""
    world.home, world.state = world.base / name, world.base / f"state of {name}"
    world.home.mkdir()
    monkeypatch.setenv("HOME", str(world.home))
    monkeypatch.setenv("HEALTHD_HOME", str(world.state))
    monkeypatch.chdir(world.home)


def tables(world):
    db = world.store().db
    return {
        name: sorted(db.rows(f"SELECT * FROM {name}"), key=repr)
        for (name,) in db.rows("SELECT tbl_name FROM sqlite_master")
    }


def held(world, folder):
    """What the store says that the folder holds now: the bytes of each file, and the text of each folder link."""
    store = world.store()
    tree = Timeline.under(store, Path(folder)).at(time.time())
    found = {path: store.versions.read(one.sha) for path, one in tree.files.items()} | tree.links
    return {os.path.relpath(path, folder): what for path, what in found.items()}


def members_of(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        return [(one.name, tar.extractfile(one).read()) for one in tar]


def records_of(data):
    return list(map(json.loads, dict(members_of(data))["history.jsonl"].splitlines()))


def header(name, size):
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = size, 0o600, 946_684_800
    return member.tobuf(tarfile.USTAR_FORMAT)


def packed(members):
    return b"".join(header(name, len(data)) + data + bytes(-len(data) % 512) for name, data in members) + bytes(1024)


def file(path, data=b"text\n", scope="~", at=None, **more):
    at = at or time.time() - 100
    facts = {"at": at, "seen_at": at, "sha256": _sha(data), "size": len(data), "copied": True, "good": True}
    facts |= {"mode": 0o644, "mtime_ns": 1, "link": None, "data": data}
    return {"kind": "file", "scope": scope, "path": _at_home(path), **facts, **more}


def link(path, text, scope="~"):
    span = {"at": time.time() - 100, "until": None, "batch": None}
    return {"kind": "folder_link", "scope": scope, "path": _at_home(path), "link": text, **span}


def deletion(path, at, until=None):
    return {"kind": "deletion", "scope": "~", "path": _at_home(path), "at": at, "until": until, "batch": at}


def made_up(world, *records, **manifest):
    """An archive of these records, with the right hashes."""
    facts = {"program": "healthd", "format": 1, "store": "0" * 8, "at": time.time(), "home": OLD_HOME}
    head = json.dumps({**facts, "registered": [], "links_left_out": [], **manifest}).encode()
    lines = (json.dumps({name: value for name, value in one.items() if name != "data"}) + "\n" for one in records)
    history = "".join(lines).encode()
    contents = {f"contents/{_sha(one['data'])}": one["data"] for one in records if one.get("copied")}
    sums = f"{_sha(head)}  manifest.json\n{_sha(history)}  history.jsonl\n".encode()
    members = [("manifest.json", head), *contents.items(), ("history.jsonl", history), ("SHA256SUMS", sums)]
    return write(world.base / "made up.tar", packed(members))


def _at_home(path):
    return OLD_HOME + path[1:] if path.startswith("~") else path


def _sha(data):
    return hashlib.sha256(data).hexdigest()
