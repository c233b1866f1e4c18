"""One gap in a large document costs about what parsing the document does."""

import cProfile
import pstats

import pytest

from fallbacks import parse, salvage
from fallbacks.formats import Format, parses
from fallbacks.salvaging import yaml_documents
from tests.support.damage import KINDS, trials
from tests.support.large_documents import large, with_gap


def calls(function, *arguments):
    function(*arguments)
    profile = cProfile.Profile()
    profile.runcall(function, *arguments)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("format", ["yaml", "toml"])
def test_the_work_is_near_that_of_a_parse(format):
    data = large(format, 60_000)
    assert len(parse(salvage(with_gap(data), format).data, format)["sessions"]) >= 290
    assert calls(salvage, with_gap(data), format) < 2.5 * calls(parse, data, format)


def test_the_short_cut_over_simple_lines_changes_no_result(monkeypatch):
    cases = [damaged for kind in KINDS for _, _, damaged, _ in trials("yaml", kind, 8)]
    quick = [salvage(one, "yaml") for one in cases]
    monkeypatch.setattr(yaml_documents._YamlReader, "_simple_lines", lambda self, stack, levels, start, stop: start)
    assert quick == [salvage(one, "yaml") for one in cases]


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("a: b\nb: a\nc: [a, a]\nd: {a: 1}\n", True),
        ("a: {b: 1}\nc: [1]\n'a': 2\n", False),
        ("? [a]\n: a\na: 1\n", True),
        ("<<: {a: 1}\n<<: {b: 1}\n", True),
        ("a: [*nowhere]\n", False),
        ("- " * 201 + "a\n", False),
    ],
)
def test_yaml_is_judged_alike_without_its_values(text, is_valid):
    assert parses(text.encode(), Format.YAML) is is_valid
