import json

import pytest

from fallbacks.formats import Format, parse
from healthd.mcp_entries.config import McpConfig
from healthd.mcp_entries.shape import EntryShape
from healthd.redact import mask
from tests.support.world import write

USUAL = {"command": "npx", "args": ["notes"], "env": {"A": "1"}, "timeout": 5}


@pytest.mark.parametrize(
    ("shape", "written"),
    [
        (EntryShape(), USUAL),
        (
            EntryShape(("mcp",), {"env": "environment"}, has_one_list=True),
            {"command": ["npx", "notes"], "environment": {"A": "1"}, "timeout": 5},
        ),
        (
            EntryShape(("tools", "servers"), {key: f"transport.{key}" for key in ("command", "args", "env")}),
            {"transport": {"command": "npx", "args": ["notes"], "env": {"A": "1"}}, "timeout": 5},
        ),
    ],
)
def test_an_entry_is_written_in_its_agents_shape_and_read_in_the_usual_one(world, shape, written):
    config = McpConfig("any", write(world.home / "a.jsonc", "// Mine\n{}\n"), Format.JSONC, shape, shape.table)

    def put(entry):
        write(config.path, config.with_entry(config.path.read_bytes(), "notes", entry))

    put(USUAL)
    table = parse(config.path.read_bytes(), Format.JSONC)
    for key in shape.table:
        table = table[key]
    assert table == {"notes": written}
    assert config.entries() == {"notes": USUAL}

    put({"url": "http://127.0.0.1:1"})
    assert config.entries() == {"notes": {"url": "http://127.0.0.1:1"}}
    put(None)
    assert config.entries() == {} and config.path.read_text().startswith("// Mine\n")


def test_an_entry_that_nests_its_transport_stays_nested_beside_a_flat_one(world):
    nested = {"transport": {"type": "sse", "url": "http://127.0.0.1:1"}, "timeout": 5}
    path = write(world.home / "a.json", json.dumps({"mcpServers": {"nested": nested, "flat": USUAL}}))
    config = McpConfig("any", path, Format.JSON, EntryShape(may_nest_in="transport"), ("mcpServers",))
    assert config.entries() == {"nested": {"type": "sse", "url": "http://127.0.0.1:1", "timeout": 5}, "flat": USUAL}
    for name in ("nested", "flat"):
        write(path, config.with_entry(path.read_bytes(), name, {"command": "sh", "timeout": 5}))
    assert json.loads(path.read_text())["mcpServers"] == {
        "nested": {"transport": {"command": "sh"}, "timeout": 5},
        "flat": {"command": "sh", "timeout": 5},
    }


def test_types_and_variables_go_back_as_they_were_spelled():
    shape = EntryShape(types={"stdio": "local"}, has_bare_variables=True)
    written = {"type": "local", "command": "sh", "args": ["-c", "echo ${A} {env:B}"]}
    usual = shape.to_usual(written)
    assert usual == {"type": "stdio", "command": "sh", "args": ["-c", "echo ${A} ${env:B}"]}
    assert shape.from_usual(usual) == written


def test_a_file_may_be_the_table_itself(world):
    config = McpConfig("any", write(world.home / "a.json", json.dumps({"a": USUAL})), Format.JSON, EntryShape(), ())
    assert config.entries() == {"a": USUAL}


def test_all_of_a_sign_in_is_masked_but_not_the_name_of_a_variable():
    entry = {"oauth": {"codeVerifier": "walnut", "client": {"id": "almond"}}, "environment": {"A": "{env:MINE}"}}
    shown = mask(json.dumps({"mcpServers": {"a": entry}}))
    assert "walnut" not in shown and "almond" not in shown and "{env:MINE}" in shown


@pytest.mark.parametrize("entry", [None, 1, [], {"launch": 1}, {"launch": {"words": "x"}, "env": 2}])
def test_an_entry_of_any_other_shape_is_read_without_an_error(entry):
    shape = EntryShape(keys={"command": "launch.words"}, has_one_list=True)
    assert type(shape.to_usual(entry)) is type(entry)
