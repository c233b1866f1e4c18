"""A big loss is a warning with one remedy. An edit, a move and an agent's own tidying are none."""

import json
import shutil
import stat
import time

import pytest

from healthd.system.platform import PLATFORM
from tests.support import driven
from tests.support.trees import skill, tree_of
from tests.support.world import codes, content, wait_for, write

MEMORY = "projects/-work-shop/memory"


@pytest.fixture
def claude(world):
    folder = world.home / ".claude"
    write(folder / "settings.json", '{"model": "opus", "theme": "dark"}\n').chmod(0o600)
    write(folder / "CLAUDE.md", "Be brief.\n")
    for name in ("deploy", "review"):
        skill(folder / "skills" / name)
    write(folder / MEMORY / "MEMORY.md", "".join(f"- [{number}]({number}.md)\n" for number in range(10)))
    for number in range(10):
        write(folder / MEMORY / f"{number}.md", f"Note {number}.\n")
    (folder / "skills/shared").symlink_to(skill(world.home / "dotfiles/shared"))
    (folder / "skills/deploy/latest").symlink_to("assets")
    folder.chmod(0o700)
    assert codes(world.json("diagnose")) == []
    return folder


def warnings(world):
    return [one["message"] for one in world.json("diagnose")["findings"] if one["severity"] == "warning"]


@pytest.mark.parametrize(
    ("lost", "said"),
    [
        ("", "Claude Code's folder was deleted (25 files and 2 links, in ~/.claude)."),
        ("skills/review", 'The skill "review" was deleted (4 files). It was in ~/.claude/skills/review.'),
        ("skills", "The folder ~/.claude/skills was deleted (12 files and 2 links)."),
        ("projects", "Claude Code's memory was deleted (11 files, in ~/.claude/projects)."),
    ],
)
def test_all_of_it_comes_back_and_one_undo_takes_it_away(world, claude, lost, said):
    whole = tree_of(world.home)
    shutil.rmtree(claude / lost)
    broken = tree_of(world.home)
    assert warnings(world) == [said]
    assert world.run("recover").status == 1 and tree_of(world.home) == broken
    done = world.run("recover", "--yes")
    assert (done.status, tree_of(world.home)) == (0, whole) and len(done.out.splitlines()) < 20
    assert stat.S_IMODE(claude.stat().st_mode) == 0o700
    world.run("undo")
    assert tree_of(world.home) == broken and not (claude / lost).exists()
    world.run("recover", "--yes")
    assert (tree_of(world.home), warnings(world)) == (broken, [said])
    world.run("recover", "--yes", "--only", claude / lost)
    assert tree_of(world.home) == whole


@pytest.mark.parametrize("command", [["recover", "--yes"], ["restore", "~/.claude"], ["restore", "~"]], ids=" ".join)
def test_what_was_deleted_earlier_stays_gone_and_what_is_new_stays(world, claude, command):
    (claude / "skills/deploy/assets/0.png").unlink()
    assert codes(world.json("diagnose")) == []
    whole = tree_of(claude)
    shutil.rmtree(claude)
    # Where folders have no birth time, healthd has to see them gone. Elsewhere the agent may be quicker.
    if PLATFORM.born_at(str(world.home)) is None:
        world.run("diagnose")
    write(claude / "settings.json", '{"theme": "light"}\n')
    write(claude / MEMORY / "new.md", "A new note.\n")
    world.run(*command)
    after = tree_of(claude)
    assert json.loads(after.pop("settings.json")[0]) == {"model": "opus", "theme": "light"}
    assert after.pop(f"{MEMORY}/new.md") and after == {name: whole[name] for name in whole if name != "settings.json"}
    assert codes(world.json("diagnose")) == []
    assert "Nothing is missing" in world.run("restore", claude).out


def test_a_loss_lasts_until_it_is_accepted_and_that_can_be_taken_back(world, claude, monkeypatch):
    whole = tree_of(claude)
    shutil.rmtree(claude / "skills/review")
    world.run("diagnose")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3 * 86400)
    assert codes(world.json("diagnose")) == ["folder.lost"]
    world.run("accept", claude / "skills/review")
    assert codes(world.json("recover", "--yes")) == [] and tree_of(claude) != whole
    world.run("undo")
    assert codes(world.json("diagnose")) == ["folder.lost"]
    world.run("recover", "--yes")
    assert tree_of(claude) == whole


def test_the_accept_of_a_wipe_can_be_taken_back_even_after_an_edit(world):
    rules = "".join(f"Rule {number} is an important rule.\n" for number in range(40))
    path = write(world.project / "CLAUDE.md", rules)
    world.run("diagnose")
    write(path, "Be brief.\n")
    assert codes(world.json("diagnose")) == ["resource.wiped"]
    world.run("accept", path)
    write(path, "Be brief.\nBe kind.\n")
    assert codes(world.json("diagnose")) == []
    assert "Took back the accept of CLAUDE.md" in world.run("undo").out and content(path) == b"Be brief.\nBe kind.\n"
    assert codes(world.json("diagnose")) == ["resource.wiped"]
    world.run("recover", "--yes")
    assert set(content(path).decode().splitlines()) == {*rules.splitlines(), "Be brief.", "Be kind."}


def _tidy(claude):
    for number in range(9):
        (claude / MEMORY / f"{number}.md").unlink()
    write(claude / MEMORY / "MEMORY.md", "- [9](9.md)\n")


def _reinstall(claude):
    shutil.rmtree(claude / "skills/review")
    write(claude / "skills/review/SKILL.md", "---\nname: review\ndescription: The next version.\n---\nLook.\n")


def _rename_and_edit(claude):
    text = content(claude / "skills/review/SKILL.md").replace(b"name: review", b"name: audit")
    shutil.copytree(claude / "skills/review", claude / "skills/audit")
    shutil.rmtree(claude / "skills/review")
    write(claude / "skills/audit/SKILL.md", text)


@pytest.mark.parametrize(
    "edit",
    [
        lambda claude: (claude / "skills/deploy/scripts/deploy.sh").unlink(),
        lambda claude: (claude / "skills/deploy/latest").unlink(),
        lambda claude: (claude / "skills/review").rename(claude / "skills/audit"),
        _rename_and_edit,
        _reinstall,
        _tidy,
    ],
)
def test_an_edit_is_no_loss(world, claude, edit):
    edit(claude)
    after = tree_of(claude)
    for command in (["diagnose"], ["recover", "--yes"]):
        assert (codes(world.json(*command)), tree_of(claude)) == ([], after)


def test_git_may_remove_a_skill_and_its_newer_copy_is_the_one_restored(world):
    skills = world.project / ".claude/skills"
    for name in ("deploy", "review"):
        skill(skills / name)
    world.commit()
    world.run("diagnose")
    world.git("rm", "-rq", skills / "review")
    write(skills / "deploy/scripts/deploy.sh", "Committed while healthd was not looking.\n")
    world.commit()
    whole = tree_of(skills)
    shutil.rmtree(skills / "deploy")
    assert codes(world.json("diagnose")) == ["folder.lost"]
    world.run("recover", "--yes")
    assert tree_of(skills) == whole


@pytest.mark.parametrize("goes", ["the link", "its target", "both", "the link, for an empty folder"])
def test_a_folder_that_is_a_link_comes_back_as_one(world, goes):
    real, link = world.home / "dotfiles/skills", world.home / ".claude/skills"
    skill(real / "deploy")
    write(link.parent / "CLAUDE.md", "Be brief.\n")
    link.symlink_to("../dotfiles/skills")
    world.run("diagnose")
    whole = tree_of(world.home)
    if goes != "its target":
        link.unlink()
    if "link" not in goes:
        shutil.rmtree(real.parent)
    if "empty" in goes:
        link.mkdir()
    assert codes(world.json("diagnose")) == ["folder.lost"]
    assert world.run("recover", "--yes").status == 0 and tree_of(world.home) == whole


@pytest.mark.parametrize("goes", [".claude", ".claude/skills/deploy"])
def test_links_to_skills_that_another_agent_holds_are_a_loss_too(world, goes):
    link = world.project / ".claude/skills/deploy"
    link.parent.mkdir(parents=True)
    link.symlink_to(skill(world.project / ".agents/skills/deploy"))
    world.run("diagnose")
    whole = tree_of(world.project)
    for decision in (["recover", "--yes"], ["restore", goes], ["accept", goes]):
        link.unlink() if goes != ".claude" else shutil.rmtree(goes)
        assert codes(world.json("diagnose")) == ["folder.lost"]
        world.run(*decision)
        assert (codes(world.json("diagnose")), tree_of(world.project) == whole) == ([], decision[0] != "accept")


@pytest.mark.parametrize("folder", ["", MEMORY])
def test_a_folder_that_is_set_aside_is_a_loss_to_its_agent(world, claude, folder):
    whole, aside = tree_of(claude / folder), (claude / folder).rename(f"{claude / folder}.old")
    [said] = warnings(world)
    assert f"was moved to ~/{aside.relative_to(world.home)}, where it is not read" in said
    assert world.run("recover", "--yes").status == 0 and tree_of(claude / folder) == tree_of(aside) == whole


def test_instructions_that_were_set_aside_with_their_folder_come_back_too(world):
    folder = world.project / ".claude"
    write(folder / "CLAUDE.md", "Be brief.\n")
    write(folder / "settings.json", "{}\n")
    world.run("diagnose")
    aside = folder.rename(f"{folder}.bak")
    assert world.run("recover", "--yes").status == 0 and tree_of(folder) == tree_of(aside)


def test_a_skill_may_move_from_the_home_to_a_project_and_back(world, claude):
    (world.project / ".claude/skills").mkdir(parents=True)
    here, there = claude / "skills/review", world.project / ".claude/skills/review"
    here.rename(there)
    assert warnings(world) == []
    there.rename(here)
    assert warnings(world) == []


def test_a_folder_that_the_settings_list_is_a_big_loss(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "notes/*.txt"\nrole = "state"\n')
    notes = [write(world.project / "notes" / name, f"{name}\n") for name in ("a.txt", "b.txt")]
    world.run("diagnose")
    shutil.rmtree(world.project / "notes")
    assert warnings(world) == ["The folder notes was deleted (2 files)."]
    assert world.run("recover", "--yes").status == 0 and all(note.exists() for note in notes)


def test_a_folder_that_the_daemon_sees_go_in_parts_is_one_loss(world, claude, monkeypatch):
    monkeypatch.setattr("healthd.workspace.outline._TOGETHER_SECONDS", 0)
    daemon, whole = driven.start(world), tree_of(claude / MEMORY)
    for notes in ("[0-2].md", "[3-5].md", "*"):
        with daemon.clock.stopped():
            for note in (claude / MEMORY).glob(notes):
                note.unlink()
        daemon.clock.let_pass(3)
    assert world.run("recover", "--yes").status == 0 and tree_of(claude / MEMORY) == whole


def test_memory_that_no_daemon_will_bring_back_is_a_big_loss(world, claude):
    world.settings('[remedies]\nrestore-identity = "auto"\n')
    shutil.rmtree(claude / MEMORY)
    assert warnings(world) == [f"Claude Code's memory was deleted (11 files, in ~/.claude/{MEMORY})."]
    assert world.run("recover").status == 0 and len(tree_of(claude / MEMORY)) == 11


def test_the_daemon_sees_one_loss_and_leaves_it_to_its_user(world, claude):
    daemon, whole = driven.start(world), tree_of(claude)
    with daemon.clock.stopped():
        shutil.rmtree(claude)
    daemon.clock.let_pass(driven.A_WHILE)
    assert "Claude Code's folder was deleted" in daemon.log and not claude.exists()
    assert world.run("recover", "--yes").status == 0
    daemon.clock.let_pass(driven.A_WHILE)
    assert tree_of(claude) == whole


def test_identity_and_memory_can_come_back_by_themselves(world, claude):
    world.settings('[remedies]\nrestore-identity = "auto"\n')
    daemon, memory = driven.start(world), tree_of(claude / MEMORY)
    shutil.rmtree(claude / MEMORY)
    write(claude / "CLAUDE.md", "")
    (claude / "skills/deploy/assets/0.png").unlink()
    wait_for(lambda: daemon.clock.let_pass(driven.A_WHILE) or tree_of(claude / MEMORY) == memory)
    assert content(claude / "CLAUDE.md") == b"Be brief.\n" and not (claude / "skills/deploy/assets/0.png").exists()
    # A second deletion is someone's wish.
    (claude / MEMORY / "1.md").unlink()
    daemon.clock.let_pass(driven.A_WHILE)
    assert not (claude / MEMORY / "1.md").exists()
