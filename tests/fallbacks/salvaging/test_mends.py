"""Lossless mends change only the offending bytes, and nothing is guessed."""

import sys

import pytest

from fallbacks import salvage

PRETTY = '{\n  "a": {\n    "b": 1\n  },\n  "c": [\n    2\n  ]\n}\n'
MENDS = [
    ("json", "\ufeff" + PRETTY, PRETTY),
    ("json", PRETTY.encode("utf-16"), PRETTY),
    ("json", PRETTY.encode("utf-16-be"), PRETTY),
    ("json", PRETTY + "\0" * 40, PRETTY),
    ("json", f"```json\n{PRETTY}```\n", PRETTY),
    ("json", PRETTY + PRETTY, PRETTY),
    ("json", PRETTY.replace(" ", "\xa0").replace("b", "b\xa0c"), PRETTY.replace("b", "b\xa0c")),
    ("json", PRETTY + "]", PRETTY),
    ("json", PRETTY.replace("  },", "  }\n  ],"), PRETTY.replace("  },", "  }\n  ,")),
    ("json", PRETTY.replace("  },", "  }},"), PRETTY),
    ("json", PRETTY.replace("  },", "  },\n  ]"), PRETTY),
    ("json", '{"a": [1, 2,], "b": 2}}', '{"a": [1, 2], "b": 2}'),
    ("json", PRETTY.replace("2\n", "2,\n").replace("\n", "\r\n"), PRETTY.replace("\n", "\r\n")),
    ("json", PRETTY.replace("},", "}"), PRETTY),
    ("json", '{"a": 1 "b": ["x" "y"]}', '{"a": 1, "b": ["x", "y"]}'),
    ("json", '{\n"a": 1,\n     "b": 2,\n  }', '{\n"a": 1,\n     "b": 2\n  }'),
    ("json", "{'a': 'say \"hi\"', “b”: “it’s”}", '{"a": "say \\"hi\\"", "b": "it’s"}'),
    ("json", '{\n  "a": "one\ntwo",\n  "b": 1\n}', '{\n  "a": "one\\ntwo",\n  "b": 1\n}'),
    ("json", r'{"p": "C:\Users\new", "r": "\d+"}', r'{"p": "C:\\Users\\new", "r": "\\d+"}'),
    ("jsonc", '{\n  // why\n  "a": 1,\n}\n', '{\n  // why\n  "a": 1\n}\n'),
    ("json5", "{\n  a: 'x'\n  b: 0x1,\n}\n", "{\n  a: 'x',\n  b: 0x1,\n}\n"),
    ("jsonl", '{"a":1}{"a":2}\n{"a":"\u2028"}\n', '{"a":1}\n{"a":2}\n{"a":"\u2028"}\n'),
    ("jsonl", '{"a":1}\n\0\0\0', '{"a":1}\n'),
    ("jsonl", '{"a":1}\n'.encode("utf-16"), '{"a":1}\n'),
    ("yaml", "a:\n\tb: 1 # why\n\tc:\n\t\t- 2\n", "a:\n  b: 1 # why\n  c:\n    - 2\n"),
    ("yaml", "a: 1\n# why\nb: 2\na: 1\n", "a: 1\n# why\nb: 2\n"),
    ("front-matter", "---\nd: Use when: asked\n---\nBody\n", '---\nd: "Use when: asked"\n---\nBody\n'),
    ("front-matter", '---\r\nd: "Say "hi" now"\r\n---\r\nB', '---\r\nd: "Say \\"hi\\" now"\r\n---\r\nB'),
    ("front-matter", b"---\na: 1\na: 1\n---\ncaf\xe9\n", b"---\na: 1\n---\ncaf\xe9\n"),
    ("toml", 'a = 1 # why\nb = "x"\na = 1\n', 'a = 1 # why\nb = "x"\n'),
    ("toml", "[t]\na = 1\n\n[u]\nb = 2\n\n[t]\na = 1\n", "[t]\na = 1\n\n[u]\nb = 2\n"),
    ("toml", 'p = "C:\\Users\\tom"\n', 'p = "C:\\\\Users\\\\tom"\n'),
    ("json", '{"a": [1 2, true false],, "b": 2}', '{"a": [1, 2, true, false], "b": 2}'),
    ("jsonl", '{"a":1},\n{"a":2}\n', '{"a":1}\n{"a":2}\n'),
    ("yaml", 'p: "C:\\Users\\tom"\n', 'p: "C:\\\\Users\\\\tom"\n'),
    ("toml", 'a = [\n  "x" # "c"\n  "y"\n]\n', 'a = [\n  "x", # "c"\n  "y"\n]\n'),
    pytest.param(
        "toml",
        'b = {c = ",}",}\n',
        'b = {c = ",}"}\n',
        marks=pytest.mark.skipif(sys.version_info >= (3, 15), reason="it is valid in TOML 1.1, which tomllib reads"),
    ),
    ("text", "Łódź\r\n".encode("utf-16"), "Łódź\r\n"),
    ("csv", "a,b\n1,2\n\0\0", "a,b\n1,2\n"),
]
TWO_READINGS = [
    ("json", '{"k": 1, "a": [1 250]}', '{"k": 1}'),
    ("json", r'{"k": 1, "a": "\d\n"}', '{"k": 1}'),
    ("json", '{"k": 1}\n{"k": 2}\n', '{"k": 1}\n'),
    ("json", '{"a": {"k": 1}}, "b": 2}', '{"a": {"k": 1}}'),
    ("json", '{"k": 1, "a": [1]], "b": 2}', '{"k": 1}'),
    ("yaml", "a: 1\nk: 1\na: 2\n", "k: 1\n"),
    ("toml", "a = 1\nk = 1\na = 2\n", "k = 1\n"),
]


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


@pytest.mark.parametrize(("format", "damaged", "expected"), MENDS)
def test_a_slip_is_mended_and_nothing_else_changes(format, damaged, expected):
    result = salvage(as_bytes(damaged), format)
    assert (result.data, result.complete, result.lost) == (as_bytes(expected), True, ())
    assert result.mends


@pytest.mark.parametrize(("format", "damaged", "expected"), TWO_READINGS)
def test_two_readings_are_reported_not_guessed(format, damaged, expected):
    result = salvage(damaged.encode(), format)
    assert (result.text, result.complete, result.ambiguous) == (expected, False, True)
    assert "line " in result.lost[0]
