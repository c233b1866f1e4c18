"""What damage touches is dropped or comes from history, and nothing moves."""

import pytest

from fallbacks import merge_cut, parse, salvage

RECORDS = b"m:\n  - n: a\n    v: 6\n    i: x\n    l: y\n    s: z\n  - n: b\n    v: 6\n"
LOSSES = [
    ("yaml", b"b: 2\na:\n  # why\n  @@ junk\n", {"b": 2}, "a"),
    ("json", b'{"a": 1, "S\t~": 2, "c": 3}', {"a": 1, "c": 3}, "line 1"),
    ("yaml", b"s:\n@@ junk\n    t: x\nb: 2\n", {"b": 2}, "t"),
    ("jsonl", b'{"a":1}\n{"a":[{"a":7}\n', [{"a": 1}], "line 2"),
    ("yaml", b"a: |\n  one\n@@ junk\n  three\nb: 2\n", {"b": 2}, "a"),
    ("yaml", b"s:\n  h: x\n  po\0\0\0\0\0\n  z: 3\n", {"s": {"h": "x", "z": 3}}, "line 3"),
    ("fenced-yaml", b"```yaml\nn: \xc3\xa9\na: wo\xbfrd\nb: 'x\n```\n", {"n": "é"}, "a"),
    ("json", b'{"name": "shop", "port": 87', {"name": "shop"}, "port"),
    ("json", b'{\n  "a": 1\n}\nld",\n  "z": 1\n}\n', {"a": 1}, "z"),
    ("json", b'{"a":1}d","z":{"y":2}}', {"a": 1}, "z"),
    ("json", b'{\n  // why\n  "u": "http://x" /* c */\n}', {"u": "http://x"}, "comments (lines 2 to 3)"),
    ("json", b'{"a": [1, 2, 3', {"a": [1, 2]}, "a"),
    ("json", b'{"a": 1, "b": {"c": "x', {"a": 1}, "b.c"),
    ("json", b'{"a": "x\0\0", "b": {"c": 2}}', {"b": {"c": 2}}, "a"),
    ("json", b'{\n  "a": 1,\n  "b": "cu\n  "c": 3\n}\n', {"a": 1, "c": 3}, "b"),
    ("json", b'{\n  "a": 1,\n  "b": NaN,\n  "c": 3\n}\n', {"a": 1, "c": 3}, "b"),
    (
        "json",
        b'{\n  "a": {\n    "x": 1\n' + bytes(13) + b'\n    "y": 2\n  },\n  "c": 3\n}',
        {"a": {"x": 1}, "c": 3},
        "y",
    ),
    ("json", b'{\n  "a": {\n    "x": 1\n  "b": {\n    "y": 2\n  }\n}\n', {"a": {"x": 1}, "b": {"y": 2}}, "a"),
    ("jsonl", b'{"a":1}\n\0\0\0{"a":2}\n{"a":3,"b\0\0":{"a":9}}\n{"a":4', [{"a": 1}, {"a": 2}], "line 4"),
    ("yaml", b"a:\n  x: 1\n\0\0\n  y: 2\nc: 3\n", {"a": {"x": 1}, "c": 3}, "y"),
    ("yaml", b'a: 1\nb: ["x", "y", "z', {"a": 1, "b": ["x", "y"]}, "b"),
    ("yaml", b"a: 1\nport: 87\0\0\0", {"a": 1}, "port"),
    ("yaml", b"a: 1\n\xff\xfe\x01\nb: 2\n", {"a": 1, "b": 2}, "line 2"),
    ("yaml", b"a: |\n  one\n  t\0o\n  k: v\nb: 2\n", {"b": 2}, "a"),
    ("yaml", b"a: 1\nb: ['cu\nc: 3\n", {"a": 1, "c": 3}, "b"),
    ("toml", b"[a]\nx = 1\n\0\0\0\ny = 2\n[c]\nz = 3\n", {"a": {"x": 1}, "c": {"z": 3}}, "y"),
    ("toml", b'[a]\nx = ["cu\ny = 2\n', {"a": {"y": 2}}, "a.x"),
    ("toml", b'a = 1\nb = """\nk = 2\n', {"a": 1}, "b"),
    ("toml", b"a = [\n  1,\n  2,\n  3", {"a": [1, 2]}, "a"),
    ("front-matter", b"---\nname: x\nport: 87", {"name": "x"}, "port"),
    ("fenced-yaml", b"```yaml\na: 1\n" + bytes(9) + b"\n\nNote: prose\n", {"a": 1}, "line 3"),
    ("text", b"one\nt\0o\nthree", "one\nthree", "line 2"),
    ("jsonl", b'{"a":1}\n{"m!&#%@ype":"t"},"b":2}\n{"x!&#%@~y":1}}\n', [{"a": 1}], "line 3"),
    ("toml", b"k = 1\na = [5,g:{9963, 7]\n", {"k": 1, "a": [5]}, "a"),
    ("yaml", b"l:\n- 1\ns:\n" + bytes(6) + b"1\n  y: 2\n", {"l": [1]}, "y"),
    (
        "json",
        b'{\n    "a": [\n        1\n    '
        + b"\x15A\xe7" * 3
        + b'\xec\0: [\n        2,\n        3\n    ],\n    "k": 1\n}\n',
        {"a": [1], "k": 1},
        "a",
    ),
    ("json", b'{"a": NaN, "b": 1}', {"b": 1}, "a"),
    ("json", b'{"b": 1, "a": "x\\?^&#$@*y"}', {"b": 1}, "a"),
    ("json", b'[\n  {\n    "a": 1,\n\x88-[ "b": 2,\n    "c": 3\n  }\n]\n', [{"a": 1, "b": 2, "c": 3}], "[0]"),
    ("yaml", b"a:\n  x: 1\n%%% ??\n  y: 2\nc: 3\n", {"a": {"x": 1}, "c": 3}, "y"),
    ("yaml", b"s:\n  a: one t!$?~&!*  b: 2\nc: 3\n", {"c": 3}, "s.a"),
    ("yaml", b"s:\n  a: one two~  b: 2\nc: 3\n", {"c": 3}, "s.a"),
    ("yaml", b"c: 3\n~*#&@%e:\n    x: 1\n  y: 2\n", {"c": 3}, "line 2"),
    ("yaml", b"s:\n  - a\0  - b\n  - c\n", {"s": ["c"]}, "line 2"),
    ("yaml", b"c: 3\ns:\n-?=Q x\n", {"c": 3}, "s"),
    ("yaml", b"c: 3\ns:\n  a: 1\n  a: 2\n", {"c": 3}, "s.a"),
    ("toml", b'[a]\nk = 1\nx = "1\xdb={)[b]\ny = 2\n', {"a": {"k": 1}}, "y"),
    ("toml", b"k = 1\n[[a\0b]]\nx = 1\n[a_b.c]\ny = 2\n", {"k": 1}, "a_b.c"),
    ("toml", b"[[a]]\nx = 1\n[[a]]\nx = 2\0\n[a.c]\ny = 2\n", {"a": [{"x": 1}, {"c": {"y": 2}}]}, "a.x"),
    ("toml", b"k = 1\na = [" + b"\xff\x01" * 20 + b"s = [5, 6]\n", {"k": 1}, "a"),
]
TABLES = b"[[l]]\nk = 0\n[a]\nx = 1\n[b.c]\nx = 2\n[b.d]\nx = 3\n"
MERGES = [
    (
        "yaml",
        b"a: 1\n# a \0\0\0\0\0\0\nc: 3\n",
        b"a: 1\ngone:\n  k: " + b"x" * 80 + b"\nc: 3\n",
        {"a": 1, "c": 3},
    ),
    ("toml", TABLES.replace(b"\n[b.c", bytes(5)), TABLES, parse(TABLES, "toml")),
    ("yaml", RECORDS.replace(b"6\n    i: x\n    l", b"6" + bytes(15)), RECORDS, parse(RECORDS, "yaml")),
    ("yaml", RECORDS.replace(b"    l: y", b"@@ x"), RECORDS, parse(RECORDS, "yaml")),
    ("jsonc", b"//", b'// c\n{"a": 1}', {"a": 1}),
    (
        "json",
        b'{"a": 2, "c": 1, "d": 8',
        b'{"a": 1, "gone": 1, "c": 1, "d": 88, "e": [5]}',
        {"a": 2, "c": 1, "d": 88, "e": [5]},
    ),
    ("json", b'{"l": [1, 2, 3', b'{"l": [1, 2, 33, 4]}', {"l": [1, 2, 33, 4]}),
    ("json", b'[{"id": 9, "n": "', b'[{"id": 1, "n": "a"}]', [{"id": 9}, {"id": 1, "n": "a"}]),
    (
        "json",
        b'{"a":{"x":5' + bytes(13) + b'"z":6}}',
        b'{"a":{"x":1},"b":{"y":1,"z":1}}',
        {"a": {"x": 1}, "b": {"y": 1, "z": 6}},
    ),
    ("json", b'{"n": 2, "', b'{"n": 1, "account": 1, "s": {"refresh_token": "t", "k": 1}}', {"n": 2, "s": {"k": 1}}),
    (
        "json",
        b'{"n": 2, "account": {"id": 1, "',
        b'{"n": 1, "account": {"id": 1, "key": 2}}',
        {"n": 2, "account": {"id": 1}},
    ),
    (
        "yaml",
        b"a: 2\nb:\n  c: 2\n  d: 'x",
        b"a: 1\ngone: 1\nb:\n    c: 1\n    d: 'xy'\ne: 1\n",
        {"a": 2, "b": {"c": 2, "d": "xy"}, "e": 1},
    ),
    (
        "toml",
        b'[t]\na = 2\nb = "x',
        b'[t]\na = 1\nb = "xy"\n[account]\nk = 1\n[u]\nc = 1\n',
        {"t": {"a": 2, "b": "xy"}, "u": {"c": 1}},
    ),
    ("jsonl", b'{"n":1}\n\0\0\0\n{"n":3}\n{"n":4}\n', b'{"n":1}\n{"n":2}\n{"n":3}\n', [{"n": n} for n in (1, 2, 3, 4)]),
    ("text", b"new\none\nt\0o\nthree\n", b"one\ntwo\nthree\n", "new\none\ntwo\nthree\n"),
]


@pytest.mark.parametrize(("format", "damaged", "expected", "named"), LOSSES)
def test_what_the_damage_touches_is_dropped_and_named(format, damaged, expected, named):
    result = salvage(damaged, format)
    assert (parse(result.data, format), result.complete) == (expected, False)
    assert named in " ".join(result.lost)


@pytest.mark.parametrize(("format", "damaged", "good", "expected"), MERGES)
def test_the_intact_wins_and_the_destroyed_comes_from_history(format, damaged, good, expected):
    assert parse(salvage(damaged, format, good, never_restore=["account"]).data, format) == expected


def test_comments_around_the_damage_survive_once():
    assert salvage(b"# one\n# t\0o\n# three\n", "toml").text == "# one\n# three\n"
    good = b"a: 1\n# the port\nb: 8765\nc: 1\n"
    assert salvage(good.replace(b"87", b"\0\0"), "yaml", good).data == good


def test_a_merge_keeps_comments_and_line_ends_and_says_what_it_took():
    good = b'{\n  // why\n  "a": 1,\n  // the port\n  "b": 8765\n}\n'
    result = salvage(b'{\r\n  // new\r\n  "a": 2,\r\n  // the port\r\n  "b": 87', "jsonc", good)
    assert result.text == '{\r\n  // new\r\n  "a": 2,\r\n  // the port\r\n  "b": 8765\r\n}\r\n'
    assert result.from_history == ("b",)


@pytest.mark.parametrize(
    ("format", "cut", "good", "expected"),
    [
        ("yaml", "a: 2\nb: 87", "a: 1\nb: 8765 # port\nc: 1\n", "a: 2\nb: 8765 # port\nc: 1\n"),
        ("yaml", "a: 2\nb:\n", "a: 1\nb:\n  - x\nc: 1\n", "a: 2\nb:\n  - x\nc: 1\n"),
        ("toml", "a = 2\nb = 87", "a = 1\nb = 8765\n\n[t]\nc = 1\n", "a = 2\nb = 8765\n\n[t]\nc = 1\n"),
        ("text", "new\none\ntw", "one\ntwo\nthree\n", "new\none\ntwo\nthree\n"),
        ("front-matter", "---\na: 2\n---\none\nt", "---\na: 1\n---\none\ntwo\n", "---\na: 2\n---\none\ntwo\n"),
    ],
)
def test_a_cut_that_still_parses_is_merged(format, cut, good, expected):
    assert merge_cut(cut.encode(), format, good.encode()).text == expected
