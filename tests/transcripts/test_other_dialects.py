"""Transcripts that are one JSON document, and those of an agent that needs every line."""

import json
import os
import time

import pytest

from healthd import agents, modules
from healthd.layouts import Layout
from healthd.layouts.runtime_files import Document, TranscriptFormat, Transcripts
from healthd.transcripts.documents import damage_in
from tests.support.transcripts import backdate
from tests.support.world import codes, content, write

DOCUMENT = Document("Acme lists no session.", ("messages",), "Acme lists the others.")
MESSAGES = [{"role": "user", "content": [{"text": 'Café ]} {"a": 1}'}]}, {"role": "assistant", "content": []}]
WHOLE = json.dumps({"meta": {"messages": [{}]}, "messages": MESSAGES, "last": 1}, indent=1).encode()
LINE = '{"id":"a","type":"said","text":"one\u2028two"}\n'.encode()
ESCAPED = rb'{"id":"a","type":"said","text":"one\u2028two"}' + b"\n"


@pytest.fixture
def holders(world, monkeypatch):
    pids = []
    strict = TranscriptFormat("Acme", ("id", "type"), needs_every_line=True, splits_at_separators=True)

    def declare(survey):
        folder = survey.root / ".acme"
        survey.declare(Transcripts(folder, "*.json", TranscriptFormat("Acme", document=DOCUMENT), "acme"))
        survey.declare(Transcripts(folder, "*.jsonl", strict, "acme", holders=lambda _: pids))

    layouts = [*modules.instances_in(agents.__name__, Layout), Layout("acme", home=declare)]
    monkeypatch.setitem(modules._found, (agents.__name__, Layout), layouts)
    return pids


def test_a_document_cut_anywhere_keeps_only_whole_messages():
    counts = set()
    for size in range(len(WHOLE)):
        kept = damage_in(WHOLE[:size], DOCUMENT).kept
        messages = json.loads(kept)["messages"] if kept else []
        assert messages == MESSAGES[: len(messages)]
        assert WHOLE[:size].startswith(kept[:-2])
        counts.add(len(messages))
    assert counts == {0, 1, 2}
    assert damage_in(WHOLE.replace(b"\n", b"\r\n") + b"\r\n", DOCUMENT) is None


@pytest.mark.parametrize(
    ("name", "damaged", "right"),
    [
        ("a.json", WHOLE + b"\0" * 99, WHOLE),
        ("a.json", WHOLE + b'"older"}]}', WHOLE),
        ("a.json", b"\xef\xbb\xbf" + WHOLE, WHOLE),
        ("a.json", b"\0" * 99, None),
        ("a.jsonl", LINE + ESCAPED[:9] + ESCAPED + b"\0" * 99, ESCAPED * 2),
    ],
    ids=["NULs", "tail", "BOM", "nothing left", "lines"],
)
def test_damage_is_repaired_on_consent_and_can_be_undone(world, holders, name, damaged, right):
    path = backdate(write(world.home / ".acme" / name, damaged))
    report = world.json("recover")
    assert (codes(report), content(path)) == (["transcript.damaged"], damaged)
    assert report["findings"][0]["impact"] in (DOCUMENT.if_damaged, "Acme does not resume the session.")
    report = world.json("recover", "--yes")
    assert [one["outcome"] for one in report["actions"]] == ["applied"]
    assert "transcript.damaged" not in codes(report)
    assert {one.name: content(one) for one in path.parent.iterdir()} == (
        {name: right} if right else {f"{name}.damaged": damaged}
    )
    world.run("undo")
    assert {one.name: content(one) for one in path.parent.iterdir()} == {name: damaged}


def test_a_session_that_a_live_process_claims_is_left_alone(world, holders):
    path = backdate(write(world.home / ".acme/a.jsonl", LINE))
    holders.append((os.getpid(), time.time()))
    assert "transcript.live" in codes(world.json("recover", "--yes"), "info")
    assert content(path) == LINE
