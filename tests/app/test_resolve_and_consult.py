import pytest

from tests.support import bmad
from tests.support.world import content, snapshot, write

ASKED = {
    "3": [
        ("persona", "pm", "bmad-agent/personas/pm.md", "exact"),
        ("persona", "product manager", "bmad-agent/personas/pm.md", "alias"),
        ("persona", "Sarah", "bmad-agent/personas/po.md", "alias"),
        ("persona", "Product Owner", "bmad-agent/personas/po.md", "alias"),
        ("persona", "architekt", "bmad-agent/personas/architect.md", "similar"),
        ("persona", "dev", "bmad-agent/personas/dev.ide.md", "similar"),
        ("task", "correct_course", "bmad-agent/tasks/correct-course.md", "similar"),
        ("template", "prd", "bmad-agent/templates/prd-tmpl.md", "alias"),
        ("checklist", "story-dod-checklist.md", "bmad-agent/checklists/story-dod-checklist.md", "exact"),
        ("config", "", "bmad-agent/ide-bmad-orchestrator.cfg.md", "exact"),
    ],
    bmad.V4: [
        ("persona", "Winston", ".bmad-core/agents/architect.md", "alias"),
        ("template", "prd-tmpl", ".bmad-core/templates/prd-tmpl.yaml", "exact"),
        ("checklist", "pm", ".bmad-core/checklists/pm-checklist.md", "alias"),
        ("config", "", ".bmad-core/core-config.yaml", "exact"),
    ],
    bmad.V6: [
        ("persona", "bmad-agent-pm", ".claude/skills/bmad-agent-pm/SKILL.md", "exact"),
        ("persona", "Amelia", ".claude/skills/bmad-agent-dev/SKILL.md", "alias"),
        ("persona", "architekt", ".claude/skills/bmad-agent-architect/SKILL.md", "similar"),
        ("task", "prd", ".claude/skills/bmad-prd/SKILL.md", "alias"),
        ("config", "", "_bmad/config.toml", "exact"),
    ],
}


@pytest.mark.parametrize("version", ASKED)
def test_files_are_found_by_name_title_and_variant(world, version):
    root = bmad.real(version, world.project)
    for kind, name, path, source in ASKED[version]:
        answer = world.json("resolve", kind, name)
        assert (answer["path"], answer["source"], answer["degraded"]) == (str(root / path), source, source == "similar")


@pytest.mark.parametrize(
    "name, heading",
    [
        ("QA", "# Quality Assurance"),
        ("architect", "# Architect"),
        ("design architect", "# Design Architect"),
        ("troubleshooter", "# Troubleshooter"),
        ("pn", "# pn"),
        ("../../../etc/passwd", "You stand in for"),
    ],
)
def test_an_unknown_name_gets_a_generic_file_outside_the_workspace(world, v3, name, heading):
    before = snapshot(v3.root)
    answer = world.json("resolve", "persona", name)
    assert (answer["source"], answer["degraded"], "pm" in answer["suggestions"]) == ("generic", True, True)
    assert heading.lower() in content(answer["path"]).decode().lower()
    assert answer["path"].startswith(str(world.state)) and snapshot(v3.root) == before


def test_an_optional_file_that_was_emptied_resolves_to_its_last_good_copy(world, v3):
    whole = content(v3.unused)
    world.run("diagnose")
    v3.unused.write_text("")
    answer = world.json("resolve", "task", "unused")
    assert (answer["source"], content(answer["path"]), content(v3.unused)) == ("last_good", whole, b"")


def test_a_stand_in_in_place_stays_degraded(world, v3):
    v3.pm.unlink()
    world.run("recover")
    answer = world.json("resolve", "persona", "pm")
    assert (answer["path"], answer["source"], answer["degraded"]) == (str(v3.pm), "generic", True)


def test_the_homes_config_is_never_given_as_the_workspaces(world):
    write(world.home / ".claude/settings.json", "{}")
    assert world.json("resolve", "config")["error"]["code"] == "not_guarded"


@pytest.mark.parametrize("arguments", [("resolve", "persona"), ("resolve", "hat", "x"), ("consult",), ("consult", " ")])
def test_wrong_usage_exits_3(world, v3, arguments):
    result = world.run(*arguments, "--json")
    assert (result.status, result.json["error"]["code"]) == (3, "usage")


def test_consult_gives_each_as_resolve_does_and_names_those_that_failed(world, v3):
    v3.po.unlink()
    before = snapshot(v3.root)
    meeting = world.json("consult", "pm", "po", "Analyst", "Product Manager")
    for one in meeting["participants"]:
        assert {**one, "schema": 1} == {**world.json("resolve", "persona", one["name"]), "name": one["name"]}
    assert [line.partition(":")[0] for line in meeting["limitations"]] == ["po", "Product Manager"]
    assert meeting["protocol"].startswith("Reduced consultation. pm, Analyst each")
    assert snapshot(v3.root) == before


@pytest.mark.parametrize(
    "names, protocol, limitations",
    [(["pm", "po"], "Full consultation", 0), (["pm", "qa"], "Single review", 1), (["qa", "ux"], "General review", 2)],
)
def test_the_protocol_fits_who_is_there(world, v3, names, protocol, limitations):
    meeting = world.json("consult", *names)
    assert (meeting["protocol"].partition(".")[0], len(meeting["limitations"])) == (protocol, limitations)
