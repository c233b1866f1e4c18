import json
import subprocess
import sys

import pytest

from healthd.triage import memo
from tests.support.triage_scoring import EXAMPLES, load

# Prints each diagnosis, and how many patterns had to be parsed for them.
_CLASSIFY = """
import contextlib, json, re, sys
from healthd.triage import memo
cases, parsed, parse = json.load(sys.stdin), [], re._parser.parse
re._parser.parse = lambda source, *rest, **named: parsed.append(source) or parse(source, *rest, **named)
with memo.kept_in(sys.argv[1]) if sys.argv[1:] else contextlib.nullcontext():
    from healthd.triage.classify import classify
    found = [classify(case["text"], case["command"]) for case in cases]
print(json.dumps([[(one.category, one.nature, one.escalate, one.signature, one.root) for one in found], len(parsed)]))
"""


def classified(*path, every=7):
    cases = json.dumps(load(EXAMPLES / "training.jsonl")[::every])
    return json.loads(subprocess.check_output([sys.executable, "-c", _CLASSIFY, *path], input=cases, text=True))


def test_a_later_process_parses_no_pattern_and_gives_the_same_answers(tmp_path):
    expected, _ = classified()
    first, second = classified(tmp_path / "memo"), classified(tmp_path / "memo")
    assert first[0] == second[0] == expected
    assert first[1] > 100
    assert second[1] == 0


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data.replace(b"BUILD", b"BUILT")]
)
def test_a_damaged_memo_is_made_anew(tmp_path, damage):
    path = tmp_path / "memo"
    expected = classified(path, every=40)
    path.write_bytes(damage(path.read_bytes()))
    assert classified(path, every=40) == expected
    assert classified(path, every=40)[1] == 0


def test_a_memo_that_cannot_be_written_changes_no_answer(tmp_path):
    (tmp_path / "folder").mkdir()
    assert classified(tmp_path / "folder", every=40) == classified(every=40)
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_a_memo_of_other_rules_is_ignored(tmp_path, monkeypatch):
    classified(tmp_path / "memo", every=40)
    assert memo._load(str(tmp_path / "memo"))
    monkeypatch.setattr(memo, "RULES_FOLDER", str(tmp_path))
    monkeypatch.setattr(memo, "_stamp", memo._stamp.__wrapped__)
    assert not memo._load(str(tmp_path / "memo"))
