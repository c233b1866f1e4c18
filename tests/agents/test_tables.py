"""The configs here are model-written. `benchmarks/tables.py` holds every rule against the real agents."""

import copy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import healthd.agents
from healthd.key_tables import complaints_about
from healthd.model.complaint import Effect
from tests.support.table_examples import examples_of

AGENTS = Path(healthd.agents.__file__).parent
TABLES = sorted(str(path.relative_to(AGENTS).with_suffix("")) for path in AGENTS.glob("*/*.toml"))
HOOKS = [{"hooks": [{"type": "command", "command": "true"}]}]
SLOW_HOOKS = [{"hooks": [{"type": "command", "command": "true", "timeout": "30"}]}]
SUBAGENT = {"name": "reviewer", "description": "Reviews."}


def complaints(table, document):
    return complaints_about(AGENTS / f"{table}.toml", document)


@pytest.mark.parametrize(
    ("table", "document", "key", "outcome"),
    [
        ("claude/settings", {"cleanupPeriodDays": "365"}, "cleanupPeriodDays", "drops_file"),
        ("claude/settings", {"permissions": {"deny": ["Bash(rm"]}}, "permissions.deny.0", "drops_key"),
        ("claude/settings", {"permissions": {"allow": ["*"]}}, "permissions.allow.0", "drops_key"),
        ("claude/settings", {"hooks": {"PreToolUse": SLOW_HOOKS}}, "hooks.PreToolUse.0.hooks.0.timeout", "drops_file"),
        ("claude/settings", {"hooks": {"Stop": SLOW_HOOKS}}, "hooks.Stop.0.hooks.0.timeout", "drops_key"),
        ("claude/settings", {"hooks": HOOKS}, "hooks", "drops_file"),
        ("claude/settings", {"hooks": []}, "hooks", "drops_key"),
        ("claude/settings", {"mcpServers": {"a": {"command": "a"}}}, "mcpServers", "drops_key silent"),
        ("claude/settings", {"allowedTools": ["Read"]}, "allowedTools", "retired silent"),
        ("claude/servers", {"servers": {}}, "servers", "drops_file"),
        ("claude/servers", {"mcpServers": {"a": {"url": "http://a"}}}, "mcpServers.a.type", "drops_key"),
        ("claude/main", {"projects": {"/p": {"mcpServers": {"a": 1}}}}, "projects./p.mcpServers.a", "drops_key silent"),
        ("claude/installed_plugins", {"version": 2, "plugins": {"a@m": "x"}}, "plugins.a@m", "drops_file silent"),
        ("codex/config", {"approval_policy": "untrusted"}, "approval_policy", "stops"),
        ("codex/config", {"model_provider": "azure"}, "model_provider", "stops"),
        ("codex/config", {"mcp_servers": {"a": {"url": "http://a", "args": []}}}, "mcp_servers.a.args", "stops"),
        ("codex/config", {"tui": {"model": "a"}}, "tui.model", "drops_key silent"),
        ("codex/hooks", {"hooks": {"SesionStart": HOOKS}}, "hooks.SesionStart", "drops_key silent"),
        ("codex/hooks", {"hooks": {"Stop": SLOW_HOOKS}}, "hooks.Stop.0.hooks.0.timeout", "drops_file silent"),
        ("gemini/settings", {"model": "a"}, "model", "warns"),
        ("gemini/settings", {"telemetry": {"target": "cloud"}}, "telemetry.target", "stops silent"),
        ("gemini/settings", {"mcpServers": {"a": {"args": []}}}, "mcpServers.a", "drops_key silent"),
        ("gemini/settings", {"hooks": {"PreToolUse": HOOKS}}, "hooks.PreToolUse", "drops_key silent"),
        ("gemini/subagent", SUBAGENT | {"tools": ["Read"]}, "tools.0", "drops_file silent"),
        ("gemini/subagent", SUBAGENT | {"maxTurns": 3}, "maxTurns", "drops_file silent"),
        ("gemini/trusted_folders", {"/a": True}, "/a", "stops"),
        ("openclaw/config", {"gateway": {"port": "${PORT}"}}, "gateway.port", "stops"),
        ("openclaw/config", {"channels": {"telegram": {"bot_token": "a"}}}, "channels.telegram.bot_token", "stops"),
        ("openclaw/config", {"mcpServers": {}}, "mcpServers", "stops"),
    ],
)
def test_a_mistake_has_the_effect_that_the_agent_gives_it(table, document, key, outcome):
    [found] = complaints(table, document)
    assert (".".join(map(str, found.key)), found.effect + " silent" * found.is_silent) == (key, outcome)


@pytest.mark.parametrize(
    ("table", "document"),
    [
        ("claude/settings", {"env": {"A": 1}, "cleanupPeriodDays": 30.0, "enabledMcpjsonServers": "a", "new": 1}),
        ("claude/settings", {"permissions": {"allow": ["Bash(a (b))", "mcp__a__*", "WebFetch(*)"], "deny": ["*"]}}),
        ("claude/settings", {"hooks": {"PostNewThing": HOOKS}, "disableWorkflows": None}),
        ("claude/main", {"numStartups": "x", "mcpServers": None, "projects": {"/p": {"history": 3}}}),
        ("codex/config", {"model_provider": "a", "model_providers": {"a": {"name": "A"}}, "features": {"new": True}}),
        (
            "codex/config",
            {"approval_policy": "on-failure", "mcp_servers": {"a": {"command": "a", "env": {"model": "b"}}}},
        ),
        ("gemini/settings", {"general": {"vimMode": "true", "defaultApprovalMode": "$MODE", "maxAttempts": "${N:-3}"}}),
        ("gemini/settings", {"mcpServers": {"from-an-extension": {"excludeTools": ["a"]}}}),
        ("gemini/subagent", [{"kind": "remote", "name": "a", "agent_card_url": "http://a"}]),
        ("openclaw/config", {"gateway": {"bind": "0.0.0.0", "mode": "${MODE}", "port": 70000}, "new": 1}),
        ("openclaw/config", {"agents": {"list": [{"id": "a"}]}, "channels": {"telegram": {"streaming": True}}}),
    ],
)
def test_what_the_agent_coerces_substitutes_or_migrates_is_no_fault(table, document):
    assert complaints(table, document) == []


def with_value(document, key, value):
    holder = copy.deepcopy({"": document})
    parent = holder
    for step in ("", *key)[:-1]:
        parent = parent[step]
    parent[("", *key)[-1]] = value
    return holder[""]


@pytest.mark.parametrize("table", TABLES)
def test_no_complaint_quotes_a_value_and_each_reading_corrects_its_key(table):
    wrong = [one for one in examples_of(AGENTS / f"{table}.toml", 4) if one.complaint]
    assert wrong
    for _, document, complaint in wrong:
        assert "Zq" not in complaint.problem
        assert complaint.effect is not Effect.UNSURE
        for reading in complaint.readings:
            corrected = with_value(document, complaint.key, reading)
            assert complaint.problem not in [one.problem for one in complaints(table, corrected)]


WORDS = """hooks Stop type command source version plugins rule kind mcpServers mcp_servers model_provider name * []
    model_providers permissions allow gateway port telemetry agents defaults model tools"""
NAMES = st.sampled_from(WORDS.split())
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.dates() | st.binary() | NAMES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES | st.integers() | st.none(), inner, max_size=4),
)


@settings(max_examples=100, deadline=None, database=None)
@given(DOCUMENTS)
def test_any_document_is_judged_and_left_as_it_was(document):
    before = repr(document)
    for table in TABLES:
        assert all(one.problem for one in complaints(table, document))
    assert repr(document) == before


def test_a_document_that_holds_itself_or_very_long_text_is_judged():
    endless = {"name": "a", "description": "a"}
    endless["mcp_servers"] = {"a": endless}
    assert complaints("gemini/subagent", endless) == []
    long = ["(" * 200_000, "mcp__" + "_" * 200_000 + "(", "Read(" + ":*" * 200_000]
    assert len(complaints("claude/settings", {"permissions": {"allow": long}})) == 3
    assert len(complaints("gemini/settings", {"model": {"maxSessionTurns": "1" * 200_000 + "x"}})) == 1
    assert len(complaints("openclaw/config", {"cron": {"sessionRetention": " " * 200_000 + "1" * 200_000 + "x"}})) == 1
