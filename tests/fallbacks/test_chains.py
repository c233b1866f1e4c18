"""`find_config`, `find_persona`, and the names that they take for near."""

import codecs
import json
import os
import sys

import pytest

import fallbacks
from fallbacks import find_config, find_persona, merge_cut, parse, salvage
from fallbacks.formats import Format
from fallbacks.matching import near_name
from fallbacks.stand_ins import is_stand_in, mark
from tests.support.needs import need_root
from tests.support.world import write


@pytest.fixture
def start(world):
    (folder := world.project / "a/b/c/d").mkdir(parents=True)
    return folder


def test_the_first_that_parses_is_the_config(start):
    write(start / "config.yaml", "mere text")
    write(start / "settings.json", bytes(20))
    write(start.parent / "config.yaml", "\n")
    os.mkfifo(start.parent / "settings.json")
    wanted = write(start.parents[1] / "settings.json", '{"a": 1}')
    write(start.parents[2] / "config.yaml", "a: 2")
    outcome = find_config("config.yaml", str(start), aliases=["settings.json"])
    assert (outcome.candidate.origin, outcome.candidate.source, outcome.candidate.data) == (
        wanted,
        "parent",
        b'{"a": 1}',
    )
    assert [step.result for step in outcome.steps] == ["rejected"] * 3 + ["failed", "nothing", "used"]


@pytest.mark.parametrize(("levels", "is_found"), [(0, False), (3, False), (4, True), (99, True)])
def test_it_looks_no_higher_than_it_is_told(start, levels, is_found, monkeypatch):
    write(start.parents[3] / "own-config.toml", "a = 1")
    monkeypatch.chdir(start)
    assert (find_config("own-config.toml", ".", levels=levels).candidate is not None) == is_found


@pytest.mark.parametrize("name", ["own.json", "own.yaml", "own.toml"])
def test_a_default_comes_last(start, name):
    as_value = find_config(name, start, default={"a": 1}).candidate
    template = write(start / "template", as_value.data)
    for default in (as_value.data, as_value.data.decode(), template):
        found = find_config(name, start, default=default).candidate
        assert (found.source, parse(found.data, name[4:])) == ("default", {"a": 1})
    assert find_config(name, start, default="{[").steps[-1].result == "rejected"


def test_a_real_config_comes_before_a_stand_in(start):
    write(start / "own.json", stand_in := mark(b'{"a": 0}', Format.JSON))
    assert (
        found := find_config("own.json", start, default={}).candidate
    ).source == "generic" and found.data == stand_in
    real = write(start.parent / "own.json", '{"a": 1}')
    assert find_config("own.json", start).candidate.origin == real


def test_a_strangers_config_in_a_parent_is_passed_over(start):
    need_root()
    os.chown(write(start.parent / "own.json", "{}"), 65534, 65534)
    outcome = find_config("own.json", start)
    assert outcome.candidate is None and "another user" in outcome.steps[1].detail


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_save_them(start, encoding):
    write(start / "own.json", '{\r\n"a": "é"}'.encode(encoding))
    write(start / "Rédacteur.MD", "# É\r\n".encode(encoding))
    assert json.loads(find_config("own.json", start).candidate.data.decode()) == {"a": "é"}
    assert find_persona("redacteur", start).candidate.data.decode() == "# É\r\n"


@pytest.mark.parametrize(
    ("name", "source", "file"),
    [
        ("researcher", "exact", "researcher.md"),
        ("researcher.md", "exact", "researcher.md"),
        ("critic", "exact", "critic.yaml"),
        ("research", "similar", "researcher.md"),
        ("architekt", "similar", "architect.md"),
        ("Product Owner", "similar", "po.md"),
        ("pm", "generic", None),
        ("empty", "generic", None),
        ("../private", "generic", None),
    ],
)
def test_a_persona_is_exact_or_safely_near_or_generic(start, name, source, file):
    for one in ("researcher.md", "researcher.md~", "architect.md", "po.md", "critic.yaml", "../private.md"):
        write(start / one, f"role: {one}\n")
    write(start / "empty.md", "")
    found = find_persona(name, str(start)).candidate
    assert (found.source, found.origin) == (source, file and start / file)
    assert file or (is_stand_in(found.data) and b"architect, critic" in found.data)


def test_with_no_folder_a_persona_is_the_generic_one_of_its_role(start):
    assert b"Product Manager" in find_persona("pm", start / "gone").candidate.data


NEAR = """research researcher, architecture architect, writing writer, code coder, planning planner, edit editor,
analysis analyst, strategy strategist, management manager, translation translator, code-review code_reviewer,
assist assistant, engineering engineer, summary summarizer, verification verifier, researchers researcher,
documentation documenter, design designer, critique critic, testing tester, research-agent researcher"""
APART = """trainer trainee, product-manager production-manager,
pm po, auth author, custom customer, engine engineer, product production-manager, tester jester,
architect design-architect, research research-lead, dev devops, agent-1 agent-2, mentor mention, front frontend"""


@pytest.mark.parametrize(("pairs", "is_near"), [(NEAR, True), (APART, False)])
def test_near_names(pairs, is_near):
    both_ways = [words[::step] for words in map(str.split, pairs.split(",")) for step in (1, -1)]
    assert [pair for pair in both_ways if (near_name(pair[0], [pair[1], "other"]) == pair[1]) != is_near] == []


def test_a_near_name_is_the_single_best_and_no_spelling_variant():
    assert near_name("research", ["researcher", "researching"]) is None
    assert near_name("research", ["researcher", "Research"]) == "Research"
    assert fallbacks.spelling_variant("architect", ["architecture"]) is None


def test_text_is_taken_as_well_as_bytes():
    cut, good = '{"name": "café", "port": 87', '{"name": "old", "port": 8765}'
    assert parse(good, "json") == json.loads(good)
    assert salvage(cut, "json", good) == salvage(cut.encode(), "json", good.encode())
    assert merge_cut(cut, "json", good) == merge_cut(cut.encode(), "json", good.encode())
    assert parse(codecs.BOM_UTF8.decode() + "a: 1", "yaml") == {"a": 1}


def test_the_chains_need_nothing_of_healthd(world):
    script = "import sys; from fallbacks import *; find_persona('qa', '.'); print('healthd' in sys.modules)"
    assert world.spawn("-c", script, program=sys.executable).out == "False\n" and not world.state.exists()
