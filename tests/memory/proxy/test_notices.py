"""What the model is told in an outage. `benchmarks/memory_agents.py` asks the real agents."""

import json
import os
import signal

import jsonschema

from healthd.memory.state import ServerState, keys_in
from tests.support.memory.rig import Raw, entity, outage, proxy, queue_of, told
from tests.support.world import freeze, wait_for, write

RELATION = {"from": "a", "to": "b", "relationType": "knows"}


def valid(tools, agent, tool, arguments=None):
    result = agent.call(tool, arguments)
    assert not result.get("isError"), result
    jsonschema.validate(result["structuredContent"], next(one for one in tools if one["name"] == tool)["outputSchema"])
    return result


def test_each_tool_of_the_reference_server_tells_the_model_within_the_servers_own_schema(world, reference):
    tools = Raw(world, command=reference.command, env=reference.env).tools
    agent = proxy(world, reference)
    assert "healthd" not in told(agent.call("create_entities", entity("a", "one")))
    reference.crash()
    writes = {
        "create_entities": entity("b", "two", "wrong"),
        "create_relations": {"relations": [RELATION, {**RELATION, "relationType": "wrong"}]},
        "add_observations": {"observations": [{"entityName": "a", "contents": ["three"]}]},
        "delete_observations": {"deletions": [{"entityName": "b", "observations": ["wrong"]}]},
        "delete_relations": {"relations": [{**RELATION, "relationType": "wrong"}]},
        "delete_entities": {"entityNames": ["c"]},
    }
    for tool, arguments in writes.items():
        assert "Queued by healthd" in told(valid(tools, agent, tool, arguments)), tool
    for read in (["read_graph"], ["search_nodes", {"query": "t"}], ["open_nodes", {"names": ["a", "b"]}]):
        graph = valid(tools, agent, *read)["structuredContent"]
        assert graph["entities"] == [*entity("a", "one", "three")["entities"], *entity("b", "two")["entities"]]
        real, notice = graph["relations"]
        assert real == RELATION and "partial" in notice["relationType"]
        assert all("not a memory" in text for text in notice.values())
    nothing = agent.call("search_nodes", {"query": "absent"})
    assert nothing["isError"] and "partial" in told(nothing)
    assert agent.call("create_relations", {"relations": graph["relations"]})["isError"]
    reference.down.unlink()
    wait_for(lambda: not queue_of(world), "the replay")
    assert reference.texts() == ["one", "three", "two"] and "healthd" not in reference.file.read_text()


def test_a_doubtful_empty_answer_says_so_to_the_model(world, reference):
    agent = proxy(world, reference)
    agent.call("create_entities", entity("a", "a fact"))
    write(reference.file, "")
    result = valid(agent.tools, agent, "search_nodes", {"query": "fact"})
    assert "doubtful" in told(result) and result["structuredContent"]["entities"] == []


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


STRING, NUMBER = {"type": "string"}, {"type": "integer"}
SCHEMAS = {
    "open": {"type": "object", "properties": {"count": NUMBER}, "required": ["count"]},
    "alternatives": closed(result={"anyOf": [{"type": "boolean"}, STRING]}),
    "texts": closed(result={"type": "array", "items": STRING}),
    "nested": closed(data=closed(items={"type": "array", "items": closed(rank=NUMBER, body=STRING)})),
    "optional": {**closed(count=NUMBER, message=STRING), "required": ["count"]},
    "referred": {**closed(hits={"type": "array", "items": {"$ref": "#/$defs/h"}}), "$defs": {"h": closed(t=STRING)}},
}


def test_other_schemas_carry_the_notice_and_the_hits(world, scripted):
    shapes = {**SCHEMAS, "bare": closed(count=NUMBER)}
    server = scripted({f"{verb}_{name}": "text" for name in shapes for verb in ("add", "search")}, lambda *_, **__: "")
    for tool in server.tools:
        tool["outputSchema"] = shapes[tool["name"].partition("_")[2]]
    agent = Raw(world, "--url", server.address)
    world.run("fallback")
    for name in SCHEMAS:
        assert "Queued" in told(valid(server.tools, agent, f"add_{name}", {"text": f"café {name}"})), name
        found = told(valid(server.tools, agent, f"search_{name}", {"text": name}))
        assert "partial" in found and f"café {name}" in found, name
    # With no room for a word, a read is rather an error than taken for complete.
    valid(server.tools, agent, "add_bare", {"text": "bare fact"})
    found = agent.call("search_bare", {"text": "bare"})
    assert found["isError"] and "partial" in told(found) and "bare fact" in told(found)


def test_a_write_is_found_while_a_stopped_proxy_holds_up_the_queue(world, reference):
    write(world.project / "healthd.toml", "[memory]\ntimeout = 1\n")
    write(reference.file, json.dumps({"type": "entity", **entity("old", "an old fact")["entities"][0]}))
    stopped = proxy(world, reference)
    wait_for(lambda: "partial" not in stopped.call("read_graph")["text"])
    stopped.call("create_entities", entity("other"))
    server, agent = reference.starts[-1], proxy(world, reference)
    wait_for(lambda: "partial" not in agent.call("read_graph")["text"])
    queue = ServerState(world.state, *keys_in(world.state)).queue
    freeze(server)
    stopped.send("tools/call", {"name": "create_entities", "arguments": entity("stuck")})
    wait_for(lambda: any(item.body.get("sent") for item in queue.waiting()), "the write to be sent")
    freeze(stopped.process.pid)
    os.kill(server, signal.SIGCONT)
    assert "Queued" in agent.call("create_entities", entity("new", "a new fact"))["text"]
    for query, names in (("a new", ["new"]), ("fact", ["old", "new"])):
        result = valid(agent.tools, agent, "search_nodes", {"query": query})
        assert [one["name"] for one in result["structuredContent"]["entities"]] == names and "partial" in told(result)


def test_a_live_answer_of_a_server_of_notes_gains_the_queued_entry(world, openmemory):
    agent = Raw(world, "--url", openmemory.url("http"))
    agent.call("add_memories", {"text": "an old fact"})
    folder = ServerState(world.state, *keys_in(world.state))
    with folder.delivering(10):
        folder.queue.put({"tool": "add_memories", "arguments": {"text": "a new fact"}, "workspace": "/elsewhere"})
        found = told(agent.call("search_memory", {"query": "fact"}))
        assert all(words in found for words in ("an old fact", "a new fact", "partial"))
        assert "a new fact" in told(agent.call("search_memory", {"query": "new"}))


def test_an_outage_shows_one_user_none_of_anothers_memories(world, scripted):
    tools = {"add_memory": "text user_id", "search_memories": "query filters", "get_memories": "filters"}
    agent = Raw(world, "--url", scripted(tools, lambda *_, **__: '{"results": []}').address)
    with outage(world, agent):
        for user in ("u1", "u2"):
            agent.call("add_memory", {"text": f"tea for {user}", "user_id": user})
        for read, arguments in (("search_memories", {"query": "tea"}), ("get_memories", {})):
            found = told(agent.call(read, {**arguments, "filters": {"AND": [{"user_id": "u2"}]}}))
            assert "tea for u2" in found and "u1" not in found
