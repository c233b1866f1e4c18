"""`healthd salvage`, and `healthd recover` on each format."""

import tracemalloc

import pytest

from fallbacks import parse
from fallbacks.salvaging.json_lines import RecordStream
from tests.support.damage import spell
from tests.support.world import content, snapshot, write

NAMES = {
    "json": "s.json",
    "jsonc": "s.jsonc",
    "json5": "s.json5",
    "yaml": "s.yaml",
    "toml": "s.toml",
    "fenced-yaml": "s.md",
}


def guard(world, name, role="state"):
    write(world.project / "healthd.toml", f'[[files]]\npath = "{name}"\nrole = "{role}"\n')
    return world.project / name


def test_salvage_prints_verbatim_and_changes_nothing(world):
    write(world.project / "a b.json", '{"token": "sk-abcdefghijklmnopqrstuvwx", "port": 87')
    before = snapshot(world.base)
    result = world.run("salvage", "a b.json")
    assert (result.status, result.out) == (0, '{"token": "sk-abcdefghijklmnopqrstuvwx"}')
    assert result.err == "Lost: port (line 1: cut off)\n"
    facts = world.json("salvage", "a b.json")
    assert (facts["text"], facts["complete"], facts["lost"]) == (result.out, False, ["port (line 1: cut off)"])
    assert snapshot(world.base) == before


def test_salvage_says_why_it_cannot_run(world):
    write(world.project / "x.dat", "{}")
    write(world.project / "deep.json", "[" * 5000)
    write(world.project / "deep.jsonl", "{}\n" + "[" * 5000)
    said = [
        world.json("salvage", name)["error"]["code"] for name in ("x.dat", "no.json", ".", "deep.json", "deep.jsonl")
    ]
    assert said == ["unknown_format", "no_such_file", "not_a_file", "past_limit", "past_limit"]
    assert world.run("salvage", "x.dat", "--format", "JSON").out == "{}"


def test_json_lines_stream_in_constant_memory(world):
    line = '{"text": "%s"}\n' % ("é" * 500)
    path = write(world.project / "t.jsonl", line * 8000 + '{"te')
    facts = world.json("salvage", path)
    assert (facts["text"] == line * 8000, facts["lost"]) == (True, ["a record (line 8001: cut off)"])
    tracemalloc.start()
    with path.open("rb") as file:
        assert sum(1 for record in RecordStream(file) if record) == 8000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000


def test_salvage_uses_history_on_request(world):
    path = write(guard(world, "s.yaml"), "a: 1\nb: 8765\nc: 3\n")
    world.run("diagnose")
    path.write_text("a: 2\nb: 87")
    facts = world.json("salvage", "--cut", path)
    assert (facts["text"], facts["from_history"]) == ("a: 2\nb: 8765\nc: 3\n", ["b", "c"])


@pytest.mark.parametrize("has_history", [True, False])
@pytest.mark.parametrize("role", ["state", "config"])
@pytest.mark.parametrize("format", NAMES)
def test_recover_keeps_the_newer_values(world, format, role, has_history):
    path = guard(world, NAMES[format], role if format != "fenced-yaml" else "state")
    if has_history:
        write(path, spell({"turn": 1, "note": "some, words", "last": 5}, format)[0])
        world.run("diagnose")
    damaged = spell({"turn": 2, "note": "some, words", "last": 6}, format)[0].replace(b"words", b"wo\0\0s")
    write(path, damaged)
    if role == "config" and format != "fenced-yaml":
        world.run("recover")
        assert content(path) == damaged
    [action] = world.json("recover", "--yes")["actions"]
    assert (action["remedy"], content(action["backup"])) == ("salvage", damaged)
    assert parse(content(path), format) == {"turn": 2, "last": 6, **({"note": "some, words"} if has_history else {})}


def test_recover_mends_without_asking_and_leaves_two_readings_to_a_person(world):
    path = write(guard(world, "c.toml", "config"), "\ufeffa = 1\na = 1\n")
    assert ([one["remedy"] for one in world.json("recover")["actions"]], content(path)) == (["mend"], b"a = 1\n")
    write(path, "a = 1\nb = 1\na = 2\n")
    world.run("recover", "--yes")
    assert content(path) == b"a = 1\nb = 1\na = 2\n"


@pytest.mark.parametrize(("name", "equals"), [("s.yaml", ":"), ("s.toml", " =")])
def test_a_newer_version_that_is_cut_but_parses_is_merged_on_consent(world, name, equals):
    good = "turn: 1\na: 1\nb: 2\nport: 8765\nlast: 5\n".replace(":", equals)
    path, newer = write(guard(world, name), good), good.replace("1", "2", 1)
    world.run("diagnose")
    write(path, newer[: newer.index("65")])
    assert [one["outcome"] for one in world.json("recover")["actions"]] == ["needs_consent"]
    world.run("recover", "--yes")
    assert content(path) == newer.encode()


@pytest.mark.parametrize(
    ("name", "good", "added"),
    [
        ("s.jsonl", b'{"n": 1}\n{"n": "words"}\n{"n": 3}\n', b'{"n": 4}\n'),
        ("s.csv", b"n,t\n1,words\n2,b\n", b"3,c\n"),
        ("s.md", b"---\na: words\nb: 1\n---\nOne.\n", b"Two.\n"),
    ],
)
def test_recover_restores_a_destroyed_line_and_keeps_a_new_one(world, name, good, added):
    path = write(guard(world, name), good)
    world.run("diagnose")
    write(path, good.replace(b"words", b"wo\0\0s") + added)
    assert ([one["remedy"] for one in world.json("recover")["actions"]], content(path)) == (["salvage"], good + added)
