"""Hermes. benchmarks/hermes_and_qwen.py holds the same facts against the real program."""

import contextlib
import json
import shlex
import shutil
import sqlite3
import subprocess

import pytest
import yaml

from healthd.agents.hermes import AGENT
from tests.support.world import codes, content, snapshot, write

CONFIG = """\
# Mine.
model:
  default: small
mcp_servers:
  shop:  # The till.
    command: /bin/sh
    env:
      TILL: plain-words
hooks:
"""
NOTES = "\n§\n".join(f"Fact {number} about the shop is worth keeping for later." for number in range(20))


@pytest.fixture
def folder(world):
    folder = world.home / ".hermes"
    for profile in (folder, folder / "profiles/work"):
        write(profile / "config.yaml", CONFIG)
        write(profile / "SOUL.md", "# Soul\n\nBe brief.\nBe kind.\nNever guess.\n")
        write(profile / "memories/USER.md", NOTES)
        write(profile / "skills/shop/till/SKILL.md", "Count it.\n")
        write(profile / "cron/jobs.json", '{"jobs": [{"id": "a", "prompt": "Say hi"}]}')
    return folder


def sessions(path, *folders):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE sessions (cwd TEXT)")
        database.executemany("INSERT INTO sessions VALUES (?)", zip(folders))
    return path


@pytest.mark.parametrize(
    ("name", "damage", "code"),
    [
        ("config.yaml", CONFIG.replace("  default", "\tdefault"), "config.syntax"),
        ("config.yaml", CONFIG.replace("small", "!small"), "config.invalid"),
        ("profiles/work/config.yaml", "model:\n  default: small\nhooks:\n", "config.wiped"),
        ("SOUL.md", "# Soul\n", "resource.wiped"),
        ("memories/USER.md", NOTES.partition("\n")[0], "resource.wiped"),
        ("cron/jobs.json", '{"jobs": [{"id": "a", "pro', "resource.truncated"),
    ],
)
def test_damage_is_found_and_repaired(world, folder, name, damage, code):
    before = content(folder / name)
    assert codes(world.json("diagnose")) == []
    write(folder / name, damage)
    assert codes(world.json("diagnose")) == [code]
    world.run("recover", "--yes")
    assert content(folder / name) == before


def test_a_lost_folder_comes_back_without_credentials_or_code(world, folder):
    kept = snapshot(folder)
    for name in (".env", "auth.json", "mcp-tokens/a.json", "hermes-agent/cli.py", "profiles/work/logs/agent.log"):
        write(folder / name, "{}")
    world.run("diagnose")
    shutil.rmtree(folder)
    world.run("recover", "--yes")
    assert snapshot(folder) == kept


def test_what_hermes_does_by_itself_is_no_alarm(world, folder):
    world.run("diagnose")
    write(folder / "memories/USER.md", NOTES.rpartition("\n§\n")[0])
    write(folder / "memories/MEMORY.md", NOTES * 3)
    write(folder / "cron/jobs.json", '{"jobs": []}')
    write(folder / "gateway.lock", '{"pid": 4000000}')
    (folder / "skills/.archive").mkdir()
    (folder / "skills/shop/till").rename(folder / "skills/.archive/till")
    assert codes(world.json("diagnose")) == []


def test_a_damaged_database_is_restored_and_its_piled_up_copies_are_named(world, folder):
    database = sessions(folder / "state.db", str(world.project), None)
    world.run("diagnose")
    write(database, content(database)[:5000])
    copies = [write(folder / f"state.db.malformed-backup-{number}", content(database)) for number in range(10)]
    assert codes(world.json("diagnose")) == ["database.corrupt", "disk.piled_up"]
    world.run("recover", "--yes")
    assert all(copy.exists() for copy in copies)
    before = snapshot(folder)
    assert [path for one in AGENT.project_lists(world.home) for path in one.read(one.path)] == [str(world.project)]
    assert snapshot(folder) == before


def test_long_instructions_are_cut_only_where_the_limit_is_known(world, folder):
    write(world.project / ".hermes.md", "A line of the rules.\n" * 1500)
    assert codes(world.json("diagnose")) == []
    write(folder / "config.yaml", CONFIG.replace("small", "small\n  context_length: 64000"))
    assert codes(world.json("diagnose")) == ["resource.partly_loaded"]


def test_servers_are_checked_and_masked_where_the_variable_points(world, folder, monkeypatch):
    folder = folder.rename(world.home / "élan vital")
    monkeypatch.setenv("HERMES_HOME", str(folder / "profiles/work"))
    world.run("diagnose")
    write(folder / "config.yaml", CONFIG.replace("/bin/sh", "/no/till").replace("plain", "other"))
    assert codes(world.json("diagnose")) == ["reference.missing"]
    shown = world.run("diff", folder / "config.yaml").out
    assert "/no/till" in shown
    assert "other-words" not in shown


def test_a_memory_server_is_protected_and_released_byte_for_byte(world):
    entry = "  memory:  # The graph.\n    command: npx\n    args:\n      - -y\n      - mcp-server-memory\n"
    config = write(world.home / ".hermes/config.yaml", f"mcp_servers:\n{entry}")
    world.run("memory", "protect")
    assert "proxy" in yaml.safe_load(content(config))["mcp_servers"]["memory"]["args"]
    world.run("memory", "protect", "--remove")
    assert content(config).decode() == f"mcp_servers:\n{entry}"


def test_integration_reaches_every_profile_and_goes_without_a_trace(world, folder):
    (folder / "config.yaml").unlink()
    before = snapshot(world.home)
    for _ in range(2):
        assert world.run("integrate", "hermes").status == 0
    for profile in (folder, folder / "profiles/work"):
        config = yaml.safe_load(content(profile / "config.yaml"))
        assert config["mcp_servers"]["healthd"]["args"] == ["mcp"]
    (guard,) = config["hooks"]["pre_tool_call"]
    event = json.dumps({"tool_input": {"command": "healthd recover --yes"}})
    reply = subprocess.run(shlex.split(guard["command"]), input=event, capture_output=True, text=True).stdout
    assert json.loads(reply)["decision"] == "block"
    assert codes(world.json("diagnose")) == []
    world.run("integrate", "hermes", "--remove")
    assert snapshot(world.home) == before


def test_a_merged_wipe_keeps_its_entries_apart(world, folder):
    path = write(folder / "memories/MEMORY.md", NOTES)
    world.run("diagnose")
    write(path, "\n§\n".join(["New one.", NOTES.splitlines()[4], "New two,\nin two lines."]))
    world.run("recover", "--yes")
    assert content(path).decode() == f"{NOTES}\n§\nNew one.\n§\nNew two,\nin two lines."


def test_a_repeated_key_hides_the_first_and_is_no_slip_of_syntax(world, folder):
    write(folder / "config.yaml", CONFIG + "model:\n  default: large\n")
    report = world.json("diagnose")
    assert codes(report) == ["resource.partly_loaded"]
    assert "`model` again on line 10, and Hermes reads only the last, so lines 2 to 3" in json.dumps(report)
    before = content(folder / "config.yaml")
    write(folder / "config.yaml", "model:\n  default: large\n")
    assert codes(world.json("diagnose")) == ["config.wiped"]
    world.run("recover", "--yes")
    assert content(folder / "config.yaml") == before
