"""A transient error that does not pass is a loop."""

import pytest

from healthd.hooks.loops import on_tool_event
from tests.support.tool_calls import play
from tests.support.world import write

TIMEOUT = ("./sync.sh", "Error: the operation timed out")
GEMINI = "Command was automatically cancelled because it exceeded the timeout of 5.0 minutes without output."
TIMEOUTS = {
    "claude": {"hook_event_name": "PostToolUseFailure", "error": "Exit code 143\nCommand timed out after 2m 0s\n{}"},
    "codex": {"tool_response": "command timed out after 10000 milliseconds\n{}"},
    "gemini": {"tool_response": {"llmContent": GEMINI}},
    "timeout(1)": {"hook_event_name": "PostToolUseFailure", "error": "Exit code 124\n{}"},
}


def first_word_at(said):
    return next(count for count, text in enumerate(said, 1) if text)


@pytest.mark.parametrize("name", TIMEOUTS)
def test_a_command_that_keeps_timing_out_is_stopped_wherever_its_output_ends(world, name):
    call = {"session_id": "s", "cwd": str(world.project), "tool_name": "Bash", "tool_input": {"command": "./sync.sh"}}
    said = []
    for letter in "abcdefghijk":
        result = {
            key: value.format(f"copied {letter}") if type(value) is str else value
            for key, value in TIMEOUTS[name].items()
        }
        said.append(on_tool_event(name, call | result))
    assert first_word_at(said) == 10 and "(lasting-outage): 10 failures in a row" in said[9]
    assert ["Escalate" in text for text in said[9:]] == [False, True]


def test_it_keeps_speaking(world):
    assert all(play(world, [TIMEOUT] * 40)[9:])


def test_errors_that_take_turns_are_one_outage(world):
    said = play(world, [("curl x", "HTTP/1.1 503 Service Unavailable"), ("curl x", "HTTP/1.1 429")] * 5)
    assert first_word_at(said) == 10 and "Retry with" not in said[9]


def test_waiting_between_tries_earns_more_of_them(world):
    assert first_word_at(play(world, [TIMEOUT, "sleep 5"] * 30)) == 59


def test_a_pass_or_another_item_starts_the_count_again(world):
    assert not any(play(world, [*[TIMEOUT] * 6, TIMEOUT[0]] * 2))
    assert not any(play(world, [(f"curl x/users/{n}", "HTTP/1.1 503 Service Unavailable") for n in range(12)]))


def test_an_error_that_the_users_rule_calls_transient(world):
    write(world.project / "healthd.toml", "[[triage.rules]]\nmatch = 'warming up'\nnature = 'transient'\n")
    said = play(world, [("kiln fire", "error: kiln is warming up")] * 10)
    assert first_word_at(said) == 10 and "lasting-outage" in said[9] and "Escalate" not in said[9]
