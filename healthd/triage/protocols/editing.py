"""Read and edit the protocols' files, which other programs rewrite in place, with no lock.

One that read a file before healthd's write, and saves it afterwards, drops that entry. healthd's own record keeps it.
"""

import datetime
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tenacity

from fallbacks.formats import Format, LimitError, ParseError, decode_text, parse
from fallbacks.text import with_line_ends_of
from healthd.documents import time_in
from healthd.errors import HealthdError, describe
from healthd.model import Change, Kind, Proposal
from healthd.probes.files import read_state
from healthd.recovery.policy import TRIAGE
from healthd.recovery.swap import Overtaken
from healthd.recovery.writing import Deferred, write
from healthd.remedies.records import TRIAGE_RECORD
from healthd.system.locks import lock_for, locked
from healthd.workspace.scope import Scope

_PATIENCE_SECONDS = 1.0
_PAUSE_SECONDS = 0.03

Edit = Callable[[bytes | None], bytes]
"""From a file's bytes, or None where there is no file. Raises ParseError for a file that it does not understand."""


def update(scope: Scope, path: Path, edit: Edit, summary: str) -> bool:
    """Returns whether it changed. Raises HealthdError, having changed nothing, if the file stays busy or unreadable."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type((Overtaken, Deferred, ParseError)),
        stop=tenacity.stop_after_delay(_PATIENCE_SECONDS),
        wait=tenacity.wait_fixed(_PAUSE_SECONDS),
        reraise=True,
    )
    try:
        # A lock apart from the one that `apply` takes, so that healthd's own writers queue and never collide.
        with locked(lock_for(scope.store.home / "triage", path)):
            return retrying(_write, scope, path, edit, summary)
    except (ParseError, LimitError) as error:
        raise HealthdError("unreadable", f"It cannot be read: {error}. `healthd recover` may mend it.") from None
    except OSError as error:
        raise HealthdError("write_failed", f"{describe(error)}.") from None


def _write(scope: Scope, path: Path, edit: Edit, summary: str) -> bool:
    state = read_state(path)
    if state.kind not in (Kind.FILE, Kind.MISSING):
        raise HealthdError("unreadable", f"It cannot be read: {state.problem}.")
    data = edit(state.data if state.kind is Kind.FILE else None)
    if data != state.data:
        write(scope, Proposal(TRIAGE_RECORD, summary, change=Change.write(path, state, data)), TRIAGE)
    return data != state.data


def read_text(scope: Scope, path: Path) -> str:
    """Empty if there is no such file, or it leads out of the workspace."""
    return decode_text(read_state(path).data) if scope.holds(os.path.realpath(path)) else ""


def read_json(scope: Scope, path: Path, notes: list[str]) -> Any:
    """The document; or, where it is damaged or half written, its last good copy."""
    text = read_text(scope, path)
    if not text and not os.path.lexists(path):
        return None
    try:
        return parse(text.encode(), Format.JSON)
    except (ParseError, LimitError) as error:
        good = scope.store.versions.last_good_bytes(path)
        instead = "its last good copy was read" if good else "it was left out"
        notes.append(f"{scope.show(path)} cannot be read ({error}), so {instead}.")
        return json.loads(good) if good else None


def dump_like(document: Any, before: bytes | None) -> bytes:
    """JSON with the indentation and line ends that the file had."""
    before = b"\n" if before is None else before
    indented = re.search(rb"\n([ \t]+)\S", before)
    is_ascii = before.isascii() and b"\\u" in before
    try:
        indent = indented[1].decode() if indented else 2
        text = json.dumps(document, indent=indent, ensure_ascii=is_ascii, allow_nan=False)
    except ValueError:
        raise LimitError("it holds a number too large to write back") from None
    text += "\n" * before.endswith(b"\n")
    return with_line_ends_of(before, text).encode(errors="backslashreplace")


def parse_time(value: object) -> float | None:
    """Unix seconds or milliseconds, or an ISO date or time, which is UTC unless it names a zone."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return None if not 0 < value < 1e14 else value / 1000 if value > 1e11 else float(value)
    seconds = time_in(str(value).strip())
    return None if seconds is None else parse_time(seconds)


def iso(at: float) -> str:
    return datetime.datetime.fromtimestamp(at, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
