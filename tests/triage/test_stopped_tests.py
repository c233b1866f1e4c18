"""Tests that the machine stopped are escalated. Tests that only speak of a full disk are not."""

import os
import subprocess
import sys

import pytest

from healthd.triage.classify import classify
from tests.support.world import write

FULL, MEMORY, READ_ONLY = "disk-full", "tests-out-of-memory", "read-only"
SAVE = "with open('/dev/full', 'w') as file: file.write('x')"
BODIES = [
    (SAVE, FULL),
    ("assert __import__('os').system('echo x | cp /dev/stdin /dev/full') == 0", FULL),
    ("bytearray(2**60)", MEMORY),
    ("raise OSError(28, 'No space left on device')", None),
    ("assert str(1) == 'No space left on device'", None),
    ("assert 'No space left on device' in str(1)", None),
    ("error = OSError(28, 'No space left on device')\n        assert error.errno == 1", None),
]


def output_of(world, runner, body):
    source = f"import unittest\nclass Shop(unittest.TestCase):\n    def test_save(self):\n        {body}\n"
    command = [sys.executable, "-m", runner, write(world.project / "test_shop.py", source).name]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment).stdout


def stopped_by(output, command):
    found = classify(output, command)
    assert found.category == "TEST_FAILURE"
    return found.rule and found.rule.name


needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")


@needs_full_device
@pytest.mark.parametrize(("body", "cause"), BODIES)
def test_a_real_pytest_run(world, body, cause):
    assert stopped_by(output_of(world, "pytest", body), "pytest") == cause


@needs_full_device
def test_the_answer_escalates_and_names_the_disk(world):
    answer = world.json("triage", "--command", "python -m unittest", input=output_of(world, "unittest", SAVE))
    assert (answer["action"], answer["cause"]) == ("escalate", "The disk is full.")


GO = "--- FAIL: TestSave (0.00s)\n    save_test.go:14: {}\nFAIL\nFAIL\tshop\t0.002s"
JEST = "FAIL src/a.test.js\n  ● {}\n\n    {}\n\nTests:       1 failed, 1 total"
RUST = (
    "test save ... FAILED\n\nthread 'save' panicked at src/lib.rs:4:9:\n{}\n\ntest result: FAILED. 0 passed; 1 failed"
)
WORDINGS = [
    ("go test", GO.format("write /tmp/a: no space left on device"), FULL),
    ("go test", GO.format("got write /a: disk quota exceeded, want nil"), FULL),
    ("go test", GO.format('got <nil>, want "no space left on device"'), None),
    ("go test", GO.format("mkdir /a: read-only file system"), READ_ONLY),
    ("npm test", JEST.format("saves", "EROFS: read-only file system, open '/a'"), READ_ONLY),
    ("npm test", JEST.format("saves", "EDQUOT: disk quota exceeded, write"), FULL),
    ("npm test", JEST.format("says no space left on device", "TypeError: x is not a function"), None),
    ("npm test", JEST.format("survives ENOSPC", "ENOSPC: no space left on device, write"), None),
    ("npm test", JEST.format("saves", 'Expected: "ENOSPC: no space left on device"\n    Received: "ok"'), None),
    ("npm test", "PASS b.test.js\n  ENOSPC: no space left on device\n" + JEST.format("adds", "Expected: 1"), None),
    ("npm test", "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory", MEMORY),
    ("npm test", "Error: ENOSPC: System limit for number of file watchers reached, watch '/a'", "watches-used-up"),
    (
        "cargo test",
        RUST.format('Err value: Os { code: 28, kind: StorageFull, message: "No space left on device" }'),
        FULL,
    ),
]


@pytest.mark.parametrize(("command", "output", "cause"), WORDINGS)
def test_other_runners(command, output, cause):
    assert stopped_by(output, command) == cause
