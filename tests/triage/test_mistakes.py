"""The examples are real output of small broken programs, model-labelled with the rule that should explain them."""

import pytest

from healthd.triage.classify import classify
from healthd.triage.mistakes import explained
from tests.support.triage_scoring import EXAMPLES, load

NULL = "TypeError: Cannot read properties of undefined (reading 'id')"


def rule_for(text, command=None):
    rule = explained(classify(text, command), text).rule
    return rule and rule.name


def test_each_real_error_gets_the_advice_for_its_cause():
    found = [(one, rule_for(one["text"], one["command"])) for one in load(EXAMPLES / "mistakes.jsonl")]
    assert [(one["text"], one["rule"], name) for one, name in found if name != one["rule"]] == []


@pytest.mark.parametrize(
    ("error", "word"),
    [
        (NULL, "null check"),
        ("a.ts(1,33): error TS2554: Expected 2 arguments, but got 1.", "signature"),
        ("Error: ENOENT: no such file or directory, open 'a.json'", "working directory"),
        ("UnhandledPromiseRejectionWarning: Error: boom", ".catch()"),
    ],
)
def test_the_answer_has_the_advice_and_keeps_the_signature(world, error, word):
    facts = world.json("triage", input=error)
    assert word in facts["strategy"]["text"]
    assert facts["signature"] == classify(error).signature


@pytest.mark.parametrize(
    "text",
    [
        "FAILED test_a.py::test_file_not_found - assert 1 == 2",
        "FAILED test_a.py::test_a - AssertionError: assert 'ok' == 'KeyError: no such file'",
    ],
)
def test_a_tests_name_and_values_are_not_its_cause(text):
    assert rule_for(text, "pytest") == "assertion"


def test_the_users_own_rule_outranks_a_mistake(world):
    world.settings('[[triage.rules]]\nname = "file-missing"\nmatch = "enoent"\nadvice = "Run the generator."')
    assert world.json("triage", input="Error: ENOENT: open 'a'")["strategy"]["text"] == "Run the generator."
