"""What was not checked is never listed as working."""

import threading
from pathlib import Path

import pytest

from healthd.app.guard import Guard
from healthd.checks import Check, coverage, runner
from healthd.web.arguments import Place
from healthd.web.daemon_view import DaemonView, ScopeState
from healthd.web.request_context import RequestContext
from tests.support.transcripts import WHOLE, plant
from tests.support.world import write


def areas(world):
    return world.json("diagnose")["capabilities"]


def test_a_healthy_workspace_has_nothing_unchecked_and_nothing_that_it_lacks(world, v3):
    (world.home / ".claude/projects").mkdir(parents=True)
    world.settings("[checks.memory]\nenabled = false\n[checks.forecast]\nenabled = false\n")
    found = areas(world)
    assert found["unchecked"] == [] and "disk" in found["working"] and "transcripts" not in found["working"]


def test_a_check_that_is_off_here_is_not_made_up_for_by_the_home(world, v3):
    write(world.home / ".claude/settings.json", "{}")
    write(world.project / "healthd.toml", "[checks.config]\nenabled = false\n")
    assert areas(world)["unchecked"] == ["config"]
    assert "Not fully checked: config" in world.run("diagnose").out
    world.run("init")
    assert world.json("status")["workspaces"][0]["unchecked"] == ["config"]
    assert "config not fully checked" in world.run("status").out


@pytest.mark.parametrize("size", [0, 2**26], ids=["a fault", "too large to check"])
def test_an_ignored_finding_does_not_make_its_area_work(world, v3, size):
    with v3.pm.open("wb") as file:
        file.truncate(size)
    write(world.project / "healthd.toml", '[ignore]\ncodes = ["persona.*"]\n')
    report = world.json("diagnose")
    assert (report["status"], report["capabilities"]["unchecked"]) == ("healthy", ["personas"])


def test_transcripts_that_were_only_skimmed_are_not_working(world):
    world.settings("[transcripts]\nread_mib = 0\n")
    plant(world, WHOLE)
    assert areas(world)["unchecked"] == ["transcripts"]


def test_a_slow_check_counts_only_once_it_has_ended(world, v3, monkeypatch):
    began, release = threading.Event(), threading.Event()

    def probe(scope):
        began.set()
        release.wait()
        return []

    check = Check("probe", "personas", "", probe, slow=True)
    checks = [check, *runner.all_checks()]
    for module in (runner, coverage):
        monkeypatch.setattr(module, "all_checks", lambda: checks)
    guard = Guard(world.store(), v3.root)
    guard.examine(slow=False)
    before = guard.report().capabilities.unchecked
    (thread := threading.Thread(target=guard.runner.run, args=([check],))).start()
    began.wait()
    during = guard.report().capabilities.unchecked
    release.set()
    thread.join()
    assert (before, during, guard.report().capabilities.unchecked) == (["personas"], ["personas"], [])


def test_nothing_works_in_a_workspace_that_is_gone(world, v3):
    guard = Guard(world.store(), v3.root)
    guard.examine()
    guard.runner.is_gone = True
    assert guard.report().capabilities.working == []


def test_the_page_waits_for_the_home_before_it_calls_an_area_working(world, v3):
    guard = Guard(world.store(), v3.root)
    guard.examine()
    scopes = {v3.root: ScopeState(guard.scope, guard.report()), Path("~"): ScopeState(guard.scope, None)}
    report = RequestContext(DaemonView(world.store(), lambda: scopes), None, str).latest(Place(workspace=str(v3.root)))
    assert (report.capabilities.working, report.files) == ([], guard.report().files)
