"""Each shape of an unparseable config, and what it comes to."""

import tomllib

import pytest

from tests.support.agent_samples import CODEX, SERVERS, age, dumps, load, main_config, set_up
from tests.support.world import codes, write

DESTROYED = {"cut": lambda data: data[: len(data) // 2], "empty": lambda _: b"", "nuls": lambda data: bytes(len(data))}
MENDABLE = {"stray bracket": lambda data: data + b"]", "bom": lambda data: b"\xef\xbb\xbf" + data}


@pytest.mark.parametrize("shape", DESTROYED)
def test_a_destroyed_config_is_restored_without_asking(world, files, shape):
    paths = [files.main, files.settings, files.mcp, files.gemini, files.openclaw, files.cursor]
    before = {path: path.read_bytes() for path in paths}
    for path, data in before.items():
        write(path, DESTROYED[shape](data))
    assert world.run("diagnose").status == 2
    assert codes(world.json("recover")) == []
    assert {path: path.read_bytes() for path in paths} == before


@pytest.mark.parametrize("shape", MENDABLE)
def test_a_slip_is_mended_and_the_edit_beside_it_stays(world, files, shape):
    paths = [files.main, files.mcp, files.gemini, files.cursor]
    edited = {path: path.read_bytes().replace(b"github", b"gitlab") for path in paths}
    for path, data in edited.items():
        write(path, MENDABLE[shape](data))
    assert codes(world.json("diagnose")) == ["config.syntax"] * 4
    assert codes(world.json("recover")) == []
    assert {path: path.read_bytes() for path in paths} == edited


def test_a_whole_object_before_the_tail_of_an_older_one_is_kept(world, files):
    newer = main_config(numStartups=8, mcpServers={name: SERVERS[name] for name in ("github", "sentry")})
    write(files.main, dumps(newer) + files.main.read_text()[len(dumps(newer)) :])
    assert world.json("recover")["status"] != "critical"
    assert load(files.main) == newer


def test_a_cut_version_that_was_never_seen_whole_is_filled_from_the_last_good_copy(world, files):
    write(files.main, dumps(main_config(numStartups=99))[:2000])
    assert world.json("recover")["status"] != "critical"
    assert load(files.main) == main_config(numStartups=99)


@pytest.mark.parametrize(
    ("line", "value"),
    [('model = "gpt"\n', {}), ('log_dir = "C:\\Users\\dev\\logs"\n', {"log_dir": "C:\\Users\\dev\\logs"})],
)
def test_a_duplicate_key_and_raw_backslashes_in_toml_are_mended(world, files, line, value):
    write(files.codex, line + CODEX)
    assert codes(world.json("diagnose")) == ["config.syntax"]
    assert codes(world.json("recover")) == []
    assert tomllib.loads(files.codex.read_text()) == {**tomllib.loads(CODEX), **value}


def test_empty_toml_parses_so_it_comes_back_only_on_consent(world, files):
    write(files.codex, "")
    assert [one["outcome"] for one in world.json("recover")["actions"]] == ["needs_consent"]
    world.run("recover", "--yes")
    assert files.codex.read_text() == CODEX


@pytest.mark.parametrize(
    ("name", "backup"),
    [("main", ".claude/backups/.claude.json.backup.17"), ("openclaw", ".openclaw/openclaw.json.bak")],
)
def test_with_no_history_the_agents_own_backup_serves(world, name, backup):
    path = getattr(set_up(world), name)
    whole = path.read_bytes()
    age(write(world.home / backup, whole))
    write(world.home / f"{backup}.1", whole[:30])
    write(path, "")
    assert codes(world.json("recover")) == []
    assert path.read_bytes() == whole


def test_codex_reads_toml_1_1_and_damage_to_such_a_file_still_shows(world, files):
    newer = CODEX + 'env = {\n  A = "b",\n}\n'
    write(files.codex, newer)
    assert codes(world.json("diagnose")) == []
    write(files.codex, newer[:-6])
    assert codes(world.json("recover")) == [] and files.codex.read_text() == newer


def test_raw_backslashes_in_a_table_name_are_mended_without_loss(world):
    text = 'model = "gpt"\n\n[projects."C:\\Users\\me\\new"]\ntrust_level = "trusted"\n'
    config = write(world.home / ".codex/config.toml", text)
    assert codes(world.json("recover")) == []
    assert config.read_text() == text.replace("\\", "\\\\")
