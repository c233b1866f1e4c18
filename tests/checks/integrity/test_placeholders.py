"""Real values that a redaction placeholder has replaced."""

import json

import pytest

from healthd.redact import mask
from healthd.workspace.placeholders import may_have_placeholder, redacted_in
from tests.support.agent_samples import dumps, finding, load, main_config
from tests.support.world import codes, write

KEY = "sk-test-" + "a1B2c3D4" * 4 + "wxyz"
OTHER = "ghp_" + "9z8Y7x6W" * 4
SENTINEL = "__OPENCLAW_REDACTED__"
LABELS = ("[REDACTED]", "<redacted>", "REDACTED", "redacted", "[masked]", "«redacted:sk-…»", "[REDACTED_API_KEY]")
FILLERS = ("***", "********", "••••••", "...", "xxxxxxxx", "sk-...", "sk-tes…wxyz", "sk-...abcd", "sk-****wxyz")


@pytest.mark.parametrize(
    ("was", "now"),
    [
        *((KEY, one) for one in (SENTINEL, "***REDACTED***", "<YOUR_API_KEY>", "your-token-here", *LABELS, *FILLERS)),
        (8192, SENTINEL),
        (f"Bearer {KEY}", "Bearer ***"),
        ("postgres://app:hunter@db/shop", "postgres://app:***@db/shop"),
        (f"run --key {KEY} --token {OTHER}", "run --key [masked] --token [masked]"),
        (["--key", KEY, "--token", OTHER], ["-y", "--key", "***", "--token", OTHER]),
        ([{"id": "a", "key": OTHER}, {"id": "b", "key": KEY}], [{"id": "b", "key": "***"}]),
    ],
)
def test_placeholders(was, now):
    (found,) = redacted_in({"key": now}, [{"key": was}])
    assert found.real in (was, KEY)
    for is_ascii in (True, False):
        assert may_have_placeholder(json.dumps(now, ensure_ascii=is_ascii).encode(), json.dumps(was).encode())


@pytest.mark.parametrize(
    ("was", "now"),
    [
        *((KEY, one) for one in ("${API_KEY}", "$API_KEY", "${REDACTED_KEY}", OTHER, "", "none")),
        ("***", "***"),
        ("", "***"),
        ("---", "***"),
        ("full", "redacted"),
        ("Thinking it over", "Thinking..."),
        ("go test ./cmd/server2/http", "go test ./..."),
        (["Read"], ["Read", "***"]),
    ],
)
def test_edits(was, now):
    assert redacted_in({"key": now}, [{"key": was}]) == []


def test_dots_that_were_there_before_need_no_parsing():
    tips = [f"Loading part {n}..." for n in range(900)]
    before = dumps({"count": 9, "tips": tips}).encode()
    assert not may_have_placeholder(before.replace(b'": 9', b'": 10'), before)
    assert all(may_have_placeholder(before[:at] + b"***" + before[at:], before) for at in range(4080, 4100))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".gemini/settings.json", '// Mine\r\n{"mcpServers": {"a": {"command": "one", "env": {"KEY": "@"}}}}\r\n'),
        (".codex/config.toml", '[mcp_servers.a] # Mine\ncommand = "one"\nargs = ["--key", "@"]\n'),
        ("app.yaml", "# Café\nname: one\nkeys:\n  - @  # Mine\n"),
    ],
)
def test_the_values_come_back_and_other_edits_stay(world, name, text):
    write(world.project / "healthd.toml", f'[[files]]\npath = "{name}"\nrole = "config"\n' * name.endswith("yaml"))
    path = write(world.project / name, text.replace("@", KEY))
    world.run("diagnose")
    write(path, text.replace("@", "[REDACTED]").replace("one", "two"))
    shown = world.run("recover", "--dry-run", "--yes").out + world.run("diagnose", "--json").out
    assert "placeholder" in shown and KEY not in shown
    assert [(one["remedy"], one["outcome"]) for one in world.json("recover")["actions"]] == [
        ("restore-values", "needs_consent")
    ]
    assert codes(world.json("recover", "--yes")) == []
    assert path.read_bytes().decode() == text.replace("@", KEY).replace("one", "two")


def server(**env):
    return {"command": "true", "env": env}


def test_healthds_own_mask_and_a_secret_that_came_meanwhile(world):
    path = write(world.project / ".mcp.json", dumps({"mcpServers": {"a": server(API_KEY=KEY)}}))
    world.run("diagnose")
    write(path, dumps({"mcpServers": {"a": server(API_KEY="***"), "b": server(TOKEN=OTHER)}}))
    assert codes(world.json("diagnose")) == ["config.wiped"]
    write(path, mask(path.read_text()))
    assert OTHER not in path.read_text() and codes(world.json("recover", "--yes")) == []
    assert load(path) == {"mcpServers": {"a": server(API_KEY=KEY), "b": server(TOKEN=OTHER)}}


def test_an_accepted_placeholder_is_no_news_in_later_edits(world):
    path = write(world.project / ".mcp.json", dumps({"mcpServers": {"a": server(API_KEY=KEY)}}))
    world.run("diagnose")
    write(path, dumps({"mcpServers": {"a": server(API_KEY="***")}}))
    world.run("accept", path)
    write(path, dumps({"mcpServers": {"b": server(), "a": server(MODE="x", API_KEY="***")}}))
    assert codes(world.json("diagnose")) == []


def test_a_placeholder_wins_no_merge_and_no_account_token_comes_back(world):
    servers = {"a": server(API_KEY=KEY)}
    path = write(world.home / ".claude.json", dumps(main_config(mcpServers=servers, primaryApiKey=OTHER)))
    world.run("diagnose")
    write(path, dumps({"mcpServers": {"a": server(API_KEY="***")}, "primaryApiKey": "***"}))
    (action,) = world.json("recover", "--yes")["actions"]
    assert action["remedy"] == "restore-wipe" and any("primaryApiKey" in one for one in action["lost"])
    assert load(path)["mcpServers"] == servers and "primaryApiKey" not in load(path) and load(path)["projects"]


OPENCLAW = """{
  gateway: { mode: "local", auth: { token: "%s" } },
  models: { providers: { own: { baseUrl: "http://127.0.0.1:1", models: [{ id: "m", name: "M", maxTokens: %s }] } } },
}
"""


def test_a_sentinel_that_also_makes_the_agent_refuse_the_file(world):
    path = write(world.home / ".openclaw/openclaw.json", OPENCLAW % (KEY, 8192))
    assert codes(world.json("diagnose")) == []
    write(path, OPENCLAW % (SENTINEL, f'"{SENTINEL}"'))
    assert codes(world.json("recover", "--yes")) == [] and path.read_text() == OPENCLAW % (KEY, 8192)


def test_a_sentinel_from_before_healthd_came(world):
    path = write(world.home / ".openclaw/openclaw.json", OPENCLAW % (SENTINEL, 1))
    found = finding(world.json("diagnose"), "config.wiped")
    assert "gateway.auth.token" in found["advice"] and not found["remedies"]
    write(path.with_name("openclaw.json.bak"), OPENCLAW % (KEY, 2))
    assert codes(world.json("recover", "--yes")) == [] and path.read_text() == OPENCLAW % (KEY, 1)
