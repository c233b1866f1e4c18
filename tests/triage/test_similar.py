import json

import pytest

from healthd.triage.classify import classify
from healthd.triage.fixes import carried_over
from healthd.triage.subjects import Renaming, renaming
from tests.support.tool_calls import play
from tests.support.triage_scoring import EXAMPLES, load
from tests.support.world import write

FAILURES, SOLUTIONS = ".goodvibes/memory/failures.json", ".wren/error_solutions.json"
UNKNOWN = "<the package that provides glaze>"


def missing(name):
    return f"ModuleNotFoundError: No module named '{name}'"


def win(world, error, strategy):
    return world.json("attempt", "record", "--error", error, "--strategy", strategy, "--outcome", "passed")


def test_real_errors_are_similar_only_within_their_language():
    examples = load(EXAMPLES / "mistakes.jsonl")
    first, second = (
        [classify(one["text"]).root for one in examples if name in one["text"].lower()] for name in ("kiln", "glaze")
    )
    assert len(first) == len(second) > 15
    for earlier, error in zip(first, second, strict=True):
        change = renaming(earlier, error)
        assert "kiln" not in carried_over(f"install {change.old}", change).lower()
    # Python's four wordings, and Node's three.
    assert [sum(bool(renaming(earlier, error)) for earlier in first) for error in (second[0], second[3])] == [4, 3]


@pytest.mark.parametrize(
    ("error", "fix"),
    [
        (missing("NAME"), "pip install NAME"),
        ("Error: Cannot find module 'NAME'", "npm install --save-dev NAME"),
        ("bash: NAME: command not found", "apt-get install -y NAME"),
        ("a.go:2:8: no required module provides package example.com/NAME/errors", "go get example.com/NAME/errors"),
        ("KeyError: 'NAME'", "give NAME a default"),
        ("ReferenceError: NAME is not defined", "import NAME"),
    ],
)
def test_a_fix_is_offered_as_one_for_a_similar_error(world, error, fix):
    write(world.project / FAILURES, "[]")
    write(world.project / SOLUTIONS, "{}")
    win(world, error.replace("NAME", "kiln"), fix.replace("NAME", "kiln"))
    facts = world.json("triage", input=error.replace("NAME", "glaze"))
    text = facts["strategy"]["text"]
    assert f"won for a similar error ({error.replace('NAME', 'kiln')})" in text
    assert text.endswith(fix.replace("NAME", "glaze"))
    assert fix.replace("NAME", "kiln") not in json.dumps(facts)
    assert (facts["known"], [one["text"] for one in facts["advice"] if one["status"] == "similar"]) == ([], [text])


@pytest.mark.parametrize(
    ("old", "fix", "expected"),
    [
        ("yaml", "Install PyYAML.", f"Install {UNKNOWN}."),
        ("cv2", "uv add opencv-python numpy && uv sync", f"uv add {UNKNOWN} && uv sync"),
        ("PIL", "Added Pillow to requirements.txt", f"Added {UNKNOWN} to requirements.txt"),
        ("bs4", "ran `pip install -U 'beautifulsoup4>=4'` again", f"ran `pip install -U {UNKNOWN}` again"),
        ("kiln", "pip install kiln==1.2 and rerun", "pip install glaze and rerun"),
        ("kiln.fire", "install the kiln package into the venv", "install the glaze package into the venv"),
        ("kiln", "npm i -D @types/kiln", "npm i -D @types/glaze"),
        ("yaml", "PyYAML was not in the image", f"{UNKNOWN} was not in the image"),
        ("kiln", "pip install -r requirements.txt", None),
        ("kiln", "pip install -e .", None),
        ("kiln", "pip install '.[dev]'", None),
        ("kiln", "reinstall node_modules", None),
        ("kiln", "install the workspace dependencies", None),
        ("PIL", "install pillow and its dependencies", f"install {UNKNOWN} and its dependencies"),
        ("kiln", "pip install kiln gunicorn", "pip install glaze"),
        (
            "PIL",
            "pip install pillow, then add it to requirements.txt",
            f"pip install {UNKNOWN}, then add it to requirements.txt",
        ),
        ("kiln", "activate the venv, then npm install", None),
        ("kiln", "add src to PYTHONPATH", None),
        ("kiln", "install the missing dependencies", None),
    ],
)
def test_nothing_that_was_installed_for_the_first_is_left(old, fix, expected):
    assert carried_over(fix, Renaming(old, "glaze", is_dependency=True)) == (expected or fix)


@pytest.mark.parametrize(
    ("earlier", "error"),
    [
        (missing("a"), "Error: Cannot find module 'b'"),
        ("Error: Cannot find module './a'", "Error: Cannot find module 'b'"),
        ("error: connection refused", "error: connection reset"),
        ("HTTP 404 for 'a'", "HTTP 500 for 'a'"),
        ("requests.ReadError: x", "requests.WriteError: x"),
        ("'NoneType' object has no attribute 'x'", "'str' object has no attribute 'x'"),
    ],
)
def test_errors_that_differ_in_more_than_a_name(earlier, error):
    assert renaming(earlier, error) is None


@pytest.mark.parametrize(
    ("name", "document"),
    [
        (FAILURES, [{"error": missing("kiln"), "resolution": "pip install kiln"}]),
        (
            FAILURES,
            [{"error": "kiln was absent", "resolution": "pip install kiln", "keywords": ["ModuleNotFoundError"]}],
        ),
        (
            SOLUTIONS,
            {"k": {"error_type": "import_missing", "key_identifiers": ["kiln"], "best_strategy": "pip install kiln"}},
        ),
    ],
)
def test_another_tools_fix_is_offered_too(world, name, document):
    write(world.project / name, json.dumps(document))
    out = world.run("triage", input=missing("glaze")).out
    assert "won for a similar error" in out
    assert "install kiln" not in out and "Worked before" not in out


def test_it_gives_way_once_it_has_failed_or_this_error_has_its_own_fix(world):
    win(world, missing("kiln"), "pip install kiln")
    world.json("triage", input=missing("glaze"))
    failed = world.json("attempt", "record", "--strategy", "pip install glaze", "--outcome", "failed")
    assert "similar" not in json.dumps(failed)
    win(world, missing("glaze"), "uv sync")
    assert world.json("triage", input=missing("glaze"))["strategy"]["text"] == "uv sync"


def test_a_loops_warning_offers_it(world):
    win(world, missing("kiln"), "pip install kiln")
    said = play(world, [("python app.py", missing("glaze"))] * 3)[-1]
    assert all(part in said for part in ("nothing on record", "similar error", "pip install glaze"))
