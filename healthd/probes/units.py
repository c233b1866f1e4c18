"""What a systemd unit or a launchd job would run, as its files say."""

import contextlib
import glob
import os
import plistlib
import shlex
from pathlib import Path
from typing import NamedTuple

from fallbacks.formats import decode_text
from healthd.documents import list_at, table_at, text_at
from healthd.probes.files import read_state

_LARGEST = 2**20


class Definition(NamedTuple):
    words: list[str]
    variables: dict[str, str]
    user: str
    """Empty if it names none."""


def definition_in(file: Path, home: Path) -> Definition:
    """Whatever cannot be read is left out."""
    return _of_launchd(file) if file.suffix == ".plist" else _of_systemd(file, home)


def variables_in(file: Path) -> dict[str, str]:
    """Lines of NAME=value, as in a shell."""
    return _pairs([word for line in _text(file).splitlines() for word in _words(line)])


def _of_systemd(file: Path, home: Path) -> Definition:
    drop_ins = sorted(glob.glob(f"{glob.escape(str(file))}.d/*.conf"))
    values: dict[str, list[str]] = {}
    for line in "\n".join(map(_text, [file, *map(Path, drop_ins)])).replace("\\\n", " ").splitlines():
        key, _, value = (part.strip() for part in line.partition("="))
        # An empty value clears those before it.
        values[key] = [*values.get(key, ()), value] if value else []

    def words_of(key: str) -> list[str]:
        return [word.replace("%h", str(home)) for value in values.get(key, ()) for word in _words(value)]

    variables = _pairs(words_of("Environment"))
    for value in values.get("EnvironmentFile", ()):
        variables |= variables_in(Path(value.lstrip("-").replace("%h", str(home))))
    return Definition(words_of("ExecStart"), variables, "".join(words_of("User")[-1:]))


def _of_launchd(file: Path) -> Definition:
    job = None
    # plistlib lets its parsers' own errors through.
    with contextlib.suppress(Exception):
        job = plistlib.loads(read_state(file, limit=_LARGEST).data)
    variables = {name: str(value) for name, value in table_at(job, "EnvironmentVariables").items()}
    return Definition(list(map(str, list_at(job, "ProgramArguments"))), variables, text_at(job, "UserName"))


def _text(file: Path) -> str:
    text = decode_text(read_state(file, limit=_LARGEST).data) if os.path.isabs(file) else ""
    return text.replace("\r\n", "\n").replace("\0", "")


def _words(line: str) -> list[str]:
    try:
        return [] if line.lstrip().startswith("#") else shlex.split(line)
    except ValueError:
        return []


def _pairs(words: list[str]) -> dict[str, str]:
    return {name: value for name, equals, value in (word.partition("=") for word in words) if equals}
