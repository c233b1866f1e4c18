import pytest
import yaml

from fallbacks.editing import EditError, lookup, remove_value, set_value

ENTRY = {"command": "sh -c 'a: b # c'", "args": ["é", "no", "1"]}
DOCUMENTS = [
    "servers:\n  a:\n    command: x  # why\n\n# More.\nlist:\n  - 1\n",
    "list:\n- a: 1\n  b: 2  # - two\n-\n  - 3\nservers:\n    😀: |\n        text\n\nlast: 1",
    "servers: {}  # none\nlist: []\n",
    "servers: {a: 1, }\nlist: [\n  1,\n  2\n]\n",
    "servers:  # none yet\nlist:\n",
    "---\nservers: &s\n  a: &x 1\n  b: *x\nlist: &l\n  - *x\n...\n",
    '{"servers": {"a": 1}, "list": [1]}',
]


@pytest.mark.parametrize("text", DOCUMENTS)
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_removing_what_was_added_gives_back_the_bytes(text, mark, newline):
    data = (mark + text.replace("\n", newline)).encode()
    for keys in (["servers", "new"], ["list", len(yaml.safe_load(data)["list"] or ())], ["other"]):
        edited = set_value(data, "yaml", keys, ENTRY)
        assert lookup(yaml.safe_load(edited), keys) == ENTRY
        assert edited.count(b"\r") in (0, edited.count(b"\n"))
        assert remove_value(edited, "yaml", keys) == data


@pytest.mark.parametrize("data", [b"", b"# Nothing yet.\n", b"# Nothing yet.", b"\xef\xbb\xbf"])
def test_a_file_with_no_value_takes_one(data):
    edited = set_value(data, "yaml", ["a", "b"], 1)
    assert yaml.safe_load(edited) == {"a": {"b": 1}}
    assert remove_value(edited, "yaml", ["a"]) == data


def test_a_value_is_replaced_in_its_own_style():
    data = b"a:\n  command: x  # why\n  args:\n  - y\n  env: [z]\n"
    for key, value in (("command", "w"), ("args", ["p", "y"]), ("env", ["q"])):
        data = set_value(data, "yaml", ["a", key], value)
    assert data == b'a:\n  command: w  # why\n  args:\n  - p\n  - y\n  env: ["q"]\n'


@pytest.mark.parametrize("data", [b"a: 'x'\nb: [ 'y',z ]\n", b'a: "x"\nb:\n  - "y"  # why\n  - z\n'])
def test_wrapping_a_command_is_undone_byte_for_byte(data):
    wrapped = set_value(set_value(data, "yaml", ["a"], "sh"), "yaml", ["b"], ["-c", "x", "y", "z"])
    assert set_value(set_value(wrapped, "yaml", ["a"], "x"), "yaml", ["b"], ["y", "z"]) == data


@pytest.mark.parametrize("keys", [["a", "c"], ["b", "c"], ["d", "k"]])
def test_an_edit_that_an_alias_would_spread_is_refused(keys):
    with pytest.raises(EditError):
        remove_value(set_value(b"a: &x\n  k: 1\nb: *x\nd:\n  <<: *x\n", "yaml", keys, 1), "yaml", keys)
