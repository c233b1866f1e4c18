import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fallbacks import Format, LimitError, ParseError, parse, salvage
from fallbacks.formats import parses
from tests.support.damage import FORMATS, KINDS, document, leaves, score, spell, trials

SMALL = {"name": "café", "port": 8765, "on": True, "t": {"l": [10, "a, b"], "r": [{"id": 11, "n": 'x"y'}, {"id": 22}]}}
PIECES = [
    *"{}[],:\"'\\\n\t#-=|&*\0",
    ": ",
    "  ",
    "a",
    "12",
    "---\n",
    "```yaml\n",
    "```\n",
    '"""',
    "//",
    "\udcff",
    "\r\n",
]


@pytest.mark.parametrize("name", FORMATS)
def test_a_valid_document_as_people_save_it_comes_back_byte_for_byte(name):
    data, format = spell(document(random.Random(1)), name)
    for saved in (data, data.replace(b"\n", b"\r\n"), data.rstrip(), data + b"\n\n"):
        result = salvage(saved, format)
        assert (result.data, result.complete, result.mends) == (saved, True, ())
        assert parse(saved, format) == parse(data, format)


@pytest.mark.parametrize("name", FORMATS)
def test_every_prefix_that_does_not_parse_gives_a_subset_and_with_history_the_whole(name):
    data, format = spell(SMALL, name)
    whole = parse(data, format)
    for cut in (data[:end] for end in range(1, len(data)) if not parses(data[:end], format)):
        assert set(leaves(parse(salvage(cut, format).data, format) or {})) <= set(leaves(whole)), cut
        assert format == "jsonl" or parse(salvage(cut, format, data).data, format) == whole, cut


@pytest.mark.parametrize("name", FORMATS)
def test_seeded_damage_gives_most_values_back_and_no_wrong_one(name):
    cases = [case for kind in KINDS for case in trials(name, kind, 10)]
    scores = [score(data, format, span, parse(salvage(bad, format).data, format)) for data, format, bad, span in cases]
    assert [wrong for _, _, wrong in scores if wrong] == []
    assert sum(one[1] for one in scores) >= 0.95 * sum(one[0] for one in scores)


@settings(max_examples=400)
@given(st.sampled_from(list(Format)), st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_input_gives_a_document_that_a_second_salvage_leaves_alone(format, pieces):
    once = salvage("".join(pieces).encode("utf-8", "surrogateescape"), format)
    parse(once.data, format)
    assert salvage(once.data, format).data == once.data


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
PAST_A_LIMIT = [
    *((format, "[" * 100_000) for format in ("json", "jsonc", "json5", "jsonl", "yaml")),
    ("json", "[" * 201 + "]" * 201),
    ("toml", "a = " + "[" * 100_000),
    ("toml", "a." * 100_000 + "a = 1"),
    ("yaml", BOMB),
    ("yaml", "a: &a [*a]"),
]


@pytest.mark.parametrize(("format", "text"), PAST_A_LIMIT, ids=lambda one: one[:12])
def test_past_a_limit_is_refused(format, text):
    with pytest.raises(LimitError):
        salvage(text.encode(), format)


def test_size_is_limited_and_depth_just_under_the_limit_is_salvaged():
    with pytest.raises(LimitError):
        parse(bytes(32 * 2**20 + 1), "json")
    assert salvage(b"[" * 199 + b"1, 2", "json").text == "[" * 199 + "1" + "]" * 199


@pytest.mark.parametrize(
    ("format", "data", "is_valid"),
    [
        ("json", b"[" + b"9" * 5000 + b"]", True),
        ("json", b"[NaN]", False),
        ("jsonc", b"// c\r[1]", True),
        ("jsonc", b"[1,]", False),
        ("yaml", "a: !Ref x\nb: 2026-13-45\nc: {{name}}\nd: x\u2028y\ne: =\n".encode(), True),
        ("yaml", b"\xef\xbb\xbfa: &a {x: 1}\rb:\r  <<: *a\r  x: 2\r", True),
        ("front-matter", b"---\na: 1\na: 2\n---\n", False),
        ("front-matter", b"\xef\xbb\xbf---\ra: caf\xe9\r---\r", True),
        ("toml", b"a = " + b"9" * 5000, False),
    ],
    ids=lambda one: str(one)[:20],
)
def test_a_file_is_judged_as_its_owner_would(format, data, is_valid):
    if is_valid:
        assert salvage(data, format).data == data
    else:
        with pytest.raises(ParseError):
            parse(data, format)
