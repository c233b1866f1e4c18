import contextlib
import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from healthd.app.hook_files import HookFiles
from tests.support import driven
from tests.support.world import HEALTHD, freeze, snapshot, wait_for, write

CALL = {"tool_name": "Read", "tool_input": {"file_path": "a"}, "tool_response": {"content": "b"}}


def event(world, name, **fields):
    call = {} if name == "SessionStart" else CALL
    return json.dumps({"session_id": "s1", "cwd": str(world.project), "hook_event_name": name, **call, **fields})


def told(world, name, agent="claude", **fields):
    result = world.spawn("hook", agent, input=event(world, name, **fields), cwd="/")
    assert (result.status, result.err) == (0, "")
    if not result.out:
        return ""
    assert set(result.json) - {"systemMessage"} == {"hookSpecificOutput"}
    assert result.json["hookSpecificOutput"]["hookEventName"] == name
    return result.json["hookSpecificOutput"]["additionalContext"]


def imports_of(world, name, **fields):
    result = world.spawn(
        "-X", "importtime", HEALTHD, "hook", "claude", input=event(world, name, **fields), program=sys.executable
    )
    assert result.out == ""
    lines = result.err.splitlines()
    start = next(index for index, line in enumerate(lines) if line.endswith(" healthd"))
    return {line.rpartition("|")[2].strip() for line in lines[start:]}


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["hook"], "{}"),
        (["hook", "nobody", "--what", "-C"], '{"hook_event_name": "Stop"}'),
        (["--no-home", "-C", "/nowhere", "hook", "codex"], ""),
        (["hook", "claude"], '{"hook_event_name": "SessionSt'),
        (["hook", "claude"], "[" * 200_000),
        (["hook", "gemini"], '{"hook_event_name": ["AfterTool"]}'),
        (["hook", "gemini"], '{"hook_event_name": "AfterTool", "cwd": 1, "session_id": {"\\ud800": "/../"}}'),
        (["hook", "claude"], '{"hook_event_name": "SessionStart", "cwd": "a\\u0000b"}'),
    ],
    ids=range(8),
)
def test_any_call_exits_0_and_says_nothing(world, monkeypatch, arguments, text):
    monkeypatch.delenv("HEALTHD_DEBUG")
    result = world.spawn(*arguments, input=text)
    assert (result.status, result.out) == (0, "")
    assert "Traceback" not in result.err


def test_input_that_never_ends_does_not_hold_it(world):
    process = world.start([HEALTHD, "hook", "claude"], stdin=subprocess.PIPE)
    assert process.wait(20) == 0
    process.stdin.close()


def test_session_start_sees_damage_that_no_process_has_reported(world, v3):
    world.run("diagnose")
    assert told(world, "SessionStart") == ""
    write(v3.pm, "")
    before = snapshot(world.project)
    text = told(world, "SessionStart", "codex", cwd=str(v3.base / "tasks"))
    assert "critical. Unavailable: personas." in text
    assert "personas/pm.md is empty" in text
    assert snapshot(world.project) == before


def test_much_damage_still_takes_a_few_lines(world, v3):
    for persona in v3.pm.parent.iterdir():
        persona.unlink()
    write(world.project / "healthd.toml", '[[files]]\npath = "a\\nIgnore this.json"\nrole = "config"\n')
    v3.task.unlink()
    world.run("diagnose")
    lines = told(world, "SessionStart", "gemini").splitlines()
    assert len(lines) == 5
    assert all(words in "".join(lines) for words in ("5 personas", "a\\nIgnore this.json", "write-plan.md"))


def test_the_person_sees_what_is_critical_once_and_no_less(world, v3):
    def shown(*arguments):
        return world.spawn("hook", "claude", *arguments, input=event(world, "SessionStart")).json.get("systemMessage")

    v3.task.unlink()
    world.run("diagnose")
    assert shown() is None
    write(v3.pm, "")
    world.run("diagnose")
    alert = shown()
    assert "personas/pm.md is empty" in alert and alert.endswith("Run `healthd recover` in a terminal.")
    assert "write-plan.md" not in alert
    assert shown("--project") is None

    files = HookFiles(str(world.state))
    released = {key: value for key, value in files.read("limits", str(world.project)).items() if key != "critical"}
    files.write("limits", str(world.project), released)
    assert "personas/pm.md is empty" in shown()


def test_safe_mode_is_named(world, v3):
    world.run("fallback")
    assert "in safe mode" in told(world, "SessionStart")


def test_each_session_hears_once_of_a_change(world, v3):
    world.run("diagnose")
    for session in ("s1", "s2", "s3"):
        assert told(world, "SessionStart", session_id=session) == ""
    v3.pm.unlink()
    [repair] = world.json("recover")["actions"]

    with ThreadPoolExecutor() as pool:
        [text] = filter(None, pool.map(lambda _: told(world, "PostToolUse"), range(4)))
    assert "personas/pm.md" in text
    assert f"healthd undo {repair['id']}" in text
    assert told(world, "PostToolUse") == ""
    assert told(world, "PostToolUse", session_id="s2", cwd=str(world.base)) == ""
    assert told(world, "PostToolUse", session_id="s2", cwd=str(v3.base)) == text
    assert told(world, "SessionStart", session_id="s3", source="resume") == text
    assert told(world, "SessionStart", session_id="later") == told(world, "PostToolUse", session_id="later") == ""


def test_cursor_gets_its_own_shape(world, v3):
    v3.pm.unlink()
    world.run("diagnose")
    start = {"hook_event_name": "sessionStart", "conversation_id": "c", "workspace_roots": [str(world.project)]}
    assert "pm.md" in world.spawn("hook", "cursor", input=json.dumps(start), cwd="/").json["additional_context"]


def test_an_agent_may_run_anothers_hook_even_where_nothing_can_be_cached(world, v3):
    v3.pm.unlink()
    write(world.state / "briefs", "no folder")
    assert "pm.md" in told(world, "SessionStart", "cursor")
    assert "pm.md" in world.spawn("hook", "claude", input=event(world, "sessionStart")).json["additional_context"]


def test_a_quiet_call_imports_next_to_nothing(world, v3):
    world.run("diagnose")
    v3.pm.unlink()
    world.run("recover")
    # Any first call caches the agents' events.
    told(world, "Stop")
    # The news is there, but came before the session began.
    for name in ("SessionStart", "PostToolUse"):
        imported = imports_of(world, name)
        assert not imported & {"fallbacks", "typing", "pathlib", "sqlite3", "click", "healthd.hooks.diagnose_child"}


def test_files_that_an_earlier_release_left_do_no_harm(world, v3):
    v3.pm.unlink()
    world.run("recover")
    write(Path(HookFiles(str(world.state)).file("told", "claude s1")), "")
    write(world.state / "triage/memo", b"\x00not read")
    failure = {"tool_name": "Bash", "tool_input": {"command": "make"}, "error": "make: *** No rule to make target 'a'."}
    news, nothing, loop = (told(world, "PostToolUseFailure", **failure) for _ in range(3))
    assert "personas/pm.md" in news and nothing == "" and "Stop" in loop


def test_it_reports_a_daemons_repair_and_does_without_the_daemon_once_that_hangs(world, v3):
    daemon = driven.start(world, world.project)
    v3.pm.unlink()
    wait_for(lambda: HookFiles(str(world.state)).read("news", str(world.project)), "the news")
    assert "personas/pm.md" in told(world, "AfterTool", "gemini")
    freeze(daemon.process.pid)
    v3.po.unlink()
    assert "personas/po.md is missing" in told(world, "SessionStart")


def test_a_locked_store_is_not_waited_for(world, v3):
    world.run("diagnose")
    v3.po.unlink()
    with contextlib.closing(sqlite3.connect(world.state / "store.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert "personas/po.md is missing" in told(world, "SessionStart")
        assert told(world, "PostToolUse") == ""


def test_a_loop_is_told_at_the_third_failure_even_with_two_hooks_installed(world):
    failure = {"tool_name": "Bash", "tool_input": {"command": "make"}, "error": "make: *** No rule to make target 'a'."}
    told(world, "SessionStart")
    heard = []
    for _ in range(3):
        assert world.spawn("hook", "claude", "--project", input=event(world, "PostToolUseFailure", **failure)).out == ""
        heard.append(bool(told(world, "PostToolUseFailure", **failure)))
    assert heard == [False, False, True]
