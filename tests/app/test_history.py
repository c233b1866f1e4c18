import random
import time

from healthd.settings.tables import HistorySettings
from healthd.store.pruning import prune, size_of
from tests.support.world import content, write


def edit(world, path, data):
    path.write_bytes(data)
    world.run("diagnose")


def test_versions_are_listed_and_any_can_be_restored(world, v3):
    first = content(v3.pm)
    for data in (first, first, first + b"Two.\n", first + b"Three.\n"):
        edit(world, v3.pm, data)
    versions = world.json("history", v3.pm)["versions"]
    assert [one["size"] - len(first) for one in versions] == [7, 5, 0]
    world.run("restore", v3.pm, "--version", versions[-1]["id"])
    assert content(v3.pm) == first
    world.run("undo")
    assert content(v3.pm) == first + b"Three.\n"


def test_equal_files_are_stored_once(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "*.json"\n')
    for number in range(5):
        write(world.project / f"{number}.json", "[1, 2, 3]")
    world.run("diagnose")
    assert world.store().db.rows("SELECT (SELECT count(*) FROM versions), count(*) FROM blobs") == [(6, 2)]


def test_churn_does_not_push_out_a_version_that_stood_for_long(world, v3, monkeypatch):
    world.settings("[history]\nmax_versions = 3\n")
    first = content(v3.pm)
    edit(world, v3.pm, first)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86400)
    for number in range(8):
        edit(world, v3.pm, first + b"%d\n" % number)
    sizes = [one["size"] for one in world.json("history", v3.pm)["versions"]]
    assert (len(sizes), sizes[-1]) == (3, len(first))


def test_age_prunes_all_but_the_newest_good_copy_and_leaves_no_undo_without_its_backup(world, v3, monkeypatch):
    whole = content(v3.pm) + b"Newest.\n"
    edit(world, v3.pm, content(v3.pm))
    edit(world, v3.pm, whole)
    v3.pm.write_text("")
    world.run("recover")
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 31 * 86400)
    world.run("diagnose")
    history = world.json("history", v3.pm)
    assert (len(history["versions"]), history["repairs"], list((world.state / "backups").iterdir())) == (1, [], [])
    v3.pm.unlink()
    world.run("recover")
    assert content(v3.pm) == whole


def test_size_prunes_the_oldest_versions(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "data.bin"\nrole = "state"\n')
    chance, path = random.Random(1), world.project / "data.bin"
    for _ in range(12):
        edit(world, path, chance.randbytes(200_000))
    store = world.store()
    prune(store, HistorySettings(max_mib=1))
    assert 2**19 < size_of(store) <= 2**20
    assert store.versions.last_good_bytes(path) == content(path)


def test_forget_takes_out_stand_ins_and_purge_the_history(world, v3):
    v3.pm.unlink()
    world.commit()
    exclude = content(v3.root / ".git/info/exclude")
    world.run("init")
    world.run("recover")
    world.run("forget", "--purge")
    assert (v3.pm.exists(), content(v3.root / ".git/info/exclude")) == (False, exclude)
    assert (world.json("status")["workspaces"], world.store().db.rows("SELECT * FROM blobs")) == ([], [])
    assert list((world.state / "backups").iterdir()) == []


def test_purge_takes_the_triage_record_too_but_no_undelivered_write(world, v3):
    world.settings('[memory.servers.memory]\ncommand = "false"\n')
    world.run("fallback")
    world.run("memory", "add", "Still to be delivered.")
    world.run("triage", "--command", "make", input="make: *** No rule to make target 'all'.  Stop.")
    world.run("attempt", "record", "--strategy", "Add the rule.", "--outcome", "passed", "--command", "make")
    assert world.json("triage", input="make: *** No rule to make target 'all'.  Stop.")["known"]
    world.run("forget", "--purge")
    assert world.json("triage", input="make: *** No rule to make target 'all'.  Stop.")["known"] == []
    assert world.json("memory", "status")["queued"] == 1
