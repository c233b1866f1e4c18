"""Reading only what changed must agree with Python's own parser, which reads all."""

import json
import random
import re

import pytest

from fallbacks.formats import json_sections
from fallbacks.formats.edits import Edit, edits_between
from fallbacks.formats.json_sections import Sections
from tests.support.busy_config import BusyConfig

SEEDS = 40
KEYS = [*"abcdefgh", "é", "字", 'q"', "},{"]
SCRAPS = [*'{}[],:" 1\\\0', '"a":1,', ',"b":{}', '"\\u00e9":[],', "},{", "],[", '},"a":{', "NaN", "\udcff", "\ufeff"]


@pytest.fixture
def small_sections(monkeypatch):
    monkeypatch.setattr(json_sections, "_SECTION_LENGTH", 8)
    monkeypatch.setattr(json_sections, "_LARGE_VALUE", 24)


def value(chance, depth):
    kind = chance.random() if depth else 1
    if kind < 0.55:
        return {key: value(chance, depth - 1) for key in chance.sample(KEYS, chance.randrange(6))}
    if kind < 0.75:
        return [value(chance, depth - 1) for _ in range(chance.randrange(5))]
    return chance.choice([0, 12, True, None, 1.5, "", "x,y", "ü]"])


def strictly(data):
    def unique(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    try:
        return json.loads(data.decode(), object_pairs_hook=unique, parse_constant=int)
    except (ValueError, AssertionError):
        return None


def edited(chance, old):
    """With the very edits, which may lie anywhere."""
    marks = [found.end() for found in re.finditer(rb"[,{\[]", old)]
    places = sorted({chance.choice(marks if chance.random() < 0.8 else range(len(old))) for _ in range(3)})
    new, edits, at = b"", [], 0
    for start, limit in list(zip(places, [*places[1:], len(old)], strict=True))[: chance.randint(1, 3)]:
        end = min(limit - 1, chance.choice([start, start, start + 1, old.find(b",", start) + 1 or start]))
        member = f"{json.dumps(chance.choice(KEYS))}:{json.dumps(value(chance, 1))},"
        text = chance.choice([member, member, "", chance.choice(SCRAPS)]).encode("utf-8", "surrogateescape")
        new += old[at:start]
        edits.append(Edit(start, end, len(new), len(new) + len(text)))
        new, at = new + text, end
    return new + old[at:], edits


def leaves(document, keys=()):
    if isinstance(document, dict):
        return [(keys, "{}"), *(leaf for key, one in document.items() for leaf in leaves(one, (*keys, key)))]
    return [(keys, repr(item)) for item in document] if isinstance(document, list) else [(keys, repr([document]))]


def difference(one, other):
    counts = {}
    for document, step in ((one, 1), (other, -1)):
        for leaf in leaves(document):
            counts[leaf] = counts.get(leaf, 0) + step
    return {leaf: count for leaf, count in counts.items() if count}


def test_it_takes_no_invalid_version_and_misses_no_change(small_sections):
    taken = valid = 0
    for seed in range(SEEDS):
        chance = random.Random(seed)
        document = {key: value(chance, 3) for key in KEYS[:4]}
        document = document if seed % 5 else list(document.values())
        old = json.dumps(document, indent=chance.choice([None, 1]), ensure_ascii=seed % 2).encode()
        sections = Sections.of(old)
        for step in range(40):
            new, edits = edited(chance, old)
            changes, expected = (
                sections.changes(old, new, edits if step % 4 else edits_between(old, new)),
                strictly(new),
            )
            assert Sections.of(new) is None or expected is not None, (seed, new)
            valid += expected is not None
            if changes:
                assert expected is not None, (seed, new)
                assert difference(changes.before, changes.after) == difference(strictly(old), expected), (seed, new)
                old, sections, taken = new, changes.sections, taken + 1
    assert taken > 0.9 * valid > SEEDS


def test_a_key_that_another_changed_section_has_open_is_a_repeat(small_sections):
    old = b'{"a":11111111,"b":22222222,"c":{"x":11111111,"y":22222222,"z":33333333,"w":4}}'
    new = old.replace(b'"a"', b'"c":{},"a"').replace(b"33333333", b"33333334")
    edits = [Edit(1, 1, 1, 8), Edit(at := old.index(b"3,"), at + 1, at + 7, at + 8)]
    assert Sections.of(old).changes(old, new, edits) is None


def test_depth_counts_from_the_top(small_sections):
    old = b'{"a":{"x":11111111,"y":22222222,"z":0,"w":33333333}}'
    for depth, is_taken in ((198, True), (199, False)):
        new = old.replace(b"0", b"[" * depth + b"]" * depth)
        assert bool(Sections.of(old).changes(old, new, edits_between(old, new))) == is_taken


@pytest.mark.parametrize("indent", [None, 2])
def test_little_is_parsed_of_a_real_rewrite(indent):
    config = BusyConfig(400_000, indent=indent)
    sections = Sections.of(old := config.text().encode())
    for _ in range(5):
        # A project that comes in the middle must not put all after it out of step.
        projects = list(config.value["projects"].items())
        config.value["projects"] = dict(
            [*projects[:9], (f"/new/{len(projects)}", projects[9][1].copy()), *projects[9:]]
        )
        changes = sections.changes(old, new := config.advance().encode(), edits_between(old, new))
        assert len(json.dumps(changes.after)) < 30_000
        old, sections = new, changes.sections


def test_neither_a_long_neighbour_nor_the_rest_of_a_record_is_parsed():
    records = {str(number): {"list": [f"{number} {one}" * 20 for one in range(60)], "n": 1} for number in range(20)}
    old = json.dumps({"n": 1, "long": "x" * 50_000, **records}).encode()
    new = old.replace(b'"n": 1', b'"n": 22')
    changes = Sections.of(old).changes(old, new, edits_between(old, new))
    assert changes.after["n"] == changes.after["19"]["n"] == 22 and len(json.dumps(changes.after)) < len(new) / 8
