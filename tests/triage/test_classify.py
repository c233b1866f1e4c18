import email.utils
import hashlib
import time

import pytest

from healthd.triage import patterns, rules
from healthd.triage.classify import classify
from healthd.triage.signatures import sign
from tests.support.needs import shared
from tests.support.triage_scoring import EXAMPLES, labels, load, outcomes
from tests.support.world import write


@pytest.mark.parametrize("path", [lambda: EXAMPLES / "training.jsonl", lambda: shared("errors/errors.jsonl")])
def test_every_training_example_is_right(path):
    results = outcomes(load(path()))
    assert [(measure, name) for measure in results for name, is_right in results[measure] if not is_right] == []


def test_the_shortcut_never_hides_a_match():
    tables = [
        table
        for name in ("reporters", "causes", "commands", "mistakes", "subjects")
        for table in rules.data(name)["rules"]
    ]
    lists = [*rules.data("grammar").values(), *(one.get(key, "") for one in tables for key in ("match", "unless"))]
    text = "\n".join(case["text"][-700:] for case in load(EXAMPLES / "training.jsonl")[::4])
    for source in {line.strip() for one in lists for line in one.split("\n")} - {""}:
        pattern, literal = patterns.compiled(source), patterns.needed_literal(source)
        if literal and (found := pattern.search(text)):
            assert literal in found[0].lower(), source


def test_the_root_is_found_in_the_middle_of_long_coloured_output():
    before = "".join(f"\x1b[32m[{n}/9000]\x1b[0m Building errors_{n}.o\r\n" for n in range(9000))
    error = "\x1b[1msrc/a.c:3:9: \x1b[31merror:\x1b[0m 'total' undeclared\n"
    found = classify(before + error + before + "make: *** [Makefile:2: all] Error 1\n")
    assert (found.category, found.root) == ("BUILD_ERROR", "src/a.c:3:9: error: 'total' undeclared")
    assert found.signature == classify("/other/src/a.c:70:1: error: 'total' undeclared").signature


@pytest.mark.parametrize(
    ("hint", "seconds"), [("Retry-After: 7", 7), ("'retry-after': '12'", 12), ("Please try again in 1m30s.", 90)]
)
def test_retry_after(world, hint, seconds):
    facts = world.json("triage", input=f"HTTP/1.1 429 Too Many Requests\n{hint}")
    assert (facts["action"], facts["wait"]) == ("retry", seconds)


def test_retry_after_as_a_date():
    date = email.utils.formatdate(time.time() + 600, usegmt=True)
    assert 500 < classify(f"HTTP/1.1 503 Service Unavailable\nRetry-After: {date}").retry_after <= 600


def test_a_users_rule_comes_first(world):
    rule = '[[triage.rules]]\nmatch = "kiln is cold"\ncategory = "EXTERNAL_ERROR"\nnature = "transient"\n'
    write(world.project / "healthd.toml", rule)
    facts = world.json("triage", input="error: Kiln is cold")
    assert (facts["category"], facts["action"]) == ("EXTERNAL_ERROR", "retry")


@pytest.mark.parametrize("pattern", ["(", "(a+)+$"])
def test_a_bad_rule_is_named(world, pattern):
    write(world.project / "healthd.toml", f"[[triage.rules]]\nmatch = '{pattern}'\n")
    assert pattern in world.json("triage", input="error: x")["error"]["message"]


@pytest.mark.timeout(60)
@pytest.mark.parametrize("unit", ["error", "http", " ", "/a", "1m", "'", "a.", "1 passed, ", "A_"])
def test_repetitive_output_does_not_hang(unit):
    assert classify(f"error: http{unit * 1000}\n" * 3).root.startswith("error: http")


def test_a_margin_stays_on_its_line():
    assert [patterns.compiled(source).search("\n\n  x")[0] for source in (r"^\s*x", r"^\W*x")] == ["  x", "  x"]


def test_what_grep_finds_is_no_failure():
    found = "a.py:3:    return total\n"
    assert not classify(found).is_plainly_a_failure
    assert classify(f"{found}grep: b.py: No such file or directory").root.startswith("grep: ")


def test_no_text_is_an_error(world):
    assert world.run("triage", input=" \n").status == 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('api.Failure: 403 {"message": "No."}', ("EXTERNAL_ERROR", "structural", "permission")),
        ("cloud.APIException: This account cannot (forbidden)", ("EXTERNAL_ERROR", "structural", "permission")),
        ("==7== Process terminating with default action of signal 11 (SIGSEGV)", ("RUNTIME_ERROR", "structural", None)),
    ],
)
def test_a_status_before_a_body_a_bracketed_refusal_and_a_signal(text, expected):
    assert labels(text) == expected


def test_a_signature_is_the_start_of_a_sha256():
    assert sign(["é", "b"]) == hashlib.sha256("é\nb".encode()).hexdigest()[:16]
