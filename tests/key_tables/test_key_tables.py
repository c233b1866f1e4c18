import datetime

import pytest

from healthd.key_tables import complaints_about, plain_readings
from healthd.model.complaint import Complaint, Effect
from tests.support.world import write

TABLE = r"""
effect = "drops_file"
variable = '\$\{\w+\}'

[types]
slug = { matches = '[a-z]+', called = "small letters", example = "a" }

["."]
"integer 1..9" = "days"
"number >0" = "share"
"boolean | (auto never) / (old) | null" = "colour"
"[text]" = "rules.{allow,deny}"
"{text}" = "env"
text = "footer"
slug = "name"
"(own) | key of servers" = "main"
belongs."rules.*" = "allow deny"

[".: drops_key"]
"@server" = "servers.*"

["@server"]
required = "command|url"

["@server if type=http: warns silent"]
required = "url"

[hooks]
list = "BeforeTool Stop"
foreign_events = "PreToolUse"
"""


@pytest.fixture
def table(world):
    return write(world.base / "table.toml", TABLE)


@pytest.mark.parametrize(
    ("document", "key", "problem", "readings"),
    [
        ([], (), "must be a table of keys, not a list", ({},)),
        ({"days": "3"}, ("days",), "must be a whole number from 1 to 9, not text", (3,)),
        ({"days": "30"}, ("days",), "must be a whole number from 1 to 9, not text", ()),
        ({"days": True}, ("days",), "must be a whole number from 1 to 9, not a boolean", ()),
        ({"days": 3.0}, ("days",), "must be a whole number from 1 to 9, with no decimal point", (3,)),
        ({"days": "${N}"}, ("days",), "must be a whole number from 1 to 9, not text", ()),
        ({"share": 0}, ("share",), "must be a number above 0", ()),
        ({"colour": "Auto"}, ("colour",), 'must be true or false, or "auto" or "never"', ("auto",)),
        ({"colour": "Old"}, ("colour",), 'must be true or false, or "auto" or "never"', ()),
        ({"rules": {"deny": "Bash(rm *)"}}, ("rules", "deny"), "must be a list, not text", (["Bash(rm *)"],)),
        ({"rules": {"deny": ["a", 80]}}, ("rules", "deny", 1), "must be text, not a number", ("80",)),
        ({"env": {"DEBUG": True}}, ("env", "DEBUG"), "must be text, not a boolean", ("true",)),
        ({"footer": False}, ("footer",), "must be text, not a boolean", ()),
        ({"footer": datetime.date(2026, 1, 1)}, ("footer",), "must be text, not a date", ()),
        ({"name": "A b"}, ("name",), "must be small letters", ()),
        ({"main": "b"}, ("main",), 'must be "own" or a name defined under servers', ()),
        ({"deny": []}, ("deny",), "is not a setting here; it belongs at rules.deny", ()),
        ({"hooks": {"beforetol": []}}, ("hooks", "beforetol"), "is not a hook event; the nearest is BeforeTool", ()),
    ],
)
def test_a_fault_names_its_key_what_is_expected_and_any_plain_reading(table, document, key, problem, readings):
    assert complaints_about(table, document) == [Complaint(key, problem, Effect.DROPS_FILE, readings)]


@pytest.mark.parametrize(
    "document",
    [
        {"Days": "x", "rules": {"new": 1}, 3: 4, "*": 1, "[]": 1},
        {"colour": "old", "share": 0.5},
        {"colour": None},
        {"colour": "${COLOUR}", "name": "${USER}"},
        {"main": "a", "servers": {"a": {"command": "x"}}},
        {"hooks": {"AfterTool": 1, "Setup": 1}},
    ],
)
def test_what_is_unknown_tolerated_or_substituted_is_no_fault(table, document):
    assert complaints_about(table, document) == []


def test_each_fault_has_the_effect_of_its_section_and_the_gravest_is_first(table):
    document = {"servers": {"a": {"type": "http", "command": "x"}, "b": {}}, "hooks": {"PreToolUse": []}}
    assert [(one.key, one.effect, one.is_silent) for one in complaints_about(table, document)] == [
        (("hooks", "PreToolUse"), Effect.DROPS_FILE, False),
        (("servers", "b"), Effect.DROPS_KEY, False),
        (("servers", "a", "url"), Effect.WARNS, True),
    ]


def test_the_top_of_a_table_says_what_the_agent_coerces_and_whether_spelling_counts(world):
    lenient = write(world.base / "lenient.toml", 'tolerates = "quoted whole_floats"\nstrict = true\n' + TABLE)
    assert complaints_about(lenient, {"days": 3.0, "share": "1e3", "colour": "TRUE", "daze": 1}) == []
    assert complaints_about(lenient, {"days": "${N}"}) == []
    faults = complaints_about(lenient, {"days": "three", "Footer": "a"})
    assert [one.problem for one in faults] == ["must be a whole number from 1 to 9, not text", "must be spelt footer"]


@pytest.mark.parametrize(
    ("lines", "error"),
    [('"@typo" = "a"', "no section for @typo"), ('text = "a"\nlist = "a"', "two types"), ('txt = "a"', "no type txt")],
)
def test_a_mistake_in_a_table_is_refused(world, lines, error):
    with pytest.raises(ValueError, match=error):
        complaints_about(write(world.base / "bad.toml", f'effect = "stops"\n["."]\n{lines}\n'), {})


@pytest.mark.parametrize(
    ("value", "kind", "reading"),
    [
        ("365", "integer", 365),
        ("-0.5", "number", -0.5),
        ("True", "boolean", True),
        (8080, "text", "8080"),
        (["npx"], "text", "npx"),
        ("Bash(npm run a, b)", "list", ["Bash(npm run a, b)"]),
        ({"a": 1}, "list", [{"a": 1}]),
        ([], "table", {}),
    ],
)
def test_a_plain_reading(value, kind, reading):
    assert repr(plain_readings(value, kind)) == repr((reading,))


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("integer", ["007", "1.5", "30s", "1,000", "٣", "9" * 5000, True, 1.5, float("inf"), "", "3\n"]),
        ("boolean", ["yes", "", 1, None]),
        ("text", [1.10, None, ["a", "b"], "a", 10**5000]),
        ("list", ["-y pkg", "Read,Edit", "Bash(a) Bash(b)", '["a"]', "", True, None]),
        ("table", ["a", ["a"]]),
    ],
    ids=lambda one: one if isinstance(one, str) else "",
)
def test_no_reading_is_guessed(kind, values):
    assert [plain_readings(value, kind) for value in values] == [()] * len(values)


def test_a_choice_is_read_only_if_it_alone_differs_in_case_or_dashes():
    assert plain_readings("accept_edits", choices=["plan", "acceptEdits"]) == ("acceptEdits",)
    assert plain_readings("2", choices=[1, 2]) == (2,)
    assert plain_readings("acceptEdit", choices=["plan", "acceptEdits"]) == ()
    assert plain_readings("AB", choices=["a-b", "a_b"]) == ()
