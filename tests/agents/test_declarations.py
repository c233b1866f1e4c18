"""An agent is one file, and nothing else knows it."""

import json
import re
import shutil
import sys

import pytest

from healthd.agents import all_agents, all_layouts
from tests.support.agent_samples import age, dumps, finding, load
from tests.support.world import HEALTHD, REPOSITORY, codes, content, snapshot, write

SOURCE = REPOSITORY / "healthd"
# The names that BMAD's installers have for tools, and masking's list of common words, are not about agents.
BMAD_TOOLS = SOURCE / "layouts/bmad/tools.py"
COMMON_WORDS = re.compile(r'_VOCABULARY = """.*?"""', re.DOTALL)
PAGING = re.compile(r"""["']cursor["']|\bcursor (?::?=|else)|: cursor\}|if cursor\b""")
SECRET = "plain looking value"
CONFIG = {"model": "big", "toolboxes": {"shop": {"launch": {"words": ["true"], "given": {"region": SECRET}}}}}


def test_no_other_module_names_an_agent():
    names = re.compile("|".join(rf"(?<![a-z]){re.escape(agent.name)}(?![a-z])" for agent in all_agents()), re.I)
    own = [SOURCE / "agents" / agent.name.replace("-", "_") for agent in all_agents()]
    declarations = {path for one in own for path in (one.with_suffix(".py"), *one.glob("*.py"))}
    modules = {*SOURCE.rglob("*.py"), *(REPOSITORY / "fallbacks").rglob("*.py")}
    found = [
        f"{path}: {line.strip()}"
        for path in modules - declarations - {BMAD_TOOLS}
        for line in COMMON_WORDS.sub("", path.read_text()).splitlines()
        if names.search(PAGING.sub("", line))
    ]
    assert found == []


def test_every_variable_that_moves_an_agents_files_is_passed_on_to_the_service():
    sources = "".join(path.read_text() for folder in ("agents", "layouts") for path in (SOURCE / folder).rglob("*.py"))
    declared = {name for layout in all_layouts() for name in layout.path_variables}
    assert set(re.findall(r'moved_to\("(\w+)"', sources)) == declared


@pytest.fixture(scope="module")
def with_acme(tmp_path_factory):
    """A copy of healthd with one more file."""
    folder = tmp_path_factory.mktemp("acme")
    shutil.copytree(SOURCE, folder / "healthd")
    shutil.copy(REPOSITORY / "tests/support/made_up_agent.py", folder / "healthd/agents/acme.py")
    return folder


@pytest.fixture
def config(world, with_acme, monkeypatch):
    """Only `world.spawn` runs the copy."""
    monkeypatch.setenv("PYTHONPATH", str(with_acme))
    return write(world.project / ".acme/acme.json", dumps(CONFIG))


def test_a_new_agent_is_found_guarded_validated_and_repaired(world, config):
    whole = content(config)
    (world.project / "src").mkdir()
    report = world.spawn("diagnose", "--json", cwd=world.project / "src").json
    assert (report["workspace"], report["layouts"], codes(report)) == (str(world.project), ["acme"], [])

    write(config, dumps({**CONFIG, "model": ""}))
    assert "acme.json names no model" in finding(world.spawn("diagnose", "--json").json, "config.invalid")["message"]
    write(config, "")
    assert codes(world.spawn("recover", "--json").json) == ["config.data_lost"]
    assert content(config) == whole


def test_a_copy_that_a_validator_refuses_is_not_restored(world, config):
    whole = content(config)
    age(write(config.with_name("acme.json.bak1"), whole))
    write(config.with_name("acme.json.bak2"), dumps({**CONFIG, "model": ""}))
    write(config, "")
    world.spawn("recover", "--yes")
    assert content(config) == whole


def test_a_new_agent_is_integrated_and_its_hooks_are_answered(world, config):
    def event(name):
        return json.dumps({"what": name, "where": str(world.project), "chat": "one"})

    def hook(name):
        return world.spawn(
            "-c", load(config)["hooks"][name][0]["command"], program="/bin/sh", input=event(name), cwd="/"
        )

    before = snapshot(world.project)
    assert "healthd is now in Acme" in world.spawn("integrate", "acme", "--project").out
    assert load(config)["toolboxes"]["healthd"] == {"launch": {"words": [HEALTHD, "mcp"]}}
    assert content(config.parent / "macros/recover.txt").startswith(b"Macro recover\n")
    assert hook("wake").out == ""

    write(config, "")
    world.spawn("recover")
    reply = hook("done").json
    assert reply["on"] == "done" and "acme.json" in reply["say"]
    quiet = world.spawn("-X", "importtime", HEALTHD, "hook", "acme", input=event("done"), program=sys.executable)
    assert quiet.out == "" and "healthd.hooks.news" in quiet.err and "healthd.agents" not in quiet.err

    world.spawn("integrate", "acme", "--project", "--remove")
    assert snapshot(world.project) == before


def test_a_new_agents_servers_are_checked_and_protected(world, config, monkeypatch):
    monkeypatch.setenv("ACME_HOME", str(world.base / "moved"))
    servers = {"memory": {"launch": {"words": ["true", "notes"]}}, "gone": {"launch": {"words": [f"{world.base}/no"]}}}
    own = write(world.base / "moved/acme.json", dumps({"model": "big", "toolboxes": servers}))
    assert "the MCP server gone" in finding(world.spawn("diagnose", "--json").json, "reference.missing")["message"]
    world.spawn("memory", "protect")
    assert load(own)["toolboxes"]["memory"]["launch"]["words"][-5:] == ["memory", "proxy", "--", "true", "notes"]
    world.spawn("memory", "protect", "--remove")
    assert load(own)["toolboxes"] == servers


def test_a_new_agents_secrets_are_masked_by_a_process_that_loaded_nothing_else(world, config):
    code = "import sys; from healthd.redact import mask; print(mask(sys.stdin.read()))"
    masked = world.spawn("-c", code, program=sys.executable, input=config.read_text()).json
    assert masked["toolboxes"]["shop"]["launch"]["given"] == {"region": "[masked]"}
    assert masked["model"] == "big"


def test_the_help_lists_a_new_agent_with_the_others(world, config):
    assert "{acme|claude|" in world.spawn("integrate", "--help").out


def test_integrate_makes_no_config_that_the_agent_would_refuse(world, config):
    config.unlink()
    assert "acme.json does not exist yet" in world.spawn("integrate", "acme", "--project").out
    assert not config.exists()
