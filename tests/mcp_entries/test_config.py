import pytest

from fallbacks.formats import Format, parse
from healthd.mcp_entries.config import McpConfig
from healthd.mcp_entries.shape import EntryShape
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


@pytest.mark.parametrize("entry", [None, 1, [], {"launch": 1}, {"launch": {"words": "x"}, "env": 2}])
def test_an_entry_of_any_other_shape_is_read_without_an_error(entry):
    shape = EntryShape(keys={"command": "launch.words"}, has_one_list=True)
    assert type(shape.to_usual(entry)) is type(entry)
