import subprocess
import sys

import pytest

from tests.support.tool_calls import play
from tests.support.world import snapshot


def missing(name):
    return f"ModuleNotFoundError: No module named '{name}'"


def failing(*names):
    return "".join(f"FAILED test_a.py::test_{name} - assert 1 == 2\n" for name in names)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_it_speaks_at_the_third_step_and_escalates_at_the_fourth(world, agent):
    commands = ["python app.py", "python3 app.py", "python -m app", "python app.py"]
    said = play(world, [(command, missing("yamlx")) for command in commands], agent)
    assert said[:2] == ["", ""]
    assert all(part in said[2] for part in ("Stop", "same-fix-variations", *commands))
    assert ["Escalate" in text for text in said[2:]] == [False, True]


A = ("pytest", failing("a"))
LOOPS = [
    ("same-fix-variations", [A, "cat a.py", "Edit a.py", A, "cat a.py", "Edit a.py", A]),
    ("same-fix-variations", [("./up", f"error: pid {n} cannot bind port 80{n} at 10:0{n}:00") for n in (1, 2, 3)]),
    ("cascading-dependencies", [s for n in "abc" for s in ("pip install x", ("python app.py", missing(n)))]),
    ("same-fix-variations", [("sleep 1; python app.py", "KeyError: 'pending'")] * 3),
    ("unclear-error", [("./deploy", "")] * 3),
    ("lost-goal", [A, "Edit a", "Edit b", "Edit c", A, "Edit d", "Edit e", A]),
]
FALSE_ALARMS = {
    "polling": [("cat out/done", "cat: out/done: No such file or directory"), "sleep 30"] * 5,
    "polling in one command": [("sleep 5; curl -f x", "curl: (22) The requested URL returned error: 404")] * 5,
    "pending": [("gh pr checks", "build\tpending\t0")] * 5,
    "empty commands": ["", "", "", ""],
    "outage": [("curl x", "HTTP/1.1 503 Service Unavailable"), ("curl x", "HTTP/1.1 429")] * 4,
    "batch": [(f"convert {name}.png", "error: invalid header") for name in "abcde"],
    "batch of folders": [(f"cd pkgs/{name} && npm test", 'npm error Missing script: "test"') for name in "abcd"],
    "batch of addresses": [(f"curl -f x/users/{name}", "curl: (22) returned error: 404") for name in "abcd"],
    "progress, cut by tail": [("pytest | tail -2", f"{failing('z')}{n} failed in 0.1s") for n in (4, 3, 2, 1)],
    "searching": [(f"grep {word} a.py", "") for word in "abcde"],
    "progress": [s for n in (5, 4, 3, 2, 1) for s in (("pytest", failing(*"abcde"[:n])), "Edit a.py")],
    "red and green": [A, "Edit a.py", "pytest"] * 4,
}


@pytest.mark.parametrize(("name", "steps"), LOOPS)
def test_it_names_the_loop(world, name, steps):
    *before, last = play(world, steps)
    assert not any(before)
    assert f"({name})" in last


@pytest.mark.parametrize("name", FALSE_ALARMS)
def test_false_alarms(world, name):
    assert not any(play(world, FALSE_ALARMS[name]))


def test_it_remembers_what_ended_the_loop(world):
    loop = [("python app.py", missing("yamlx"))] * 3
    assert "Worked before: `uv sync`" in play(world, [*loop, "ls", "uv sync", "python app.py", *loop])[-1]


def test_the_trail_holds_no_secret(world):
    secret = "ghp_" + "a1B2" * 9
    play(world, [A, f"login {secret}"])
    assert "login [masked]" in str(snapshot(world.state))


@pytest.mark.parametrize(
    "secret", ["ghp_" + "a1B2" * 9, "AKIA" + "QWERTYUI" * 2, "DB_PASS=hunter2", "curl -u a:hunter2"]
)
def test_output_with_a_secret_is_not_kept_for_later(world, secret):
    said = play(world, [("./up", f"error: rejected {secret}")] * 2)
    assert secret not in str(snapshot(world.state))
    assert said == ["", ""]
    assert "Stop" in play(world, [("./up", f"error: rejected {secret}")])[0]


def test_output_that_only_looked_alarming_is_no_step_of_a_loop(world):
    assert not any(play(world, [("./report", "checked error_pages and errors.txt")] * 4, "codex"))


@pytest.mark.parametrize("response", [{"stdout": ""}, {"stderr": missing("yamlx"), "exit_code": 1}])
def test_a_pass_or_a_second_failure_imports_nothing_heavy(world, response):
    play(world, [A])
    event = {"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "./up"}, "tool_response": response}
    code = (
        "import sys, healthd.hooks.entry; before = set(sys.modules); from healthd.hooks.loops import on_tool_event;"
        f"on_tool_event('claude', {event}); print([m for m in set(sys.modules) - before if 'healthd' not in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
