import json
import os
import subprocess
import tomllib

import pytest
from mcp import StdioServerParameters
from mcp.types import ElicitResult

from healthd.mcp_server.server import Place, build
from tests.support import driven, http
from tests.support.mcp_calls import call, either_protocol, person, with_client
from tests.support.needs import need_program, npm_install
from tests.support.world import HEALTHD, codes, content, snapshot, write

INSPECTOR = "@modelcontextprotocol/inspector-cli@1.0.5"


@pytest.fixture
def wiped(world, v3):
    """One repair that is automatic, and one that needs consent."""
    v3.good = v3.po.read_bytes()
    world.run("diagnose")
    v3.pm.unlink()
    write(v3.po, "# Gone\n")
    return v3


def outcomes(report):
    return {os.path.basename(action["path"]): action["outcome"] for action in report["actions"]}


def test_the_installed_server_gives_the_command_lines_findings(world, wiped):
    expected = world.json("diagnose")
    assert codes(expected) == ["persona.missing", "persona.wiped"]

    async def work(client):
        prompts = [prompt.name for prompt in (await client.list_prompts()).prompts]
        texts = {name: (await client.get_prompt(name)).messages[0].content.text for name in prompts}
        return (await client.list_tools()).tools, texts, await client.call_tool("diagnose")

    server = StdioServerParameters(command=HEALTHD, args=["mcp", "-C", "${workspaceFolder}"], env=dict(os.environ))
    tools, prompts, result = with_client(server, work)
    assert {tool.name for tool in tools} == {
        "diagnose",
        "recover",
        "fallback",
        "diff",
        "restore",
        "resolve",
        "consult",
        "triage",
        "attempt",
    }
    [recover] = [tool for tool in tools if tool.name == "recover"]
    assert list(recover.input_schema["properties"]) == ["dry_run", "only", "remedy"]
    assert list(prompts) == ["diagnose", "recover", "fallback"]
    assert all(f"Call the `{name}` tool" in text for name, text in prompts.items())
    assert result.structured_content == expected


def test_the_inspector_and_http_give_them_too(world, wiped):
    world.run("pause")
    driven.start(world, world.project)
    expected = world.json("diagnose")["findings"]
    assert codes({"findings": expected}) == ["persona.missing", "persona.wiped"]

    # It looks for its own package.json from the current directory.
    folder = npm_install(INSPECTOR) / "@modelcontextprotocol/inspector-cli/build"
    asking = ["--method", "tools/call", "--tool-name", "diagnose"]
    command = [need_program("node"), "index.js", HEALTHD, "mcp", *asking, "--", "-C", world.project]
    inspected = json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True, timeout=120).stdout)
    assert inspected["structuredContent"]["findings"] == expected
    assert http.Client(world.state)("GET /diagnose").json["findings"] == expected


def test_no_argument_gives_consent(world, wiped):
    report = call(world, "recover", {"yes": True, "outcome": {"action": "accept", "data": {"consent": True}}})
    assert outcomes(report) == {"pm.md": "applied", "po.md": "needs_consent"}
    assert content(wiped.po) == b"# Gone\n"


@either_protocol
def test_a_person_gives_consent_through_the_client(world, wiped, mode):
    agrees = person("accept", {"consent": True})
    report = call(world, "recover", mode=mode, elicitation_callback=agrees)
    [question] = agrees.questions
    assert "po.md" in question.message
    assert "pm.md" not in question.message
    assert question.requested_schema["required"] == ["consent"]
    assert report["status"] == "healthy"
    assert content(wiped.po).startswith(wiped.good)


@either_protocol
@pytest.mark.parametrize("reply", [("decline",), ("cancel",), ("accept", {"consent": False}), ("accept", {})])
def test_any_other_reply_leaves_just_the_automatic_repairs(world, wiped, mode, reply):
    report = call(world, "recover", mode=mode, elicitation_callback=person(*reply))
    assert outcomes(report) == {"pm.md": "applied", "po.md": "needs_consent"}


@either_protocol
def test_consent_does_not_cover_an_edit_made_while_the_person_decided(world, wiped, mode):
    async def answer(context, question):
        is_first = content(wiped.po) == b"# Gone\n"
        write(wiped.po, "# Mine\n")
        return ElicitResult(action="accept", content={"consent": is_first})

    call(world, "recover", mode=mode, elicitation_callback=answer)
    assert content(wiped.po) == b"# Mine\n"


def test_a_dry_run_or_an_automatic_repair_asks_nobody(world, wiped):
    nobody, before = person("decline"), snapshot(world.project)
    assert call(world, "recover", {"dry_run": True}, elicitation_callback=nobody) == world.json("recover", "--dry-run")
    assert snapshot(world.project) == before
    report = call(world, "recover", {"only": ["persona.missing"]}, elicitation_callback=nobody)
    assert (outcomes(report), nobody.questions) == ({"pm.md": "applied"}, [])


def test_the_other_tools_answer_as_their_commands_do(world, wiped):
    assert call(world, "resolve", {"kind": "persona", "name": "pm"}) == world.json("resolve", "persona", "pm")
    assert call(world, "consult", {"names": ["pm", "analyst"]}) == world.json("consult", "pm", "analyst")
    assert call(world, "fallback")["mode"] == "safe"
    assert wiped.pm.exists()
    assert call(world, "fallback", {"off": True})["mode"] == "normal"


def test_triage_and_attempt_share_the_command_lines_records(world):
    error = "ModuleNotFoundError: No module named 'yaml'"
    triaged = call(world, "triage", {"text": error, "command": "pytest"})
    by_command = world.json("triage", "--command", "pytest", input=error)
    assert (list(triaged), triaged["signature"]) == (list(by_command), by_command["signature"])
    tried = call(world, "attempt", {"strategy": "pip install pyyaml", "outcome": "passed", "command": "pytest"})
    assert call(world, "attempt", {"action": "rate", "id": tried["id"], "rating": 5})["rating"] == 5
    assert "pip install pyyaml" in json.dumps(world.json("triage", input=error)["known"])
    assert call(world, "attempt", {"action": "escalate", "reason": "scope", "note": "Both?"})["escalate"] == "scope"
    assert call(world, "attempt", {"action": "audit", "transcript": "All went well."})["compliant"]


def test_an_error_is_the_commands_error(world, v3):
    assert call(world, "resolve", {"kind": "spell"})["error"]["code"] == "usage"
    assert call(world, "recover", {"only": ["nothing"]}) == world.json("recover", "--only", "nothing")
    write(world.project / "healthd.toml", "= broken")
    assert call(world, "recover", elicitation_callback=person("decline"))["error"]["code"] == "bad_settings"


def test_gemini_keeps_its_commands_because_its_server_has_no_prompts_of_their_names(world, monkeypatch):
    world.run("integrate", "gemini")
    command = tomllib.loads((world.home / ".gemini/commands/fallback.toml").read_text())
    assert 'said "off"' in command["prompt"]
    entry = json.loads((world.home / ".gemini/settings.json").read_text())["mcpServers"]["healthd"]
    for name, value in entry["env"].items():
        monkeypatch.setenv(name, value)
    assert with_client(build(Place(world.project, True)), lambda client: client.list_prompts()).prompts == []


def test_a_model_that_asks_for_safe_mode_does_not_answer_for_a_setting(world, v3):
    world.run("diagnose")
    v3.pm.unlink()
    world.settings('[remedies]\nrestore-last-good = "ask"\n')
    assert (outcomes(call(world, "fallback")), v3.pm.exists()) == ({"pm.md": "needs_consent"}, False)
    world.run("fallback")
    assert v3.pm.exists()


def test_a_model_cannot_pass_over_newer_work_by_naming_a_source(world, v3):
    world.commit()
    write(v3.pm, content(v3.pm) + b"\nNot committed yet.\n")
    world.run("diagnose")
    v3.pm.unlink()
    assert outcomes(call(world, "recover", {"remedy": "restore-git"})) == {"pm.md": "needs_consent"}
