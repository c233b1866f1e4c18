"""Damage that takes a header, an opening bracket or the end of a value leaves nothing wrong behind."""

import pytest

from fallbacks import parse, salvage

ERROR = b'Error: "write failed\n'
LONG = b"a remark that is far longer than the gap"
CASES = {
    "an error message for a first member": ("yaml", b"a:\n" + ERROR + b"  y: 2\nb: 1\n", {"b": 1}),
    "an error message for an only member": ("yaml", b"a:\n  p:\n" + ERROR + b"b: 1\n", {"b": 1}),
    "an error message in a block scalar": ("yaml", b"a: |\n  one\n" + ERROR + b"  three\nb: 1\n", {"b": 1}),
    "garbage that starts like a line": ("yaml", b"b: 1\nm:\n  a: |\n  *`q%\xc7\x01\xb2 text\n", {"b": 1}),
    "garbage that starts like a key": ("yaml", b"b: 1\nm:\n  a: |\n    one\n _&:\x82\x9b two\n", {"b": 1}),
    "garbage just before a header": ("toml", b"# a\x01b\xff.\n\n[p]\nk = 1\n", {"p": {"k": 1}}),
    "an only item without its value": ("yaml", b'a:\n  - v: ["3\nb: 1\n', {"b": 1}),
    "a blanked header": ("yaml", b"a:\n\n    t: x\n  q:\n    t: y\n", {"a": {"q": {"t": "y"}}}),
    "a blanked first item": ("yaml", b"a:\n\n    u: x\n  - n: y\n", {"a": [{"n": "y"}]}),
    "a blanked later item": ("yaml", b"- n: 1\n  d: 1\n\n  w: 2\n  d: 2\n", [{"n": 1}]),
    "a blanked later key": ("yaml", b"c:\n  d: 1\n\n- x\nb: 1\n", {"c": {"d": 1}, "b": 1}),
    "a first key over a list": ("yaml", b"\0\0\0\0\n- x\n- y\n", None),
    "a key under NULs over a list": ("yaml", b"b: 1\na:\n  \0\0\0\n  - x\n", {"b": 1}),
    "garbage that ends in a line break": (
        "yaml",
        b"m:\n  a:\n    k: 1\n    w: xO\xaf\xb9t\n  d: 2\nb: 1\n",
        {"m": {"a": {"k": 1}}, "b": 1},
    ),
    "a bracket in a number": ("json", b'{\n  "r": 20[1,\n  "k": 1\n}\n', {"k": 1}),
    "a line cut in a number": (
        "json",
        b'{\n  "a": {\n    "p": [{"x": 1, "y": 3\n  },\n  "k": 1\n}\n',
        {"a": {"p": [{"x": 1}]}, "k": 1},
    ),
    "a cut just after a broken string": ("json", b'{"k": 1, "s": "x\n "', {"k": 1}),
    "the line between an array and a header": (
        "toml",
        b"[a]\nk = 1\n\n[z]\nj = 2\nl = [1]\0\0[b.c]\nt = 2\n",
        {"a": {"k": 1}, "z": {"j": 2}},
    ),
    "garbage over the start of the next key": ("toml", b'k = 1\np = "\xb4\xa0X\nmck = 2\n', {"k": 1}),
    "short garbage after a line break": ("yaml", b"k: 1\nm:\n  s: do\n6\xc2\x18b: x\n", {"k": 1}),
    "a pair in a flow list": ("yaml", b"k: 1\nn: [2, allow: [warn, error]", {"k": 1, "n": [2]}),
    "a record that only its damaged key shows to be unlike the rest": (
        "yaml",
        b"- id: a\n  text: one t" + bytes(10) + b"\n  title: B\n  note: " + LONG + b"\n"
        b"- id: c\n  title: C\n  note: " + LONG + b"\n- id: d\n  title: D\n  note: " + LONG + b"\n- id: e\n",
        [{"id": "a"}, *({"id": id, "title": id.upper(), "note": LONG.decode()} for id in "cd"), {"id": "e"}],
    ),
    "the same, with a block scalar": (
        "yaml",
        b"- id: a\n  text: |\n    one\n    t" + bytes(10) + b"\n  title: B\n  note: " + LONG + b"\n"
        b"- id: c\n  title: C\n  note: " + LONG + b"\n- id: d\n  title: D\n  note: " + LONG + b"\n- id: e\n",
        [{"id": "a"}, *({"id": id, "title": id.upper(), "note": LONG.decode()} for id in "cd"), {"id": "e"}],
    ),
    "garbage over several lines, whose edge breaks the first": (
        "json",
        b'{\n  "a": {\n    "k": 1,\n    "r": {"s": "t"oW!' + b"\xf8\x97" * 20 + b'\n    "x": 2\n  }\n}\n',
        {"a": {"k": 1}},
    ),
    "a quote in a key": ("json", b'{"k":1,"d"ta":{"x":1}}', {"k": 1}),
    "garbage that starts with a line break": ("yaml", b"b: 1\nd: A Po\n0;,|\xbf&\x1b\xff x\n", {"b": 1}),
    "a broken header after a gap": ("toml", b"[a]\nk = 1\n\0r = 2\n\n[b\nx = 3\n", {"a": {"k": 1}}),
    "a carriage return in a string": ("json", b'{"k": 1, "s": "co\rp7"}', {"k": 1}),
    "a blanked closing fence": ("fenced-yaml", b"```yaml\na: 1\n\n\nNote: prose\n", {"a": 1}),
    "a key over a list": ("yaml", b"b: 1\na:\n<<<<<<< HEAD\n  - x\n", {"b": 1}),
    "a header after a null": ("yaml", b"a:\n  k: 1\n  n:\n%%% ??\n  f: 2\n", {"a": {"k": 1}}),
    "the dash of an only item": ("yaml", b"b: 1\na:\n\0\0\0\0l: x\n  s: y\n", {"b": 1}),
    "NULs after a YAML header": ("yaml", b"b: 1\na:\n\0\0\0\0\0\0\0", {"b": 1}),
    "NULs after a TOML header": ("toml", b"b = 1\n[a]\n\0\0\0\0\0\0", {"b": 1}),
    "the line before a quoted header": ("toml", b'[p."a"]\nk = 1\nt = 1\0\0[p."b"]\nu = 2\n', {"p": {"a": {"k": 1}}}),
    "a blanked table header": ("toml", b"[a]\nk = 1\nv = 1\n\n\nv = 2\nf = 3\n", {"a": {"k": 1}}),
    "the first table header": ("toml", b"%%% ??\nr = 1\n\n[b]\nk = 1\n", {"b": {"k": 1}}),
    "a header without a blank line": (
        "toml",
        b"[a]\nk = 1\n%%% ??\nr = 1\n\n[b]\nk = 1\n",
        {"a": {"k": 1}, "b": {"k": 1}},
    ),
    "an only subtable": ("toml", b'k = 1\n[a]\n[a.b]\nn = ["x\n', {"k": 1}),
    "an item before long quotes": (
        "toml",
        b"a = [\n  {n = \"\n]\nm = [\n  {n = 2},\n]\nw = [\n  1,\n  '''x''',\n]\n",
        {"m": [{"n": 2}], "w": [1, "x"]},
    ),
    "a blanked opening line": ("json", b'{\n  "k": 1,\n  "s": {\n\n      "t": 1\n    }\n  }\n}\n', {"k": 1}),
    "a blanked later opening line": (
        "json",
        b'{\n  "a": {\n    "x": 1\n  },\n\n    "y": 2\n  }\n}\n',
        {"a": {"x": 1}},
    ),
    "a list's bracket": ("json", b'{\n  "l"\n    {\n      "t": 1\n    }\n  ],\n  "k": 1\n}\n', {"k": 1}),
    "a closing fence": ("fenced-yaml", b"```yaml\na: 1\n@@ junk\n\nNote: prose\n", {"a": 1}),
    "a closing rule": ("front-matter", b"---\na: 1\n---\0\0\0 x\nSteps:\n- read\n---\n", {"a": 1}),
    "garbage like a legacy encoding": ("front-matter", b"---\na: 1\nd: endIv\xaa\x96s# T\n\nSome prose\n", {"a": 1}),
}


@pytest.mark.parametrize(("format", "damaged", "expected"), CASES.values(), ids=CASES)
def test_nothing_is_invented_or_moved(format, damaged, expected):
    result = salvage(damaged, format)
    assert (parse(result.data, format), result.complete) == (expected, False)
