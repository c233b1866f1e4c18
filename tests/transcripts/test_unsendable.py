"""Transcripts that parse, but make requests fail. The real agents show which, in benchmarks/resume.py."""

import json
import os

import pytest

from tests.support.transcripts import LINES, SESSION, WHOLE, backdate, call, plant, record, result
from tests.support.world import codes, content, write

HEAD = b"".join(LINES[:3])
EMPTY, TEXT = {"type": "text", "text": ""}, {"type": "text", "text": "a"}
REFUSAL = "API Error: 400 messages.4.content.0.tool_use.id: String should match pattern"


def saying(escapes):
    return WHOLE + record(6, 5, "@").replace(b"@", escapes)


def answered(**fields):
    return HEAD + record(3, 2, [{**result("t1"), **fields}])


def error(number, text=REFUSAL):
    return record(number, number - 1, [{"type": "text", "text": text}], isApiErrorMessage=True)


def findings(world):
    return [one for one in world.json("diagnose")["findings"] if one["check"] == "transcripts"]


MENDS = {
    "a first half": (saying(rb"a\ud83d b"), saying(rb"a\ufffd b")),
    "a second half": (saying(rb"\uDE00\ud83d\ude00"), saying(rb"\ufffd\ud83d\ude00")),
    "after an escaped backslash": (saying(rb"\\\ud83d"), saying(rb"\\\ufffd")),
    "after text that looks like a first half": (saying(rb"\\ud83d\ude00"), saying(rb"\\ud83d\ufffd")),
    "empty text in a result": (answered(content=[EMPTY, TEXT]), answered(content=[TEXT])),
    "an empty error": (answered(content="", is_error=True), answered(content="")),
    "and the refusal that it caused": (answered(content=[EMPTY]) + error(4), answered(content=[])),
}
SOUND = {
    "a pair": saying(rb"\ud83d\ude00 \uD83D\uDE00"),
    "an escaped backslash": saying(rb"\\ud83d \\\\ud83d"),
    "a half that is never sent": WHOLE + b'{"type":"last-prompt","lastPrompt":"\\ud83d"}\n',
    "empty text in a message": WHOLE + record(6, 5, [EMPTY]),
    "a call without its result": WHOLE + record(6, 5, [call("t2")]) + record(7, 6),
    "an empty result": answered(content=""),
    "an empty error before a compaction": answered(content="", is_error=True) + record(4, None) + record(5, 4),
    "a refusal, then an answer": WHOLE + error(6) + record(7, 6) + record(8, 7),
    "a refusal, then a rewind": WHOLE + error(6) + record(7, 4),
    "a lack of credit": WHOLE + error(6, "API Error: 400 Your credit balance is too low"),
    "a model that quotes a refusal": WHOLE + record(6, 5, [{"type": "text", "text": REFUSAL}]),
}


@pytest.mark.parametrize(("damaged", "right"), MENDS.values(), ids=MENDS)
def test_it_is_a_warning_and_is_mended_on_consent(world, damaged, right):
    path = plant(world, damaged)
    assert (codes(world.json("recover")), content(path)) == (["transcript.damaged"], damaged)
    report = world.json("recover", "--yes")
    assert (codes(report), content(path)) == ([], right)
    assert report["actions"][0]["lost"]


def test_what_does_no_harm_raises_nothing(world):
    for name, data in SOUND.items():
        plant(world, data, name)
    assert findings(world) == []


def test_a_session_that_ends_in_a_refusal_is_named_and_left_as_it_is(world):
    path = plant(world, stuck := WHOLE + error(6) + record(7, 6) + error(8, "API Error: 529 Overloaded"))
    [finding] = findings(world)
    assert (finding["severity"], finding["line"], finding["remedies"]) == ("warning", 7, [])
    assert "every request fails" in finding["impact"] and "/rewind" in finding["advice"]
    plant(world, stuck + record(9, 8) + record(10, 9))
    assert findings(world) == [] and content(path).startswith(stuck)


def test_what_is_appended_later_is_seen_and_a_live_session_keeps_it(world):
    path = plant(world, WHOLE)
    assert findings(world) == []
    with path.open("ab") as file:
        file.write(saying(rb"\ud83d")[len(WHOLE) :])
        file.flush()
        world.start(["sleep", "600"], stdout=file)
    backdate(path)
    report = world.json("recover", "--yes")
    assert (codes(report), report["actions"]) == (["transcript.live"], [])


def test_a_rollout_is_mended_with_no_byte_moved(world):
    def item(**payload):
        return json.dumps({"timestamp": "t", "type": "response_item", "payload": payload}).encode() + b"\n"

    start, orphan = item(type="message"), item(type="function_call_output", call_id="c1")
    path = world.home / f".codex/sessions/2026/12/01/rollout-2026-{SESSION}.jsonl"
    backdate(write(path, start + orphan))
    assert [one["severity"] for one in findings(world)] == ["warning"]
    backdate(write(path, start + orphan + item(type="message", text="\ud83d")))
    world.run("recover", "--yes")
    assert content(path) == start + b" " * (len(orphan) - 1) + b"\n" + item(type="message", text="\ufffd")


def test_what_the_last_release_indexed_as_sound_is_read_again(world):
    path = plant(world, saying(rb"\ud83d"))
    findings(world)
    files, size = world.store().status_files, path.stat().st_size
    signature = files.read("transcripts")["scans"][str(path)][0]
    files.post("transcripts", {"index": 2, "scans": {str(path): [signature, True, size, 0, None, "", True, None]}})
    files.post("transcripts-summary", {**files.read("transcripts-summary"), "index": 2, "faulty": {}})
    assert [one["code"] for one in findings(world)] == ["transcript.damaged"]


def test_one_over_1_gib_is_one_warning_on_every_run(world):
    os.truncate(plant(world, WHOLE), 2**30 + 1)
    for _ in range(2):
        assert [(one["code"], one["severity"]) for one in findings(world)] == [("transcript.too_large", "warning")]
