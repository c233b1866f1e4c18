"""`[[files]]`, as the author of a small agent uses it."""

import codecs
import configparser
import json
import os
import shutil
import tomllib

import psutil
import pytest
import yaml

from fallbacks.stand_ins import is_stand_in
from healthd.layouts import _json_schema
from tests.support import driven
from tests.support.needs import need_root
from tests.support.world import codes, content, snapshot, wait_for, write

CONFIG = b"name: helper\nport: 8000\n"
EXAMPLE = b"name: example\nport: 1\n"
SCHEMA = {"type": "object", "required": ["name"], "properties": {"port": {"type": "integer"}}}
MARKER = b'{"_healthd": "healthd-stand-in:81276d4364e20681"}\n'
WITH_SCHEMA = {"path": "config.yaml", "schema": "config.schema.json"}


def listing(world, *entries):
    tables = ["".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items()) for entry in entries]
    write(world.project / "healthd.toml", "".join(f"[[files]]\n{table}" for table in tables))


def with_schema(world, schema=SCHEMA, **more):
    listing(world, {**WITH_SCHEMA, **more})
    write(world.project / "config.schema.json", json.dumps(schema))
    return world.project / "config.yaml"


def outcomes(report):
    return [(one["remedy"], one["outcome"]) for one in report["actions"]]


def only_finding(world):
    [finding] = world.json("diagnose")["findings"]
    return finding


@pytest.mark.parametrize("path", ["personas/", "personas", "./personas/", "personas/**/*.md", "pers*/"])
@pytest.mark.parametrize("required", [True, False, None])
def test_each_match_is_required_only_if_the_entry_says_so(world, path, required):
    listing(world, {"path": path, "role": "persona", **({} if required is None else {"required": required})})
    files = [write(world.project / "personas" / name, f"# {name}\n") for name in ("a.md", "b.md", "old/é c.md")]
    write(world.project / "personas/old/d.md", "# D\n")
    assert (report := world.json("diagnose"))["files"] == 5 and codes(report) == []
    for file in files[1:]:
        file.unlink()
    world.run("recover")
    assert [file.exists() for file in files] == [True, bool(required), bool(required)]


def test_the_daemon_guards_a_persona_that_came_later_but_no_editors_litter(world):
    listing(world, {"path": "personas/", "role": "persona", "required": True})
    write(world.project / "personas/a.md", "# A\n")
    clock = driven.start(world, world.project).clock
    names = ("b.md", "b.md~", "b.md.bak", "4913", "sedX3aB9z", "#b.md#", "tmpab12_x9z")
    paths = [write(world.project / "personas" / name, "# B\n") for name in names]
    clock.let_pass(driven.A_WHILE)
    for path in paths:
        path.unlink()
    clock.let_pass(driven.A_WHILE)
    assert sorted(os.listdir(world.project / "personas")) == ["a.md", "b.md"]


def test_a_required_folder_comes_back_on_consent_and_one_file_can_be_let_go(world):
    listing(world, {"path": "personas", "role": "persona", "required": True})
    one, other = (write(world.project / "personas" / name, f"# {name}\n") for name in ("a.md", "b.md"))
    world.run("diagnose")
    shutil.rmtree(one.parent)
    assert {outcome for _, outcome in outcomes(world.json("recover"))} == {"needs_consent"}
    assert codes(world.json("recover", "--yes")) == [] and one.exists()
    other.unlink()
    world.run("accept", other)
    assert codes(world.json("recover", "--yes")) == [] and not other.exists()


def test_a_required_folder_that_was_never_there_is_reported(world):
    listing(world, {"path": "persnas/", "role": "persona", "required": True})
    assert "persnas, but that folder is not there" in only_finding(world)["message"]


def test_a_folder_with_a_files_name_is_damage(world):
    listing(world, {"path": "config.yaml"})
    (world.project / "config.yaml").mkdir()
    assert codes(world.json("diagnose")) == ["config.not_a_file"]


def test_a_named_file_can_be_optional(world):
    listing(world, {"path": "config.yaml", "required": False})
    assert codes(world.json("diagnose")) == []
    path = write(world.project / "config.yaml", CONFIG)
    world.run("diagnose")
    path.unlink()
    assert codes(world.json("recover", "--yes")) == [] and not path.exists()


@pytest.mark.parametrize("more", [{}, {"required": True}, {"template": "first.json"}])
def test_state_that_has_never_existed_is_no_fault(world, more):
    listing(world, {"path": "session.json", "role": "state", **more})
    write(world.project / "first.json", '{"turns": []}')
    state = world.project / "session.json"
    clock = driven.start(world, world.project).clock
    clock.let_pass(driven.A_WHILE)
    assert world.json("recover", "--yes")["status"] == "healthy"
    world.run("fallback"), world.run("fallback", "--off")
    answer = world.json("resolve", "state")
    assert (answer["path"], answer["degraded"], state.exists()) == (str(state), False, False)
    write(state, saved := b'{"turns": [1]}')
    clock.let_pass(driven.A_WHILE)
    state.unlink()
    clock.let_pass(driven.A_WHILE)
    assert content(state) == saved


def test_the_bare_marker_that_an_earlier_release_left_is_withdrawn(world):
    listing(world, {"path": "session.json", "role": "state"})
    state = write(world.project / "session.json", MARKER)
    assert (codes(world.json("recover")), state.exists()) == ([], False)


def test_state_that_git_has_did_exist(world):
    listing(world, {"path": "session.json", "role": "state"})
    state = write(world.project / "session.json", saved := b'{"turns": [1]}')
    world.commit()
    state.unlink()
    world.run("recover", "--yes")
    assert content(state) == saved


@pytest.mark.parametrize(
    ("name", "role", "data"),
    [
        *((f"config.{extension}", "config", None) for extension in ("yaml", "json", "toml", "ini", "py", "txt")),
        ("config.json", "config", bytes(40)),
        ("config.yaml", "config", b""),
        ("session.json", "state", b""),
        ("prompt.py", "persona", None),
    ],
)
def test_what_a_program_parses_gets_no_empty_stand_in_and_the_report_says_so(world, name, role, data):
    listing(world, {"path": name, "role": role})
    if data is not None:
        write(world.project / name, data)
    assert "no stand-in" in only_finding(world)["advice"]
    assert "healthd fallback" not in world.run("diagnose").out
    for command in (["recover", "--yes"], ["fallback"]):
        assert (world.run(*command).status, content(world.project / name)) == (2, data)
    assert world.json("resolve", role, name)["error"]["code"] == "no_copy"


def read_ini(text):
    parser = configparser.ConfigParser()
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


@pytest.mark.parametrize("saved", [bytes, lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n")])
@pytest.mark.parametrize(
    ("extension", "text", "read"),
    [
        ("yaml", "%YAML 1.1\n---\nname: x\nprompt: |\n  one\n  two", yaml.safe_load),
        ("json", '{"name": "x"}\n', json.loads),
        ("jsonl", '{"name": "x"}\n', lambda text: [json.loads(line) for line in text.splitlines()]),
        ("toml", 'name = "x"\n', tomllib.loads),
        ("ini", "[agent]\nname = x\n", read_ini),
    ],
)
def test_a_template_stands_in_with_its_own_value_until_the_real_file_can_be_had(world, extension, text, read, saved):
    listing(world, {"path": f"config.{extension}", "template": f"config.example.{extension}"})
    write(world.project / f"config.example.{extension}", saved(text.encode()))
    world.commit()
    config = world.project / f"config.{extension}"
    report = world.json("recover")
    assert (outcomes(report), codes(report)) == ([("minimal-config", "applied")], ["config.stand_in"])
    assert read(config.read_text()) == read(text) and world.git("status", "--short") == ""
    assert not is_stand_in(content(config).replace(b"x", b"y", 1).replace(b"name", b"nome"))
    write(config.with_name(f"{config.name}.bak"), real := text.replace("x", "real"))
    assert codes(world.json("recover")) == [] and config.read_text() == real


def test_a_users_own_copy_of_the_template_is_a_real_config(world):
    listing(world, {"path": "config.yaml", "template": "config.example.yaml"})
    write(world.project / "config.example.yaml", EXAMPLE), write(world.project / "config.yaml", EXAMPLE)
    assert codes(world.json("diagnose")) == []


@pytest.mark.parametrize("more", [{"template": "first.json"}, {"schema": "state.schema.json"}])
def test_state_beyond_repair_starts_only_as_its_reader_needs(world, more):
    listing(world, {"path": "session.json", "role": "state", **more})
    write(world.project / "first.json", first := b'{"turns": []}')
    write(world.project / "state.schema.json", '{"required": ["turns"]}')
    state = write(world.project / "session.json", debris := bytes(range(1, 8)) * 40)
    world.run("recover", "--yes")
    assert content(state) == (first if "template" in more else debris)


def test_only_a_command_starts_state_anew_with_a_mere_note(world):
    listing(world, {"path": "session.json", "role": "state"})
    state = write(world.project / "session.json", cut := b'{"tur')
    driven.start(world, world.project).clock.let_pass(driven.A_WHILE)
    assert content(state) == cut and "`template`" in only_finding(world)["remedies"][0]["expected"]


def test_state_that_a_new_schema_refuses_is_not_replaced_unasked(world):
    listing(world, {"path": "s.json", "role": "state", "schema": "x.json", "template": "t.json"})
    write(world.project / "x.json", "{}"), write(world.project / "t.json", '{"user": ""}')
    state = write(world.project / "s.json", saved := b'{"turn": 41, "best": Infinity}')
    assert codes(world.json("diagnose")) == []
    write(world.project / "x.json", '{"required": ["user"]}')
    assert (codes(world.json("recover", "--yes")), content(state)) == (["state.invalid"], saved)


def test_a_save_by_rename_is_no_loss_in_a_required_folder(world):
    listing(world, {"path": "personas/", "role": "persona", "required": True})
    persona = write(world.project / "personas/a.md", "# A\n")
    draft = write(persona.with_name("a.md.2749"), "# A, anew\n")
    world.run("diagnose")
    draft.rename(persona)
    assert [world.json("recover", "--yes")["findings"] for _ in range(2)] == [[], []] and not draft.exists()


def test_a_persona_that_was_never_seen_whole_gets_gits_copy_but_no_stand_in(world):
    listing(world, {"path": "personas/", "role": "persona", "required": True})
    old = write(world.project / "personas/a.md", "# A\n")
    world.commit()
    old, new, _ = (write(old.with_name(name), "") for name in ("a.md", "b.md", "__init__.py"))
    report = world.json("recover", "--yes")
    assert (content(old), content(new), report["status"], codes(report)) == (
        b"# A\n",
        b"",
        "degraded",
        ["persona.empty"],
    )


def test_mere_text_is_no_yaml_config(world):
    listing(world, {"path": "config.yaml"})
    config = write(world.project / "config.yaml", CONFIG)
    world.run("diagnose")
    write(config, "garbage\n")
    assert codes(world.json("diagnose")) == ["config.invalid"]


def test_a_version_that_fails_the_schema_is_no_good_copy(world):
    config = write(with_schema(world), CONFIG)
    assert codes(world.json("diagnose")) == []
    write(config, edit := b"name: helper\nport: sk-live-not-a-number\n")
    finding = only_finding(world)
    assert finding["code"] == "config.invalid" and '`port` breaks the rule "type": "integer"' in finding["message"]
    assert "sk-live" not in json.dumps(finding)
    world.run("recover")
    assert content(config) == edit
    config.unlink()
    world.run("recover")
    assert content(config) == CONFIG


def test_a_schema_that_comes_later_judges_what_was_good_before(world):
    listing(world, {"path": "config.yaml"})
    config = write(world.project / "config.yaml", CONFIG)
    world.run("diagnose")
    write(config, "name: helper\nport: eighty\n")
    assert codes(world.json("diagnose")) == []
    with_schema(world)
    assert codes(world.json("diagnose")) == ["config.invalid"]
    world.run("recover", "--yes")
    assert content(config) == CONFIG


def test_the_daemon_follows_a_schema_that_changes_and_stays_small(world):
    write(with_schema(world), CONFIG)
    daemon = world.daemon(world.project)
    daemon.wait_for_copy(world.project / "config.yaml")
    write(world.project / "config.schema.json", json.dumps({**SCHEMA, "required": ["name", "model"]}))
    daemon.wait_for_log("'model' is a required property")
    assert not any("rpds" in one.path for one in psutil.Process(daemon.process.pid).memory_maps())
    children = psutil.Process(daemon.process.pid).children()
    daemon.stop()
    wait_for(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in children))


@pytest.mark.parametrize("draft", ["draft-04", "draft-07", "draft/2020-12"])
def test_a_schema_as_people_write_it(world, draft):
    scheme = "https" if "2020" in draft else "http"
    properties = {"port": {"$ref": "my%20defs/types.yaml#/definitions/port"}, "since": {"type": "string"}}
    config = with_schema(world)
    schema = {"$schema": f"{scheme}://json-schema.org/{draft}/schema#", "properties": properties}
    write(world.project / "config.schema.json", json.dumps(schema).encode("utf-8-sig"))
    write(world.project / "my defs/types.yaml", "definitions: {port: {type: integer}}\n")
    write(config, "port: 80\nsince: 2026-01-02\n404: page\n")
    assert world.json("diagnose")["findings"] == []
    write(config, "port: x\nsince: 2026-01-02\n404: page\n")
    assert codes(world.json("diagnose")) == ["config.invalid"]


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ({"type": "mapping"}, "`type` is wrong"),
        ({"properties": {"other": {"$ref": "http://127.0.0.1:1/x.json"}}}, "not in the workspace"),
        ({"$ref": "../private.json"}, "not in the workspace"),
        ({"$ref": "#"}, "no valid JSON Schema"),
        ([1], "no valid JSON Schema"),
    ],
)
def test_a_schema_that_cannot_be_used_is_reported_and_the_file_stays_guarded(world, schema, said):
    write(world.project.parent / "private.json", '{"const": "private"}')
    config = write(with_schema(world, schema), CONFIG)
    report = world.json("diagnose")
    assert codes(report) == ["settings.unusable"] and said in report["findings"][0]["message"]
    assert "config" not in report["capabilities"]["working"]
    config.unlink()
    world.run("recover")
    assert content(config) == CONFIG


def test_a_pattern_that_never_ends_leaves_the_file_unchecked(world, monkeypatch):
    monkeypatch.setattr(_json_schema, "_CPU_SECONDS", 1)
    write(with_schema(world, {"properties": {"name": {"pattern": "^(a+)+$"}}}), f"name: {'a' * 60}b\n")
    assert codes(world.json("diagnose"), "unknown") == ["config.unchecked"]
    write(world.project / "config.yaml", "name: aaa\n")
    assert world.json("diagnose")["findings"] == []


def test_a_template_that_fails_the_schema_is_reported_before_it_is_needed(world):
    config = write(with_schema(world, template="config.example.yaml"), CONFIG)
    write(world.project / "config.example.yaml", "port: 1\n")
    assert "config.example.yaml, fails its schema" in only_finding(world)["message"]
    shutil.rmtree(world.state), config.unlink()
    world.run("fallback")
    assert not config.exists()


@pytest.mark.parametrize("key", ["template", "schema"])
@pytest.mark.parametrize(
    "name", ["../private.json", "{outside}", "link.json", "up/private.json", ".git/p.json", ".env"]
)
def test_a_template_and_a_schema_stay_inside_the_workspace(world, key, name):
    private = '{"const": "PRIVATE"}'
    outside = write(world.project.parent / "private.json", private)
    world.git("init", "-q")
    write(world.project / ".git/p.json", private), write(world.project / ".env", private)
    (world.project / "link.json").symlink_to(outside), (world.project / "up").symlink_to("..")
    listing(world, {"path": "a.json", key: name.format(outside=outside)})
    if key == "schema":
        write(world.project / "a.json", "{}")
    world.run("trust", "--yes")
    before = snapshot(world.project)
    said = [world.run(*words).out for words in (["recover", "--yes"], ["fallback"], ["resolve", "config"])]
    assert snapshot(world.project) == before and "PRIVATE" not in "".join(said)
    assert "settings.unusable" in said[0] and not any(b"PRIVATE" in one for one in snapshot(world.state).values())


@pytest.fixture
def parents_config(world):
    with_schema(world)
    return write(world.project.parent / "config.yaml", CONFIG)


def test_a_link_to_the_parents_config_asks_first(world, parents_config):
    config = world.project / "config.yaml"
    driven.start(world, world.project).clock.let_pass(driven.A_WHILE)
    for flags in ([], ["--remedy", "link-parent"]):
        assert outcomes(world.json("recover", *flags)) == [("link-parent", "needs_consent")]
    world.run("fallback"), world.run("fallback", "--off")
    assert not os.path.lexists(config)
    assert "healthd trust" in world.json("resolve", "config")["error"]["message"]
    write(config, "name: [")
    assert "outside the workspace" in only_finding(world)["remedies"][-1]["why_ask"]
    config.unlink()
    report = world.json("recover", "--yes")
    assert (config.resolve(), report["status"]) == (parents_config, "healthy")
    assert world.store().versions.last_good_bytes(config) is None


def test_trust_allows_the_link_for_the_names_that_were_shown(world, parents_config):
    assert "config.yaml" in world.run("trust", "--yes").out
    write(world.project.parent / "private.yaml", CONFIG)
    listing(world, WITH_SCHEMA, {"path": "private.yaml"})
    assert outcomes(world.json("recover")) == [("link-parent", "applied"), ("link-parent", "needs_consent")]
    assert (world.project / "config.yaml").resolve() == parents_config


@pytest.mark.parametrize("fault", ["name: [", "port: 1\n", "", "stranger"])
def test_a_parents_config_must_parse_pass_the_schema_and_be_the_users(world, parents_config, fault):
    higher = write(world.base / "config.yaml", CONFIG)
    if fault == "stranger":
        need_root()
        os.chown(parents_config, 65534, 65534)
    else:
        write(parents_config, fault)
    world.run("recover", "--yes")
    assert (world.project / "config.yaml").resolve() == higher


@pytest.mark.parametrize(
    ("asked", "found"), [("research", "researcher"), ("architecture", "architect"), ("pm", None), ("design", None)]
)
def test_resolve_takes_a_near_name(world, asked, found):
    listing(world, {"path": "personas/", "role": "persona"})
    for name in ("researcher", "research-lead", "architect", "design-architect", "po"):
        write(world.project / f"personas/{name}.md", f"# {name}\n")
    answer = world.json("resolve", "persona", asked)
    assert (answer["source"], answer["degraded"]) == ("similar" if found else "generic", True)
    assert not found or answer["path"] == str(world.project / f"personas/{found}.md")
