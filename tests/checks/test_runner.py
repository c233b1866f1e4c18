import json
import threading

import pytest

from healthd.app.guard import Guard
from healthd.checks import Check, runner
from tests.support import bmad
from tests.support.world import codes, write


@pytest.fixture
def with_check(monkeypatch):
    def add(check):
        checks = [check, *runner.all_checks()]
        monkeypatch.setattr(runner, "all_checks", lambda: checks)

    return add


def test_a_check_that_throws_is_unknown_and_stops_no_other(world, v3, with_check):
    with_check(Check("faulty", "memory", "", lambda scope: [1 / 0]))
    v3.pm.unlink()
    report = world.json("diagnose")
    assert (codes(report), codes(report, "unknown")) == (["persona.missing"], ["check.failed"])
    assert report["capabilities"]["unchecked"] == ["memory"]


def test_a_check_that_hangs_is_not_started_again_until_it_returns(world, v3, with_check):
    release, runs = threading.Event(), []

    def hang(scope):
        runs.append(threading.current_thread())
        release.wait()
        return []

    with_check(Check("stuck", "memory", "", hang, timeout=0.05))
    guard = Guard(world.store(), v3.root)
    for _ in range(3):
        guard.examine()
    assert (len(runs), guard.report().status, guard.report().capabilities.unchecked) == (1, "healthy", ["memory"])
    release.set()
    runs[0].join()
    guard.examine()
    assert len(runs) == 2


def test_recover_acts_in_the_order_of_the_checks_and_not_of_their_files(world):
    root = bmad.real("4.43.1", world.project)
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "./hook.sh"}]}]}
    write(root / ".claude/settings.json", json.dumps({"hooks": hooks}))
    write(root / "hook.sh", "#!/bin/sh\n")
    write(root / "healthd.toml", '[[files]]\npath = ".env"\n')
    write(root / ".env", "A=1\n").chmod(0o644)
    remedies = [action["remedy"] for action in world.json("recover", "--yes")["actions"]]
    assert list(dict.fromkeys(remedies)) == ["correct-release", "fix-mode", "make-executable"]


@pytest.mark.parametrize(
    "settings",
    [
        "[checks.personas]\nenabled = false\n",
        '[ignore]\ncodes = ["persona.*"]\n',
        '[ignore]\npaths = ["bmad-agent/personas"]\n',
        '\ufeff[ignore]\r\npaths = ["**/pm.md"]\r\n',
    ],
)
def test_settings_can_silence_a_finding(world, v3, settings):
    v3.pm.unlink()
    write(v3.root / "healthd.toml", settings)
    assert (world.run("recover").status, v3.pm.exists()) == (0, False)


def test_a_folder_with_nothing_to_guard_says_how_to_begin(world):
    result = world.run("diagnose")
    assert (result.status, "nothing to guard" in result.out, "healthd.toml" in result.out) == (0, True, True)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('type,path,hash\r\n"md","core/a.md",""\r\n', []),
        ("", ["resource.empty"]),
        ("type,path,hash\n", ["resource.invalid"]),
        ("type;path;hash\nmd;core/a.md;\n", ["resource.invalid"]),
    ],
)
def test_a_files_manifest_that_lists_nothing_is_a_fault(world, text, found):
    write(world.project / "_bmad/core/config.yaml", "user_name: Dev\n")
    write(world.project / "_bmad/core/a.md", "# A\n")
    write(world.project / "_bmad/_config/files-manifest.csv", text)
    assert codes(world.json("diagnose")) == found


def test_a_parents_config_may_have_its_other_name(world, v3):
    other = write(v3.root.parent / "bmad-agent/config.md", v3.config.read_bytes())
    v3.config.unlink()
    world.run("recover")
    assert v3.config.resolve() == other
