"""The checker judges a result by the texts alone, and nothing that it refuses reaches the disk."""

import pytest

from fallbacks import Format, Salvage, parse, salvage
from fallbacks.checker import check
from fallbacks.salvaging import engine
from tests.support.world import content, write

TABLES = '[s.one]\nenv = { A = "1" }\n\n[s.two]\ncommand = "b"\n\n[s.one.env]\nTOKEN = "t"\n'
STATE = "project: shop\n" + "".join(f"story{n}:\n  status: done\n  points: {n}\n" for n in range(10))
ARRAY = '[\n  {\n    "id": 1,\n    "tags": [\n      "a",\n      "b"\n    ]\n  },\n  {\n    "id": 2\n  }\n]\n'
ENTRIES = '{\n  "l": [\n    {\n      "m": "a"\n    ,\n    {\n      "m": "b"\n    }\n  ]\n}\n'
OPEN = '{\n  "env": {"A": "1",\n  "model": "m"\n}\n'
LONG = "top:\n  items:\n" + "".join(f"  - id: {n}\n    name: item {n}\n" for n in range(2000))
MISPLACED = {
    "a header is dropped": ("toml", TABLES, TABLES.replace("[s.one.env]\n", "")),
    "strings become records": ("jsonl", ARRAY, '"b"\n'),
    "a key is doubled": ("json", ENTRIES, ENTRIES.replace('    {\n      "m": "b', '      "m": "b')),
    "two records become one": ("json", '[{"a": 1}, {"b": 2},]', '[{"a": 1, "b": 2}]'),
    "keys move inside": ("json", OPEN, OPEN + "}"),
    "a list becomes an object": ("json", '{\n  "h": {"t": "c"}]\n}', '{\n  "h": {"t": "c"}\n}'),
    "a list becomes a string": ("json", '{"args": "a", "b"], "k": 1}', '{"args": "a", "k": 1}'),
    "a value is invented": ("json", '{"a": 1, "b": ', '{"a": 1, "b": "new"}'),
    "a key moves up": ("yaml", "a:\n  b: 1\n  c: 2\nd: [\n", "a:\n  b: 1\nc: 2\n"),
    "a key moves up in a long file": ("yaml", LONG + "  z: 1\nd: [\n", LONG + "z: 1\n"),
    "in front matter": ("front-matter", "---\na:\n  c: 2\nd: [\n---\nText\n", "---\na:\nc: 2\n---\nText\n"),
}
LOSSY = {
    "most lines": ("yaml", STATE.replace(" ", "\xa0", 1), "story9:\n  points: 9\n", {1, *range(2, 29), 30}),
    "a tail": ("json", '{\n  "a": 1\n}\n"b": 2\n', '{\n  "a": 1\n}\n', {4}),
    "a comment": ("jsonc", '{\n  // why\n  "a": 1,\n}', '{\n  "a": 1\n}', {2}),
    "an empty list": ("json", '{"a": [], "b": 1,}', '{"b": 1}', {1}),
    "one of two equal items": ("toml", "a = [\n  1,\n  1\n", "a = [\n  1,\n]\n", {3}),
    "a record": ("jsonl", '{"a":1}\n{"a":2},\n', '{"a":1}\n', {2}),
    "a line of prose": ("front-matter", "---\na: 1\na: 1\n---\nOne\nTwo\n", "---\na: 1\n---\nOne\n", {6}),
    "far into a long file": ("yaml", LONG + "a: [\n", LONG.replace("    name: item 1500\n", ""), {3004, 4003}),
}
LOSSLESS = {
    "a space": ("yaml", STATE.replace(" ", "\xa0", 1), STATE),
    "a joined table": ("toml", TABLES, '[s.one]\nenv = { A = "1", TOKEN = "t" }\n\n[s.two]\ncommand = "b"\n'),
    "the same, under its header": (
        "toml",
        TABLES,
        '[s.one]\n[s.two]\ncommand = "b"\n[s.one.env]\nA = "1"\nTOKEN = "t"\n',
    ),
    "items as lines": ("jsonl", ARRAY, '{"id": 1, "tags": ["a", "b"]}\n{"id": 2}\n'),
    "a closed object": ("json", OPEN, OPEN.replace('"1"', '"1"}')),
    "a comma in careless indentation": ("json", '{\n    "a": {\n  "b": 1,\n}\n}', '{\n    "a": {\n  "b": 1\n}\n}'),
}


@pytest.mark.parametrize(("format", "damaged", "result"), MISPLACED.values(), ids=MISPLACED)
def test_a_value_in_another_place_is_refused(format, damaged, result):
    parse(result.encode(), format)
    assert check(damaged, result, Format(format)).misplaced


@pytest.mark.parametrize(("format", "damaged", "result", "lines"), LOSSY.values(), ids=LOSSY)
def test_all_that_is_lost_is_found(format, damaged, result, lines):
    verdict = check(damaged, result, Format(format))
    assert ({one.line for one in verdict.lost}, verdict.misplaced, verdict.is_lossless) == (lines, (), False)


@pytest.mark.parametrize(("format", "damaged", "result"), LOSSLESS.values(), ids=LOSSLESS)
def test_a_right_mend_is_confirmed(format, damaged, result):
    assert check(damaged, result, Format(format)).is_lossless


def test_members_in_another_order_are_not_confirmed():
    assert not check('{\n"a": 1,\n"b": 2,\n}', '{\n"b": 2,\n"a": 1\n}', Format.JSON).is_lossless


@pytest.mark.parametrize(
    ("damaged", "result", "old"),
    [
        ("kind: a pipeline type: k\n", 'kind: "a pipeline type: k"\n', "kind: a pipeline\ntype: k\n"),
        ("a:\n\tb: 1\n", "a:\n  b: 1\n", "a:\nb: 1\n"),
    ],
)
def test_history_must_agree_where_the_text_leaves_it_open(damaged, result, old):
    assert check(damaged, result, Format.YAML).is_lossless
    assert check(damaged, result, Format.YAML, old).misplaced


def salvaging_wrongly(monkeypatch, data, text):
    real = engine.run
    wrong = Salvage(text, True, mends=("mended it",))
    monkeypatch.setattr(engine, "run", lambda one, *rest, **how: wrong if one == data else real(one, *rest, **how))


def test_what_a_mender_fails_to_report_is_added_to_lost(monkeypatch):
    _, damaged, text, _ = LOSSY["most lines"]
    salvaging_wrongly(monkeypatch, damaged.encode(), text)
    result = salvage(damaged.encode(), "yaml")
    assert not result.complete and len(result.lost) == 20 and "story9.status (line 30)" in result.lost


def test_a_misplaced_value_is_not_written_even_into_state_with_consent(world, monkeypatch):
    _, damaged, text = MISPLACED["a header is dropped"]
    salvaging_wrongly(monkeypatch, damaged.encode(), text)
    write(world.project / "healthd.toml", '[[files]]\npath = "s.toml"\nrole = "state"\n')
    path = write(world.project / "s.toml", damaged)
    assert "TOKEN" not in world.run("salvage", path).out
    [action] = world.json("recover", "--yes")["actions"]
    assert parse(content(path), "toml") == {"s": {"one": {"env": {"A": "1"}}, "two": {"command": "b"}}}
    assert "s.one.env.TOKEN (line 8)" in action["lost"]
