import os
import threading
from pathlib import Path

import pytest

from healthd.chains import slow_loading
from healthd.system import deadline
from tests.support import driven
from tests.support.bmad import prose
from tests.support.fuse import slow_mount
from tests.support.world import codes, content, wait_for, write


@pytest.fixture(autouse=True)
def short_limits(world, monkeypatch):
    monkeypatch.setattr(deadline, "FIRST_LIMIT", 0.3)
    world.settings("[loading]\nretry_seconds = 0.2\n")


def steps(answer):
    return [(step["source"], step["result"]) for step in answer["steps"]]


def link_to(path, target):
    path.unlink()
    path.symlink_to(target)


def make_huge(path):
    write(path, prose("Product Manager", 3000))
    os.truncate(path, 2**36)


def make_fifo(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize("harm", [make_huge, make_fifo])
def test_the_cached_copy_serves_for_a_huge_file_or_a_fifo(world, v3, harm):
    whole = content(v3.pm)
    world.run("diagnose")
    harm(v3.pm)
    answer = world.json("resolve", "persona", "pm")
    assert (answer["source"], answer["degraded"], content(answer["path"])) == ("last_good", True, whole)
    assert steps(answer) == [("retry", "failed"), ("last_good", "used")]


def test_with_no_copy_a_huge_file_gives_its_first_lines_and_says_so(world, v3):
    make_huge(v3.pm)
    answer = world.json("resolve", "persona", "pm")
    start, _, notice = Path(answer["path"]).read_text().partition("\n<!-- healthd")
    assert (answer["degraded"], steps(answer)[-1]) == (True, ("chunks", "used"))
    assert 60_000 < len(start) < 70_000 and prose("Product Manager", 3000).startswith(start)
    assert "only the start" in notice


def test_a_fifo_is_read_if_something_writes_to_it(world, v3):
    make_fifo(v3.pm)
    writer = threading.Thread(target=v3.pm.write_text, args=("# Piped\n",), daemon=True)
    writer.start()
    assert content(world.json("resolve", "persona", "pm")["path"]) == b"# Piped\n"


def test_the_simplified_version_comes_last(world, v3, monkeypatch):
    monkeypatch.setattr(slow_loading, "_STEP_SECONDS", 0.3)
    make_fifo(v3.pm)
    answer = world.json("resolve", "persona", "pm")
    assert [source for source, _ in steps(answer)] == ["retry", "last_good", "git", "chunks", "generic"]
    assert answer["source"] == "generic" and b"# Product Manager" in content(answer["path"])


def test_a_slow_mount_gets_a_second_try_with_a_longer_limit(world, v3):
    world.settings("[loading]\nretry_seconds = 20\n")
    with slow_mount(world.base / "net", v3.po, delay=0.6) as net:
        link_to(v3.pm, net / "pm.md")
        answer = world.json("resolve", "persona", "pm")
    assert (answer["path"], answer["degraded"], steps(answer)) == (str(v3.pm), False, [("retry", "used")])


def test_a_mount_that_hangs_midway_gives_what_arrived_and_holds_up_no_other_repair(world, v3):
    whole = content(v3.po)
    world.run("diagnose")
    source = write(world.base / "source.md", "# Coach\n\nFirst line.\nSecond line that never comes.\n")
    with slow_mount(world.base / "net", source, stall_at=26) as net:
        (v3.base / "personas/coach-two.md").symlink_to(net / "coach.md")
        answer = world.json("resolve", "persona", "coach-two")
        v3.po.unlink()
        report = world.json("recover")
    assert content(answer["path"]).startswith(b"# Coach\n\nFirst line.\n\n<!--")
    assert (codes(report), codes(report, "unknown"), content(v3.po)) == ([], ["persona.unchecked"], whole)


def test_consult_waits_for_slow_personas_side_by_side(world, v3):
    """Each FIFO is fed only once both are open, which loading one after the other would never see."""
    both_open = threading.Barrier(2, timeout=20)

    def feed(path):
        with open(path, "w") as pipe:
            both_open.wait()
            pipe.write(f"# {path.stem}\n")

    for path in (v3.pm, v3.po):
        make_fifo(path)
        threading.Thread(target=feed, args=(path,), daemon=True).start()
    participants = world.json("consult", "pm", "po", "analyst")["participants"]
    assert [content(one["path"])[:5] for one in participants] == [b"# pm\n", b"# po\n", b"# Ana"]


@pytest.mark.parametrize("whole_folder", [False, True])
def test_a_dead_mount_holds_up_neither_the_survey_nor_the_checks_nor_the_daemon(world, v3, whole_folder):
    persona, task = content(v3.pm), content(v3.task)
    daemon = driven.start(world)
    with slow_mount(v3.pm.parent if whole_folder else world.base / "net") as net:
        if not whole_folder:
            (v3.base / "link").symlink_to(net / "pm.md")
            (v3.base / "link").replace(v3.pm)
        report = world.json("diagnose")
        assert (codes(report), set(codes(report, "unknown"))) == ([], {"persona.unchecked"})
        (one,) = world.json("consult", "pm")["participants"]
        assert (one["source"], content(one["path"])) == ("last_good", persona)
        v3.task.unlink()
        wait_for(lambda: content(v3.task) == task, "the other repair", 15)
        assert "check.failed" not in daemon.log
