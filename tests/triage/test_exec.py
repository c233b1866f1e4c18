import io
import signal
import subprocess

import pytest

from healthd.triage.command_runner import Runner
from tests.support.world import HEALTHD, wait_for, write


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(Runner, "sleep", lambda *_: None)


@pytest.mark.parametrize(
    ("options", "message", "waits"),
    [
        ([], "HTTP/1.1 503", [1, 2]),
        (["--policy", "wren"], "HTTP/1.1 503", [1, 2, 4, 8]),
        (["--policy", "hive"], "HTTP/1.1 429\nRetry-After: 30", [30]),
        ([], "HTTP/1.1 429\nRetry-After: 9000", []),
        ([], "HTTP/1.1 404", []),
        ([], "HTTP/1.1 401", []),
        ([], "curl: (28) Operation timed out", []),
        (["--idempotent"], "curl: (28) Operation timed out", [1, 2]),
    ],
)
def test_the_policy(world, options, message, waits):
    result = world.run("exec", "--json", *options, "--", "sh", "-c", 'echo >> runs; echo "$0"; exit 22', message)
    assert (result.status, result.json["waits"]) == (22, waits)
    assert len((world.project / "runs").read_text()) == len(waits) + 1
    assert not waits or result.json["triage"]["action"] == "blocked"


def test_a_timeout_ends_it_and_is_not_repeated(world):
    result = world.run("exec", "--json", "--timeout", 0.1, "--", "sh", "-c", "sleep 100; true")
    assert (result.status, result.json["runs"], result.json["triage"]["action"]) == (124, 1, "verify")


def test_statuses_of_its_own(world):
    assert [world.run("exec", *words).status for words in (["--", "no-such-program"], [])] == [127, 125]


def test_a_pass_settles_the_fix_that_was_applied(world):
    error = world.run("exec", "--", "cat", "a.txt").err.split("\n")[0]
    world.json("attempt", "record", "--strategy", "create it", "--outcome", "applied")
    write(world.project / "a.txt", b"\xff\x1b[0m")
    assert world.run("exec", "--", "cat", "a.txt").out == "\udcff\x1b[0m"
    assert world.json("triage", input=error)["known"][0]["resolution"] == "create it"


def test_a_retry_gets_the_same_input(world):
    script = "wc -c; test -e once || { touch once; echo Connection refused >&2; exit 7; }"
    result = world.spawn("exec", "--", "sh", "-c", script, input="x" * 300_000)
    assert (result.status, result.out.split()) == (0, ["300000", "300000"])


def test_a_signal_reaches_the_command(world):
    command = [HEALTHD, "exec", "--idempotent", "--", "sh", "-c", "echo >> runs; exec sleep 100"]
    process = world.start(command, stdin=subprocess.DEVNULL)
    wait_for((world.project / "runs").exists)
    process.terminate()
    assert process.wait(20) == 128 + signal.SIGTERM


def test_a_signal_that_comes_while_the_command_starts_reaches_it(world, monkeypatch):
    runner, start = Runner(["sleep", "100"], world.project, io.BytesIO(), io.BytesIO()), subprocess.Popen

    def interrupted_start(*arguments, **options):
        runner._pass_on(signal.SIGTERM, None)
        return start(*arguments, **options)

    monkeypatch.setattr(subprocess, "Popen", interrupted_start)
    assert runner.run(timeout=20).status == 128 + signal.SIGTERM
