"""Damaged transcripts."""

import io
import json
import os
import shutil
import uuid
import zlib

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from healthd.agents.claude.transcripts import TRANSCRIPT
from healthd.app.recover import RecoverOptions, recover
from healthd.app.session import Session
from healthd.transcripts import index
from healthd.transcripts.mending import mended
from healthd.transcripts.reading import Reading
from tests.support import driven
from tests.support.needs import need
from tests.support.transcripts import LINES, SESSION, WHOLE, backdate, call, plant, record, result
from tests.support.world import codes, content, snapshot, wait_for, write

HEAD, CUT = b"".join(LINES[:4]), WHOLE[:-30]
BREAK = HEAD + LINES[4][:40] + b"\n" + LINES[5]
"""Damage that costs a resume its earlier turns."""
TEXT = {"type": "text", "text": "Go on."}
SHAPES = {
    "last line cut": (CUT, b"".join(LINES[:-1]), True),
    "cut after a nested object": (HEAD + LINES[4].split(b',"uuid"')[0], HEAD, True),
    "cut, then appended to": (HEAD + LINES[4][:40] + LINES[5], HEAD + record(5, 3), True),
    "cut at a colon, then appended to": (HEAD + LINES[4][:14] + LINES[5], HEAD + record(5, 3), True),
    "two records on one line": (HEAD + LINES[4][:-1] + LINES[5], WHOLE, False),
    "NULs between records": (HEAD + b"\0" * 5000 + b"".join(LINES[4:]), WHOLE, False),
    "NULs at the end": (WHOLE + b"\0" * 5000, WHOLE, False),
    "NULs inside a string": (HEAD + LINES[4].replace(b"Caf", b"\0\0\0") + LINES[5], HEAD + record(5, 3), True),
    "a parent that is nowhere": (HEAD + record(4, 99) + LINES[5], WHOLE, False),
    "a result without its call": (HEAD + record(4, 3, [result("t9")]) + LINES[5], HEAD + record(5, 3), True),
    "the same, beside text": (HEAD + record(4, 3, [result("t9"), TEXT]), HEAD + record(4, 3, [TEXT]), True),
    "CRLF": ((HEAD + record(4, 99) + LINES[5]).replace(b"\n", b"\r\n"), WHOLE.replace(b"\n", b"\r\n"), False),
}
SOUND = {
    "whole": WHOLE,
    "empty": b"",
    "no last line end": WHOLE[:-1],
    "BOM, CRLF and blank lines": b"\xef\xbb\xbf" + WHOLE.replace(b"\n", b"\r\n\r\n"),
    "a call still unanswered": WHOLE + record(6, 5, [call("t2")]),
    "compacted": WHOLE + record(6, None, logicalParentUuid="u77") + record(7, 6),
    "continued from another file": record(1, 77) + record(2, 1),
    "a side chain": WHOLE + record(6, 77, isSidechain=True),
    "out of order": HEAD + LINES[5] + LINES[4],
    "not UTF-8": WHOLE.replace(b"Caf", b"\xff"),
    "deeply nested": WHOLE + b'{"a":' * 50_000 + b"1" + b"}" * 50_000 + b"\n",
}


def found(report):
    return [one["code"] for one in report["findings"] if one["check"] == "transcripts"]


@pytest.mark.parametrize(("damaged", "right", "is_lossy"), SHAPES.values(), ids=SHAPES)
def test_each_shape_is_mended_on_consent_and_can_be_undone(world, damaged, right, is_lossy):
    path = plant(world, damaged)
    path.chmod(0o600)
    report = world.json("recover")
    assert (codes(report), [one["outcome"] for one in report["actions"]]) == (["transcript.damaged"], ["needs_consent"])
    assert content(path) == damaged

    report = world.json("recover", "--yes")
    [action] = report["actions"]
    assert (content(path), content(action["backup"]), bool(action["lost"])) == (right, damaged, is_lossy)
    assert path.stat().st_mode & 0o777 == 0o600
    assert codes(report) == ["transcript.data_lost"] * is_lossy

    world.run("undo")
    assert content(path) == damaged


def test_a_loss_can_be_accepted_and_an_undone_mend_is_not_made_again(world):
    world.settings("[transcripts]\nquiet_seconds = 0\n")
    path = plant(world, BREAK)
    assert [one["outcome"] for one in world.json("recover")["actions"]] == ["needs_consent"]
    world.run("recover", "--yes")
    world.run("accept", path)
    assert codes(world.json("diagnose")) == []
    world.run("undo")
    assert world.json("recover", "--yes")["actions"] == []
    assert content(path) == BREAK


def test_sound_transcripts_raise_nothing_and_are_not_copied(world):
    for name, data in SOUND.items():
        plant(world, data, name)
    os.mkfifo(plant(world, b"").with_name("fifo.jsonl"))
    report = world.json("diagnose")
    assert found(report) == []
    assert "transcripts" in report["capabilities"]["working"]
    blobs = [zlib.decompress(data) for (data,) in world.store().db.rows("SELECT data FROM blobs")]
    assert not any(b"parentUuid" in data for data in [*blobs, *snapshot(world.state).values()])


def _spaced(seconds, *records):
    times = (f"2026-01-01T00:00:{seconds * at:02}.000Z" for at in range(len(records)))
    return [record(*one, timestamp=time) for one, time in zip(records, times, strict=True)]


def _cut_middle(seconds, *more):
    first, second, *rest = _spaced(seconds, (1, None), (2, 1), (3, 2), *more)
    return b"".join([first, second[:40] + b"\n", *rest])


SKIPPED = "Claude Code resumes the session, and skips only what is damaged."
LEFT_OUT = "Every request of this session fails if that is sent. Recent releases of Claude Code leave it out."
BROKEN = "Claude Code resumes the session without the turns before line {}."
# What the real Claude Code shows, in benchmarks/resume.py.
RESUMES = {
    "a cut record between two that are close in time": (_cut_middle(2), SKIPPED),
    "a cut record between two that are far apart": (_cut_middle(3), BROKEN.format(3)),
    "the same, before a compaction": (_cut_middle(3, (4, None), (5, 4)), SKIPPED),
    "the same, on a branch that was left": (_cut_middle(3, (4, 1)), SKIPPED),
    "a cut record that is no turn": (LINES[0][:20] + b"\n" + b"".join(LINES[1:]), SKIPPED),
    "a cut last line": (CUT, SKIPPED),
    "NULs at the end": (WHOLE + b"\0" * 99, SKIPPED),
    "NULs after a record": (HEAD + LINES[4][:-1] + b"\0\n" + LINES[5], SKIPPED),
    "a result without its call": (HEAD + record(4, 3, [result("t9")]), LEFT_OUT),
    "links in a circle": (record(1, 2) + record(2, 1) + b"{\n", SKIPPED),
    "NULs before a record": (HEAD + b"\0" + LINES[4] + LINES[5], BROKEN.format(6)),
    "the last two on one line": (
        HEAD + LINES[4][:-1] + LINES[5],
        "Claude Code resumes the session without a whole record on line 5.",
    ),
}


@pytest.mark.parametrize(("damaged", "impact"), RESUMES.values(), ids=RESUMES)
def test_it_claims_only_what_claude_code_shows(world, damaged, impact):
    plant(world, damaged)
    [finding] = [one for one in world.json("diagnose")["findings"] if one["check"] == "transcripts"]
    assert finding["impact"] == impact


def _item(**payload):
    return json.dumps({"timestamp": "t", "type": "response_item", "payload": payload}).encode() + b"\n"


CALL, OUTPUT = _item(type="function_call", call_id="c1"), _item(type="function_call_output", call_id="c1")
CODEX_SKIPS = "Codex resumes the session, and skips only what is damaged."
CODEX_MISSES = "Codex resumes the session without a whole record on line 2."
ROLLOUTS = {
    "a cut last line": (CALL + OUTPUT[:50], None, CODEX_SKIPS),
    "a cut line in the middle": (CALL + CALL[:50] + b"\n" + OUTPUT, None, CODEX_SKIPS),
    "a line of NULs": (CALL + b"\0\0\n" + OUTPUT, None, CODEX_SKIPS),
    "two records on one line": (CALL + CALL[:-1] + OUTPUT, None, CODEX_SKIPS),
    "a cut first line": (CALL[:50] + b"\n" + CALL, None, "Codex does not resume the session."),
    "a record after a cut": (CALL + CALL[:9] + OUTPUT, CALL + CALL[:8] + b"\n" + OUTPUT, CODEX_MISSES),
    "a record amid NULs": (CALL + b"\0\0" + OUTPUT[:-1] + b"\0\0", CALL + b"\0\n" + OUTPUT + b"\0", CODEX_MISSES),
}


@pytest.mark.parametrize(("damaged", "right", "impact"), ROLLOUTS.values(), ids=ROLLOUTS)
def test_no_offset_moves_in_a_codex_rollout(world, damaged, right, impact):
    path = backdate(write(world.home / f".codex/sessions/2026/12/01/rollout-2026-{SESSION}.jsonl", damaged))
    [finding] = [one for one in world.json("diagnose")["findings"] if one["check"] == "transcripts"]
    assert (finding["impact"], finding["severity"]) == (impact, "info" if impact == CODEX_SKIPS else "warning")
    report = world.json("recover", "--yes", "--remedy", "mend-transcript")
    assert content(path) == (right or damaged) and len(content(path)) == len(damaged)
    assert codes(report) == ["transcript.damaged"] * ("does not" in impact)


def _hold_open(world, path):
    with path.open("ab") as file:
        return world.start(["sleep", "600"], stdout=file)


def _register(world, path):
    process = world.start(["sleep", "600"])
    write(world.home / f".claude/sessions/{process.pid}.json", json.dumps({"pid": process.pid, "sessionId": path.stem}))
    return process


def _agent(world, *arguments):
    program = world.base / "claude"
    program.symlink_to(shutil.which("sh"))
    process = world.start([program, "-c", "read line", *arguments], stdin=-1)
    wait_for(lambda: str(program) in psutil.Process(process.pid).cmdline())
    return process


def _resume(world, path):
    return _agent(world, "--resume", path.stem)


def _run_in_the_project(world, path):
    process = _agent(world)
    path.write_bytes(BREAK.replace(b"/work/shop", os.fsencode(world.project)))
    os.utime(path, (psutil.Process(process.pid).create_time() + 0.01,) * 2)
    return process


@pytest.mark.parametrize("own", [_hold_open, _register, _resume, _run_in_the_project])
def test_a_live_transcript_is_never_mended(world, own):
    world.settings('[transcripts]\nquiet_seconds = 0\n[remedies]\nmend-transcript = "auto"\n')
    path = plant(world, BREAK, name=uuid.uuid4())
    process = own(world, path)
    before = content(path)
    report = world.json("recover", "--yes", "--only", path)
    assert (found(report), report["actions"], content(path)) == (["transcript.live"], [], before)
    process.kill()
    process.wait()
    world.run("recover")
    assert content(path) == before.replace(LINES[4][:40] + b"\n", b"").replace(b'Uuid":"u4"', b'Uuid":"u3"')


def test_neither_a_mend_nor_its_undo_copies_it_into_the_history(world):
    path = plant(world, BREAK)
    world.run("recover", "--yes")
    assert content(path) != BREAK
    world.run("undo")
    assert content(path) == BREAK and not list(world.store().db.rows("SELECT 1 FROM blobs"))


def test_one_written_just_now_waits(world):
    path = plant(world, BREAK, age=2)
    report = world.json("recover", "--yes")
    assert (found(report), report["actions"], content(path)) == (["transcript.damaged"], [], BREAK)


def test_a_session_that_starts_while_the_person_decides_keeps_its_transcript(world):
    path = plant(world, BREAK)
    report = recover(Session(world.project), RecoverOptions(ask=lambda *_: bool(_register(world, path))))
    assert ([action.outcome for action in report.actions], content(path)) == (["failed"], BREAK)


def bytes_read_by(work):
    need(os.path.exists("/proc/self/io"), "/proc/self/io")
    before = psutil.Process().io_counters().read_chars
    work()
    return psutil.Process().io_counters().read_chars - before


def test_a_large_one_is_read_once_and_can_be_mended_and_undone(world):
    bulk = b"".join(record(n, n - 1, "x" * 2**19) for n in range(6, 76))
    path = plant(world, WHOLE + bulk)
    assert bytes_read_by(lambda: world.run("diagnose")) > 32 * 2**20
    assert bytes_read_by(lambda: world.run("diagnose")) < 2**19
    with path.open("ab") as file:
        file.write(record(76, 75))
    assert bytes_read_by(lambda: world.run("diagnose")) < 2**21

    with path.open("ab") as file:
        file.write(record(77, 999))
    damaged = content(backdate(path))
    world.settings("[transcripts]\nmax_mib = 32\n")
    assert world.json("recover", "--yes")["actions"] == []
    world.settings("")
    world.run("recover", "--yes")
    assert content(path) == WHOLE + bulk + record(76, 75) + record(77, 76)
    world.run("undo")
    assert content(path) == damaged


def test_past_the_budget_only_the_ends_are_checked_until_it_is_raised(world):
    world.settings("[transcripts]\nread_mib = 0.02\n")
    bulk = WHOLE + record(6, 5, "x" * 20_000)
    plant(world, bulk, "newest", age=100)
    plant(world, WHOLE + record(6, 99), "small", age=9000)
    plant(world, bulk + b'{"cut', "cut", age=9000)
    plant(world, bulk + record(7, 99), "hidden", age=9000)

    def damaged():
        return sorted(
            os.path.basename(one["path"] or "skimmed")
            for one in world.json("diagnose")["findings"]
            if one["check"] == "transcripts"
        )

    assert {"cut.jsonl", "skimmed"} <= set(damaged())
    world.settings("")
    assert damaged() == ["cut.jsonl", "hidden.jsonl", "small.jsonl"]


def test_later_runs_read_what_was_skimmed_but_a_repeated_one_does_not(world, monkeypatch):
    world.settings("[transcripts]\nread_mib = 0.01\n")
    bulk = WHOLE + record(6, 5, "x" * 20_000)
    for age in (100, 200):
        plant(world, bulk, f"sound-{age}", age=age)
    plant(world, bulk + record(7, 99), "hidden", age=9000)
    assert [found(world.json("diagnose")) for _ in range(4)] == [["transcript.skimmed"]] * 4
    monkeypatch.setattr(index, "_CATCH_UP_EVERY_SECONDS", 0)
    world.run("diagnose")
    assert found(world.json("diagnose")) == ["transcript.damaged"]


def test_the_daemon_finds_damage_through_a_child(world):
    plant(world, BREAK)
    driven.start(world).wait_for_log("transcript.damaged")


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, len(WHOLE)), st.integers(0, 300), st.booleans()), min_size=1, max_size=3))
def test_after_any_crash_the_mend_is_sound_and_invents_no_record(cuts):
    data = WHOLE
    for start, length, is_zeroed in cuts:
        data = data[:start] + b"\0" * length + data[start + length :] if is_zeroed else data[:start] + LINES[-1]
    fixed = io.BytesIO(mended(data, TRANSCRIPT)).readlines()
    assert Reading(TRANSCRIPT).read(fixed).faults == {}
    originals = [{**json.loads(line), "parentUuid": None} for line in LINES]
    assert all({**json.loads(line), "parentUuid": None} in originals for line in fixed)
