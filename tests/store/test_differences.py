import contextlib
import random

import pytest

from fallbacks.formats.edits import edits_between
from healthd.model import FileState, Kind, sha_of
from healthd.settings.tables import HistorySettings
from healthd.store import Store, moving
from healthd.store.database import connect_to_existing
from healthd.store.differences import applied, difference_of, packed, unpacked
from healthd.store.pruning import prune, purge


def edited(chance, data, longest=60):
    for _ in range(chance.randrange(1, 4)):
        at = chance.choice([0, len(data), chance.randint(0, len(data)), chance.randint(0, len(data))])
        data = data[:at] + chance.randbytes(chance.randrange(longest)) + data[at + chance.randrange(longest) :]
    return data


def add(store, scope, old, new):
    state = FileState(Kind.FILE, new)
    if old:
        store.versions.keep_as_difference(state, sha_of(old), difference_of(edits_between(old, new), len(old), new))
    store.versions.add(scope, scope / "file", state, None, copy=not old)
    return new


def history(store, scope, count, seed=1):
    chance = random.Random(seed)
    made = [add(store, scope, b"", chance.randbytes(140_000))]
    with store.db.transaction():
        for _ in range(count):
            made.append(add(store, scope, made[-1], edited(chance, made[-1])))
    return made


def rows(store):
    return store.db.rows("SELECT (SELECT count(*) FROM blobs), count(*) FROM differences")[0]


def test_a_difference_gives_the_new_bytes_whatever_they_are():
    for seed in range(200):
        chance = random.Random(seed)
        old = chance.choice([chance.randbytes, lambda n: b"ab" * n, bytes])(chance.choice([0, 1, 50, 6000]))
        new = chance.choice([edited(chance, old, 3000), edited(chance, old), old, b"", old[::-1], old + old])
        assert applied(unpacked(packed(difference_of(edits_between(old, new), len(old), new))), old) == new


def test_versions_that_stay_are_whole_whichever_go_and_the_rest_takes_no_room(world):
    store, chance = world.store(), random.Random(2)
    kept = {sha_of(data := add(store, world.project, b"", chance.randbytes(140_000))): data}
    with store.db.transaction():
        for step in range(200):
            data = add(store, world.project, data, edited(chance, data, 9000 if 100 < step < 130 else 60))
            kept[sha_of(data)] = data
            for version in chance.sample(store.versions.of(world.project / "file")[1:], len(kept) > 4):
                store.versions.drop(version.id, version.sha)
            kept = {one.sha: kept[one.sha] for one in store.versions.of(world.project / "file")}
            assert store.versions.read(sha_of(data)) == data
    assert store.versions.read_all(kept) == kept
    assert rows(store)[0] <= 2 and rows(store)[1] < 64
    purge(store, world.project)
    assert rows(store) == (0, 0)


def test_pruning_for_size_leaves_what_the_newest_rests_on(world):
    store = world.store()
    made = history(store, world.project, 5)
    store.versions.discard(sha_of(made[0]))
    prune(store, HistorySettings().model_copy(update={"max_mib": 0.001}))
    assert store.versions.last_good_bytes(world.project / "file") == made[-1]


@pytest.mark.parametrize("harm", ["DELETE FROM blobs", "UPDATE differences SET data = x'00' WHERE rowid = 2"])
def test_a_damaged_chain_gives_nothing_and_is_replaced(world, harm):
    store = world.store()
    made = history(store, world.project, 4)
    store.db.write(harm)
    assert store.versions.read(sha_of(made[-1])) is None
    store.versions.keep_bytes(FileState(Kind.FILE, made[-1]))
    assert store.versions.read(sha_of(made[-1])) == made[-1]


def test_differences_come_home_with_their_base(world):
    store, spare = world.store(), world.base / "spare/store.db"
    made = history(store, world.project, 3)
    history(store, world.base / "other", 2, seed=2)
    spare.parent.mkdir()
    with contextlib.closing(connect_to_existing(store.db.path)) as source:
        moving.copy_to_file(source, store.db.path, spare)
    moved = Store(spare.parent)
    newest = add(moved, world.project, made[-1], made[-1] + b"more")
    for version in moved.versions.of(world.project / "file")[1:]:
        moved.versions.drop(version.id, version.sha)
    purge(moved, world.base / "other")
    moved.db.close()
    moving.bring_home(spare, store.db.path)
    assert store.versions.last_good_bytes(world.project / "file") == newest
    assert rows(store) == (1, 4)
