import json
import os
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fallbacks import State, load_state, save_state
from tests.support.world import content, write

VALUE = {"user": "Zoë\u2028", "turns": [{"n": n, "said": f"line {n}"} for n in range(20)], "last": "goodbye"}


@pytest.mark.parametrize("name", ["s.json", "s.yaml", "s.toml", "s.jsonl", "S.JSON", "new folder/state"])
def test_what_is_saved_is_loaded(world, name):
    path, value = world.project / name, VALUE["turns"] if name.endswith("jsonl") else VALUE
    assert load_state(path) == State(type(value)())
    save_state(str(path), value)
    assert load_state(str(path)) == State(value) and os.listdir(path.parent) == [path.name]
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_save_keeps_the_link_and_the_mode_and_a_bad_value_changes_nothing(world):
    real = write(world.project / "real.json", "{}")
    real.chmod(0o640)
    (link := world.project / "s.json").symlink_to(real)
    save_state(link, VALUE)
    for path, bad in ((link, object()), ("s.yaml", b"bytes"), ("s.toml", None)):
        with pytest.raises((TypeError, ValueError)):
            save_state(path, {"a": bad})
    assert (link.is_symlink(), real.stat().st_mode & 0o777, json.loads(content(real))) == (True, 0o640, VALUE)


def test_cut_state_is_backed_up_once_and_keeps_what_is_intact(world):
    path = write(world.project / "s.json", cut := json.dumps(VALUE).encode()[:-6])
    state = load_state(path)
    assert state.value == {"user": VALUE["user"], "turns": VALUE["turns"]} and "last" in state.lost[0]
    assert content(state.backup) == cut and load_state(path) == State(state.value)
    assert sorted(os.listdir(world.project)) == ["s.json", state.backup.name]


@pytest.mark.parametrize("name", ["s.json", "s.yaml"])
@pytest.mark.parametrize("data", [b"", bytes(50), bytes(range(1, 8)) * 40])
def test_with_nothing_intact_it_is_empty_or_as_a_backup_beside_it(world, name, data):
    path = write(world.project / name, data)
    state = load_state(path)
    assert (state.value, bool(state.lost), content(state.backup)) == ({}, True, data)
    write(path, data), write(world.project / f"{name}.bak", '{"a": 1}')
    state = load_state(path)
    assert (state.value, bool(state.lost)) == ({"a": 1}, True)


def test_what_python_wrote_or_another_program_owns_is_left_as_it_is(world):
    write(world.project / "s.json", json.dumps(value := {"best": float("inf")}))
    assert load_state("s.json") == State(value)
    pickled = write(world.project / "s.pkl", data := pickle.dumps(value))
    with pytest.raises(ValueError, match="not JSON"):
        load_state(pickled)
    assert content(pickled) == data and len(os.listdir()) == 2


def test_a_writer_that_still_has_the_file_open_loses_nothing(world):
    with open(path := world.project / "s.json", "w") as writer:
        writer.write('{"a": 1, "b"'), writer.flush()
        state = load_state(path)
        writer.write(": 2}")
    assert json.loads(content(state.backup)) == {"a": 1, "b": 2}


def test_a_repair_never_overwrites_a_save(world):
    path = world.project / "s.json"
    with ThreadPoolExecutor(4) as pool:
        for number in range(20):
            write(path, '{"n": -1, "cu')
            jobs = [*(pool.submit(load_state, path) for _ in range(3)), pool.submit(save_state, path, {"n": number})]
            assert [job.exception() for job in jobs] == [None] * 4 and load_state(path).value == {"n": number}


def test_a_writer_that_is_killed_leaves_a_whole_state_with_all_that_it_acknowledged(world):
    script = """
import fallbacks, itertools
for n in itertools.count():
    fallbacks.save_state("s.json", {"n": n, "pad": "x" * 200_000})
    print(n, flush=True)
"""
    chance = random.Random(1)
    for _ in range(8):
        writer = world.start([sys.executable, "-c", script], stdout=subprocess.PIPE)
        said = [writer.stdout.readline() for _ in range(chance.randint(1, 9))]
        writer.kill()
        said += writer.communicate()[0].split()
        state = load_state("s.json")
        assert state.backup is None and state.value["n"] >= int(said[-1])
    assert set(os.listdir()) <= {"s.json", ".s.json.tmp"}
