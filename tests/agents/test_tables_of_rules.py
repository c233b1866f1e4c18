import warnings

import pytest

from healthd.agents.codex._rules import MAX_CHARACTERS, complaints_about
from healthd.model.complaint import Effect
from tests.support.rule_examples import ACCEPTED, REFUSED


@pytest.mark.parametrize("text", ACCEPTED, ids=range(len(ACCEPTED)))
def test_rules_that_codex_accepts_are_no_fault(text):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert complaints_about(text) == []
    assert caught == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("text", REFUSED, ids=range(len(REFUSED)))
def test_rules_that_stop_codex_are_named_by_their_line(text, line_end):
    line, words = REFUSED[text]
    [found] = complaints_about(text.replace("\n", line_end))
    assert (found.key, found.effect, found.line) == ((), Effect.STOPS, line)
    assert words in found.problem


def test_nothing_is_evaluated(world):
    mark = world.base / "mark"
    assert complaints_about(f"prefix_rule(pattern = [open({str(mark)!r}, 'w')])")
    assert not mark.exists()


@pytest.mark.parametrize(
    "text", ["#" * (MAX_CHARACTERS + 1), "[" * 500 + "]" * 500, "-" * 100_000 + "1"], ids=["long", "deep", "chained"]
)
def test_what_is_too_long_or_deep_to_check_is_not_called_broken(text):
    assert [one.effect for one in complaints_about(text)] == [Effect.UNSURE]
