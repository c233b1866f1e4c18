"""`restore --at` gives the tree as it was seen then, plus the files made since, and `undo` the tree as it was."""

import datetime
import os
import random
import shutil

import pytest

from healthd.system.platform import PLATFORM
from tests.support import driven
from tests.support.trees import skill, tree_of
from tests.support.world import codes, content, write


def now():
    return datetime.datetime.now().astimezone().isoformat()


class Editor:
    """Does to a folder of skills what people and agents do."""

    def __init__(self, top, seed):
        self.top, self.chance = top, random.Random(seed)

    def act(self):
        acts = [self.edit, self.edit, self.delete, self.rename, self.link, self.change_mode]
        self.chance.choice([*acts, self.delete_folder, self.rename_folder, self.link_folder, self.unlink_folder])()

    def edit(self):
        path = self._any_name()
        data = self.chance.choice([b"", b"one\n", b"one\r\n", self.chance.randbytes(self.chance.randrange(1, 900))])
        path.unlink(missing_ok=True)
        write(path, data)

    def delete(self):
        for path in self._one(self._files()):
            path.unlink()

    def rename(self):
        for path in self._one(self._files()):
            path.replace(self._any_name())

    def link(self):
        path, target = self._any_name(), self._any_name()
        path.unlink(missing_ok=True)
        if path != target and not target.is_symlink():
            path.symlink_to(self.chance.choice([target, os.path.relpath(target, path.parent)]))

    def change_mode(self):
        for path in self._one([one for one in self._files() if not one.is_symlink()]):
            path.chmod(self.chance.choice([0o600, 0o644, 0o755]))

    def delete_folder(self):
        for folder in self._one(self._folders()):
            shutil.rmtree(folder)

    def rename_folder(self):
        for folder in self._one(self._folders()):
            folder.rename(folder.with_name(f"moved {self.chance.randrange(10**6)}"))

    def link_folder(self):
        """As a manager of dotfiles adopts a folder."""
        for folder in self._one([one for one in self._folders() if one.parent != self.top]):
            folder.symlink_to(folder.rename(folder.with_name(f"real {self.chance.randrange(10**6)}")).name)

    def unlink_folder(self):
        for link in self._one(sorted(one for one in self.top.glob("*/*") if one.is_symlink() and one.is_dir())):
            real = link.resolve()
            link.unlink()
            if self.chance.random() < 0.5:
                shutil.copytree(real, link, symlinks=True)

    def _any_name(self):
        folder = self.top / self.chance.choice(["a", "b", "a/scripts", "b/assets", "b/été"])
        if folder.is_symlink():
            folder = folder.parent
        folder.mkdir(parents=True, exist_ok=True)
        return folder / self.chance.choice(["x.md", "y z.py", "0.png"])

    def _files(self):
        return sorted(self.top / name for name in tree_of(self.top) if not (self.top / name).is_dir())

    def _folders(self):
        return sorted(self.top / here for here, _, _ in os.walk(self.top) if here != str(self.top))

    def _one(self, paths):
        return self.chance.sample(paths, min(1, len(paths)))


def expected(then, before):
    """A link that was seen then gives way to a folder that holds files made since."""

    def below(name, tree):
        return {other[len(name) :] for other in tree if other.startswith(f"{name}/")}

    tree = {name: what for name, what in before.items() if not below(name, then)}
    for name, what in then.items():
        if inside := below(name, before):
            target = name
            while isinstance(then.get(target), str):
                target = os.path.join(os.path.dirname(target), then[target])
            if not inside <= below(target, then):
                continue
            tree = {other: kept for other, kept in tree.items() if not other.startswith(f"{name}/")}
        tree[name] = what
    return tree


@pytest.mark.parametrize("seed", range(int(os.environ.get("HEALTHD_TEST_SEEDS", "4"))))
def test_any_time_comes_back_and_undo_takes_it_away(world, seed):
    top = [world.project, world.home][seed % 2] / ".claude/skills"
    for name in "ab":
        skill(top / name)
    editor, seen = Editor(top, seed), []
    for _ in range(8):
        world.run("diagnose")
        seen.append((now(), tree_of(top)))
        for _ in range(editor.chance.randint(1, 3)):
            editor.act()
    world.run("diagnose")
    before = tree_of(top)
    for time, then in editor.chance.sample([one for one in seen if one[1]], 3):
        done = world.json("restore", top.parent, "--at", time)
        after, wanted = tree_of(top), expected(then, before)
        # Such a folder is filled with what lay behind the link.
        filled = tuple(f"{name}/" for name in then if name not in wanted)
        assert wanted.keys() <= after.keys(), done
        assert {name: what for name, what in after.items() if not name.startswith(filled)} == {
            name: what for name, what in wanted.items() if not name.startswith(filled)
        }, done
        if done["actions"]:
            undone = world.run("undo")
            assert (undone.status, tree_of(top)) == (0, before), undone.err


def test_files_made_since_are_listed_and_a_dry_run_changes_nothing(world):
    deploy = skill(world.project / ".claude/skills/deploy")
    world.run("diagnose")
    time, then = now(), tree_of(deploy)
    write(deploy / "scripts/deploy.sh", "exit 1\n")
    shutil.rmtree(deploy / "assets")
    new = write(deploy / "new.md", "New.\n")
    world.run("diagnose")
    before = tree_of(deploy)
    plan = world.json("restore", ".", "--at", time, "--dry-run")
    assert [(one["outcome"], "+echo deploy" in (one["diff"] or "")) for one in plan["actions"]] == [
        *[("planned", False)] * 2,
        ("planned", True),
    ]
    assert (tree_of(deploy), plan["kept"], world.repairs()) == (before, [str(new)], [])
    out = world.run("restore", deploy, "--at", time).out
    assert "Restored 3 files in .claude/skills/deploy as of" in out
    assert f"Kept 1 file made since:\n  {new}" in out
    assert tree_of(deploy) == {**then, "new.md": before["new.md"]}


def test_an_edit_that_healthd_has_not_seen_stops_the_whole_restore(world):
    deploy = skill(world.project / ".claude/skills/deploy")
    world.run("diagnose")
    time, then = now(), tree_of(deploy)
    (deploy / "assets/0.png").unlink()
    write(deploy / "scripts/deploy.sh", "An hour of work.\n")
    before = tree_of(deploy)
    refused = world.run("restore", deploy, "--at", time)
    assert (refused.status, tree_of(deploy)) == (3, before) and "scripts/deploy.sh has been edited" in refused.err
    world.run("restore", deploy, "--at", time, "--force")
    assert tree_of(deploy) == then
    world.run("undo")
    assert tree_of(deploy) == before


def test_undo_takes_back_nothing_once_one_file_was_edited(world):
    deploy = skill(world.project / ".claude/skills/deploy")
    world.run("diagnose")
    shutil.rmtree(deploy)
    world.run("restore", deploy)
    write(deploy / "assets/1.png", "Mine.")
    before = tree_of(deploy)
    assert "Nothing was undone" in world.run("undo").err and tree_of(deploy) == before


@pytest.mark.parametrize(
    ("time", "said"), [("2d", "it first saw it at"), ("soon", "is not a time"), ("7", "not a time")]
)
def test_a_time_that_will_not_do(world, time, said):
    skill(world.project / ".claude/skills/deploy")
    world.run("diagnose")
    refused = world.run("restore", ".claude", "--at", time)
    assert refused.status == 3 and said in refused.err


def test_a_copy_elsewhere_leaves_the_files_alone_and_replaces_nothing(world):
    deploy = skill(world.project / ".claude/skills/deploy")
    (deploy / "run").symlink_to("scripts/deploy.sh")
    world.run("diagnose")
    time, then, copy = now(), tree_of(deploy), world.base / "the copy"
    write(deploy / "scripts/deploy.sh", "exit 1\n")
    before = tree_of(deploy)
    assert world.run("restore", deploy, "--at", time, "--to", copy).status == 0
    assert (tree_of(copy), tree_of(deploy), world.repairs()) == (then, before, [])
    write(copy / "SKILL.md", "Mine.")
    assert "is there already" in world.run("restore", deploy, "--to", copy).err
    assert content(copy / "SKILL.md") == b"Mine."
    world.run("restore", deploy / "scripts/deploy.sh", "--to", world.base / "one")
    assert tree_of(world.base / "one") == {"deploy.sh": then["scripts/deploy.sh"]}


def test_a_deleted_workspace_is_restored_and_undone_from_any_directory(world):
    other = world.base / "other"
    skill(other / ".claude/skills/deploy")
    write(other / "CLAUDE.md", "Be brief.\n")
    world.run("diagnose", other)
    then = tree_of(other)
    shutil.rmtree(other)
    assert world.run("restore", other).status == 0
    assert (tree_of(other), codes(world.json("diagnose", other))) == (then, [])
    assert world.run("undo").status == 0 and not other.exists()


def test_the_home_leaves_its_projects_alone_and_brings_back_no_account_token(world):
    rules = write(world.home / "shop/CLAUDE.md", "Old.\n")
    mine = write(world.home / ".claude/CLAUDE.md", "Old.\n")
    config = write(world.home / ".claude.json", '{"primaryApiKey": "sk-ant-api03-' + "a1B2" * 9 + '", "theme": "dark"}')
    world.run("diagnose", rules.parent)
    time = now()
    for path in (rules, mine):
        write(path, "New.\n")
    config.unlink()
    world.run("diagnose", rules.parent)
    world.run("accept", config)
    done = world.json("restore", "~", "--at", time)
    assert (content(mine), content(rules)) == (b"Old.\n", b"New.\n")
    assert b"dark" in content(config) and b"sk-ant" not in content(config) and "sign in again" in done["lost"][0]
    write(config, '{"primaryApiKey": "sk-ant-newer", "theme": "light"}')
    world.run("diagnose")
    assert "sign in" not in world.run("restore", config, "--at", time).out
    assert content(config) == b'{"primaryApiKey": "sk-ant-newer", "theme": "dark"}'


def test_no_link_makes_a_restore_write_outside_the_workspace(world):
    deploy = skill(world.project / ".claude/skills/deploy")
    world.run("diagnose")
    outside = world.base / "outside"
    outside.mkdir()
    shutil.rmtree(deploy)
    deploy.symlink_to(outside)
    for command in (["restore", ".claude"], ["recover", "--yes"]):
        world.run(*command)
        assert tree_of(outside) == {}


def test_a_folder_that_its_agent_makes_during_the_restore_is_joined(world, monkeypatch):
    deploy = skill(world.project / ".claude/skills/deploy")
    world.run("diagnose")
    then, flush_all = tree_of(deploy), PLATFORM.flush_all
    shutil.rmtree(deploy)

    def race(paths):
        flush_all(paths)
        if paths and not deploy.exists():
            write(deploy / "assets/0.png", "The agent's.")

    monkeypatch.setattr(PLATFORM, "flush_all", race)
    assert "1 of 4 files were left as they are" in world.run("restore", deploy).err
    assert tree_of(deploy.parent) == {
        **{f"deploy/{name}": what for name, what in then.items()},
        "deploy/assets/0.png": tree_of(deploy)["assets/0.png"],
    }
    assert content(deploy / "assets/0.png") == b"The agent's." and len(world.repairs()) == 3


def test_instructions_that_are_a_link_get_their_text_back_through_it(world):
    real, link = write(world.project / "docs/rules.md", "Old.\n"), world.project / "CLAUDE.md"
    link.symlink_to("docs/rules.md")
    world.run("diagnose")
    time = now()
    write(real, "New.\n")
    world.run("diagnose")
    world.run("restore", ".", "--at", time)
    assert (content(real), link.is_symlink()) == (b"Old.\n", True)


def test_a_newer_folder_in_a_files_place_stays_and_the_status_says_so(world):
    deploy = skill(world.project / ".claude/skills/deploy")
    world.run("diagnose")
    time, then = now(), tree_of(deploy)
    shutil.rmtree(deploy / "assets")
    mine = write(deploy / "assets/0.png/mine.txt", "Mine.")
    done = world.run("restore", deploy, "--at", time)
    assert done.status == 1 and "assets/0.png, since it is a folder now" in done.out
    assert (content(mine), tree_of(deploy)["assets/1.png"]) == (b"Mine.", then["assets/1.png"])


def test_the_daemon_sees_an_edit_to_a_file_that_a_guarded_link_leads_to(world):
    script = skill(world.project / ".claude/skills/deploy") / "scripts/deploy.sh"
    (world.project / ".claude/commands").mkdir()
    (world.project / ".claude/commands/deploy.md").symlink_to(script)
    daemon = driven.start(world)
    write(script, "#!/bin/sh\necho edited\n")
    daemon.wait_for_copy(script)
