"""If the bytes have changed since they were shown, healthd asks again. The page and MCP have tests of their own."""

import os
import pty
import select

import pytest

from tests.support import driven
from tests.support.http import Client
from tests.support.world import HEALTHD, codes, content, wait_for, write

FIRST, SECOND = b"# Product Owner\n", b"# Product Owner\n\nShort on purpose.\n"


@pytest.fixture
def wiped(world, v3):
    world.run("diagnose")
    return write(v3.po, FIRST)


def test_over_http(world, wiped):
    driven.start(world)
    ask = Client(world.state)

    def shown():
        return [one["fingerprint"] for one in ask("POST /recover", {"dry_run": True}).json["actions"]]

    seen, [finding] = shown(), [one for one in ask("GET /diagnose").json["findings"] if one["path"] == str(wiped)]
    write(wiped, SECOND)
    [action] = ask("POST /recover", {"yes": True, "seen": seen}).json["actions"]
    assert (action["outcome"], content(wiped)) == ("needs_consent", SECOND)
    assert ask("POST /accept", {"path": str(wiped), "seen": [finding["fingerprint"]]}).error == (409, "changed")
    assert codes(ask("GET /diagnose").json) == ["persona.wiped"]
    [action] = ask("POST /recover", {"yes": True, "seen": shown()}).json["actions"]
    assert action["outcome"] == "applied" and b"Short on purpose." in content(wiped)


def test_the_fingerprint_of_a_fresh_state_holds_although_it_names_its_backup(world):
    write(world.project / "healthd.toml", '[[files]]\npath = "state.json"\nrole = "state"\n')
    write(world.project / "state.json", bytes(40))
    first, second = (world.json("recover", "--dry-run")["actions"][0] for _ in range(2))
    assert (first["remedy"], first["fingerprint"]) == ("fresh-state", second["fingerprint"])


@pytest.mark.parametrize("answer", [b"y", b"a"])
def test_on_a_terminal(world, wiped, answer):
    ours, theirs = pty.openpty()
    process, screen = world.start([HEALTHD, "recover"], stdin=theirs, stdout=theirs, stderr=theirs), bytearray()

    def questions():
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 4096))
        return screen.count(b"Do it?")

    wait_for(questions, "the question")
    write(wiped, SECOND)
    os.write(ours, answer + b"\n")
    wait_for(lambda: questions() == 2 or process.poll() is not None, "the second question")
    assert (b"changed since you were asked" in screen, content(wiped)) == (True, SECOND)
    os.write(ours, b"n\n")
    wait_for(lambda: questions() and process.poll() is not None, "the end")
    assert content(wiped) == SECOND
    os.close(ours)
    os.close(theirs)
