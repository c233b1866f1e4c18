"""Each source of each chain, with all that comes before it taken away."""

import json
import os

import pytest

from fallbacks import spelling_variant
from fallbacks.stand_ins import is_stand_in
from tests.support import bmad
from tests.support.world import codes, content, snapshot, write

CONFIG = "bmad-agent/ide-bmad-orchestrator.cfg.md"


def repair(world, path, *options):
    (action,) = [one for one in world.json("recover", *options)["actions"] if one["path"] == str(path)]
    assert action["outcome"] == "applied"
    return action


def steps(record):
    return [(step["source"], step["result"]) for step in record["steps"]]


def only_the_last_used(record, order):
    return steps(record) == [*((source, "nothing") for source in order[:-1]), (order[-1], "used")]


CONFIG_SOURCES = {
    "last_good": "restore-last-good",
    "git": "restore-git",
    "sibling": "restore-sibling",
    "alias": "copy-alias",
    "parent": "link-parent",
}


@pytest.mark.parametrize("first", CONFIG_SOURCES)
def test_a_config_comes_from_the_first_source_that_has_one(world, v3, first):
    order, text = list(CONFIG_SOURCES), v3.config.read_text()
    offered = {source: f"{text}\n<!-- {source} -->\n" for source in order[order.index(first) :]}
    if "git" in offered:
        write(v3.config, offered["git"])
        world.commit()
    if "last_good" in offered:
        write(v3.config, offered["last_good"])
        world.run("diagnose")
    places = {"sibling": f"{CONFIG}.bak", "alias": "bmad-agent/config.md", "parent": f"../{CONFIG}"}
    for source in offered.keys() & places.keys():
        write(v3.root / places[source], offered[source])
    v3.config.unlink()
    before = snapshot(world.base / "work")
    answer = world.json("resolve", "config")
    assert (answer["source"], answer["degraded"], content(answer["path"])) == (first, True, offered[first].encode())
    assert snapshot(world.base / "work") == before
    action = repair(world, v3.config)
    assert (action["remedy"], v3.config.read_text()) == (CONFIG_SOURCES[first], offered[first])
    assert only_the_last_used(action, order[: order.index(first) + 1])
    assert action["steps"] == answer["steps"] == world.repairs()[-1]["steps"]
    assert codes(world.json("diagnose")) == []


@pytest.mark.parametrize("name", ["bmad-agent/orchestrator.cfg", "config.md", "orchestrator.cfg"])
def test_the_configs_other_names_count_only_if_they_hold_a_config(world, v3, name):
    other = write(v3.root / name, "How we configure the build.\n")
    text = content(v3.config)
    v3.config.unlink()
    assert ("alias", "rejected") in steps(world.json("resolve", "config"))
    write(other, text)
    assert (repair(world, v3.config)["remedy"], content(v3.config)) == ("copy-alias", text)


@pytest.mark.parametrize("levels, remedy", [(1, "link-parent"), (3, "link-parent"), (4, "minimal-config")])
def test_parents_are_searched_three_levels_up(world, v3, levels, remedy):
    inner = bmad.small_v3(v3.root.joinpath(*["in"] * levels))
    inner.config.unlink()
    assert repair(world, inner.config, inner.root)["remedy"] == remedy
    assert (inner.config.resolve() == v3.config) == (remedy == "link-parent")


def test_a_linked_worktree_gets_the_main_ones_ignored_config(world, v3):
    write(v3.root / ".gitignore", "*.cfg.md\n")
    world.commit()
    world.git("worktree", "add", "-q", other := world.base / "a/b/c/d/feature")
    action = repair(world, other / CONFIG, other)
    assert (action["remedy"], content(other / CONFIG)) == ("copy-worktree", content(v3.config))


def test_a_minimal_config_lists_the_personas_that_are_really_there(world, v3):
    v3.po.unlink()
    world.run("recover")
    for path in (v3.config, world.state / "store.db"):
        path.unlink()
    (v3.base / "personas/sm.md").write_text("")
    write(v3.base / "ide-bmad-orchestrator.md", "# The orchestrator\n")
    write(v3.root / ".claude/agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews.\n---\nReview.\n")
    action = repair(world, v3.config)
    assert only_the_last_used(action, [*CONFIG_SOURCES, "worktree", "generic"])
    text = v3.config.read_text()
    listed = [line.split('"')[1] for line in text.splitlines() if line.startswith("- Persona")]
    assert listed == ["analyst.md", "dev.ide.md", "pm.md"]
    assert f"confirm that the project root is `{v3.root}`" in text


@pytest.mark.parametrize(
    "name", ["pm.md.bak", "pm.md~", "pm.md.orig", "pm.backup.md", "pm.md.backup-20260101", ".pm.md.old"]
)
def test_a_backup_beside_beats_a_similar_name(world, v3, name):
    whole = content(v3.pm)
    write(v3.pm.with_name(name), whole)
    write(v3.pm.with_name("PM.md"), "# Another\n")
    v3.pm.unlink()
    assert (repair(world, v3.pm)["remedy"], content(v3.pm)) == ("restore-sibling", whole)


def test_a_damaged_backup_is_passed_over(world, v3):
    write(v3.pm.with_name("pm.md.bak"), b"\0" * 300)
    write(v3.pm.with_name("pm.ide.md"), "# For the IDE\n")
    v3.pm.write_text("")
    action = repair(world, v3.pm)
    assert steps(action) == [("last_good", "nothing"), ("git", "nothing"), ("sibling", "rejected"), ("similar", "used")]
    assert (v3.pm.read_text(), codes(world.json("diagnose"))) == ("# For the IDE\n", ["persona.data_lost"])


PAIRS = [
    ("pm", "po", False),
    ("bmad-agent-pm", "bmad-agent-dev", False),
    ("architect", "design-architect", False),
    ("story-dod-checklist", "story-draft-checklist", False),
    ("brownfield-create-epic", "brownfield-create-story", False),
    ("step-1", "step-2", False),
    ("architekt", "architect", True),
    ("dev", "dev.ide", True),
    ("design_architect", "Design-Architect", True),
]


@pytest.mark.parametrize("one, other, is_same", PAIRS)
def test_only_a_spelling_variant_takes_a_files_place(world, one, other, is_same):
    assert (spelling_variant(one, [other]), spelling_variant(other, [one])) == (
        (other, one) if is_same else (None, None)
    )
    write(world.project / CONFIG, f'## Title: Someone\n\n- Persona: "{one}.md"\n')
    present = write(world.project / f"bmad-agent/personas/{other}.md", "# The other one\n")
    answer = world.json("resolve", "persona", one)
    assert (answer["source"], answer["degraded"], other in answer["suggestions"]) == (
        "similar" if is_same else "generic",
        True,
        True,
    )
    wanted = present.with_name(f"{one}.md")
    assert repair(world, wanted)["remedy"] == ("copy-similar" if is_same else "generic-stand-in")
    assert (content(wanted) == content(present)) == is_same


def test_no_variant_is_taken_from_a_tie_or_from_another_declared_role(world, v3):
    write(v3.config, v3.config.read_text() + '\n## Title: Backend\n\n- Persona: "dev.md"\n')
    for name in ("pm.ide.md", "pm.web.md"):
        write(v3.pm.with_name(name), name)
    v3.pm.unlink()
    assert [one["remedy"] for one in world.json("recover")["actions"]] == ["generic-stand-in"] * 2


@pytest.mark.parametrize(
    "name, heading",
    [
        ("personas/pm.md", "# Product Manager"),
        ("personas/dev.ide.md", "# Developer"),
        ("tasks/write-plan.md", "# Task: write-plan"),
        ("templates/brief.md", "# brief"),
        ("checklists/done.md", "# Checklist: done"),
    ],
)
def test_a_stand_in_is_of_its_kind_and_gives_way_to_the_real_file(world, v3, name, heading):
    path = v3.base / name
    whole = content(path)
    write(path.with_name("another.md"), "# Another\n")
    path.unlink()
    repair(world, path)
    text = path.read_text()
    assert is_stand_in(content(path)) and heading in text and "another" in text and "BMAD-METHOD" in text
    write(path.with_name(f"{path.name}.bak"), whole)
    assert (repair(world, path)["remedy"], content(path)) == ("restore-sibling", whole)


@pytest.mark.parametrize("name", ["state.json", "state.yaml", "state.md"])
def test_state_beyond_repair_starts_fresh_and_names_its_backup(world, name):
    write(world.project / "healthd.toml", f'[[files]]\npath = "{name}"\nrole = "state"\n')
    path = write(world.project / name, debris := bytes(range(1, 8)) * 40)
    action = repair(world, path)
    assert (action["remedy"], action["lost"], content(action["backup"])) == ("fresh-state", ["everything"], debris)
    assert action["backup"] in path.read_text()
    assert codes(world.json("diagnose")) == ["state.data_lost"]


def test_cut_state_with_no_history_keeps_what_is_intact_and_says_what_went(world, v3):
    write(v3.state, bmad.STATE[: bmad.STATE.index("open")])
    assert b"turns: 14" in content(world.json("resolve", "state")["path"])
    action = repair(world, v3.state)
    assert (action["remedy"], bool(action["lost"])) == ("salvage", True)
    assert "turns: 14" in v3.state.read_text() and "budget" not in v3.state.read_text()


def test_a_literal_path_is_required_and_a_patterns_match_may_be_deleted(world):
    rules = '[[files]]\npath = "state/*.json"\nrole = "state"\n[[files]]\npath = "état/main.json"\nrole = "config"\n'
    write(world.project / "healthd.toml", rules)
    main, kept, deleted = (
        write(world.project / name, json.dumps({"name": name}))
        for name in ("état/main.json", "state/a.json", "state/b.json")
    )
    whole = [content(main), content(kept)]
    world.run("diagnose")
    main.unlink()
    deleted.unlink()
    os.truncate(kept, 5)
    assert codes(world.json("recover")) == []
    assert [content(main), content(kept), content(deleted)] == [*whole, None]
    assert world.json("resolve", "config")["path"] == str(main)
    assert world.json("resolve", "state", "a")["path"] == str(kept)
