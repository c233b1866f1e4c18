"""Broken settings stop an agent's deletion of old sessions. No repair may set it off again."""

from fallbacks.formats import parse
from fallbacks.stand_ins import is_stand_in
from healthd.agents.claude import retention
from tests.support.agent_samples import load
from tests.support.old_sessions import claude_session, gemini_session
from tests.support.world import write


def test_an_older_copy_gets_the_choice_that_a_broken_edit_made(world):
    claude_session(world, 90)
    settings = write(world.home / ".claude/settings.json", '{"model": "opus"}\n')
    world.run("diagnose")
    write(settings, '{"cleanupPeriodDays": 999, "model": "opus" "sonnet" ]]\n')
    world.run("diagnose")
    write(settings, "")
    world.run("recover")
    assert load(settings) == {"model": "opus", "cleanupPeriodDays": 999}


def test_a_stand_in_has_the_choice(world):
    gemini_session(world, 90)
    text = '{\n<<<<<<< HEAD\n"general": {"sessionRetention": {"enabled": false}}\n=======\n>>>>>>> other\n}\n'
    settings = write(world.home / ".gemini/settings.json", text)
    world.run("fallback")
    assert is_stand_in(settings.read_bytes())
    assert parse(settings.read_bytes(), "jsonc") == {"general": {"sessionRetention": {"enabled": False}}}


def test_a_choice_that_cannot_be_kept_is_not_dropped_by_yes(world, monkeypatch):
    monkeypatch.setattr(retention, "MANAGED", str(world.base / "system"))
    claude_session(world, 90)
    settings = write(world.home / ".claude/settings.json", '{"model": "opus"}\n')
    world.run("diagnose")
    write(settings, '{"model": "opus", "cleanupPeriodDays": 0}\n')
    actions = world.json("recover", "--yes")["actions"]
    assert actions and all("deletes 1 of your sessions" in one["reason"] for one in actions)
    assert load(settings)["cleanupPeriodDays"] == 0
    world.run("recover", "--remedy", actions[0]["remedy"])
    assert load(settings) == {"model": "opus"}
