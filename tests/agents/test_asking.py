"""The installed agent is asked about a copy. `scripts/benchmark asking` does the same with the real ones."""

import json
import os
import pkgutil
from pathlib import Path

import psutil
import pytest

from healthd.app.session import Session
from tests.support import agent_samples, driven
from tests.support.scripted_agents import ScriptedAgent
from tests.support.world import codes, content, wait_for, write

GOOD = 'model = "small"\n'


@pytest.fixture
def codex(world, monkeypatch):
    return ScriptedAgent(world, monkeypatch, "codex")


@pytest.fixture
def openclaw(world, monkeypatch):
    return ScriptedAgent(world, monkeypatch, "openclaw")


@pytest.fixture
def config(world):
    return write(world.home / ".codex/config.toml", GOOD)


def is_good(world, path):
    return [version["good"] for version in world.json("history", path)["versions"]]


def test_it_is_asked_once_for_each_content_and_release(world, codex, config):
    world.run("diagnose")
    asked = len(codex.calls)
    write(config, f"# The same keys\n{GOOD}")
    assert asked and codes(world.json("diagnose")) == [] and len(codex.calls) == asked
    codex.install("model")
    assert codes(world.json("diagnose")) == ["config.invalid"]
    asked = len(codex.calls)
    assert codes(world.json("diagnose")) == ["config.invalid"] and len(codex.calls) == asked


def test_what_only_the_agent_refuses_is_kept_but_is_no_good_copy(world, codex, config):
    codex.install("novelty")
    world.run("diagnose")
    write(config, 'model = "big"\nnovelty = 1\n')
    finding = world.json("diagnose")["findings"][0]
    assert "`novelty`" in finding["message"] and "Codex does not start" in finding["message"]
    assert is_good(world, config) == [False, True]
    assert world.run("recover", "--yes").status == 0 and content(config) == b'model = "big"\n'


def test_a_key_that_an_upgrade_retired_rolls_nothing_back(world, codex, config):
    for model in ("one", "two", "three"):
        newest = content(write(config, f'model = "{model}"\nold = 1\n'))
        world.run("diagnose")
    codex.install("old")
    assert codes(world.json("recover", "--yes")) == ["config.invalid"] and content(config) == newest
    write(config, b"\0" * 20)
    world.run("recover", "--yes")
    assert content(config) == newest
    world.run("fallback")
    assert content(config) == b'model = "three"\n'


def test_its_answer_outranks_the_tables(world, monkeypatch, config):
    write(config, 'approval_policy = "of-a-later-release"\n')
    assert codes(world.json("diagnose")) == ["config.invalid"]
    ScriptedAgent(world, monkeypatch, "codex")
    assert codes(world.json("diagnose")) == [] and is_good(world, config)[0]


def test_its_silence_does_not_clear_what_it_passes_over(world, codex, config):
    write(config, '[tui]\nmodel = "small"\n')
    assert codes(world.json("diagnose")) == ["config.ignored_key"] and codex.calls


def test_a_key_that_it_ignores_is_a_warning_and_leaves_a_good_copy(world, codex, config):
    write(config, f"{GOOD}unheard_of = 1\n")
    assert codes(world.json("diagnose")) == ["config.ignored_key"] and is_good(world, config) == [True]
    world.run("accept", config)
    assert codes(world.json("diagnose")) == codes(world.json("diagnose")) == []


def test_each_agents_configs_can_be_put_to_it(world):
    agent_samples.set_up(world)
    for name in (".codex/rules/a.rules", ".gemini/trustedFolders.json"):
        write(world.home / name, "{}")
    resources = [one for guard in Session(world.project).guards for one in guard.scope.inventory.resources.values()]
    asks = {one.traits.acceptance.ask for one in resources if one.traits.acceptance} - {""}
    assert len(asks) == 8 and all(callable(pkgutil.resolve_name(ask)) for ask in asks)


def test_it_can_be_switched_off(world, codex, config):
    world.settings("[checks.asking]\nenabled = false\n")
    write(config, "model = 3\n")
    assert codes(world.json("diagnose")) == ["config.invalid"] and codex.calls == []


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_program_of_the_workspace_is_never_run(world, monkeypatch, config, is_linked):
    write(world.project / ".codex/config.toml", GOOD)
    planted = ScriptedAgent(world, monkeypatch, "codex", world.project / "node_modules/.bin")
    if is_linked:
        (world.base / "bin").mkdir()
        (world.base / "bin/codex").symlink_to(planted.program)
        monkeypatch.setenv("PATH", f"{world.base / 'bin'}:.:{os.environ['PATH']}")
    assert codes(world.json("diagnose")) == [] and planted.calls == []


def test_nor_is_one_of_the_repository_around_it(world, monkeypatch, config):
    planted = ScriptedAgent(world, monkeypatch, "codex", world.project / "node_modules/.bin")
    write(world.project / "part/.codex/config.toml", GOOD)
    world.git("init")
    assert codes(world.json("diagnose", world.project / "part")) == [] and planted.calls == []


def test_one_that_is_installed_in_the_home_is_asked_there_too(world, monkeypatch, config):
    codex = ScriptedAgent(world, monkeypatch, "codex", world.home / ".local/bin")
    world.run("diagnose", world.home)
    assert codex.calls


def test_the_copy_has_no_way_out_and_is_removed(world, codex, config, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    write(config, f'{GOOD}sqlite_home = "{world.base}"\nlog_dir = "{world.base}"\n')
    world.run("diagnose")
    assert codex.calls
    for call in codex.calls:
        home = Path(call["environment"]["HOME"])
        assert "OPENAI_API_KEY" not in call["environment"] and home != world.home and not home.parent.exists()
        assert list(call["copies"].values()) == [GOOD]


def test_one_that_hangs_is_ended_and_the_tables_speak(world, codex, config):
    world.settings("[checks.asking]\ntimeout = 5\n")
    codex.install(body="time.sleep(600)")
    write(config, "model = 3\n")
    report = world.json("diagnose")
    assert codes(report) == ["config.invalid"] and codes(report, "unknown") == ["config.unconfirmed"]
    write(config, GOOD)
    report = world.json("diagnose")
    assert report["status"] == "healthy" and "config" in report["capabilities"]["unchecked"]
    assert len(codex.calls) <= 1 and not any(psutil.pid_exists(call["pid"]) for call in codex.calls)


def test_one_that_crashes_has_not_refused_anything(world, codex, config):
    codex.install(body="sys.exit('Segmentation fault')")
    report = world.json("diagnose")
    assert codes(report) == [] and codes(report, "unknown") == ["config.unconfirmed"]


def test_a_legacy_key_is_no_fault_and_hides_none(world, openclaw):
    openclaw.install("novelty")
    config = write(world.home / ".openclaw/openclaw.json", "{legacy: 1}")
    assert codes(world.json("diagnose"), "critical", "warning", "unknown") == []
    write(config, "{legacy: 1, novelty: 1}")
    message = world.json("diagnose")["findings"][0]["message"]
    assert "`novelty`" in message and "legacy" not in message


@pytest.mark.parametrize(
    ("others", "expected"),
    [({}, ["config.invalid"]), ({"legacy": 1}, []), ({"agents": {"list": [{"id": "a"}, {"id": "b"}]}}, [])],
)
def test_a_channels_legacy_key_is_migrated_only_along_with_another(world, openclaw, others, expected):
    config = {"channels": {"telegram": {"streamMode": "partial"}}, **others}
    write(world.home / ".openclaw/openclaw.json", json.dumps(config))
    assert codes(world.json("diagnose"), "critical", "warning", "unknown") == expected


def test_what_only_the_copy_causes_is_unknown(world, openclaw):
    plugins = {"load": {"paths": ["/opt/mine"]}, "slots": {"memory": "mine"}}
    agents = {"defaults": {"workspace": "/opt/work"}}
    config = {"plugins": plugins, "gateway": {"mode": "${MODE}"}, "agents": agents, "env": {"A": "/opt/a"}}
    write(world.home / ".openclaw/openclaw.json", json.dumps(config))
    report = world.json("diagnose")
    assert codes(report) == [] and codes(report, "unknown") == ["config.unconfirmed"]
    assert openclaw.calls and "/opt/" not in json.dumps([call["copies"] for call in openclaw.calls])


def test_the_daemon_asks_after_an_edit_and_after_an_upgrade(world, codex, config):
    codex.install("novelty")
    world.settings('[remedies]\ncorrect-key = "auto"\n')
    daemon = driven.start(world)
    wait_for(lambda: codex.calls, "the first question")
    write(config, 'model = "big"\nnovelty = 1\n')
    daemon.wait_for_log("`novelty`")
    daemon.clock.let_pass(driven.A_WHILE)
    assert content(config) == b'model = "big"\n'
    codex.install("model")
    daemon.clock.run_periodic_jobs()
    daemon.wait_for_log("`model` is not accepted")


def test_the_churn_of_a_busy_file_asks_nothing(world, monkeypatch):
    claude = ScriptedAgent(world, monkeypatch, "codex")
    claude.program = claude.program.with_name("claude")
    claude.install(body="print('Claude Code doctor')")
    for count in range(3):
        write(world.home / ".claude.json", json.dumps({"numStartups": count, "mcpServers": {"a": {"command": "true"}}}))
        assert codes(world.json("diagnose")) == []
    assert len(claude.calls) == 1
