"""In a long JSON text the checker reads little more than the damaged part, and still sees all that matters there."""

import json

import pytest

from fallbacks import Format, checker, salvage

PROJECTS = {f"/work/{n}": {"history": [{"display": f"task {n} {m}"} for m in range(20)]} for n in range(100)}
PROJECTS["/work/50"] = {"env": {"A": "1"}, "tools": ["Read"]}
WHOLE = json.dumps({"projects": PROJECTS, "last": True}, indent=2)


@pytest.mark.parametrize("old", [None, WHOLE.replace("true", "false").encode()], ids=["alone", "with history"])
def test_a_gap_costs_what_it_covers(monkeypatch, old):
    read, lengths = checker.read_bracketed, []
    monkeypatch.setattr(
        checker, "read_bracketed", lambda outline, text, *more: (lengths.append(len(text)), read(outline, text, *more))
    )
    result = salvage(WHOLE.replace('"task 70 3"', "\0" * 11).encode(), "json", old)
    assert json.loads(result.text)["projects"]["/work/99"] == PROJECTS["/work/99"] and result.lost
    assert 0 < max(lengths) < len(WHOLE) / 10


def test_a_wrong_mend_is_caught_at_its_line():
    damaged = WHOLE.replace('"A": "1"\n      },', '"A": "1",')
    wrong = damaged.replace('"Read"\n      ]', '"Read"\n      ]}')
    assert json.loads(wrong)["projects"]["/work/50"]["env"]["tools"] == ["Read"]
    verdict = checker.check(damaged, wrong, Format.JSON)
    assert min(one.line for one in verdict.misplaced) == damaged[: damaged.index('"Read"')].count("\n") + 1
    mended = salvage(damaged.encode(), "json", WHOLE.replace("true", "false").encode())
    assert (mended.complete, mended.text) == (True, damaged.replace('"1",', '"1"},'))
    assert salvage(damaged.encode(), "json").ambiguous
    assert salvage(WHOLE.replace('"1"\n      },', '"1"\n      ,').encode(), "json").text == WHOLE


def test_a_key_that_is_doubled_far_away_is_caught():
    damaged = WHOLE.replace('\n  },\n  "last"', ',\n  "/work/3"')
    assert checker.check(damaged, damaged + "}", Format.JSON).misplaced
