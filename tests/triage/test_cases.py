import json
import time
from pathlib import Path

import pytest

from healthd.learning.lessons import Lesson, Lessons
from healthd.triage import advice
from tests.support.memory.rig import Reference, name_server
from tests.support.tool_calls import play
from tests.support.world import snapshot, write

ERROR = "ModuleNotFoundError: No module named 'yamlx'"


def record(world, strategy, outcome, *more):
    return world.json("attempt", "record", "--strategy", strategy, "--outcome", outcome, *more)


@pytest.mark.parametrize(("policy", "allowed"), [("default", 3), ("hive", 2), ("wren", 5)])
def test_attempts_climb_the_levels_and_end_in_a_report(world, policy, allowed):
    world.settings(f'[triage]\npolicy = "{policy}"')
    world.json("triage", input=ERROR)
    answers = [record(world, f"fix {number}", "failed", "--file", "app.py") for number in range(allowed)]
    assert [one["action"] for one in answers] == ["fix"] * (allowed - 1) + ["blocked"]
    assert [one["strategy"]["level"] for one in answers[:-1]] == list(range(2, allowed + 1))
    report = Path(answers[-1]["report"]["path"]).read_text()
    assert all(part in report for part in ("BLOCKED", ERROR, "fix 1: failed", "Likely cause", "Next steps", "- app.py"))
    assert answers[-1]["state"] == "unresolved"


def test_a_fix_is_known_only_once_the_failing_command_has_passed(world):
    world.json("triage", "--command", "python app.py", input=ERROR)
    assert record(world, "install it", "passed", "--command", "pip install yamlx")["action"] == "verify"
    assert world.json("triage", input=ERROR)["known"] == []
    done = record(world, "install it", "passed", "--command", "python app.py")
    again = world.json("triage", input=ERROR)
    assert [one["resolution"] for one in again["known"]] == [again["strategy"]["text"]] == ["install it"]
    assert world.json("triage", input=ERROR.replace("yamlx", "tomlx"))["known"] == []
    assert world.json("attempt", "rate", done["id"], 5)["rating"] == 5
    assert record(world, "install it", "failed")["strategy"]["name"] == "nearby approach"


@pytest.mark.parametrize(("tool", "avoid"), [("mcp__db__query", "mcp__db__query"), ("Bash", None)])
def test_three_failures_advise_another_way_but_never_another_shell(world, tool, avoid):
    answers = [world.json("triage", "--command", tool, input=f"error: no table {name}") for name in "abc"]
    assert [one["avoid"] for one in answers] == [None, None, avoid]


def test_credentials_escalate_at_once_and_the_secret_is_kept_nowhere(world):
    secret = "sk-" + "a1B2" * 8
    facts = world.json("triage", "--command", f"ask --api-key {secret}", input=f"Error: 401 Unauthorized: {secret}")
    assert (facts["action"], facts["escalate"]) == ("escalate", "credentials")
    assert "The user must" in facts["reason"]
    assert secret not in json.dumps(facts) + str(snapshot(world.state))


def test_another_machines_lesson_is_advised(world):
    signature = world.json("triage", input=ERROR)["signature"]
    lesson = Lesson("a1", "triage", signature, "uv sync", time.time(), 1.0, True, None, False, None, 1)
    Lessons(world.store()).adopt([lesson])
    assert world.json("triage", input=ERROR)["strategy"]["text"] == "uv sync"


def test_the_memory_server_is_asked(world, monkeypatch):
    monkeypatch.setattr(advice, "_MEMORY_SECONDS", 60)
    name_server(world, Reference(world).entry)
    world.run("trust", "--yes")
    note = 'error: relation "orders" does not exist. Run the migrations first.'
    assert world.run("memory", "add", note).status == 0
    facts = world.json("triage", input='10:02:11 db.js:4:1 error: relation "orders" does not exist')
    assert [(one["source"], one["resolution"]) for one in facts["known"]] == [("memory", note)]


def test_an_agent_raises_a_change_of_scope(world):
    facts = world.json("attempt", "escalate", "scope", "This needs a migration.")
    assert facts["escalate"] == "scope"
    assert "This needs a migration." in facts["report"]["text"]


def test_it_answers_without_a_store(world):
    write(world.state / "triage", "in the way")
    facts = world.json("triage", "--command", "cp a b", input="cp: error writing 'b': No space left on device")
    assert facts["action"] == "escalate"
    assert "not recorded" in " ".join(facts["notes"])


@pytest.mark.parametrize(
    ("transcript", "broken"),
    [
        ("TypeError: x\nRUNTIME_ERROR\nread .goodvibes/memory/failures.json\nfixed\nUpdated failures.json", []),
        ("TypeError: x\n" + "\n" * 20 + "RUNTIME_ERROR", ["categorised", "looked-up"]),
        ("It is working now.", ["logged"]),
        ("Attempt 3 did not help. I cannot complete this.", ["escalated"]),
    ],
)
def test_audit(world, transcript, broken):
    result = world.run("attempt", "audit", write(world.base / "a transcript", transcript), "--json")
    assert ([one["rule"] for one in result.json["violations"]], result.status) == (broken, int(bool(broken)))


def test_a_report_begins_with_the_tasks_status_wherever_it_is_shown(world):
    denied = "cat: a: Permission denied"
    report = world.json("triage", input=denied)["report"]
    shown = [
        report["text"],
        Path(report["path"]).read_text(),
        world.run("triage", input=denied).out,
        world.run("attempt", "record", "--strategy", "a", "--outcome", "failed").out,
        world.run("attempt", "escalate", "scope", "It is larger.").out,
        world.spawn("exec", "--", "sh", "-c", f"echo {denied}; false").err.lstrip("\n"),
        play(world, [("python app.py", ERROR)] * 4)[-1],
    ]
    assert {text.partition("\n")[0] for text in shown} == {"## Task Status: BLOCKED"}
