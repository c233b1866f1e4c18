import json

import pytest

from tests.support.world import codes, write


def refusal(world, config):
    before = config.read_bytes()
    result = world.run("memory", "protect", "--json")
    (action,) = result.json["actions"]
    assert (result.status, action["outcome"], config.read_bytes()) == (1, "failed", before)
    return action["reason"]


def name(world, file, **entry):
    return write(world.home / file, json.dumps({"mcpServers": {"memory": entry}}))


@pytest.mark.parametrize(
    ("file", "key", "value"),
    [
        (".claude.json", "oauth", {"clientId": "abc"}),
        (".claude.json", "oauth", {}),
        (".claude.json", "headersHelper", "print-headers"),
        (".gemini/settings.json", "authProviderType", "google_credentials"),
        (".cursor/mcp.json", "auth", {"CLIENT_ID": "abc"}),
    ],
)
def test_an_entry_that_signs_in_stays_as_it_is(world, openmemory, file, key, value):
    assert f"`{key}`" in refusal(world, name(world, file, type="http", url=openmemory.url("http"), **{key: value}))


def test_so_does_one_of_codex(world, openmemory):
    text = f'[mcp_servers.memory]\nurl = "{openmemory.url("http")}"\nhttp_headers_helper = "print-headers"\n'
    assert "`http_headers_helper`" in refusal(world, write(world.home / ".codex/config.toml", text))


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_so_does_one_whose_headers_are_not_enough(world, openmemory, transport):
    openmemory.token = "from a sign-in"
    config = name(world, ".claude.json", type=transport, url=openmemory.url(transport), headers={"X-Team": "blue"})
    assert "HTTP 401" in refusal(world, config)


def test_so_does_a_websocket(world, openmemory):
    url = openmemory.url("http").replace("http:", "ws:")
    assert "https://" in refusal(world, name(world, ".claude.json", type="ws", url=url))


def test_a_sign_in_that_is_switched_off_is_no_obstacle(world, openmemory):
    config = name(world, ".gemini/settings.json", httpUrl=openmemory.url("http"), oauth={"enabled": False})
    assert world.run("memory", "protect").status == 0 and "proxy" in config.read_text()


def test_a_server_that_the_agent_signs_in_to_is_not_called_down(world, openmemory):
    openmemory.token = "from the helper"
    name(world, ".claude.json", type="http", url=openmemory.url("http"), headers={"X-Team": "b"}, headersHelper="h")
    report = world.json("diagnose")
    assert codes(report) == [] and "memory.unchecked" in codes(report, "unknown")
