"""Joining the keys that JSON has twice."""

import json
import random
import re

import pytest

from fallbacks.editing.json_repeats import find_repeats, join_repeats
from fallbacks.formats import Format, parse

JOINS = [
    ('{"a":{"b":1},"z":0,"a":{"c":2}}', '{"a":{"b":1,"c":2},"z":0}', []),
    ('{"p": {"allow": ["a", "b"]}, "p": {"allow": ["b", "c"]}}', '{"p": {"allow": ["a", "b", "c"]}}', []),
    ('[{"h": [{"a": [1], "\\u0061": [2]}]}]', '[{"h": [{"a": [1, 2]}]}]', []),
    ('{"a": {"x": 1}, "a": {"y": 2}, "a": {"x": 1}}', '{"a": {"x": 1, "y": 2}}', []),
    ('{"a": 1, "a": true, "e": 1, "e": 1}', '{"a": true, "e": 1, "e": 1}', ["a"]),
    ('{"a": {"b": 1}, "a": [2]}', '{"a": [2]}', ["a"]),
    ('{"args": ["-y", "a"], "args": ["-y", "b"]}', '{"args": ["-y", "b"]}', ["args"]),
    ('{"s": {"url": "a", "headers": {"K": "t"}}, "s": {"url": "b"}}', '{"s": {"url": "b"}}', ["s"]),
    ('{"s": {"command": "a"}, "s": {"env": {"K": "t"}}}', '{"s": {"command": "a", "env": {"K": "t"}}}', []),
    (
        '{\n\t"a": {\n\t\t"b": 1 // one\n\t},\n\t// Added\n\t"a": {"c": 2}\n}',
        '{\n\t"a": {\n\t\t"b": 1, // one\n\t\t// Added\n\t\t"c": 2\n\t}\n}',
        [],
    ),
]


@pytest.mark.parametrize(("text", "expected", "lost"), JOINS)
def test_joins(text, expected, lost):
    joined = join_repeats(text.encode(), Format.JSONC)
    assert (joined.data.decode(), [one.name for one in joined.conflicts]) == (expected, lost)


def written(rng, depth=0):
    """JSONC in which every comment and every number is unique, and few keys are."""

    def space():
        number = rng.getrandbits(40)
        return rng.choice(["", "", " ", "\r\n  ", f" // c{number}\r\n", f"/* c{number} */"])

    if depth > 2 or (depth and rng.random() < 0.3):
        return str(rng.getrandbits(40))
    is_list = depth and rng.random() < 0.3
    labels = ["" if is_list else f'"{rng.choice("abc")}"{space()}:{space()}' for _ in range(rng.randrange(4))]
    members = ",".join(space() + label + written(rng, depth + 1) + space() for label in labels) or space()
    return f"[{members}]" if is_list else f"{{{members}}}"


def numbers(value, path=""):
    if isinstance(value, int):
        return {(path, value)}
    pairs = [("[]", one) for one in value] if type(value) is list else value.items() if type(value) is dict else value
    return {found for key, one in pairs for found in numbers(one, f"{path}.{key}")}


def test_comments_stay_no_value_moves_and_each_loss_is_named():
    for seed in range(500):
        text = "\r\n" + written(random.Random(seed))
        joined = join_repeats(text.encode(), Format.JSONC)
        after = joined.data.decode()
        assert sorted(re.findall(r"c\d+", after)) == sorted(re.findall(r"c\d+", text))
        assert "\n" not in after.replace("\r\n", "") and not find_repeats(joined.data, Format.JSONC)
        had = numbers(json.loads(re.sub(r"//.*|/\*.*?\*/", "", text), object_pairs_hook=tuple))
        has = numbers(parse(joined.data, Format.JSONC))
        assert numbers(parse(text.encode(), Format.JSONC)) <= has <= had
        named = tuple(re.sub(r"\[\d+\]", ".[]", f".{one.name}") for one in joined.conflicts)
        assert all(path.startswith(named) for path, _ in had - has)
