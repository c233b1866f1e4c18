import time

from healthd.learning import lessons as lessons_module
from healthd.learning.lessons import Lessons
from healthd.learning.ranking import rank, standings
from tests.support import driven
from tests.support.remedy_simulation import attempts
from tests.support.world import codes, content, wait_for, write


def remedy(world, name):
    return next((one for one in world.json("insights")["remedies"] if one["remedy"] == name), None)


def teach(world, fault, action, outcomes):
    lessons = Lessons(world.store())
    return [lessons.record(world.project, fault=fault, action=action, succeeded=bool(one)) for one in outcomes]


def test_learning_needs_thirty_percent_fewer_attempts_when_the_best_remedy_changes():
    learned, fixed = (sum(attempts(seed, 100, learning=on) for seed in range(12)) for on in (True, False))
    assert learned <= 0.7 * fixed


def test_the_daemons_repair_is_recorded_and_an_undo_makes_it_a_failure(world, v3):
    driven.start(world)
    v3.pm.unlink()
    record = wait_for(lambda: remedy(world, "restore-last-good"))
    assert (record["fault"], record["attempts"], record["successes"]) == ("persona.missing", 1, 1)
    assert record["mean_seconds"] > 0
    world.run("undo")
    assert (remedy(world, "restore-last-good")["failures"], remedy(world, "undo")) == (1, None)


def test_a_repair_counts_fully_only_if_it_held(world, v3, monkeypatch):
    world.run("diagnose")
    for _ in range(2):
        v3.pm.write_text("")
        world.run("recover")
    later = time.time() + lessons_module.HOLD_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    world.run("diagnose")
    assert [lesson.held for lesson in Lessons(world.store()).about("persona.empty")] == [True, False]


def test_one_result_neither_promotes_nor_retires_but_a_run_of_them_does(world):
    for action, outcomes in {"lucky": [1], "unlucky": [0], "good": [1] * 6, "bad": [0] * 6}.items():
        teach(world, "fault", action, outcomes)
    found = {one["remedy"]: one["standing"] for one in world.json("insights")["remedies"]}
    assert found == {"lucky": "on trial", "unlucky": "on trial", "good": "promoted", "bad": "retired"}
    assert rank(world.store(), "fault", ["bad", "new", "lucky", "good"]) == ["good", "lucky", "new", "bad"]


def test_a_poor_rating_outweighs_a_success(world):
    [number] = teach(world, "fault", "crude", [1])
    Lessons(world.store()).rate(number, 1)
    assert standings(world.store(), "fault")[0].score < 0.5


def test_learning_never_puts_a_stand_in_before_the_real_file_or_waives_consent(world, v3):
    world.run("diagnose")
    whole = content(v3.pm)
    teach(world, "persona.missing", "restore-last-good", [0] * 10)
    teach(world, "persona.missing", "generic-stand-in", [1] * 10)
    teach(world, "persona.wiped", "restore-wipe", [1] * 10)
    v3.pm.unlink()
    v3.po.write_text("# Wiped\n")
    assert codes(world.json("recover")) == ["persona.wiped"]
    assert content(v3.pm) == whole


def test_a_file_that_keeps_breaking_is_predicted_to_break_again(world, v3):
    world.run("diagnose")
    for _ in range(3):
        assert world.json("insights")["predictions"] == []
        v3.pm.write_text("")
        world.run("recover")
    [prediction] = world.json("insights")["predictions"]
    assert (prediction["code"], prediction["path"]) == ("risk.keeps_breaking", str(v3.pm))
    assert 0.5 < prediction["probability"] < 1
    assert "3 times" in prediction["evidence"]
    assert "history" in prediction["prevention"]
    assert world.run("diagnose").status == 0


def test_breaking_for_hours_is_a_warning_until_accepted(world, v3):
    world.run("diagnose")
    for _ in range(3):
        v3.pm.write_text("")
        world.run("recover")
        world.store().db.write("UPDATE journal SET at = at - 3600")
    assert codes(world.json("diagnose")) == ["risk.keeps_breaking"]
    world.run("accept", v3.pm)
    assert codes(world.json("diagnose")) == []


def test_a_warning_that_went_before_a_failure_foreshadows_it(world, v3):
    whole = {path: content(path) for path in (v3.task, v3.state)}

    def foreshadowed():
        return [one for one in world.json("insights")["predictions"] if one["code"] == "risk.foreshadowed"]

    for occasion in range(3):
        world.run("diagnose")
        v3.task.write_text("# Wiped\n")
        world.run("diagnose")
        if occasion == 2:
            break
        assert foreshadowed() == []
        v3.state.write_text("")
        world.run("diagnose")
        for path, data in whole.items():
            write(path, data)
    [prediction] = foreshadowed()
    assert ("state.empty" in prediction["message"], "task.wiped" in prediction["evidence"]) == (True, True)
    assert prediction["probability"] == 0.75


def test_an_undone_source_gives_way_to_an_equally_true_one(world, v3):
    write(v3.root / ".gitignore", f"{v3.config.name}\n")
    world.commit()
    remedies = []
    for name in ("first", "second"):
        worktree = v3.root.parent / "trees" / name
        world.git("worktree", "add", "-q", worktree)
        write(worktree.parent / "bmad-agent" / v3.config.name, content(v3.config))
        remedies.append(world.json("recover", worktree, "--only", "config.missing")["actions"][0]["remedy"])
        world.run("undo", "-C", worktree)
    assert remedies == ["link-parent", "copy-worktree"]


def test_one_recurring_fault_does_not_grow_the_record(world):
    lessons = Lessons(world.store())
    with lessons.together():
        for fault in ["rare", *["common"] * 250]:
            lessons.record(world.project, fault=fault, action="retry", succeeded=True)
    assert (len(lessons.unshared(world.project)), len(lessons.about("rare"))) == (201, 1)
