import datetime
import json
import shlex
import shutil
import time

import pytest

from healthd.model import FileState, Kind
from tests.support.agent_samples import SERVERS, dumps, main_config, prose
from tests.support.world import content, write


@pytest.fixture
def data(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "data/"\n')
    write(world.project / "data/a.md", "One.\nTwo.\n")
    return world.project / "data"


def changes(world, *arguments):
    return {one["path"].rpartition("/")[2]: one for one in world.json("diff", *arguments)["changes"]}


def kinds(world, *arguments):
    return {name: one["change"] for name, one in changes(world, *arguments).items()}


def test_it_shows_the_disk_as_it_is_and_records_that(world, files):
    assert kinds(world) == {} and "begins at" in world.run("diff").out
    write(files.instructions, prose("Shop") + "More.\n")
    write(files.mcp, '{"mcpServers": {')
    write(files.soul, "")
    write(files.subagent.with_name("new.md"), "New.\n")
    files.skill.unlink()
    expected = {"CLAUDE.md": "changed", ".mcp.json": "changed", "new.md": "added", "SKILL.md": "deleted"}
    assert kinds(world, "--no-home") == expected
    assert kinds(world) == {**expected, "SOUL.md": "changed"}
    assert changes(world, "CLAUDE.md")["CLAUDE.md"]["diff"].endswith("included.\n+More.\n")
    assert world.store().versions.last_good_bytes(files.instructions) == content(files.instructions)


def test_the_time_and_the_command_at_the_end_name_the_same_tree(world, data):
    world.run("diagnose")
    write(data / "a.md", "One.\nTwo.\nThree.\n")
    world.run("diagnose")
    then = datetime.datetime.now().isoformat()
    write(data / "a.md", "One.\nTwo.\nFour.\n")
    for arguments, expected in ((["--since", then], b"One.\nTwo.\nThree.\n"), ([], b"One.\nTwo.\n")):
        command = shlex.split(world.run("diff", "data", *arguments).out.splitlines()[-1])
        assert command[:-1] == ["healthd", "restore", str(data), "--at"]
        world.run(*command[1:])
        assert (content(data / "a.md"), kinds(world, *arguments)) == (expected, {})
        world.run("undo")
    first = world.json("history", "data/a.md")["versions"][-1]["id"]
    assert changes(world, "--version", first)["a.md"]["diff"].endswith(" Two.\n+Four.\n")
    assert world.run("diff", "data/a.md", "--version", first).out.endswith(f"--version {first}\n")


def test_a_file_that_was_only_met_late_is_not_added_but_one_moved_in_is(world, data):
    old = write(world.project / "notes/old.md", "Old.\n")
    write(world.base / "skill/moved.md", "Moved.\n")
    world.run("diagnose")
    write(world.project / "healthd.toml", '[[files]]\npath = "data/"\n[[files]]\npath = "notes/"\n')
    (world.base / "skill").rename(data / "skill")
    for _ in range(2):
        assert kinds(world) == {"healthd.toml": "changed", "moved.md": "added"}
    old.unlink()
    assert kinds(world, "notes") == {"old.md": "deleted"}


def test_a_deleted_folder_is_a_few_lines_from_any_directory(world, data, monkeypatch):
    for number in range(60):
        write(data / f"part {number % 20}/{number}.md", f"Note {number}.\n")
    world.run("diagnose")
    shutil.rmtree(data)
    monkeypatch.chdir(world.home)
    text = world.run("diff", data).out
    assert "(61 files)" in text and len(text.splitlines()) < 10
    assert set(kinds(world, data).values()) == {"deleted"}
    assert world.json("history", data)["edits"][0]["summary"] == "61 files deleted"


def test_links_to_a_folder_or_to_nothing_show_only_when_they_change(world, files):
    skills = files.skill.parents[1]
    write(world.project / "shared/SKILL.md", content(files.skill))
    (skills / "review/nowhere").symlink_to("missing")
    (skills / "shared").symlink_to("../../shared")
    world.run("diagnose")
    since = "--since", datetime.datetime.now().isoformat()
    assert kinds(world, *since) == {}
    (skills / "review/nowhere").unlink()
    (skills / "shared").unlink()
    assert kinds(world, *since) == dict.fromkeys(["nowhere", "shared", "SKILL.md"], "deleted")
    world.run(*shlex.split(world.run("diff", *since).out.splitlines()[-1])[1:])
    assert (kinds(world, *since), (skills / "shared").is_symlink()) == ({}, True)


def test_secrets_and_control_characters_stay_out(world, data):
    def servers(secret):
        return dumps({"mcpServers": {"shop": {"command": "true", "env": {"LOGIN": secret}}}})

    write(world.project / ".mcp.json", servers("hunter-one"))
    write(data / ".env", "A=hunter-env\n")
    world.run("diagnose")
    write(world.project / ".mcp.json", servers("hunter-two"))
    write(data / ".env", "A=hunter-changed\n")
    write(data / "a.md", "One.\nTwo.\n# \x1b[2Jcleared\x9b\n")
    write(data / "odd\x1b[1m\n.md", "Odd.\n")
    (data / "out.md").symlink_to(write(world.base / "private.md", "hunter-outside\n"))
    said = [world.run(*words.split()).out for words in ("diff", "diff --json", "diff data/.env", "history")]
    assert not any(bad in text for text in said for bad in ("hunter", "\x1b", "\x9b"))
    lines = changes(world)[".mcp.json"]["diff"].splitlines()
    assert [line[0] for line in lines if '"LOGIN": "[masked]"' in line] == ["-", "+"]


def test_what_is_not_lines_gets_a_short_true_line(world, data):
    cases = {
        "logo.png": (b"\x89PNG\0a", b"\x89PNG\0bc", "Binary, 6 -> 7 bytes.\n"),
        "large.txt": (b"a\n" * 600_000, b"a\n" * 600_001, "Too large to show, 1,200,000 -> 1,200,002 bytes.\n"),
        "end.txt": (b"a\n", b"a", "-a\n+a\n\\ No newline at end of file\n"),
        "crlf.txt": (b"a\n", b"a\r\n", "Only its line ends changed.\n"),
        "bom.txt": (b"a\n", b"\xef\xbb\xbfa\n", "Only its encoding or BOM changed.\n"),
        "run.sh": (b"a\n", b"a\n", "Mode 644 -> 755.\n"),
    }
    for name, (old, _, _) in cases.items():
        write(data / name, old).chmod(0o644)
    (data / "link.md").symlink_to("a.md")
    world.run("diagnose")
    database = write(data / "state.db", b"SQLite format 3\0")
    world.store().versions.add(world.project, database, FileState(Kind.FILE, b"SQLite format 3\0 snapshot"), None)
    assert kinds(world) == {}
    for name, (_, new, _) in cases.items():
        write(data / name, new)
    (data / "run.sh").chmod(0o755)
    (data / "link.md").unlink()
    (data / "link.md").symlink_to("./a.md")
    database.unlink()
    found = {name: one["diff"] for name, one in changes(world).items()}
    assert all(found[name].endswith(said) for name, (_, _, said) in cases.items()), found
    assert found["link.md"] == "Its link to a.md now leads to ./a.md.\n"
    assert found["state.db"].startswith("A database, with a snapshot from")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_busy_config_shows_its_settings_and_not_its_caches(world, indent):
    def save(turn, servers):
        cache = {f"flag {number}": number * turn for number in range(500)}
        config = main_config(numStartups=turn, cachedGates=cache, mcpServers=servers, oauthAccount={"id": f"me{turn}"})
        write(world.home / ".claude.json", json.dumps(config, indent=indent))

    save(1, SERVERS)
    world.run("diagnose")
    save(2, {**SERVERS, "acme": {"command": "true", "env": {"LOGIN": "hunter-two"}}})
    text = world.run("diff").out
    assert "added the MCP server acme" in text and '+    "acme": {' in text and "cachedGates" in text
    assert len(text.splitlines()) < 30 and "hunter" not in text and "me2" not in text


def test_bad_arguments_are_usage_errors(world, data):
    world.run("diagnose")
    other = world.json("history", "healthd.toml")["versions"][0]["id"]
    future = time.strftime("%Y-%m-%d", time.localtime(time.time() + 9e5))
    for words in ("--since soon", f"--since {future}", "--version x", "--version 99", f"--version {other}"):
        result = world.run("diff", "data", *words.split(), "--json")
        assert (result.status, result.json["error"]["code"]) == (3, "usage")
    assert "not both" in world.run("diff", "--since", "1h", "--version", other).err
