"""Slips that look like other damage: an older tail, a second document, or a bracket beside careless indentation."""

import json

import pytest

from fallbacks import salvage
from tests.support.world import write

SETTINGS = '{\n  "permissions": {\n    "allow": ["Edit"]\n  },\n  "model": "opus"\n}\n'
MAIN = '{\n  "theme": "dark",\n  "projects": {"/x": {"allowedTools": ["Edit"]}},\n  "numStartups": 3\n}\n'
NODE = '    "a": {\n      "command": "node"\n    }'


def servers(lines):
    return '{\n  "mcpServers": {\n' + lines + "\n  }\n}\n"


def mended(damaged, old=None):
    result = salvage(damaged.encode(), "json", old and old.encode())
    return result.text if result.complete else None


def on_consent(world, name, old, damaged):
    path = world.home / name
    if old:
        write(path, old)
        world.run("diagnose")
    write(path, damaged)
    world.run("recover")
    assert path.read_text() == damaged
    world.run("recover", "--yes")
    return path.read_text()


@pytest.mark.parametrize("old", [None, SETTINGS])
@pytest.mark.parametrize(
    ("rule", "typed"), [("Edit", "  }}"), ("Edi", "  }},"), ("Edit", "  },\n},"), ("Edit", "  },\n}")]
)
def test_members_after_a_brace_too_many_are_no_older_tail(old, rule, typed):
    meant = SETTINGS.replace("Edit", rule)
    assert mended(meant.replace("  },", typed), old) == meant


@pytest.mark.parametrize(
    ("old", "damaged"),
    [
        ('{"env": {"A": "10"}, "model": "m"}', '{"env": {"A": "1"}}, "model": "m"}'),
        (SETTINGS, SETTINGS.replace("  },", "  }}},")),
    ],
)
def test_members_that_history_has_are_named_as_lost(old, damaged):
    result = salvage(damaged.encode(), "json", old.encode())
    assert not result.complete and "model" in " ".join(result.lost)


def test_a_tail_from_deep_inside_the_last_good_copy_is_an_older_one():
    newer = '{\n  "model": "large"\n}\n'
    assert SETTINGS[len(newer) :].lstrip().startswith('"allow"')
    assert mended(newer + SETTINGS[len(newer) :], SETTINGS) == newer


def test_consent_rolls_back_where_the_first_document_lacks_an_intact_key(world):
    damaged = SETTINGS.replace("  },", "  }\n},")
    assert on_consent(world, ".claude/settings.json", SETTINGS, damaged) == SETTINGS


@pytest.mark.parametrize("old", [None, MAIN])
@pytest.mark.parametrize("count", [1, 9])
def test_a_snippet_above_the_main_config_does_not_replace_it(world, old, count):
    real = MAIN if old else MAIN.replace("dark", "dark" * 200)
    damaged = servers(",\n".join(NODE.replace('"a"', f'"a{n}"') for n in range(count))) + real
    assert on_consent(world, ".claude.json", old, damaged) == (old or damaged)


@pytest.mark.parametrize("old", [None, MAIN])
def test_a_snippet_below_the_main_config_is_dropped_only_on_consent(world, old):
    assert on_consent(world, ".claude.json", old, MAIN + servers(NODE)) == MAIN


@pytest.mark.parametrize("old", [None, servers(NODE)])
@pytest.mark.parametrize(
    "damaged",
    [
        servers('    "a": {\n      "command": "node",\n    "env": {\n      "TOKEN": "abc"\n    }'),
        servers('    "a": {\n      "args": [\n        "x"\n      ],\n    "env": {\n      "TOKEN": "abc"\n    }'),
        servers('    "a": {\n      "headers": {\n        "X": "1"\n      },\n    "timeout": 30'),
        '{\n  "mcpServers": {\n' + NODE + '\n  ,\n    "outputStyle": "Short"\n}\n',
    ],
)
def test_indentation_alone_puts_no_brace_where_it_does_not_fit(old, damaged):
    result = salvage(damaged.encode(), "json", old and old.encode())
    assert (result.complete, result.ambiguous) == (False, True)


@pytest.mark.parametrize(
    ("meant", "gone", "left", "has_history"),
    [
        (SETTINGS, "\n  },", ",", True),
        (servers(NODE + ",\n" + NODE.replace('"a"', '"b"')), "\n    },", ",", False),
        (servers(NODE).replace("\n}", ',\n  "model": "opus"\n}'), "\n    }", "", False),
    ],
)
def test_a_deleted_closing_line_is_mended_where_history_records_or_layout_settle_it(meant, gone, left, has_history):
    assert json.loads(mended(meant.replace(gone, left), meant if has_history else None)) == json.loads(meant)


@pytest.mark.parametrize(
    ("old", "lines"),
    [
        (None, '    "allow": ["Edit"],\n  "deny": ["Read(./.env)"'),
        (SETTINGS, '    "allow": ["Edit"],\n  "deny": ["Read(./.env)"'),
        (None, '    "allow": ["Edit"]\n  "deny": ["Read(./.env)"'),
        (None, '    "deny": [[\n      "Edit",\n    "Read"\n    ]'),
    ],
)
def test_consent_follows_no_indentation_that_the_brackets_contradict(world, old, lines):
    damaged = '{\n  "permissions": {\n' + lines + "\n  }\n}\n"
    assert on_consent(world, ".claude/settings.json", old, damaged) == (old or damaged)


@pytest.mark.parametrize("old", [None, servers('    "a": {"command": "node", "args": ["a.js"]}')])
def test_a_list_without_both_brackets_does_not_become_its_first_item(world, old):
    damaged = servers('    "a": {"command": "node", "args": "my-server", "--db", "x.db"}')
    assert on_consent(world, ".claude.json", old, damaged) == (old or damaged)
