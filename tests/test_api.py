import psutil
import pydantic
import pytest

from healthd import api
from tests.support.world import content, snapshot, write


def test_the_three_actions_give_the_commands_report(world, v3, monkeypatch):
    whole = content(v3.pm)
    assert isinstance(report := api.diagnose(str(v3.base)), pydantic.BaseModel) and report.status == "healthy"
    v3.pm.unlink()
    assert api.diagnose(v3.root).model_dump(mode="json") == world.json("diagnose")
    monkeypatch.chdir(world.base)
    before = snapshot(v3.root)
    assert [one.outcome for one in api.recover(v3.root, dry_run=True).actions] == ["planned"]
    assert snapshot(v3.root) == before
    assert (api.recover(v3.root).status, content(v3.pm)) == ("healthy", whole)
    assert (api.fallback(v3.root).mode, api.fallback(v3.root, off=True).mode) == ("safe", "normal")


def test_consent_is_given_by_yes_alone(world, v3):
    whole = content(v3.pm)
    api.diagnose(".")
    write(v3.pm, b"<<<<<<< a\nA\n=======\nB\n>>>>>>> b\n")
    assert api.recover(".", yes=True).status == "critical"
    v3.pm.rename(v3.pm.with_name("gone.txt")), write(v3.pm, whole), api.diagnose(".")
    v3.pm.rename(v3.pm.with_name("other.md"))
    assert [one.outcome for one in api.recover(".").actions] == ["needs_consent"]
    assert (api.recover(".", yes=True).actions[0].outcome, content(v3.pm)) == ("applied", whole)


def test_the_home_can_be_left_out(world, v3):
    write(world.home / ".claude/settings.json", "{[")
    assert [api.diagnose(".", home=home).status for home in (True, False)] == ["critical", "healthy"]


def test_errors_name_their_cause_and_calls_leave_nothing_open(world, v3):
    with pytest.raises(api.HealthdError, match="nowhere") as raised:
        api.diagnose("nowhere")
    assert raised.value.code == "no_such_folder"
    api.recover(".")
    before = psutil.Process().num_fds()
    for _ in range(5):
        api.recover(".")
    assert psutil.Process().num_fds() <= before
