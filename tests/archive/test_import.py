import os
import shutil
import time
from pathlib import Path

from healthd.model import FileState, Kind
from healthd.workspace.outline import PRIVATE_FOLDERS
from healthd.workspace.scope import HOME_KEY
from tests.support import agent_samples
from tests.support.archives import OLD_HOME, change_machine, deletion, file, held, link, made_up, tables
from tests.support.world import codes, content, snapshot, write

DAY = 86400


def exported(world):
    archive = world.base / "a.tar"
    assert world.run("backup", "export", archive).status == 0
    return archive


def history(world, path):
    store = world.store()
    return [store.versions.read(one.sha) for one in reversed(store.versions.of(path))]


def test_a_whole_home_comes_to_another_path(world, monkeypatch):
    old, world.project = world.home, world.home / "code/shop"
    files = agent_samples.set_up(world)
    write(files.main, agent_samples.dumps(agent_samples.main_config(primaryApiKey="signs in")))
    write(old / ".claude/agents" / os.fsdecode(b"caf\xe9 \n.md"), agent_samples.SKILL).chmod(0o750)
    gone = write(old / ".claude/agents/gone.md", agent_samples.SKILL + "Gone.\n")
    (old / ".openclaw").chmod(0o700)
    monkeypatch.chdir(world.project)
    world.run("init")
    world.run("trust", "--yes")
    gone.unlink()
    first = content(files.soul)
    write(files.soul, first + b"\nMore.\n")
    archive, expected = exported(world), snapshot(old)
    before = [
        (one.good, one.sha, one.at, one.seen_at, one.mode, one.mtime_ns) for one in world.store().versions.under(old)
    ]

    change_machine(world, monkeypatch)
    said, store, shop = world.json("backup", "import", archive), world.store(), world.home / "code/shop"
    assert (held(world, world.home), snapshot(world.home)) == (expected, {})
    assert sorted(said["missing"]) == sorted(str(world.home / name) for name in expected)
    assert (said["moved"], said["absent"]) == ([{"old": str(world.project), "new": str(shop)}], [str(shop)])
    after = store.versions.under(world.home)
    assert sorted((one.good, one.sha, one.at, one.seen_at, one.mode, one.mtime_ns) for one in after) == sorted(before)
    assert {(one.owner, one.inode, one.git_oid, one.signature) for one in after} == {(None, 0, None, None)}
    assert store.notes.get(HOME_KEY, PRIVATE_FOLDERS, str(world.home / ".openclaw")) == 0o700
    assert (store.registry.registered(), store.notes.on(shop, "trust"), tables(world)["journal"]) == ([], {}, [])

    once = tables(world)
    again = world.run("backup", "import", archive).out
    assert tables(world) == once
    assert ("Imported 0 new versions" in again, again.endswith(f"restore ~\n  healthd restore '{shop}'\n")) == (
        True,
        True,
    )

    shop.mkdir(parents=True)
    assert world.json("backup", "import", archive)["registered"] == [str(shop)]
    assert codes(world.json("diagnose", shop)) == []
    for folder in said["to_restore"]:
        assert world.run("restore", folder).status == 0
    restored, soul = snapshot(world.home), world.home / files.soul.relative_to(old)
    assert [name for name in expected if restored[name] != expected[name]] == [".claude.json"]
    assert agent_samples.load(world.home / ".claude.json") == agent_samples.main_config()
    assert (world.home / ".openclaw").stat().st_mode & 0o777 == 0o700
    assert codes(world.json("diagnose", shop)) == []
    assert (content(soul), history(world, soul)[0]) == (content(files.soul), first)


def test_links_follow_the_home_by_whole_names(world):
    archive = made_up(
        world,
        link("~/.claude", f"{OLD_HOME}/dotfiles/claude"),
        file("~/.claude/CLAUDE.md", link="../dotfiles/notes.md"),
        link("~/.codex/skills/a", f"{OLD_HOME}er/skills"),
        file(f"{OLD_HOME}er/x/CLAUDE.md", scope=f"{OLD_HOME}er/x"),
    )
    assert world.json("backup", "import", archive)["outside"] == [f"{OLD_HOME}er/x"]
    assert held(world, world.home) == {
        ".claude": f"{world.home}/dotfiles/claude",
        ".claude/CLAUDE.md": b"text\n",
        ".codex/skills/a": f"{OLD_HOME}er/skills",
    }
    world.run("restore", "~")
    assert os.readlink(world.home / "dotfiles/claude/CLAUDE.md") == "../dotfiles/notes.md"
    assert content(world.home / ".claude/CLAUDE.md") == b"text\n"


def test_what_lay_outside_the_old_home_is_imported_and_named(world, monkeypatch):
    moved, dotfiles = world.base / "config", world.base / "dotfiles"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(moved))
    write(moved / "CLAUDE.md", "# Moved\n")
    (world.home / ".codex").symlink_to(write(dotfiles / "codex/AGENTS.md", "# Codex\n").parent)
    (world.home / ".gemini").mkdir()
    (world.home / ".gemini/GEMINI.md").symlink_to(write(dotfiles / "gemini.md", "# Gemini\n"))
    # A workspace's link to outside is never copied, even if the store has the same bytes from elsewhere.
    (world.project / "AGENTS.md").symlink_to(write(world.base / "shared.md", "# Codex\n"))
    archive = exported(world)
    for folder in (moved, dotfiles, world.project):
        shutil.rmtree(folder)

    change_machine(world, monkeypatch)
    said = world.json("backup", "import", archive)
    assert said["outside"] == [str(moved), str(world.project)]
    assert said["links_left_out"] == [str(world.home / name) for name in (".codex", ".gemini/GEMINI.md")]
    assert held(world, world.home) == {".codex/AGENTS.md": b"# Codex\n", ".gemini/GEMINI.md": b"# Gemini\n"}
    assert {one.link for one in world.store().versions.under(world.home)} == {None}
    assert (held(world, moved), held(world, world.project)) == ({"CLAUDE.md": b"# Moved\n"}, {"AGENTS.md": None})
    assert world.store().versions.last_good(world.project / "AGENTS.md").link == str(world.base / "shared.md")
    assert (said["to_restore"], world.run("restore", "~").status) == (["~", *said["outside"]], 0)
    assert (snapshot(world.home), moved.exists(), dotfiles.exists()) == (held(world, world.home), False, False)


def test_a_home_that_is_reached_through_a_link_is_still_the_home(world, monkeypatch):
    (spelt := world.base / "spelt").symlink_to(world.home)
    monkeypatch.setenv("HOME", str(spelt))
    write(world.home / "dotfiles/AGENTS.md", "# Codex\n")
    (world.home / ".codex").symlink_to(spelt / "dotfiles")
    archive = exported(world)
    change_machine(world, monkeypatch)
    world.run("backup", "import", archive)
    assert held(world, world.home)[".codex"] == str(world.home / "dotfiles")


def test_a_link_that_leads_out_only_on_this_machine_is_left_out(world):
    (world.home / "data").symlink_to(world.project)
    said = world.json("backup", "import", made_up(world, link("~/.codex", "data/../x"), file("~/.codex/AGENTS.md")))
    assert (said["links_left_out"], [*held(world, world.home)]) == ([str(world.home / ".codex")], [".codex/AGENTS.md"])


def test_two_histories_of_a_file_are_in_order_of_time_and_the_one_here_stays_newest(world):
    notes, times = world.home / ".claude/CLAUDE.md", []
    for text in ("here 1\n", "here 2\n"):
        times.append(time.time())
        write(notes, text)
        world.run("diagnose")
    times.append(time.time())
    theirs = [file("~/.claude/CLAUDE.md", b"there %d\n" % n * 200, at=at) for n, at in enumerate(times)]
    archive = made_up(world, *theirs, deletion("~/.claude/CLAUDE.md", times[0] + 1e-5))
    for _ in range(2):
        assert world.run("backup", "import", archive).status == 0
        order = [data.splitlines()[0].decode() for data in history(world, notes)]
        assert order == ["there 0", "here 1", "there 1", "here 2", "there 2", "here 2"]
    assert (held(world, world.home), codes(world.json("diagnose"))) == ({".claude/CLAUDE.md": b"here 2\n"}, [])


def test_a_file_that_healthd_has_not_seen_here_is_not_taken_for_a_wipe(world):
    notes = write(world.home / ".claude/CLAUDE.md", "# New\n")
    archive = made_up(world, file("~/.claude/CLAUDE.md", agent_samples.prose("Old").encode()))
    assert world.json("backup", "import", archive)["differing"] == [str(notes)]
    assert (codes(world.json("diagnose")), len(history(world, notes))) == ([], 2)


def test_a_later_archive_carries_on_from_an_earlier_one(world):
    now = time.time()
    first = [file("~/a", at=now - 90), file("~/b", at=now - 90), deletion("~/b", now - 80)]
    world.run("backup", "import", made_up(world, *first))
    assert [*held(world, world.home)] == ["a"]
    later = [*first[:2], deletion("~/b", now - 80, now - 70), deletion("~/a", now - 60)]
    assert world.json("backup", "import", made_up(world, *later))["missing"] == [str(world.home / "b")]
    assert [*held(world, world.home)] == ["b"]


def test_a_newer_version_ends_a_deletion_here(world):
    store, path = world.store(), world.home / "a"
    store.versions.add(HOME_KEY, path, FileState(Kind.FILE, b"here"), None)
    store.deletions.begin(HOME_KEY, [str(path)], time.time())
    world.run("backup", "import", made_up(world, file("~/a", at=time.time())))
    assert (held(world, world.home), history(world, path)) == ({"a": b"text\n"}, [b"here", b"text\n"])


def test_a_clock_that_was_ahead_hides_nothing(world):
    archive = made_up(world, *(file("~/a", b"%d" % n, at=time.time() + n * DAY) for n in (1, 2)))
    for _ in range(2):
        world.run("backup", "import", archive)
        assert (held(world, world.home), history(world, world.home / "a")) == ({"a": b"2"}, [b"1", b"2"])


def test_pruning_takes_only_what_is_too_old(world):
    versions = [file("~/a", b"%d" % days, at=time.time() - days * DAY) for days in (90, 60, 20, 10)]
    world.run("backup", "import", made_up(world, *versions, file("~/b", at=time.time() - 400 * DAY)))
    world.run("diagnose")
    kept = history(world, world.home / "a")
    assert (kept[-2:], b"90" in kept, history(world, world.home / "b")) == ([b"20", b"10"], False, [b"text\n"])


def test_credentials_gain_no_copy(world):
    world.run("backup", "import", made_up(world, file("~/.codex/auth.json", b"token")))
    assert (tables(world)["blobs"], history(world, Path(world.home, ".codex/auth.json"))) == ([], [None])
