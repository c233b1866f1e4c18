"""The JSON Schemas, and completion in real shells."""

import json
import os
import select
import subprocess
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.support.needs import need_program
from tests.support.world import HEALTHD, wait_for, write


def validator(world, name):
    schema = json.loads(world.run("schema", name).out)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("", True),
        ('[[files]]\npath = "a.json"\nrole = "state"\n[http]\nport = 9000\n[checks.disk]\ninterval = 5', True),
        ('[[files]]\nrole = "state"', False),
        ("[http]\nport = 70000", False),
        ("[notfiy]\ndesktop = false", False),
    ],
)
def test_settings_schema_agrees_with_healthd(world, text, is_valid):
    assert validator(world, "settings").is_valid(tomllib.loads(text)) == is_valid
    world.settings(text)
    assert ("error" not in world.json("diagnose")) == is_valid


def test_report_schema_fits_real_reports(world, v3):
    v3.pm.unlink()
    report, check = world.json("recover"), validator(world, "report")
    assert report["actions"] and report["findings"]
    check.validate(report)
    assert "schema" in check.schema["properties"]
    assert not check.is_valid({**report, "status": "fine"})


@pytest.fixture
def on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(HEALTHD).parent}:{os.environ['PATH']}")


def test_completion_in_bash(on_path):
    script = """eval "$(_HEALTHD_COMPLETE=bash_source healthd)"
        COMP_WORDS=(healthd recover --dr) COMP_CWORD=2; _healthd_completion healthd; echo "${COMPREPLY[@]}" """
    assert subprocess.check_output([need_program("bash"), "-c", script], text=True) == "--dry-run\n"


def test_completion_in_fish(on_path):
    script = "_HEALTHD_COMPLETE=fish_source healthd | source; complete -C 'healthd service un'"
    assert subprocess.check_output([need_program("fish"), "-Nc", script], text=True).startswith("uninstall")


def test_completion_in_zsh(world, on_path):
    write(world.home / ".zshrc", 'autoload -U compinit; compinit -uD\neval "$(_HEALTHD_COMPLETE=zsh_source healthd)"\n')
    screen, terminal = os.openpty()
    environment = {**os.environ, "ZDOTDIR": str(world.home), "TERM": "xterm"}
    world.start([need_program("zsh"), "-di"], stdin=terminal, stdout=terminal, stderr=terminal, env=environment)
    seen = bytearray()

    def shows(text):
        if select.select([screen], [], [], 0)[0]:
            seen.extend(os.read(screen, 4096))
        return text in seen

    wait_for(lambda: shows(b"\x1b[?2004h"), "the line editor", 60)
    os.write(screen, b"healthd diagn\t")
    wait_for(lambda: shows(b"ose"), "the completed word", 60)
    os.close(screen)
    os.close(terminal)
