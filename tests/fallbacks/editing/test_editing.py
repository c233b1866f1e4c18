import pytest

from fallbacks.editing import MISSING, EditError, lookup, remove_value, rename_key, set_value
from fallbacks.formats import ParseError, parse

DOCUMENTS = [
    ("json", "{}"),
    ("json", "{\n}\n"),
    ("json", '{"a":1,"b":[],"c":{"d":[1,2]}}'),
    ("json", '{ "a": 1.50, "u": "http://x/\\u00e9\\"", "c": { }, "\\ud83d\\ude00": [ 1 ] }\n'),
    ("json", '{\n\t"a": [\n\t\t{"x": 1}\n\t],\n\t"é": {},  \n\t"l": [\n\t]  \n}'),
    (
        "jsonc",
        '// top {\n{\n    "a": 1, // one,\n    /* b */ "b": [ // none\n    ],\n    "c": {} // last\n    // end\n}\n',
    ),
    ("jsonc", '{\n  // first\n  "a": {\n    // only\n    "b": 1 },\n  "c": /* } */ [1 /* , */, 2]\n}'),
    ("json5", "\ufeff{\n  a: 'it\\'s', // x\n  $b: [0x1F, +.5,],\n  'c d': {e: null,},\n}\n"),
    ("json5", "{ a: 1\n, b: {\n}\n}"),
    ("toml", ""),
    ("toml", "\n"),
    ("toml", "# only a comment"),
    ("toml", "#:schema x\n[a]\nb = 1"),
    ("toml", 'a = 1979-05-27 07:32:00 # when\nb.c = """\n[x]\n"q""""\n\n[t] # t\n  k = [\n    1, # one\n  ]\n\n\n'),
    (
        "toml",
        "[s.'x.y']\ni = { a = 1, b.c = [], b.d = {} }\n\n[[h.e]]\nm = '#'\n[[h.e.k]]\nz = 1\n[o]\n[[h.e]]\nm = 2\n",
    ),
]
VALUES = [1, 'é "q" \\e \x1b\n', [], {}, ["a", "b"], {"k": {"l": [{"m": True}]}, "a b": 1}, [{"x": 1}, {"y": 2}]]
each_document = pytest.mark.parametrize(
    ("format", "data"),
    [(format, text.replace("\n", end).encode()) for format, text in DOCUMENTS for end in ("\n", "\r\n")],
)


def paths(value, keys=()):
    yield keys, value
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*keys, key))


@each_document
def test_removing_what_was_added_gives_back_every_byte(format, data):
    for keys, holder in paths(parse(data, format)):
        if not isinstance(holder, dict | list):
            continue
        new = (*keys, "new key" if isinstance(holder, dict) else len(holder))
        tables_only = format == "toml" and isinstance(holder, list) and holder and isinstance(holder[0], dict)
        for value in VALUES:
            for below in [("p", 0)] if tables_only else [(), ("p", 0)]:
                edited = set_value(data, format, new + below, value)
                assert lookup(parse(edited, format), new + below) == value
                assert b"\r" not in data or b"\n" not in edited.replace(b"\r\n", b"")
                assert remove_value(edited, format, new) == data


@each_document
def test_any_value_can_be_removed_or_replaced(format, data):
    for keys, old in list(paths(parse(data, format)))[1:]:
        assert set_value(data, format, keys, old) == data
        assert len(remove_value(data, format, keys)) < len(data)
        for value in [{"z": 1}] if isinstance(keys[-1], int) else VALUES:
            assert lookup(parse(set_value(data, format, keys, value), format), keys) == value


@pytest.mark.parametrize(
    ("format", "before", "after"),
    [
        ("json", '{"x":1}', '{"x":1,"a":{"b":[1]}}'),
        ("jsonc", '{\n\t"x": 1 // x\n}', '{\n\t"x": 1, // x\n\t"a": {\n\t\t"b": [\n\t\t\t1\n\t\t]\n\t}\n}'),
        ("json5", "{a: {b: 0 /* c */},}", "{a: {b: [1] /* c */},}"),
        ("toml", "x = 1 # x\n", "x = 1 # x\n\n[a]\nb = [1]\n"),
        ("toml", "[a]\n  x = 1\n\n[c]\n", "[a]\n  x = 1\n  b = [1]\n\n[c]\n"),
    ],
)
def test_new_text_follows_the_style_around_it(format, before, after):
    assert set_value(before.encode(), format, ["a", "b"], [1]).decode() == after


def test_a_repeated_key_is_read_as_its_last_and_removed_whole():
    assert set_value(b'{"a": 1, "a": 2}', "json", ["a"], True) == b'{"a": 1, "a": true}'
    assert lookup(parse(remove_value(b'{"a": 1, "a": 2}', "json", ["a"]), "json"), ["a"]) is MISSING


def test_what_does_not_fit_is_refused():
    for keys in (["a", "b"], ["l", 2], ["l", -1], ["l", "x"], []):
        with pytest.raises(EditError):
            set_value(b'{"a": 1, "l": [0]}', "json", keys, 1)
    with pytest.raises(ParseError):
        set_value(b'{"a": ', "json", ["a"], 1)
    assert remove_value(b'{"a": 1}', "json", ["a", "b"]) == b'{"a": 1}'


@pytest.mark.parametrize(
    ("format", "text", "keys", "renamed"),
    [
        ("json", '{"a": {"ol": 1}, "ol": "ol: 2"}', ["ol"], '{"a": {"ol": 1}, "new": "ol: 2"}'),
        ("json5", "{a: {ol: /* why */ 1}, ol: 2}", ["a", "ol"], "{a: {new: /* why */ 1}, ol: 2}"),
        ("toml", "[ol.a] # one\nx = 1\n[ol.b]\n", ["ol"], "[new.a] # one\nx = 1\n[new.b]\n"),
    ],
)
def test_a_renamed_key_keeps_its_place_and_comments(format, text, keys, renamed):
    assert rename_key(text.encode(), format, keys, "new").decode() == renamed
