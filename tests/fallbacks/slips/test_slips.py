"""`recover` writes exactly what was meant, or nothing."""

import json

import pytest

from fallbacks import salvage
from tests.support.slips import cases, recover_all, strays
from tests.support.world import codes, content, write

SETTINGS = """{
  "env": {"A": "1"},
  "permissions": {
    "allow": ["Bash(ls)"]
  },
  "hooks": {
    "PreToolUse": [
      {
        "matcher": "Bash",
        "hooks": [{"type": "command", "command": "echo guard"}]
      },
      {
        "matcher": "Edit",
        "hooks": [{"type": "command"}]
      }
    ]
  },
  "model": "large"
}
"""
SERVERS = """{
  "mcpServers": {
    "db": {
      "command": "true",
      "args": ["my-server", "--db", "x.db"]
    },
    "docs": {"command": "true"}
  }
}
"""
SLIPS = {
    "a brace too many on a line of its own": ('  },\n  "hooks": {', '  },\n  }\n  "hooks": {'),
    "a brace too many just after a comma": ('  },\n  "hooks": {', '  },}\n  "hooks": {'),
    "a closing line twice": ('  },\n  "hooks": {', '  },\n  },\n  "hooks": {'),
    "a doubled brace": ('  },\n  "hooks": {', '  }},\n  "hooks": {'),
    "an entry without its brace": ("}]\n      },", "}]\n      ,"),
    "an inline object without its brace": ('"1"},', '"1",'),
    "a list of one object without its bracket": ('[{"type": "command"}]', '{"type": "command"}]'),
}
STYLES = {
    "spaces": lambda text: text,
    "tabs and CRLF": lambda text: text.replace("  ", "\t").replace("\n", "\r\n"),
}


def settings_of(world, old=None):
    path = world.project / ".claude/settings.json"
    if old:
        write(path, old)
        world.run("diagnose")
    return path


def remedies(report):
    return [(one["remedy"], one["outcome"]) for one in report["actions"]]


@pytest.mark.parametrize(("has_history", "style"), [(False, "spaces"), (True, "tabs and CRLF")])
@pytest.mark.parametrize("slip", SLIPS)
def test_a_bracket_is_mended_unasked_with_every_value_in_its_place(world, slip, style, has_history):
    spell = STYLES[style]
    path = settings_of(world, has_history and spell(SETTINGS.replace("Bash(ls)", "Read")))
    write(path, spell(SETTINGS.replace(*SLIPS[slip])))
    assert remedies(world.json("recover")) == [("mend", "applied")]
    assert content(path) == spell(SETTINGS).encode()


def test_a_list_in_the_main_config_gets_its_bracket(world):
    path = write(world.home / ".claude.json", SERVERS.replace('["my', '"my'))
    assert remedies(world.json("recover")) == [("mend", "applied")]
    assert path.read_text() == SERVERS


@pytest.mark.parametrize("name", [".claude/settings.json", ".claude.json"])
@pytest.mark.parametrize("typed", ['"theme": "dark"\n', ',\n"theme": "dark"\n', '  "theme": "dark"\n}\n'])
def test_a_key_after_the_last_brace_is_never_deleted_unasked(world, name, typed):
    path = write(world.home / name, SETTINGS + typed)
    report = world.json("recover")
    assert (remedies(report), codes(report)) == ([("salvage", "needs_consent")], ["config.syntax"])
    assert path.read_text() == SETTINGS + typed
    [action] = world.json("recover", "--yes")["actions"]
    assert "theme" in " ".join(action["lost"]) and path.read_text() == SETTINGS


@pytest.mark.parametrize("has_history", [False, True])
def test_a_server_that_is_commented_out_asks_and_stays_out(world, has_history):
    path = write(world.project / ".mcp.json", SERVERS if has_history else "{")
    world.run("diagnose")
    damaged = SERVERS.replace('    },\n    "docs"', '    }\n    // "docs"')
    write(path, damaged)
    assert remedies(world.json("recover")) == [("salvage", "needs_consent")]
    assert path.read_text() == damaged
    [action] = world.json("recover", "--yes")["actions"]
    assert action["lost"] == ["a comment (line 7)"] and [*json.loads(path.read_text())["mcpServers"]] == ["db"]


def test_an_older_tail_is_lossless_only_where_history_shows_it():
    old = SETTINGS.encode()
    torn = SERVERS.encode() + old[len(SERVERS) :]
    assert (salvage(torn, "json", old).text, salvage(torn, "json", old).complete) == (SERVERS, True)
    alone = salvage(torn, "json")
    assert (alone.text, alone.complete) == (SERVERS, False) and "model" in " ".join(alone.lost)


TWO_READINGS = '{"model": "é", "env": {"A": "1", "B": "2", "theme": "dark"}\n'


def test_two_readings_are_shown_and_consent_rolls_back(world):
    old = '{"model": "é", "env": {"A": "1"}}\n'
    path = write(settings_of(world, old), TWO_READINGS)
    shown = " ".join(world.run("diagnose").out.split())
    assert "either a `}` is missing at line 1, column 32, or a `}` is missing at line 1, column 42" in shown
    assert remedies(world.json("recover")) == [("roll-back", "needs_consent")]
    assert path.read_text() == TWO_READINGS
    world.run("recover", "--yes")
    assert path.read_text() == old


def test_two_readings_and_no_copy_are_left_to_a_person(world):
    path = write(world.home / ".claude.json", TWO_READINGS)
    assert "line 1, column 32" in " ".join(world.run("recover", "--yes").out.split())
    assert path.read_text() == TWO_READINGS


@pytest.mark.parametrize(
    ("damaged", "old"),
    [
        ('a = ["x", # y", "z"]\nb = 1\n', None),
        ('a = [[false, "x"]\nb = 1\n', b"a = [false, 7]\nb = 1\n"),
        ('a = [[false, "x"]\nb = 1\n', b"a = [true]\nb = 1\n"),
    ],
)
def test_a_slip_is_not_guessed_from_a_false_comment_or_a_rewritten_list(damaged, old):
    result = salvage(damaged.encode(), "toml", old)
    assert (result.complete, result.ambiguous) == (False, True)


def test_a_quote_that_could_close_after_either_item_is_not_guessed():
    result = salvage(b"""files: ['a, b, echo "x"]\n""", "yaml")
    assert (result.complete, result.ambiguous) == (False, True)


def test_history_tells_two_readings_apart():
    old = b'{"model": "a", "env": {"A": "1", "B": "2"}, "theme": "light"}\n'
    assert salvage(TWO_READINGS.encode(), "json", old).text == TWO_READINGS.replace('"2"', '"2"}')


def test_consent_keeps_the_whole_document_that_comes_first(world):
    path = write(settings_of(world), '{"env": {"A": "1"}}, "model": "large"}')
    assert remedies(world.json("recover")) == [("salvage", "needs_consent")]
    world.run("recover", "--yes")
    assert path.read_text() == '{"env": {"A": "1"}}'


@pytest.mark.parametrize(("edit", "remedy"), [("large", "roll-back"), ("small", "salvage")])
def test_a_salvage_is_recommended_only_if_it_keeps_more_than_a_roll_back(world, edit, remedy):
    path = settings_of(world, SETTINGS)
    write(path, SETTINGS.replace("large", edit).replace('"Edit",', "Edit Write"))
    assert remedies(world.json("recover", "--yes")) == [(remedy, "applied")]
    assert json.loads(path.read_text())["model"] == edit


@pytest.mark.parametrize("choice", ["never", "ask"])
def test_the_setting_for_mends_covers_slips(world, choice):
    world.settings(f'[remedies]\nmend = "{choice}"\n')
    damaged = SETTINGS.replace('"1"},', '"1",')
    path = write(settings_of(world), damaged)
    world.run("recover")
    assert path.read_text() == damaged


@pytest.mark.parametrize(
    ("format", "damaged", "old"),
    [
        ("json", '{"a": {"b": 1}', None),
        ("json", '{"port": 87', None),
        ("json5", "{\n  a: 1,\n", None),
        ("toml", 'a = "cu', None),
        ("toml", 'a = "cu\nb = 2\n', 'a = "cute"\nb = 1\n'),
        ("toml", "a = [\n  1,\n", None),
        ("yaml", 'a: "cu\nb: 2\n', 'a: "cute"\nb: 1\n'),
        ("yaml", "a: 1\npor\nb: 2\n", None),
        ("yaml", "- name:Install all\n  run: ls\n", None),
        ("toml", 'a = "\nb = 2\n', None),
        ("toml", "[tool.pa\nb = 2\n", "[tool.packages]\nb = 1\n"),
    ],
)
def test_what_may_be_a_cut_is_not_completed(format, damaged, old):
    assert not salvage(damaged.encode(), format, old and old.encode()).complete


@pytest.mark.parametrize(
    ("format", "count", "least"), [("json", 40, 34), ("json5", 15, 12), ("yaml", 20, 14), ("toml", 20, 14)]
)
def test_seeded_slips(world, format, count, least):
    made = list(cases(format, count, seed="test"))
    outcomes = list(zip(made, recover_all(world, made), strict=True))
    assert [case for case, (unasked, _) in outcomes if unasked not in (case.meant, case.damaged)] == []
    assert [case for case, (_, agreed) in outcomes if agreed != case.damaged and strays(case, agreed)] == []
    assert sum(unasked == case.meant for case, (unasked, _) in outcomes) >= least
