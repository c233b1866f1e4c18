"""Whether a server is well. Starting one is costly, so a good answer stands while nothing it rests on changes."""

import contextlib
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from healthd.mcp_client.transport import Outage
from healthd.memory.client import Client, opened
from healthd.memory.empty_result import SAMPLE
from healthd.memory.local_copy import LocalCopy
from healthd.memory.models.graph import records_in
from healthd.memory.state import ServerState
from healthd.memory.target import Target
from healthd.model import sha_of
from healthd.probes.files import signature
from healthd.redact import mask

_PATH_IN_TEXT = re.compile(r"""/[^\s'";|&<>()]+""")
_LONGEST_LISTING = 200


class Health(NamedTuple):
    problem: str = ""
    cause: str = ""
    """That of an Outage, or `empty`: it answers, but holds nothing that was written to it."""
    since: float = 0
    at: float = 0
    witness: str = ""
    """The digest of its launch. A good answer rests on this and on `file`, the signature of its data file."""
    file: int | None = None

    @property
    def refused_with(self) -> str:
        """The HTTP status with which the server turned down the credentials, or their absence."""
        found = re.search(r"HTTP 40[13]", self.problem) if self.cause == "credentials" else None
        return found[0] if found else ""


def last_known(state: ServerState) -> Health:
    facts = state.fact("health", {})
    return Health(**{name: facts[name] for name in Health._fields if name in facts})


def last_failure(state: ServerState) -> str:
    """Why the last delivery failed, if it did. A probe that passes, on a server that takes no write, leaves this."""
    steps = [step for step in state.fact("steps", []) if step["source"] != "queue"]
    return str(steps[-1]["detail"]) if steps and steps[-1]["result"] == "failed" else ""


def refuses_credentials(state: ServerState) -> bool:
    return bool(last_known(state).refused_with or re.search(r"\(HTTP 40[13]", last_failure(state)))


def lack_in(state: ServerState, target: Target) -> str:
    """Why an MCP server that has shaken hands is of no use to healthd, if it is of none."""
    if target.requests or not state.has_spoken_to(target):
        return ""
    dialect = state.dialect(target)
    is_useless = not dialect.call_to("probe") and not dialect.call_to("add")
    return "it has no tool by which healthd could read or store a text" * is_useless


def note_well(state: ServerState, target: Target) -> Health:
    well = Health(at=time.time(), witness=_launch_digest(state, target), file=_file_signature(state, target))
    return _note(state, well)


def expire(state: ServerState) -> None:
    """The next check starts the server, however fresh its last good answer is."""
    if (known := last_known(state)).witness:
        _note(state, known._replace(witness=""))


def _file_signature(state: ServerState, target: Target) -> int | None:
    file = state.data_file(target)
    return signature(file) if file else None


def note_problem(state: ServerState, problem: str, cause: str) -> Health:
    before, now = last_known(state), time.time()
    return _note(state, Health(mask(problem), cause, before.since if before.problem else now, now))


def examine(state: ServerState, target: Target, seconds: float, start_seconds: float, fresh_for: float) -> Health:
    """A URL is probed each time. A command is not started while a good answer under `fresh_for` seconds old stands."""
    known = last_known(state)
    if not target.url and _still_stands(state, target, known, fresh_for):
        return known
    try:
        with opened(target, state, seconds, start_seconds) as client:
            is_emptied = not client.probe() and _is_emptied(state, client)
    except Outage as outage:
        return note_problem(state, str(outage), outage.cause)
    if is_emptied:
        return note_problem(state, "it holds none of the latest entries that were written to it", "empty")
    return known if target.url and known.at and not known.problem else note_well(state, target)


def _launch_digest(state: ServerState, target: Target) -> str:
    """It changes with the command, and with any file that the command or its variables name."""
    if target.url:
        return ""
    own_file = state.data_file(target)
    program = shutil.which(target.command[0], path=target.environment.get("PATH")) or target.command[0]
    seen: list[object] = [target.command, [target.env.get(name) for name in target.declared or ()]]
    for path in dict.fromkeys(_paths_named(target, program)):
        if os.path.realpath(path) != str(own_file):
            seen.append(os.access(path, os.W_OK) if os.path.isdir(path) else signature(path))
            # A script of the user's own may look at what lies beside it.
            if not target.launch_profile and os.path.isfile(path):
                seen.append(_names_in(os.path.dirname(path)))
    if own_file:
        seen.append(os.access(own_file.parent, os.W_OK))
    return sha_of(repr(seen).encode(errors="replace"))[:16]


def inputs_digest(state: ServerState, target: Target) -> str:
    """While this stays the same, a server that failed is likely to fail again."""
    return f"{_launch_digest(state, target)} {_file_signature(state, target)}"


def _still_stands(state: ServerState, target: Target, known: Health, fresh_for: float) -> bool:
    if known.problem or not 0 <= time.time() - known.at < fresh_for or known.witness != _launch_digest(state, target):
        return False
    file = state.data_file(target)
    if file is None or signature(file) == known.file:
        return True
    # Every write changes the file. Reading it costs far less than starting the server.
    now, records = signature(file), records_in(file)
    if records and None not in records:
        _note(state, known._replace(file=now))
        return True
    return False


def _is_emptied(state: ServerState, client: Client) -> bool:
    if not state.record_file.exists():
        return False
    delivered, target = LocalCopy(state, client.dialect).delivered(), client.target
    if target.requests:
        # It has no listing, and an agent that talks to it directly may well have deleted some.
        latest = delivered.texts()[-SAMPLE:]
        queries = [one for text in reversed(latest) for one in (text, max(text.split(), key=len, default=text))]
        may_search = bool(queries) and target.may_send_unasked("search")
        return may_search and all(client.look_up("search", query) == [] for query in queries)
    return bool(delivered.missing(client, SAMPLE)) and not client.look_up("list")


def _paths_named(target: Target, program: str) -> Iterator[str]:
    values = [value for name, value in target.env.items() if name in (target.declared or ()) and name != "PATH"]
    for word in (program, *target.command[1:], *values):
        yield os.path.join(target.cwd, word.replace("\0", ""))
        yield from (path for path in _PATH_IN_TEXT.findall(word.replace("\0", "")) if not path.startswith("/dev/"))


def _names_in(folder: str) -> list[str]:
    with contextlib.suppress(OSError):
        if not Path(folder).stat().st_mode & stat.S_ISVTX and len(names := os.listdir(folder)) <= _LONGEST_LISTING:
            return sorted(name for name in names if not name.startswith((".", "__")))
    return []


def _note(state: ServerState, health: Health) -> Health:
    state.note(health=health._asdict())
    return health
