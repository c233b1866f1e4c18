"""A slip in one line moves none of the lines around it, and `lost` names each one that goes with it."""

import pytest

from fallbacks import parse, salvage

CASES = {
    "a member out of line": (
        "yaml",
        "db:\n host: a\n  port: 1\n  user: b\nz: 1\n",
        {"z": 1},
        "port, user (from line 3 to 4",
    ),
    "an item cut short": (
        "yaml",
        "s:\n  - na\n    type: b\n  - name: c\n",
        {"s": [{"name": "c"}]},
        "type (from line 3",
    ),
    "a header pulled up": (
        "yaml",
        "a:\n  b:\n    c: x   d:\n    e: 1\n  f: 2\n",
        {"a": {"f": 2}},
        "e (from line 4",
    ),
    "a header pulled up after quotes": (
        "yaml",
        "deny:\n  - 'a'\n  - 'b' allow:\n  - 'c'\nz: 1\n",
        {"deny": ["a"], "z": 1},
        "list items (from line 4",
    ),
    "an item pulled up to its header": (
        "yaml",
        "a:\n  - n: 1\nb:   - n: 2\n    t: x\nz: 1\n",
        {"a": [{"n": 1}], "z": 1},
        "t (from line 4",
    ),
    "an array whose first line is cut short": ("toml", 'k = 1\na\n  "x",\n]\n', {"k": 1}, "values (from line 3 to 4"),
    "a header overwritten after an empty one": (
        "yaml",
        "when:\n  push:\n\0\0\0\0\0\n  one:\n    os: x\nz: 1\n",
        {"z": 1},
        "one (from line 4",
    ),
    "items after a gap": (
        "toml",
        'a = [\n  "w",\n  "x\0\0\0\0\0\n  "y",\n  "z",\n]\n',
        {"a": ["w"]},
        "list items (from line 4 to 6",
    ),
    "a long string that runs into the next": (
        "toml",
        '[[a]]\nid = 1\ns = """\none\n\n[[a]]\nid = 2\ns = """\ntwo\n"""\n',
        {"a": [{"id": 1}, {"id": 2, "s": "two\n"}]},
        "a.s (line 3",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_what_goes_is_named(name):
    format, text, kept, named = CASES[name]
    result = salvage(text.encode(), format)
    assert parse(result.data, format) == kept
    assert any(one.startswith(named) for one in result.lost), result.lost


def test_history_brings_back_the_neighbours():
    old = "db:\n  host: a\n  port: 1\n  user: b\nz: 1\n"
    result = salvage(old.replace("host: a", 'host: a: "').replace("  host", " host").encode(), "yaml", old.encode())
    assert parse(result.data, "yaml") == parse(old.encode(), "yaml")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("a: ''x'\n", "a: 'x'\n"),
        ("a:\n  b: log process:\n  c: 1\n", "a:\n  b: log\nprocess:\n  c: 1\n"),
        ("a: true b: true\n", "a: true\nb: true\n"),
        ("a:\n  - b:\n      c: 1\n\td: 2\n    e: 3\n", "a:\n  - b:\n      c: 1\n      d: 2\n    e: 3\n"),
        ("a:\n  - b: 1\n\tc:\n  - d: 2\n", "a:\n  - b: 1\nc:\n  - d: 2\n"),
    ],
)
def test_no_mend_gives_another_meaning(text, meant):
    result = salvage(text.encode(), "yaml")
    assert result.lost or result.text == meant


def test_a_line_of_a_long_string_is_not_named_as_a_key():
    result = salvage(b'k = 1\npem = """\nMIIEvQIBADAN\nc2VjcmV0LWtleQ==\n', "toml")
    assert result.lost[0] == "pem (line 2: a broken line)" and "c2VjcmV0" not in str(result.lost)
