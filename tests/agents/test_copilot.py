"""The files and events here are model-written. `benchmarks/copilot.py` holds the same against the real Copilot CLI."""

import json
import os

import pytest

from healthd.agents.copilot import AGENT
from healthd.hooks.loop_calls import Call
from healthd.hooks.senders import in_usual_words
from tests.support.agent_samples import age, finding
from tests.support.world import codes, content, snapshot, write

SESSION = "0b6f1c1e-52a4-4c0e-9d53-7d1a1c3e9f00"
LINES = [
    json.dumps({"type": kind, "data": {"content": "a b"}, "id": f"e{at}", "parentId": f"e{at - 1}"}).encode() + b"\n"
    for at, kind in enumerate(["session.start", "user.message", "assistant.message"])
]
WHOLE = b"".join(LINES)


@pytest.fixture
def folder(world):
    config = f'// Managed\n{{"trustedFolders": ["{world.project}"], "copilotTokens": {{"a": "walnut"}}}}'
    write(world.home / ".copilot/config.json", config).chmod(0o600)
    return world.home / ".copilot"


def test_a_github_folder_alone_is_no_layout(world):
    for name in ("workflows/ci.yml", "hooks/pre-commit", "CODEOWNERS"):
        write(world.project / ".github" / name, "a: 1\n")
    assert world.json("diagnose")["layouts"] == []


def test_only_the_users_configs_may_have_comments_commas_and_a_bom(world, folder):
    text = '\ufeff// Mine\r\n{"hooks": {},}'
    for name in ("settings.json", "mcp-config.json"):
        write(folder / name, text)
    assert codes(world.json("diagnose")) == []
    age(path := write(world.project / ".github/copilot/settings.json", text))
    assert finding(world.json("diagnose"), "config.syntax")["path"] == str(path)


def test_what_servers_and_hooks_name_is_looked_for(world):
    write(world.project / ".github/mcp.json", json.dumps({"shop": {"type": "local", "command": "./gone"}}))
    hooks = [
        {"bash": "./a.sh"},
        {"command": "./b.sh", "cwd": "scripts", "timeoutSec": 5},
        {"bash": "./c.sh", "cwd": "scripts"},
    ]
    write(world.project / ".github/hooks/a.json", json.dumps({"version": 1, "hooks": {"sessionStart": hooks}}))
    found = [one["path"] for one in world.json("diagnose")["findings"] if one["severity"] != "info"]
    assert sorted(map(os.path.basename, found)) == ["a.sh", "gone"]


def test_its_folder_comes_back_without_credentials_or_sessions(world, folder):
    for name in ("copilot-instructions.md", "agents/a.agent.md", "skills/b/SKILL.md", "extensions/c/extension.mjs"):
        write(folder / name, "---\ndescription: Mine\n---\nUse tabs.\n")
    precious = {name: data for name, data in snapshot(folder).items() if name != "config.json"}
    for name in ("mcp-secrets/a", "mcp-oauth-config/a.json", "logs/process-1.log", "session-state/a/plan.md"):
        write(folder / name, "{}")
    assert codes(world.json("diagnose")) == []
    folder.rename(world.base / "away")
    assert codes(world.json("diagnose"))
    world.run("recover", "--yes")
    assert snapshot(folder) == precious


@pytest.mark.parametrize(
    ("damaged", "impact"),
    [
        (WHOLE + bytes(99), "resumes the session,"),
        (LINES[0] + LINES[1][:30] + LINES[1] + LINES[2], "without a whole record on line 2"),
        (WHOLE.replace(b"a b", "a\u2028b".encode(), 1), "does not resume"),
        (bytes(9) + WHOLE, "does not resume"),
    ],
    ids=["trailing NULs", "spliced", "U+2028", "first line"],
)
def test_a_damaged_session_is_mended_on_consent(world, folder, damaged, impact):
    age(events := write(folder / "session-state" / SESSION / "events.jsonl", damaged))
    assert impact in finding(world.json("diagnose"), "transcript.damaged")["impact"]
    world.run("recover")
    assert content(events) == damaged
    world.run("recover", "--yes")
    assert [json.loads(line)["id"] for line in events.read_text().splitlines()] == ["e0", "e1", "e2"]


def test_a_raw_line_separator_is_no_damage_once_a_release_reads_it(world, folder):
    (world.home / ".cache/copilot/pkg/linux-x64/1.0.102").mkdir(parents=True)
    age(write(folder / "session-state" / SESSION / "events.jsonl", WHOLE.replace(b"a b", "a\u2028b".encode())))
    assert codes(world.json("diagnose")) == []


def test_a_session_is_left_alone_until_the_owner_of_its_lock_has_died(world, folder):
    process = world.start(["sleep", "60"])
    age(events := write(folder / "session-state" / SESSION / "events.jsonl", WHOLE + bytes(9)))
    lock = write(events.with_name(f"inuse.{process.pid}.lock"), f"{process.pid}\n")
    world.run("recover", "--yes")
    assert lock.exists() and content(events) != WHOLE
    process.kill()
    process.wait()
    assert "lock.stale" in codes(world.json("diagnose"))
    world.run("recover", "--yes")
    assert not lock.exists() and content(events) == WHOLE


def test_its_projects_are_listed(world, folder):
    write(folder / "permissions-config.json", '{"locations": {"/approved": {}}}')
    write(folder / "session-state/a/workspace.yaml", "cwd: /café/src\r\ngit_root: /café\r\n")
    write(folder / "session-state/b/workspace.yaml", bytes(9))
    listed = [one for kind in AGENT.project_lists(world.home) for one in kind.read(kind.path)]
    assert listed == [str(world.project), "/approved", "/café"]


def test_integration_keeps_a_bare_file_of_servers_bare_and_is_taken_back(world, folder):
    servers = write(world.project / ".github/mcp.json", '{"shop": {"command": "true"}}\n')
    write(folder / "mcp-config.json", '\ufeff// Mine\n{"mcpServers": {"a": {"command": "true"},},}')
    before = snapshot(world.home), snapshot(world.project)
    for where in ([], ["--project"]):
        assert world.run("integrate", "copilot", *where).status == 0
    assert [*json.loads(servers.read_text())] == ["shop", "healthd"] and codes(world.json("diagnose")) == []
    for where in ([], ["--project"]):
        world.run("integrate", "copilot", "--remove", *where)
    assert (snapshot(world.home), snapshot(world.project)) == before


@pytest.mark.parametrize("in_camel_case", [False, True])
@pytest.mark.parametrize(
    ("output", "has_failed"),
    [
        ("Error: FAILED\n<shellId: 0 completed with exit code 0>", False),
        ("Exit code 1\n<shellId: 0 completed with exit code 0>", False),
        ("oh\n<shellId: 7 completed with exit code 3>", True),
    ],
)
def test_a_commands_status_is_read_from_its_last_line(output, has_failed, in_camel_case):
    event = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_result": {"text_result_for_llm": output}}
    if in_camel_case:
        event = {"toolName": "bash", "toolArgs": '{"command": "make"}', "toolResult": {"textResultForLlm": output}}
    call = Call(in_usual_words(AGENT.hooks._asdict(), event))
    assert (call.command, call.has_failed()) == ("make", has_failed) and "shellId" not in call.output()


def test_claude_codes_hook_answers_it_in_its_own_form_and_once_beside_its_own(world):
    write(world.project / ".claude/agents/a.md", "No front matter.\n")
    world.run("diagnose")

    def told(agent, name, **more):
        event = {"hook_event_name": name, "session_id": SESSION, "cwd": str(world.project), **more}
        return json.loads(world.spawn("hook", agent, "--project", input=json.dumps(event)).out or "{}")

    assert [*told("claude", "SessionStart", transcript_path="a", timestamp="0")] == ["hookSpecificOutput"]
    assert "degraded" in told("claude", "SessionStart", timestamp="1")["additionalContext"]
    assert told("copilot", "SessionStart", timestamp="1") == {}
    failure = {"tool_name": "Edit", "tool_input": {"path": "a"}, "error": "No match found", "timestamp": "2"}
    said = [told(agent, "PostToolUseFailure", **failure) for _ in range(3) for agent in ("claude", "copilot")]
    assert [bool(one) for one in said] == [False] * 4 + [True, False] and "loop" in said[4]["additionalContext"]
    # It is resumed, with other hooks.
    assert told("copilot", "SessionStart", timestamp="3", source="resume")
