import pytest
import yaml

from tests.support.tool_calls import play
from tests.support.world import write

STATE = ".openclaw/skill-state/agent-self-recovery/state.yaml"
ONE, OTHER = "ModuleNotFoundError: No module named 'yamlx'", "KeyError: 'port'"
BY_HAND = "status: recovering\nwhat_trying: {}\nattempts: '4'\nwhat_tried: [reboot]\nstarted_at: 2026-03-02\n"


@pytest.fixture
def path(world):
    return write(world.home / STATE, "# State\n")


def record(world, error, strategy, outcome="failed"):
    world.json("attempt", "record", "--error", error, "--strategy", strategy, "--outcome", outcome)
    state = yaml.safe_load((world.home / STATE).read_text())
    return state["attempts"], state["what_tried"]


def did_not_help(world, error):
    return sorted(one["text"] for one in world.json("triage", input=error)["unresolved"])


def test_it_holds_the_goal_and_counts_each_attempt_once(world, path):
    world.json("triage", "--command", "python app.py", input=ONE)
    assert record(world, ONE, "a", "applied") == (1, ["a"])
    assert did_not_help(world, ONE) == []
    assert record(world, ONE, "a") == (1, ["a"])
    assert record(world, ONE, "a") == (2, ["a", "a"])
    assert all(part in yaml.safe_load(path.read_text())["what_trying"] for part in ("python app.py", ONE))


def test_each_error_has_its_own_attempts(world, path):
    record(world, ONE, "a")
    assert did_not_help(world, OTHER) == []
    assert record(world, OTHER, "b") == (1, ["b"])
    assert record(world, ONE, "c") == (2, ["a", "c"])
    assert (did_not_help(world, ONE), did_not_help(world, OTHER)) == (["a", "c"], ["b"])


def test_an_agents_own_recovery_is_carried_on_for_one_error(world, path):
    write(path, BY_HAND.format("ship the export"))
    assert record(world, ONE, "a") == (5, ["reboot", "a"])
    state = yaml.safe_load(path.read_text())
    assert (state["what_trying"], str(state["started_at"])) == ("ship the export", "2026-03-02")
    assert record(world, OTHER, "b") == (1, ["b"])


def test_an_agents_own_steps_are_shown_only_for_the_error_that_they_name(world, path):
    write(path, BY_HAND.format("get yamlx to import"))
    assert (did_not_help(world, ONE), did_not_help(world, OTHER)) == (["reboot"], [])


def test_a_step_recorded_for_one_error_does_not_bring_in_the_agents_other_steps(world, path):
    write(path, BY_HAND.format("ship the export"))
    record(world, ONE, "pip install yamlx")
    assert did_not_help(world, ONE) == ["pip install yamlx"]


def test_an_agents_recovery_from_another_error_is_not_counted(world, path):
    write(path, BY_HAND.format("get past No module named tomlx"))
    assert record(world, ONE, "a") == (1, ["a"])


def test_a_file_that_the_last_release_left_is_not_carried_over_to_another_error(world, path):
    record(world, ONE, "a")
    write(path, 'status: recovering\nattempts: 1\nwhat_tried: ["a"]\nwhat_trying: ""\nloop_type: lost-goal\n')
    assert did_not_help(world, OTHER) == []
    assert record(world, OTHER, "b") == (1, ["b"])
    assert not yaml.safe_load(path.read_text())["loop_type"]


def test_a_loop_counts_its_failures(world, path):
    failure = ("python app.py", ONE)
    for steps, count in (([failure, "Edit a", "Edit b", "Edit c", failure, failure], 3), ([failure], 4)):
        play(world, steps)
        state = yaml.safe_load(path.read_text())
        assert (state["attempts"], state["loop_type"]) == (count, "same-fix-variations")
        assert ONE in state["what_trying"]


def test_repeats_that_end_in_a_report_are_counted(world, path):
    facts = [world.json("triage", "--command", "python app.py", input=ONE) for _ in range(4)][-1]
    state = yaml.safe_load(path.read_text())
    assert (state["status"], state["attempts"]) == ("escalated", facts["attempts"]["used"])
