"""JSON that was saved as JSON Lines."""

import json

import pytest

from fallbacks import parse, salvage
from fallbacks.salvaging import spread_records
from tests.support.world import write

RECORDS = [{"id": n, "tags": ["x", "a,\n  b"], "steps": [{"n": n}, {"é": None}]} for n in range(3)]
LINES = [json.dumps(one) for one in RECORDS]
SAVED = {
    "array": json.dumps(RECORDS, indent=2) + "\n",
    "array with tabs, CRLF and a mark": "\ufeff" + json.dumps(RECORDS, indent="\t").replace("\n", "\r\n"),
    "array without indents": json.dumps(RECORDS, indent=0),
    "an item to a line": "[\n" + ",\n".join(LINES) + "\n]\n",
    "brackets beside the items": "[" + ",\n".join(LINES) + "]\n",
    "braces back to back": "[" + ", ".join(json.dumps(one, indent=2) for one in RECORDS) + "]\n",
    "array, then a record": json.dumps(RECORDS[:2], indent=2) + f"\n{LINES[2]}\n",
    "records": "".join(json.dumps(one, indent=2) + "\n" for one in RECORDS),
    "records without indents": "\n\n".join(json.dumps(one, indent=0) for one in RECORDS),
    "one record among lines": f"{LINES[0]}\n{json.dumps(RECORDS[1], indent=4)}\n{LINES[2]}\n",
    "a slip in an item": json.dumps(RECORDS, indent=2).replace('"id": 1,', '"id": 1'),
    "a fenced array": f"```json\n{json.dumps(RECORDS, indent=2)}\n```\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_each_record_gets_a_line(world, name):
    result = salvage(SAVED[name].encode(), "jsonl")
    assert (parse(result.data, "jsonl"), result.lost) == (RECORDS, ())
    assert world.run("salvage", write(world.project / "a.jsonl", SAVED[name])).out == result.text


@pytest.mark.parametrize("text", [SAVED["array"], SAVED["records"], SAVED["braces back to back"], json.dumps(RECORDS)])
def test_damage_costs_whole_records_and_no_part_becomes_one(text):
    for at in range(2, len(text) - 2, 3):
        for damaged in (text[:at], text[:at] + "\0\0" + text[at + 2 :]):
            result = salvage(damaged.encode(), "jsonl")
            kept = parse(result.data, "jsonl")
            assert all(one in RECORDS for one in kept), damaged
            assert result.lost or kept == RECORDS or text[:at].rstrip().endswith("\n}"), damaged


def test_reading_goes_on_at_the_next_item():
    result = salvage(SAVED["array"].replace('"id": 1', "\0" * 7).encode(), "jsonl")
    assert parse(result.data, "jsonl") == RECORDS[::2]
    assert result.lost == ("what is on lines 17 to 31 (NUL bytes)",)


def test_arrays_that_are_records_stay_records():
    assert salvage(b"[1, 2\n[3, 4]\n", "jsonl").text == "[3, 4]\n"
    assert salvage(b"[\n  1\n]\n[\n  2\n]\n", "jsonl").text == "[1]\n[2]\n"


def test_an_array_past_the_limit_is_refused_by_name(world, monkeypatch):
    monkeypatch.setattr(spread_records, "MAX_BYTES", 100)
    result = world.run("salvage", write(world.project / "a.jsonl", SAVED["array"]))
    assert (result.status, result.out) == (3, "") and "not JSON Lines but a JSON array" in result.err
