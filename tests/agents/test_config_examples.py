"""The examples on which the benchmark of configs rests."""

from collections import Counter

from fallbacks.formats import Format, parse
from tests.support.config_corpus import BAD, GOOD, PARTS, load_part, split
from tests.support.real_agents import PACKAGES

STORED = {part: load_part(part) for part in PARTS}
EXAMPLES = [one for part in STORED.values() for one in part]
FORMATS = {"claude": Format.JSON, "codex": Format.JSON, "gemini": Format.JSONC, "openclaw": Format.JSON5}


def test_there_are_enough_and_about_half_of_each_agents_are_bad():
    assert len(EXAMPLES) >= 300
    counts = Counter((one.agent, one.is_bad) for one in EXAMPLES)
    for agent in PACKAGES:
        assert 0.4 <= counts[agent, True] / (counts[agent, True] + counts[agent, False]) <= 0.6, agent


def test_each_is_labelled_with_evidence_that_agrees_with_its_mistake():
    for one in EXAMPLES:
        assert one.label in BAD + GOOD and one.evidence, one.id
        assert bool(one.mistake) == (one.label != "accepted"), one.id


def test_each_parses_and_stays_in_its_folders():
    for one in EXAMPLES:
        assert not [name for name in one.files if name.startswith("/") or ".." in name], one.id
        text = one.files[one.file]
        if not one.file.endswith(".rules"):
            parse(text.encode(), Format.TOML if one.file.endswith(".toml") else FORMATS[one.agent])


def test_the_parts_share_nothing_and_follow_the_seeded_rule():
    assert len({one.id for one in EXAMPLES}) == len({one.files[one.file] for one in EXAMPLES}) == len(EXAMPLES)
    assert split(EXAMPLES) == STORED
