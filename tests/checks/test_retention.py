"""Sessions that a default is about to delete: the finding, its one notice, and the remedy."""

import time

import pytest

from fallbacks.formats import parse
from healthd.agents.claude import retention
from healthd.model.report import Report
from healthd.notify.ledger import Ledger
from tests.support.agent_samples import finding, load
from tests.support.old_sessions import claude_session, gemini_session
from tests.support.world import codes, write

CODE = "transcript.expiring"


@pytest.fixture(autouse=True)
def system(world, monkeypatch):
    monkeypatch.setattr(retention, "MANAGED", str(world.base / "system"))
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(world.base / "system/settings.json"))


def is_told(world):
    return CODE in codes(world.json("diagnose"), "info")


def test_it_is_said_a_week_ahead_and_only_its_name_applies_the_remedy(world):
    settings = world.home / ".claude/settings.json"
    claude_session(world, 22)
    assert not is_told(world)
    claude_session(world, 24), claude_session(world, 27)
    world.settings('[remedies]\nkeep-sessions = "auto"\n')
    done = world.run("recover", "--yes", "--json")
    message, due = finding(done.json, CODE)["message"], time.localtime(time.time() + 3 * 86400)
    assert "2 sessions" in message and time.strftime("%Y-%m-%d", due) in message
    assert (done.status, done.json["status"]) == (0, "healthy") and not settings.exists()
    assert CODE not in codes(world.json("recover", "--remedy", "keep-sessions"), "info")
    assert load(settings) == {"cleanupPeriodDays": 3650}
    world.run("undo")
    assert not settings.exists()


def test_the_remedy_keeps_comments_line_ends_and_other_limits(world):
    text = '// Café\r\n{\r\n\t"general": {\r\n\t\t"sessionRetention": { "maxCount": 50 } // Mine\r\n\t}\r\n}\r\n'
    settings = write(world.home / ".gemini/settings.json", text)
    gemini_session(world, 40)
    assert "due already" in finding(world.json("diagnose"), CODE)["message"]
    world.run("recover", "--remedy", "keep-sessions")
    assert parse(settings.read_bytes(), "jsonc")["general"]["sessionRetention"] == {"maxCount": 50, "maxAge": "3650d"}
    assert settings.read_bytes().decode().replace(', "maxAge": "3650d"', "") == text


@pytest.mark.parametrize(
    ("session", "name", "text", "is_at_risk"),
    [
        (claude_session, "home/.claude/settings.json", '\ufeff{"cleanupPeriodDays": 30}', False),
        (claude_session, "home/.claude/settings.json", '{"model": ', False),
        (claude_session, "system/managed-settings.d/10.json", '{"cleanupPeriodDays": 7}', False),
        (claude_session, "work/my shop/.claude/settings.json", '{"cleanupPeriodDays": 365}', True),
        (gemini_session, "home/.gemini/settings.json", '{"general": {"sessionRetention": {"enabled": false}}}', False),
        (gemini_session, "system/system-defaults.json", '{"general": {"sessionRetention": {"maxAge": "2w"}}}', False),
        (
            gemini_session,
            "work/my shop/.gemini/settings.json",
            '{"general":{"sessionRetention":{"maxAge":"9m"}}}',
            False,
        ),
    ],
)
def test_where_a_choice_counts(world, session, name, text, is_at_risk):
    session(world, 29)
    write(world.base / name, text)
    assert is_told(world) == is_at_risk


def test_one_notice_whatever_comes_later(world):
    def notice(ledger, report):
        ledger.hear("~", Report(**report))
        told = ledger.take_notice({"~"})
        ledger.save()
        return told

    quiet = world.json("diagnose")
    claude_session(world, 25)
    report, ledger = world.json("diagnose"), Ledger(world.store())
    first = notice(ledger, report)
    assert first.severity == "info" and "1 session" in first.body and "--remedy keep-sessions" in first.body
    claude_session(world, 28)
    assert [notice(ledger, one) for one in (report, quiet, world.json("diagnose"))] == [None] * 3
    assert notice(Ledger(world.store()), report) is None
