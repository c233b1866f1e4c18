import contextlib
import json
import os
import sqlite3
import subprocess
import tomllib

import pytest

from tests.support import needs
from tests.support.memory.openmemory import UNAVAILABLE
from tests.support.memory.rig import Raw, entity, name_server, proxy, states
from tests.support.world import codes, freeze, snapshot, wait_for, write


def test_it_is_transparent_and_two_pipelining_agents_lose_nothing(world, reference):
    direct = Raw(world, command=reference.command, env=reference.env, version="2024-11-05")
    agents = [proxy(world, reference, version=version) for version in ("2024-11-05", "2025-11-25")]
    assert (agents[0].hello, agents[0].tools) == (direct.hello, direct.tools)
    agents[0].ask("resources/subscribe", {"uri": "memory://knowledge-graph"})
    sent = [
        (agent, agent.send("tools/call", {"name": "create_entities", "arguments": entity(f"{who}-{n}")}), f"{who}-{n}")
        for n in range(20)
        for who, agent in enumerate(agents)
    ]
    for agent, id, name in sent:
        assert agent.reply(id)["result"]["structuredContent"] == entity(name)
    for who in "01":
        assert [name for name in reference.names() if name[0] == who] == [f"{who}-{n}" for n in range(20)]
    assert "notifications/resources/updated" in agents[0].notices
    for call in (
        ["search_nodes", {"query": "absent"}],
        ["add_observations", {"observations": [{"entityName": "x", "contents": []}]}],
    ):
        assert agents[0].call(*call) == direct.call(*call)
    assert states(world) == []


def test_an_outage_from_start_to_catching_up(world, reference):
    agent = proxy(world, reference)
    for name in ("kept", "contested", "stale"):
        agent.call("create_entities", entity(name, f"about {name}"))
    tools = agent.tools
    agent.close()
    reference.down.touch()
    agent = proxy(world, reference)
    assert agent.tools == tools
    reply = agent.call("create_entities", entity("late", "about late"))
    echoed, notice = reply["structuredContent"]["entities"]
    assert (
        "Queued" in reply["text"] and "Queued" in str(notice) and [echoed] == entity("late", "about late")["entities"]
    )
    agent.call("add_observations", {"observations": [{"entityName": "nobody", "contents": ["x"]}]})
    for name in ("contested", "stale"):
        agent.call("delete_entities", {"entityNames": [name]})
    agent.call("create_entities", entity("last"))
    found = agent.call("search_nodes", {"query": "about"})
    assert "partial" in found["text"]
    assert [one["name"] for one in found["structuredContent"]["entities"]] == ["kept", "late"]
    assert codes(world.json("diagnose")) == ["memory.backlog", "memory.unreachable"]
    write(reference.file, reference.file.read_text().replace('"about contested"', '"about contested","a teammate"'))
    reference.down.unlink()
    wait_for(lambda: states(world) == ["held", "held"], "the proxy to replay")
    assert reference.names() == ["kept", "contested", "late", "last"]
    refused, contested = world.json("memory", "queue", "list")["entries"]
    assert "not found" in refused["reason"] and "a teammate" in contested["reason"]
    world.run("memory", "queue", "drop", refused["id"])
    world.run("memory", "queue", "retry", contested["id"])
    assert reference.names() == ["kept", "late", "last"] and states(world) == []
    world.run("fallback")
    for observation in ("about kept", "news that the server would ignore"):
        assert "Queued" in agent.call("create_entities", entity("kept", observation))["text"]
    world.run("fallback", "--off")
    wait_for(lambda: states(world) == ["held"], "the second replay", 40)


def test_a_hung_server_is_replaced_and_safe_mode_is_an_outage(world, reference):
    write(world.project / "healthd.toml", "[memory]\ntimeout = 1\nmax_queued = 2\n")
    agent = proxy(world, reference)
    wait_for(lambda: "partial" not in agent.call("read_graph")["text"])
    freeze(reference.starts[-1])
    assert "Queued" in agent.call("create_entities", entity("a"))["text"]
    wait_for(lambda: reference.names() == ["a"] and not states(world), "a new server", 40)
    world.run("fallback")
    replies = [agent.call("create_entities", entity(name)) for name in "bcd"]
    assert [reply["isError"] for reply in replies] == [False, False, True] and "full" in replies[2]["text"]
    assert reference.names() == ["a"]
    world.run("fallback", "--off")
    wait_for(lambda: reference.names() == ["a", "b", "c"], "the replay")


def test_a_loss_is_doubted_and_rebuilt_without_what_was_deleted(world, reference):
    agent = proxy(world, reference)
    for name in ("one", "two", "gone"):
        agent.call("create_entities", entity(name, f"fact {name}"))
    agent.call("delete_entities", {"entityNames": ["gone"]})
    whole = reference.file.read_bytes()
    write(reference.file, "")
    reply = agent.call("search_nodes", {"query": "fact"})
    assert "doubtful" in reply["text"] and "rebuild" in reply["text"] and "fact gone" not in reply["text"]
    write(reference.file, whole[:-9])
    assert "partial" in agent.call("read_graph")["text"]
    preview = world.json("memory", "rebuild")
    assert not preview["applied"] and "fact two" in str(preview["writes"]) and reference.file.read_bytes() == whole[:-9]
    (action,) = world.json("memory", "rebuild", "--yes")["actions"]
    assert reference.file.read_bytes() == whole and os.path.getsize(action["backup"]) == len(whole) - 9


@pytest.mark.parametrize("transport", ["sse", "http"])
def test_openmemory_gets_each_write_and_nothing_twice_unflagged(world, openmemory, transport):
    openmemory.token = "t0ken-of-the-user"
    agent = Raw(world, "--url", openmemory.url(transport), "--header", f"Authorization: Bearer {openmemory.token}")
    agent.call("add_memories", {"text": "doomed"})
    assert agent.call("add_memories", {"text": "paused"})["text"].startswith("Error: App")
    openmemory.says = UNAVAILABLE
    texts = [f"note {n}" for n in (10, 1, 2, 3)]
    for text in ["paused", *texts]:
        assert "Queued" in agent.call("add_memories", {"text": text})["structuredContent"]["result"]
    agent.call("delete_memories", {"memory_ids": ["m1"]})
    assert agent.call("delete_all_memories")["isError"]
    assert "note 2" in agent.call("search_memory", {"query": "note"})["text"]
    agent.close()
    openmemory.says, openmemory.faults = "", ["", "after", "before"]
    wait_for(lambda: world.run("memory", "sync").status == 0, "the replay")
    assert openmemory.texts() == texts and states(world) == ["held", "flagged"]
    world.run("memory", "queue", "drop", "--all")
    assert openmemory.token.encode() not in b"".join(snapshot(world.state).values())


def test_protect_leaves_the_shared_file_and_fails_open(world, reference):
    shared = name_server(world, reference.entry)
    before, own = shared.read_bytes(), write(world.home / ".claude.json", '{"theme": "dark"}\n')
    world.run("trust", "--yes")
    assert [len(world.json("memory", "protect")["actions"]) for _ in range(2)] == [1, 0]
    entry = json.loads(own.read_text())["projects"][str(world.project)]["mcpServers"]["memory"]
    command = [entry["command"], *entry["args"]]
    uninstalled = [word.replace("bin/healthd", "bin/gone") for word in command]
    no_state = {**entry["env"], "HEALTHD_HOME": str(shared / "state")}
    for name, words, env in (("a", uninstalled, entry["env"]), ("b", command, no_state), ("c", command, entry["env"])):
        agent = Raw(world, command=words, env=env)
        assert agent.call("create_entities", entity(name))["structuredContent"] == entity(name)
    reference.crash()
    assert "Queued" in agent.call("create_entities", entity("d"))["text"]
    (server,) = world.json("memory", "status")["servers"]
    assert (server["protected"], server["queued"]) == (True, 1)
    world.run("memory", "protect", "--remove")
    assert "proxy" not in own.read_text() and shared.read_bytes() == before


def test_protect_keeps_a_token_off_the_command_line_and_can_be_removed(world, openmemory, monkeypatch):
    monkeypatch.setenv("OM_TOKEN", "t0ken")
    openmemory.token = "t0ken"
    text = f'# mine\n[mcp_servers.memory]\nurl = "{openmemory.url("http")}"\nbearer_token_env_var = "OM_TOKEN"\n'
    config = write(world.home / ".codex/config.toml", text)
    assert world.run("memory", "protect").status == 0
    entry = tomllib.loads(config.read_text())["mcp_servers"]["memory"]
    Raw(world, command=[entry["command"], *entry["args"]], env=entry["env"]).call("add_memories", {"text": "x"})
    assert openmemory.texts() == ["x"] and entry["env_vars"] == ["OM_TOKEN"]
    world.run("memory", "protect", "--remove")
    assert tomllib.loads(config.read_text()) == tomllib.loads(text) and "# mine" in config.read_text()


def test_a_full_disk_stops_no_well_server_and_fakes_no_acknowledgement(world, openmemory):
    needs.need_root()
    world.state.mkdir()
    mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=512k", "tmpfs", world.state], capture_output=True)
    needs.need(mounting.returncode == 0, "to mount a tmpfs")
    try:
        agent = Raw(world, "--url", openmemory.url("http"))
        with pytest.raises(OSError, match="No space"):
            write(world.state / "filler", b"x" * 2**20)
        assert not agent.call("add_memories", {"text": "direct"})["isError"]
        openmemory.says = UNAVAILABLE
        for _ in range(2):
            reply = agent.call("add_memories", {"text": "nowhere to go"})
            assert reply["isError"] and "Queued" not in reply["text"]
        assert openmemory.texts() == ["direct"]
        agent.close()
    finally:
        subprocess.run(["umount", "--lazy", world.state], check=True)


def test_an_agent_starts_with_a_server_that_has_never_been_up(world, openmemory):
    openmemory.token = "not known yet"
    agent = Raw(world, "--url", openmemory.url("sse"))
    assert "add_memories" in [tool["name"] for tool in agent.tools]
    assert "Queued" in agent.call("add_memories", {"text": "early"})["text"]
    openmemory.token = ""
    wait_for(lambda: openmemory.texts() == ["early"], "the replay")
    assert agent.ask("ping") and agent.notices == ["notifications/tools/list_changed"]


@pytest.mark.parametrize(("path", "kind"), [("http", "http"), ("sse", "sse"), ("sse", "")])
def test_a_protected_url_is_reached_without_healthd(world, openmemory, path, kind):
    openmemory.token = "t0ken"
    direct = {"type": kind, "url": openmemory.url(path), "headers": {"Authorization": "Bearer ${OM_TOKEN}"}}
    config = write(world.home / ".claude.json", json.dumps({"mcpServers": {"memory": direct}}))
    world.run("memory", "protect")
    entry = json.loads(config.read_text())["mcpServers"]["memory"]
    uninstalled = [word.replace("bin/healthd", "bin/gone") for word in [entry["command"], *entry["args"]]]
    agent = Raw(world, command=uninstalled, env={**entry["env"], "OM_TOKEN": "t0ken"})
    assert "m1" in agent.call("add_memories", {"text": "café"})["text"] and openmemory.texts() == ["café"]
    agent.close()


def test_the_proxy_starts_and_queues_while_the_store_is_locked(world, openmemory):
    name_server(world, {"url": openmemory.url("http")})
    world.run("diagnose")
    openmemory.says = UNAVAILABLE
    with contextlib.closing(sqlite3.connect(world.state / "store.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        agent = Raw(world, "--url", openmemory.url("http"))
        assert "Queued" in agent.call("add_memories", {"text": "x"})["text"]
    assert [(one["name"], one["queued"]) for one in world.json("memory", "status")["servers"]] == [("memory", 1)]


def test_a_write_that_lands_as_its_server_dies_is_not_answered_by_its_repeat(world, reference):
    once = world.base / "died"
    swallow = f"case $line in *doomed*) mkdir {once} 2>/dev/null && kill -9 -$$;; esac"
    script = f"""{" ".join(reference.direct)} | while read -r line; do {swallow}; printf '%s\\n' "$line"; done"""
    agent = Raw(world, "--", "sh", write(world.base / "dying.sh", script), env=reference.env)
    agent.call("create_entities", entity("first"))
    result = agent.call("create_entities", entity("doomed", "a fact"))
    assert once.exists() and "Queued" in result["text"] and not result["isError"]
    wait_for(lambda: world.run("memory", "sync").status == 0, "the queue to drain")
    assert (reference.names(), world.json("memory", "status")["held"]) == (["first", "doomed"], 0)
